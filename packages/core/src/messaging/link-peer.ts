import { type Codec, FRAME_HEAD_BYTES, type FrameSender, Packet } from '@corecast/wire';
import { isInternalTopic } from '../api/events.js';
import { Address } from '../protocol/address.js';
import type { ControlMessage, RecreateCause, Signal } from '../protocol/control.js';
import { Envelope, NO_ASK } from '../protocol/envelope.js';
import type { LinkMetrics } from '../protocol/instrumentation.js';
import type { Method } from '../protocol/method.js';
import type { Peer } from '../protocol/peer.js';
import { ACTOR_CALLS, type ChildSpec, NO_ARGS, type Props } from '../protocol/props.js';
import { type Arrived, decodeFrame } from './arrival-queue.js';
import * as frames from './frames.js';
import { InboundRequests, type ReplyChannel } from './inbound-requests.js';
import type { PeerServices } from './peer-services.js';
import type { ReplyKind } from './pending-asks.js';
import { messageRefusal } from './refusals.js';

/** The packets that all links of one thread write their frames in. */
export class PacketBuffers {
  /** Modulo 2³⁰. */
  framesSent = 0;
  readonly forRecords = new Packet();
  /** Undefined while it is in use, since a getter may send a message while a value is being encoded. */
  forValues: Packet | undefined;
}

type Identity = Pick<Address, 'creator' | 'serial'>;

/** For the frames that have no recipient. */
const NOBODY = new Address(0, 0, -1, '');

/** Another thread as a destination. It writes the frames that `LinkReader` reads there. */
export class LinkPeer implements Peer, ReplyChannel {
  readonly slot: number;
  readonly requests: InboundRequests;
  readonly metrics: LinkMetrics;
  readonly codec: Codec;
  readonly #link: FrameSender;
  readonly #services: PeerServices;
  readonly #buffers: PacketBuffers;
  readonly #checkBacklog: (packet: Packet, to: Address) => void;
  // What the other end has been told.
  readonly #methods: (Method | undefined)[] = [];
  /** For each base path, an address that has it. */
  readonly #paths: Address[] = new Array(frames.PATHS).fill(NOBODY);
  #props: Props | undefined;
  #topic: string | undefined;
  #lastRecipient = NOBODY;
  #lastPathBits = 0;
  #droppedReports = 0;

  /** @param checkBacklog throws `OverloadedError` if the thread holds too much that is unsent */
  constructor(
    slot: number,
    link: FrameSender,
    metrics: LinkMetrics,
    services: PeerServices,
    buffers: PacketBuffers,
    checkBacklog: (packet: Packet, to: Address) => void,
  ) {
    this.slot = slot;
    this.requests = new InboundRequests(this, services.recipients, services.queue, services.reporter);
    this.metrics = metrics;
    this.codec = services.codecs.forSlot(slot);
    this.#link = link;
    this.#services = services;
    this.#buffers = buffers;
    this.#checkBacklog = checkBacklog;
  }

  // Messages and replies.

  send(envelope: Envelope): void {
    // Encoding comes first, since it may refuse this message or send another.
    let packet: Packet;
    try {
      packet = this.#encode(envelope.args);
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
    this.sendEncoded(envelope, packet);
    this.#recycle(packet);
  }

  sendEncoded({ to, method, headers, askId }: Envelope, packet: Packet): void {
    if (this.#link.bypassesRing(packet) && !method.isSystem) this.#checkBacklog(packet, to);
    if (headers !== undefined) this.#sendRecord(frames.HEADERS, NOBODY, headers.toList());
    if (this.#methods[method.id] !== method) this.#announceMethod(method);
    const pathBits = to === this.#lastRecipient ? this.#lastPathBits : this.#announcePath(to);
    this.metrics.countSent();
    this.#write(packet, frames.MESSAGE | (method.id << frames.METHOD_SHIFT) | pathBits, to, askId);
    // An entity is stopped by a message, and not by a signal. Its handler may be a loop that looks only at the alarm.
    if (method.isSystem && to.isVirtual) this.alarm();
  }

  reply(askId: number, kind: ReplyKind, value: unknown): number {
    const packet = this.#encode([kind === 'error' ? this.codec.thrown(value) : value]);
    const bytes = kind === 'item' ? packet.totalBytes : 0;
    this.#sendValues(
      packet,
      kind === 'result' ? frames.RESULT : kind === 'error' ? frames.ERROR : frames.ITEM,
      NOBODY,
      askId,
    );
    return bytes;
  }

  cancel(askId: number): void {
    this.#sendRecord(frames.CANCEL, NOBODY, NO_ARGS, askId);
    this.alarm();
  }

  credit(askId: number, items: number): void {
    this.#sendRecord(frames.CREDIT, NOBODY, [items], askId);
  }

  inquire(askId: number): void {
    this.#sendRecord(frames.INQUIRY, NOBODY, NO_ARGS, askId);
    this.alarm();
  }

  reportProgress(askId: number, at: number): void {
    this.#sendRecord(frames.PROGRESS, NOBODY, [at], askId);
  }

  /** Has the other thread read all its links before its next message, however many wait for it. */
  alarm(): void {
    this.#link.alarm();
  }

  /** Visits the messages that the other thread left unread. One that went by the channel has lost its arguments. */
  reclaim(visit: (envelope: Envelope, args: Arrived) => void): void {
    this.#link.reclaim((source, offset, whole) => {
      const { view } = source;
      const word = view.getInt32(offset + frames.KIND_OFFSET, true);
      if ((word & frames.KIND_MASK) !== frames.MESSAGE) return;
      const creator = view.getInt32(offset + frames.CREATOR_OFFSET, true);
      const serial = view.getFloat64(offset + frames.SERIAL_OFFSET, true);
      const known = this.#paths[word >>> frames.PATH_SHIFT]!;
      // Another path may have taken the entry since.
      const isCurrent = known.creator === creator && (known.serial === serial || known.basePath.endsWith('/$'));
      const to = new Address(this.slot, creator, serial, isCurrent ? known.basePath : '/deadLetters');
      const envelope = new Envelope(to, this.#methods[frames.methodIdIn(word)]!, []);
      envelope.askId = view.getInt32(offset + frames.ASK_ID_OFFSET, true);
      visit(envelope, whole ? decodeFrame(this.codec, source, offset + FRAME_HEAD_BYTES) : []);
    });
  }

  // Control.

  create(serial: number, spec: ChildSpec, cause?: RecreateCause): void {
    const address = spec.addressAt(this.slot, serial);
    const packet = this.#encode(spec.args as unknown[]);
    const causeFlag = cause === undefined ? 0 : cause === 'replacement' ? frames.REPLACEMENT : frames.RESTARTED;
    const flags = causeFlag | (spec.named ? frames.NAMED : 0);
    if (spec.props !== this.#props) this.#announceProps(spec.props);
    if (typeof cause === 'object') this.#sendPayload(cause.error);
    const pathBits = spec.named ? this.#announcePath(address) : 0;
    this.#sendValues(packet, frames.CREATE | (flags << frames.METHOD_SHIFT) | pathBits, address, NO_ASK);
  }

  signal(to: Address, signal: Signal, payload?: unknown): void {
    this.#sendPayload(payload);
    this.#sendRecord(frames.SIGNAL | this.#announcePath(to), to, [signal]);
    if (signal.kind !== 'watch') this.alarm();
  }

  /**
   * A log line or an event has no sender to refuse, so it is dropped if the other thread does not read. That happens only
   * well past the limit on messages, so that a flood does not silence the reports about it.
   */
  control(message: ControlMessage, payload?: unknown): void {
    const { settings, reporter } = this.#services;
    const mayDrop = message.kind === 'log' || (message.kind === 'event' && !isInternalTopic(message.topic));
    if (mayDrop && this.#link.backlogBytes > 2 * settings.wire.overflowLimitBytes) {
      this.#droppedReports++;
      return;
    }
    if (message.kind === 'event') this.#sendEvent(message.topic, payload);
    else this.#sendControl(message, payload);
    // The last line before a crash is the one that is wanted most.
    if (message.kind === 'log') this.#link.flush();

    const dropped = this.#droppedReports;
    if (!mayDrop || dropped === 0) return;
    this.#droppedReports = 0;
    reporter.log('warn', { dropped }, `${dropped} log lines and events were dropped, since a thread did not read them`);
  }

  #sendControl(message: ControlMessage, payload: unknown): void {
    this.#sendPayload(payload);
    if (message.kind === 'stopping') this.#sendRecord(frames.STOPPING, message, NO_ARGS);
    else if (message.kind === 'terminated') this.#sendRecord(frames.TERMINATED, message, NO_ARGS);
    else this.#sendRecord(frames.CONTROL, NOBODY, [message]);
    if (message.kind === 'failed') this.alarm();
  }

  #sendEvent(topic: string, event: unknown): void {
    const packet = this.#encode([this.codec.thrown(event)]);
    if (topic !== this.#topic) this.#sendRecord(frames.TOPIC, NOBODY, [topic]);
    this.#topic = topic;
    this.#sendValues(packet, frames.EVENT, NOBODY, NO_ASK);
  }

  #sendPayload(payload: unknown): void {
    if (payload === undefined) return;
    this.#sendValues(this.#encode([this.codec.thrown(payload)]), frames.PAYLOAD, NOBODY, NO_ASK);
  }

  // The tables that both ends keep.

  #announceMethod(method: Method): void {
    this.#methods[method.id] = method;
    this.#sendRecord(frames.METHOD | (method.id << frames.METHOD_SHIFT), NOBODY, [method.key]);
  }

  /** Returns the bits by which a frame refers to the base path. */
  #announcePath(to: Address): number {
    const index = frames.pathIndexOf(to);
    const isKnown = this.#paths[index]!.basePath === to.basePath;
    this.#paths[index] = this.#lastRecipient = to;
    this.#lastPathBits = index << frames.PATH_SHIFT;
    if (!isKnown) this.#sendRecord(frames.PATH | this.#lastPathBits, NOBODY, [to.basePath]);
    return this.#lastPathBits;
  }

  #announceProps(props: Props): void {
    const { source, dispatcher, mailbox, calls, createdBy, ancestorSlots } = props;
    const parent = props.parent!;
    const record: frames.PropsRecord = [
      parent.creator,
      parent.serial,
      parent.basePath,
      source === this.#props?.source ? undefined : source,
      dispatcher.index,
      mailbox === dispatcher.mailbox ? undefined : mailbox.id,
      calls === ACTOR_CALLS ? undefined : calls,
      createdBy,
      ...ancestorSlots,
    ];
    this.#props = props;
    this.#sendRecord(frames.PROPS, { creator: props.creator, serial: 0 }, record);
  }

  // Writing frames.

  /** Encodes the program's values. The packet must be recycled. */
  #encode(values: unknown[]): Packet {
    const buffers = this.#buffers;
    const packet = buffers.forValues ?? Object.assign(new Packet(), { maxInlineBytes: 0 });
    buffers.forValues = undefined;
    packet.length = FRAME_HEAD_BYTES;
    this.codec.encode(values, packet);
    return packet;
  }

  #sendValues(packet: Packet, word: number, to: Identity, askId: number): void {
    this.#write(packet, word, to, askId);
    this.#recycle(packet);
  }

  #recycle(packet: Packet): void {
    packet.reset(FRAME_HEAD_BYTES);
    this.#buffers.forValues = packet;
  }

  #sendRecord(word: number, to: Identity, record: unknown[], askId = NO_ASK): void {
    const packet = this.#buffers.forRecords;
    packet.reset(FRAME_HEAD_BYTES);
    this.#services.recordCodec.encode(record, packet);
    this.#write(packet, word, to, askId);
  }

  #write(packet: Packet, word: number, { creator, serial }: Identity, askId: number): void {
    const { view } = packet;
    view.setInt32(frames.KIND_OFFSET, word, true);
    view.setInt32(frames.CREATOR_OFFSET, creator, true);
    view.setInt32(frames.ASK_ID_OFFSET, askId, true);
    view.setFloat64(frames.SERIAL_OFFSET, serial, true);
    this.#buffers.framesSent = (this.#buffers.framesSent + 1) & 0x3fffffff;
    this.#link.send(packet);
  }
}
