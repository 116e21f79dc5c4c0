import type { Postmark } from '../actor/envelope.js';
import type { Clock } from '../clock.js';
import { highest, RANKED } from './account.js';
import { clip } from './names.js';
import type { Conversation } from './stats.js';

/** Rates are over the present window and the one before. */
const WINDOW_MS = 2000;
/** At this many, the quieter half is forgotten. One that belongs in the ranking is seldom among those. */
const MAX_TRACKED = 512;

interface Tally extends Omit<Conversation, 'perSecond' | 'hops'> {
  hops: number | undefined;
  before: number;
  present: number;
}

/** Who sends most to whom on one thread, going by the samples. */
export class Conversations {
  readonly #clock: Clock;
  #tallies = new Map<string, Tally>();
  #windowStart: number;
  #countingSince: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#windowStart = this.#countingSince = clock.now();
  }

  add(actor: string, method: string, { sender, weight, hops }: Postmark, now: number): void {
    this.#turnWindow(now);
    const who = { sender: sender && clip(sender), actor: clip(actor), method: clip(method) };
    const key = `${who.sender} ${who.actor} ${who.method}`;
    let tally = this.#tallies.get(key);
    if (tally === undefined) {
      if (this.#tallies.size >= MAX_TRACKED) this.#tallies = new Map(this.#busiest(MAX_TRACKED / 2));
      tally = { ...who, hops, before: 0, present: 0 };
      this.#tallies.set(key, tally);
    }
    tally.present += weight;
    tally.hops = hops;
  }

  get busiest(): Conversation[] {
    const now = this.#clock.now();
    this.#turnWindow(now);
    // Over a shorter time a few messages would pass for a flood.
    const seconds = Math.max(1, (now - this.#countingSince) / 1000);
    return this.#busiest(RANKED).map(([, { before, present, ...who }]) => {
      return { ...who, perSecond: (before + present) / seconds };
    });
  }

  #busiest(count: number): [string, Tally][] {
    return highest([...this.#tallies], count, ([, { before, present }]) => before + present);
  }

  #turnWindow(now: number): void {
    const windows = Math.floor((now - this.#windowStart) / WINDOW_MS);
    if (windows === 0) return;
    this.#windowStart += windows * WINDOW_MS;
    this.#countingSince = this.#windowStart - WINDOW_MS;
    for (const [key, tally] of this.#tallies) {
      [tally.before, tally.present] = [windows === 1 ? tally.present : 0, 0];
      if (tally.before === 0) this.#tallies.delete(key);
    }
  }
}
