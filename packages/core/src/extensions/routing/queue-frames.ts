/**
 * A message in a pool's shared queue. Any thread may take it, so unlike a frame on a link it spells out its method.
 *
 *   byte 0   the sending thread
 *   byte 4   ask id
 *   byte 8   the offset of the label
 *   byte 12  the arguments, and then the label: the method's key and the headers
 */

import { keepingMarks, Packet, type SharedQueue, Source } from '@corecast/wire';
import { decodeFrame } from '../../messaging/arrival-queue.js';
import { messageRefusal } from '../../messaging/refusals.js';
import type { Address } from '../../protocol/address.js';
import { Envelope, NO_ASK } from '../../protocol/envelope.js';
import { MessageHeaders } from '../../protocol/headers.js';
import { methodWithKey } from '../../protocol/method.js';
import { NO_ARGS } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

const SENDER = 0;
const ASK_ID = 1;
const LABEL = 2;
const ARGS_OFFSET = 12;

/** Writes and reads these frames for all pools of one thread. */
export class QueueFrames {
  readonly #runtime: ThreadRuntime;
  readonly #taken = new Packet();
  #source = new Source(this.#taken.bytes.buffer);
  /** Undefined while it is in use, since a getter may send a message while a value is being encoded. */
  #spare: Packet | undefined;

  constructor(runtime: ThreadRuntime) {
    this.#runtime = runtime;
  }

  /** Give the packet back with `recycle`. What is to be transferred stays marked, since it has to go by a link. */
  encode(envelope: Envelope): Packet {
    const { codec, recordCodec, peers, thread } = this.#runtime;
    const { method, args, askId, headers } = envelope;
    const packet = this.#spare ?? new Packet();
    this.#spare = undefined;
    packet.length = ARGS_OFFSET;
    try {
      keepingMarks(() => codec.encode(args, packet));
      packet.words[LABEL] = packet.length;
      recordCodec.encode(headers === undefined ? [method.key] : [method.key, ...headers.toList()], packet);
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
    packet.words[SENDER] = thread;
    // A push is answered when it enters the queue.
    packet.words[ASK_ID] = headers?.push ? NO_ASK : askId;
    peers.countQueuedFrame();
    return packet;
  }

  recycle(packet: Packet): void {
    packet.reset(0);
    this.#spare = packet;
  }

  /** The frame is valid until the next call. */
  take(queue: SharedQueue): Source | undefined {
    if (!queue.take(this.#runtime.thread, this.#taken)) return undefined;
    const { buffer } = this.#taken.bytes;
    if (buffer !== this.#source.buffer) this.#source = new Source(buffer);
    this.#runtime.peers.countQueuedFrame();
    return this.#source;
  }

  // These two read topology events, so they must not be called in the middle of a link's frame.

  /** Makes dead letters of all that waits in the queue. */
  refuseAll(queue: SharedQueue, pool: Address, cause: unknown): void {
    for (let frame = this.take(queue); frame !== undefined; frame = this.take(queue)) {
      this.#runtime.reporter.undeliverable(this.envelopeOf(frame, pool), cause);
    }
  }

  envelopeOf(frame: Source, to: Address): Envelope {
    const { codec, recordCodec, peers, reporter } = this.#runtime;
    const { view } = frame;
    const label = recordCodec.decode(frame, view.getInt32(LABEL * 4, true), undefined) as [key: string];
    const headers = label.length > 1 ? MessageHeaders.fromList(label.slice(1)) : undefined;
    const envelope = new Envelope(to, methodWithKey(label[0]), NO_ARGS, headers);
    const sender = view.getInt32(SENDER * 4, true);
    envelope.askId = view.getInt32(ASK_ID * 4, true);
    const args = decodeFrame(codec, frame, ARGS_OFFSET);
    envelope.argsBytes = codec.lastBytes;
    // The sender may be a thread that this one has yet to hear of.
    peers.catchUp();
    const isSenderAlive = peers.openQueued(sender, envelope);
    peers.arrivals.decode(envelope, args);
    if (!isSenderAlive && envelope.askId !== NO_ASK) reporter.deadLetter(envelope, 'asker-gave-up');
    return envelope;
  }
}
