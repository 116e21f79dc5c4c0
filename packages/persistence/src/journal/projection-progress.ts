interface Waiter {
  readonly name: string;
  readonly position: number;
  resolve(): void;
}

/** Tracks the position that each projection has reached, for `caughtUp` and the stats. */
export class ProjectionProgress {
  readonly #positions = new Map<string, number>();
  readonly #waiters = new Set<Waiter>();

  /** Returns 0 for a projection that does not run in this system. */
  positionOf(name: string): number {
    return this.#positions.get(name) ?? 0;
  }

  reached(name: string, position: number): void {
    this.#positions.set(name, position);
    for (const waiter of this.#waiters) if (waiter.name === name && waiter.position <= position) waiter.resolve();
  }

  /** Resolves when the projection reaches the position, or when the signal aborts. */
  async whenReached(name: string, position: number, signal: AbortSignal): Promise<void> {
    if ((this.#positions.get(name) ?? -1) >= position || signal.aborted) return;
    await new Promise<void>((settle) => {
      const resolve = (): void => {
        this.#waiters.delete(waiter);
        settle();
      };
      const waiter = { name, position, resolve };
      this.#waiters.add(waiter);
      signal.addEventListener('abort', resolve);
    });
  }
}
