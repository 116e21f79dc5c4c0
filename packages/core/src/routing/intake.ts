import { type Packet, QueueProducer, type SharedQueue } from '@corecast/wire';
import { type Address, slotOf } from '../actor/address.js';
import { ASK_BYTES, NO_ASK, Terms } from '../actor/envelope.js';
import { FLUSH, type Method } from '../actor/method.js';
import type { Route } from '../actor/protocol.js';
import { backlogError } from '../errors.js';
import { MemoryAccount } from '../mailbox/mailbox-memory.js';
import { fullError, highWaterMark } from '../mailbox/overflow.js';
import { WaitQueue } from '../mailbox/wait-queue.js';
import { envelopeFor, forward, giveUp, type Letter, sendLate, snapshot } from './letter.js';
import type { PoolPlan } from './plan.js';
import type { QueueFrames } from './queue-frames.js';
import type { Engaged, RoutingVenue } from './routing-venue.js';

export interface PoolOfIntake {
  readonly address: Address;
  readonly plan: PoolPlan;
  readonly routees: readonly Address[];
}

/**
 * One thread's way into a pool's queue. A letter to the pool waits there for whichever routee is free first. One that
 * is to a routee already, or that needs the channel, goes the usual way, and is only counted.
 */
export class Intake implements Route, Engaged {
  readonly #venue: RoutingVenue;
  readonly #pool: PoolOfIntake;
  readonly #queue: SharedQueue;
  readonly #frames: QueueFrames;
  /** Undefined if other threads have all the lanes. */
  readonly #lane: QueueProducer | undefined;
  /** For the frames that the lane holds back, and the pushes that wait. */
  readonly #account: MemoryAccount;
  /** By ask id. */
  readonly #pushes = new Map<number, { readonly letter: Letter; readonly bytes: number }>();
  #pushBytes = 0;
  readonly #pushOrder: WaitQueue<number>;
  #turn = 0;
  #flushedAt = -Infinity;

  constructor(venue: RoutingVenue, pool: PoolOfIntake, queue: SharedQueue, frames: QueueFrames) {
    const { thread, slot, asks } = venue;
    this.#venue = venue;
    this.#pool = pool;
    this.#queue = queue;
    this.#frames = frames;
    this.#account = new MemoryAccount(venue);
    const { pushTimeoutMs } = pool.plan;
    this.#pushOrder = new WaitQueue(venue.clock, pushTimeoutMs, (askId) => {
      this.#drop(this.#takePush(askId)!, `its queue stayed full for ${pushTimeoutMs} ms`);
    });
    // A pool ends with the thread that made it, which had no chance to say so.
    if (!isAlive(venue, pool.address.creator)) queue.close();
    const lane = queue.claimSegment(thread, (owner) => isAlive(venue, owner));
    this.#lane =
      lane < 0 ? undefined : new QueueProducer(queue, lane, { thread, slot, taken: (id, by) => asks.taken(id, by) });
  }

  get drained(): boolean {
    return !this.#lane?.pendingBytes && this.#pushes.size === 0;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    const letter = { to, method, args, askId, terms };
    const { maxQueue } = this.#pool.plan;
    if (this.#queue.closed) this.#refuseAsStopped(letter);
    else if (terms?.push) this.#push(letter);
    else if (maxQueue === Infinity || method === FLUSH) this.#send(letter);
    else if (!this.#sendWithin(maxQueue, letter)) this.#drop(letter, `${maxQueue} messages are waiting`);
  }

  cancel(askId: number): void {
    const venue = this.#venue;
    const push = this.#takePush(askId);
    const frame = push === undefined ? this.#lane?.takeBack(askId) : undefined;
    if (push !== undefined) giveUp(venue, envelopeFor(venue, push));
    else if (frame !== undefined) giveUp(venue, this.#frames.unpack(frame, this.#pool.address));
    else this.#takerOf(askId)?.cancel(askId);
    this.#countHeld();
  }

  credit(askId: number, items: number): void {
    this.#takerOf(askId)?.credit(askId, items);
  }

  lastProgress(askId: number): number | undefined {
    // This thread may have been held for so long that the routees have run dry.
    this.look();
    this.#lane?.collectTaken();
    return this.#venue.asks.takerOf(askId) === undefined
      ? Math.max(this.#queue.lastStartedAt, this.#flushedAt)
      : undefined;
  }

  look(): void {
    if (this.#queue.closed) {
      this.refuseAll(undefined);
      return;
    }
    if (this.#lane?.flush()) {
      this.#frames.count++;
      this.#flushedAt = this.#venue.clock.now();
    }
    this.#countHeld();
    this.#admitPushes();
  }

  threadLost(slot: number): void {
    this.#lane?.collectTaken();
    if (slot === this.#pool.address.slot) this.#queue.close();
    // The replacement may be idle already, and has to write off what this thread has since bound to its predecessor.
    this.#queue.alarmHost(slot);
  }

  /**
   * Makes dead letters of all that waits in the queue, whoever sent it, and of what this thread holds back. It reads
   * bulletins, so it must not be called in the middle of a frame.
   */
  refuseAll(cause: unknown): void {
    const { address } = this.#pool;
    const { reports } = this.#venue;
    this.#frames.refuseAll(this.#queue, address, cause);
    for (const frame of this.#lane?.takeBackPending() ?? [])
      reports.undeliverable(this.#frames.unpack(frame, address), cause);
    for (const askId of this.#pushes.keys())
      reports.undeliverable(envelopeFor(this.#venue, this.#takePush(askId)!), cause);
    this.#countHeld();
    // This may be the last chance to learn whose death would lose an answer.
    this.#lane?.collectTaken();
    this.#lane?.reportBacklog(0);
    this.#queue.offerRoom();
  }

  #takerOf(askId: number): Route | undefined {
    this.#lane?.collectTaken();
    const taker = this.#venue.asks.takerOf(askId);
    return taker !== undefined && isAlive(this.#venue, taker) ? this.#venue.peers.at(slotOf(taker)) : undefined;
  }

  // Limits.

  #sendWithin(limit: number, letter: Letter): boolean {
    try {
      if (this.#reserve(limit)) return this.#send(letter);
      // An idle host may be owed nothing of what is counted against it, and then puts the count right. A push that waits
      // must not ask again at each alarm, or sender and host would wake each other without end.
      this.#queue.offerWork();
      return false;
    } finally {
      this.#lane?.reportBacklog(0);
    }
  }

  /** Counts one more message before it looks, so that of two senders who race for the last place only one gets it. */
  #reserve(limit: number): boolean {
    const { address, plan } = this.#pool;
    this.#lane?.reportBacklog(1);
    const backlog = this.#queue.backlog + (this.#lane === undefined ? 1 : 0);
    if (backlog === highWaterMark(plan.maxQueue)) this.#venue.reports.highWater(address, backlog, plan.maxQueue);
    return backlog <= limit;
  }

  #push(letter: Letter): void {
    const first = this.#pushes.size === 0 && !this.#holdsWindow;
    if (first && this.#sendWithin(this.#pool.plan.pushLimit, letter)) return;
    // Only a lane's owner is told of room.
    if (this.#lane === undefined) {
      this.#bind(letter);
      return;
    }
    const waiting = snapshot(this.#venue, letter);
    const bytes = this.#venue.codec.lastBytes + ASK_BYTES;
    const refusal = this.#account.refusal(letter.to, bytes);
    if (refusal !== undefined) {
      this.#drop(waiting, refusal);
      return;
    }
    this.#pushes.set(letter.askId, { letter: waiting, bytes });
    this.#pushOrder.add(letter.askId);
    this.#pushBytes += bytes;
    this.#countHeld();
    this.#admitPushes();
  }

  get #holdsWindow(): boolean {
    return (this.#lane?.pendingBytes ?? 0) >= this.#pool.plan.pushLimitBytes;
  }

  #admitPushes(): void {
    if (this.#pushes.size === 0) return;
    this.#lane!.wantRoom();
    while (this.#pushes.size > 0 && !this.#holdsWindow && this.#reserve(this.#pool.plan.pushLimit)) {
      sendLate(this.#venue, this.#takePush(this.#pushOrder.shift())!, (letter) => this.#send(letter));
    }
    this.#lane!.reportBacklog(0);
  }

  #takePush(askId: number): Letter | undefined {
    const push = this.#pushes.get(askId);
    this.#pushes.delete(askId);
    this.#pushOrder.delete(askId);
    this.#pushBytes -= push?.bytes ?? 0;
    this.#countHeld();
    this.#venue.queue.wake();
    return push?.letter;
  }

  /** Each held frame is charged as an ask, since the lane does not tell the two kinds apart. */
  #countHeld(): void {
    const lane = this.#lane;
    if (lane === undefined || lane.pendingFrames + this.#pushes.size + this.#account.bytes === 0) return;
    const bytes = lane.pendingBytes + lane.pendingFrames * ASK_BYTES + this.#pushBytes;
    this.#account.resize(this.#pool.address, bytes, lane.pendingFrames + this.#pushes.size);
  }

  // Sending.

  #send(letter: Letter): true {
    const lane = letter.to === this.#pool.address ? this.#lane : undefined;
    if (lane === undefined) return this.#bind(letter);
    const packet = this.#frames.pack(letter);
    const fits = packet.length <= lane.maxFrameBytes && packet.attachments.length === 0;
    if (fits) this.#publish(lane, packet, letter);
    this.#frames.recycle(packet);
    return fits || this.#bind(letter);
  }

  #publish(lane: QueueProducer, packet: Packet, letter: Letter): void {
    const { to, askId, terms } = letter;
    const limit = this.#venue.settings.wire.overflowLimitBytes;
    if (lane.pendingBytes > limit) throw backlogError(to.path, limit);
    const refusal = lane.pendingFrames === 0 ? undefined : this.#account.refusal(to, packet.length + ASK_BYTES);
    if (refusal !== undefined) {
      this.#drop(letter, refusal);
      return;
    }
    lane.send(packet, terms?.push ? NO_ASK : askId);
    this.#countHeld();
    if (terms?.push) this.#venue.asks.take(askId)?.resolve(undefined);
  }

  #bind(letter: Letter): true {
    const address = letter.to === this.#pool.address ? this.#leastBusyRoutee() : letter.to;
    const terms = letter.terms ?? new Terms();
    const host = this.#queue.hostSlots.indexOf(address.slot);
    terms.counted = true;
    // First, since the routee may begin on it before `forward` returns.
    this.#queue.assign(host);
    try {
      forward(this.#venue, { ...letter, terms }, { address, router: undefined });
    } catch (error) {
      this.#queue.unassign(host, 1);
      throw error;
    }
    return true;
  }

  #leastBusyRoutee(): Address {
    const { routees } = this.#pool;
    const loads = new Map(this.#queue.hostSlots.map((slot, host) => [slot, this.#queue.load(host)]));
    const least = Math.min(...loads.values());
    do this.#turn = (this.#turn + 1) % routees.length;
    while (loads.get(routees[this.#turn]!.slot) !== least);
    return routees[this.#turn]!;
  }

  #drop(letter: Letter, why: string): void {
    const dropped = { ...letter, to: this.#pool.address };
    const error = letter.askId !== NO_ASK && fullError(dropped, why);
    this.#venue.reports.deadLetter(envelopeFor(this.#venue, dropped), 'mailbox-full', error);
  }

  #refuseAsStopped(letter: Letter): void {
    this.#venue.reports.undeliverable(envelopeFor(this.#venue, letter), undefined);
  }
}

export function isAlive(venue: RoutingVenue, thread: number): boolean {
  venue.catchUp();
  return venue.isAlive(thread);
}
