/**
 * One thread's end of an ordered, two-way connection to another thread.
 *
 * Frames go through a ring. One that is too large, or has attachments, is posted on the MessageChannel first, and its
 * head then goes through the ring to keep its place; the reader takes it off the port when it reaches that head.
 * Sending never blocks: frames wait in the overflow while the ring is full or the link is not yet connected.
 */
import { MessageChannel, type MessagePort, receiveMessageOnPort, type Transferable } from 'node:worker_threads';
import { type Packet, Source } from './codec/index.js';
import type { Doorbell } from './doorbell.js';
import { FRAME_HEAD_BYTES, ON_CHANNEL } from './layout.js';
import { Overflow } from './overflow.js';
import { createRing, maxFrameBytes, RingReader, RingWriter } from './ring.js';

/** What a thread needs to connect a link. It travels by `postMessage`, with `port` in the transfer list. */
export interface LinkEnd {
  readonly outbound: SharedArrayBuffer;
  readonly inbound: SharedArrayBuffer;
  readonly port: MessagePort;
}

export function createLinkEnds(ringBytes: number): [LinkEnd, LinkEnd] {
  const [there, back] = [createRing(ringBytes), createRing(ringBytes)];
  const { port1, port2 } = new MessageChannel();
  return [
    { outbound: there, inbound: back, port: port1 },
    { outbound: back, inbound: there, port: port2 },
  ];
}

export interface FrameReceiver {
  /** The frame's bytes are valid only during the call. */
  receive(source: Source, offset: number, attachments: readonly unknown[] | undefined): void;
  /** Ends each `read`, so that what is counted need not be counted frame by frame. */
  finishRead?(frames: number): void;
}

interface Parcel {
  readonly frame: ArrayBuffer;
  readonly attachments: readonly unknown[];
  readonly kib: number;
}

interface Connection {
  readonly end: LinkEnd;
  readonly writer: RingWriter;
  readonly reader: RingReader;
  readonly source: Source;
}

export class Link {
  readonly #ownSlot: number;
  readonly #doorbell: Doorbell;
  readonly #maxFrameBytes: number;
  #overflow = new Overflow();
  #connection: Connection | undefined;
  /** Outlives the connection, for `reclaim`. */
  #outbound: SharedArrayBuffer | undefined;
  #unposted: [Parcel, Transferable[]][] = [];
  #postedKib = 0;
  #readsInProgress = 0;
  #closed = false;

  /** @param doorbell the other thread's */
  constructor(ownSlot: number, doorbell: Doorbell, ringBytes: number) {
    this.#ownSlot = ownSlot;
    this.#doorbell = doorbell;
    this.#maxFrameBytes = maxFrameBytes(ringBytes);
  }

  connect(end: LinkEnd): void {
    if (this.#closed) {
      end.port.close();
      return;
    }
    this.#outbound = end.outbound;
    const [writer, reader] = [new RingWriter(end.outbound), new RingReader(end.inbound)];
    this.#connection = { end, writer, reader, source: new Source(end.inbound) };
    for (const [parcel, transfers] of this.#unposted.splice(0)) end.port.postMessage(parcel, transfers);
    this.flush();
  }

  /** From now on nothing is read, and what is sent is dropped. */
  close(): void {
    this.#connection?.end.port.close();
    this.#connection = undefined;
    this.#unposted = [];
    this.#postedKib = 0;
    this.#closed = true;
  }

  get overflowBytes(): number {
    return this.#overflow.bytes;
  }

  /** What this link holds outside its ring: the overflow, and what the other thread has not taken off the channel. */
  get backlogBytes(): number {
    return this.#overflow.bytes + ((this.#postedKib - (this.#connection?.writer.takenKib ?? 0)) | 0) * 1024;
  }

  /** Whether this packet would join a backlog or take the channel. If not, it adds at most half a ring to the backlog. */
  bypassesRing(packet: Packet): boolean {
    return this.#overflow.bytes > 0 || this.#needsChannel(packet);
  }

  /** Sends the packet as one frame. Its first word is the link's; the rest of the head is the caller's. */
  send(packet: Packet): void {
    if (this.#closed) {
      // The sender loses what it moves, wherever the message ends up.
      if (packet.transfers.length > 0) structuredClone(undefined, { transfer: packet.transfers });
      return;
    }
    const frame = packet.words;
    frame[0] = packet.length;
    if (this.#needsChannel(packet)) {
      this.#post(packet);
      frame[0] = FRAME_HEAD_BYTES | ON_CHANNEL;
    }
    if (this.#overflow.bytes === 0 && this.#connection?.writer.write(frame, 0)) {
      this.#doorbell.ring(this.#ownSlot);
    } else {
      this.#overflow.push(frame);
      this.flush();
    }
  }

  /** Has the other thread read what was sent so far before it handles another message. */
  hurry(): void {
    this.#doorbell.alarm();
  }

  /** Moves waiting frames into the ring, and says whether any fitted. */
  flush(): boolean {
    if (this.#overflow.bytes === 0 || this.#connection === undefined) return false;
    if (!this.#overflow.moveTo(this.#connection.writer)) return false;
    this.#doorbell.ring(this.#ownSlot);
    return true;
  }

  /** Unlike `look`, this adds nothing to a `read` that is under way. */
  get hasUnread(): boolean {
    return this.#connection?.reader.hasUnread ?? false;
  }

  /** Whether the other thread has read all that is in the ring. If not, it rings when it has read more. */
  confirmRead(): boolean {
    return this.#connection?.writer.confirmRead() ?? true;
  }

  /** Looks for frames, and says whether there are any to `read`. */
  look(): boolean {
    return this.#connection?.reader.look() ?? false;
  }

  /** Hands over the frames that `look` saw, up to `maxFrames`. The receiver may throw, close the link or read on. */
  read(receiver: FrameReceiver, maxFrames: number): void {
    const connection = this.#connection;
    if (connection === undefined) return;
    this.#readsInProgress++;
    let count = 0;
    try {
      while (count < maxFrames && !this.#closed) {
        const offset = connection.reader.next();
        if (offset < 0) break;
        count++;
        deliver(connection, offset, receiver);
      }
    } finally {
      // An outer read still needs its frame's bytes.
      if (--this.#readsInProgress === 0 && connection.reader.release()) this.#doorbell.ring(this.#ownSlot);
      receiver.finishRead?.(count);
    }
  }

  /**
   * Takes back the frames that the other thread left unread when it ended in good order. Of those that went by the
   * channel only the head is left, and `whole` is false. It works before or after `close`, and gives each frame once.
   */
  reclaim(visit: (source: Source, offset: number, whole: boolean) => void): void {
    const found = (source: Source, offset: number): true => {
      visit(source, offset, isWhole(source, offset));
      return true;
    };
    // Set aside first, since a send from `visit` would move these frames into the ring.
    const waiting = this.#overflow;
    this.#overflow = new Overflow();
    this.#unposted = [];
    this.#postedKib = this.#connection?.writer.takenKib ?? 0;
    if (this.#outbound !== undefined) {
      const [reader, source] = [new RingReader(this.#outbound), new Source(this.#outbound)];
      reader.look();
      for (let offset = reader.next(); offset >= 0; offset = reader.next()) found(source, offset);
      reader.release();
    }
    waiting.moveTo({ write: (words, index) => found(new Source(words.buffer), index << 2) });
  }

  #needsChannel(packet: Packet): boolean {
    return packet.length > this.#maxFrameBytes || packet.attachments.length > 0;
  }

  #post({ words, length, attachments, transfers }: Packet): void {
    const frame = (words.buffer as ArrayBuffer).slice(0, length);
    const moved = [frame, ...transfers];
    const bytes = moved.reduce((sum, item) => sum + (item instanceof ArrayBuffer ? item.byteLength : 0), 0);
    const parcel: Parcel = { frame, attachments, kib: Math.ceil(bytes / 1024) };
    if (this.#connection !== undefined) this.#connection.end.port.postMessage(parcel, moved);
    // Buffers are detached at the send, whether or not there is a port yet.
    else this.#unposted.push(structuredClone([parcel, moved], { transfer: moved }));
    this.#postedKib = (this.#postedKib + parcel.kib) | 0;
  }
}

function isWhole(source: Source, offset: number): boolean {
  return (source.view.getInt32(offset, true) & ON_CHANNEL) === 0;
}

function deliver({ source, reader, end }: Connection, offset: number, receiver: FrameReceiver): void {
  if (isWhole(source, offset)) {
    receiver.receive(source, offset, undefined);
    return;
  }
  // It was posted before its head was published, and a port keeps its messages even after the other end is gone.
  const parcel: Parcel = receiveMessageOnPort(end.port)!.message;
  reader.countTaken(parcel.kib);
  receiver.receive(new Source(parcel.frame), 0, parcel.attachments);
}
