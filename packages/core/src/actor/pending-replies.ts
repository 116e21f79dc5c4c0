import { messageOf, Rejection, stoppedError } from '../base/errors.js';
import type { Envelope } from '../protocol/envelope.js';
import { isCancellation } from './actor-call.js';
import type { RuntimeContext } from './runtime-context.js';

/** The asks that wait on an actor outside its mailbox: `ready`, and those that `ctx.detach` answers later. */
export class PendingReplies {
  readonly #runtime: RuntimeContext;
  #awaitingStart: Envelope[] | undefined;
  #detached: Set<Envelope> | undefined;

  constructor(runtime: RuntimeContext) {
    this.#runtime = runtime;
  }

  get hasDetached(): boolean {
    return this.#detached !== undefined && this.#detached.size > 0;
  }

  isDetached(request: Envelope): boolean {
    return this.#detached?.has(request) === true;
  }

  awaitStart(request: Envelope): void {
    this.#awaitingStart ??= [];
    this.#awaitingStart.push(request);
  }

  started(): void {
    for (const request of this.#awaitingStart?.splice(0) ?? []) request.resolve(undefined);
  }

  startFailed(cause: unknown): void {
    for (const request of this.#awaitingStart?.splice(0) ?? []) this.#runtime.reporter.undeliverable(request, cause);
  }

  /** Answers the request with the promise's outcome, and then calls `onSettled`. */
  detach(request: Envelope, promise: PromiseLike<unknown>, onSettled: () => void): void {
    const { clock, reporter } = this.#runtime;
    request.since = clock.now();
    this.#detached ??= new Set();
    const detached = this.#detached.add(request);
    const onValue = (value: unknown): void => {
      detached.delete(request);
      request.resolve(value);
      onSettled();
    };
    const onError = (err: unknown): void => {
      const wasOpen = detached.delete(request);
      if (wasOpen && err instanceof Rejection) {
        reporter.rejection(request, err);
      } else if (wasOpen && request.isOneWay && !isCancellation(err)) {
        const [actor, method] = [request.to.path, request.method.name];
        reporter.log(
          'error',
          { actor, method, err },
          `${actor} failed in work detached from ${method}(): ${messageOf(err)}`,
        );
      }
      request.reject(err);
      onSettled();
    };
    Promise.resolve(promise).then(onValue, onError);
  }

  /** The actor has stopped. */
  close(cause: unknown): void {
    this.startFailed(cause);
    for (const request of this.#detached ?? []) {
      request.reject(stoppedError(request.to.path, request.method.name, cause));
      this.#runtime.queue.defer(() => request.abort());
    }
    this.#detached?.clear();
  }
}
