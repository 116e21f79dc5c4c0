import { type Codec, MAX_OVERTAKES, type Packet } from '@corecast/wire';
import { backlogError } from '../../base/errors.js';
import { MemoryAccount } from '../../mailbox/memory-account.js';
import { dropAsFull, highWaterMark } from '../../mailbox/overflow.js';
import { WaitQueue } from '../../mailbox/wait-queue.js';
import { type Address, slotOf } from '../../protocol/address.js';
import { ASK_BYTES, type Envelope, NO_ASK } from '../../protocol/envelope.js';
import { FLUSH } from '../../protocol/method.js';
import type { Route } from '../../protocol/peer.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { ElasticSize } from './elastic-size.js';
import { cancelUnsent, copyArgs, readdress, refuseAsStopped, sendLate } from './forwarding.js';
import type { PoolPlan } from './plan.js';
import type { PoolQueue, QueueWriter } from './pool-queue.js';
import type { QueueFrames } from './queue-frames.js';
import type { RouterState } from './router-states.js';

export interface Pool {
  readonly address: Address;
  readonly plan: PoolPlan;
  readonly routees: readonly Address[];
  readonly elastic: ElasticSize | undefined;
}

/**
 * Puts one thread's messages into a pool's shared queue, where they wait for whichever routee is free first. A message
 * that is addressed to a routee already, or that cannot be written to shared memory, is *assigned* instead: it goes by
 * the link to one routee, and the queue only counts it.
 */
export class PoolProducer implements Route, RouterState {
  readonly #runtime: ThreadRuntime;
  readonly #pool: Pool;
  readonly #queue: PoolQueue;
  readonly #frames: QueueFrames;
  readonly #codec: Codec;
  /** Writes to this thread's segment of the queue. Undefined if other threads have all the segments. */
  readonly #writer: QueueWriter | undefined;
  /** For the frames that did not fit in the segment, and the pushes that wait. */
  readonly #account: MemoryAccount;
  /** The pushes that wait for room, by ask id. */
  readonly #pushes = new Map<number, Envelope>();
  readonly #pushOrder: WaitQueue<number>;
  #pushBytes = 0;
  #lastAssigned = 0;
  #flushedAt = -Infinity;
  /** No message that this thread has put in the queue is less urgent. */
  #highestPriority = 0;
  /** The priority of the last message that could not wait in the queue, and how many may yet be assigned to overtake it. */
  #lastAssignedPriority = -Infinity;
  #overtakesLeft = 0;

  constructor(runtime: ThreadRuntime, pool: Pool, queue: PoolQueue, frames: QueueFrames) {
    const { asks } = runtime;
    const { pushTimeoutMs } = pool.plan;
    this.#runtime = runtime;
    this.#pool = pool;
    this.#queue = queue;
    this.#frames = frames;
    this.#codec = runtime.codecs.forAll(queue.hostSlots);
    this.#account = new MemoryAccount(runtime.memory);
    this.#pushOrder = new WaitQueue(runtime.clock, pushTimeoutMs, (askId) => {
      this.#drop(this.#takePush(askId)!, `its queue stayed full for ${pushTimeoutMs} ms`);
    });
    // A pool ends with the thread that created it, which had no chance to say so.
    if (!runtime.isAlive(pool.address.creator)) queue.close();
    this.#writer = queue.openWriter((askId, taker) => {
      const ask = asks.get(askId);
      if (ask !== undefined) ask.taker = taker;
    });
  }

  send(envelope: Envelope): void {
    const { maxQueue } = this.#pool.plan;
    if (this.#queue.closed) refuseAsStopped(this.#runtime, envelope);
    else if (envelope.headers?.push) this.#push(envelope);
    else if (maxQueue === Infinity || envelope.method === FLUSH) this.#enqueue(envelope);
    // A map's ask waits for room as a push does, and its window limits how many wait.
    else if (envelope.headers?.mapped) this.#push(envelope);
    else if (!this.#enqueueWithin(maxQueue, envelope)) this.#drop(envelope, `${maxQueue} messages are waiting`);
    this.#pool.elastic?.grow();
  }

  cancel(askId: number): void {
    const runtime = this.#runtime;
    const push = this.#takePush(askId);
    const frame = push === undefined ? this.#writer?.takeBack(askId) : undefined;
    if (push !== undefined) cancelUnsent(runtime, push);
    else if (frame !== undefined) runtime.peers.local.cancel(this.#frames.envelopeOf(frame, this.#pool.address).askId);
    else this.#takerOf(askId)?.cancel(askId);
    this.#updateAccount();
  }

  credit(askId: number, items: number): void {
    this.#takerOf(askId)?.credit(askId, items);
  }

  lastProgress(askId: number): number | undefined {
    // This thread may have been blocked for so long that the routees have run out of work.
    this.poll();
    this.#writer?.collectTaken();
    const isTaken = this.#runtime.asks.get(askId)?.taker !== undefined;
    return isTaken ? undefined : Math.max(this.#queue.lastStartedAt(), this.#flushedAt);
  }

  get drained(): boolean {
    return !this.#writer?.pendingBytes && this.#pushes.size === 0;
  }

  poll(): void {
    if (this.#queue.closed) {
      this.refuseAll(undefined);
      return;
    }
    if (this.#writer?.flush()) {
      this.#runtime.peers.countQueuedFrame();
      this.#flushedAt = this.#runtime.clock.now();
    }
    this.#updateAccount();
    this.#admitPushes();
    this.#pool.elastic?.grow();
  }

  threadLost(slot: number): void {
    this.#writer?.collectTaken();
    if (slot === this.#pool.address.slot) this.#queue.close();
    this.#queue.wakeups.threadLost(slot);
    // The replacement may be idle already, and has to write off what this thread has since assigned to the dead one.
    this.#queue.alarmHost(slot);
  }

  /**
   * Makes dead letters of all that waits in the queue, whoever sent it, and of what this thread holds back. It reads
   * topology events, so it must not be called in the middle of a frame.
   */
  refuseAll(cause: unknown): void {
    const { address } = this.#pool;
    const runtime = this.#runtime;
    this.#frames.refuseAll(this.#queue, address, cause);
    for (const frame of this.#writer?.takeBackPending() ?? [])
      runtime.reporter.undeliverable(this.#frames.envelopeOf(frame, address), cause);
    for (const askId of this.#pushes.keys()) refuseAsStopped(runtime, this.#takePush(askId)!, cause);
    this.#updateAccount();
    // This may be the last chance to learn whose death would lose an answer.
    this.#writer?.collectTaken();
    this.#writer?.reportBacklog(0);
    this.#queue.offerRoom();
  }

  #takerOf(askId: number): Route | undefined {
    const runtime = this.#runtime;
    const ask = runtime.asks.get(askId);
    if (ask?.taker === undefined) this.#writer?.collectTaken();
    const taker = ask?.taker;
    return taker !== undefined && runtime.isAlive(taker) ? runtime.peers.at(slotOf(taker)) : undefined;
  }

  // Sending.

  #enqueue(envelope: Envelope): void {
    const writer = envelope.to === this.#pool.address ? this.#writer : undefined;
    if (writer === undefined || this.#mustOvertakeAssigned(envelope)) {
      this.#assign(envelope);
      return;
    }
    const packet = this.#frames.encode(this.#codec, envelope, writer.maxFrameBytes);
    const argsEnd = packet.length;
    if (packet.attachments.length === 0 && argsEnd <= writer.maxFrameBytes) this.#frames.complete(packet, envelope);
    if (packet.length > argsEnd && packet.length <= writer.maxFrameBytes) {
      this.#write(writer, packet, envelope);
    } else {
      packet.length = argsEnd;
      this.#assign(envelope, packet);
      this.#lastAssignedPriority = envelope.headers!.priority;
      this.#overtakesLeft = MAX_OVERTAKES * this.#queue.backlog;
    }
    this.#frames.recycle(packet);
  }

  /**
   * A routee empties its mailbox before it looks at the queue. So while less urgent messages wait in the mailboxes on every
   * thread, an urgent one has to join them to go first. It does not if any message waits in the queue, which would starve.
   * Those that join are a backlog themselves, so without a limit a busy pool might never balance again.
   */
  #mustOvertakeAssigned({ headers, method }: Envelope): boolean {
    const queue = this.#queue;
    if ((headers?.priority ?? 0) >= this.#lastAssignedPriority || method === FLUSH) return false;
    const isBlocked = queue.unassigned === 0 && queue.hostSlots.every((_, host) => queue.load(host) > 0);
    return isBlocked && this.#overtakesLeft-- > 0;
  }

  #write(writer: QueueWriter, packet: Packet, envelope: Envelope): void {
    const { to, askId, headers } = envelope;
    const limit = this.#runtime.settings.wire.overflowLimitBytes;
    if (writer.pendingBytes > limit) throw backlogError(to.path, limit);
    const refusal = writer.pendingFrames === 0 ? undefined : this.#account.refusal(to, packet.length + ASK_BYTES);
    if (refusal !== undefined) {
      this.#drop(envelope, refusal);
      return;
    }
    // A flush must follow all that was sent before it.
    const priority = envelope.method === FLUSH ? this.#highestPriority : (headers?.priority ?? 0);
    if (priority > this.#highestPriority) this.#highestPriority = priority;
    writer.send(packet, headers?.push ? NO_ASK : askId, priority);
    this.#updateAccount();
    if (headers?.push) this.#runtime.asks.receive(askId, 'result', undefined);
  }

  /** @param encoded its arguments, if they have been encoded */
  #assign(envelope: Envelope, encoded?: Packet): void {
    const address = envelope.to === this.#pool.address ? this.#leastBusyRoutee() : envelope.to;
    const host = this.#queue.hostSlots.indexOf(address.slot);
    envelope.ensureHeaders().counted = true;
    // It is counted first, since the routee may begin on it before the send returns.
    this.#queue.assign(host);
    readdress(this.#runtime, envelope, { address, route: undefined });
    try {
      const peer = this.#runtime.peers.at(address.slot);
      if (encoded === undefined) peer.send(envelope);
      else peer.sendEncoded(envelope, encoded);
    } catch (error) {
      this.#queue.unassign(host, 1);
      throw error;
    }
  }

  #leastBusyRoutee(): Address {
    const { routees, elastic } = this.#pool;
    const withRoom = elastic?.takeRoom();
    if (withRoom !== undefined) return routees[withRoom]!;
    const loads = new Map(this.#queue.hostSlots.map((slot, host) => [slot, this.#queue.load(host)]));
    const least = Math.min(...loads.values());
    const lastSlot = routees[this.#lastAssigned]!.slot;
    // The last thread has its caches warm and may still be polling, so it goes first if it has an idle routee.
    const staysOnThread = least < 0 && loads.get(lastSlot) === least;
    const fits = ({ slot }: Address): boolean => (staysOnThread ? slot === lastSlot : loads.get(slot) === least);
    do this.#lastAssigned = (this.#lastAssigned + 1) % routees.length;
    while (!fits(routees[this.#lastAssigned]!));
    return routees[this.#lastAssigned]!;
  }

  #drop(envelope: Envelope, why: string): void {
    envelope.to = this.#pool.address;
    dropAsFull(this.#runtime.reporter, this.#runtime.peers.local.accept(envelope), why);
  }

  // Limits.

  /** False means that `limit` messages are waiting, and that this one has not been sent. */
  #enqueueWithin(limit: number, envelope: Envelope): boolean {
    try {
      const hasRoom = this.#reserve(limit);
      if (hasRoom) this.#enqueue(envelope);
      // An idle host may have messages counted against it that it never got, and then puts the count right. A push that
      // waits must not wake it again at each alarm, or the two threads would wake each other without end.
      else this.#queue.wakeups.offerWork();
      return hasRoom;
    } finally {
      this.#writer?.reportBacklog(0);
    }
  }

  /** Counts one more message before it looks, so that of two senders who race for the last place only one gets it. */
  #reserve(limit: number): boolean {
    const { address, plan, elastic } = this.#pool;
    this.#writer?.reportBacklog(1);
    const backlog = this.#queue.backlog + (this.#writer === undefined ? 1 : 0) - (elastic?.spareRoom ?? 0);
    if (backlog === highWaterMark(plan.maxQueue)) this.#runtime.reporter.highWater(address, backlog, plan.maxQueue);
    return backlog <= limit;
  }

  #push(envelope: Envelope): void {
    const isNext = this.#pushes.size === 0 && !this.#isWindowFull();
    if (isNext && this.#enqueueWithin(this.#pool.plan.pushLimit, envelope)) return;
    // Only the owner of a segment is told when there is room.
    if (this.#writer === undefined) {
      this.#assign(envelope);
      return;
    }
    copyArgs(this.#codec, envelope);
    envelope.argsBytes = this.#codec.lastBytes;
    const refusal = this.#account.refusal(envelope.to, envelope.bytes);
    if (refusal !== undefined) {
      this.#drop(envelope, refusal);
      return;
    }
    this.#pushes.set(envelope.askId, envelope);
    this.#pushOrder.add(envelope.askId);
    this.#pushBytes += envelope.bytes;
    this.#updateAccount();
    this.#admitPushes();
  }

  #isWindowFull(): boolean {
    return (this.#writer?.pendingBytes ?? 0) >= this.#pool.plan.pushLimitBytes;
  }

  #admitPushes(): void {
    if (this.#pushes.size === 0) return;
    this.#writer!.wantRoom();
    while (this.#pushes.size > 0 && !this.#isWindowFull() && this.#reserve(this.#pool.plan.pushLimit)) {
      sendLate(this.#runtime, this.#takePush(this.#pushOrder.shift())!, (envelope) => this.#enqueue(envelope));
    }
    this.#writer!.reportBacklog(0);
  }

  #takePush(askId: number): Envelope | undefined {
    const push = this.#pushes.get(askId);
    this.#pushes.delete(askId);
    this.#pushOrder.delete(askId);
    this.#pushBytes -= push?.bytes ?? 0;
    this.#updateAccount();
    this.#runtime.queue.wake();
    return push;
  }

  /** Each pending frame is charged as an ask, since the writer does not tell asks from tells. */
  #updateAccount(): void {
    const writer = this.#writer;
    if (writer === undefined || writer.pendingFrames + this.#pushes.size + this.#account.bytes === 0) return;
    const bytes = writer.pendingBytes + writer.pendingFrames * ASK_BYTES + this.#pushBytes;
    this.#account.resize(this.#pool.address, bytes, writer.pendingFrames + this.#pushes.size);
  }
}
