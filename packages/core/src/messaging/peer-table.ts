import { type FrameSender, type Links, type Packet, Poller, type PollerOwner } from '@corecast/wire';
import { backlogError } from '../base/errors.js';
import { type Address, slotOf, type ThreadId } from '../protocol/address.js';
import type { ControlMessage } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import type { Peer, Peers } from '../protocol/peer.js';
import type { TopologyEvent } from '../protocol/topology.js';
import { ArrivalQueue, type Arrived } from './arrival-queue.js';
import { LinkPeer, PacketBuffers } from './link-peer.js';
import { LinkReader } from './link-reader.js';
import { LocalPeer } from './local-peer.js';
import type { PeerServices, PeerTableOptions } from './peer-services.js';
import { type PendingAsk, PendingAsks } from './pending-asks.js';

/** Adding up the backlog visits every link, so it is done once in this many bytes. A round guess. */
const BACKLOG_CHECK_BYTES = 16 * 1024;

/** One thread's peers: itself, and each slot that it talks with. Topology events keep the table up to date. */
export class PeerTable implements Peers {
  readonly poller: Links<LinkReader>;
  readonly asks: PendingAsks;
  readonly arrivals: ArrivalQueue;
  readonly local: LocalPeer;

  readonly #services: PeerServices;
  readonly #buffers = new PacketBuffers();
  // These three are by slot.
  readonly #peers: (Peer | undefined)[] = [];
  readonly #readers = new Map<number, LinkReader>();
  readonly #threads: (ThreadId | undefined)[] = [];
  /** By slot: when an inquiry last found frames to read or to write. */
  readonly #movedAt = new Map<number, number>();
  #topologyVersion: number;
  #queuedFrames = 0;
  #bytesToBacklogCheck = 0;
  #catchingUp = false;
  #closed = false;

  constructor(options: PeerTableOptions) {
    const { thread, settings, clock, queue, reporter, recipients } = options;
    const slot = slotOf(thread);
    const asks = new PendingAsks(this, clock, queue, reporter, settings.askTimeoutMs);
    const arrivals = new ArrivalQueue(recipients, asks, queue, reporter);

    this.#topologyVersion = options.topologyVersion;
    this.#services = { ...options, slot, asks, arrivals };
    this.asks = asks;
    this.arrivals = arrivals;
    this.local = new LocalPeer(this.#services);
    this.#peers[slot] = this.local;
    this.#threads[slot] = thread;
    const owner: PollerOwner<LinkReader> = {
      catchUp: () => {
        options.beforeRead();
        this.catchUp();
      },
      receiverFor: (other, link) => this.#linkOpened(other, link),
    };
    this.poller = options.createPoller?.(owner) ?? new Poller(slot, options.doorbells, settings.wire.ringBytes, owner);
  }

  at(slot: number): Peer {
    return this.#peers[slot] ?? this.#open(slot);
  }

  /** The message is dropped if the slot has no thread. */
  control(slot: number, message: ControlMessage, payload?: unknown): void {
    const peer = this.at(slot);
    if (peer.slot === slot) peer.control(message, payload);
  }

  isAlive(thread: ThreadId): boolean {
    return !this.#closed && this.#threads[slotOf(thread)] === thread;
  }

  // Asks.

  alarm(slot: number): void {
    const peer = this.at(slot);
    if (peer instanceof LinkPeer) peer.alarm();
  }

  inquire(slot: number, askId: number): number {
    const { clock, table } = this.#services;
    // This thread may have been blocked, with the answer unread or the ask unsent.
    if (this.poller.pollOne(slot, Infinity)) this.#movedAt.set(slot, clock.now());
    const peer = this.at(slot);
    if (!(peer instanceof LinkPeer))
      return this.local.requests.lastProgress(askId, (at) => this.asks.progressed(askId, at));
    peer.inquire(askId);
    return Math.max(table.activeAt(slot), this.#movedAt.get(slot) ?? -Infinity);
  }

  /** Rejects the asks for which `errorFor` has an error. A reply that has arrived, and waits for a class, comes first. */
  rejectAsks(errorFor: (ask: PendingAsk) => Error | undefined): void {
    for (const [id, ask] of this.asks) {
      const error = errorFor(ask);
      if (error !== undefined) this.arrivals.reply(id, 'error', [error]);
    }
  }

  get openRequests(): number {
    return [...this.#readers.values()].reduce((sum, { peer }) => sum + peer.requests.size, this.local.requests.size);
  }

  /** The other thread that waits for the answer to this request, if there is one. */
  askerOf(request: Envelope): ThreadId | undefined {
    for (const [slot, { peer }] of this.#readers) if (peer.requests.holds(request)) return this.#threads[slot];
    return undefined;
  }

  // For routes that pass messages through a shared queue, and not through a link.

  /** This thread has written a frame to such a queue, or has taken one. */
  countQueuedFrame(): void {
    this.#queuedFrames = (this.#queuedFrames + 1) | 0;
  }

  /** Opens a message that the thread has put in such a queue. False means that the thread has gone. */
  openQueued(sender: ThreadId, envelope: Envelope): boolean {
    if (!this.isAlive(sender)) return false;
    const peer = sender === this.#services.thread ? undefined : this.poller.open(slotOf(sender)).peer;
    peer?.metrics.countQueued();
    (peer ?? this.local).requests.open(envelope);
    return true;
  }

  // Activity.

  /** Changes whenever this thread sends a frame. */
  get framesSent(): number {
    return (this.#buffers.framesSent + this.#queuedFrames) | 0;
  }

  /** Changes whenever this thread reads a frame or a topology event, or uses a shared queue. */
  get activity(): string {
    const framesRead = Array.from(this.#readers.values(), (reader) => reader.framesRead);
    return [this.#topologyVersion, this.#queuedFrames, ...framesRead].join();
  }

  // Topology.

  get topologyVersion(): number {
    return this.#topologyVersion;
  }

  /** Whether there are topology events to read. If so, a thread that is not known to be alive may only be new. */
  get isBehind(): boolean {
    return !this.#closed && this.#topologyVersion !== this.#services.table.topologyVersion;
  }

  /** Reads the topology events. It may close links, so it must not be called while a frame is being read. */
  catchUp(): void {
    if (this.#catchingUp || this.#closed) return;
    while (this.#topologyVersion !== this.#services.table.topologyVersion) {
      this.#catchingUp = true;
      this.#topologyVersion = (this.#topologyVersion + 1) | 0;
      this.#apply(this.#services.nextTopologyEvent());
      this.#catchingUp = false;
    }
  }

  /**
   * Whether all that this thread has sent will be accounted for without it. A thread that has yet to begin to end reads
   * its rings before it does. But what one that is ending leaves unread, only the sender can take back.
   */
  confirmHandover(): boolean {
    const { table } = this.#services;
    const allRead = [...this.#readers.keys()].every((slot) => !table.isEnding(slot) || this.poller.confirmRead(slot));
    // This is checked last, since a slot is opened again only after the event of its end.
    return allRead && !this.isBehind;
  }

  /** Cuts this thread off from all others. */
  close(): void {
    this.#closed = true;
    for (const slot of new Set([...this.#readers.keys(), ...this.#threads.keys()])) {
      if (slot !== this.local.slot) this.#disconnect(slot);
    }
  }

  #apply(event: TopologyEvent): void {
    if (event.kind === 'linked') {
      for (const { thread, port } of event.links) {
        const slot = slotOf(thread);
        this.#threads[slot] = thread;
        this.#readers.get(slot)?.peer.metrics.connect(thread);
        this.poller.connect(slot, port);
      }
    } else if (event.kind === 'lost') {
      const slot = slotOf(event.loss.thread);
      const peer = this.#readToEnd(slot);
      this.#disconnect(slot);
      peer?.requests.cancelAll();
      this.#services.onThreadLost(event.loss);
    } else {
      this.#threadEnded(event.slot);
    }
  }

  /** Whatever the thread left unread is delivered here, where it finds no actor and becomes a dead letter. */
  #threadEnded(slot: number): void {
    const unread: [Envelope, Arrived][] = [];
    const peer = this.#readToEnd(slot);
    peer?.reclaim((envelope, args) => unread.push([envelope, args]));
    this.#disconnect(slot);
    peer?.requests.cancelStreams();
    for (const [envelope, args] of unread) {
      this.local.requests.open(envelope);
      this.arrivals.message(envelope, args);
    }
    this.#services.onThreadEnded(slot);
  }

  #readToEnd(slot: number): LinkPeer | undefined {
    this.poller.pollOne(slot, Infinity);
    const reader = this.#readers.get(slot);
    if (reader !== undefined) this.arrivals.flushControl(reader);
    return reader?.peer;
  }

  // Links.

  #open(slot: number): Peer {
    const isReachable = this.#threads[slot] !== undefined || this.#services.table.isOccupied(slot);
    return isReachable && !this.#closed ? this.poller.open(slot).peer : this.local;
  }

  #linkOpened(slot: number, link: FrameSender): LinkReader {
    const thread = this.#threads[slot];
    const metrics = this.#services.openLinkMetrics(slot);
    if (thread !== undefined) metrics.connect(thread);
    const peer = new LinkPeer(slot, link, metrics, this.#services, this.#buffers, this.#checkBacklogIfDue);
    const reader = new LinkReader(peer, this.#services);
    this.#readers.set(slot, reader);
    this.#peers[slot] = peer;
    return reader;
  }

  #disconnect(slot: number): void {
    this.poller.close(slot);
    this.#readers.delete(slot);
    this.#peers[slot] = this.#threads[slot] = undefined;
  }

  /** What this thread holds that is unsent. */
  get backlogBytes(): number {
    return this.poller.backlogBytes;
  }

  /** Throws `OverloadedError` if this thread holds too much that is unsent. */
  checkBacklog(to: Address): void {
    const limit = this.#services.settings.wire.overflowLimitBytes;
    const room = limit - this.poller.backlogBytes;
    this.#bytesToBacklogCheck = Math.min(BACKLOG_CHECK_BYTES, room);
    if (room < 0) throw backlogError(to.path, limit);
  }

  readonly #checkBacklogIfDue = (packet: Packet, to: Address): void => {
    this.#bytesToBacklogCheck -= packet.attachments.length > 0 ? BACKLOG_CHECK_BYTES : packet.length;
    if (this.#bytesToBacklogCheck <= 0) this.checkBacklog(to);
  };
}
