/** A map that forgets its oldest entry rather than grow past its capacity. */
export class RecentMap<K, V> extends Map<K, V> {
  readonly #capacity: number;

  constructor(capacity: number) {
    super();
    this.#capacity = capacity;
  }

  override set(key: K, value: V): this {
    if (this.size >= this.#capacity && !this.has(key)) this.delete(this.keys().next().value!);
    return super.set(key, value);
  }
}
