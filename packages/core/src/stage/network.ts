import { Codec, type CodecHost, type Link, type Packet, Poller } from '@corecast/wire';
import { type Address, slotOf, type ThreadId } from '../actor/address.js';
import type { Note, Peer, Peers } from '../actor/protocol.js';
import { backlogError } from '../errors.js';
import type { MeterWriter } from '../observe/meters.js';
import { decode } from '../refusals.js';
import type { Bulletin, Loss } from './bulletin.js';
import type { Commons, Post } from './facilities.js';
import { Inbound } from './inbound.js';
import type { Inbox } from './inbox.js';
import { LocalPeer } from './local-peer.js';
import type { OpenAsks } from './open-asks.js';
import { Outbound, Sender } from './outbound.js';

export interface Resident extends Inbox {
  readonly monitor: Inbox['monitor'] & { readonly meters: MeterWriter };
  /** Called once all that the thread had sent has been read. */
  threadLost(loss: Loss): void;
  threadEnded(slot: number): void;
}

/** Adding up the backlog visits every link, so it is done once in this many bytes. A round guess. */
const AUDIT_BYTES = 16 * 1024;

/** One thread's view of the others: a peer for each slot that it talks with, kept in step with the main thread's bulletins. */
export class Network implements Peers {
  readonly switchboard: Poller<Inbound>;
  readonly local: LocalPeer;
  readonly #resident: Resident;
  readonly #commons: Commons;
  readonly #post: Post;
  readonly #sender: Sender;
  readonly #peers: (Peer | undefined)[] = [];
  readonly #inbounds = new Map<number, Inbound>();
  readonly #threads: (ThreadId | undefined)[] = [];
  #bulletinsRead: number;
  #catchingUp = false;
  #bytesToAudit = 0;
  #closed = false;

  constructor(resident: Resident, commons: Commons, post: Post, values: CodecHost) {
    const { slot, codec, settings } = resident;
    this.#resident = resident;
    this.#commons = commons;
    this.#post = post;
    this.#bulletinsRead = post.bulletinsBefore;
    this.switchboard = new Poller(slot, commons.doorbells, settings.wire.ringBytes, {
      catchUp: () => {
        // What a thread printed before it sent a frame comes before what the frame leads to.
        post.main?.printOutput?.();
        this.catchUp();
      },
      receiverFor: (other, link) => this.#opened(other, link),
    });
    this.local = new LocalPeer(resident);
    this.#peers[slot] = this.local;
    this.#threads[slot] = post.thread;
    const recordCodec = new Codec(values, { maxBytes: 2 ** 30, maxDepth: 2 });
    this.#sender = new Sender(codec, recordCodec, (packet, to) => this.#admit(packet, to));
  }

  at(slot: number): Peer {
    return this.#peers[slot] ?? this.#open(slot);
  }

  note(slot: number, note: Note, payload?: unknown): void {
    const peer = this.at(slot);
    if (peer.slot === slot) peer.note(note, payload);
  }

  isAlive(thread: ThreadId): boolean {
    return !this.#closed && this.#threads[slotOf(thread)] === thread;
  }

  /** Undefined if the thread has gone. */
  asksOf(thread: ThreadId): OpenAsks | undefined {
    if (!this.isAlive(thread)) return undefined;
    return this.#outboundTo(thread)?.openAsks ?? this.local.openAsks;
  }

  /** A message from that thread has come by way of a pool's queue. */
  countPooled(thread: ThreadId): void {
    if (this.isAlive(thread)) this.#outboundTo(thread)?.meter.countPooled();
  }

  get recordCodec(): Codec {
    return this.#sender.recordCodec;
  }

  /** Whether there are bulletins to read. If so, a thread that is not known to be alive may only be new. */
  get behind(): boolean {
    return !this.#closed && this.#bulletinsRead !== this.#commons.table.bulletins;
  }

  get framesSent(): number {
    return this.#sender.framesSent;
  }

  get bulletinsRead(): number {
    return this.#bulletinsRead;
  }

  /** Changes whenever a frame or a bulletin is read. */
  get activity(): string {
    return [this.#bulletinsRead, ...[...this.#inbounds.values()].map((inbound) => inbound.received)].join();
  }

  get openAsks(): number {
    return [...this.#inbounds.values()].reduce(
      (sum, { outbound }) => sum + outbound.openAsks.size,
      this.local.openAsks.size,
    );
  }

  /**
   * Whether all that was sent will be accounted for without this thread. One that has yet to begin to end reads its
   * rings before it does; but what one that is ending leaves unread, only the sender can take back.
   */
  confirmHandover(): boolean {
    const { table } = this.#commons;
    const read = [...this.#inbounds.keys()].every(
      (slot) => !table.isEnding(slot) || this.switchboard.confirmRead(slot),
    );
    // Last, since a slot is opened again only after the bulletin of its end.
    return read && !this.behind;
  }

  catchUp(): void {
    if (this.#catchingUp || this.#closed) return;
    while (this.#bulletinsRead !== this.#commons.table.bulletins) {
      this.#catchingUp = true;
      this.#bulletinsRead = (this.#bulletinsRead + 1) | 0;
      this.#apply(this.#post.nextBulletin());
      this.#catchingUp = false;
    }
  }

  /** From now on this thread is alone. */
  close(): void {
    this.#closed = true;
    for (const slot of new Set([...this.#inbounds.keys(), ...this.#threads.keys()])) {
      if (slot !== this.#resident.slot) this.#disconnect(slot);
    }
  }

  #apply(bulletin: Bulletin): void {
    if (bulletin.kind === 'linked') {
      for (const { thread, port } of bulletin.links) {
        const slot = slotOf(thread);
        this.#threads[slot] = thread;
        this.#inbounds.get(slot)?.outbound.meter.connect(thread);
        this.switchboard.connect(slot, port);
      }
    } else if (bulletin.kind === 'lost') {
      const slot = slotOf(bulletin.loss.thread);
      const outbound = this.#readToEnd(slot);
      this.#disconnect(slot);
      outbound?.openAsks.cancelAll();
      this.#resident.threadLost(bulletin.loss);
    } else {
      this.#end(bulletin.slot);
    }
  }

  /** Whatever the thread left unread is delivered here, where it finds no actor and becomes a dead letter. */
  #end(slot: number): void {
    const unread: Parameters<LocalPeer['deliverAsIs']>[] = [];
    const outbound = this.#readToEnd(slot);
    outbound?.reclaim((to, method, askId, args) => {
      unread.push([to, method, args === undefined ? [] : decode(this.#resident.codec, ...args), askId]);
    });
    this.#disconnect(slot);
    outbound?.openAsks.cancelStreams();
    for (const message of unread) this.local.deliverAsIs(...message);
    this.#resident.threadEnded(slot);
  }

  #open(slot: number): Peer {
    const reachable = this.#threads[slot] !== undefined || this.#commons.table.isOccupied(slot);
    return reachable && !this.#closed ? this.switchboard.open(slot).outbound : this.local;
  }

  #opened(slot: number, link: Link): Inbound {
    const [thread, meter] = [this.#threads[slot], this.#resident.monitor.meters.openLink(slot)];
    if (thread !== undefined) meter.connect(thread);
    const inbound = new Inbound(this.#resident, new Outbound(slot, link, this.#sender, this.#resident, meter));
    this.#inbounds.set(slot, inbound);
    this.#peers[slot] = inbound.outbound;
    return inbound;
  }

  /** Undefined for this thread. The other must be alive. */
  #outboundTo(thread: ThreadId): Outbound | undefined {
    return thread === this.#post.thread ? undefined : this.switchboard.open(slotOf(thread)).outbound;
  }

  #readToEnd(slot: number): Outbound | undefined {
    this.switchboard.pollOne(slot, Infinity);
    const inbound = this.#inbounds.get(slot);
    inbound?.lane.flush();
    return inbound?.outbound;
  }

  #disconnect(slot: number): void {
    this.switchboard.close(slot);
    this.#inbounds.delete(slot);
    this.#peers[slot] = this.#threads[slot] = undefined;
  }

  #admit(packet: Packet, to: Address): void {
    this.#bytesToAudit -= packet.attachments.length > 0 ? AUDIT_BYTES : packet.length;
    if (this.#bytesToAudit > 0) return;
    const limit = this.#commons.settings.wire.overflowLimitBytes;
    const room = limit - this.switchboard.backlogBytes;
    this.#bytesToAudit = Math.min(AUDIT_BYTES, room);
    if (room < 0) throw backlogError(to.path, limit);
  }
}
