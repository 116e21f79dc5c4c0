import { Deferred, FRAME_HEAD_BYTES, type FrameReceiver, type Source } from '@corecast/wire';
import { Address } from '../actor/address.js';
import { type Envelope, Terms } from '../actor/envelope.js';
import { type Method, methodNamed, SYSTEM_METHODS } from '../actor/method.js';
import type { Note, Signal } from '../actor/protocol.js';
import { decodeFailure } from '../errors.js';
import { decode } from '../refusals.js';
import { ControlLane } from './control-lane.js';
import * as frames from './frames.js';
import type { Inbox } from './inbox.js';
import type { Outbound } from './outbound.js';

type Decoded = unknown[] | Deferred;

/** Reads the frames of one other thread. */
export class Inbound implements FrameReceiver {
  /** The way back. */
  readonly outbound: Outbound;
  readonly lane: ControlLane;
  /** How many frames it has read, modulo 2³². */
  received = 0;
  readonly #inbox: Inbox;
  readonly #methods: (Method | undefined)[] = [undefined, ...SYSTEM_METHODS];
  readonly #addresses: (Address | undefined)[] = new Array(frames.PATH_TABLE_SIZE).fill(undefined);
  #args: Decoded | undefined;
  #payload: Decoded | undefined;
  #terms: Terms | undefined;

  constructor(inbox: Inbox, outbound: Outbound) {
    this.outbound = outbound;
    this.lane = new ControlLane(inbox.queue);
    this.#inbox = inbox;
  }

  receive(source: Source, offset: number, attachments: readonly unknown[] | undefined): void {
    const { view } = source;
    const word = view.getInt32(offset + frames.KIND_OFFSET, true);
    const creator = view.getInt32(offset + frames.CREATOR_OFFSET, true);
    const askId = view.getInt32(offset + frames.ASK_ID_OFFSET, true);
    const serial = view.getFloat64(offset + frames.SERIAL_OFFSET, true);
    const values = decode(this.#inbox.codec, source, offset + FRAME_HEAD_BYTES, attachments);
    const kind = word & 0xff;
    const pathIndex = frames.pathIndex(creator, serial);
    this.received = (this.received + 1) | 0;

    if (kind === frames.MESSAGE) {
      this.#message(this.#addresses[pathIndex]!, this.#methods[word >>> frames.KIND_BITS]!, values, askId);
    } else if (kind === frames.RESOLVE || kind === frames.REJECT) {
      this.#answer(askId, kind === frames.RESOLVE, values);
    } else if (kind === frames.TERMS) {
      this.#terms = Terms.fromList(values as unknown[]);
    } else if (kind === frames.ITEM) {
      this.#inbox.asks.receiveItem(askId, values);
    } else if (kind === frames.CREDIT) {
      this.outbound.openAsks.credit(askId, (values as [number])[0]);
    } else if (kind === frames.CANCEL) {
      this.outbound.openAsks.cancel(askId);
    } else if (kind === frames.NAME) {
      this.#methods[word >>> frames.KIND_BITS] = methodNamed((values as [string])[0]);
    } else if (kind === frames.PATH) {
      this.#addresses[pathIndex] = new Address(this.#inbox.slot, creator, serial, (values as [string])[0]);
    } else if (kind === frames.ARGS) {
      this.#args = values;
    } else if (kind === frames.PAYLOAD) {
      this.#payload = values;
    } else {
      this.#control(kind, this.#addresses[pathIndex]!, values as unknown[]);
    }
  }

  #message(to: Address, method: Method, args: Decoded, askId: number): void {
    const envelope = this.outbound.openAsks.open(to, method, args, askId, this.#terms);
    this.#terms = undefined;
    if (this.lane.holdsUp(to)) this.#deliverInTurn(envelope);
    else this.#inbox.directory.deliver(envelope);
  }

  #deliverInTurn(envelope: Envelope): void {
    this.lane.add(undefined, () => this.#inbox.directory.deliver(envelope), envelope.to);
  }

  #answer(askId: number, resolves: boolean, values: Decoded): void {
    if (values instanceof Deferred) {
      void this.#awaitAnswer(askId, resolves, values);
      return;
    }
    const ask = this.#inbox.asks.take(askId);
    if (resolves) ask?.resolve(values[0]);
    else ask?.reject(values[0]);
  }

  async #awaitAnswer(askId: number, resolves: boolean, { values }: Deferred): Promise<void> {
    const { queue, asks } = this.#inbox;
    asks.markAnswered(askId);
    queue.begin();
    try {
      this.#answer(askId, resolves, await values);
    } catch (cause) {
      const ask = asks.take(askId);
      ask?.reject(decodeFailure(`The reply of ${ask.to.path} to ${ask.method.name}()`, cause));
    }
    queue.end();
  }

  #control(kind: number, to: Address, record: unknown[]): void {
    const inbox = this.#inbox;
    const fromSlot = this.outbound.slot;
    const [args = [], pending] = [this.#args, this.#payload];
    this.#args = this.#payload = undefined;
    const act = (payload: unknown) => {
      if (kind === frames.NOTE) return inbox.note(record[0] as Note, payload, fromSlot);
      if (kind === frames.SIGNAL) return inbox.directory.signal(to, record[0] as Signal, payload, fromSlot);
      const [creator, serial, path, source, dispatcherIndex, mailboxId, queue, reborn, ...lineage] =
        record as frames.CreateRecord;
      const dispatcher = inbox.settings.dispatcherAt(dispatcherIndex);
      const mailbox = mailboxId === undefined ? dispatcher.mailbox : inbox.settings.mailbox(mailboxId);
      const blueprint = { source, args, dispatcher, mailbox, queue, lineage };
      const parent = new Address(fromSlot, creator, serial, path);
      inbox.directory.create(to, parent, blueprint, reborn === true ? { error: payload } : reborn || undefined);
    };
    this.lane.add(pending, act, kind === frames.SIGNAL ? to : undefined);
  }
}
