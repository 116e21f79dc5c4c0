/**
 * The lasting part of an actor, and the state machine that replaces its instance.
 *
 *            turn             hook done             throws
 *   new ───────────► starting ─────────► running ───────────► failed ──┐
 *    ▲                  │                  ▲ ▲      resume      │ ▲     │ restart (also from starting
 *    │                  │                  │ └──────────────────┘ │     │ and running, for a sibling's
 *    │                  └── hook throws ───┼──────────────────────┘     ▼ or the parent's sake)
 *    └──────────── backoff ────────────────┴──────────────────────  restarting
 *
 *   any phase ── stop ──► stopping ──► closing ──► stopped
 *
 * Only a running cell takes messages. A signal changes the phase at once but never calls the program's code on the
 * signaller's stack: that happens in a later turn, or in the sequences `retire` and `#shutDown`.
 */

import type { Runnable } from '../dispatch/run-queue.js';
import { startFailure } from '../errors.js';
import type { LoadShedder } from '../mailbox/load-shedder.js';
import { isWithin } from '../path.js';
import type { Message } from './actor.js';
import type { Address } from './address.js';
import type { Trouble } from './affairs.js';
import type { Blueprint } from './blueprint.js';
import type { FamilyVenue } from './child.js';
import type { Supervisor } from './children.js';
import type { RestartWait } from './default-backoff.js';
import { retire, stopChildrenForRestart, windDown } from './endings.js';
import { Envelope, NO_ASK, Terms } from './envelope.js';
import { type FailureOrigin, OriginTracker } from './failure-origin.js';
import { Household } from './household.js';
import { Incarnation, type OwnedContext, type Owner } from './incarnation.js';
import { FIND_CHILD, FLUSH, isSystemMethod, READY, SELF, STOP_IN_TURN, TERMINATED } from './method.js';
import type { Cause, Signal } from './protocol.js';
import type { Watches } from './watches.js';

export interface CellVenue extends FamilyVenue {
  readonly watches: Watches;
  readonly shedder: LoadShedder;
  contextFor(cell: Cell, incarnation: Incarnation): OwnedContext;
  /** Takes a stopped cell out of the thread's directory. */
  forget(cell: Cell, cause: unknown): void;
}

/** `closing` is the end of a stop, from when the children are stopped and no more can be spawned. */
type Phase = 'new' | 'starting' | 'running' | 'failed' | 'restarting' | 'stopping' | 'closing' | 'stopped';

export class Cell extends Household<CellVenue, Cell> implements Runnable, Owner, Supervisor {
  scheduled = false;
  #phase: Phase = 'new';
  #incarnation: Incarnation | undefined;

  constructor(venue: CellVenue, serial: number, blueprint: Blueprint, reborn?: Cause) {
    super(venue, serial, blueprint);
    if (reborn !== undefined) this.ownAffairs.trouble = { cause: reborn };
  }

  /** Once it has stopped, others may go on using the refs that it held. */
  get barredBy(): string | undefined {
    return this.#phase === 'stopped' ? undefined : this.affairs.barredBy;
  }

  get spawns(): boolean {
    return this.#phase !== 'closing' && this.#phase !== 'stopped';
  }

  get decider(): Incarnation | undefined {
    return this.#phase !== 'failed' && this.#incarnation?.supervises ? this.#incarnation : undefined;
  }

  /** For those who watch. */
  get standing(): { readonly phase: Phase | 'remote'; readonly incarnation: Incarnation | undefined } {
    return { phase: this.#phase, incarnation: this.#incarnation };
  }

  contextFor(incarnation: Incarnation): OwnedContext {
    return this.venue.contextFor(this, incarnation);
  }

  // Messages.

  deliver(envelope: Envelope): void {
    if (envelope.method === FIND_CHILD) {
      const [name] = envelope.args as [string];
      envelope.resolve(name === SELF ? true : this.affairs.children?.get(name)?.ref);
    } else if (envelope.method === READY) {
      this.#answerReady(envelope);
    } else if (this.#phase !== 'running' && (this.#phase === 'stopping' || !this.spawns)) {
      this.venue.reports.undeliverable(envelope, this.affairs.trouble?.cause?.error);
    } else {
      this.enqueue(envelope);
      if (this.#phase === 'restarting') this.affairs.trouble!.onMail?.();
      this.venue.queue.schedule(this);
    }
  }

  get runnable(): boolean {
    if (this.#phase !== 'running') return this.#phase === 'new';
    if (this.#incarnation!.busy) return false;
    const { children, held, mailbox } = this.affairs;
    if (children?.hasEscalation) return true;
    if (held) return false;
    return this.last === undefined ? mailbox?.hasNext === true : Array.isArray(this.last.next!.args);
  }

  /** Whether it could take a message at once, and has none. */
  get free(): boolean {
    const { held, mailbox } = this.affairs;
    if (this.#phase !== 'running' || held || this.#incarnation!.busy) return false;
    return this.last === undefined && !mailbox?.length && !this.runnable;
  }

  /** Whether it has anything stashed, or under way outside a handler. */
  get engaged(): boolean {
    const { mailbox, ties } = this.affairs;
    return Boolean(mailbox?.stashed || ties?.detaching || this.#incarnation?.engaged);
  }

  rest(): void {
    this.affairs.feeder?.offer(this);
  }

  step(): void {
    if (this.#phase === 'new') this.#start(this.affairs.trouble?.cause);
    else if (this.affairs.children?.hasEscalation) this.#takeEscalation();
    else this.#take(this.dequeue());
  }

  #take(envelope: Envelope): void {
    const { feeder, mailbox, origins } = this.affairs;
    feeder?.begins(this, envelope);
    if (envelope.status === 'dead' || mailbox?.passes(envelope, this.#incarnation!) === false) return;
    if (envelope.terms !== undefined && this.#sheds(envelope)) return;
    if (isSystemMethod(envelope.method) && !this.#isForInstance(envelope)) return;
    origins?.begins(envelope);
    this.#incarnation!.handle(envelope);
  }

  #sheds(envelope: Envelope): boolean {
    if (envelope.terms!.deadline === Infinity) return false;
    const { shedder, queue } = this.venue;
    const backlog = this.queued > 0 || this.affairs.feeder?.hasWork === true;
    return !shedder.admits(this, envelope, backlog ? 'actor' : queue.contended ? 'thread' : undefined);
  }

  /** The asker has given up on a message that waited. */
  withdraw(envelope: Envelope): void {
    this.mailbox.withdraw(envelope);
    if (envelope.terms !== undefined) this.venue.shedder.givenUp(this, envelope);
    this.reconsider();
  }

  /** When the queue that the envelope waits in last moved. One that only waits for the thread's turn is moving. */
  lastProgress(envelope: Envelope): number {
    if (this.affairs.mailbox?.stashes(envelope)) return envelope.since ?? -Infinity;
    if (this.runnable) return this.venue.clock.now();
    const [awaitingSince, pausedSince] = [this.#incarnation?.awaitingSince, this.first?.since];
    return (this.#phase === 'running' ? (awaitingSince ?? pausedSince) : (pausedSince ?? awaitingSince)) ?? -Infinity;
  }

  /** Noted on the next message, so that an actor that keeps failing before it gets to that does not seem to move. */
  #notePause(): void {
    const { first } = this;
    if (first !== undefined) first.since ??= this.venue.clock.now();
  }

  #isForInstance(envelope: Envelope): boolean {
    if (envelope.method === STOP_IN_TURN) this.#stop(undefined, false);
    else if (envelope.method === FLUSH) envelope.resolve(undefined);
    else return envelope.method !== TERMINATED || this.ties.takeNotice(envelope);
    return false;
  }

  /** Handles, on the caller's stack, what can be handled of the messages queued so far. */
  runNow(): void {
    if (this.#phase === 'new') this.step();
    for (let left = this.mailbox.length; left > 0 && this.runnable; left--) this.step();
  }

  reconsider(): void {
    this.venue.queue.schedule(this);
  }

  detached(envelope: Envelope, promise: PromiseLike<unknown>): void {
    envelope.since = this.venue.clock.now();
    this.ties.detach(envelope, promise);
  }

  notifyTerminated(address: Address, cause: unknown): void {
    const { address: own, venue } = this;
    const postmark = venue.escort.ownPostmark(own, TERMINATED);
    let terms: Terms | undefined = postmark && Object.assign(new Terms(), { postmark });
    terms = this.affairs.origins?.mark(TERMINATED, terms) ?? terms;
    this.deliver(new Envelope(own, TERMINATED, [venue.refTo(address), cause], NO_ASK, undefined, terms));
  }

  // Signals.

  signal(signal: Signal, payload: unknown, fromSlot: number): void {
    switch (signal.kind) {
      case 'stop':
        this.#stop(payload === undefined ? undefined : { error: payload }, fromSlot === this.parent?.slot);
        break;
      case 'restart':
        this.ownAffairs.restartSignals++;
        this.#restart(payload, signal);
        break;
      case 'resume':
        this.#resume();
        break;
      case 'escalated':
        if (this.#phase === 'failed') this.affairs.trouble!.escalated = true;
        this.#refuseReady();
        break;
      case 'hold':
        this.#hold(signal.held);
        break;
      case 'bar':
        this.#bar(signal.path);
        break;
      case 'watch':
        this.ties.watchedFrom(fromSlot);
        break;
    }
  }

  #hold(held: boolean): void {
    if (held) this.#notePause();
    this.ownAffairs.held = held;
    this.venue.queue.schedule(this);
    if (this.affairs.children === undefined) return;
    // Deferred, so that a deep tree does not make a deep stack.
    this.venue.queue.defer(() => {
      if (this.#phase === 'running' || this.#phase === 'starting') this.children.hold(this.affairs.held);
    });
  }

  #bar(path: string): void {
    if (this.barredBy !== undefined && isWithin(path, this.barredBy)) return;
    this.ownAffairs.barredBy = path;
    this.venue.queue.defer(() => {
      if (this.#incarnation?.busy) this.venue.asks.rejectBarred();
      this.affairs.children?.bar(path);
    });
  }

  // Starting.

  #start(restart: Cause | undefined): void {
    if (this.#phase === 'new') this.#phase = 'starting';
    if (restart !== undefined) {
      this.meter.countRestart();
      this.ownAffairs.origins = new OriginTracker(this.affairs.trouble?.message?.method, this.queued > 0, false);
    }
    this.affairs.mailbox?.hold();
    this.#incarnation = new Incarnation(this);
    this.#incarnation.start(this.blueprint, restart);
  }

  started(): void {
    if (this.#phase === 'starting') {
      this.affairs.children?.restartSurvivors(this.affairs.trouble?.cause?.error);
      this.#run();
      // Not left to the end of the turn: whoever hears that a routee is ready counts on its being idle.
      this.rest();
    }
    this.affairs.ties?.answerReady();
  }

  #run(): void {
    this.#phase = 'running';
    if (this.affairs.trouble !== undefined) this.ownAffairs.trouble = undefined;
    this.#releaseChildren();
    this.affairs.children?.decideSoon();
    this.venue.queue.schedule(this);
  }

  /** Not between two escalations, or n of them would signal n children each. */
  #releaseChildren(): void {
    const { children, held } = this.affairs;
    children?.hold(held || children.hasEscalation);
  }

  #answerReady(envelope: Envelope): void {
    if (this.#incarnation?.status === 'started') envelope.resolve(undefined);
    else this.ties.awaitReady(envelope);
    if (this.affairs.trouble?.escalated) this.#refuseReady();
  }

  /** Waits for the parent's decision, so that the name is free by then if the decision is to stop. */
  #refuseReady(): void {
    if (this.#incarnation?.status === 'broken') this.affairs.ties?.refuseReady(this.affairs.trouble?.cause?.error);
  }

  // Failing.

  startFailed(cause: unknown): void {
    const error = startFailure(this.address.path, cause);
    this.venue.reports.failure(this, error);
    if (this.#phase === 'starting') this.#fail({ cause: { error } }, 'start');
    else if (this.#phase === 'stopping') this.ownAffairs.trouble ??= { cause: { error } };
  }

  handlerFailed(error: unknown, message: Message): void {
    this.venue.reports.failure(this, error, message.method);
    if (this.#phase !== 'running') return;
    this.#fail({ cause: { error }, message }, this.affairs.origins?.handlerFailed());
  }

  escalationPending(): void {
    this.venue.queue.schedule(this);
  }

  #takeEscalation(): void {
    const child = this.children.takeEscalation();
    if (child === undefined) this.#releaseChildren();
    else
      this.#fail({ cause: { error: child.error }, escalatedBy: child }, this.affairs.origins?.escalated(child.origin));
  }

  #fail(trouble: Trouble, origin: FailureOrigin = 'caller'): void {
    this.#notePause();
    this.#phase = 'failed';
    this.ownAffairs.trouble = trouble;
    this.affairs.children?.hold(true);
    const { creator, serial } = this.address;
    const note = { kind: 'failed', creator, serial, restarts: this.affairs.restartSignals, origin } as const;
    if (this.parent !== undefined) this.venue.peers.note(this.parent.slot, note, trouble.cause!.error);
  }

  #resume(): void {
    if (this.#phase !== 'failed') return;
    const { escalatedBy } = this.affairs.trouble!;
    if (escalatedBy?.state === 'escalated') escalatedBy.resume();
    this.#run();
  }

  // Restarting.

  #restart(error: unknown, { delayMs, idleMs = 0 }: RestartWait): void {
    if (this.#phase !== 'starting' && this.#phase !== 'running' && this.#phase !== 'failed') return;
    this.#refuseReady();
    // The error as it was thrown here, rather than the copy that came back from the parent.
    const cause = this.#phase === 'failed' ? this.affairs.trouble!.cause! : { error };
    const trouble: Trouble = { cause, message: this.affairs.trouble?.message };
    this.#notePause();
    this.#phase = 'restarting';
    this.ownAffairs.trouble = trouble;
    this.affairs.origins?.disturb();
    trouble.retired = new Promise((resolve) => {
      this.#sequence(async () => {
        await retire(this, this.#incarnation!, cause.error, trouble.message);
        // A pool's queue and surviving children have mail of their own, which could not end the wait.
        const idle = idleMs > 0 && this.queued === 0 && !this.affairs.feeder && !this.affairs.children?.size;
        if (this.#phase === 'restarting') this.#renewAfter(trouble, idle ? idleMs : delayMs, idle);
        resolve();
      });
    });
  }

  /** For a cell that has had no turn yet. Its messages wait. */
  delayStart(ms: number): void {
    this.#phase = 'restarting';
    this.ownAffairs.trouble = {};
    this.#renewAfter(this.affairs.trouble!, ms, false);
  }

  #renewAfter(trouble: Trouble, ms: number, untilMail: boolean): void {
    const renew = (): void => {
      trouble.cancelBackoff?.();
      this.#phase = 'new';
      this.venue.queue.schedule(this);
    };
    if (untilMail) trouble.onMail = renew;
    if (ms > 0) trouble.cancelBackoff = this.venue.clock.after(ms, renew);
    else renew();
  }

  stopChildrenForRestart(): Promise<void> {
    return stopChildrenForRestart(this);
  }

  // Stopping.

  #stop(cause: Cause | undefined, parentKnows: boolean): void {
    if (this.#phase === 'stopping' || !this.spawns) return;
    if (!parentKnows) this.#tellParent('stopping', undefined);
    const before = this.affairs.trouble;
    const trouble = this.#phase === 'failed' ? { cause: before!.cause } : cause && { cause };
    if (trouble !== before) this.ownAffairs.trouble = trouble;
    before?.cancelBackoff?.();
    this.#phase = 'stopping';
    const { feeder, mailbox } = this.affairs;
    feeder?.remove(this);
    if (this.last ?? mailbox)
      for (const each of this.mailbox.empty()) if (!feeder?.inherits?.(each)) this.deliver(each);
    this.#sequence(() => this.#shutDown(before));
  }

  /** It awaits only what is in progress, so an actor with nothing to wait for ends in one go. */
  async #shutDown(before: Trouble | undefined): Promise<void> {
    // An actor that is stopped right after its spawn still starts, so that its hooks do not depend on timing.
    if (this.#incarnation === undefined) this.#start(before?.cause);
    if (before?.retired) await before.retired;
    const incarnation = this.#incarnation!;
    const handlerEnded = windDown(this, incarnation);
    if (handlerEnded) await handlerEnded;
    if (this.#phase === 'stopping') this.#phase = 'closing';
    this.affairs.children?.stopAll();
    const childrenStopped = this.affairs.children?.whenStopped();
    if (childrenStopped) await childrenStopped;
    const hookEnded = incarnation.status === 'started' && incarnation.postStop();
    if (hookEnded) await hookEnded;
    incarnation.end();
    // Unless it has been abandoned meanwhile.
    if (this.#phase === 'closing') this.#vanish();
  }

  #vanish(): void {
    const cause = this.affairs.trouble?.cause?.error;
    this.#phase = 'stopped';
    this.venue.forget(this, cause);
    this.#tellParent('terminated', cause);
    this.affairs.ties?.sever(cause);
  }

  #tellParent(kind: 'stopping' | 'terminated', cause: unknown): void {
    const { parent, creator } = this.blueprint.pedigree;
    if (parent !== undefined) this.venue.peers.note(parent.slot, { kind, creator, serial: this.serial }, cause);
  }

  /** Runs on a stack of its own, and keeps the thread from counting as idle until it is done. */
  #sequence(steps: () => Promise<void>): void {
    this.venue.queue.defer(() => {
      if (this.#phase === 'stopped') return;
      const done = steps();
      if ((this.#phase as Phase) !== 'stopped') this.venue.queue.beginUntil(done);
    });
  }

  /** For a thread that ends with actors still on it. */
  abandon(): void {
    this.#phase = 'stopped';
    this.#incarnation?.drop();
  }
}
