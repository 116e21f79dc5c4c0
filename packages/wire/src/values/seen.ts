/** A Map must give each new object a hash, which was measured to cost about as much as scanning this many objects. */
const SCANNED = 32;

/** A map from the objects visited so far in one message. It allocates nothing for a small message. */
export class Seen<Value> {
  size = 0;
  readonly #objects = new Array<object | undefined>(SCANNED).fill(undefined);
  readonly #values = new Array<Value | undefined>(SCANNED).fill(undefined);
  /** Every object, once they are too many to scan. */
  #all: Map<object, Value> | undefined;

  get(object: object): Value | undefined {
    if (this.#all !== undefined) return this.#all.get(object);
    const objects = this.#objects;
    for (let i = this.size - 1; i >= 0; i--) {
      if (objects[i] === object) return this.#values[i];
    }
    return undefined;
  }

  add<T extends Value>(object: object, value: T): T {
    const index = this.size++;
    if (index < SCANNED) {
      this.#objects[index] = object;
      this.#values[index] = value;
    } else {
      this.#all ??= this.#mapOfScanned();
      this.#all.set(object, value);
    }
    return value;
  }

  #mapOfScanned(): Map<object, Value> {
    return new Map(this.#objects.map((object, i) => [object!, this.#values[i]!]));
  }

  /** Forgets all but the first `size` objects. */
  truncate(size: number): void {
    if (size <= SCANNED) this.#all = undefined;
    else if (size < this.size) for (const object of [...this.#all!.keys()].slice(size)) this.#all!.delete(object);
    for (let i = Math.min(this.size, SCANNED) - 1; i >= size; i--) {
      this.#objects[i] = undefined;
      this.#values[i] = undefined;
    }
    this.size = size;
  }
}
