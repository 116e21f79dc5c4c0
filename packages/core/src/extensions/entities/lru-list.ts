export interface LruItem<T> {
  older: T | undefined;
  newer: T | undefined;
}

/** An intrusive doubly linked list in insertion order. A Set would step over its deleted entries to find the oldest. */
export class LruList<T extends LruItem<T>> {
  oldest: T | undefined;
  #newest: T | undefined;

  add(item: T): void {
    item.older = this.#newest;
    if (this.#newest === undefined) this.oldest = item;
    else this.#newest.newer = item;
    this.#newest = item;
  }

  delete(item: T): void {
    const { older, newer } = item;
    if (older === undefined && this.oldest !== item) return;
    if (older === undefined) this.oldest = newer;
    else older.newer = newer;
    if (newer === undefined) this.#newest = older;
    else newer.older = older;
    item.older = item.newer = undefined;
  }
}
