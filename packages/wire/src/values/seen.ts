/** A Set must give each new object a hash, which was measured to cost about as much as scanning this many objects. */
const SCANNED = 32;

/**
 * The objects visited so far in one message, each with a note. Most messages are small, and in most no object occurs
 * twice. So the first few objects are scanned, which allocates nothing, and the others cost one insertion into a Set.
 * Only a repeat needs their positions.
 */
export class Seen<Note> {
  size = 0;
  readonly #scanned = new Array<object | undefined>(SCANNED).fill(undefined);
  readonly #notes = new Array<Note | undefined>(SCANNED).fill(undefined);
  /** All the objects, once they are too many to scan. The Map, of their positions, takes over at the first repeat. */
  #hashed: Set<object> | Map<object, number> | undefined;

  /** Returns the note of an object that was visited before. Otherwise adds the object, which `note` must follow. */
  visit(object: object): Note | undefined {
    const { size } = this;
    if (size >= SCANNED) return this.#visitHashed(object);
    const scanned = this.#scanned;
    for (let i = 0; i < size; i++) if (scanned[i] === object) return this.#notes[i];
    scanned[this.size++] = object;
    return undefined;
  }

  /** Sets the note of the object that was added last. */
  note<T extends Note>(note: T): T {
    this.#notes[this.size - 1] = note;
    return note;
  }

  #visitHashed(object: object): Note | undefined {
    this.#hashed ??= new Set(this.#scanned as object[]);
    if (this.#hashed instanceof Set) {
      if (this.#hashed.add(object).size === this.size) this.#hashed = positionsOf(this.#hashed);
      else return this.#added();
    }
    const position = this.#hashed.get(object);
    if (position !== undefined) return this.#notes[position];
    this.#hashed.set(object, this.size);
    return this.#added();
  }

  #added(): undefined {
    this.size++;
  }

  /** Forgets all but the first `size` objects. */
  truncate(size: number): void {
    if (this.#hashed !== undefined) this.#truncateHashed(this.#hashed, size);
    for (let i = Math.min(this.size, SCANNED) - 1; i >= size; i--) {
      this.#scanned[i] = undefined;
      this.#notes[i] = undefined;
    }
    this.size = size;
  }

  #truncateHashed(hashed: Set<object> | Map<object, number>, size: number): void {
    if (size <= SCANNED) this.#hashed = undefined;
    else if (size < this.size) for (const object of [...hashed.keys()].slice(size)) hashed.delete(object);
    this.#notes.length = Math.max(size, SCANNED);
  }
}

function positionsOf(objects: Set<object>): Map<object, number> {
  const positions = new Map<object, number>();
  for (const object of objects) positions.set(object, positions.size);
  return positions;
}
