/**
 * The links of a thread in a child process. They stand where a `Poller` and its rings do, and drive the relay's.
 *
 * This thread opens and closes the relay's links as it reads the topology events, in the same stream as its frames. So a frame
 * that it wrote for one thread never reaches the next in that slot, however far behind it is.
 */

import {
  BATCH_FRAMES,
  type Doorbell,
  type FrameReceiver,
  type FrameSender,
  type Links,
  type Packet,
  type PollerOwner,
  Source,
} from '@corecast/wire';
import Denque from 'denque';
import { inEmptyContext } from '../../base/async-context.js';
import type { PollerFactory } from '../../messaging/peer-services.js';
import type { TopologyEvent } from '../../protocol/topology.js';
import type { Relayed } from '../../runtime/shared-memory.js';
import { type BufferIds, readAttachments, writeAttachments } from './attachments.js';
import type { Channel, ChannelListener } from './channel.js';
import { readValues } from './record-values.js';
import * as records from './records.js';
import { LINKS_ID, type Relay } from './relay-api.js';

/**
 * Past this the relay is paused, so that a flood backs up at its senders, where it is bounded. It would not do to leave the
 * socket unread, since each call reads that to its end. A round guess.
 */
const MAX_UNREAD_BYTES = 1024 * 1024;

/** Frames of one sender that lie one after the other. Only the first can have attachments. */
interface Run {
  readonly source: Source;
  offset: number;
  end: number;
  attachments: readonly unknown[] | undefined;
}

interface Connection {
  readonly receiver: FrameReceiver;
  readonly link: RelayedLink;
}

export interface RelayedLinksOptions {
  readonly channel: Channel;
  readonly buffers: BufferIds;
  readonly doorbell: Doorbell;
  readonly alarmAhead: Int32Array;
  /** How much may be sent before the relay is asked for its backlog. */
  readonly uncountedBytes: number;
}

export class RelayedLinks implements Links<FrameReceiver>, ChannelListener {
  /** Those that have arrived, and have not been read. */
  readonly topologyEvents = new Denque<TopologyEvent>();
  topologyEventsReceived = 0;
  /** This process has only one. */
  readonly awakeThreads = 1;
  #owner!: PollerOwner<FrameReceiver>;
  readonly #options: RelayedLinksOptions;
  readonly #relay: Relayed<Relay>;
  readonly #connections: (Connection | undefined)[] = [];
  /** By slot, for each connected thread. */
  readonly #inboxes: (Denque<Run> | undefined)[] = [];
  readonly #slotsWithFrames = new Set<number>();
  #nextAttachments: readonly unknown[] | undefined;
  #unreadBytes = 0;
  #isPaused = false;
  /** How many calls on the stack are in the middle of a link's frames. */
  #reads = 0;
  #onWake: (() => void) | undefined;
  #parkedAtBytes = 0;
  #knownBacklogBytes = 0;
  #bytesSinceBacklog = 0;

  constructor(options: RelayedLinksOptions) {
    this.#options = options;
    this.#relay = options.channel.object(LINKS_ID);
    options.channel.listen(this);
  }

  /** The kernel needs the table, and so these links, before it can be their owner. */
  readonly ownedBy: PollerFactory = (owner) => {
    this.#owner = owner;
    return this as Links<FrameReceiver> as never;
  };

  // From the channel.

  receive(kind: number, slot: number, source: Source, offset: number, length: number): void {
    const { buffers, doorbell } = this.#options;
    if (kind === records.FRAME) {
      this.#store(slot, source, offset - records.HEAD_BYTES, records.strideOf(length));
    } else if (kind === records.ATTACHMENTS) {
      this.#nextAttachments = readAttachments(source, offset, length, buffers);
      this.#unreadBytes += length;
    } else if (kind === records.TOPOLOGY) {
      this.topologyEvents.push(readValues(source, offset)[0] as TopologyEvent);
      this.topologyEventsReceived++;
    } else {
      // `arrived` wakes the loop, at less cost than the doorbell would.
      doorbell.unpark();
      doorbell.alarm();
    }
  }

  #store(slot: number, source: Source, offset: number, stride: number): void {
    const inbox = this.#inboxes[slot];
    const attachments = this.#nextAttachments;
    this.#nextAttachments = undefined;
    if (inbox === undefined) return;
    const last = inbox.peekBack();
    this.#unreadBytes += stride;
    if (last?.source === source && last.end === offset) {
      last.end += stride;
      return;
    }
    inbox.push({ source, offset, end: offset + stride, attachments });
    this.#slotsWithFrames.add(slot);
  }

  arrived(duringCall: boolean): void {
    if (duringCall) inEmptyContext(() => queueMicrotask(this.#wake));
    else this.#wake();
    if (this.#slotsWithFrames.size === 0) this.#unreadBytes = 0;
    else if (this.#unreadBytes > MAX_UNREAD_BYTES) this.#setPaused(true);
  }

  #setPaused(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return;
    this.#isPaused = isPaused;
    this.#relay.post('setPaused', isPaused);
    this.#options.channel.outbox.flush();
  }

  readonly #wake = (): void => this.#onWake?.();

  // Links.

  open(slot: number): FrameReceiver {
    if (this.#connections[slot] === undefined) {
      const link = new RelayedLink(slot, this, this.#options, this.#relay);
      this.#connections[slot] = { link, receiver: this.#owner.receiverFor(slot, link) };
    }
    return this.#connections[slot].receiver;
  }

  connect(slot: number): void {
    this.#inboxes[slot] = new Denque();
    this.#relay.post('connect', slot);
  }

  close(slot: number): void {
    this.#connections[slot]?.link.close();
    this.#connections[slot] = this.#inboxes[slot] = undefined;
    this.#markRead(slot);
    this.#relay.post('close', slot);
  }

  get alarmed(): boolean {
    return this.#options.doorbell.alarmed;
  }

  get isPollDue(): boolean {
    return this.#options.doorbell.isAlarmSet && this.#reads === 0;
  }

  /** It may lack the last `uncountedBytes`, which spares most sends a round trip. */
  get backlogBytes(): number {
    if (this.#knownBacklogBytes > 0 || this.#bytesSinceBacklog >= this.#options.uncountedBytes) {
      this.#knownBacklogBytes = this.#relay[this.#bytesSinceBacklog > 0 ? 'call' : 'read']('backlogBytes');
      this.#bytesSinceBacklog = 0;
    }
    return this.#knownBacklogBytes;
  }

  countSent(bytes: number): void {
    this.#bytesSinceBacklog += bytes;
  }

  /** The thread may close on a yes, so the relay takes nothing more from its rings until this turn has ended. */
  get drained(): boolean {
    const isHeld = this.#relay.call('holdIfDrained');
    if (isHeld) queueMicrotask(() => this.#relay.post('release'));
    return isHeld && this.#slotsWithFrames.size === 0;
  }

  confirmRead(slot: number): boolean {
    return this.#relay.call('confirmRead', slot);
  }

  // Reading.

  poll(onAlarm?: () => void): boolean {
    const { doorbell, alarmAhead } = this.#options;
    const alarmed = doorbell.takeAlarm();
    if (alarmed) {
      if (Atomics.exchange(alarmAhead, 0, 0) === 1) this.#relay.call('answerAlarm');
      this.#owner.catchUp();
    }
    let moved = false;
    if (this.#slotsWithFrames.size > 0) {
      for (const slot of [...this.#slotsWithFrames])
        moved = this.#read(slot, alarmed ? Infinity : BATCH_FRAMES) || moved;
    }
    if (alarmed) onAlarm?.();
    return moved;
  }

  pollOne(slot: number, maxFrames: number): boolean {
    const moved = this.#relay.call('pollOne', slot);
    return this.#read(slot, maxFrames) || moved;
  }

  /** The receiver may close the link, or read on. */
  #read(slot: number, maxFrames: number): boolean {
    if (!this.#slotsWithFrames.has(slot)) return false;
    this.#owner.catchUp();
    const inbox = this.#inboxes[slot];
    if (inbox === undefined || inbox.isEmpty()) return true;
    const receiver = this.open(slot);
    // A receiver's call may bring more, and their sender may know of threads that this one has yet to read of.
    const eventsRead = this.topologyEventsReceived;
    let count = 0;
    this.#reads++;
    while (count < maxFrames && !inbox.isEmpty() && this.#inboxes[slot] === inbox) {
      const run = inbox.peekFront()!;
      const { source, offset, attachments } = run;
      run.offset += records.strideOf(source.view.getUint32(offset, true));
      run.attachments = undefined;
      if (run.offset === run.end) inbox.shift();
      count++;
      receiver.receive(source, offset + records.HEAD_BYTES, attachments);
      if (this.topologyEventsReceived !== eventsRead) break;
    }
    this.#reads--;
    receiver.finishRead?.(count);
    if (this.#inboxes[slot]?.isEmpty()) this.#markRead(slot);
    else if (count < maxFrames) this.#read(slot, maxFrames - count);
    return true;
  }

  #markRead(slot: number): void {
    this.#slotsWithFrames.delete(slot);
    if (this.#slotsWithFrames.size > 0) return;
    this.#unreadBytes = 0;
    this.#setPaused(false);
  }

  park(onWake: () => void): boolean {
    const { channel, doorbell } = this.#options;
    if (this.#slotsWithFrames.size > 0 || !doorbell.park(0, onWake)) return false;
    this.#onWake = onWake;
    if (this.#parkedAtBytes !== channel.receivedBytes) {
      this.#parkedAtBytes = channel.receivedBytes;
      channel.outbox.write(records.PARKED, channel.receivedBytes & records.NUMBER_MASK, records.NO_BODY, 0, 0);
    }
    return true;
  }

  unpark(): void {
    this.#onWake = undefined;
    this.#options.doorbell.unpark();
  }
}

class RelayedLink implements FrameSender {
  readonly #slot: number;
  readonly #links: RelayedLinks;
  readonly #options: RelayedLinksOptions;
  readonly #relay: Relayed<Relay>;
  #isClosed = false;

  constructor(slot: number, links: RelayedLinks, options: RelayedLinksOptions, relay: Relayed<Relay>) {
    this.#slot = slot;
    this.#links = links;
    this.#options = options;
    this.#relay = relay;
  }

  send(packet: Packet): void {
    const { channel, buffers } = this.#options;
    const { attachments, transfers, length } = packet;
    if (!this.#isClosed) {
      if (attachments.length > 0) writeAttachments(channel.outbox, attachments, buffers);
      channel.outbox.write(records.FRAME, this.#slot, packet, 0, length);
      this.#links.countSent(attachments.length > 0 ? packet.totalBytes : length);
    }
    // The sender loses what it moves, as it would to a thread.
    if (transfers.length > 0) structuredClone(undefined, { transfer: transfers });
  }

  alarm(): void {
    if (this.#isClosed) return;
    this.#options.channel.outbox.write(records.ALARM, this.#slot, records.NO_BODY, 0, 0);
    this.flush();
  }

  flush(): boolean {
    this.#options.channel.outbox.flush();
    return false;
  }

  /** Only the relay knows. */
  bypassesRing(): boolean {
    return true;
  }

  /** That of all links, which is no less. */
  get backlogBytes(): number {
    return this.#links.backlogBytes;
  }

  reclaim(visit: (source: Source, offset: number, whole: boolean) => void): void {
    for (const [frame, whole] of this.#relay.call('reclaim', this.#slot)) visit(new Source(frame), 0, whole);
  }

  close(): void {
    this.#isClosed = true;
  }
}
