import type { Feeder } from '../actor/affairs.js';
import type { Cell } from '../actor/cell.js';
import type { Child } from '../actor/child.js';
import { callOff } from '../actor/desk.js';
import { lastingAddress } from '../actor/entity-address.js';
import type { Envelope } from '../actor/envelope.js';
import { FIND_CHILD, isSystemMethod, PASSIVATE, READY, STOP_IN_TURN } from '../actor/method.js';

/** The argument of a stop that makes way for an activation on another member. */
export const EVICT = 'evict';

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
  /** Whether it was stopped in order to live on another member, where its waiting messages are to follow. */
  evicted = false;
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
    } else {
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

  /** Once it has begun to stop: the messages for its successor. */
  get bequest(): Bequest {
    return this.#bequest!;
  }

  /** It has stopped. */
  end(): void {
    for (const envelope of this.#stops ?? []) envelope.resolve(undefined);
  }

  // For the cell.

  offer(): void {
    if (this.#bequest === undefined && this.idle) this.#rest();
  }

  begins(cell: Cell, envelope: Envelope): void {
    if (!isSystemMethod(envelope.method) && !this.#keeper.admits(envelope)) {
      this.passivate();
      return;
    }
    if (isTick(envelope)) {
      // Slow timers can take turns and never leave the mailbox empty.
      if (!cell.engaged && cell.mailbox.every(isTick)) this.#rest();
      if (this.#bequest !== undefined) callOff(envelope);
      return;
    }
    const errand = envelope.terms?.errand;
    if (envelope.method === STOP_IN_TURN) {
      this.#answerAtEnd(envelope);
      this.#viable = true;
    }
    this.#judgeAttempt();
    if (!this.#viable && errand === undefined && !isSystemMethod(envelope.method)) this.#attempt = envelope;
    this.#used = true;
    this.#keeper.wakes(this);
  }

  uncount(): void {}

  remove(cell: Cell): void {
    this.#judgeAttempt();
    this.#bequest = { stashed: [], queued: [] };
    this.#stashedLeft = cell.affairs.mailbox?.stashed ?? 0;
    this.#keeper.stops(this);
    // Or a child that asks the entity would wait for a successor, which waits for that child.
    cell.affairs.children?.bar(cell.address.path);
  }

  inherits(envelope: Envelope): boolean {
    const { method, terms, status } = envelope;
    const forThisCell = isSystemMethod(method) ? method !== STOP_IN_TURN && method !== READY : terms?.errand;
    if (forThisCell || status === 'dead' || !this.#viable) return false;
    // A child's `ctx.parent` names this cell, by which nobody could find the message again.
    envelope.to = lastingAddress(envelope.to);
    this.#bequest![this.#stashedLeft-- > 0 ? 'stashed' : 'queued'].push(envelope);
    return true;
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
    if ((envelope.args as unknown[])[0] === EVICT) this.evicted = true;
    this.#stops ??= [];
    this.#stops.push(envelope);
  }
}

/** Of a timer or of the receive timeout. */
function isTick({ terms }: Envelope): boolean {
  const errand = terms?.errand;
  return errand !== undefined && !errand.accounted && errand.partOf === undefined;
}
