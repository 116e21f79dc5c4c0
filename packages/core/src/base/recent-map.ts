/** A map that forgets its oldest entry rather than grow past its capacity. */
export class RecentMap<K, V> extends Map<K, V> {
  readonly #capacity: number;
  /** The iterator is reused, since a new one would step over every deleted entry again. */
  #oldest: Iterator<K> | undefined;

  constructor(capacity: number) {
    super();
    this.#capacity = capacity;
  }

  override set(key: K, value: V): this {
    if (this.size >= this.#capacity && !this.has(key)) {
      this.#oldest ??= this.keys();
      this.delete(this.#oldest.next().value);
    }
    return super.set(key, value);
  }
}
