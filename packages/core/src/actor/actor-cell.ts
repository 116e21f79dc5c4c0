/**
 * The lasting part of an actor: its mailbox, its children, and the state machine that replaces its instance.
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
 * Only a running cell takes messages. A signal changes the phase at once, but never calls the program's code on the
 * signaller's stack. That happens in a later turn, or in the sequences `#retireInstance` and `#shutDown`.
 */

import { Doorbell } from '@corecast/wire';
import type { Message } from '../api/actor.js';
import type { Cancel } from '../base/clock.js';
import { startFailure } from '../base/errors.js';
import { isWithin } from '../base/path.js';
import type { DispatcherSettings } from '../config/index.js';
import { LIFECYCLE_MESSAGES, workMs } from '../dispatch/class-profiles.js';
import type { Runnable } from '../dispatch/run-queue.js';
import type { MailboxOwner } from '../mailbox/bounded-queue.js';
import {
  append,
  appendPacked,
  type EnvelopeList,
  lengthOf,
  oldestIn,
  withoutOldest,
} from '../mailbox/envelope-list.js';
import { admitToInbox, Mailbox } from '../mailbox/mailbox.js';
import { expiredError } from '../mailbox/overflow.js';
import { type Address, pathOf, type ThreadId } from '../protocol/address.js';
import type { Cause, ControlMessage, FailureOrigin, RestartDelay, Signal } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import { FIND_CHILD, FLUSH, PING, READY, STOP_IN_TURN, TERMINATED } from '../protocol/method.js';
import type { ActorMetrics, ChildSpec } from '../protocol/props.js';
import { isCancellation } from './actor-call.js';
import type { Cell, CellDescription } from './cell.js';
import { DeathWatch } from './death-watch.js';
import { Incarnation, type IncarnationOwner } from './incarnation.js';
import { PendingReplies } from './pending-replies.js';
import { ReplacedInstances } from './replaced-instances.js';
import { metricsOf, type RuntimeContext } from './runtime-context.js';
import type { Child } from './supervision/child.js';
import { Children, type Parent } from './supervision/children.js';
import { OriginTracker } from './supervision/failure-origin.js';

/** `closing` is the end of a stop, from when the children are stopped and no more can be spawned. */
type Phase = 'new' | 'starting' | 'running' | 'failed' | 'restarting' | 'stopping' | 'closing' | 'stopped';

/** Lets an extension follow the turns of a cell. */
export interface CellHooks {
  /** The cell has nothing that it can run. */
  onIdle?(cell: ActorCell): void;
  /** A message's turn has come. The hook may turn it into a dead letter, or take it over. */
  onDequeue?(cell: ActorCell, envelope: Envelope): void;
  /** A handler has reported progress. */
  onProgress?(): void;
  /** A message has become a dead letter before its turn. */
  onDropped?(envelope: Envelope): void;
  /** The cell has begun to stop. */
  onStopping?(cell: ActorCell): void;
  /** Is offered each message that the stop has overtaken. False leaves it to become a dead letter. */
  adopt?(envelope: Envelope): boolean;
  /** Whether a waiting message can be handled only on this thread. */
  isBoundToThread?(envelope: Envelope): boolean;
  /** How many messages the extension holds for the actor. */
  readonly backlog?: number;
  /** Whether messages wait elsewhere that the actor could be given. */
  readonly hasWork?: boolean;
}

/** Why a cell is not running. */
interface FailureInfo {
  /** The failure that waits for a decision, or that the restart or the stop is for. */
  cause?: Cause | undefined;
  message?: Message | undefined;
  /** The child whose failure this is. */
  escalatedBy?: Child | undefined;
  /** Whether the parent has escalated this failure. */
  escalated?: true;
  /** Resolves when the old instance has ended. */
  retired?: Promise<void>;
  cancelBackoff?: Cancel;
  /** Set during a backoff that the next message ends. */
  onMessage?: (() => void) | undefined;
}

/** What most actors never have. They share one empty instance, and an actor gets its own at the first change. */
class ColdState {
  children: Children | undefined;
  deathWatch: DeathWatch | undefined;
  replies: PendingReplies | undefined;
  hooks: CellHooks | undefined;
  failure: FailureInfo | undefined;
  origins: OriginTracker | undefined;
  replaced: ReplacedInstances | undefined;
  /** Whether an ancestor has failed. */
  suspended = false;
  /** The path of the topmost ancestor that waits for this actor to stop. */
  stoppingAncestor: string | undefined;
  restartSignals = 0;
  /** The methods that the instance has `become` stash. */
  stashedMethods: ReadonlySet<string> | undefined;
  /** Whether its stop only makes way for a cell on the slot's next thread. */
  isMoving = false;
}

const NO_COLD_STATE: Readonly<ColdState> = new ColdState();

export class ActorCell implements Cell, Runnable, IncarnationOwner, MailboxOwner, Parent {
  readonly runtime: RuntimeContext;
  readonly spec: ChildSpec;
  readonly serial: number;
  scheduled = false;
  #phase: Phase = 'new';
  #incarnation: Incarnation | undefined;
  /** The waiting messages of an actor that has no mailbox. */
  #inbox: EnvelopeList;
  /** It is dropped again when it is empty, so that an idle actor stays small. */
  #mailbox: Mailbox | undefined;
  #address: Address | undefined;
  #cold = NO_COLD_STATE;

  /** @param restart given if the actor was lost with a thread, and starts as after a restart */
  constructor(runtime: RuntimeContext, serial: number, spec: ChildSpec, restart?: Cause) {
    this.runtime = runtime;
    this.serial = serial;
    this.spec = spec;
    if (restart !== undefined) this.#ownCold().failure = { cause: restart };
  }

  get creator(): ThreadId {
    return this.spec.props.creator;
  }

  get basePath(): string {
    return this.spec.basePath;
  }

  get path(): string {
    return pathOf(this.spec.basePath, this.serial);
  }

  get address(): Address {
    this.#address ??= this.spec.addressAt(this.runtime.slot, this.serial);
    return this.#address;
  }

  get dispatcher(): DispatcherSettings {
    return this.spec.props.dispatcher;
  }

  get metrics(): ActorMetrics {
    return metricsOf(this.runtime, this.spec.props);
  }

  isAt(address: Address): boolean {
    return address.isVirtual ? address.basePath === this.basePath : address.is(this.creator, this.serial);
  }

  // Messages.

  deliver(envelope: Envelope): void {
    if (envelope.method.isSystem && this.#answerOnArrival(envelope)) return;
    if (this.#phase !== 'running') {
      this.#deliverWhileNotRunning(envelope);
      return;
    }
    this.#enqueue(envelope);
    this.schedule();
  }

  #deliverWhileNotRunning(envelope: Envelope): void {
    if (this.isStopping) {
      this.runtime.reporter.undeliverable(envelope, this.#cold.failure?.cause?.error);
      return;
    }
    this.#enqueue(envelope);
    if (this.#phase === 'restarting') this.#cold.failure!.onMessage?.();
    this.schedule();
  }

  /** False means that the message has to wait for its turn. */
  #answerOnArrival(envelope: Envelope): boolean {
    const { method, args } = envelope;
    if (method === FIND_CHILD) envelope.resolve(this.#cold.children?.get(args[0] as string)?.ref);
    else if (method === PING) envelope.resolve(true);
    else if (method === READY) this.#answerReady(envelope);
    else return false;
    return true;
  }

  #enqueue(envelope: Envelope): void {
    if (envelope.status === 'dead') return;
    const { memory } = this.runtime;
    if (this.#mailbox === undefined && admitToInbox(envelope, this.spec.props.mailbox, memory))
      this.#inbox = memory.hasBacklog ? appendPacked(this.#inbox, envelope) : append(this.#inbox, envelope);
    else this.ensureMailbox().push(envelope);
  }

  #dequeue(): Envelope {
    const inbox = this.#inbox;
    if (inbox === undefined) return this.#mailbox!.shift()!;
    const oldest = oldestIn(inbox);
    this.#inbox = withoutOldest(inbox);
    oldest.release();
    return oldest;
  }

  /** The message that is next, apart from the stash. */
  #first(): Envelope | undefined {
    return this.#inbox === undefined ? this.#mailbox?.first : oldestIn(this.#inbox);
  }

  schedule(): void {
    if (this.scheduled) return;
    if (this.runnable) this.runtime.queue.enqueue(this);
    else this.becameIdle();
  }

  get runnable(): boolean {
    if (this.#phase !== 'running') return this.#phase === 'new';
    return this.#incarnation!.hasRoom && (this.#hasEscalation() || this.#hasNextMessage());
  }

  #hasEscalation(): boolean {
    return this.#cold.children?.hasEscalation === true;
  }

  #hasNextMessage(): boolean {
    if (this.#cold.suspended) return false;
    return this.#inbox !== undefined || this.#mailbox?.hasNext === true;
  }

  /** Does one thing: starts the instance, takes on a child's failure, or handles a message. */
  step(): void {
    if (this.#phase !== 'running') {
      if (this.#phase === 'new') this.#startInstance(this.#cold.failure?.cause);
    } else if (this.#incarnation!.hasRoom) {
      if (this.#hasEscalation()) this.#takeEscalation();
      else if (this.#hasNextMessage()) this.#process(this.#dequeue());
    }
  }

  sampleStep(): void {
    const { clock, messenger, peers, placement } = this.runtime;
    const countSent = (): number =>
      messenger.sent + LIFECYCLE_MESSAGES * ((this.children?.size ?? 0) - Number(this.#phase === 'new'));
    const [sentBefore, starts] = [countSent(), this.#phase === 'new'];
    const [framesBefore, wakeUpsBefore] = [peers.framesSent, Doorbell.wakeUps];
    const startedAt = clock.now();
    this.step();
    const ms = this.#incarnation?.isBusy ? Infinity : clock.now() - startedAt;
    const sent = Math.max(0, countSent() - sentBefore);
    const work = workMs(
      ms,
      Math.max(0, peers.framesSent - framesBefore),
      Math.max(0, Doorbell.wakeUps - wakeUpsBefore),
    );
    placement.profiles.record(this.spec.props.source, work, sent, starts && !this.isStopping);
  }

  /** Handles, on the caller's stack, what can be handled of the messages that are queued so far. */
  runNow(): void {
    if (this.#phase === 'new') this.step();
    if (!this.runnable) return;
    for (let left = this.#mailbox?.length ?? lengthOf(this.#inbox); left > 0 && this.runnable; left--) this.step();
  }

  /** Handles the message on the caller's stack, in the caller's turn. The cell must be idle. */
  handleNow(envelope: Envelope): void {
    const wasScheduled = this.scheduled;
    this.scheduled = true;
    this.deliver(envelope);
    this.step();
    this.scheduled = wasScheduled;
    this.schedule();
  }

  becameIdle(): void {
    if (this.#mailbox?.isBlank === true) this.#mailbox = undefined;
    const { hooks } = this.#cold;
    if (hooks !== undefined) hooks.onIdle?.(this);
  }

  #process(envelope: Envelope): void {
    const { hooks, origins } = this.#cold;
    if (hooks !== undefined) hooks.onDequeue?.(this, envelope);
    if (envelope.status !== 'queued') return;
    const isPlain = envelope.headers === undefined && envelope.self === undefined && !envelope.method.isSystem;
    if (!(isPlain && this.#mailbox === undefined) && this.#intercepts(envelope)) return;
    if (origins !== undefined) origins.begins(envelope);
    this.#incarnation!.handle(envelope);
  }

  /** False means that the message is for the instance to handle now. */
  #intercepts(envelope: Envelope): boolean {
    if (envelope.self !== undefined && this.#cold.replaced?.take(envelope)) return true;
    if (this.#hasLapsed(envelope) || this.#mailbox?.stashIfDue(envelope)) return true;
    if (envelope.headers !== undefined && this.#sheds(envelope)) return true;
    return envelope.method.isSystem && this.#handleSystemMessage(envelope);
  }

  /** Makes a dead letter of a message that an earlier instance sent itself, or whose `ttl` has passed. */
  #hasLapsed(envelope: Envelope): boolean {
    const { self, headers } = envelope;
    const { reporter, clock } = this.runtime;
    if (self !== undefined && self.instance !== this.#incarnation) {
      reporter.deadLetter(envelope, 'restarted');
    } else if (headers !== undefined && headers.expiresAt !== Infinity && clock.now() > headers.expiresAt) {
      reporter.deadLetter(envelope, 'expired', envelope.awaited && expiredError(envelope));
    }
    return envelope.status === 'dead';
  }

  #sheds(envelope: Envelope): boolean {
    if (envelope.headers!.deadline === Infinity) return false;
    const { shedder, queue } = this.runtime;
    const hasBacklog = this.#inbox !== undefined || this.queued > 0 || this.#cold.hooks?.hasWork === true;
    return !shedder.admits(this, envelope, hasBacklog ? 'actor' : queue.contended ? 'thread' : undefined);
  }

  /** False means that the message is for the instance. */
  #handleSystemMessage(envelope: Envelope): boolean {
    if (envelope.method === STOP_IN_TURN) this.#afterCalls(() => this.#stop(undefined, false));
    else if (envelope.method === FLUSH) this.#afterCalls(() => envelope.resolve(undefined));
    else return envelope.method === TERMINATED && !this.#cold.deathWatch?.takeNotice(envelope);
    return true;
  }

  /** With a `concurrency` above 1, earlier messages may still be in progress. */
  #afterCalls(act: () => void): void {
    const settled = this.#incarnation!.pendingCalls?.settled();
    if (settled === undefined) act();
    else void settled.then(act);
  }

  withdraw(envelope: Envelope): void {
    this.dropped(envelope);
    if (this.#inbox === envelope && oldestIn(envelope) === envelope) this.#inbox = withoutOldest(envelope);
    else if (this.#inbox !== undefined || this.#mailbox !== undefined) this.ensureMailbox().withdraw(envelope);
    if (envelope.headers !== undefined) this.runtime.shedder.givenUp(this, envelope);
    this.schedule();
  }

  dropped(envelope: Envelope): void {
    this.#cold.hooks?.onDropped?.(envelope);
  }

  /** A queued request makes progress whenever its queue moves. A queue that only waits for the thread's turn is moving. */
  lastProgress(envelope: Envelope): number {
    if (envelope.status !== 'queued' || this.#mailbox?.isStashed(envelope)) return envelope.since ?? -Infinity;
    if (this.runnable) return this.runtime.clock.now();
    const [awaitingSince, pausedSince] = [this.#handlingSince(), this.#first()?.since];
    return (this.#phase === 'running' ? (awaitingSince ?? pausedSince) : (pausedSince ?? awaitingSince)) ?? -Infinity;
  }

  progressed(): void {
    this.#cold.hooks?.onProgress?.();
  }

  #handlingSince(): number | undefined {
    const { envelope, pendingCalls } = this.#incarnation ?? {};
    if (envelope?.since !== undefined || pendingCalls === undefined) return envelope?.since;
    let latest = -Infinity;
    for (const call of pendingCalls) latest = Math.max(latest, call.envelope?.since ?? call.since);
    return latest;
  }

  /** The time is kept on the next message, so that an actor that keeps failing before it does not seem to move. */
  #recordPause(): void {
    const first = this.#first();
    if (first !== undefined) first.since ??= this.runtime.clock.now();
  }

  setStashedMethods(methods: ReadonlySet<string>): void {
    this.#ownCold().stashedMethods = methods;
    this.ensureMailbox().setStashedMethods(methods);
    this.schedule();
  }

  /** Removes the waiting messages that another instance could handle as well, the oldest first. */
  takeMail(): Envelope[] {
    if (this.#inbox === undefined && this.#mailbox === undefined) return [];
    const { hooks, stashedMethods } = this.#cold;
    const taken: Envelope[] = [];
    const waiting = [...this.ensureMailbox().drain()];
    this.#mailbox!.setStashedMethods(stashedMethods);
    for (const envelope of waiting) {
      const stays = envelope.self !== undefined || envelope.method === TERMINATED || hooks?.isBoundToThread?.(envelope);
      if (stays) this.#enqueue(envelope);
      else taken.push(envelope);
    }
    this.schedule();
    return taken;
  }

  detach(request: Envelope, promise: PromiseLike<unknown>): void {
    this.#ensureReplies().detach(request, promise, () => {
      this.schedule();
      // Something may be waiting for the thread to come to rest.
      this.runtime.queue.wake();
    });
  }

  // Signals.

  signal(signal: Signal, payload: unknown, fromSlot: number): void {
    switch (signal.kind) {
      case 'stop':
        this.#stop(payload === undefined ? undefined : { error: payload }, fromSlot === this.spec.props.parent?.slot);
        break;
      case 'restart':
        this.#ownCold().restartSignals++;
        this.#restart(payload, signal);
        break;
      case 'resume':
        this.#resume();
        break;
      case 'escalated':
        if (this.#phase === 'failed') this.#cold.failure!.escalated = true;
        this.#refuseReadyIfBroken();
        break;
      case 'suspend':
        this.#setSuspended(signal.suspended);
        break;
      case 'ancestorStopping':
        this.#ancestorStopping(signal.path);
        break;
      case 'watch':
        this.ensureDeathWatch().addWatcher(fromSlot);
        break;
    }
  }

  #setSuspended(suspended: boolean): void {
    if (suspended) this.#recordPause();
    this.#ownCold().suspended = suspended;
    this.schedule();
    const { children } = this.#cold;
    if (children === undefined) return;
    // Deferred, so that a deep tree does not make a deep stack.
    this.runtime.queue.defer(() => {
      if (this.#phase === 'running' || this.#phase === 'starting') children.setSuspended(this.#cold.suspended);
    });
  }

  #ancestorStopping(path: string): void {
    const { stoppingAncestor } = this.#cold;
    if (stoppingAncestor !== undefined && isWithin(path, stoppingAncestor)) return;
    this.#ownCold().stoppingAncestor = path;
    this.runtime.queue.defer(() => {
      if (this.#incarnation?.isBusy) this.runtime.asks.giveUpDeadlocked();
      this.#cold.children?.ancestorStopping(path);
    });
  }

  isAwaitedBy(address: Address): boolean {
    const { stoppingAncestor } = this.#cold;
    // Once this actor has stopped, others may go on using the refs that it was given.
    if (stoppingAncestor === undefined || this.#phase === 'stopped') return false;
    const { runtime, path } = this;
    return (
      address.path !== path &&
      runtime.descendsFrom(path, address.path) &&
      runtime.descendsFrom(address.path, stoppingAncestor)
    );
  }

  // Starting.

  start(): void {
    this.runtime.queue.scheduleStart(this, this.spec.props.depth);
  }

  /** For a cell that has had no turn yet. Its messages wait meanwhile. */
  delayStart(ms: number): void {
    this.#phase = 'restarting';
    this.#ownCold().failure = {};
    this.#startAfter(this.#cold.failure!, ms, false);
  }

  #startInstance(restart: Cause | undefined): void {
    if (this.#phase === 'new') this.#phase = 'starting';
    if (restart !== undefined) {
      this.metrics.countRestart();
      this.trackOrigins(new OriginTracker(this.failedMethod, this.queued > 0, false));
    }
    if (this.#cold.stashedMethods !== undefined) this.#ownCold().stashedMethods = undefined;
    this.#mailbox?.setStashedMethods();
    if (!this.#incarnation?.isReusable) this.#incarnation = new Incarnation(this);
    this.#incarnation.start(restart);
  }

  started(): void {
    if (this.#phase === 'starting') {
      this.#cold.children?.restartSurvivors(this.#cold.failure?.cause?.error);
      this.#run();
      // This is not left to the end of the turn, since whoever hears that the actor is ready counts on its being idle.
      this.becameIdle();
    }
    this.#cold.replies?.started();
  }

  #run(): void {
    this.#phase = 'running';
    if (this.#cold.failure !== undefined) this.#ownCold().failure = undefined;
    this.#resumeChildren();
    this.#cold.children?.decideSoon();
    this.schedule();
  }

  /** They stay suspended between two escalations, or n escalations would signal n children each. */
  #resumeChildren(): void {
    const { children, suspended } = this.#cold;
    children?.setSuspended(suspended || children.hasEscalation);
  }

  #answerReady(request: Envelope): void {
    if (this.#incarnation?.status === 'started') request.resolve(undefined);
    else this.#ensureReplies().awaitStart(request);
    if (this.#cold.failure?.escalated) this.#refuseReadyIfBroken();
  }

  /** `ready` is refused only once the parent has decided, so that the name is free by then if the decision is to stop. */
  #refuseReadyIfBroken(): void {
    if (this.#incarnation?.status === 'broken') this.#cold.replies?.startFailed(this.#cold.failure?.cause?.error);
  }

  // Failing.

  startFailed(cause: unknown): void {
    const error = startFailure(this.path, cause);
    if (!isCancellation(cause)) this.runtime.reporter.failure(this, error);
    if (this.#phase === 'starting') this.#fail({ cause: { error } }, 'start');
    else if (this.#phase === 'stopping') this.#ownCold().failure ??= { cause: { error } };
  }

  handlerFailed(error: unknown, message: Message): void {
    this.runtime.reporter.failure(this, error, message.method);
    if (this.#phase === 'running') this.#fail({ cause: { error }, message }, this.#cold.origins?.handlerFailed());
  }

  #takeEscalation(): void {
    const child = this.#cold.children!.takeEscalation();
    if (child === undefined) this.#resumeChildren();
    else this.#fail({ cause: { error: child.error }, escalatedBy: child }, this.#cold.origins?.escalated(child.origin));
  }

  /** Suspends the actor and its descendants, and leaves the decision to the parent. */
  #fail(failure: FailureInfo, origin: FailureOrigin = 'caller'): void {
    this.#recordPause();
    this.#phase = 'failed';
    this.#ownCold().failure = failure;
    this.#cold.children?.setSuspended(true);
    const { creator, serial } = this;
    this.#tellParent(
      { kind: 'failed', creator, serial, restarts: this.#cold.restartSignals, origin },
      failure.cause!.error,
    );
  }

  #tellParent(message: ControlMessage, payload?: unknown): void {
    const { parent } = this.spec.props;
    if (parent !== undefined) this.runtime.peers.control(parent.slot, message, payload);
  }

  #resume(): void {
    if (this.#phase !== 'failed') return;
    const { escalatedBy } = this.#cold.failure!;
    if (escalatedBy?.state === 'escalated') escalatedBy.resume();
    this.#run();
  }

  // Restarting.

  #restart(error: unknown, { delayMs, untilMessageMs = 0 }: RestartDelay): void {
    if (this.#phase !== 'starting' && this.#phase !== 'running' && this.#phase !== 'failed') return;
    this.#refuseReadyIfBroken();
    // The hooks get the error as it was thrown here, and not the copy that has come back from the parent.
    const cause = this.#phase === 'failed' ? this.#cold.failure!.cause! : { error };
    const failure: FailureInfo = { cause, message: this.#cold.failure?.message };
    this.#recordPause();
    this.#phase = 'restarting';
    this.#ownCold().failure = failure;
    this.#cold.origins?.inputArrived();
    failure.retired = new Promise((resolve) => {
      this.#runSequence(async () => {
        await this.#retireInstance(cause.error, failure.message);
        // Messages that wait with an extension or with surviving children could not end the delay.
        const untilMessage = untilMessageMs > 0 && this.queued === 0 && !this.#cold.hooks && !this.#cold.children?.size;
        if (this.#phase === 'restarting')
          this.#startAfter(failure, untilMessage ? untilMessageMs : delayMs, untilMessage);
        resolve();
      });
    });
  }

  /** Ends the old instance. The children are looked up anew after each step, since the program may spawn at any of them. */
  async #retireInstance(error: unknown, message: Message | undefined): Promise<void> {
    const incarnation = this.#incarnation!;
    if (this.spec.props.calls.finishesStreams && incarnation.hasStreams && !this.children?.size) {
      // Two instances around one object would between them have more calls in progress than its `concurrency`.
      if (incarnation.isReusable) return;
      this.#ownCold().replaced ??= new ReplacedInstances();
      this.#cold.replaced!.add(incarnation, error, message);
      return;
    }
    await this.#windDown(incarnation);
    this.children?.setSuspended(true);
    if (incarnation.status === 'started') await incarnation.preRestart(error, message);
    // With no `preRestart` to say otherwise, the children stop: the next instance will want their names.
    if (incarnation.status !== 'started') await this.stopChildrenForRestart();
    incarnation.end();

    const { children } = this;
    for (const child of children ?? []) if (child.state === 'stopping') child.ancestorStopping(this.path);
    await children?.whenStopped();
    children?.markSurvivors();
  }

  async stopChildrenForRestart(): Promise<void> {
    const { children, deathWatch } = this.#cold;
    for (const child of children ?? []) {
      deathWatch?.unwatch(child.address);
      child.ancestorStopping(this.path);
      child.stop();
    }
    await children?.whenStopped();
  }

  /** @param untilMessage whether a message ends the delay */
  #startAfter(failure: FailureInfo, ms: number, untilMessage: boolean): void {
    const endDelay = (): void => {
      failure.cancelBackoff?.();
      this.#phase = 'new';
      this.schedule();
    };
    if (untilMessage) failure.onMessage = endDelay;
    if (ms > 0) failure.cancelBackoff = this.runtime.clock.after(ms, endDelay);
    else endDelay();
  }

  // Stopping.

  /** Stops the instance of a cell that is at rest. Neither the parent nor the watchers take that for the actor's end. */
  moveOut(): void {
    this.#ownCold().isMoving = true;
    this.#stop(undefined, true);
  }

  #stop(cause: Cause | undefined, parentKnows: boolean): void {
    if (this.isStopping) return;
    if (!parentKnows) this.#tellParent({ kind: 'stopping', creator: this.creator, serial: this.serial });
    const { failure: earlier, hooks } = this.#cold;
    const failure = this.#phase === 'failed' ? { cause: earlier!.cause } : cause && { cause };
    if (failure !== earlier) this.#ownCold().failure = failure;
    earlier?.cancelBackoff?.();
    this.#phase = 'stopping';
    hooks?.onStopping?.(this);
    const overtaken = this.#inbox || this.#mailbox ? this.ensureMailbox().drain() : [];
    for (const envelope of overtaken) if (!hooks?.adopt?.(envelope)) this.deliver(envelope);
    this.#runSequence(() => this.#shutDown(earlier));
  }

  /** It awaits only what is in progress, so an actor with nothing to wait for stops in one go. */
  async #shutDown(earlier: FailureInfo | undefined): Promise<void> {
    // An actor that is stopped right after its spawn still starts, so that its hooks do not depend on timing.
    if (this.#incarnation === undefined) this.#startInstance(earlier?.cause);
    if (earlier?.retired) {
      this.#incarnation!.abortCalls();
      await earlier.retired;
    }
    if (this.#cold.replaced?.size) await this.#cold.replaced.endAll();
    const incarnation = this.#incarnation!;
    const handlerEnded = this.#windDown(incarnation);
    if (handlerEnded) await handlerEnded;

    if (this.#phase === 'stopping') this.#phase = 'closing';
    this.children?.stopAll();
    const childrenStopped = this.children?.whenStopped();
    if (childrenStopped) await childrenStopped;
    const hookEnded = incarnation.status === 'started' && incarnation.postStop();
    if (hookEnded) await hookEnded;
    incarnation.end();

    // It may have been killed meanwhile.
    if (this.#phase !== 'closing') return;
    const cause = this.#cold.failure?.cause?.error;
    this.#phase = 'stopped';
    // Only the parent's thread can create it again.
    if (this.#cold.isMoving && this.runtime.peers.isAlive(this.creator)) {
      this.#cold.deathWatch?.unwatchAll();
      this.runtime.cellMoved(this);
      return;
    }
    this.runtime.cellStopped(this, cause);
    this.#cold.replies?.close(cause);
    this.#cold.deathWatch?.close(cause);
  }

  #windDown(incarnation: Incarnation): Promise<void> | undefined {
    // The handler in progress may be awaiting a child.
    if (incarnation.isBusy) this.children?.setSuspended(false);
    return incarnation.windDown();
  }

  /** Runs the steps on a stack of their own, and keeps the thread from counting as idle until they are done. */
  #runSequence(steps: () => Promise<void>): void {
    this.runtime.queue.defer(() => {
      if (this.#phase === 'stopped') return;
      const done = steps();
      if ((this.#phase as Phase) !== 'stopped') this.runtime.queue.trackAsync(done);
    });
  }

  kill(): void {
    this.#phase = 'stopped';
    this.#incarnation?.drop();
    this.#cold.replaced?.dropAll();
  }

  // The cell's state, for its children, its context and extensions.

  get isStopping(): boolean {
    return this.#phase === 'stopping' || !this.canSpawn;
  }

  get canSpawn(): boolean {
    return this.#phase !== 'closing' && this.#phase !== 'stopped';
  }

  get isRunning(): boolean {
    return this.#phase === 'running' && !this.#cold.suspended;
  }

  get isRestarting(): boolean {
    return this.#phase === 'restarting';
  }

  /** Whether it could take a message at once, and has none. */
  get isIdle(): boolean {
    if (!this.isRunning || !this.#incarnation!.hasRoom) return false;
    return this.#first() === undefined && !this.runnable;
  }

  /** Whether it is idle, and has no call in progress either. */
  get isAtRest(): boolean {
    return this.isIdle && !this.#incarnation!.isBusy;
  }

  get callsInProgress(): number {
    return this.#incarnation?.callsInProgress ?? 0;
  }

  get hasDetached(): boolean {
    return this.#cold.replies?.hasDetached === true;
  }

  isDetached(request: Envelope): boolean {
    return this.#cold.replies?.isDetached(request) === true;
  }

  /** Whether detached work, a piped promise or a stream is in progress. */
  get hasBackgroundWork(): boolean {
    return this.hasDetached || this.#incarnation?.hasBackgroundWork === true || Boolean(this.#cold.replaced?.size);
  }

  /** The open streams of its present instance. */
  get streams(): Iterable<object> {
    return this.#incarnation?.streams ?? [];
  }

  /** Whether it has a running instance whose state is only in memory. */
  get hasVolatileState(): boolean {
    return this.#phase === 'running' && !this.#incarnation!.isPersistent;
  }

  get queued(): number {
    return (this.#mailbox?.size ?? lengthOf(this.#inbox)) + (this.#cold.hooks?.backlog ?? 0);
  }

  get decider(): Incarnation | undefined {
    return this.#phase !== 'failed' && this.#incarnation?.canSupervise ? this.#incarnation : undefined;
  }

  /** The method whose failure has yet to be dealt with. */
  get failedMethod(): string | undefined {
    return this.#cold.failure?.message?.method;
  }

  describe(): CellDescription {
    return {
      state: this.#state(),
      handling: this.#incarnation?.pendingCalls?.newest.method.name,
      children: this.children?.size ?? 0,
    };
  }

  #state(): string {
    if (this.#phase === 'new') return 'starting';
    if (this.#phase !== 'running') return this.isStopping ? 'stopping' : this.#phase;
    if (this.#cold.suspended) return 'held';
    return this.#incarnation!.isBusy || this.runnable ? 'busy' : 'idle';
  }

  // The parts that are created when they are first needed. A getter never creates one.

  get mailbox(): Mailbox | undefined {
    return this.#mailbox;
  }

  ensureMailbox(): Mailbox {
    this.#mailbox ??= new Mailbox(this, this.runtime.memory, this.#inbox);
    this.#inbox = undefined;
    return this.#mailbox;
  }

  get children(): Children | undefined {
    return this.#cold.children;
  }

  ensureChildren(): Children {
    this.#ownCold().children ??= new Children(this);
    return this.#cold.children!;
  }

  ensureDeathWatch(): DeathWatch {
    this.#ownCold().deathWatch ??= new DeathWatch(this.runtime, this, (notice) => this.#cold.origins?.mark(notice));
    return this.#cold.deathWatch!;
  }

  /** Defined for an instance that replaces a failed one. */
  get origins(): OriginTracker | undefined {
    return this.#cold.origins;
  }

  trackOrigins(tracker: OriginTracker): void {
    this.#ownCold().origins = tracker;
  }

  setHooks(hooks: CellHooks | undefined): void {
    this.#ownCold().hooks = hooks;
  }

  #ensureReplies(): PendingReplies {
    this.#ownCold().replies ??= new PendingReplies(this.runtime);
    return this.#cold.replies!;
  }

  #ownCold(): ColdState {
    if (this.#cold === NO_COLD_STATE) this.#cold = new ColdState();
    return this.#cold;
  }
}
