import type { Feeder } from '../actor/affairs.js';
import type { Cell } from '../actor/cell.js';
import type { Child } from '../actor/child.js';
import type { DefaultBackoff } from '../actor/default-backoff.js';
import { callOff } from '../actor/desk.js';
import { lastingAddress } from '../actor/entity-address.js';
import type { Envelope } from '../actor/envelope.js';
import { FIND_CHILD, FLUSH, isSystemMethod, PASSIVATE, READY, STOP_IN_TURN } from '../actor/method.js';
import { MemoryAccount } from '../mailbox/mailbox-memory.js';

/** The first argument of a stop that makes way for an activation on another member. The second is `forwardTo`. */
export const EVICT = 'evict';

/** Undefined unless the message is such a stop. */
export function forwardingOf({ method, args }: Envelope): string | undefined {
  if (method !== STOP_IN_TURN && method !== PASSIVATE) return undefined;
  const [reason, stem] = args as unknown[];
  return reason === EVICT ? (stem as string) : undefined;
}

/** Hears what becomes of an activation. */
export interface Keeper {
  /** It has nothing to do. `used`: it has had something since the last such call, other than its own timers' ticks. */
  rests(activation: Activation, used: boolean): void;
  wakes(activation: Activation): void;
  stops(activation: Activation): void;
  /** Whether a message may be handled now. If not, it is a dead letter. */
  admits(envelope: Envelope): boolean;
}

/** The messages that wait for an entity's next activation, the oldest first. */
export interface Bequest {
  readonly stashed: Envelope[];
  readonly queued: Envelope[];
  readonly account: MemoryAccount;
}

/** What an entity whose last activation failed passes on to the next. */
export interface Failures {
  readonly backoff: DefaultBackoff;
  /** The method that failed last. */
  readonly method: string | undefined;
  /** By the system's clock. */
  readonly startsAt: number;
}

/** One spell of an entity's life: a cell, and from when that begins to stop, the messages that wait for the next. */
export class Activation implements Feeder<Cell> {
  /** By the system's clock. */
  idleSince = 0;
  /** Owned by the list that it rests in. */
  older: Activation | undefined;
  newer: Activation | undefined;
  /** Whether its turn to be passivated came while it was busy. That stands, if it was only with a tick. */
  due = false;
  /** Defined once it is to live on another member: the stem of the foreign address that takes its waiting messages. */
  forwardTo: string | undefined;
  /** Its predecessor's, until it fails itself. */
  failures: Failures | undefined;
  failed = false;
  readonly #keeper: Keeper;
  readonly #cell: Cell;
  readonly #child: Child;
  #used = true;
  /** Whether it has got anywhere, or was stopped from outside. If neither, a successor would fare no better. */
  #viable = false;
  /** Until it is viable: the last message whose turn has come. One that was only stashed is no progress. */
  #attempt: Envelope | undefined;
  /** Defined from when it begins to stop. */
  #bequest: Bequest | undefined;
  /** How many stashed messages it has yet to inherit. They leave the mailbox first. */
  #stashedLeft = 0;
  /** The asks to answer when it has stopped. */
  #stops: Envelope[] | undefined;

  constructor(keeper: Keeper, cell: Cell, child: Child) {
    this.#keeper = keeper;
    this.#cell = cell;
    this.#child = child;
    cell.ownAffairs.feeder = this;
  }

  /** Undefined once it has begun to stop. */
  get cell(): Cell | undefined {
    return this.#bequest === undefined ? this.#cell : undefined;
  }

  get idle(): boolean {
    return this.#cell.free && !this.#cell.engaged;
  }

  deliver(envelope: Envelope): void {
    if (envelope.method === PASSIVATE) {
      this.#answerAtEnd(envelope);
      this.passivate();
    } else if (this.#bequest === undefined || envelope.method === FIND_CHILD) {
      this.#cell.deliver(envelope);
    } else if (envelope.status !== 'dead' && this.#bequest.account.admit(envelope)) {
      this.#bequest.queued.push(envelope);
    }
  }

  /** For a message from its predecessor's stash. */
  restore(envelope: Envelope): void {
    this.#cell.mailbox.restore(envelope);
  }

  passivate(): void {
    this.#viable = true;
    this.#child.stop();
  }

  /** Once it has stopped: the messages for its successor, whose mailbox accounts for them from now on. */
  takeBequest(): Bequest {
    const bequest = this.#bequest!;
    for (const envelope of [...bequest.stashed, ...bequest.queued]) envelope.release();
    return bequest;
  }

  /** It has stopped. */
  end(): void {
    for (const envelope of this.#stops ?? []) envelope.resolve(undefined);
  }

  // For the cell.

  offer(): void {
    if (this.#bequest !== undefined) return;
    if (this.#mayMove && this.#cell.free) this.passivate();
    else if (this.idle) this.#rest();
  }

  begins(cell: Cell, envelope: Envelope): void {
    const { method } = envelope;
    // A notice of termination and a receive timeout run the program's code too.
    if (method !== STOP_IN_TURN && method !== FLUSH && !this.#keeper.admits(envelope)) {
      this.passivate();
      return;
    }
    if (isTick(envelope)) {
      // Slow timers can take turns and never leave the mailbox empty.
      if (this.#mayMove) this.passivate();
      else if (!cell.engaged && cell.mailbox.every(isTick)) this.#rest();
      if (this.#bequest !== undefined) callOff(envelope);
      return;
    }
    const errand = envelope.terms?.errand;
    if (method === STOP_IN_TURN) {
      this.#answerAtEnd(envelope);
      this.#viable = true;
      // A move should fail no ask, so the cell passes this stop over, and `offer` makes up for it.
      if (forwardingOf(envelope) !== undefined && !this.#mayMove) envelope.status = 'dead';
    }
    this.#judgeAttempt();
    if (!this.#viable && errand === undefined && !isSystemMethod(method)) this.#attempt = envelope;
    this.#used = true;
    this.#keeper.wakes(this);
  }

  uncount(): void {}

  remove(cell: Cell): void {
    this.#judgeAttempt();
    this.#bequest = { stashed: [], queued: [], account: new MemoryAccount(cell.venue) };
    this.#stashedLeft = cell.affairs.mailbox?.stashed ?? 0;
    this.#keeper.stops(this);
    // Or a child that asks the entity would wait for a successor, which waits for that child.
    cell.affairs.children?.bar(cell.address.path);
  }

  inherits(envelope: Envelope): boolean {
    const { method, terms, status } = envelope;
    if (!this.#viable && forwardingOf(envelope) !== undefined) {
      // A refusal would come at once, while its children and `postStop` still run.
      this.#answerAtEnd(envelope);
      return true;
    }
    const forThisCell = isSystemMethod(method) ? method !== STOP_IN_TURN && method !== READY : terms?.errand;
    if (forThisCell || status === 'dead' || !this.#viable) return false;
    // A child's `ctx.parent` names this cell, by which nobody could find the message again.
    envelope.to = lastingAddress(envelope.to);
    this.#bequest!.account.charge(envelope);
    this.#bequest![this.#stashedLeft-- > 0 ? 'stashed' : 'queued'].push(envelope);
    return true;
  }

  /** Whether it is to move, and has no detached work, pipe or stream left. Its stash can follow it. */
  get #mayMove(): boolean {
    if (this.forwardTo === undefined) return false;
    const { affairs, standing, mailbox } = this.#cell;
    if (affairs.ties?.detaching || standing.incarnation?.engaged) return false;
    return mailbox.every((each) => each.terms?.errand === undefined || each.status === 'dead' || isTick(each));
  }

  #rest(): void {
    const used = this.#used;
    this.#used = false;
    this.#viable = true;
    this.#attempt = undefined;
    this.#keeper.rests(this, used);
  }

  #judgeAttempt(): void {
    if (this.#attempt !== undefined && this.#attempt.status !== 'queued') this.#viable = true;
    this.#attempt = undefined;
  }

  #answerAtEnd(envelope: Envelope): void {
    this.forwardTo ??= forwardingOf(envelope);
    this.#stops ??= [];
    this.#stops.push(envelope);
  }
}

/** Of a timer or of the receive timeout. */
function isTick({ terms }: Envelope): boolean {
  const errand = terms?.errand;
  return errand !== undefined && !errand.accounted && errand.partOf === undefined;
}
