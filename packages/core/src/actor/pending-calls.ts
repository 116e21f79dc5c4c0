import type { Envelope } from '../protocol/envelope.js';
import type { OnHandled } from '../protocol/instrumentation.js';
import type { Method } from '../protocol/method.js';

/** A method or hook that has returned a promise, which has yet to settle. */
export interface PendingCall {
  readonly method: Method;
  /** Undefined for a hook. */
  readonly envelope: Envelope | undefined;
  readonly since: number;
  readonly heartbeatToken: number;
  readonly settled: Promise<void>;
  readonly onHandled: OnHandled | undefined;
  previous: PendingCall | undefined;
  next: PendingCall | undefined;
}

/** One instance's pending calls, the oldest first. There is nearly always just one, for which a `Set` would cost too much. */
export class PendingCalls {
  oldest: PendingCall;
  newest: PendingCall;
  size = 1;

  constructor(first: PendingCall) {
    this.oldest = this.newest = first;
  }

  add(call: PendingCall): void {
    call.previous = this.newest;
    this.newest.next = call;
    this.newest = call;
    this.size++;
  }

  /** The call must not be the only one. */
  delete({ previous, next }: PendingCall): void {
    if (previous === undefined) this.oldest = next!;
    else previous.next = next;
    if (next === undefined) this.newest = previous!;
    else next.previous = previous;
    this.size--;
  }

  *[Symbol.iterator](): Generator<PendingCall> {
    for (let call: PendingCall | undefined = this.oldest; call !== undefined; call = call.next) yield call;
  }

  /** Resolves when those that are pending now have settled. */
  settled(): Promise<unknown> {
    return this.size === 1 ? this.oldest.settled : Promise.all(Array.from(this, (call) => call.settled));
  }
}
