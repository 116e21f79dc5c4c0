/**
 * A message in a pool's shared queue. Any thread may take it, so unlike a frame on a link it spells out its method. The
 * arguments stand where they do on a link, so that a message that cannot wait in the queue need not be encoded again.
 *
 *   word 0   the sending thread
 *   word 1   ask id
 *   word 2   the sender's id for the method, or `UNNUMBERED` if the label has headers too
 *   word 3   the offset of the label
 *   word 6   the arguments, and from the next whole word the label: the method's key and the headers
 */

import { type Codec, FRAME_HEAD_BYTES, Packet, type SharedQueue, Source } from '@corecast/wire';
import { decodeFrame } from '../../messaging/arrival-queue.js';
import { messageRefusal } from '../../messaging/refusals.js';
import type { Address, ThreadId } from '../../protocol/address.js';
import { Envelope, NO_ASK } from '../../protocol/envelope.js';
import { MessageHeaders } from '../../protocol/headers.js';
import { type Method, methodWithKey, UNNUMBERED } from '../../protocol/method.js';
import { NO_ARGS } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

const SENDER = 0;
const ASK_ID = 1;
const METHOD_ID = 2;
const LABEL = 3;

/** A guess at how many pairs of sender and method a thread sees at a time. A miss costs reading the label. */
const CACHED_METHODS = 256;

interface SendersMethod {
  readonly sender: ThreadId;
  readonly id: number;
  readonly method: Method;
}

/** Writes and reads these frames for all pools of one thread. */
export class QueueFrames {
  readonly #runtime: ThreadRuntime;
  readonly #taken = new Packet();
  #source = new Source(this.#taken.bytes.buffer);
  /** Undefined while it is in use, since a getter may send a message while a value is being encoded. */
  #spare: Packet | undefined;
  /** By this thread's id for the method, the label of a message with no headers. */
  readonly #labels = new Map<number, Int32Array>();
  readonly #methods = new Array<SendersMethod | undefined>(CACHED_METHODS).fill(undefined);

  constructor(runtime: ThreadRuntime) {
    this.#runtime = runtime;
  }

  /**
   * Encodes the arguments, for the queue or for a link. Give the packet back with `recycle`.
   * @param maxFrameBytes the size past which the message goes by a link in any case
   */
  encode(codec: Codec, envelope: Envelope, maxFrameBytes: number): Packet {
    const packet = this.#spare ?? new Packet();
    this.#spare = undefined;
    packet.length = FRAME_HEAD_BYTES;
    packet.maxInlineBytes = maxFrameBytes;
    try {
      codec.encode(envelope.args, packet);
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
    return packet;
  }

  /** Makes a frame for the queue of the encoded arguments. */
  complete(packet: Packet, { method, askId, headers }: Envelope): void {
    const { recordCodec, peers, thread } = this.#runtime;
    const id = headers === undefined ? method.id : UNNUMBERED;
    const labelOffset = (packet.length + 3) & ~3;
    packet.length = labelOffset;
    if (id === UNNUMBERED) recordCodec.encode([method.key, ...(headers?.toList() ?? [])], packet);
    else appendWords(packet, this.#labels.get(id) ?? this.#prepareLabel(method));
    const { words } = packet;
    words[SENDER] = thread;
    // A push is answered when it enters the queue.
    words[ASK_ID] = headers?.push ? NO_ASK : askId;
    words[METHOD_ID] = id;
    words[LABEL] = labelOffset;
    peers.countQueuedFrame();
  }

  #prepareLabel({ id, key }: Method): Int32Array {
    const packet = new Packet();
    this.#runtime.recordCodec.encode([key], packet);
    const label = packet.words.slice(0, (packet.length + 3) >> 2);
    this.#labels.set(id, label);
    return label;
  }

  recycle(packet: Packet): void {
    packet.reset(0);
    this.#spare = packet;
  }

  /** The frame is valid until the next call. */
  take(queue: SharedQueue): Source | undefined {
    if (!queue.take(this.#runtime.thread, this.#taken)) return undefined;
    // The packet may also have grown for a frame that another thread then took.
    if (this.#source.bytes.length !== this.#taken.bytes.length) this.#source = new Source(this.#taken.bytes.buffer);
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
    const { codec, peers, reporter } = this.#runtime;
    const sender = frame.view.getInt32(SENDER * 4, true);
    const envelope = this.#readLabel(frame, sender, to);
    envelope.askId = frame.view.getInt32(ASK_ID * 4, true);
    const args = decodeFrame(codec, frame, FRAME_HEAD_BYTES);
    envelope.argsBytes = codec.lastBytes;
    // The sender may be a thread that this one has yet to hear of.
    peers.catchUp();
    const isSenderAlive = peers.openQueued(sender, envelope);
    peers.arrivals.decode(envelope, args);
    if (!isSenderAlive && envelope.askId !== NO_ASK) reporter.deadLetter(envelope, 'asker-gave-up');
    return envelope;
  }

  #readLabel(frame: Source, sender: ThreadId, to: Address): Envelope {
    const id = frame.view.getInt32(METHOD_ID * 4, true);
    const index = (id + sender * 31) & (CACHED_METHODS - 1);
    const cached = this.#methods[index];
    if (cached?.id === id && cached.sender === sender) return new Envelope(to, cached.method, NO_ARGS);

    const offset = frame.view.getInt32(LABEL * 4, true);
    const [key, ...headers] = this.#runtime.recordCodec.decode(frame, offset, undefined) as [string, ...unknown[]];
    const method = methodWithKey(key);
    if (id !== UNNUMBERED) this.#methods[index] = { sender, id, method };
    return new Envelope(to, method, NO_ARGS, headers.length > 0 ? MessageHeaders.fromList(headers) : undefined);
  }
}

function appendWords(packet: Packet, words: Int32Array): void {
  const start = packet.length >> 2;
  packet.grow(packet.length + words.length * 4);
  for (let i = 0; i < words.length; i++) packet.words[start + i] = words[i]!;
  packet.length += words.length * 4;
}
