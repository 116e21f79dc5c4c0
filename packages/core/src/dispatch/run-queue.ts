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
  /** Handles one message, if it is `runnable`. */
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
  /** Other code gets to run. False means that work has just come. */
  pauseSearch(): boolean;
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
  readonly #throughput: number;
  /** Undefined if a turn has none. */
  readonly #deadlineMs: number | undefined;
  readonly #clock: Clock;
  readonly #driver: { wake(): void };
  #turn: Runnable | undefined;
  #messagesLeft = 0;
  #turnStart = 0;
  #inProgress = 0;
  #running = false;
  #maxSteps = 0;
  /** The last one to run out of work, until the thread parks. */
  #searcher: Searcher | undefined;
  #search: 'off' | 'on' | 'paused' = 'off';
  #stepsToSample = STEPS_PER_SAMPLE;

  /** @param dispatcher the one that the thread belongs to */
  constructor(clock: Clock, driver: { wake(): void }, { throughput, throughputDeadlineMs }: DispatcherSettings) {
    this.#throughput = throughput;
    this.#deadlineMs = throughputDeadlineMs === Infinity ? undefined : throughputDeadlineMs;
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
    if (actor.runnable) this.enqueue(actor);
    else actor.becameIdle();
  }

  /** For an actor that is not scheduled, and is known to be runnable. */
  enqueue(actor: Runnable): void {
    actor.scheduled = true;
    this.#waiting.push(actor);
    if (!this.#running) this.wake();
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
    this.#waiting.push({ scheduled: true, runnable: false, step() {}, becameIdle: callback });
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
    return this.#searcher!.pauseSearch();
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

  /** Runs up to `maxSteps` callbacks and messages, and stops early at an alarm. False means that there was none. */
  run(maxSteps: number, doorbell: { readonly alarmed: boolean }): boolean {
    let steps = 0;
    this.#running = true;
    this.#maxSteps = maxSteps;
    while (this.#step() && ++steps < this.#maxSteps && !doorbell.alarmed);
    this.#running = false;
    // The search begins at once, since the next message may follow an answer within a microsecond.
    if (this.#searcher !== undefined && steps > 0) this.#searchOnce(this.#searcher);
    return steps > 0;
  }

  /** Has `run` return after the current step, as it does at an alarm. */
  endRun(): void {
    this.#maxSteps = 0;
  }

  #step(): boolean {
    if (this.#searcher !== undefined) this.#searchOnce(this.#searcher);
    if (!this.#deferred.isEmpty()) {
      inEmptyContext(this.#deferred.shift()!);
      return true;
    }
    const actor = this.#turn ?? this.#beginTurn();
    if (actor === undefined) return false;
    if (--this.#stepsToSample > 0) actor.step();
    else this.#sample(actor);
    if (!actor.runnable) {
      this.#turn = undefined;
      actor.scheduled = false;
      actor.becameIdle();
    } else if (--this.#messagesLeft === 0 || this.#pastDeadline()) {
      this.#turn = undefined;
      this.#waiting.push(actor);
    }
    return true;
  }

  #sample(actor: Runnable): void {
    this.#stepsToSample = STEPS_PER_SAMPLE;
    if (actor.sampleStep === undefined) actor.step();
    else actor.sampleStep();
  }

  #beginTurn(): Runnable | undefined {
    this.#turn = this.#startQueue.empty ? this.#waiting.shift() : this.#nextOfEither();
    this.#messagesLeft = this.#throughput;
    if (this.#deadlineMs !== undefined) this.#turnStart = this.#clock.now();
    return this.#turn;
  }

  #nextOfEither(): Runnable {
    this.#startQueueIsNext = !this.#startQueueIsNext;
    return this.#startQueueIsNext || this.#waiting.isEmpty() ? this.#startQueue.take() : this.#waiting.shift()!;
  }

  #pastDeadline(): boolean {
    return this.#deadlineMs !== undefined && this.#clock.now() - this.#turnStart >= this.#deadlineMs;
  }
}
