/** A Map must give each new object a hash, which was measured to cost about as much as scanning this many objects. */
const SCANNED = 32;

/** A map from the objects visited so far in one message. It allocates nothing for a small message. */
export class Seen<Value> {
  size = 0;
  readonly #objects = new Array<object | undefined>(SCANNED).fill(undefined);
  readonly #values = new Array<Value | undefined>(SCANNED).fill(undefined);
  #rest: Map<object, Value> | undefined;

  get(object: object): Value | undefined {
    const objects = this.#objects;
    for (let i = Math.min(this.size, SCANNED) - 1; i >= 0; i--) {
      if (objects[i] === object) return this.#values[i];
    }
    return this.#rest?.get(object);
  }

  add(object: object, value: Value): void {
    const index = this.size++;
    if (index < SCANNED) {
      this.#objects[index] = object;
      this.#values[index] = value;
    } else {
      this.#rest ??= new Map();
      this.#rest.set(object, value);
    }
  }

  /** Forgets all but the first `size` objects. */
  truncate(size: number): void {
    if (size <= SCANNED) this.#rest = undefined;
    else if (size < this.size)
      for (const object of [...this.#rest!.keys()].slice(size - SCANNED)) this.#rest!.delete(object);
    for (let i = Math.min(this.size, SCANNED) - 1; i >= size; i--) {
      this.#objects[i] = undefined;
      this.#values[i] = undefined;
    }
    this.size = size;
  }
}
