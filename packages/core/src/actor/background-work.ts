import { currentContextValues } from '../base/context-values.js';
import { ActorStoppedError, CorecastError } from '../base/errors.js';
import type { Envelope } from '../protocol/envelope.js';
import { type Method, methodNamed, RECEIVE_TIMEOUT } from '../protocol/method.js';
import type { Cell } from './cell.js';
import type { RuntimeContext } from './runtime-context.js';
import { type SendToSelf, selfSender } from './self-message.js';
import { StreamProducer } from './stream-producer.js';
import { ReceiveTimeout, type Schedule, Timer } from './timers.js';

const PIPE = methodNamed('pipe');

type Callback = (value: unknown) => unknown;

/** What one instance has under way besides its messages: timers, piped promises and streams. They end with the instance. */
export class BackgroundWork {
  readonly #runtime: RuntimeContext;
  readonly #cell: Cell & { readonly isAtRest: boolean };
  readonly #sendToSelf: SendToSelf;
  #timers: Map<unknown, Timer> | undefined;
  #receiveTimeout: ReceiveTimeout | undefined;
  #streams: Set<StreamProducer> | undefined;
  #onStreamsEnded: (() => void) | undefined;
  #pipes = 0;
  #closed = false;

  constructor(runtime: RuntimeContext, cell: Cell & { readonly isAtRest: boolean }, instance: object) {
    this.#runtime = runtime;
    this.#cell = cell;
    this.#sendToSelf = selfSender(runtime, cell, instance);
  }

  /** Whether a piped promise or a stream is open. */
  get inProgress(): boolean {
    return this.#pipes > 0 || this.hasStreams;
  }

  get hasStreams(): boolean {
    return this.#streams !== undefined && this.#streams.size > 0;
  }

  get streams(): Iterable<object> {
    return this.#streams ?? [];
  }

  setTimer(key: unknown, schedule: Schedule, method: Method, args: unknown[]): void {
    if (this.#closed) return;
    this.cancelTimer(key);
    const sendTick = (timer: Timer): Envelope =>
      this.#sendToSelf(method, this.#runtime.codec.copy(args), { reportable: false }, timer);
    this.#timers ??= new Map();
    this.#timers.set(key, new Timer(this.#runtime, schedule, sendTick, () => this.#timers!.delete(key)));
  }

  cancelTimer(key: unknown): void {
    this.#timers?.get(key)?.cancel();
    this.#timers?.delete(key);
  }

  setReceiveTimeout(ms: number, hook: () => unknown): void {
    this.#receiveTimeout?.cancel();
    const sendNotice = (): Envelope => this.#sendToSelf(RECEIVE_TIMEOUT, [], { run: hook, reportable: false });
    this.#receiveTimeout =
      ms === Infinity || this.#closed ? undefined : new ReceiveTimeout(this.#runtime, this.#cell, ms, sendNotice);
  }

  messageHandled(): void {
    this.#receiveTimeout?.reset();
  }

  pipe(promise: PromiseLike<unknown>, onValue: Callback, onError: Callback): void {
    const contextValues = currentContextValues();
    const sendTo = (run: Callback) => (outcome: unknown) => {
      this.#pipes--;
      this.#sendToSelf(PIPE, [outcome], { run, reportable: true, contextValues });
    };
    this.#pipes++;
    void Promise.resolve(promise).then(sendTo(onValue), sendTo(onError));
  }

  /** Answers a `stream` request with what its method has returned. */
  stream(request: Envelope, result: unknown): void {
    let iterator: AsyncIterator<unknown>;
    try {
      if (this.#closed) throw this.#interruptedError();
      iterator = iteratorOf(request, result);
    } catch (error) {
      request.reject(error);
      return;
    }
    const onEnd = (): void => {
      this.#streams?.delete(producer);
      if (!this.hasStreams) this.#onStreamsEnded?.();
    };
    const producer = new StreamProducer(request, iterator, this.#cell, this.#runtime.clock, this.#sendToSelf, onEnd);
    this.#streams ??= new Set();
    this.#streams.add(producer);
    producer.start();
  }

  /** Ends the timers, and calls back when the last of the open streams has ended. */
  finishStreams(onEnded: () => void): void {
    this.#onStreamsEnded = onEnded;
    this.#endTimers();
  }

  /** If streams were open, the result runs their generators' `finally` blocks, one after the other. */
  close(): (() => Promise<void>) | undefined {
    this.#closed = true;
    this.#endTimers();
    const finalizers = [...(this.#streams ?? [])].map((stream) => stream.close(this.#interruptedError()));
    this.#streams = undefined;
    if (finalizers.length === 0) return undefined;
    return async () => {
      const errors: unknown[] = [];
      for (const finalize of finalizers) await finalize().catch((error) => errors.push(error));
      if (errors.length > 0) throw errors[0];
    };
  }

  #endTimers(): void {
    for (const key of this.#timers?.keys() ?? []) this.cancelTimer(key);
    this.#receiveTimeout?.cancel();
    this.#receiveTimeout = undefined;
  }

  #interruptedError(): Error {
    return new ActorStoppedError(`${this.#cell.path} was stopped or restarted in the middle of a stream`);
  }
}

function iteratorOf({ to, method }: Envelope, result: unknown): AsyncIterator<unknown> {
  const open = (result as Partial<AsyncIterable<unknown>> | undefined)?.[Symbol.asyncIterator];
  if (typeof open === 'function') return open.call(result);
  throw new CorecastError('NOT_A_STREAM', `${to.path} cannot stream ${method.name}(): it is not an async generator`);
}
