/** Well below the 10,000 or so asks that fill the young generation, so that few tables are promoted. */
const SETS_TO_RENEW = 2048;
/** A larger map is renewed less often, so each `set` pays for copying an eighth of an entry at most. */
const SETS_PER_ENTRY = 8;

/**
 * A map for entries that come and go by the million.
 *
 * V8 replaces a map's table whenever deletions have filled it, and once one table has been promoted it allocates all
 * later ones in the old generation. There the dead tables keep their young values alive, which was measured to halve
 * the rate of asks. Moving to a new `Map` now and then starts again in the young generation.
 */
export class ChurnMap<K, V> {
  #map = new Map<K, V>();
  #sets = 0;
  #activeIterators = 0;

  get size(): number {
    return this.#map.size;
  }

  has(key: K): boolean {
    return this.#map.has(key);
  }

  get(key: K): V | undefined {
    return this.#map.get(key);
  }

  set(key: K, value: V): void {
    this.#map.set(key, value);
    if (++this.#sets < SETS_TO_RENEW + SETS_PER_ENTRY * this.#map.size || this.#activeIterators > 0) return;
    this.#map = new Map(this.#map);
    this.#sets = 0;
  }

  delete(key: K): void {
    this.#map.delete(key);
  }

  /** As with a `Map`, iteration is in the order of insertion and sees the changes that are made meanwhile. */
  *[Symbol.iterator](): Generator<[K, V]> {
    this.#activeIterators++;
    try {
      yield* this.#map;
    } finally {
      this.#activeIterators--;
    }
  }
}
