import { type Commons, Doorbell, type Driver, type Facilities, type Heap, type Stage } from '@corecast/core/seams';
import { SimulatedBeacon } from './beacon.js';
import { type Library, SimulatedCatalog } from './catalog.js';
import type { Player, Scheduler } from './scheduler.js';
import { VirtualClock } from './virtual-clock.js';

/** How far one turn goes. Short turns find races; long ones, up to a real thread's stride, get through bulk. */
const FRAMES = [1, 1, 2, 4, 16, 256];
const STEPS = [0, 1, 1, 2, 4, 32];

/** Runs one stage in the turns that the scheduler gives it. The dice decide what each turn does. */
export class SimulatedThread implements Facilities, Driver, Player {
  readonly clock: VirtualClock;
  readonly catalog: SimulatedCatalog;
  readonly beacon = new SimulatedBeacon();
  readonly #commons: Commons;
  readonly #scheduler: Scheduler;
  readonly #doorbell: Doorbell;
  /** What a real thread's event loop would bring. */
  readonly #events: (() => void)[] = [];
  #stage: Stage | undefined;
  #parked = true;
  #closed = false;
  #dead = false;

  constructor(slot: number, commons: Commons, scheduler: Scheduler, library: Library) {
    this.#commons = commons;
    this.#scheduler = scheduler;
    this.#doorbell = new Doorbell(commons.doorbells, slot);
    this.clock = new VirtualClock(scheduler);
    this.catalog = new SimulatedCatalog(library, (work) => {
      scheduler.holdFor(work);
      return new Promise((resolve) => this.enqueue(() => resolve(work)));
    });
    scheduler.add(this);
  }

  get stage(): Stage {
    return this.#stage!;
  }

  get dead(): boolean {
    return this.#dead;
  }

  /** Runs the event in a later turn of this thread. */
  enqueue(event: () => void): void {
    this.#events.push(event);
    this.#scheduler.wake();
  }

  die(): void {
    this.#dead = true;
    this.#scheduler.remove(this);
    this.stage.halt();
  }

  // For the stage.

  random(): number {
    return this.#scheduler.dice.fraction();
  }

  heap(): Heap {
    return { heapBytes: 0, heapLimitBytes: 0 };
  }

  drive(stage: Stage): Driver {
    this.#stage = stage;
    return this;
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
    return !this.#closed && this.#rung;
  }

  takeTurn(): void {
    const { dice } = this.#scheduler;
    if (this.#events.length > 0 && dice.oneIn(2)) this.#events.shift()!();
    else if (this.clock.due && dice.oneIn(2)) this.clock.fireNext();
    else if (this.#stage !== undefined) this.#pass();
  }

  #pass(): void {
    const { stage } = this;
    this.#parked = false;
    stage.progress.note();
    if (!this.#closed) this.#read();
    for (let left = this.#scheduler.dice.pick(STEPS); left > 0 && !this.#dead; left--) {
      if (!stage.step() || stage.alarmed) break;
    }
    if (!stage.queue.empty) return;
    // Set first, since parking may wake the thread.
    this.#parked = true;
    if (!this.#closed && !stage.park(this.#onDoorbell)) this.#parked = false;
  }

  /**
   * Node may deliver a ring that a turn has answered already. That uses up the wait, and no turn follows to renew it, so
   * a ring from outside any turn, as after real I/O, would go unheard.
   */
  readonly #onDoorbell = (): void => {
    const asleep = this.#parked && !this.#closed && !this.#dead && !this.#rung;
    if (asleep) this.stage.peers.switchboard.park(this.#onDoorbell);
    this.#scheduler.wake();
  };

  get #rung(): boolean {
    return this.#doorbell.alarmed || this.#callers().length > 0;
  }

  /** Not every alarm is heeded at once: a real thread may have read part of what was sent before the alarm was raised. */
  #read(): void {
    const { dice } = this.#scheduler;
    const { stage } = this;
    const callers = this.#callers();
    stage.unpark();
    if (stage.alarmed && dice.oneIn(2)) {
      stage.poll();
    } else if (callers.length > 0 && !dice.oneIn(4)) {
      const caller = dice.pick(callers);
      if (!stage.peers.switchboard.pollOne(caller, dice.pick(FRAMES))) this.#doorbell.dismiss(caller);
    }
  }

  #callers(): number[] {
    const slots: number[] = [];
    for (let group = this.#commons.table.topSlot >> 5; group >= 0; group--) {
      for (let bits = this.#doorbell.callers(group); bits !== 0; bits &= bits - 1) {
        slots.push((group << 5) + 31 - Math.clz32(bits & -bits));
      }
    }
    return slots;
  }
}
