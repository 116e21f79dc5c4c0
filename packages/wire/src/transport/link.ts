/**
 * One thread's end of an ordered, two-way connection to another thread.
 *
 * Frames go through a ring. A frame's attachments are posted on the MessageChannel first, and the reader takes them off
 * the port when it reaches the frame. A frame that is too large is posted with them, and only its head goes through the
 * ring, to keep its place.
 * Sending never blocks: frames wait in the overflow while the ring is full or the link is not yet connected.
 *
 * Each end makes the rings that it writes, and posts them on the port. It begins with a small one, so that memory follows
 * traffic. When that is first full, it posts one of the full size, marks the first as replaced, and goes on in the second.
 * A ring is posted before any frame whose head it holds, so the reader finds things on the port in the order that it needs.
 */
import { MessageChannel, type MessagePort, receiveMessageOnPort, type Transferable } from 'node:worker_threads';
import { type Packet, Source } from '../codec/packet.js';
import { bufferWith } from '../values/builtins.js';
import type { Doorbell } from './doorbell.js';
import { Overflow } from './overflow.js';
import { createRing, maxFrameBytes, RingReader, RingWriter } from './ring.js';
import { FRAME_HEAD_BYTES, ON_CHANNEL, strideBytes } from './ring-layout.js';

/** Holds the few frames of a short exchange, such as a spawn and an ask. */
const FIRST_RING_BYTES = 4096;

/** Takes the other thread's next ring off the port, if it has posted one. */
export function receiveRing(port: MessagePort): SharedArrayBuffer | undefined {
  return receiveMessageOnPort(port)?.message;
}

export interface FrameReceiver {
  /** The frame's bytes are valid only during the call. */
  receive(source: Source, offset: number, attachments: readonly unknown[] | undefined): void;
  /** Called at the end of each `read`, so that the receiver can count frames in bulk. */
  finishRead?(frames: number): void;
}

/** What a thread can do with its link to another. */
export type FrameSender = Pick<Link, 'send' | 'alarm' | 'flush' | 'bypassesRing' | 'backlogBytes' | 'reclaim'>;

/** The same, for a thread that passes on frames which others have encoded. */
export type FrameForwarder = FrameSender & Pick<Link, 'append' | 'publish'>;

/** What the channel carries for one frame. */
interface PostedFrame {
  /** Undefined if the whole frame is in the ring. */
  readonly frame: ArrayBuffer | undefined;
  readonly attachments: readonly unknown[];
  readonly kib: number;
}

/** The ring that is being read. */
interface Inbound {
  readonly port: MessagePort;
  readonly reader: RingReader;
  readonly source: Source;
}

export class Link {
  readonly #ownSlot: number;
  readonly #doorbell: Doorbell;
  readonly #ringBytes: number;
  readonly #maxFrameBytes: number;
  /** The rings that this end has made, oldest first. They outlive the connection, for `reclaim`. */
  readonly #outbound: { readonly ring: SharedArrayBuffer; readonly writer: RingWriter }[] = [];
  #overflow = new Overflow();
  #port: MessagePort | undefined;
  /** Writes to the newest ring. */
  #writer: RingWriter | undefined;
  /** Whether the newest ring is a small one. Until it is replaced, the overflow is empty. */
  #canGrow = false;
  #inbound: Inbound | undefined;
  #unposted: [PostedFrame, Transferable[]][] = [];
  #postedKib = 0;
  /** How much of the overflow was sent before the last alarm. */
  #urgentBytes = 0;
  #readsInProgress = 0;
  #closed = false;

  /** @param doorbell the other thread's doorbell */
  constructor(ownSlot: number, doorbell: Doorbell, ringBytes: number) {
    this.#ownSlot = ownSlot;
    this.#doorbell = doorbell;
    this.#ringBytes = ringBytes;
    this.#maxFrameBytes = maxFrameBytes(ringBytes);
  }

  /** @param inbound the other end's first ring, if it has been taken off the port already */
  connect(port: MessagePort, inbound?: SharedArrayBuffer): void {
    if (this.#closed) {
      port.close();
      return;
    }
    this.#port = port;
    this.#inbound = inbound && readerOf(inbound, port);
    const firstBytes = Math.min(FIRST_RING_BYTES, this.#ringBytes);
    this.#startRing(this.#overflow.bytes <= firstBytes ? firstBytes : this.#ringBytes);
    for (const [posted, transfers] of this.#unposted.splice(0)) port.postMessage(posted, transfers);
    this.flush();
  }

  /** From now on nothing is read, and what is sent is dropped. */
  close(): void {
    this.#port?.close();
    this.#port = this.#writer = this.#inbound = undefined;
    this.#unposted = [];
    this.#postedKib = 0;
    this.#closed = true;
  }

  get overflowBytes(): number {
    return this.#overflow.bytes;
  }

  /** What this link holds outside its ring: the overflow, and what the other thread has not taken off the channel. */
  get backlogBytes(): number {
    return this.#overflow.bytes + ((this.#postedKib - this.#takenKib()) | 0) * 1024;
  }

  /** Whether this packet would join a backlog or take the channel. If not, it adds at most half a ring to the backlog. */
  bypassesRing(packet: Packet): boolean {
    return this.#overflow.bytes > 0 || this.#needsChannel(packet);
  }

  /** Sends the packet as one frame. Its first word is the link's; the rest of the head is the caller's. */
  send(packet: Packet): void {
    if (this.#closed) {
      // The sender loses what it moves, wherever the message ends up.
      if (packet.transfers.length > 0) discard(packet.transfers);
      return;
    }
    const frame = packet.words;
    frame[0] = packet.length;
    if (this.#needsChannel(packet)) frame[0] = this.#post(packet) | ON_CHANNEL;
    if (this.#overflow.bytes === 0 && this.#writer?.write(frame, 0)) this.#doorbell.ring(this.#ownSlot);
    else this.#sendWhenRoom(frame);
  }

  /**
   * Adds a frame without attachments to a batch, which costs the other thread one wake-up. Nothing else may be done with the
   * link until `publish`. False means that the frame cannot go straight into the ring, and needs a `send`.
   */
  append({ words }: Source, offset: number, length: number): boolean {
    if (length > this.#maxFrameBytes || this.#overflow.bytes > 0 || this.#writer === undefined) return false;
    words[offset >> 2] = length;
    return this.#writer.append(words, offset >> 2);
  }

  publish(): void {
    this.#writer!.publish();
    this.#doorbell.ring(this.#ownSlot);
  }

  /** Makes the other thread read the frames sent so far before it handles another message. */
  alarm(): void {
    this.#urgentBytes = this.#overflow.bytes;
    this.#doorbell.alarm();
  }

  /** Moves waiting frames into the ring, and says whether any fitted. */
  flush(): boolean {
    if (this.#overflow.bytes === 0 || this.#writer === undefined) return false;
    const bytesBefore = this.#overflow.bytes;
    if (!this.#overflow.moveTo(this.#writer)) return false;
    this.#doorbell.ring(this.#ownSlot);
    if (this.#urgentBytes > 0) {
      // The other thread has answered the alarm without these frames, and a long handler looks only at the alarm.
      this.#urgentBytes -= bytesBefore - this.#overflow.bytes;
      this.#doorbell.alarm();
    }
    return true;
  }

  /** Unlike `look`, this adds nothing to a `read` that is under way. */
  get hasUnread(): boolean {
    return this.#inbound === undefined ? this.#lookAtNextRing() : this.#inbound.reader.hasUnread || this.ringEnded;
  }

  /** A cheap look that may be a moment behind: whether there is nothing to read, and nothing waits to be written. */
  get seemsQuiet(): boolean {
    return this.#inbound?.reader.seemsUnchanged === true && this.#overflow.bytes === 0;
  }

  /** Whether a ring has been read to its end. The frames of the next one take another `look`. */
  get ringEnded(): boolean {
    return this.#inbound?.reader.ended ?? false;
  }

  /** Whether the other thread has read all that is in the ring. If not, it rings when it has read more. */
  confirmRead(): boolean {
    return this.#writer?.confirmRead() ?? true;
  }

  /** Looks for frames, and says whether there are any to `read`. */
  look(): boolean {
    const reader = this.#inbound?.reader;
    return reader === undefined ? this.#lookAtNextRing() : reader.look() || (reader.ended && this.#lookAtNextRing());
  }

  /** Hands over the frames that `look` saw, up to `maxFrames`. The receiver may throw, close the link or read on. */
  read(receiver: FrameReceiver, maxFrames: number): void {
    const inbound = this.#inbound;
    if (inbound === undefined) return;
    this.#readsInProgress++;
    let count = 0;
    try {
      while (count < maxFrames && !this.#closed) {
        const offset = inbound.reader.next();
        if (offset < 0) break;
        count++;
        deliver(inbound, offset, receiver);
      }
    } finally {
      // An outer read still needs its frame's bytes, and an inner one may have gone on to the next ring.
      if (--this.#readsInProgress === 0 && (this.#inbound ?? inbound).reader.release())
        this.#doorbell.ring(this.#ownSlot);
      receiver.finishRead?.(count);
    }
  }

  /**
   * Takes back the frames that the other thread left unread when it ended normally. For a frame that went by the
   * channel only the head is left, and `whole` is false. It works before or after `close`, and gives each frame once.
   */
  reclaim(visit: (source: Source, offset: number, whole: boolean) => void): void {
    const found = (source: Source, offset: number): true => {
      visit(source, offset, isWhole(source, offset));
      return true;
    };
    // The overflow is set aside first, since a send from `visit` would move these frames into the ring.
    const waiting = this.#overflow;
    this.#overflow = new Overflow();
    this.#unposted = [];
    this.#postedKib = this.#takenKib();
    const unread = this.#outbound.map(({ ring }) => ({ reader: new RingReader(ring), source: new Source(ring) }));
    for (const { reader } of unread) reader.look();
    for (const { reader, source } of unread) {
      for (let offset = reader.next(); offset >= 0; offset = reader.next()) found(source, offset);
      reader.release();
    }
    waiting.moveTo({ write: (words, index) => found(new Source(words.buffer), index << 2) });
  }

  #takenKib(): number {
    return this.#closed ? 0 : this.#outbound.reduce((sum, { writer }) => (sum + writer.takenKib) | 0, 0);
  }

  #startRing(bytes: number): void {
    const ring = createRing(bytes);
    this.#port!.postMessage(ring);
    this.#writer?.markReplaced();
    this.#writer = new RingWriter(ring);
    this.#outbound.push({ ring, writer: this.#writer });
    this.#canGrow = bytes < this.#ringBytes;
  }

  #sendWhenRoom(frame: Int32Array): void {
    if (this.#canGrow) this.#startRing(this.#ringBytes);
    this.#overflow.push(frame);
    this.flush();
  }

  #lookAtNextRing(): boolean {
    const ring = this.#port && receiveRing(this.#port);
    if (ring === undefined) return false;
    // This is safe even during a read, since nothing overwrites a ring that has been replaced.
    this.#inbound?.reader.release();
    this.#inbound = readerOf(ring, this.#port!);
    // The first ring may have been replaced while it was still empty.
    return this.look();
  }

  #needsChannel(packet: Packet): boolean {
    return packet.length > this.#maxFrameBytes || packet.attachments.length > 0;
  }

  /** Returns how many of the frame's bytes are left for the ring. */
  #post({ bytes, length, totalBytes, attachments, transfers }: Packet): number {
    const frame = length > this.#maxFrameBytes ? bufferWith(bytes.subarray(0, length)) : undefined;
    const bytesInRing = frame === undefined ? length : FRAME_HEAD_BYTES;
    const moved = frame === undefined ? transfers : [frame, ...transfers];
    const posted: PostedFrame = { frame, attachments, kib: Math.ceil(totalBytes / 1024) };
    if (this.#canGrow && !this.#writer!.fits(strideBytes(bytesInRing))) this.#startRing(this.#ringBytes);
    try {
      this.#postOrHold(posted, moved);
    } catch (error) {
      // The codec refuses all that is known to fail here. Earlier frames may announce this one, so it goes in any case,
      // and fails where it is decoded.
      const failure = new Error(`Node could not move what it holds: ${(error as Error).message}`);
      this.#postOrHold({ ...posted, attachments: attachments.map(() => failure) }, []);
    }
    this.#postedKib = (this.#postedKib + posted.kib) | 0;
    return bytesInRing;
  }

  #postOrHold(posted: PostedFrame, moved: Transferable[]): void {
    if (this.#port !== undefined) this.#port.postMessage(posted, moved);
    // Buffers are detached at the send, whether or not there is a port yet.
    else this.#unposted.push(structuredClone([posted, moved], { transfer: moved }));
  }
}

/** Node closes the files and sockets of a message that is never read. */
function discard(transfers: Transferable[]): void {
  const { port1, port2 } = new MessageChannel();
  port2.close();
  port1.postMessage(undefined, transfers);
}

function readerOf(ring: SharedArrayBuffer, port: MessagePort): Inbound {
  return { port, reader: new RingReader(ring), source: new Source(ring) };
}

function isWhole(source: Source, offset: number): boolean {
  return (source.view.getInt32(offset, true) & ON_CHANNEL) === 0;
}

function deliver({ source, reader, port }: Inbound, offset: number, receiver: FrameReceiver): void {
  if (isWhole(source, offset)) {
    receiver.receive(source, offset, undefined);
    return;
  }
  // The frame was posted before its head was published, and a port keeps its messages even after the other end is gone.
  const posted: PostedFrame = receiveMessageOnPort(port)!.message;
  reader.countTaken(posted.kib);
  if (posted.frame === undefined) receiver.receive(source, offset, posted.attachments);
  else receiver.receive(new Source(posted.frame), 0, posted.attachments);
}
