/**
 * Hands on what arrives at a thread. It is the only part that knows that a value's class may have to be loaded first.
 *
 * Values usually decode at once, and pass straight through. One that waits for a class holds up only what must not
 * overtake it:
 *
 * - A message is delivered at once, with `pendingArgs`, and so keeps its place in the mailbox.
 * - A reply or a stream's item waits here, and holds up later ones to the same ask.
 * - A control frame waits here, and holds up later ones on the same link. A signal also holds up messages to its actor.
 */

import { type Codec, closeMoved, type Source } from '@corecast/wire';
import Denque from 'denque';
import { decodeFailure } from '../base/errors.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import type { Address } from '../protocol/address.js';
import type { Cause } from '../protocol/control.js';
import type { Envelope, ReplyTo } from '../protocol/envelope.js';
import { EncodedValues, encodedIn } from '../protocol/extension-data.js';
import type { Recipients } from '../protocol/peer.js';
import type { Reporter } from '../protocol/reporter.js';
import type { PendingAsks, ReplyKind } from './pending-asks.js';
import { replyRefusal } from './refusals.js';

/** Decoded values, or a promise of them while their classes load. */
export type Arrived = unknown[] | Promise<unknown[]>;

/** A recipient's id, an ask's id, or the reader of a link. */
type Key = string | number | object;

interface Entry {
  /** The values, or why they could not be decoded. Undefined while they load. */
  outcome: unknown[] | Cause | undefined;
  readonly handOn: (outcome: unknown[] | Cause) => void;
}

export class ArrivalQueue {
  /** No queue is empty. */
  readonly #queues = new Map<Key, Denque<Entry>>();
  readonly #recipients: Recipients;
  readonly #asks: PendingAsks;
  readonly #runQueue: RunQueue;
  readonly #reporter: Reporter;

  constructor(recipients: Recipients, asks: PendingAsks, runQueue: RunQueue, reporter: Reporter) {
    this.#recipients = recipients;
    this.#asks = asks;
    this.#runQueue = runQueue;
    this.#reporter = reporter;
  }

  /** For a message from a link. */
  message(envelope: Envelope, args: Arrived): void {
    if (isPlain(args)) envelope.args = args;
    else this.decode(envelope, args);
    if (this.#queues.size === 0) this.#recipients.deliver(envelope);
    else this.#deliverInOrder(envelope);
  }

  #deliverInOrder(envelope: Envelope): void {
    this.#enqueue(envelope.to.id, [], () => this.#recipients.deliver(envelope));
  }

  /** Gives the envelope its arguments, now or once their classes have loaded. Its request must have been opened. */
  decode(envelope: Envelope, arrived: Arrived): void {
    const encoded = Array.isArray(arrived) ? encodedIn(arrived) : undefined;
    let args = arrived;
    if (encoded !== undefined && !encoded.inTransit) {
      envelope.replyTo &&= new EncodingReplyTo(envelope.replyTo, encoded);
      args = decodeEncoded(encoded, envelope);
    }
    if (Array.isArray(args)) envelope.args = args;
    else this.#awaitArgs(envelope, args);
  }

  #awaitArgs(envelope: Envelope, loading: Promise<unknown[]>): void {
    const complete = (args: unknown[], failure?: Cause): void => {
      const what = `The arguments of ${envelope.method.name}() to ${envelope.to.path}`;
      envelope.args = args;
      envelope.pendingArgs = undefined;
      if (failure !== undefined) this.#reporter.deadLetter(envelope, 'undecodable', decodeFailure(what, failure.error));
      this.#recipients.completed(envelope);
    };
    envelope.args = [];
    envelope.pendingArgs = loading.then(complete, (error) => complete([], { error }));
    this.#runQueue.trackAsync(envelope.pendingArgs);
  }

  reply(askId: number, kind: ReplyKind, values: Arrived): void {
    if (isPlain(values) && this.#queues.size === 0) this.#asks.receive(askId, kind, values[0]);
    else this.#replyInOrder(askId, kind, values);
  }

  #replyInOrder(askId: number, kind: ReplyKind, arrived: Arrived): void {
    const ask = this.#asks.get(askId);
    if (ask === undefined) {
      Promise.resolve(arrived).then(closeMoved, () => {});
      return;
    }
    // The reply to a forwarded ask stays encoded until it reaches the original asker.
    const encoded = Array.isArray(arrived) && ask.onLastProgress === undefined ? encodedIn(arrived) : undefined;
    this.#enqueue(askId, encoded === undefined ? arrived : decodeEncoded(encoded), (outcome) => {
      if (Array.isArray(outcome)) {
        this.#asks.receive(askId, kind, outcome[0]);
      } else if (kind === 'item') {
        this.#asks.giveUp(askId, decodeFailure(`An item of ${ask.method.name}() from ${ask.to.path}`, outcome.error));
      } else {
        const error = decodeFailure(`The reply of ${ask.to.path} to ${ask.method.name}()`, outcome.error);
        this.#asks.receive(askId, 'error', error);
      }
    });
  }

  /** @param signalled the recipient, if the frame is a signal */
  control(link: object, payload: Arrived | undefined, act: (payload: unknown) => void, signalled?: Address): void {
    const mustWait = payload instanceof Promise || this.#queues.has(link);
    const barrier = mustWait && signalled && this.#add(signalled.id, () => {});
    this.#enqueue(link, payload ?? [], (outcome) => {
      act(Array.isArray(outcome) ? outcome[0] : decodeFailure('A value', outcome.error));
      if (barrier) this.#settle(signalled!.id, barrier, []);
    });
  }

  /** The link's other end has gone. Its control frames must take effect before that news does. */
  flushControl(link: object): void {
    for (const entry of this.#queues.get(link)?.toArray() ?? [])
      this.#settle(link, entry, { error: 'its thread ended first' });
  }

  #enqueue(key: Key, values: Arrived, handOn: Entry['handOn']): void {
    if (Array.isArray(values)) {
      if (this.#queues.has(key)) this.#add(key, handOn).outcome = values;
      else handOn(values);
      return;
    }
    const entry = this.#add(key, handOn);
    const settle = (outcome: unknown[] | Cause): void => this.#settle(key, entry, outcome);
    this.#runQueue.trackAsync(values.then(settle, (error) => settle({ error })));
  }

  #add(key: Key, handOn: Entry['handOn']): Entry {
    const entry = { outcome: undefined, handOn };
    if (!this.#queues.has(key)) this.#queues.set(key, new Denque());
    this.#queues.get(key)!.push(entry);
    return entry;
  }

  /** Gives the entry its outcome, and hands on all that no longer has to wait. */
  #settle(key: Key, entry: Entry, outcome: unknown[] | Cause): void {
    entry.outcome ??= outcome;
    const queue = this.#queues.get(key);
    while (queue?.peekFront()?.outcome !== undefined) {
      const first = queue.shift()!;
      if (queue.isEmpty()) this.#queues.delete(key);
      first.handOn(first.outcome!);
    }
  }
}

function isPlain(values: Arrived): values is unknown[] {
  return Array.isArray(values) && encodedIn(values) === undefined;
}

/** Reads a frame's values. A failure comes as a rejected promise, like that of a class that fails to load. */
export function decodeFrame(codec: Codec, source: Source, offset: number, attachments?: readonly unknown[]): Arrived {
  try {
    const values = codec.decode(source, offset, attachments);
    return Array.isArray(values) ? values : values.values;
  } catch (error) {
    return handled(Promise.reject(error));
  }
}

/** @param message gets the size of the values, which it must have before it is charged to a mailbox */
function decodeEncoded(encoded: EncodedValues, message?: Envelope): Arrived {
  try {
    const decoded = encoded.decode();
    if (message !== undefined) message.argsBytes = decoded instanceof Promise ? encoded.byteLength : decoded.bytes;
    return decoded instanceof Promise ? handled(decoded.then(({ values }) => values)) : decoded.values;
  } catch (error) {
    return handled(Promise.reject(error));
  }
}

/** Nobody may look at the values, for example if their ask has been given up. */
function handled(values: Promise<unknown[]>): Promise<unknown[]> {
  values.catch(() => {});
  return values;
}

/** Has results and items go back in the encoding that the arguments came in. */
class EncodingReplyTo implements ReplyTo {
  readonly #next: ReplyTo;
  readonly #args: EncodedValues;

  constructor(next: ReplyTo, args: EncodedValues) {
    this.#next = next;
    this.#args = args;
  }

  resolve(request: Envelope, value: unknown): void {
    try {
      this.#next.resolve(request, this.#encode(request, value));
    } catch (refusal) {
      this.reject(request, refusal);
    }
  }

  reject(request: Envelope, error: unknown): void {
    this.#next.reject(request, error);
  }

  emit(request: Envelope, item: unknown): number {
    const encoded = this.#encode(request, item);
    return Math.max(this.#next.emit!(request, encoded), encoded instanceof EncodedValues ? encoded.byteLength : 0);
  }

  #encode(request: Envelope, value: unknown): unknown {
    try {
      return value instanceof EncodedValues ? value : this.#args.encodeReply(value);
    } catch (error) {
      throw replyRefusal(request, error);
    }
  }
}
