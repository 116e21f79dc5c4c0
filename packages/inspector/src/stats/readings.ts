import { setTimeout as sleep } from 'node:timers/promises';
import type { ActorSystem, SystemStats } from '@corecast/core';

/** The latest results of `system.stats()`, oldest first and about a second apart. There are at least two. */
export type Readings = readonly SystemStats[];

export const READINGS_KEPT = 10;

/** Each reading makes every thread scan its actors, so there are at most ten a second, however many callers. */
const MIN_GAP_MS = 100;

const readers = new WeakMap<ActorSystem, StatsReader>();

/** `system.stats()`, shared among all pages and scrapes. */
export function readStats(system: ActorSystem): Promise<SystemStats> {
  if (!readers.has(system)) readers.set(system, new StatsReader(system));
  return readers.get(system)!.read();
}

/** Callers share the next reading, never one in progress, so each sees everything that happened before its call. */
class StatsReader {
  readonly #system: ActorSystem;
  #next: Promise<SystemStats> | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #nextReadAt = 0;

  constructor(system: ActorSystem) {
    this.#system = system;
  }

  read(): Promise<SystemStats> {
    if (this.#next === undefined) {
      this.#next = this.#last.then(() => this.#readNow());
      this.#last = this.#next.catch(() => {});
    }
    return this.#next;
  }

  async #readNow(): Promise<SystemStats> {
    const waitMs = this.#nextReadAt - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    this.#next = undefined;
    const stats = await this.#system.stats();
    this.#nextReadAt = performance.now() + MIN_GAP_MS;
    return stats;
  }
}

/** A counter's rate. One that is new, or has fallen because its thread was replaced, is taken to start at zero. */
export function perSecond(before: number | undefined, now: number, elapsedMs: number): number {
  const rise = before === undefined || before > now ? now : now - before;
  return elapsedMs > 0 ? (1000 * rise) / elapsedMs : 0;
}

/** Whether the last `count` values are strictly increasing. */
export function endsRising(values: readonly number[], count: number): boolean {
  const last = values.slice(-count);
  return last.length === count && last.every((value, index) => index === 0 || value > last[index - 1]!);
}
