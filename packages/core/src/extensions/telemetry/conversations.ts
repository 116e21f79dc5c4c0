import type { Clock } from '../../base/clock.js';
import type { TraceHeader } from '../../protocol/headers.js';
import { highest, RANKED, truncate } from './snapshot.js';
import type { Conversation } from './stats.js';

/** Rates are measured over the current window and the previous one. */
const WINDOW_MS = 2000;
/** At this many conversations, the quieter half is forgotten. That half seldom has one that belongs in the ranking. */
const MAX_TRACKED = 512;

interface Counter extends Omit<Conversation, 'perSecond' | 'hops'> {
  hops: number | undefined;
  previous: number;
  current: number;
}

/** Estimates from one thread's samples which senders send most to which methods of which actors. */
export class Conversations {
  readonly #clock: Clock;
  #counters = new Map<string, Counter>();
  #windowStart: number;
  #countingSince: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#windowStart = this.#countingSince = clock.now();
  }

  add(actor: string, method: string, { sender, weight, hops }: TraceHeader, now: number): void {
    this.#advanceWindow(now);
    const names = { sender: sender && truncate(sender), actor: truncate(actor), method: truncate(method) };
    const key = `${names.sender} ${names.actor} ${names.method}`;
    let counter = this.#counters.get(key);
    if (counter === undefined) {
      if (this.#counters.size >= MAX_TRACKED) this.#counters = new Map(this.#busiest(MAX_TRACKED / 2));
      counter = { ...names, hops, previous: 0, current: 0 };
      this.#counters.set(key, counter);
    }
    counter.current += weight;
    counter.hops = hops;
  }

  get busiest(): Conversation[] {
    const now = this.#clock.now();
    this.#advanceWindow(now);
    // Over a shorter time a few messages would look like a high rate.
    const seconds = Math.max(1, (now - this.#countingSince) / 1000);
    return this.#busiest(RANKED).map(([, { previous, current, ...names }]) => ({
      ...names,
      perSecond: (previous + current) / seconds,
    }));
  }

  #busiest(count: number): [string, Counter][] {
    return highest([...this.#counters], count, ([, { previous, current }]) => previous + current);
  }

  #advanceWindow(now: number): void {
    const windows = Math.floor((now - this.#windowStart) / WINDOW_MS);
    if (windows === 0) return;
    this.#windowStart += windows * WINDOW_MS;
    this.#countingSince = this.#windowStart - WINDOW_MS;
    for (const [key, counter] of this.#counters) {
      [counter.previous, counter.current] = [windows === 1 ? counter.current : 0, 0];
      if (counter.previous === 0) this.#counters.delete(key);
    }
  }
}
