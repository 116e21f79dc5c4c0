import type { MessagePort } from 'node:worker_threads';
import { Doorbell, type Doorbells } from './doorbell.js';
import { type FrameForwarder, type FrameReceiver, type FrameSender, Link, receiveRing } from './link.js';

/**
 * How many frames one poll takes from one ring. A flood is then handled while it is still in the cache, rather than
 * piled up first. A round guess.
 */
export const BATCH_FRAMES = 256;

interface Connection<R> {
  readonly link: Link;
  readonly receiver: R;
}

export interface PollerOwner<R extends FrameReceiver, S = FrameSender> {
  /**
   * Called between seeing frames and reading them, so that the owner can first learn of the threads that their sender
   * already knew of. It may open and close links.
   */
  catchUp(): void;
  /** A link has been opened, by this thread or by the other's first frame. */
  receiverFor(slot: number, link: S): R;
}

/** What a `Poller` does, for a thread whose links may be of another kind. */
export type Links<R extends FrameReceiver> = Omit<Poller<R>, 'dismissIdleLinks'>;

/**
 * All of one thread's links, and the doorbell that says which of them to look at. Until their first frame, two threads have
 * only a port each.
 */
export class Poller<R extends FrameReceiver = FrameReceiver> {
  readonly #slot: number;
  readonly #doorbells: Doorbells;
  readonly #doorbell: Doorbell;
  readonly #ringBytes: number;
  readonly #owner: PollerOwner<R, FrameForwarder>;
  readonly #connections: (Connection<R> | undefined)[] = [];
  /** By slot, the ports that have no link yet. */
  readonly #idlePorts = new Map<number, MessagePort>();
  /** How many words of the doorbell's callers are in use. */
  #groups = 0;
  /** How many calls on the stack are in the middle of a link's frames. */
  #reads = 0;

  constructor(slot: number, doorbells: Doorbells, ringBytes: number, owner: PollerOwner<R, FrameForwarder>) {
    this.#slot = slot;
    this.#doorbells = doorbells;
    this.#doorbell = new Doorbell(doorbells, slot);
    this.#ringBytes = ringBytes;
    this.#owner = owner;
  }

  /** The slot's link, opened if need be. It takes frames at once, and sends them when the slot is connected. */
  open(slot: number): R {
    return (this.#connections[slot] ?? this.#open(slot)).receiver;
  }

  /** @param port one end of a channel, whose other end the slot's thread is given */
  connect(slot: number, port: MessagePort): void {
    const connection = this.#connections[slot];
    if (connection === undefined) this.#idlePorts.set(slot, port);
    else connection.link.connect(port);
    this.#groups = Math.max(this.#groups, 1 + (slot >> 5));
    // The other thread may have rung before there was a link to look at. If its bit is still set, beyond the groups
    // that `park` looked at, no ring would wake this thread until it is cleared.
    this.#doorbell.dismiss(slot);
    this.#doorbell.ring(slot);
  }

  close(slot: number): void {
    this.#connections[slot]?.link.close();
    this.#connections[slot] = undefined;
    this.#idlePorts.get(slot)?.close();
    this.#idlePorts.delete(slot);
  }

  get alarmed(): boolean {
    return this.#doorbell.alarmed;
  }

  /** Whether code that keeps the thread's loop from running should `poll` in its place. */
  get isPollDue(): boolean {
    return this.#doorbell.isAlarmSet && this.#reads === 0;
  }

  get awakeThreads(): number {
    return this.#doorbell.awakeThreads(Math.max(this.#groups, 1 + (this.#slot >> 5)));
  }

  get backlogBytes(): number {
    return this.#connections.reduce((sum, connection) => sum + (connection?.link.backlogBytes ?? 0), 0);
  }

  /** Whether nothing waits to be read or to be written. */
  get drained(): boolean {
    for (let group = 0; group < this.#groups; group++) {
      for (let bits = this.#doorbell.callers(group); bits !== 0; bits &= bits - 1)
        this.#connectionTo(lowestCaller(group, bits));
    }
    return this.#connections.every(
      (connection) => connection === undefined || (connection.link.overflowBytes === 0 && !connection.link.hasUnread),
    );
  }

  confirmRead(slot: number): boolean {
    return this.#connections[slot]?.link.confirmRead() ?? true;
  }

  /**
   * Reads from and writes to every link whose other end has rung, and says whether anything moved.
   * @param onAlarm looks at whatever else the alarm may have been raised for
   */
  poll(onAlarm?: () => void): boolean {
    const alarmed = this.#doorbell.takeAlarm();
    if (alarmed) this.#owner.catchUp();
    let moved = false;
    for (let group = 0; group < this.#groups; group++) {
      // An alarm promises that all earlier frames are read, so it takes no shortcut.
      const callers = alarmed ? this.#doorbell.callers(group) : this.#doorbell.peekCallers(group);
      for (let bits = callers; bits !== 0; bits &= bits - 1) {
        const slot = lowestCaller(group, bits);
        if (!alarmed && this.#connections[slot]?.link.seemsQuiet) continue;
        if (this.pollOne(slot, alarmed ? Infinity : BATCH_FRAMES)) moved = true;
      }
    }
    if (alarmed) onAlarm?.();
    return moved;
  }

  pollOne(slot: number, maxFrames: number): boolean {
    const connection = this.#connectionTo(slot);
    if (connection === undefined) return false;
    const hasFrames = connection.link.look();
    if (hasFrames) {
      this.#owner.catchUp();
      this.#reads++;
      connection.link.read(connection.receiver, maxFrames);
      this.#reads--;
      if (maxFrames === Infinity && connection.link.ringEnded) this.pollOne(slot, maxFrames);
    }
    return connection.link.flush() || hasFrames;
  }

  /** Stops polling the links that have no traffic. The other end rings again with its next frame. */
  dismissIdleLinks(): void {
    for (let group = 0; group < this.#groups; group++) {
      for (let bits = this.#doorbell.callers(group); bits !== 0; bits &= bits - 1) {
        const caller = lowestCaller(group, bits);
        this.#doorbell.dismiss(caller);
        const link = this.#connectionTo(caller)?.link;
        // Frames that move here count as work, or an owner that waits to be `drained` would sleep through it.
        if (link?.flush() || link?.hasUnread) this.#doorbell.ring(caller);
      }
    }
  }

  /** Sleeps until a link needs attention, and then calls `onWake`. False means that one needs it now. */
  park(onWake: () => void): boolean {
    this.dismissIdleLinks();
    return this.#doorbell.park(this.#groups, onWake);
  }

  unpark(): void {
    this.#doorbell.unpark();
  }

  #connectionTo(slot: number): Connection<R> | undefined {
    return this.#connections[slot] ?? this.#accept(slot);
  }

  /** Opens the link if the other thread has opened its end. */
  #accept(slot: number): Connection<R> | undefined {
    const port = this.#idlePorts.get(slot);
    const ring = port && receiveRing(port);
    return ring && this.#open(slot, ring);
  }

  #open(slot: number, inbound?: SharedArrayBuffer): Connection<R> {
    const link = new Link(this.#slot, new Doorbell(this.#doorbells, slot), this.#ringBytes);
    const connection = { link, receiver: this.#owner.receiverFor(slot, link) };
    const port = this.#idlePorts.get(slot);
    this.#connections[slot] = connection;
    this.#idlePorts.delete(slot);
    if (port !== undefined) link.connect(port, inbound);
    return connection;
  }
}

function lowestCaller(group: number, bits: number): number {
  return (group << 5) + 31 - Math.clz32(bits & -bits);
}
