import {
  Doorbell,
  type Driver,
  type Heap,
  type Platform,
  type SystemState,
  type ThreadRuntime,
  type TimeSource,
  timeScope,
} from '@corecast/core/internal';
import { SimulatedHeartbeat } from './heartbeat.js';
import { timeOf } from './kit-time.js';
import type { Schedulable, Scheduler } from './scheduler.js';
import { type ClassRegistry, SimulatedLoader } from './simulated-loader.js';
import { VirtualClock } from './virtual-clock.js';

/** The choices for one turn's length. Short turns find races; long ones, up to a real thread's batch, handle bulk. */
const FRAMES_PER_TURN = [1, 1, 2, 4, 16, 256];
const STEPS_PER_TURN = [0, 1, 1, 2, 4, 32];

/** Runs one thread's actors in the turns that the scheduler gives it. What each turn does is chosen at random. */
export class SimulatedThread implements Platform, Driver, Schedulable {
  readonly clock: VirtualClock;
  readonly time: TimeSource;
  readonly loader: SimulatedLoader;
  readonly heartbeat = new SimulatedHeartbeat();
  readonly #shared: SystemState;
  readonly #scheduler: Scheduler;
  readonly #doorbell: Doorbell;
  /** The callbacks that a real thread's event loop would run. */
  readonly #events: (() => void)[] = [];
  #runtime: ThreadRuntime | undefined;
  #parked = true;
  #closed = false;
  #dead = false;

  constructor(slot: number, shared: SystemState, scheduler: Scheduler, registry: ClassRegistry) {
    this.#shared = shared;
    this.#scheduler = scheduler;
    this.#doorbell = new Doorbell(shared.doorbells, slot);
    this.clock = new VirtualClock(scheduler);
    this.time = timeOf(this, () => scheduler.hasEnded);
    this.loader = new SimulatedLoader(registry, (work) => {
      scheduler.pauseFor(work);
      return new Promise((resolve) => this.enqueue(() => resolve(work)));
    });
    scheduler.add(this);
  }

  get runtime(): ThreadRuntime {
    return this.#runtime!;
  }

  get dead(): boolean {
    return this.#dead;
  }

  /** Runs the event in a later turn of this thread. */
  enqueue(event: () => void): void {
    this.#events.push(event);
    this.#scheduler.wake();
  }

  kill(): void {
    this.#dead = true;
    this.#scheduler.remove(this);
    this.runtime.halt();
  }

  // For the thread's runtime.

  random(): number {
    return this.#scheduler.rng.fraction();
  }

  heap(): Heap {
    return { heapBytes: 0, heapLimitBytes: 0 };
  }

  drive(runtime: ThreadRuntime): Driver {
    this.#runtime = runtime;
    return this;
  }

  get isOversubscribed(): boolean {
    return false;
  }

  wake(): void {
    this.#parked = false;
    this.#scheduler.wake();
  }

  close(): void {
    this.#closed = true;
  }

  // For the scheduler.

  get nextDueAt(): number {
    return this.clock.nextDueAt;
  }

  get ready(): boolean {
    if (!this.#parked || this.#events.length > 0 || this.clock.due) return true;
    return !this.#closed && this.#hasSignal();
  }

  takeTurn(): void {
    const outer = timeScope.current;
    timeScope.current = this.#findTime;
    try {
      this.#doOneThing();
    } finally {
      timeScope.current = outer;
    }
  }

  readonly #findTime = (): TimeSource => this.time;

  #doOneThing(): void {
    const { rng } = this.#scheduler;
    if (this.#events.length > 0 && rng.oneIn(2)) this.#events.shift()!();
    else if (this.clock.due && rng.oneIn(2)) this.clock.fireNext();
    else if (this.#runtime !== undefined) this.#runLoopOnce();
  }

  #runLoopOnce(): void {
    const { runtime } = this;
    this.#parked = false;
    runtime.recordActive();
    if (!this.#closed) this.#read();
    for (let left = this.#scheduler.rng.pick(STEPS_PER_TURN); left > 0 && !this.#dead; left--) {
      if (!runtime.run(1) || runtime.alarmed) break;
    }
    // A real loop has always run before it parks, and this one may have taken no step.
    runtime.asks.startTimeouts();
    if (!runtime.queue.empty) return;
    // This is set first, since parking may wake the thread.
    this.#parked = true;
    if (!this.#closed && !runtime.park(this.#onDoorbell)) this.#parked = false;
  }

  /**
   * Node may deliver a wake-up that a turn has handled already. That uses up the wait, and no turn follows to renew it.
   * It is renewed here, or a wake-up from outside any turn, as after real I/O, would be missed.
   */
  readonly #onDoorbell = (): void => {
    const asleep = this.#parked && !this.#closed && !this.#dead && !this.#hasSignal();
    if (asleep) this.runtime.peers.poller.park(this.#onDoorbell);
    this.#scheduler.wake();
  };

  #hasSignal(): boolean {
    return this.#doorbell.alarmed || this.#callers().length > 0;
  }

  /** Not every alarm is handled at once: a real thread may have read part of what was sent before the alarm was raised. */
  #read(): void {
    const { rng } = this.#scheduler;
    const { runtime } = this;
    const callers = this.#callers();
    runtime.unpark();
    if (runtime.alarmed && rng.oneIn(2)) {
      runtime.poll();
    } else if (callers.length > 0 && !rng.oneIn(4)) {
      const caller = rng.pick(callers);
      if (!runtime.peers.poller.pollOne(caller, rng.pick(FRAMES_PER_TURN))) this.#doorbell.dismiss(caller);
    }
  }

  #callers(): number[] {
    const slots: number[] = [];
    for (let group = this.#shared.table.topSlot >> 5; group >= 0; group--) {
      for (let bits = this.#doorbell.callers(group); bits !== 0; bits &= bits - 1) {
        slots.push((group << 5) + 31 - Math.clz32(bits & -bits));
      }
    }
    return slots;
  }
}
