import Denque from 'denque';
import { inEmptyContext } from '../base/async-context.js';
import type { Clock } from '../base/clock.js';
import type { DispatcherSettings } from '../config/index.js';
import { StartQueue } from './start-queue.js';

/** A sample costs about two short messages. The number is prime, so that actors that take turns are all sampled. */
const STEPS_PER_SAMPLE = 61;

export interface Runnable {
  /** The run queue keeps this true from being scheduled until the turn ends. */
  scheduled: boolean;
  readonly runnable: boolean;
  readonly dispatcher: Pick<DispatcherSettings, 'throughput' | 'throughputDeadlineMs'>;
  /** Handles one message. */
  step(): void;
  /** Is called in place of `step` now and then, so that it can measure the step. */
  sampleStep?(): void;
  /** Its turn has ended, or it was to be scheduled, and it has nothing to run. */
  becameIdle(): void;
}

/**
 * Takes work from memory that threads share. While the thread has nothing else to do it lets one searcher keep looking, which
 * spares the other threads waking it. The searcher schedules itself if its search ends with work found.
 */
export interface Searcher extends Runnable {
  /** The thread will look again and again, and run nothing else meanwhile. False means that there is no need to. */
  search(): boolean;
  /** The event loop gets a turn. */
  pauseSearch(): void;
  /** The thread has other things to do, or parks. */
  endSearch(): void;
}

/**
 * Decides what one thread does next: deferred callbacks first, then actors in turns. It moves one message at a time, so that
 * whoever drives it can stop between any two, and a turn outlasts such a pause.
 */
export class RunQueue {
  readonly #deferred = new Denque<() => void>();
  readonly #waiting = new Denque<Runnable>();
  readonly #startQueue = new StartQueue<Runnable>();
  /** It alternates between starting a new actor and running another. */
  #startQueueIsNext = false;
  readonly #clock: Clock;
  readonly #driver: { wake(): void };
  #turn: Runnable | undefined;
  #messagesLeft = 0;
  #turnDeadline: number | undefined;
  #inProgress = 0;
  /** The last one to run out of work, until the thread parks. */
  #searcher: Searcher | undefined;
  #search: 'off' | 'on' | 'paused' = 'off';
  #stepsToSample = STEPS_PER_SAMPLE;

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
    return this.#turn === undefined && this.#deferred.isEmpty() && this.#waiting.isEmpty() && this.#startQueue.empty;
  }

  get hasDeferred(): boolean {
    return !this.#deferred.isEmpty();
  }

  /** Whether any actor waits for its turn. */
  get contended(): boolean {
    return !this.#waiting.isEmpty() || !this.#startQueue.empty;
  }

  schedule(actor: Runnable): void {
    if (actor.scheduled) return;
    if (actor.runnable) {
      actor.scheduled = true;
      this.#waiting.push(actor);
      this.wake();
    } else {
      actor.becameIdle();
    }
  }

  /** Schedules an actor's first turn. */
  scheduleStart(actor: Runnable, depth: number): void {
    actor.scheduled = true;
    this.#startQueue.add(actor, depth);
    this.wake();
  }

  /** Runs the callback before the next message, on a stack of its own. The callback must not throw. */
  defer(callback: () => void): void {
    this.#deferred.push(callback);
    this.wake();
  }

  /** Runs the callback once each actor that waits for a turn has had one. */
  afterTurns(callback: () => void): void {
    const dispatcher = { throughput: 1, throughputDeadlineMs: Infinity };
    this.#waiting.push({ scheduled: true, runnable: false, dispatcher, step() {}, becameIdle: callback });
    this.wake();
  }

  /** Marks the start of asynchronous work, which keeps the thread from being `idle` until `endAsync`. */
  beginAsync(): void {
    this.#inProgress++;
  }

  /** Keeps the thread from being `idle` until the promise has resolved. */
  trackAsync(done: Promise<void>): void {
    this.beginAsync();
    void done.then(() => this.endAsync());
  }

  endAsync(): void {
    if (--this.#inProgress === 0) this.wake();
  }

  // Searching.

  get isSearching(): boolean {
    return this.#search === 'on';
  }

  /** Lets it search whenever the thread has nothing else to do, until the thread parks or another one is offered. */
  offerSearch(searcher: Searcher): void {
    if (searcher === this.#searcher) return;
    this.interruptSearch();
    this.#searcher = searcher;
  }

  /** False means that there is work. */
  pauseSearch(): boolean {
    if (this.#search !== 'on') return true;
    this.#search = 'paused';
    this.#searcher!.pauseSearch();
    return !this.#searcher!.runnable;
  }

  /** Ends the search until the thread next runs out of work. */
  interruptSearch(): void {
    if (this.#search === 'off') return;
    this.#search = 'off';
    this.#searcher!.endSearch();
  }

  /** False means that there is work. */
  endSearch(): boolean {
    const wasSearching = this.#search !== 'off';
    this.interruptSearch();
    this.#searcher = undefined;
    return !wasSearching || this.empty;
  }

  #searchOnce(searcher: Searcher): void {
    if (this.empty && this.#search !== 'on') {
      if (searcher.search()) this.#search = 'on';
      else this.endSearch();
    }
    if (!this.empty || searcher.runnable) this.interruptSearch();
  }

  // Running.

  /** Runs one callback or one message. False means that there was none. */
  step(): boolean {
    if (this.#searcher !== undefined) this.#searchOnce(this.#searcher);
    if (!this.#deferred.isEmpty()) {
      inEmptyContext(this.#deferred.shift()!);
      return true;
    }
    const actor = this.#turn ?? this.#beginTurn();
    if (actor === undefined) return false;
    if (actor.runnable) this.#stepOf(actor);
    if (!actor.runnable) {
      this.#turn = undefined;
      actor.scheduled = false;
      actor.becameIdle();
      // The search begins at once, since the next message may follow an answer within a microsecond.
      if (this.#searcher !== undefined) this.#searchOnce(this.#searcher);
    } else if (--this.#messagesLeft === 0 || this.#pastDeadline()) {
      this.#turn = undefined;
      this.#waiting.push(actor);
    }
    return true;
  }

  #stepOf(actor: Runnable): void {
    if (--this.#stepsToSample > 0 || actor.sampleStep === undefined) {
      actor.step();
      return;
    }
    this.#stepsToSample = STEPS_PER_SAMPLE;
    actor.sampleStep();
  }

  #beginTurn(): Runnable | undefined {
    const actor = this.#startQueue.empty ? this.#waiting.shift() : this.#nextOfEither();
    if (actor === undefined) return undefined;
    const { throughput, throughputDeadlineMs } = actor.dispatcher;
    this.#turn = actor;
    this.#messagesLeft = throughput;
    this.#turnDeadline = throughputDeadlineMs === Infinity ? undefined : this.#clock.now() + throughputDeadlineMs;
    return actor;
  }

  #nextOfEither(): Runnable {
    this.#startQueueIsNext = !this.#startQueueIsNext;
    return this.#startQueueIsNext || this.#waiting.isEmpty() ? this.#startQueue.take() : this.#waiting.shift()!;
  }

  #pastDeadline(): boolean {
    return this.#turnDeadline !== undefined && this.#clock.now() >= this.#turnDeadline;
  }
}
