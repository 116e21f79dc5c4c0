/**
 * Decides when a map reads an input and when it sends one.
 *
 * A few calls for each routee are in flight, so that none waits for the sender. Replies that have not been read hold further
 * inputs back, which keeps memory flat. The exception is a slow call that holds up the replies after it: the others then go
 * well ahead, or all but one routee would idle.
 *
 * Where the recipient takes batches, each reply says how large the next should be. One that turns out too long comes back
 * unfinished, and its rest is sent again in smaller batches, as there is room. So long inputs spread over the routees, and large
 * replies do not pile up.
 */
import { closeMoved, holdsMark } from '@corecast/wire';
import type { AnyMapOptions, Inputs } from '../../api/map-options.js';
import type { Clock } from '../../base/clock.js';
import { BATCH_BYTES, type BatchReply } from '../../protocol/batch.js';
import type { Cause } from '../../protocol/control.js';
import { type Call, CallList } from './call-list.js';
import { InputReader, type InputSink } from './input-reader.js';

/** With more threads than cores, the sender may wait for one as long as several batches take. */
const CALLS_PER_ROUTEE = 4;
/** How many times as many calls may be under way while a slow one holds up the reader. A guess. */
const RUN_AHEAD = 8;
/** An iterator that computes is read for this long at a time, and the clock is read after this many of its inputs. */
const READING_MS = 1;
const INPUTS_PER_CLOCK = 16;

export interface MapTarget {
  /** How many inputs it can work on at once. */
  readonly routees: number;
  /** Whether its calls have a `timeout` or a `ttl`. They must then not spend it waiting behind each other. */
  readonly isTimed: boolean;
  /** It refuses more calls than this. */
  readonly maxCalls: number;
  readonly takesBatches: boolean;
  ask(input: unknown): Promise<unknown>;
  askBatch(inputs: readonly unknown[]): Promise<BatchReply>;
  /** Throws what `ask` would reject with, if the input cannot be sent. */
  copy(input: unknown): unknown;
  /** About how much memory the last copy takes. */
  copiedBytes(): number;
}

export class MapWindow implements InputSink {
  /** Set if the iterator of the inputs has thrown. */
  inputFailure: Cause | undefined;
  readonly #target: MapTarget;
  readonly #clock: Clock;
  readonly #reader: InputReader;
  readonly #calls: CallList;
  readonly #settles: boolean;
  readonly #maxInputs: number;
  readonly #maxCalls: number;
  readonly #maxBatchSize: number;
  /** The inputs that have been read and not sent. */
  #batch: unknown[] = [];
  #batchBytes = 0;
  #batchSize = 1;
  #inputsUnderWay = 0;
  #callsInFlight = 0;
  /** False once the inputs have ended, or a failure has made further ones useless. */
  #wantsInputs = true;
  #closing: Promise<void> | undefined;
  /** Defined while the map's reader waits. */
  #wake: (() => void) | undefined;

  constructor(target: MapTarget, clock: Clock, inputs: Inputs<unknown>, options: AnyMapOptions) {
    const { ordered = true, settle = false, concurrency } = options;
    const usualCalls = (target.isTimed ? 1 : CALLS_PER_ROUTEE) * target.routees;
    this.#target = target;
    this.#clock = clock;
    this.#reader = new InputReader(inputs, this);
    this.#calls = new CallList(ordered);
    this.#settles = settle;
    this.#maxInputs = concurrency ?? Infinity;
    this.#maxCalls = Math.min(concurrency ?? usualCalls, target.maxCalls);
    this.#maxBatchSize = Math.max(1, Math.floor(this.#maxInputs / usualCalls));
  }

  // For the map's reader.

  get isDone(): boolean {
    return !this.#wantsInputs && this.#calls.size === 0 && this.#batch.length === 0;
  }

  takeAnswered(): Call | undefined {
    return this.#calls.takeAnswered();
  }

  /** The outcomes of the call have been read. */
  release({ values, failure }: Call): void {
    this.#inputsUnderWay -= values!.length + (failure?.inputs ?? 0);
    this.resume();
  }

  /** Resolves when there may be more to read, or at `wake`. */
  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      this.resume();
    });
  }

  readonly wake = (): void => {
    this.#wake?.();
    this.#wake = undefined;
  };

  close(): Promise<void> {
    if (this.#closing === undefined) {
      for (const { values = [] } of this.#calls) closeMoved(values);
      this.#closing = this.#reader.close();
    }
    return this.#closing;
  }

  // Reading inputs.

  resume(): void {
    if (this.#closing !== undefined) return;
    this.#sendAgain();
    const deadline = this.#clock.now() + READING_MS;
    for (let count = 1; this.#reader.isReady && this.#hasRoom(); count++) {
      this.#reader.read();
      // The next reply resumes the reading.
      if (count % INPUTS_PER_CLOCK === 0 && this.#clock.now() > deadline) break;
    }
    // A batch waits for further inputs only while every routee has work.
    if (!this.#reader.isWaiting || this.#callsInFlight < this.#target.routees) this.#flush();
  }

  #hasRoom(): boolean {
    if (!this.#wantsInputs || this.#callsInFlight >= this.#maxCalls) return false;
    return this.#inputsUnderWay < this.#maxInputs && this.#calls.size < this.#maxUnread();
  }

  #maxUnread(): number {
    return this.#wake === undefined ? this.#maxCalls : RUN_AHEAD * this.#maxCalls;
  }

  add(input: unknown): void {
    this.#inputsUnderWay++;
    if (this.#batchSize === 1 || holdsMark(input)) {
      this.#flush();
      this.#send([input], this.#calls.add());
      return;
    }
    try {
      // The iterator may change the input before the batch is sent.
      this.#batch.push(this.#target.copy(input));
      this.#batchBytes += this.#target.copiedBytes();
      if (this.#batch.length >= this.#batchSize || this.#batchBytes > BATCH_BYTES) this.#flush();
    } catch (error) {
      this.#flush();
      this.#answer(this.#calls.add(), [], { error, inputs: 1 });
    }
  }

  end(failure?: Cause): void {
    this.inputFailure = failure;
    this.#wantsInputs = false;
    this.wake();
  }

  // Sending them.

  #flush(): void {
    const batch = this.#batch;
    if (batch.length === 0) return;
    this.#batch = [];
    this.#batchBytes = 0;
    this.#send(batch, this.#calls.add());
  }

  #sendAgain(): void {
    while (this.#callsInFlight < this.#maxCalls) {
      const call = this.#calls.takeUnsent(this.#maxUnread());
      if (call === undefined) return;
      const inputs = call.unsent!;
      call.unsent = undefined;
      if (inputs.length > this.#batchSize) this.#calls.addUnsent(inputs.slice(this.#batchSize), call);
      this.#send(inputs.slice(0, this.#batchSize), call);
    }
  }

  #send(inputs: readonly unknown[], call: Call): void {
    const target = this.#target;
    const replied = target.takesBatches
      ? target.askBatch(inputs).then((reply) => this.#batchAnswered(call, inputs, reply))
      : target.ask(inputs[0]).then((value) => this.#answer(call, [value], undefined));
    this.#callsInFlight++;
    void replied
      .catch((error) => this.#answer(call, [], { error, inputs: inputs.length }))
      .then(() => {
        this.#callsInFlight--;
        this.resume();
      });
  }

  #batchAnswered(call: Call, inputs: readonly unknown[], [values, nextSize, failure]: BatchReply): void {
    const rest = inputs.slice(values.length + (failure === undefined ? 0 : 1));
    this.#batchSize = Math.min(nextSize, this.#maxBatchSize);
    if (rest.length > 0 && (failure === undefined || this.#settles)) this.#calls.addUnsent(rest, call);
    this.#answer(call, values, failure && { ...failure, inputs: 1 });
  }

  #answer(call: Call, values: readonly unknown[], failure: Call['failure']): void {
    if (this.#closing !== undefined) closeMoved(values);
    this.#calls.answer(call, values, failure);
    if (failure !== undefined && !this.#settles) this.#wantsInputs = false;
    this.wake();
  }
}
