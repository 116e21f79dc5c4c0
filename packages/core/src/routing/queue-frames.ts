/**
 * A message in a pool's shared queue. Any thread may take it, so unlike a link's frame it spells out its method.
 *
 *   byte 0   the sending thread
 *   byte 4   ask id
 *   byte 8   the offset of the label
 *   byte 12  the arguments, and then the label: the method's name and the terms
 */
import { keepingMarks, Packet, type SharedQueue, Source } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import { type Envelope, NO_ASK, Terms } from '../actor/envelope.js';
import { FLUSH, methodNamed } from '../actor/method.js';
import { decode, messageRefusal } from '../refusals.js';
import type { Letter } from './letter.js';
import type { RoutingVenue } from './routing-venue.js';

const SENDER = 0;
const ASK_ID = 1;
const LABEL = 2;
const ARGS_OFFSET = 12;

export class QueueFrames {
  /** How many it has packed or taken, modulo 2³². */
  count = 0;
  readonly #venue: RoutingVenue;
  readonly #taken = new Packet();
  #source = new Source(this.#taken.bytes.buffer);
  /** Gone while in use, since a getter may send while a value is being encoded. */
  #spare: Packet | undefined;

  constructor(venue: RoutingVenue) {
    this.#venue = venue;
  }

  /** Give the packet back with `recycle`. What is to be transferred stays marked, for it goes by another way. */
  pack({ to, method, args, askId, terms }: Letter): Packet {
    const { codec, peers, thread } = this.#venue;
    const packet = this.#spare ?? new Packet();
    this.#spare = undefined;
    packet.length = ARGS_OFFSET;
    try {
      keepingMarks(() => codec.encode(args, packet));
      packet.words[LABEL] = packet.length;
      const name = method === FLUSH ? undefined : method.name;
      peers.recordCodec.encode(terms === undefined ? [name] : [name, ...terms.toList()], packet);
    } catch (error) {
      throw messageRefusal(to, method.name, error);
    }
    packet.words[SENDER] = thread;
    packet.words[ASK_ID] = terms?.push ? NO_ASK : askId;
    this.count = (this.count + 1) | 0;
    return packet;
  }

  recycle(packet: Packet): void {
    packet.reset(0);
    this.#spare = packet;
  }

  /** The frame is valid until the next call. */
  take(queue: SharedQueue): Source | undefined {
    if (!queue.take(this.#venue.thread, this.#taken)) return undefined;
    const { buffer } = this.#taken.bytes;
    if (buffer !== this.#source.buffer) this.#source = new Source(buffer);
    this.count = (this.count + 1) | 0;
    return this.#source;
  }

  /** Makes dead letters of all that waits. It reads bulletins, so it must not be called in the middle of a frame. */
  refuseAll(queue: SharedQueue, pool: Address, cause: unknown): void {
    for (let frame = this.take(queue); frame !== undefined; frame = this.take(queue)) {
      this.#venue.reports.undeliverable(this.unpack(frame, pool), cause);
    }
  }

  unpack(source: Source, to: Address): Envelope {
    const { codec, peers, reports } = this.#venue;
    const { view } = source;
    const [sender, askId] = [view.getInt32(SENDER * 4, true), view.getInt32(ASK_ID * 4, true)];
    const label = peers.recordCodec.decode(source, view.getInt32(LABEL * 4, true), undefined) as [string | undefined];
    const method = label[0] === undefined ? FLUSH : methodNamed(label[0]);
    const terms = label.length > 1 ? Terms.fromList(label.slice(1)) : undefined;
    const args = decode(codec, source, ARGS_OFFSET);
    const argsBytes = codec.lastBytes;
    // The sender may be a thread that this one has yet to hear of.
    this.#venue.catchUp();
    peers.countPooled(sender);
    const asks = peers.asksOf(sender);
    if (asks !== undefined) return asks.open(to, method, args, askId, terms, argsBytes);
    const envelope = peers.local.openAsks.open(to, method, args, NO_ASK, terms, argsBytes);
    if (askId !== NO_ASK) reports.deadLetter(envelope, 'asker-gave-up');
    return envelope;
  }
}
