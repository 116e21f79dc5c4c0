/**
 * Keeps an actor from answering with a state that another process changed more than `poll-interval` ago.
 *
 * Nothing is done for an actor that gets no message, nor for one that has read or written within the interval. Otherwise
 * its thread asks the journal, once an interval for all its actors, whether anyone else has written at all. Only if so
 * does the actor have its own revision looked up.
 *
 * Times are dates, since the monotonic clock stops while a machine is suspended.
 */
import type { ActorContext } from '@corecast/core';
import { type Backstage, CellContext, type Clock } from '@corecast/core/seams';
import type { ChangeCounts } from '../journal/foreign-changes.js';
import type { Storage } from '../store/store.js';
import { journalOf } from './journal-client.js';

/** One actor's. */
export class Freshness {
  readonly #ctx: ActorContext;
  readonly #storage: Storage;
  /** The actor's state includes all the changes that this counts. Undefined if the store has no other writers. */
  #count: number | undefined;
  #confirmedAt = 0;

  constructor(ctx: ActorContext, storage: Storage) {
    this.#ctx = ctx;
    this.#storage = storage;
  }

  /** The state was the stored one at that date, or later. */
  confirm(date: number, counts?: ChangeCounts): void {
    this.#confirmedAt = date;
    if (counts !== undefined) this.#count = counts[this.#storage];
  }

  /** Undefined if the state is recent enough. Otherwise it resolves once `compare` has had its chance. */
  check(compare: () => Promise<void>): Promise<void> | undefined {
    if (this.#count === undefined) return undefined;
    const backstage = CellContext.backstage(this.#ctx);
    const now = backstage.clock.date();
    if (Math.abs(now - this.#confirmedAt) < backstage.settings.persistence.pollMs) return undefined;
    const compareIfChanged = (counts: ChangeCounts | undefined): Promise<void> | undefined => {
      if (counts === undefined || counts[this.#storage] === this.#count) return undefined;
      return compare().then(
        () => this.confirm(now, counts),
        // While the store is down, an actor answers from what it has.
        () => this.confirm(now),
      );
    };
    const counts = pollerOf(backstage).counts(this.#ctx, now);
    return counts instanceof Promise ? counts.then(compareIfChanged) : compareIfChanged(counts);
  }
}

/** One thread's. */
class Poller {
  readonly #clock: Clock;
  readonly #intervalMs: number;
  #counts: ChangeCounts | undefined;
  #polledAt = -Infinity;
  #failedAt = -Infinity;
  /** Whether the poll under way follows one that has just failed. No message waits for that. */
  #retrying = false;
  #polling: Promise<ChangeCounts | undefined> | undefined;

  constructor(backstage: Backstage) {
    this.#clock = backstage.clock;
    this.#intervalMs = backstage.settings.persistence.pollMs;
  }

  /** No older than the interval. Undefined while the store is down. */
  counts(ctx: ActorContext, now: number): ChangeCounts | undefined | Promise<ChangeCounts | undefined> {
    const age = Math.abs(now - this.#polledAt);
    // Early, so that on a busy thread no message has to wait.
    if (age >= this.#intervalMs / 2) this.#polling ??= this.#poll(ctx, now);
    return age < this.#intervalMs || this.#retrying ? this.#counts : this.#polling;
  }

  async #poll(ctx: ActorContext, now: number): Promise<ChangeCounts | undefined> {
    this.#retrying = Math.abs(now - this.#failedAt) < this.#intervalMs;
    try {
      this.#counts = await journalOf(ctx).ask.changeCounts();
      this.#failedAt = -Infinity;
    } catch {
      this.#counts = undefined;
      this.#failedAt = this.#clock.date();
    }
    this.#polledAt = now;
    this.#polling = undefined;
    return this.#counts;
  }
}

const pollers = new WeakMap<Backstage, Poller>();

function pollerOf(backstage: Backstage): Poller {
  if (!pollers.has(backstage)) pollers.set(backstage, new Poller(backstage));
  return pollers.get(backstage)!;
}
