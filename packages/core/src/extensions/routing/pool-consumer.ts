import type { ActorCell, CellHooks } from '../../actor/actor-cell.js';
import type { Searcher } from '../../dispatch/run-queue.js';
import type { Address } from '../../protocol/address.js';
import type { Envelope } from '../../protocol/envelope.js';
import type { Props } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { BatchRunner } from './batch-runner.js';
import { BatchTime } from './batch-time.js';
import { HostBalance } from './host-balance.js';
import { IdleRoutees } from './idle-routees.js';
import { MOST_CALLS } from './plan.js';
import type { PoolQueue } from './pool-queue.js';
import type { QueueFrames } from './queue-frames.js';
import type { RouterState } from './router-states.js';
import { Standby } from './standby.js';

/** A guess: soon enough that few messages are refused for a count that is too high, and rare enough to cost nothing. */
const RECHECK_MS = 5;

/**
 * Takes a pool's messages from the shared queue for its routees on one thread. It takes turns like an actor, and takes a
 * message only at the moment when a routee can begin on it, so that none waits here that another thread could be handling.
 */
export class PoolConsumer implements Searcher, CellHooks, RouterState {
  scheduled = false;
  readonly drained = true;
  readonly #runtime: ThreadRuntime;
  readonly #pool: Address;
  readonly #queue: PoolQueue;
  readonly #frames: QueueFrames;
  /** This thread's index among those that run the pool's routees. */
  readonly #host: number;
  readonly #onEmpty: () => void;
  readonly #routees = new Set<ActorCell>();
  /** One that has been restarted since is removed when its turn comes. */
  readonly #idle: IdleRoutees;
  readonly #standby: Standby;
  readonly #batchTime = new BatchTime();
  readonly #concurrency: number;
  /** Undefined if a routee takes one call at a time. */
  readonly #balance: HostBalance | undefined;
  /** The messages that have been taken from the queue, and that no routee could begin on at once. */
  readonly #takenEarly = new WeakSet<Envelope>();
  #isPaused = false;
  #recheckDue = false;
  /** False if this host's bit is known to be clear. Its predecessor may have left it set. */
  #wantsWork = true;

  /** @param onEmpty is called when its last routee begins to stop */
  constructor(
    runtime: ThreadRuntime,
    routeeProps: Props,
    queue: PoolQueue,
    frames: QueueFrames,
    isElastic: boolean,
    onEmpty: () => void,
  ) {
    this.#runtime = runtime;
    this.#pool = routeeProps.parent!;
    this.#queue = queue;
    this.#frames = frames;
    this.#host = queue.hostSlots.indexOf(runtime.slot);
    this.#idle = new IdleRoutees(isElastic);
    this.#onEmpty = onEmpty;
    this.#standby = new Standby(runtime, queue, this.#host);
    this.#concurrency = Math.min(routeeProps.calls.concurrency, MOST_CALLS);
    if (this.#concurrency > 1) this.#balance = new HostBalance(runtime, queue, () => this.poll());
    this.#forgetDeadProducersSoon();
    queue.setIdle(this.#host, 0);
    queue.wakeups.endSearch(this.#host);
  }

  add(routee: ActorCell): void {
    routee.setHooks(this);
    this.#routees.add(routee);
  }

  /** While it is paused its routees count as busy, and the other threads take the queue's messages. */
  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#runtime.queue.interruptSearch();
    for (const routee of this.#routees) this.onIdle(routee);
  }

  // Its own turns.

  get runnable(): boolean {
    return this.#mayTake() && this.#queue.seemsToHaveWork;
  }

  #mayTake(): boolean {
    return this.#idle.size > 0 && !this.#standby.isOn && (this.#balance === undefined || !this.#leavesToOthers());
  }

  #leavesToOthers(): boolean {
    const room = this.#room();
    return this.#balance!.leavesToOthers(this.#routees.size * this.#concurrency - room, room);
  }

  /** How many calls this thread's routees could begin on. */
  #room(): number {
    if (this.#balance === undefined || this.#isPaused) return this.#idle.size;
    let room = 0;
    for (const routee of this.#routees) if (routee.isRunning) room += this.#concurrency - routee.callsInProgress;
    return room;
  }

  step(): void {
    if (!this.runnable) return;
    const routee = this.#idle.first!;
    const { isIdle } = routee;
    const frame = isIdle ? this.#frames.take(this.#queue) : undefined;
    if (frame !== undefined || !isIdle) this.#markBusy(routee);
    this.#queue.offerRoom();
    if (frame === undefined) return;
    const envelope = this.#frames.envelopeOf(frame, routee.address);
    routee.handleNow(envelope);
    if (envelope.status === 'queued') this.#takenEarly.add(envelope);
  }

  sampleStep(): void {
    const { clock } = this.#runtime;
    const idleBefore = this.#idle.size;
    const startedAt = clock.now();
    this.step();
    this.#standby.record(this.#idle.size < idleBefore ? Infinity : clock.now() - startedAt);
  }

  becameIdle(): void {
    if (this.#idle.size === 0) return;
    this.#queue.setIdle(this.#host, this.#room());
    if (!this.#standby.isOn && this.#standby.wouldHelp) this.#standby.begin(() => this.poll());
    this.#setWantsWork(!this.#standby.isOn);
    if (this.#standby.isOn) return;
    this.#runtime.queue.offerSearch(this);
    this.#scheduleIfWork();
    if (this.#idle.size === this.#routees.size) this.#writeOffAssigned();
  }

  poll(): void {
    // A thread that was slow to hear of the death of this one's predecessor may have cleared the count.
    this.#queue.setIdle(this.#host, this.#room());
    if (!this.#scheduleIfWork()) this.#runtime.queue.schedule(this);
  }

  /** The look at the queue that must follow each change to how this thread is woken. */
  #scheduleIfWork(): boolean {
    if (this.#idle.size === 0) return false;
    if (!this.#hasWork()) {
      this.#balance?.reset();
      return false;
    }
    if (!this.runnable) {
      if (this.#balance !== undefined) this.#offerToOthers();
      return false;
    }
    const { queue } = this.#runtime;
    // A sender may count on this thread, which has something else to do first.
    if (!queue.empty) this.#queue.wakeups.offerWork();
    queue.schedule(this);
    return true;
  }

  /** This host must not be the one that is woken, but must hear of later messages. */
  #offerToOthers(): void {
    this.#setWantsWork(false);
    this.#queue.wakeups.offerWork();
    this.#setWantsWork(true);
    this.#balance!.awaitOthers();
  }

  #hasWork(): boolean {
    return this.#queue.seemsToHaveWork || this.#queue.hasWork;
  }

  // Searching.

  search(): boolean {
    return this.#mayTake() && this.#queue.wakeups.search(this.#host);
  }

  pauseSearch(): boolean {
    this.#queue.wakeups.pause(this.#host);
    return !this.#hasWork() || !this.runnable;
  }

  endSearch(): void {
    this.#queue.wakeups.endSearch(this.#host);
    this.#scheduleIfWork();
  }

  // Its routees' turns.

  onIdle(routee: ActorCell): void {
    if (!routee.isIdle || this.#isPaused) {
      this.#markBusy(routee);
    } else if (this.#idle.add(routee) || this.#balance !== undefined) {
      // It is not counted as idle yet, since the consumer's turn may give it the next message at once.
      this.#runtime.queue.schedule(this);
    }
  }

  onDequeue(routee: ActorCell, envelope: Envelope): void {
    this.#markBusy(routee);
    this.onDropped(envelope);
    this.onProgress();
    if (envelope.status !== 'queued' || envelope.replyTo instanceof BatchRunner) return;
    if (envelope.headers?.batch) new BatchRunner(routee, envelope, this.#queue, this.#batchTime);
    else this.#batchTime.interrupt();
  }

  onProgress(): void {
    // Senders read the word beside the thread's record, so writing that each time would cost them a cache miss.
    this.#queue.recordStart(this.#host, this.#runtime.recordActive(1));
  }

  /** An assigned message no longer counts towards `maxQueue`. */
  onDropped({ headers }: Envelope): void {
    if (!headers?.counted) return;
    headers.counted = false;
    this.#unassign(1);
  }

  onStopping(routee: ActorCell): void {
    this.#markBusy(routee);
    routee.setHooks(undefined);
    this.#routees.delete(routee);
    if (this.#routees.size === 0) this.#onEmpty();
  }

  adopt({ replyTo }: Envelope): boolean {
    return replyTo instanceof BatchRunner && replyTo.giveBack();
  }

  /** The sender of a message from the queue knows only the thread that has taken it. */
  isBoundToThread(envelope: Envelope): boolean {
    return envelope.replyTo instanceof BatchRunner || this.#takenEarly.has(envelope);
  }

  get hasWork(): boolean {
    return this.#queue.hasWork;
  }

  /** This thread may be about to compute for long, so the other threads are woken for what is left. */
  #markBusy(routee: ActorCell): void {
    if (!this.#idle.delete(routee) && this.#balance === undefined) return;
    this.#queue.setIdle(this.#host, this.#room());
    if (this.#idle.size === 0) this.#setWantsWork(false);
    if (this.#hasWork()) this.#queue.wakeups.offerWork();
  }

  #setWantsWork(wants: boolean): void {
    if (wants || this.#wantsWork) this.#queue.wakeups.wantWork(this.#host, wants);
    this.#wantsWork = wants;
  }

  // Counts that a lost message or a lost thread has left behind.

  threadLost(slot: number): void {
    const host = this.#queue.hostSlots.indexOf(slot);
    if (host >= 0) {
      this.#queue.setIdle(host, 0);
      this.#queue.wakeups.threadLost(slot);
      this.poll();
    }
    // The replacement may have counted its idle routees already, and must do so again.
    this.#queue.alarmHost(slot);
    this.#forgetDeadProducersSoon();
    if (slot !== this.#pool.slot) return;
    // The pool has gone with its thread, and so may the senders of what waits.
    this.#queue.close();
    this.#runtime.queue.defer(() => this.#frames.refuseAll(this.#queue, this.#pool, undefined));
  }

  /** It is deferred, since topology events cannot be read in the middle of a frame. */
  #forgetDeadProducersSoon(): void {
    this.#runtime.queue.defer(() => this.#queue.forgetDeadWriters());
  }

  /** What is still assigned while every routee is idle was dropped on its way, or lost with this thread's predecessor. */
  #writeOffAssigned(): void {
    const assigned = this.#queue.assignedWhenIdle(this.#host);
    if (assigned === 0 || !this.#idle.every((routee) => routee.isIdle)) return;
    if (this.#runtime.peers.poller.drained) {
      this.#unassign(assigned);
      return;
    }
    if (this.#recheckDue) return;
    // What is unread may be for other actors, and then nothing else would give this consumer another turn.
    this.#recheckDue = true;
    this.#runtime.clock.after(RECHECK_MS, () => {
      this.#recheckDue = false;
      this.poll();
    });
  }

  #unassign(messages: number): void {
    this.#queue.unassign(this.#host, messages);
    this.#queue.offerRoom();
  }
}
