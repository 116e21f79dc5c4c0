import { ancestorPaths } from './path.js';

/** Finds the items at or below a path without looking at the others. */
export class PathIndex<T> {
  readonly #byPath = new Map<string, Set<T>>();

  add(path: string, item: T): void {
    for (const key of pathsDownTo(path)) this.#byPath.set(key, (this.#byPath.get(key) ?? new Set<T>()).add(item));
  }

  delete(path: string, item: T): void {
    for (const key of pathsDownTo(path)) {
      const items = this.#byPath.get(key);
      if (items?.delete(item) && items.size === 0) this.#byPath.delete(key);
    }
  }

  within(path: string): T[] {
    return [...(this.#byPath.get(path) ?? [])];
  }
}

/** `/user/a` gives `/`, `/user` and `/user/a`. */
export function pathsDownTo(path: string): string[] {
  return ['/', ...ancestorPaths(path), path];
}
