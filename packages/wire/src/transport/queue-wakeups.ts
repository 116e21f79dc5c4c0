/**
 * How the hosts of a shared queue learn that it has work, at a cost that does not grow with their number.
 *
 * One host at a time may be the *searcher*, as in Tokio and Go. It has just run out of work and keeps looking at the queue,
 * so a producer need wake nobody. Any other host with an idle consumer sets its bit in WANTS_WORK, and waits for an alarm.
 *
 *   0 ── search ──► searching ◄── search / pause ──► paused
 *   ▲                   │                              │
 *   └──── endSearch ────┴── endSearch, or a producer ──┘
 *
 * No frame waits behind a long job while another host idles, because a host runs none of the program's code while it is
 * searching. Before it lets its event loop run, it pauses. A producer that finds it paused waits a moment for it to come
 * back, and otherwise ends its search and wakes another.
 *
 * No wake-up is lost, because a producer publishes and then reads these words, and a host writes them and then looks at the
 * queue. Whoever hears of a host's death ends its search and clears its bit, and the other hosts then look too.
 */
import * as at from './queue-layout.js';

/** How soon a thread will look at the queue once its alarm is set. */
export type Readiness =
  /** It has nothing else to do. */
  | 'certain'
  /** It is parked, but one of its actors may have a timer or a socket whose callback takes long. */
  | 'likely'
  /** It may be in a long handler. */
  | 'doubtful';

export interface QueueThreads {
  /** The slot of the thread that is running. */
  readonly ownSlot: number;
  alarm(slot: number): void;
  /** @param consumers how many of the thread's actors are idle consumers of this queue */
  readiness(slot: number, consumers: number): Readiness;
  /** Calls back on this thread after that many milliseconds. */
  after(ms: number, callback: () => void): void;
}

interface QueueState {
  readonly seemsToHaveWork: boolean;
  /** Below zero if the host has idle consumers. */
  load(host: number): number;
}

/** About 10 µs of loads: a few turns of an event loop, and less than waking a thread takes. */
const LOOKS_AT_PAUSED = 2000;
/** Two threads are seldom held up at the same moment. */
const LIKELY_HOSTS = 2;
/** If both are, others are woken after this. A guess at what is rare enough for its timer to cost nothing. */
const OFFER_AGAIN_MS = 10;

const NO_SEARCHER = 0;
const searching = (host: number): number => host + 1;
const paused = (host: number): number => -searching(host);

export class QueueWakeups {
  readonly #words: Int32Array;
  readonly #hostSlots: readonly number[];
  readonly #threads: QueueThreads;
  readonly #queue: QueueState;
  #willOfferAgain = false;

  constructor(words: Int32Array, hostSlots: readonly number[], threads: QueueThreads, queue: QueueState) {
    this.#words = words;
    this.#hostSlots = hostSlots;
    this.#threads = threads;
    this.#queue = queue;
  }

  // For a host, which must look at the queue after each of these.

  /** Begins or resumes a search. False means that another host is the searcher. */
  search(host: number): boolean {
    const resumes = this.#words[at.SEARCHER] === paused(host) && this.#swap(paused(host), searching(host));
    return resumes || this.#swap(NO_SEARCHER, searching(host));
  }

  pause(host: number): void {
    this.#swap(searching(host), paused(host));
  }

  endSearch(host: number): void {
    if (!this.#swap(searching(host), NO_SEARCHER)) this.#swap(paused(host), NO_SEARCHER);
  }

  wantWork(host: number, wants: boolean): void {
    if (wants) at.setBit(this.#words, at.WANTS_WORK, host);
    else at.clearBit(this.#words, at.WANTS_WORK, host);
  }

  /** Nobody may count on a thread that has died. Its replacement may be there already, and must be alarmed afterwards. */
  threadLost(slot: number): void {
    const host = this.#hostSlots.indexOf(slot);
    if (host < 0) return;
    this.endSearch(host);
    this.wantWork(host, false);
  }

  // For whoever has added a frame, or leaves one waiting.

  /** Makes sure that a host with an idle consumer, if there is one, looks at the queue soon. */
  offerWork(): void {
    const searcher = Atomics.load(this.#words, at.SEARCHER);
    if (searcher === NO_SEARCHER || (searcher < 0 && !this.#awaitSearcher(searcher))) this.#wakeHosts();
  }

  /** Says whether the paused searcher has come back. If not, it is the searcher no longer. */
  #awaitSearcher(state: number): boolean {
    const isThisThread = this.#hostSlots[-state - 1] === this.#threads.ownSlot;
    for (let looks = isThisThread ? 0 : LOOKS_AT_PAUSED; looks > 0; looks--) {
      if (Atomics.load(this.#words, at.SEARCHER) !== state) return true;
    }
    return !this.#swap(state, NO_SEARCHER);
  }

  #wakeHosts(): void {
    let likely = 0;
    for (let first = 0; first < this.#hostSlots.length; first += 32) {
      for (let bits = Atomics.load(this.#words, at.WANTS_WORK + (first >> 5)); bits !== 0; bits &= bits - 1) {
        const host = first + at.lowestBit(bits);
        if (!at.clearBit(this.#words, at.WANTS_WORK, host)) continue;
        const slot = this.#hostSlots[host]!;
        const readiness = this.#threads.readiness(slot, -this.#queue.load(host));
        this.#threads.alarm(slot);
        if (readiness === 'certain') return;
        if (readiness === 'likely' && ++likely === LIKELY_HOSTS) {
          this.#offerAgainSoon();
          return;
        }
      }
    }
  }

  #offerAgainSoon(): void {
    if (this.#willOfferAgain || this.#hostSlots.length === LIKELY_HOSTS) return;
    this.#willOfferAgain = true;
    this.#threads.after(OFFER_AGAIN_MS, () => {
      this.#willOfferAgain = false;
      if (this.#queue.seemsToHaveWork) this.offerWork();
    });
  }

  #swap(from: number, to: number): boolean {
    return Atomics.compareExchange(this.#words, at.SEARCHER, from, to) === from;
  }
}
