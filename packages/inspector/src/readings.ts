import { setTimeout as sleep } from 'node:timers/promises';
import type { ActorSystem, SystemStats } from '@corecast/core';

/** Each reading has every thread walk its actors. This keeps them to ten a second, however many ask. */
const REST_MS = 100;

const readers = new WeakMap<ActorSystem, Reader>();

/** `system.stats()`, shared among all pages and scrapes. */
export function readStats(system: ActorSystem): Promise<SystemStats> {
  if (!readers.has(system)) readers.set(system, new Reader(system));
  return readers.get(system)!.read();
}

/** Callers share the next reading, never one that has begun, so each sees all that happened before it asked. */
class Reader {
  readonly #system: ActorSystem;
  #next: Promise<SystemStats> | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #restsUntil = 0;

  constructor(system: ActorSystem) {
    this.#system = system;
  }

  read(): Promise<SystemStats> {
    if (this.#next === undefined) {
      this.#next = this.#last.then(() => this.#take());
      this.#last = this.#next.catch(() => {});
    }
    return this.#next;
  }

  async #take(): Promise<SystemStats> {
    const restMs = this.#restsUntil - performance.now();
    if (restMs > 0) await sleep(restMs);
    this.#next = undefined;
    const stats = await this.#system.stats();
    this.#restsUntil = performance.now() + REST_MS;
    return stats;
  }
}
