import { ActorStoppedError, CorecastError } from '../errors.js';
import type { Desk } from './desk.js';
import type { Envelope } from './envelope.js';
import { Flow } from './flow.js';
import { type Method, UNNUMBERED } from './method.js';
import { ReceiveTimeout } from './receive-timeout.js';
import { type Schedule, Timers } from './timers.js';

const PIPE: Method = { id: UNNUMBERED, name: 'pipe' };

type Callback = (value: unknown) => unknown;

/** What one instance has under way besides its messages: timers, piped promises and streams. It ends with the instance. */
export class Agenda {
  readonly #desk: Desk;
  readonly #onReceiveTimeout: () => unknown;
  #timers: Timers | undefined;
  #receiveTimeout: ReceiveTimeout | undefined;
  #flows: Set<Flow> | undefined;
  #pipes = 0;
  #closed = false;

  constructor(desk: Desk, onReceiveTimeout: () => unknown) {
    this.#desk = desk;
    this.#onReceiveTimeout = onReceiveTimeout;
  }

  /** Whether a piped promise or a stream is open. */
  get engaged(): boolean {
    return this.#pipes > 0 || (this.#flows !== undefined && this.#flows.size > 0);
  }

  setTimer(key: unknown, schedule: Schedule, method: Method, args: unknown[]): void {
    if (this.#closed) return;
    this.#timers ??= new Timers(this.#desk);
    this.#timers.set(key, schedule, method, args);
  }

  cancelTimer(key: unknown): void {
    this.#timers?.cancel(key);
  }

  setReceiveTimeout(ms: number): void {
    this.#receiveTimeout?.cancel();
    this.#receiveTimeout =
      ms === Infinity || this.#closed ? undefined : new ReceiveTimeout(this.#desk, ms, this.#onReceiveTimeout);
  }

  handled(): void {
    this.#receiveTimeout?.touch();
  }

  pipe(promise: PromiseLike<unknown>, onValue: Callback, onError: Callback): void {
    const post = (run: Callback) => (outcome: unknown) => {
      this.#pipes--;
      this.#desk.post(PIPE, [outcome], { run, accounted: true });
    };
    this.#pipes++;
    void Promise.resolve(promise).then(post(onValue), post(onError));
  }

  /** Answers a `stream` with what its method has returned. */
  stream(request: Envelope, result: unknown): void {
    if (this.#closed) {
      request.reject(this.#interruption());
      return;
    }
    let iterator: AsyncIterator<unknown>;
    try {
      iterator = iteratorOf(request, result);
    } catch (error) {
      request.reject(error);
      return;
    }
    const flow: Flow = new Flow(this.#desk, request, iterator, () => this.#flows?.delete(flow));
    this.#flows ??= new Set();
    this.#flows.add(flow);
    flow.begin();
  }

  /** If streams were open, the result runs their generators' `finally` blocks, one after the other. */
  close(): (() => Promise<void>) | undefined {
    this.#closed = true;
    this.#timers?.cancelAll();
    this.setReceiveTimeout(Infinity);
    const finishes = [...(this.#flows ?? [])].map((flow) => flow.close(this.#interruption()));
    this.#flows = undefined;
    if (finishes.length === 0) return undefined;
    return async () => {
      const errors: unknown[] = [];
      for (const finish of finishes) await finish().catch((error) => errors.push(error));
      if (errors.length > 0) throw errors[0];
    };
  }

  #interruption(): Error {
    return new ActorStoppedError(`${this.#desk.actor.address.path} was stopped or restarted in the middle of a stream`);
  }
}

function iteratorOf({ to, method }: Envelope, result: unknown): AsyncIterator<unknown> {
  const open = (result as Partial<AsyncIterable<unknown>> | undefined)?.[Symbol.asyncIterator];
  if (typeof open === 'function') return open.call(result);
  throw new CorecastError('NOT_A_STREAM', `${to.path} cannot stream ${method.name}(): it is not an async generator`);
}
