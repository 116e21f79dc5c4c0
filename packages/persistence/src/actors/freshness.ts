/**
 * Keeps an actor from answering with a state that another process changed more than `poll-interval` ago.
 *
 * An actor that gets no message costs nothing, and neither does one that has read or written within the interval.
 * Otherwise its thread asks the journal whether any other process has written, once per interval for all its actors.
 * Only if one has does the actor look up its own revision.
 *
 * Times come from the wall clock, since the monotonic clock stops while a machine is suspended.
 */
import type { ActorContext } from '@corecast/core';
import { CellContext, type Clock, type ThreadRuntime } from '@corecast/core/internal';
import type { ChangeCounts } from '../journal/external-changes.js';
import type { StorageKind } from '../store/store.js';
import { journalOf } from './journal-client.js';

/** Tracks when one actor's state was last known to be current. */
export class Freshness {
  readonly #ctx: ActorContext;
  readonly #storage: StorageKind;
  /** The change count that the actor's state reflects. Undefined if the store has no other writers. */
  #count: number | undefined;
  #confirmedAt = 0;

  constructor(ctx: ActorContext, storage: StorageKind) {
    this.#ctx = ctx;
    this.#storage = storage;
  }

  /** Records that the state matched the store at `date` or later. */
  confirm(date: number, counts?: ChangeCounts): void {
    this.#confirmedAt = date;
    if (counts !== undefined) this.#count = counts[this.#storage];
  }

  /**
   * Returns undefined if the state is recent enough. Otherwise resolves after calling `compare`, if the store has
   * changed.
   */
  check(compare: () => Promise<void>): Promise<void> | undefined {
    if (this.#count === undefined) return undefined;
    const runtime = CellContext.runtimeOf(this.#ctx);
    const now = runtime.clock.date();
    if (Math.abs(now - this.#confirmedAt) < runtime.settings.persistence.pollMs) return undefined;
    const compareIfChanged = (counts: ChangeCounts | undefined): Promise<void> | undefined => {
      if (counts === undefined || counts[this.#storage] === this.#count) return undefined;
      return compare().then(
        () => this.confirm(now, counts),
        // While the store is down, the actor answers from the state that it has.
        () => this.confirm(now),
      );
    };
    const counts = pollerOf(runtime).counts(this.#ctx, now);
    return counts instanceof Promise ? counts.then(compareIfChanged) : compareIfChanged(counts);
  }
}

/** Polls the journal's change counts for all actors of one thread. */
class ChangePoller {
  readonly #clock: Clock;
  readonly #intervalMs: number;
  #counts: ChangeCounts | undefined;
  #polledAt = -Infinity;
  #failedAt = -Infinity;
  /** Whether the current poll follows a recent failure. Messages do not wait for such a poll. */
  #retrying = false;
  #polling: Promise<ChangeCounts | undefined> | undefined;

  constructor(runtime: ThreadRuntime) {
    this.#clock = runtime.clock;
    this.#intervalMs = runtime.settings.persistence.pollMs;
  }

  /** Returns counts that are no older than the interval, or undefined while the store is down. */
  counts(ctx: ActorContext, now: number): ChangeCounts | undefined | Promise<ChangeCounts | undefined> {
    const age = Math.abs(now - this.#polledAt);
    // Polls at half the interval, so that no message on a busy thread has to wait.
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

const pollers = new WeakMap<ThreadRuntime, ChangePoller>();

function pollerOf(runtime: ThreadRuntime): ChangePoller {
  if (!pollers.has(runtime)) pollers.set(runtime, new ChangePoller(runtime));
  return pollers.get(runtime)!;
}
