/** Long enough that a batch's own cost is about 1% in warm code, and short enough that other callers hardly wait for one. */
export const SHORTEST_BATCH_MS = 0.25;
/** Each reply wakes the map's thread, which then takes a core from a routee. This makes that rare. */
const LONGEST_BATCH_MS = 8;
/** At the end of a map, routees idle for up to one batch. This keeps that to a share of the whole. */
const SHARE_OF_STREAK = 0.01;
/** A longer gap between two batches means that they are of different maps. A guess. */
const LONGEST_GAP_MS = 50;

/** How long one thread's batches for a pool should take. They grow for as long as its routees do nothing else. */
export class BatchTime {
  #isInStreak = false;
  #streakStartedAt = 0;
  #lastEndedAt = 0;

  /** Returns the time for a batch that begins now. */
  begin(now: number): number {
    if (!this.#isInStreak || now - this.#lastEndedAt > LONGEST_GAP_MS) this.#streakStartedAt = this.#lastEndedAt = now;
    this.#isInStreak = true;
    return Math.min(Math.max(SHORTEST_BATCH_MS, SHARE_OF_STREAK * (now - this.#streakStartedAt)), LONGEST_BATCH_MS);
  }

  end(now: number): void {
    this.#lastEndedAt = now;
  }

  /** The pool has another caller. */
  interrupt(): void {
    this.#isInStreak = false;
  }
}
