/**
 * Cancellation and progress, for the code that handles a message.
 *
 * A cancel and a stop both set the thread's alarm. So a loop that never yields needs only to look at that, and when it is
 * set, to read the links as the thread's loop would. Reading them runs no other actor's code.
 */

import type { Call } from '../api/current-call.js';
import type { Log } from '../api/log.js';
import { inEmptyContext } from '../base/async-context.js';
import { ActorStoppedError, CorecastError } from '../base/errors.js';
import type { Envelope } from '../protocol/envelope.js';
import { logOf, type RuntimeContext } from './runtime-context.js';

export interface CallHandler {
  readonly runtime: RuntimeContext;
  readonly path: string;
  /** Whether the actor is being stopped, or this instance has ended and the request's work does not outlast it. */
  isStopping(request: Envelope | undefined): boolean;
  /** One of its calls has made progress. */
  progressed(): void;
}

const cancellations = new WeakSet<object>();

/** Whether `throwIfCancelled` threw it, which is no failure of the actor. */
export function isCancellation(error: unknown): boolean {
  return cancellations.has(error as object);
}

/** By request, behind `Call.signal`. */
const abortControllers = new WeakMap<Envelope, AbortController>();

export class ActorCall implements Call {
  readonly handler: CallHandler;
  readonly envelope: Envelope;

  constructor(handler: CallHandler, envelope: Envelope) {
    this.handler = handler;
    this.envelope = envelope;
  }

  // Both are bound, so that they can be taken out of the call.

  get progress(): (value: unknown) => void {
    return (value) => {
      recordProgress(this.handler, this.envelope);
      sendProgress(this.handler.runtime, this.envelope, value);
    };
  }

  get throwIfCancelled(): () => void {
    return () => throwIfCancelled(this.handler, this.envelope);
  }

  get log(): Log {
    return logOf(this.handler.runtime, this.handler.path);
  }

  get signal(): AbortSignal {
    const { request } = this.envelope;
    let controller = abortControllers.get(request);
    if (controller === undefined) {
      controller = new AbortController();
      abortControllers.set(request, controller);
      const abort = (): void => controller!.abort(cancellationOf(this.handler, request));
      if (isCancelled(this.handler, request)) abort();
      else request.abortSignal.addEventListener('abort', abort);
    }
    return controller.signal;
  }
}

/** The actor is being stopped while it handles the message. */
export function abortCall(handler: CallHandler, { request }: Envelope): void {
  abortControllers.get(request)?.abort(cancellationOf(handler, request));
}

/** Restarts `ask-timeout` for the message, and for those that wait behind it. */
export function recordProgress(handler: CallHandler, envelope: Envelope): void {
  envelope.since = envelope.request.since = handler.runtime.recordActive();
  handler.progressed();
}

function sendProgress({ peers }: RuntimeContext, request: Envelope, value: unknown): void {
  if (!request.headers?.progress || !request.awaited) return;
  peers.checkBacklog(request.to);
  request.emit(value);
}

/** @param envelope undefined if the code is no message's, or it is not known whose it is */
export function throwIfCancelled(handler: CallHandler, envelope: Envelope | undefined): void {
  const { runtime } = handler;
  if (runtime.peers.poller.isPollDue) readLinks(runtime, envelope);
  if (envelope?.headers !== undefined) expireIfOverdue(runtime, envelope);
  if (isCancelled(handler, envelope?.request)) throw cancellationOf(handler, envelope?.request);
}

function isCancelled(handler: CallHandler, request: Envelope | undefined): boolean {
  return handler.isStopping(request) || request?.isCancelled === true;
}

function readLinks(runtime: RuntimeContext, envelope: Envelope | undefined): void {
  // An inquiry may be among the frames, and must not find that a handler that has only just begun makes no progress.
  if (envelope !== undefined) envelope.since ??= runtime.clock.now();
  inEmptyContext(() => runtime.poll());
  runtime.queue.endRun();
}

/** The timer of an asker on this thread cannot fire while the loop runs. */
function expireIfOverdue({ peers, asks, clock }: RuntimeContext, envelope: Envelope): void {
  const { deadline, timeoutMs, broadcast } = envelope.headers!;
  if (deadline === Infinity || broadcast || !peers.local.requests.holds(envelope)) return;
  if (clock.now() >= deadline) asks.expire(envelope.askId, timeoutMs);
}

function cancellationOf(handler: CallHandler, request: Envelope | undefined): Error {
  const { path } = handler;
  const what = request === undefined ? 'its work' : `${request.method.name}()`;
  const error = handler.isStopping(request)
    ? new ActorStoppedError(`${path} is being stopped, and has given up ${what}`)
    : new CorecastError('CANCELLED', `Nobody waits for ${what} of ${path} any more`);
  cancellations.add(error);
  return error;
}
