/**
 * The lasting part of an actor: its mailbox, children and watchers, and the state machine that replaces its instance.
 *
 *            turn             hook done             throws
 *   new ───────────► starting ─────────► running ───────────► failed ──┐
 *    ▲                  │                  ▲ ▲      resume      │ ▲     │ restart (also from starting
 *    │                  │                  │ └──────────────────┘ │     │ and running, for a sibling's
 *    │                  └── hook throws ───┼──────────────────────┘     ▼ or the parent's sake)
 *    └──────────── backoff ────────────────┴──────────────────────  restarting
 *
 *   any phase ── stop ──► stopping ──► stopped
 *
 * Only a running cell takes messages. A signal changes the phase at once but never calls the program's code on the
 * signaller's stack: that happens in a later turn, or in the asynchronous sequences `#retire` and `#shutDown`.
 */
import type { Cancel } from '../clock.js';
import type { Runnable } from '../dispatch/run-queue.js';
import { startFailure } from '../errors.js';
import { Mailbox } from '../mailbox/mailbox.js';
import type { DispatcherSettings, MailboxSettings } from '../settings/index.js';
import type { Message } from './actor.js';
import type { Address } from './address.js';
import type { Child, FamilyVenue } from './child.js';
import { Children, type Supervisor } from './children.js';
import { Envelope, NO_ASK } from './envelope.js';
import { Incarnation, type OwnedContext, type Owner } from './incarnation.js';
import { FIND_CHILD, FLUSH, READY, STOP_IN_TURN, TERMINATED } from './method.js';
import { isWithin } from './path.js';
import type { Blueprint, Cause, Signal } from './protocol.js';
import { Ties } from './ties.js';
import type { Watches } from './watches.js';

export interface CellVenue extends FamilyVenue {
  readonly watches: Watches;
  contextFor(cell: Cell, incarnation: Incarnation): OwnedContext;
  /** Takes a stopped cell out of the thread's directory. */
  forget(cell: Cell, cause: unknown): void;
}

/** What gives a routee the messages of its pool's queue. */
export interface Feeder {
  offer(routee: Cell): void;
  begins(routee: Cell, envelope: Envelope): void;
  uncount(envelope: Envelope): void;
  remove(routee: Cell): void;
}

type Phase = 'new' | 'starting' | 'running' | 'failed' | 'restarting' | 'stopping' | 'stopped';

/** Why a cell is not running. A healthy one has none of this. */
interface Trouble {
  /** The failure that waits for a decision, or that the restart or stop is for. */
  cause?: Cause | undefined;
  message?: Message | undefined;
  /** The child whose failure this is. */
  escalatedBy?: Child | undefined;
  /** Whether the parent has escalated this failure. */
  escalated?: true;
  retired?: Promise<void>;
  cancelBackoff?: Cancel;
}

export class Cell implements Runnable, Owner, Supervisor {
  readonly venue: CellVenue;
  readonly address: Address;
  /** Undefined for the root. */
  readonly parent: Address | undefined;
  scheduled = false;
  barredBy: string | undefined;
  /** False once the children are being stopped for good. */
  spawns = true;
  feeder: Feeder | undefined;
  readonly #blueprint: Blueprint;
  #phase: Phase = 'new';
  /** Whether an ancestor has failed. */
  #held = false;
  #restartSignals = 0;
  #incarnation: Incarnation | undefined;
  #trouble: Trouble | undefined;
  #mailbox: Mailbox | undefined;
  #children: Children | undefined;
  #ties: Ties | undefined;

  constructor(venue: CellVenue, address: Address, parent: Address | undefined, blueprint: Blueprint, reborn?: Cause) {
    this.venue = venue;
    this.address = address;
    this.parent = parent;
    this.#blueprint = blueprint;
    this.#trouble = reborn && { cause: reborn };
  }

  get dispatcher(): DispatcherSettings {
    return this.#blueprint.dispatcher;
  }

  get mailboxSettings(): MailboxSettings {
    return this.#blueprint.mailbox;
  }

  get mailbox(): Mailbox {
    this.#mailbox ??= new Mailbox(this);
    return this.#mailbox;
  }

  get children(): Children {
    this.#children ??= new Children(this, this.#blueprint.lineage);
    return this.#children;
  }

  get ties(): Ties {
    this.#ties ??= new Ties(this);
    return this.#ties;
  }

  get decider(): Incarnation | undefined {
    return this.#phase !== 'failed' && this.#incarnation?.supervises ? this.#incarnation : undefined;
  }

  contextFor(incarnation: Incarnation): OwnedContext {
    return this.venue.contextFor(this, incarnation);
  }

  // Messages.

  deliver(envelope: Envelope): void {
    if (envelope.method === FIND_CHILD) {
      envelope.resolve(this.#children?.get((envelope.args as [string])[0])?.ref);
    } else if (envelope.method === READY) {
      this.#answerReady(envelope);
    } else if (this.#phase === 'stopping' || this.#phase === 'stopped') {
      this.venue.reports.undeliverable(envelope, this.#trouble?.cause?.error);
    } else {
      this.mailbox.push(envelope);
      this.venue.queue.schedule(this);
    }
  }

  get runnable(): boolean {
    if (this.#phase !== 'running') return this.#phase === 'new';
    if (this.#incarnation!.busy) return false;
    return this.#children?.hasEscalation === true || (!this.#held && this.#mailbox?.hasNext === true);
  }

  /** Whether it could take a message at once, and has none. */
  get free(): boolean {
    return (
      this.#phase === 'running' && !this.#held && !this.#incarnation!.busy && !this.#mailbox?.length && !this.runnable
    );
  }

  rest(): void {
    this.feeder?.offer(this);
  }

  step(): void {
    if (this.#phase === 'new') this.#start(this.#trouble?.cause);
    else if (this.#children?.hasEscalation) this.#takeEscalation();
    else this.#take(this.#mailbox!.shift()!);
  }

  #take(envelope: Envelope): void {
    this.feeder?.begins(this, envelope);
    if (!this.#mailbox!.passes(envelope, this.#incarnation!)) return;
    if (envelope.method === TERMINATED && !this.ties.takeNotice(envelope)) return;
    if (envelope.method === STOP_IN_TURN) this.#stop(undefined, false);
    else if (envelope.method === FLUSH) envelope.resolve(undefined);
    else this.#incarnation!.handle(envelope, envelope.args as unknown[]);
  }

  /** Handles, on the caller's stack, what can be handled of the messages queued so far. */
  runNow(): void {
    if (this.#phase === 'new') this.step();
    for (let left = this.#mailbox?.length ?? 0; left > 0 && this.runnable; left--) this.step();
  }

  reconsider(): void {
    this.venue.queue.schedule(this);
  }

  detached(envelope: Envelope, promise: PromiseLike<unknown>): void {
    this.ties.detach(envelope, promise);
  }

  notifyTerminated(address: Address, cause: unknown): void {
    this.deliver(new Envelope(this.address, TERMINATED, [this.venue.refTo(address), cause], NO_ASK));
  }

  // Signals.

  signal(signal: Signal, payload: unknown, fromSlot: number): void {
    switch (signal.kind) {
      case 'stop':
        this.#stop(payload === undefined ? undefined : { error: payload }, fromSlot === this.parent?.slot);
        break;
      case 'restart':
        this.#restartSignals++;
        this.#restart(payload, signal.delayMs);
        break;
      case 'resume':
        this.#resume();
        break;
      case 'escalated':
        if (this.#phase === 'failed') this.#trouble!.escalated = true;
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
    this.#held = held;
    this.venue.queue.schedule(this);
    if (this.#children === undefined) return;
    // Deferred, so that a deep tree does not make a deep stack.
    this.venue.queue.defer(() => {
      if (this.#phase === 'running' || this.#phase === 'starting') this.children.hold(this.#held);
    });
  }

  #bar(path: string): void {
    if (this.barredBy !== undefined && isWithin(path, this.barredBy)) return;
    this.barredBy = path;
    this.venue.queue.defer(() => {
      if (this.#incarnation?.busy) this.venue.asks.rejectBarred();
      this.#children?.bar(path);
    });
  }

  // Starting.

  #start(restart: Cause | undefined): void {
    if (this.#phase === 'new') this.#phase = 'starting';
    this.#mailbox?.hold();
    this.#incarnation = new Incarnation(this);
    this.#incarnation.start(this.#blueprint, restart);
  }

  started(): void {
    this.#ties?.answerReady();
    if (this.#phase !== 'starting') return;
    this.#children?.restartSurvivors(this.#trouble?.cause?.error);
    this.#run();
  }

  #run(): void {
    this.#phase = 'running';
    this.#trouble = undefined;
    this.#children?.hold(this.#held);
    this.#children?.decideSoon();
    this.venue.queue.schedule(this);
  }

  #answerReady(envelope: Envelope): void {
    if (this.#incarnation?.status === 'started') envelope.resolve(undefined);
    else this.ties.awaitReady(envelope);
    if (this.#trouble?.escalated) this.#refuseReady();
  }

  /** Waits for the parent's decision, so that the name is free by then if the decision is to stop. */
  #refuseReady(): void {
    if (this.#incarnation?.status === 'broken') this.#ties?.refuseReady(this.#trouble?.cause?.error);
  }

  // Failing.

  startFailed(cause: unknown): void {
    const error = startFailure(this.address.path, cause);
    this.venue.reports.failure(this.address, error);
    if (this.#phase === 'starting') this.#fail({ cause: { error } });
    else if (this.#phase === 'stopping') this.#trouble!.cause ??= { error };
  }

  handlerFailed(error: unknown, message: Message): void {
    this.venue.reports.failure(this.address, error, message.method);
    if (this.#phase === 'running') this.#fail({ cause: { error }, message });
  }

  escalationPending(): void {
    this.venue.queue.schedule(this);
  }

  #takeEscalation(): void {
    const child = this.children.takeEscalation();
    if (child !== undefined) this.#fail({ cause: { error: child.error }, escalatedBy: child });
  }

  #fail(trouble: Trouble): void {
    this.#phase = 'failed';
    this.#trouble = trouble;
    this.#children?.hold(true);
    const { creator, serial } = this.address;
    const note = { kind: 'failed', creator, serial, restarts: this.#restartSignals } as const;
    if (this.parent !== undefined) this.venue.peers.note(this.parent.slot, note, trouble.cause!.error);
  }

  #resume(): void {
    if (this.#phase !== 'failed') return;
    const { cause, escalatedBy } = this.#trouble!;
    // An instance that never started has no state to go on with.
    if (this.#incarnation!.status === 'broken') {
      this.#restart(cause!.error, 0);
      return;
    }
    if (escalatedBy?.state === 'escalated') escalatedBy.resume();
    this.#run();
  }

  // Restarting.

  #restart(error: unknown, delayMs: number): void {
    if (this.#phase !== 'starting' && this.#phase !== 'running' && this.#phase !== 'failed') return;
    this.#refuseReady();
    // The error as it was thrown here, rather than the copy that came back from the parent.
    const cause = this.#phase === 'failed' ? this.#trouble!.cause! : { error };
    const trouble: Trouble = { cause, message: this.#trouble?.message };
    this.#phase = 'restarting';
    this.#trouble = trouble;
    const renew = (): void => {
      this.#phase = 'new';
      this.venue.queue.schedule(this);
    };
    trouble.retired = this.#sequence(async () => {
      await this.#retire(this.#incarnation!, cause.error, trouble.message);
      if (this.#phase !== 'restarting') return;
      if (delayMs > 0) trouble.cancelBackoff = this.venue.clock.after(delayMs, renew);
      else renew();
    });
  }

  async #retire(incarnation: Incarnation, error: unknown, message: Message | undefined): Promise<void> {
    await this.#windDown(incarnation);
    this.#children?.hold(true);
    if (incarnation.status === 'started') await incarnation.preRestart(error, message);
    // With no preRestart to say otherwise, the children go: the next instance will want their names.
    if (incarnation.status !== 'started') await this.stopChildrenForRestart();
    incarnation.end();
    for (const child of this.#children ?? []) if (child.state === 'stopping') child.bar(this.address.path);
    await this.#children?.whenStopped();
    this.#children?.markSurvivors();
  }

  async stopChildrenForRestart(): Promise<void> {
    for (const child of this.#children ?? []) {
      this.#ties?.unwatch(child.address);
      child.bar(this.address.path);
      child.stop();
    }
    await this.#children?.whenStopped();
  }

  #windDown(incarnation: Incarnation): Promise<void> {
    // The handler in progress may be awaiting a child.
    if (incarnation.busy) this.#children?.hold(false);
    return incarnation.windDown();
  }

  // Stopping.

  #stop(cause: Cause | undefined, parentKnows: boolean): void {
    if (this.#phase === 'stopping' || this.#phase === 'stopped') return;
    const { creator, serial } = this.address;
    if (!parentKnows && this.parent) this.venue.peers.note(this.parent.slot, { kind: 'stopping', creator, serial });
    const before = this.#trouble;
    const unborn = this.#incarnation === undefined;
    before?.cancelBackoff?.();
    this.#trouble = { cause: this.#phase === 'failed' ? before!.cause : cause };
    this.#phase = 'stopping';
    this.feeder?.remove(this);
    for (const envelope of this.#mailbox?.empty() ?? []) this.deliver(envelope);
    void this.#sequence(async () => {
      // An actor that is stopped right after its spawn still starts, so that its hooks do not depend on timing.
      if (unborn) this.#start(before?.cause);
      await before?.retired;
      await this.#shutDown(this.#incarnation!);
    });
  }

  async #shutDown(incarnation: Incarnation): Promise<void> {
    await this.#windDown(incarnation);
    this.spawns = false;
    if (this.#children !== undefined) {
      this.#children.stopAll();
      await this.#children.whenStopped();
    }
    if (incarnation.status === 'started') await incarnation.postStop();
    incarnation.end();
    // Abandoned meanwhile.
    if (this.#phase !== 'stopping') return;

    this.#phase = 'stopped';
    // Others may go on using the refs that it held.
    this.barredBy = undefined;
    const cause = this.#trouble?.cause?.error;
    const { creator, serial } = this.address;
    const note = { kind: 'terminated', creator, serial } as const;
    this.venue.forget(this, cause);
    if (this.parent !== undefined) this.venue.peers.note(this.parent.slot, note, cause);
    this.#ties?.sever(note, cause);
  }

  /** Runs on a stack of its own, and keeps the thread from counting as idle meanwhile. */
  async #sequence(steps: () => Promise<void>): Promise<void> {
    this.venue.queue.begin();
    await undefined;
    if (this.#phase !== 'stopped') await steps();
    this.venue.queue.end();
  }

  /** For a thread that ends with actors still on it. */
  abandon(): void {
    this.#phase = 'stopped';
    this.#incarnation?.drop();
  }
}
