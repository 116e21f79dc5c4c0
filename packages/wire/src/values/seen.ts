/** A Map first gives each new object a hash, which was measured to cost about as much as scanning this many. */
const SCANNED = 32;

/** The objects met so far in one message, each with a note. Allocates nothing for a small message. */
export class Seen<Note> {
  size = 0;
  readonly #objects = new Array<object | undefined>(SCANNED).fill(undefined);
  readonly #notes = new Array<Note | undefined>(SCANNED).fill(undefined);
  #rest: Map<object, Note> | undefined;

  get(object: object): Note | undefined {
    const objects = this.#objects;
    for (let i = Math.min(this.size, SCANNED) - 1; i >= 0; i--) {
      if (objects[i] === object) return this.#notes[i];
    }
    return this.#rest?.get(object);
  }

  add(object: object, note: Note): void {
    const index = this.size++;
    if (index < SCANNED) {
      this.#objects[index] = object;
      this.#notes[index] = note;
    } else {
      this.#rest ??= new Map();
      this.#rest.set(object, note);
    }
  }

  /** Forgets all but the first `size` objects. */
  truncate(size: number): void {
    if (size <= SCANNED) this.#rest = undefined;
    else if (size < this.size)
      for (const object of [...this.#rest!.keys()].slice(size - SCANNED)) this.#rest!.delete(object);
    for (let i = Math.min(this.size, SCANNED) - 1; i >= size; i--) {
      this.#objects[i] = undefined;
      this.#notes[i] = undefined;
    }
    this.size = size;
  }
}
