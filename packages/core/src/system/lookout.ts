import { slotOf } from '../actor/address.js';
import type { Clock } from '../clock.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { Account, Surveyed } from '../observe/account.js';
import { MeterReader } from '../observe/meters.js';
import type { ThreadStats } from '../observe/stats.js';
import { type Member, unlessGone } from './fleet.js';
import { activities, type ThreadHandle } from './runtime.js';

/** A thread that has neither answered nor got on for this long is held by one piece of code. A guess. */
const BLOCKED_MS = 100;

const NO_ACCOUNT: Account = {
  heapBytes: 0,
  heapLimitBytes: 0,
  queued: 0,
  overflowBytes: 0,
  actorsByClass: new Map(),
  entitiesByType: new Map(),
  mailboxes: [],
  conversations: [],
  failing: [],
  recentFailures: [],
  recentDeadLetters: [],
};

export interface Watched extends Pick<Member, 'thread' | 'label' | 'meters' | 'launchedAt' | 'onGone'> {
  readonly handle: Surveyed & Pick<ThreadHandle, 'beat' | 'sightings' | 'usage'>;
}

/** What the main thread knows of one thread: its meters, which are always current, and the last account that it gave. */
export class Lookout {
  readonly watched: Watched;
  readonly meters: MeterReader;
  account = NO_ACCOUNT;
  /** As last seen. A thread that has ended reports none. */
  busyMs = 0;
  readonly #clock: Clock;
  /** At most one is open, however often a stuck thread is asked. */
  #question: Promise<void> | undefined;
  #answeredAt: number;
  #beat = 0;
  #stillSince = 0;

  constructor(watched: Watched, clock: Clock) {
    this.watched = watched;
    this.meters = new MeterReader(watched.meters);
    this.#clock = clock;
    this.#answeredAt = watched.launchedAt;
  }

  /** Resolves once the thread has given a new account, or has gone. */
  refresh(): Promise<void> {
    if (this.#question === undefined) this.#stillSince = this.#clock.now();
    this.feelPulse();
    this.#question ??= this.unlessGone(this.watched.handle.account()).then((account) => {
      this.account = account ?? this.account;
      this.#answeredAt = this.#clock.now();
      this.#question = undefined;
    });
    return this.#question;
  }

  unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
    return unlessGone(this.watched, call, undefined);
  }

  get blocked(): ThreadStats['blocked'] {
    this.feelPulse();
    const ms = Math.round(this.#clock.now() - this.#stillSince);
    if (this.#question === undefined || this.#beat === 0 || ms < BLOCKED_MS) return undefined;
    return { ms, handlers: activities(this.watched.handle.sightings()) };
  }

  /**
   * @param arriving how many messages are on their way to it
   * @param askedAt when the caller asked for a new account
   */
  read(table: ThreadTable, arriving: number, askedAt: number): ThreadStats {
    const { thread, label, handle } = this.watched;
    const { queued, overflowBytes, heapBytes, heapLimitBytes } = this.account;
    const { busyMs, utilization } = handle.usage();
    this.busyMs = Math.max(this.busyMs, busyMs);
    return {
      ...label,
      actors: table.load(slotOf(thread)),
      busyMs: this.busyMs,
      utilization,
      messages: this.meters.messages,
      queued: queued + arriving,
      overflowBytes,
      heapBytes,
      heapLimitBytes,
      ageMs: this.#answeredAt >= askedAt ? 0 : Math.round(this.#clock.now() - this.#answeredAt),
      blocked: this.blocked,
    };
  }

  feelPulse(): void {
    const beat = this.watched.handle.beat();
    if (beat !== this.#beat) this.#stillSince = this.#clock.now();
    this.#beat = beat;
  }
}
