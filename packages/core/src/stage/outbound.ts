import { type Codec, FRAME_HEAD_BYTES, type Link, Packet, type Source } from '@corecast/wire';
import { Address } from '../actor/address.js';
import { type Blueprint, NO_ARGS, type Pedigree } from '../actor/blueprint.js';
import { type Envelope, NO_ASK, type ReturnPath, type Terms } from '../actor/envelope.js';
import { isSystemMethod, type Method, SYSTEM_METHODS } from '../actor/method.js';
import type { Note, Peer, Rebirth, Signal } from '../actor/protocol.js';
import { countSent, type LinkMeter } from '../observe/meters.js';
import { messageRefusal, replyRefusal } from '../refusals.js';
import * as frames from './frames.js';
import type { Inbox } from './inbox.js';
import { OpenAsks } from './open-asks.js';

/** What all of a thread's outbound links share. */
export class Sender {
  readonly codec: Codec;
  /** For the runtime's own records, which the limits on messages must not refuse. */
  readonly recordCodec: Codec;
  readonly recordPacket = new Packet();
  framesSent = 0;
  /** Taken while in use, since a getter may send while a value is being encoded. */
  packet: Packet | undefined;
  /** Throws `OverloadedError` if the thread holds too much that is unsent. */
  readonly admit: (packet: Packet, to: Address) => void;

  constructor(codec: Codec, recordCodec: Codec, admit: Sender['admit']) {
    this.codec = codec;
    this.recordCodec = recordCodec;
    this.admit = admit;
  }
}

type Identity = Pick<Address, 'creator' | 'serial'>;

/** For the frames that have no recipient. */
const NOBODY = new Address(0, 0, -1, '');

/** Another thread, as a recipient: writes the frames that `Inbound` reads. */
export class Outbound implements Peer, ReturnPath {
  readonly slot: number;
  readonly openAsks: OpenAsks;
  readonly meter: LinkMeter;
  readonly #counts: Float64Array;
  readonly #link: Link;
  readonly #sender: Sender;
  readonly #inbox: Inbox;
  readonly #names: (Method | undefined)[] = [undefined, ...SYSTEM_METHODS];
  /** For each stem that has been announced, an address that has it. */
  readonly #stems: Address[] = new Array(frames.STEMS).fill(NOBODY);
  #lastRecipient = NOBODY;
  #lastStemBits = 0;
  #dropped = 0;
  #pedigree: Pedigree | undefined;

  constructor(slot: number, link: Link, sender: Sender, inbox: Inbox, meter: LinkMeter) {
    this.slot = slot;
    this.meter = meter;
    this.#counts = meter.row;
    this.openAsks = new OpenAsks(inbox, this);
    this.#link = link;
    this.#sender = sender;
    this.#inbox = inbox;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    if (terms === undefined) this.#sendMessage(this.#encodeMessage(to, method, args), to, method, askId);
    else this.#deliverOnTerms(to, method, args, askId, terms);
  }

  /** A way of its own: where a call that is seldom made rejoins the plain way, V8 loads and checks everything anew. */
  #deliverOnTerms(to: Address, method: Method, args: unknown[], askId: number, terms: Terms): void {
    // Encoding may refuse the message or send another. Terms that went before it would go to the wrong one.
    const packet = this.#encodeMessage(to, method, args);
    this.#sendRecord(frames.TERMS, NOBODY, terms.toList());
    this.#sendMessage(packet, to, method, askId);
  }

  #encodeMessage(to: Address, method: Method, args: unknown[]): Packet {
    let packet: Packet;
    try {
      packet = this.#encode(args);
    } catch (error) {
      throw messageRefusal(to, method.name, error);
    }
    if (this.#link.bypassesRing(packet) && !isSystemMethod(method)) this.#sender.admit(packet, to);
    return packet;
  }

  #sendMessage(packet: Packet, to: Address, method: Method, askId: number): void {
    if (this.#names[method.id] !== method) this.#announceName(method);
    const stemBits = this.#announce(to);
    countSent(this.#counts);
    this.#send(packet, frames.MESSAGE | (method.id << frames.METHOD_SHIFT) | stemBits, to, askId);
  }

  cancel(askId: number): void {
    this.#send(this.#encode([]), frames.CANCEL, NOBODY, askId);
    this.#link.alarm();
  }

  credit(askId: number, items: number): void {
    this.#send(this.#encode([items]), frames.CREDIT, NOBODY, askId);
  }

  /** Has the thread look up from its messages after the present one. */
  alert(): void {
    this.#link.alarm();
  }

  inquire(askId: number): void {
    this.#send(this.#encode([]), frames.INQUIRY, NOBODY, askId);
    this.#link.alarm();
  }

  reportProgress(askId: number, at: number): void {
    this.#send(this.#encode([at]), frames.PROGRESS, NOBODY, askId);
  }

  create(serial: number, blueprint: Blueprint, reborn?: Rebirth): void {
    const address = blueprint.addressAt(this.slot, serial);
    const packet = this.#encode(blueprint.args as unknown[]);
    const rebirth = reborn === undefined ? 0 : reborn === 'afresh' ? frames.AFRESH : frames.REBORN;
    const flags = rebirth | (blueprint.named ? frames.NAMED : 0);
    if (blueprint.pedigree !== this.#pedigree) this.#announcePedigree(blueprint.pedigree);
    if (typeof reborn === 'object') this.#sendPayload(reborn.error);
    const stemBits = blueprint.named ? this.#announce(address) : 0;
    this.#send(packet, frames.CREATE | (flags << frames.METHOD_SHIFT) | stemBits, address, NO_ASK);
  }

  signal(to: Address, signal: Signal, payload?: unknown): void {
    this.#sendPayload(payload);
    this.#sendRecord(frames.SIGNAL | this.#announce(to), to, [signal]);
    if (signal.kind !== 'watch') this.#link.alarm();
  }

  note(note: Note, payload?: unknown): void {
    if (note.kind === 'log' || note.kind === 'event') this.#report(note, payload);
    else this.#sendNote(note, payload);
  }

  /**
   * A log line or one of corecast's events has no sender to refuse. It is dropped only well past the limit on messages,
   * so that a flood does not silence the reports about it. The receptionist's events are bounded by the actors there are.
   */
  #report(note: Note & { kind: 'log' | 'event' }, payload: unknown): void {
    const { settings, reports } = this.#inbox;
    const essential = note.kind === 'event' && note.topic.startsWith('corecast.');
    if (!essential && this.#link.backlogBytes > 2 * settings.wire.overflowLimitBytes) {
      this.#dropped++;
      return;
    }
    this.#sendNote(note, payload);
    if (essential || this.#dropped === 0) return;
    const dropped = this.#dropped;
    this.#dropped = 0;
    reports.log('warn', { dropped }, `${dropped} log lines and events were dropped, since a thread did not read them`);
  }

  #sendNote(note: Note, payload: unknown): void {
    this.#sendPayload(payload);
    if (note.kind === 'stopping') this.#sendRecord(frames.STOPPING, note, NO_ARGS);
    else if (note.kind === 'terminated') this.#sendRecord(frames.TERMINATED, note, NO_ARGS);
    else this.#sendRecord(frames.NOTE, NOBODY, [note]);
    if (note.kind === 'failed') this.#link.alarm();
  }

  resolve(envelope: Envelope, value: unknown): void {
    let packet: Packet;
    try {
      packet = this.#encode([value]);
    } catch (error) {
      this.reject(envelope, replyRefusal(envelope.to, envelope.method.name, error));
      return;
    }
    this.openAsks.delete(envelope.askId);
    this.#send(packet, frames.RESOLVE, NOBODY, envelope.askId);
  }

  emit({ to, method, askId }: Envelope, item: unknown): number {
    try {
      const packet = this.#encode([item]);
      const { totalBytes } = packet;
      this.#send(packet, frames.ITEM, NOBODY, askId);
      return totalBytes;
    } catch (error) {
      throw replyRefusal(to, method.name, error);
    }
  }

  reject({ askId }: Envelope, error: unknown): void {
    this.openAsks.delete(askId);
    this.#send(this.#encode([this.#sender.codec.thrown(error)]), frames.REJECT, NOBODY, askId);
  }

  /** Visits the messages that the other thread left unread. Of one that went by the channel, the arguments are lost. */
  reclaim(visit: (to: Address, method: Method, askId: number, args: [Source, number] | undefined) => void): void {
    this.#link.reclaim((source, offset, whole) => {
      const { view } = source;
      const kind = view.getInt32(offset + frames.KIND_OFFSET, true);
      if ((kind & frames.KIND_MASK) !== frames.MESSAGE) return;
      const creator = view.getInt32(offset + frames.CREATOR_OFFSET, true);
      const serial = view.getFloat64(offset + frames.SERIAL_OFFSET, true);
      const known = this.#stems[kind >>> frames.STEM_SHIFT]!;
      // The table may have moved on since.
      const holds = known.creator === creator && (known.serial === serial || known.stem !== known.path);
      const to = new Address(this.slot, creator, serial, holds ? known.stem : '/deadLetters');
      const method = this.#names[(kind >> frames.METHOD_SHIFT) & frames.METHOD_MASK]!;
      const askId = view.getInt32(offset + frames.ASK_ID_OFFSET, true);
      visit(to, method, askId, whole ? [source, offset + FRAME_HEAD_BYTES] : undefined);
    });
  }

  #announceName(method: Method): void {
    this.#names[method.id] = method;
    this.#sendRecord(frames.NAME | (method.id << frames.METHOD_SHIFT), NOBODY, [method.name]);
  }

  /** Returns the bits by which a frame refers to the stem. */
  #announce(to: Address): number {
    return to === this.#lastRecipient ? this.#lastStemBits : this.#announceOther(to);
  }

  #announceOther(to: Address): number {
    const index = frames.stemIndex(to);
    const known = this.#stems[index]!.stem === to.stem;
    this.#stems[index] = this.#lastRecipient = to;
    this.#lastStemBits = index << frames.STEM_SHIFT;
    if (!known) this.#sendRecord(frames.STEM | this.#lastStemBits, NOBODY, [to.stem]);
    return this.#lastStemBits;
  }

  #announcePedigree(pedigree: Pedigree): void {
    const { source, dispatcher, mailbox, queue, lineage } = pedigree;
    const parent = pedigree.parent!;
    const record: frames.PedigreeRecord = [
      parent.creator,
      parent.serial,
      parent.stem,
      source === this.#pedigree?.source ? undefined : (source as string),
      dispatcher.index,
      mailbox === dispatcher.mailbox ? undefined : mailbox.id,
      queue,
      ...lineage,
    ];
    this.#pedigree = pedigree;
    this.#sendRecord(frames.PEDIGREE, { creator: pedigree.creator, serial: 0 }, record);
  }

  #sendPayload(payload: unknown): void {
    if (payload !== undefined)
      this.#send(this.#encode([this.#sender.codec.thrown(payload)]), frames.PAYLOAD, NOBODY, NO_ASK);
  }

  #sendRecord(kind: number, to: Identity, record: unknown[]): void {
    const { recordCodec, recordPacket } = this.#sender;
    recordPacket.reset(FRAME_HEAD_BYTES);
    recordCodec.encode(record, recordPacket);
    this.#write(recordPacket, kind, to, NO_ASK);
  }

  #encode(values: unknown[]): Packet {
    const sender = this.#sender;
    const packet = sender.packet ?? Object.assign(new Packet(), { attachesLargeViews: true });
    sender.packet = undefined;
    packet.length = FRAME_HEAD_BYTES;
    sender.codec.encode(values, packet);
    return packet;
  }

  #send(packet: Packet, kind: number, to: Identity, askId: number): void {
    this.#write(packet, kind, to, askId);
    packet.reset(FRAME_HEAD_BYTES);
    this.#sender.packet = packet;
  }

  /** The recipient is taken apart first: V8 does not inline a view's call whose argument is a load of several shapes. */
  #write(packet: Packet, kind: number, { creator, serial }: Identity, askId: number): void {
    const { view } = packet;
    view.setInt32(frames.KIND_OFFSET, kind, true);
    view.setInt32(frames.CREATOR_OFFSET, creator, true);
    view.setInt32(frames.ASK_ID_OFFSET, askId, true);
    view.setFloat64(frames.SERIAL_OFFSET, serial, true);
    this.#sender.framesSent = (this.#sender.framesSent + 1) & 0x3fffffff;
    this.#link.send(packet);
  }
}
