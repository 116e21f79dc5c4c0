const MIN_SLOTS = 16;
/** A table of up to this many slots is kept when it empties, since a burst tends to come again. */
const RETAINED_SLOTS = 4096;
/** A larger table shrinks by this factor when its entries would then fill a quarter of it. */
const SHRINK_FACTOR = 16;

/**
 * A map for entries that come and go by the million, under positive ids that are given out in rising order.
 *
 * An id's low bits pick its slot, so nothing is hashed or allocated. An entry that is still there when the ids come round to
 * its slot again moves to a `Map`. The slots double when that happens while half of them are in use.
 */
export class IdTable<V> {
  size = 0;
  /** 0 in an empty slot. */
  #ids = new Array<number>(MIN_SLOTS).fill(0);
  #values = new Array<V | undefined>(MIN_SLOTS).fill(undefined);
  #mask = MIN_SLOTS - 1;
  readonly #displaced = new Map<number, V>();

  has(id: number): boolean {
    return this.get(id) !== undefined;
  }

  get(id: number): V | undefined {
    const slot = id & this.#mask;
    if (this.#ids[slot] === id) return this.#values[slot];
    return this.#displaced.size === 0 ? undefined : this.#displaced.get(id);
  }

  set(id: number, value: V): void {
    if (this.#displaced.size > 0 || this.#ids[id & this.#mask] !== 0) this.#makeRoom(id);
    this.#put(id, value);
    this.size++;
  }

  delete(id: number): void {
    const slot = id & this.#mask;
    if (this.#ids[slot] === id && id !== 0) {
      this.#ids[slot] = 0;
      this.#values[slot] = undefined;
    } else if (!this.#displaced.delete(id)) {
      return;
    }
    this.size--;
    if (this.#mask >= RETAINED_SLOTS && 4 * SHRINK_FACTOR * this.size <= this.#mask) this.#shrink();
  }

  /** Visits the entries that are there at the start and are not deleted meanwhile, by rising id. */
  *[Symbol.iterator](): Generator<[number, V]> {
    const ids = Float64Array.from([...this.#displaced.keys(), ...this.#ids.filter((id) => id !== 0)]);
    for (const id of ids.sort()) {
      const value = this.get(id);
      if (value !== undefined) yield [id, value];
    }
  }

  #makeRoom(id: number): void {
    if (this.has(id)) this.delete(id);
    if (this.#ids[id & this.#mask] !== 0 && 2 * this.size > this.#mask) this.#resize(2 * (this.#mask + 1));
    this.#vacateSlotOf(id);
  }

  #vacateSlotOf(id: number): void {
    const slot = id & this.#mask;
    if (this.#ids[slot] !== 0) this.#displaced.set(this.#ids[slot]!, this.#values[slot]!);
  }

  #put(id: number, value: V): void {
    this.#ids[id & this.#mask] = id;
    this.#values[id & this.#mask] = value;
  }

  #shrink(): void {
    this.#resize(Math.max(RETAINED_SLOTS, (this.#mask + 1) / SHRINK_FACTOR));
  }

  #resize(slots: number): void {
    const [ids, values] = [this.#ids, this.#values];
    this.#ids = new Array(slots).fill(0);
    this.#values = new Array(slots).fill(undefined);
    this.#mask = slots - 1;
    for (let slot = 0; slot < ids.length; slot++) {
      if (ids[slot] === 0) continue;
      this.#vacateSlotOf(ids[slot]!);
      this.#put(ids[slot]!, values[slot]!);
    }
  }
}
