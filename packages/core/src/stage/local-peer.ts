import type { Deferred } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import type { Blueprint } from '../actor/blueprint.js';
import type { Envelope, ReturnPath, Terms } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import type { Note, Peer, Rebirth, Signal } from '../actor/protocol.js';
import { messageRefusal, replyRefusal } from '../refusals.js';
import type { Inbox } from './inbox.js';
import { OpenAsks } from './open-asks.js';

/** This thread, as a recipient. Values are copied as if they had crossed to another, so placement changes nothing. */
export class LocalPeer implements Peer, ReturnPath {
  readonly slot: number;
  readonly openAsks: OpenAsks;
  readonly #inbox: Inbox;
  readonly #copies: boolean;

  constructor(inbox: Inbox) {
    this.slot = inbox.slot;
    this.openAsks = new OpenAsks(inbox, this);
    this.#inbox = inbox;
    this.#copies = inbox.settings.serializeMessages;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    this.deliverAsIs(to, method, this.copyArgs(to, method, args), askId, terms);
  }

  /** @throws SerializationError */
  copyArgs(to: Address, method: Method, args: unknown[]): unknown[] {
    try {
      return this.#copy(args);
    } catch (error) {
      throw messageRefusal(to, method.name, error);
    }
  }

  /** For arguments that the codec has just copied or decoded. */
  deliverAsIs(to: Address, method: Method, args: unknown[] | Deferred, askId: number, terms?: Terms): void {
    const { directory, codec } = this.#inbox;
    const recipient = directory.deliver(this.openAsks.open(to, method, args, askId, terms, codec.lastBytes));
    if (recipient?.dispatcher.type === 'CallingThreadDispatcher') recipient.runNow();
  }

  cancel(askId: number): void {
    this.openAsks.cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.openAsks.credit(askId, items);
  }

  create(serial: number, blueprint: Blueprint, reborn?: Rebirth): void {
    this.#inbox.directory.create(serial, blueprint, reborn);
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

  emit({ to, method, askId }: Envelope, item: unknown): number {
    try {
      const copy = this.#copy([item]);
      const bytes = this.#inbox.codec.lastBytes;
      this.#inbox.asks.receiveItem(askId, copy);
      return bytes;
    } catch (error) {
      throw replyRefusal(to, method.name, error);
    }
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
