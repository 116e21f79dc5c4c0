/**
 * How a thread learns that there is something to read, and how it sleeps until then.
 *
 *   word 0    WAKE      PARKED, AWAKE or VACANT         the owner parks; anyone wakes
 *   word 1    ALARM     1 if something cannot wait      anyone sets; the owner clears
 *   word 2…   callers   one bit for each other thread   that thread sets; the owner clears
 *
 * The owner polls only the rings of its callers, so silent rings cost nothing. No wake-up is lost, because in each of
 * these pairs both sides write first and read second, and so one of them sees the other:
 *
 *   the caller publishes a frame, then reads its bit  |  the owner clears the bit, then looks at the ring
 *   the caller sets its bit, then reads WAKE          |  the owner sets WAKE to PARKED, then reads the bits
 *
 * While frames keep coming the bit stays set, and ringing is one load from a cache line that nobody writes.
 *
 * Before the doorbells in memory is the *awake set*, with a bit for each thread that wants a core. Whoever wakes a thread
 * sets its bit, because that thread may then wait long for a core. The set is a hint, which each park corrects.
 */

const WAKE = 0;
const ALARM = 1;
const CALLERS = 2;

const AWAKE = 0;
const PARKED = 1;
const VACANT = 2;

/** A doorbell takes whole pairs of cache lines, so that no two doorbells share one. */
function doorbellWords(slots: number): number {
  return (CALLERS + Math.ceil(slots / 32) + 31) & ~31;
}

/** The doorbells of all threads of a system, in one buffer. */
export interface Doorbells {
  readonly buffer: SharedArrayBuffer;
  readonly slots: number;
}

export function createDoorbells(slots: number): Doorbells {
  return { buffer: new SharedArrayBuffer((1 + slots) * doorbellWords(slots) * 4), slots };
}

export class Doorbell {
  /** How often this thread has woken a parked one, modulo 2³⁰. */
  static wakeUps = 0;
  readonly #slot: number;
  readonly #words: Int32Array;
  readonly #awakeSet: Int32Array;
  /** Set while a wait is pending. */
  #onWake: (() => void) | undefined;

  constructor({ buffer, slots }: Doorbells, slot: number) {
    const length = doorbellWords(slots);
    this.#slot = slot;
    this.#words = new Int32Array(buffer, (1 + slot) * length * 4, length);
    this.#awakeSet = new Int32Array(buffer, 0, length);
  }

  // For any thread.

  ring(caller: number): void {
    const index = CALLERS + (caller >> 5);
    const bit = 1 << (caller & 31);
    if ((Atomics.load(this.#words, index) & bit) !== 0) return;
    Atomics.or(this.#words, index, bit);
    this.#wake();
  }

  /** Asks the owner to read its rings before it handles another message. */
  alarm(): void {
    Atomics.store(this.#words, ALARM, 1);
    this.#wake();
  }

  /** An alarm that does not trust WAKE: a caller may have died between clearing it and notifying. */
  forceAlarm(): void {
    this.alarm();
    Atomics.notify(this.#words, WAKE);
  }

  /** The owner has died, and wants no core however often it is rung. */
  vacate(): void {
    Atomics.store(this.#words, WAKE, VACANT);
    this.#markAsleep();
  }

  /** Whether the slot's thread is running, or has been woken. */
  isAwake(slot: number): boolean {
    return (Atomics.load(this.#awakeSet, slot >> 5) & (1 << (slot & 31))) !== 0;
  }

  /** How many of the first `32 × groups` threads are running, or have been woken. */
  awakeThreads(groups: number): number {
    let count = 0;
    for (let group = 0; group < groups; group++) {
      for (let bits = Atomics.load(this.#awakeSet, group); bits !== 0; bits &= bits - 1) count++;
    }
    return count;
  }

  #wake(): void {
    if (Atomics.load(this.#words, WAKE) !== PARKED) return;
    this.#markAwake();
    const was = Atomics.compareExchange(this.#words, WAKE, PARKED, AWAKE);
    if (was === VACANT) this.#markAsleep();
    if (was !== PARKED) return;
    Atomics.notify(this.#words, WAKE);
    Doorbell.wakeUps = (Doorbell.wakeUps + 1) & 0x3fffffff;
  }

  #markAwake(): void {
    Atomics.or(this.#awakeSet, this.#slot >> 5, 1 << (this.#slot & 31));
  }

  #markAsleep(): void {
    Atomics.and(this.#awakeSet, this.#slot >> 5, ~(1 << (this.#slot & 31)));
  }

  // For the owner.

  /** A plain load, cheap enough to follow every message. It is only a hint: `park` is what must not miss an alarm. */
  get alarmed(): boolean {
    return this.#words[ALARM] !== 0;
  }

  /** `alarmed` by an atomic load, which no compiler may move out of a loop. */
  get isAlarmSet(): boolean {
    return Atomics.load(this.#words, ALARM) !== 0;
  }

  takeAlarm(): boolean {
    return this.alarmed && Atomics.exchange(this.#words, ALARM, 0) !== 0;
  }

  /** The bits of callers `32 × group` to `32 × group + 31`. */
  callers(group: number): number {
    return Atomics.load(this.#words, CALLERS + group);
  }

  /** `callers` by a plain load, for polling. Like `alarmed`, it is only a hint. */
  peekCallers(group: number): number {
    return this.#words[CALLERS + group]!;
  }

  /** For an owner that has parked, but stands for a thread in another process that wants a core. */
  showAwake(): void {
    this.#markAwake();
  }

  dismiss(caller: number): void {
    Atomics.and(this.#words, CALLERS + (caller >> 5), ~(1 << (caller & 31)));
  }

  /**
   * Arranges for `onWake` to be called at the next ring or alarm, and perhaps without one. False means that one has
   * come already. The event loop runs on meanwhile.
   */
  park(groups: number, onWake: () => void): boolean {
    this.#markAsleep();
    Atomics.store(this.#words, WAKE, PARKED);
    let calls = Atomics.load(this.#words, ALARM);
    for (let group = 0; group < groups; group++) calls |= this.callers(group);
    if (calls === 0 && this.#wait(onWake)) return true;
    this.unpark();
    return false;
  }

  unpark(): void {
    this.#markAwake();
    Atomics.store(this.#words, WAKE, AWAKE);
  }

  /** A wait cannot be cancelled, so one that is still pending from an earlier `park` is reused. */
  #wait(onWake: () => void): boolean {
    if (this.#onWake === undefined) {
      const wait = Atomics.waitAsync(this.#words, WAKE, PARKED);
      if (!wait.async) return false;
      void wait.value.then(() => this.#woken());
    }
    this.#onWake = onWake;
    return true;
  }

  #woken(): void {
    const onWake = this.#onWake!;
    this.#onWake = undefined;
    onWake();
  }
}
