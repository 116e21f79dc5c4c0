import Denque from 'denque';
import { inEmptyContext } from '../async-context.js';
import type { Clock } from '../clock.js';
import type { DispatcherSettings } from '../config/index.js';
import { Nursery } from './nursery.js';

export interface Runnable {
  /** Owned by the run queue: true from being scheduled until the turn ends. */
  scheduled: boolean;
  readonly runnable: boolean;
  readonly dispatcher: Pick<DispatcherSettings, 'throughput' | 'throughputDeadlineMs'>;
  /** Handles one message. */
  step(): void;
  /** It was to be scheduled, and has nothing to do. */
  rest(): void;
}

/**
 * Decides what one thread does next: system tasks first, then actors in turns. It moves one message at a time, so that
 * whoever drives it can stop between any two, and a turn outlasts such a pause.
 */
export class RunQueue {
  readonly #tasks = new Denque<() => void>();
  readonly #waiting = new Denque<Runnable>();
  readonly #nursery = new Nursery<Runnable>();
  /** New actors and others take turns about. */
  #nurseryIsNext = false;
  readonly #clock: Clock;
  readonly #driver: { wake(): void };
  #turn: Runnable | undefined;
  #messagesLeft = 0;
  #turnDeadline: number | undefined;
  #inProgress = 0;

  constructor(clock: Clock, driver: { wake(): void }) {
    this.#clock = clock;
    this.#driver = driver;
  }

  /** Tells the driver that there is something to do or to look at. */
  wake(): void {
    this.#driver.wake();
  }

  /** Whether nothing can run, and nothing that has begun is still awaiting. */
  get idle(): boolean {
    return this.#inProgress === 0 && this.empty;
  }

  get empty(): boolean {
    return this.#turn === undefined && this.#tasks.isEmpty() && this.#waiting.isEmpty() && this.#nursery.empty;
  }

  get hasTasks(): boolean {
    return !this.#tasks.isEmpty();
  }

  /** Whether any actor waits for its turn. */
  get contended(): boolean {
    return !this.#waiting.isEmpty() || !this.#nursery.empty;
  }

  schedule(actor: Runnable): void {
    if (actor.scheduled) return;
    if (actor.runnable) {
      actor.scheduled = true;
      this.#waiting.push(actor);
      this.wake();
    } else {
      actor.rest();
    }
  }

  /** For an actor's first turn. */
  admit(actor: Runnable, depth: number): void {
    actor.scheduled = true;
    this.#nursery.add(actor, depth);
    this.wake();
  }

  /** Runs the task before the next message, on a stack of its own. The task must not throw. */
  defer(task: () => void): void {
    this.#tasks.push(task);
    this.wake();
  }

  /** Runs the task once each actor that waits for a turn has had one. */
  afterTurns(task: () => void): void {
    const dispatcher = { throughput: 1, throughputDeadlineMs: Infinity };
    this.#waiting.push({ scheduled: true, runnable: false, dispatcher, step() {}, rest: task });
    this.wake();
  }

  /** Marks the start of asynchronous work, which keeps the thread from being `idle` until `end`. */
  begin(): void {
    this.#inProgress++;
  }

  beginUntil(done: Promise<void>): void {
    this.begin();
    void done.then(() => this.end());
  }

  end(): void {
    if (--this.#inProgress === 0) this.wake();
  }

  /** Runs one task or one message. False means that there was none. */
  step(): boolean {
    if (!this.#tasks.isEmpty()) {
      inEmptyContext(this.#tasks.shift()!);
      return true;
    }
    const actor = this.#turn ?? this.#beginTurn();
    if (actor === undefined) return false;
    if (actor.runnable) actor.step();
    if (!actor.runnable) {
      this.#turn = undefined;
      actor.scheduled = false;
      actor.rest();
    } else if (--this.#messagesLeft === 0 || this.#pastDeadline()) {
      this.#turn = undefined;
      this.#waiting.push(actor);
    }
    return true;
  }

  #beginTurn(): Runnable | undefined {
    const actor = this.#nursery.empty ? this.#waiting.shift() : this.#nextOfEither();
    if (actor === undefined) return undefined;
    const { throughput, throughputDeadlineMs } = actor.dispatcher;
    this.#turn = actor;
    this.#messagesLeft = throughput;
    this.#turnDeadline = throughputDeadlineMs === Infinity ? undefined : this.#clock.now() + throughputDeadlineMs;
    return actor;
  }

  #nextOfEither(): Runnable {
    this.#nurseryIsNext = !this.#nurseryIsNext;
    return this.#nurseryIsNext || this.#waiting.isEmpty() ? this.#nursery.take() : this.#waiting.shift()!;
  }

  #pastDeadline(): boolean {
    return this.#turnDeadline !== undefined && this.#clock.now() >= this.#turnDeadline;
  }
}
