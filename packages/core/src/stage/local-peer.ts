import type { Deferred } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import { Envelope, NO_ASK, type ReturnPath } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import type { Blueprint, Cause, Note, Peer, Signal } from '../actor/protocol.js';
import type { Inbox } from './inbox.js';
import { OpenAsks } from './open-asks.js';
import { messageRefusal, replyRefusal } from './values.js';

/** This thread, as a recipient. Values are copied as if they had crossed to another, so placement changes nothing. */
export class LocalPeer implements Peer, ReturnPath {
  readonly slot: number;
  readonly openAsks: OpenAsks;
  readonly #inbox: Inbox;
  readonly #copies: boolean;

  constructor(inbox: Inbox) {
    this.slot = inbox.slot;
    this.openAsks = new OpenAsks(inbox);
    this.#inbox = inbox;
    this.#copies = inbox.settings.serializeMessages;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number): void {
    let copy: unknown[];
    try {
      copy = this.#copy(args);
    } catch (error) {
      throw messageRefusal(to, method.name, error);
    }
    this.deliverAsIs(to, method, copy, askId);
  }

  deliverAsIs(to: Address, method: Method, args: unknown[] | Deferred, askId: number): void {
    const envelope = new Envelope(to, method, args, askId, askId === NO_ASK ? undefined : this);
    if (askId !== NO_ASK) this.openAsks.set(askId, envelope);
    const recipient = this.#inbox.directory.deliver(envelope);
    if (recipient?.dispatcher.type === 'CallingThreadDispatcher') recipient.runNow();
  }

  cancel(askId: number): void {
    this.openAsks.cancel(askId);
  }

  create(address: Address, parent: Address, blueprint: Blueprint, reborn?: Cause): void {
    this.#inbox.directory.create(address, parent, blueprint, reborn);
  }

  signal(to: Address, signal: Signal, payload?: unknown): void {
    this.#inbox.directory.signal(to, signal, this.#copyThrown(payload), this.slot);
  }

  note(note: Note, payload?: unknown): void {
    this.#inbox.note(note, this.#copyThrown(payload), this.slot);
  }

  resolve(envelope: Envelope, value: unknown): void {
    let copy: unknown;
    try {
      copy = this.#copy([value])[0];
    } catch (error) {
      this.reject(envelope, replyRefusal(envelope.to, envelope.method.name, error));
      return;
    }
    this.openAsks.delete(envelope.askId);
    this.#inbox.asks.take(envelope.askId)?.resolve(copy);
  }

  reject({ askId }: Envelope, error: unknown): void {
    this.openAsks.delete(askId);
    this.#inbox.asks.take(askId)?.reject(this.#copyThrown(error));
  }

  #copy(values: unknown[]): unknown[] {
    return this.#copies ? this.#inbox.codec.copy(values) : this.#inbox.codec.unwrap(values);
  }

  #copyThrown(value: unknown): unknown {
    return value === undefined ? undefined : this.#copy([this.#inbox.codec.thrown(value)])[0];
  }
}
