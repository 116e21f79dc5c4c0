import { FRAME_HEAD_BYTES, type FrameReceiver, type Source } from '@corecast/wire';
import { Address, type ThreadId } from '../protocol/address.js';
import type { ControlMessage, Signal } from '../protocol/control.js';
import { Envelope } from '../protocol/envelope.js';
import { MessageHeaders } from '../protocol/headers.js';
import { type Method, methodWithKey } from '../protocol/method.js';
import { NO_ARGS, Props } from '../protocol/props.js';
import { type Arrived, decodeFrame } from './arrival-queue.js';
import * as frames from './frames.js';
import type { LinkPeer } from './link-peer.js';
import type { PeerServices } from './peer-services.js';

/** Reads the frames that one other thread's `LinkPeer` has written. */
export class LinkReader implements FrameReceiver {
  /** The way back to that thread. */
  readonly peer: LinkPeer;
  /** How many frames it has read, modulo 2³². */
  framesRead = 0;
  readonly #services: PeerServices;
  // What earlier frames have announced.
  readonly #methods: (Method | undefined)[] = [];
  readonly #paths: string[] = new Array(frames.PATHS).fill('');
  #props: Props | undefined;
  #topic = '';
  #headers: MessageHeaders | undefined;
  #payload: Arrived | undefined;
  #lastRecipient: Address | undefined;
  /** The frames of the current read that are not messages. Counting these spares each message the work. */
  #otherFrames = 0;

  constructor(peer: LinkPeer, services: PeerServices) {
    this.peer = peer;
    this.#services = services;
  }

  receive(source: Source, offset: number, attachments: readonly unknown[] | undefined): void {
    const { arrivals } = this.#services;
    const { codec } = this.peer;
    const { view } = source;
    const word = view.getInt32(offset + frames.KIND_OFFSET, true);
    const creator = view.getInt32(offset + frames.CREATOR_OFFSET, true);
    const askId = view.getInt32(offset + frames.ASK_ID_OFFSET, true);
    const serial = view.getFloat64(offset + frames.SERIAL_OFFSET, true);
    const values = decodeFrame(codec, source, offset + FRAME_HEAD_BYTES, attachments);
    const kind = word & frames.KIND_MASK;

    if (kind === frames.MESSAGE) {
      const method = this.#methods[frames.methodIdIn(word)]!;
      const envelope = new Envelope(this.#recipient(word, creator, serial), method, NO_ARGS, this.#headers);
      this.#headers = undefined;
      envelope.askId = askId;
      envelope.argsBytes = codec.lastBytes;
      this.peer.requests.open(envelope);
      arrivals.message(envelope, values);
      return;
    }
    this.#otherFrames++;
    if (kind <= frames.ITEM) arrivals.reply(askId, frames.REPLY_KINDS[kind - frames.RESULT]!, values);
    else if (kind >= frames.CREATE) this.#readControl(word, creator, serial, values);
    else if (kind === frames.PAYLOAD) this.#payload = values;
    else this.#readRecord(word, creator, askId, values as unknown[]);
  }

  finishRead(frameCount: number): void {
    this.framesRead = (this.framesRead + frameCount) | 0;
    this.peer.metrics.countReceived(frameCount - this.#otherFrames);
    this.#otherFrames = 0;
  }

  #recipient(word: number, creator: ThreadId, serial: number): Address {
    // The serial of a virtual address is only a hash.
    if (creator < 0 || !this.#lastRecipient?.is(creator, serial)) {
      this.#lastRecipient = new Address(this.#services.slot, creator, serial, this.#paths[word >>> frames.PATH_SHIFT]!);
    }
    return this.#lastRecipient;
  }

  #readRecord(word: number, creator: ThreadId, askId: number, record: unknown[]): void {
    const { requests } = this.peer;
    switch (word & frames.KIND_MASK) {
      case frames.HEADERS:
        this.#headers = MessageHeaders.fromList(record);
        break;
      case frames.CANCEL:
        requests.cancel(askId);
        break;
      case frames.CREDIT:
        requests.credit(askId, record[0] as number);
        break;
      case frames.INQUIRY:
        this.#answerInquiry(askId);
        break;
      case frames.PROGRESS:
        this.#services.asks.progressed(askId, record[0] as number);
        break;
      case frames.METHOD:
        this.#methods[frames.methodIdIn(word)] = methodWithKey(record[0] as string);
        break;
      case frames.PATH:
        this.#paths[word >>> frames.PATH_SHIFT] = record[0] as string;
        break;
      case frames.TOPIC:
        this.#topic = record[0] as string;
        break;
      case frames.PROPS:
        this.#props = this.#readProps(creator, record as frames.PropsRecord);
    }
  }

  #answerInquiry(askId: number): void {
    const report = (at: number): void => this.peer.reportProgress(askId, at);
    report(this.peer.requests.lastProgress(askId, report));
  }

  #readProps(creator: ThreadId, record: frames.PropsRecord): Props {
    const { settings } = this.#services;
    const [parentCreator, serial, basePath, source, dispatcherIndex, mailboxId, ...rest] = record;
    const [calls, createdBy, ...ancestorSlots] = rest;
    const dispatcher = settings.dispatcherAt(dispatcherIndex);
    const mailbox = mailboxId === undefined ? dispatcher.mailbox : settings.mailbox(mailboxId);
    const parent = new Address(this.peer.slot, parentCreator, serial, basePath);
    return new Props(
      { source: source ?? this.#props!.source, dispatcher, mailbox, calls, createdBy },
      parent,
      creator,
      ancestorSlots,
    );
  }

  /** It reads the tables now, since the frame may take effect only after they have changed. */
  #readControl(word: number, creator: ThreadId, serial: number, values: Arrived): void {
    const { arrivals, recipients, onControl } = this.#services;
    const fromSlot = this.peer.slot;
    const kind = word & frames.KIND_MASK;
    const payload = this.#payload;
    this.#payload = undefined;

    if (kind === frames.CREATE) {
      const flags = frames.methodIdIn(word);
      const path = flags & frames.NAMED ? this.#paths[word >>> frames.PATH_SHIFT] : undefined;
      const spec = this.#props!.childSpec(path, values);
      const replacement = flags & frames.REPLACEMENT ? 'replacement' : undefined;
      arrivals.control(this, payload, (error) =>
        recipients.create(serial, spec, flags & frames.RESTARTED ? { error } : replacement),
      );
    } else if (kind === frames.EVENT) {
      const topic = this.#topic;
      arrivals.control(this, values, (event) => onControl({ kind: 'event', topic }, event, fromSlot));
    } else if (kind === frames.SIGNAL) {
      const to = this.#recipient(word, creator, serial);
      arrivals.control(this, payload, (error) => recipients.signal(to, (values as [Signal])[0], error, fromSlot), to);
    } else {
      const message: ControlMessage =
        kind === frames.CONTROL
          ? (values as [ControlMessage])[0]
          : { kind: kind === frames.STOPPING ? 'stopping' : 'terminated', creator, serial };
      arrivals.control(this, payload, (value) => onControl(message, value, fromSlot));
    }
  }
}
