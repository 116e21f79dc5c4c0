export interface Link<T> {
  older: T | undefined;
  newer: T | undefined;
}

/** A list in the order of adding, from which any item can go. A Set would skip its deleted entries at each `oldest`. */
export class Resting<T extends Link<T>> {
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
