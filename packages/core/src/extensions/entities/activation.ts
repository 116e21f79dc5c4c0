import type { ActorCell, CellHooks } from '../../actor/actor-cell.js';
import { cancelSelfMessage } from '../../actor/self-message.js';
import type { Child } from '../../actor/supervision/child.js';
import type { DefaultBackoff } from '../../actor/supervision/default-backoff.js';
import { MemoryAccount } from '../../mailbox/memory-account.js';
import type { Envelope } from '../../protocol/envelope.js';
import { FIND_CHILD, FLUSH, PING, READY, STOP_IN_TURN, systemMethod } from '../../protocol/method.js';
import { entityAddress } from './entity-address.js';

/** Stops the entity's activation at once, if it has one, and is answered when that has stopped. */
export const PASSIVATE = systemMethod('passivate', 'stop');

/**
 * The first argument of a `PASSIVATE` or a `STOP_IN_TURN` that makes way for an activation on another member. The second
 * is the base path of the remote address that takes the waiting messages.
 */
export const EVICT = 'evict';

/** Where the waiting messages go, if this one is such a stop. */
export function evictionTarget({ method, args }: Envelope): string | undefined {
  return (method === STOP_IN_TURN || method === PASSIVATE) && args[0] === EVICT ? (args[1] as string) : undefined;
}

/** The supervisor that an activation belongs to. */
export interface ActivationListener {
  /** @param wasUsed whether it has had a message since the last such call, other than its own timers' ticks */
  activationIdle(activation: Activation, wasUsed: boolean): void;
  activationBusy(activation: Activation): void;
  activationStopping(activation: Activation): void;
  /** Whether a message may be handled now. If not, it has become a dead letter. */
  admits(envelope: Envelope): boolean;
}

/** The messages that wait for an entity's next activation, the oldest first. */
export interface PassivationBuffer {
  readonly stashed: Envelope[];
  readonly queued: Envelope[];
  readonly account: MemoryAccount;
}

/** What an activation that has failed passes on to the next. */
export interface FailureHistory {
  readonly backoff: DefaultBackoff;
  /** The method that failed last. */
  readonly method: string | undefined;
  /** When the next activation may start, by the system's clock. */
  readonly startsAt: number;
}

/** One period in which an entity is in memory: a cell, and once that begins to stop, the messages for the next. */
export class Activation implements CellHooks {
  /** By the system's clock. */
  idleSince = 0;
  // These two belong to the supervisor's `LruList`.
  older: Activation | undefined;
  newer: Activation | undefined;
  /** Whether its turn to be passivated came while it was busy. That still holds if it was only busy with a tick. */
  passivationDue = false;
  /** Defined once it is to move to another member: see `EVICT`. */
  forwardTo: string | undefined;
  /** That of the activation before it, until it fails itself. */
  failures: FailureHistory | undefined;
  failed = false;
  readonly #supervisor: ActivationListener;
  readonly #cell: ActorCell;
  readonly #child: Child;
  #wasUsed = true;
  /** Whether it has handled a message, or was stopped from outside. If neither, another activation would do no better. */
  #isViable = false;
  /** Until it is viable: the last message whose turn has come. One that was only stashed does not count as handled. */
  #attempt: Envelope | undefined;
  /** Defined from when it begins to stop. */
  #buffer: PassivationBuffer | undefined;
  /** How many stashed messages it has yet to adopt. They leave the mailbox first. */
  #stashedLeft = 0;
  /** The requests to stop, which are answered when it has. */
  #stopRequests: Envelope[] | undefined;

  constructor(supervisor: ActivationListener, cell: ActorCell, child: Child) {
    this.#supervisor = supervisor;
    this.#cell = cell;
    this.#child = child;
    cell.setHooks(this);
  }

  /** Undefined once it has begun to stop. */
  get cell(): ActorCell | undefined {
    return this.#buffer === undefined ? this.#cell : undefined;
  }

  get isIdle(): boolean {
    return this.#cell.isIdle && !this.#hasUnfinishedWork();
  }

  deliver(envelope: Envelope): void {
    const { method } = envelope;
    if (method === PASSIVATE) {
      this.#answerWhenStopped(envelope);
      this.passivate();
    } else if (this.#buffer === undefined || method === FIND_CHILD || method === PING) {
      this.#cell.deliver(envelope);
    } else if (envelope.status !== 'dead' && this.#buffer.account.admit(envelope)) {
      this.#buffer.queued.push(envelope);
    }
  }

  /** For a message from the stash of the activation before it. */
  restoreStashed(envelope: Envelope): void {
    this.#cell.ensureMailbox().restoreStashed(envelope);
  }

  passivate(): void {
    this.#isViable = true;
    this.#child.stop();
  }

  /** Once it has stopped: the messages for the next activation, whose mailbox accounts for them from now on. */
  takeBuffer(): PassivationBuffer {
    const buffer = this.#buffer!;
    for (const envelope of [...buffer.stashed, ...buffer.queued]) envelope.release();
    return buffer;
  }

  answerStopRequests(): void {
    for (const request of this.#stopRequests ?? []) request.resolve(undefined);
  }

  // The cell's hooks.

  onIdle(): void {
    if (this.#buffer !== undefined) return;
    if (this.#canMove() && this.#cell.isIdle) this.passivate();
    else if (this.isIdle) this.#reportIdle();
  }

  onDequeue(cell: ActorCell, envelope: Envelope): void {
    const { method } = envelope;
    // `TERMINATED` and a receive timeout run the program's code too.
    if (method !== STOP_IN_TURN && method !== FLUSH && !this.#supervisor.admits(envelope)) {
      this.passivate();
      return;
    }
    if (isTick(envelope)) {
      // Slow timers can take turns and never leave the mailbox empty, so a mailbox of ticks counts as idle.
      if (this.#canMove()) this.passivate();
      else if (!this.#hasUnfinishedWork() && cell.mailbox!.every(isTick)) this.#reportIdle();
      if (this.#buffer !== undefined) cancelSelfMessage(envelope);
      return;
    }
    if (method === STOP_IN_TURN) {
      this.#answerWhenStopped(envelope);
      this.#isViable = true;
      // A move should fail no ask. So this stop is skipped while background work is open, and `onIdle` stops it later.
      if (evictionTarget(envelope) !== undefined && !this.#canMove()) envelope.status = 'dead';
    }
    this.#judgeAttempt();
    if (!this.#isViable && envelope.self === undefined && !method.isSystem) this.#attempt = envelope;
    this.#wasUsed = true;
    this.#supervisor.activationBusy(this);
  }

  onStopping(cell: ActorCell): void {
    this.#judgeAttempt();
    this.#buffer = { stashed: [], queued: [], account: new MemoryAccount(cell.runtime.memory) };
    this.#stashedLeft = cell.mailbox?.stashed ?? 0;
    this.#supervisor.activationStopping(this);
    // Otherwise a child that asks the entity would wait for the next activation, which waits for that child.
    cell.children?.ancestorStopping(cell.path);
  }

  adopt(envelope: Envelope): boolean {
    const { method, self, status } = envelope;
    if (!this.#isViable && evictionTarget(envelope) !== undefined) {
      // A refusal would come at once, while its children and `postStop` still run.
      this.#answerWhenStopped(envelope);
      return true;
    }
    const isForThisCell = method.isSystem ? method !== STOP_IN_TURN && method !== READY : self !== undefined;
    if (isForThisCell || status === 'dead' || !this.#isViable) return false;
    // A child's `ctx.parent` has this cell's address, by which nobody could find the message again.
    envelope.to = entityAddress(this.#cell.runtime.slot, this.#cell.path);
    this.#buffer!.account.charge(envelope);
    this.#buffer![this.#stashedLeft-- > 0 ? 'stashed' : 'queued'].push(envelope);
    return true;
  }

  #hasUnfinishedWork(): boolean {
    return Boolean(this.#cell.mailbox?.stashed) || this.#cell.hasBackgroundWork;
  }

  /** Whether it is to move, and has no detached work, pipe or stream left. Its stash can follow it. */
  #canMove(): boolean {
    if (this.forwardTo === undefined || this.#cell.hasBackgroundWork) return false;
    return (
      this.#cell.mailbox?.every((each) => each.self === undefined || each.status === 'dead' || isTick(each)) ?? true
    );
  }

  #reportIdle(): void {
    const wasUsed = this.#wasUsed;
    this.#wasUsed = false;
    this.#isViable = true;
    this.#attempt = undefined;
    this.#supervisor.activationIdle(this, wasUsed);
  }

  #judgeAttempt(): void {
    if (this.#attempt !== undefined && this.#attempt.status !== 'queued') this.#isViable = true;
    this.#attempt = undefined;
  }

  #answerWhenStopped(request: Envelope): void {
    this.forwardTo ??= evictionTarget(request);
    this.#stopRequests ??= [];
    this.#stopRequests.push(request);
  }
}

/** Whether it comes from a timer or from the receive timeout. */
function isTick({ self }: Envelope): boolean {
  return self !== undefined && !self.reportable && self.stepOf === undefined;
}
