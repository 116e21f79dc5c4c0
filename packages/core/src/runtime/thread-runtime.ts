import { Codec, Doorbell } from '@corecast/wire';
import type { ActorCell } from '../actor/actor-cell.js';
import type { Cell } from '../actor/cell.js';
import type { Incarnation } from '../actor/incarnation.js';
import type { InstanceContext, RuntimeContext } from '../actor/runtime-context.js';
import type { Clock } from '../base/clock.js';
import { withContextValues } from '../base/context-values.js';
import { ActorStoppedError, startFailure, ThreadLostError } from '../base/errors.js';
import type { Heap } from '../base/heap.js';
import { isWithin } from '../base/path.js';
import { RecentMap } from '../base/recent-map.js';
import type { Settings } from '../config/index.js';
import type { Heartbeat } from '../dispatch/heartbeat.js';
import { Placement } from '../dispatch/placement.js';
import { RunQueue } from '../dispatch/run-queue.js';
import { ThreadLoad } from '../dispatch/thread-load.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import { LoadShedder } from '../mailbox/load-shedder.js';
import { MailboxMemory } from '../mailbox/mailbox-memory.js';
import { ActorRef } from '../messaging/actor-ref.js';
import { Messenger } from '../messaging/messenger.js';
import type { PendingAsks } from '../messaging/pending-asks.js';
import type { RefRoute } from '../messaging/ref-route.js';
import { ValueCodecs } from '../messaging/value-codecs.js';
import { WatchTable } from '../messaging/watch-table.js';
import { type Address, actorId, MAIN_SLOT, slotOf, type ThreadId } from '../protocol/address.js';
import type { ControlMessage } from '../protocol/control.js';
import type { Instrumentation } from '../protocol/instrumentation.js';
import { AWAIT_ORPHANS, AWAIT_TURNS, READY } from '../protocol/method.js';
import type { ModuleLoader } from '../protocol/module-loader.js';
import type { ThreadLoss } from '../protocol/topology.js';
import { ChildRegistry } from './child-registry.js';
import { Directory } from './directory.js';
import { EventBus } from './event-bus.js';
import { Extensions, type PassObserver } from './extension.js';
import { HoldingPeerTable } from './holding-peer-table.js';
import { IdleTimeout } from './idle-timeout.js';
import { Orphans } from './orphans.js';
import type { Driver, Platform, SharedState, ThreadInit, Workload } from './platform.js';
import { RefValues } from './ref-values.js';
import { Resources } from './resources.js';
import { directMemory, type SharedMemory } from './shared-memory.js';
import { ThreadReporter } from './thread-reporter.js';

/** A guess: enough that a caller who comes a moment late still learns why an actor stopped. */
const TOMBSTONES = 256;

/** Far above any of the runtime's own records. */
const RECORD_LIMITS = { maxBytes: 2 ** 30, maxDepth: 8 };

export type ContextFactory = (runtime: ThreadRuntime, cell: ActorCell, incarnation: Incarnation) => InstanceContext;

/**
 * The kernel on one thread. It puts the parts together, passes control messages and topology events on to them, and is the
 * workload of the thread's loop. It has no thread and no clock but those of its `Platform`.
 */
export class ThreadRuntime implements RuntimeContext, Workload {
  readonly thread: ThreadId;
  readonly slot: number;
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly clock: Clock;
  readonly loader: ModuleLoader;
  readonly heartbeat: Heartbeat;
  readonly queue: RunQueue;
  readonly load: ThreadLoad;
  readonly placement: Placement;
  readonly codecs: ValueCodecs;
  readonly codec: Codec;
  /** For the runtime's own records, which the limits on messages must not refuse. */
  readonly recordCodec: Codec;
  readonly memory: MailboxMemory;
  readonly shedder: LoadShedder;
  readonly sharedMemory: SharedMemory;
  readonly peers: HoldingPeerTable;
  readonly asks: PendingAsks;
  readonly messenger: Messenger;
  readonly watches: WatchTable;
  readonly reporter: ThreadReporter;
  readonly resources: Resources;
  readonly tombstones = new RecentMap<string, unknown>(TOMBSTONES);
  readonly extensions = new Extensions();
  readonly directory: Directory = new Directory(this, this.extensions);
  readonly childRegistry: ChildRegistry = new ChildRegistry(this, this.extensions);
  readonly events: EventBus = new EventBus(this, this.extensions);
  readonly orphans: Orphans = new Orphans(this);
  /** Makes the main thread start and end threads to match the table. */
  readonly reconcile: () => void;
  /** Is set by an extension that has to act between two messages. */
  passObserver: PassObserver | undefined;
  readonly #platform: Platform;
  readonly #contextFactory: ContextFactory;
  readonly #driver: Driver;
  readonly #doorbell: Doorbell;
  readonly #idleTimeout: IdleTimeout;
  #activeAt = -Infinity;
  /** Each is called whenever the thread is idle, until it returns true. */
  #idleTasks: (() => boolean)[] = [];

  constructor(shared: SharedState, init: ThreadInit, platform: Platform, contextFactory: ContextFactory) {
    const { settings, table, doorbells } = shared;
    const { thread, main } = init;
    const { clock } = platform;
    this.thread = thread;
    this.slot = slotOf(thread);
    this.settings = settings;
    this.table = table;
    this.clock = clock;
    this.loader = platform.loader;
    this.heartbeat = platform.heartbeat;
    this.#platform = platform;
    this.#contextFactory = contextFactory;
    this.#driver = platform.drive(this);
    this.#doorbell = new Doorbell(doorbells, this.slot);
    this.reconcile = () => (main ? main.reconcile() : this.peers.control(MAIN_SLOT, { kind: 'reconcile' }));

    const codecHost = new RefValues(this, this.extensions);
    this.codecs = new ValueCodecs(codecHost, settings, table, this.slot);
    this.codec = this.codecs.own;
    this.recordCodec = new Codec(codecHost, RECORD_LIMITS);
    this.queue = new RunQueue(clock, this.#driver, settings.dispatcherAt(table.dispatcherIndex(this.slot)));
    this.load = new ThreadLoad(table, this.#doorbell, this.slot);
    this.sharedMemory =
      init.sharedMemory ??
      directMemory({ thread, slot: this.slot, table, doorbells, load: this.load, clock, isAlive: this.isAlive });
    this.placement = new Placement({
      slot: this.slot,
      settings,
      table,
      load: this.load,
      clock,
      queue: this.queue,
      reconcile: this.reconcile,
    });
    this.reporter = new ThreadReporter(this, this.events, shared.logLevel, main?.logger);
    this.resources = new Resources(this, shared.substitutes);
    this.memory = new MailboxMemory(settings.mailboxMemoryBytes, () => this.heap(), clock, this.reporter);
    this.shedder = new LoadShedder(clock, this.reporter);
    this.peers = new HoldingPeerTable({
      ...init,
      settings,
      table,
      doorbells,
      clock,
      queue: this.queue,
      reporter: this.reporter,
      recipients: this.directory,
      codecs: this.codecs,
      recordCodec: this.recordCodec,
      beforeRead: () => {
        this.queue.interruptSearch();
        // What a thread printed before it sent a frame must come before what the frame leads to.
        main?.printOutput?.();
      },
      openLinkMetrics: (slot) => this.instrumentation.openLink(slot),
      onControl: (message, payload, fromSlot) => this.receiveControl(message, payload, fromSlot),
      onThreadLost: (loss) => this.threadLost(loss),
      onThreadEnded: (slot) => this.threadEnded(slot),
      needsThread: (envelope) => this.directory.needsThread(envelope),
      reconcile: this.reconcile,
    });
    this.asks = this.peers.asks;
    this.messenger = new Messenger(table, this.peers, this.asks, this.codecs, clock, settings);
    this.watches = new WatchTable(this.peers, (address) => this.extensions.actorStopped(address));

    this.directory.serve(AWAIT_ORPHANS, (request) => this.orphans.answer(request));
    this.directory.serve(AWAIT_TURNS, (request) => this.queue.afterTurns(() => request.resolve(undefined)));
    this.#idleTimeout = new IdleTimeout(this);
    this.queue.wake();
  }

  get instrumentation(): Instrumentation {
    return this.messenger.instrumentation;
  }

  random(): number {
    return this.#platform.random();
  }

  heap(): Heap {
    return this.#platform.heap();
  }

  get isOversubscribed(): boolean {
    return this.#driver.isOversubscribed;
  }

  /** It first reads the topology events, so it must not be called in the middle of a frame. */
  readonly isAlive = (thread: ThreadId): boolean => {
    this.peers.catchUp();
    return this.peers.isAlive(thread);
  };

  // Refs and paths.

  refTo(address: Address, route?: RefRoute): ActorRef {
    const special = route === undefined && address.isVirtual && this.extensions.first((each) => each.refTo?.(address));
    return special || new ActorRef(this.messenger, address, route && { route });
  }

  /** @param use what the ref was given to, for the error */
  checkRef(ref: unknown, use: string): ActorRef {
    if (ref instanceof ActorRef && ref.messenger.system === this.messenger.system) return ref;
    throw new TypeError(`${use} takes a ref to an actor of the same system`);
  }

  publicAddress(address: Address): Address {
    return this.extensions.first((each) => each.publicAddress?.(address)) ?? address;
  }

  canonicalPath(path: string): string {
    return this.extensions.first((each) => each.canonicalPath?.(path)) ?? path;
  }

  descendsFrom(path: string, ancestorPath: string): boolean {
    return ancestorPath === '/' || isWithin(this.canonicalPath(path), this.canonicalPath(ancestorPath));
  }

  // For cells.

  createContext(cell: ActorCell, incarnation: Incarnation): InstanceContext {
    return this.#contextFactory(this, cell, incarnation);
  }

  cellStopped(cell: Cell, cause: unknown): void {
    const { creator, serial } = cell;
    const { parent } = cell.spec.props;
    this.instrumentation.stopped(cell, cell.metrics);
    this.directory.remove(cell);
    if (!this.directory.hasCells) this.#idleTimeout.restart();
    if (cause !== undefined) this.tombstones.set(actorId(creator, serial), cause);
    if (parent !== undefined) this.peers.control(parent.slot, { kind: 'terminated', creator, serial }, cause);
  }

  cellMoved(cell: Cell): void {
    const { creator, serial } = cell;
    this.instrumentation.stopped(cell, cell.metrics);
    this.directory.remove(cell);
    this.peers.control(slotOf(creator), { kind: 'moved', creator, serial });
  }

  orphansStopped(path: string): Promise<void> {
    return this.orphans.whenStopped(path);
  }

  // From other threads.

  receiveControl(message: ControlMessage, payload: unknown, fromSlot: number): void {
    const { childRegistry } = this;
    switch (message.kind) {
      case 'failed':
        childRegistry.find(message)?.failed(payload, message.restarts, message.origin);
        break;
      case 'stopping':
        childRegistry.find(message)?.markStopping();
        break;
      case 'moved':
        childRegistry.find(message)?.moved();
        break;
      case 'terminated':
      case 'absent': {
        // The parent hears first, so that the name is free by the time a watcher hears.
        const child = childRegistry.find(message);
        const hasStopped = message.kind === 'terminated' || !child?.supervisor.reusesAddresses;
        if (child !== undefined && hasStopped) childRegistry.stopped(child, payload);
        if (this.watches.size > 0) this.watches.terminated(actorId(message.creator, message.serial), payload);
        break;
      }
      case 'locate':
        childRegistry.locate(message.serial, fromSlot);
        break;
      case 'gone':
        this.directory.gone(message.creator, message.serial, payload);
        break;
      case 'event':
        this.events.receive(message.topic, payload);
        break;
      case 'log': {
        const fields = typeof payload === 'object' ? { ...payload } : { fields: payload };
        withContextValues(message.contextValues, () =>
          this.reporter.write(message.level, fields, message.message, message.summaryKind),
        );
        break;
      }
      case 'reconcile':
        this.reconcile();
        break;
      case 'extension':
        this.extensions.for(message).receive!(message.data as never, payload, fromSlot);
    }
  }

  threadLost(loss: ThreadLoss): void {
    const slot = slotOf(loss.thread);
    const error = new ThreadLostError(loss.message, loss.status);
    this.peers.threadLost(slot);
    for (const extension of this.extensions) extension.threadLost?.(slot);
    this.peers.rejectAsks(({ to, method, taker }) => {
      if (to.slot !== slot && taker !== loss.thread) return undefined;
      // `ready` would ask the next thread, which may fail in the same way.
      if (method === READY && loss.neverStarted) return startFailure(to.path, error);
      return new ThreadLostError(`${to.path} did not answer ${method.name}(). ${loss.message}`, loss.status);
    });
    this.directory.forgetDeadCreators(error);
    if (loss.orphanHosts.includes(this.slot)) void this.orphans.stop(this.directory.createdBy(loss.thread), error);
    this.childRegistry.threadLost(loss, error);
    this.watches.threadLost(loss.thread, error);
    this.watches.renew(slot);
  }

  threadEnded(slot: number): void {
    this.peers.threadEnded(slot);
    for (const extension of this.extensions) extension.threadEnded?.(slot);
    this.directory.forgetDeadCreators(undefined);
    this.watches.renew(slot);
  }

  // For the thread's loop.

  poll(): boolean {
    // Nothing is read while deferred callbacks wait, so that a flood of events backs up at its sender, where it is bounded.
    if (this.queue.hasDeferred && !this.alarmed) return false;
    return this.peers.poller.poll(this.#onAlarm);
  }

  readonly #onAlarm = (): void => {
    for (const extension of this.extensions) extension.alarmRaised?.();
  };

  run(maxSteps: number): boolean {
    const worked = this.queue.run(this.passObserver?.beforeRun(maxSteps) ?? maxSteps, this.#doorbell);
    this.asks.startTimeouts();
    return worked;
  }

  get hasWork(): boolean {
    return !this.queue.empty;
  }

  get isSearching(): boolean {
    return this.queue.isSearching;
  }

  pause(): boolean {
    return this.queue.pauseSearch();
  }

  /**
   * Shows other threads that this one is between two handlers, for their `ask-timeout`. Returns the time.
   * @param slackMs nothing is written if the last record is younger than this
   */
  recordActive(slackMs = 0): number {
    const now = this.clock.now();
    if (now - this.#activeAt < slackMs) return now;
    this.#activeAt = now;
    this.table.setActiveAt(this.slot, now);
    return now;
  }

  recordUtilization(utilization: number): void {
    this.table.setUtilization(this.slot, utilization, this.clock.now());
  }

  get alarmed(): boolean {
    return this.#doorbell.alarmed;
  }

  get framesSent(): number {
    return this.peers.framesSent;
  }

  get awakeThreads(): number {
    return this.peers.poller.awakeThreads;
  }

  get awaitedAnswers(): number {
    return this.asks.size;
  }

  get answers(): number {
    return this.asks.settled;
  }

  park(onWake: () => void): boolean {
    if (this.passObserver?.beforePark() === false || !this.queue.endSearch()) return false;
    this.table.setAwaiting(this.slot, !this.queue.idle);
    if (!this.peers.poller.park(onWake)) return false;
    if (this.#idleTasks.length > 0 && this.#isIdle()) this.#idleTasks = this.#idleTasks.filter((task) => !task());
    return true;
  }

  unpark(): void {
    this.peers.poller.unpark();
  }

  // Ending the thread.

  /** Resolves when nothing runs, awaits or is unsent. Two equal results mean that nothing arrived between them. */
  whenIdle(): Promise<string> {
    return this.onceIdle(() => this.peers.activity);
  }

  /** Calls `act` at the first moment when the thread is idle and the condition holds, and resolves with its result. */
  onceIdle<T>(act: () => T, condition = (): boolean => true): Promise<T> {
    return new Promise((resolve) => {
      this.#idleTasks.push(() => {
        if (!condition()) return false;
        resolve(act());
        return true;
      });
      this.queue.wake();
    });
  }

  /** Disposes of the resources once the last actor has stopped. */
  async disposeWhenEmpty(): Promise<void> {
    await this.onceIdle(
      () => {},
      () => this.directory.size === 0,
    );
    await this.resources.dispose();
  }

  /** Closes at a moment when all is done, so that whatever was not handled is still in its sender's ring. */
  async retire(flush?: () => unknown): Promise<void> {
    await this.disposeWhenEmpty();
    await flush?.();
    await this.onceIdle(
      () => this.close(),
      () => this.directory.size === 0 && this.peers.confirmHandover(),
    );
  }

  /** Cuts the thread off and drops its actors. Nothing that they wait for settles, as when a thread is killed. */
  halt(): void {
    this.peers.close();
    this.directory.close();
    this.childRegistry.close();
    for (const extension of this.extensions) extension.close?.();
    this.clock.close();
    this.#driver.close();
    // A pending wait would keep the whole system in memory.
    this.#doorbell.forceAlarm();
  }

  /** Halts, and answers whoever waits. The thread's refs go on working, and make dead letters. */
  close(): void {
    this.halt();
    this.peers.rejectAsks(
      ({ to, method }) => new ActorStoppedError(`${to.path} did not answer ${method.name}(): the system has ended`),
    );
    this.watches.close();
    this.reporter.flush();
  }

  /** The sizes of the tables that must shrink again as actors stop. */
  tableSizes(): Record<string, number> {
    const sizes = {
      actors: this.directory.size,
      children: this.childRegistry.size,
      orphans: this.orphans.size,
      watches: this.watches.size,
      asks: this.asks.size,
      openAsks: this.peers.openRequests,
      topics: this.events.size,
      mailboxBytes: this.memory.bytes,
      placed: this.table.actors(this.slot),
    };
    return Object.assign(sizes, ...Array.from(this.extensions, (extension) => extension.tableSizes?.()));
  }

  #isIdle(): boolean {
    return this.queue.idle && this.peers.poller.drained && [...this.extensions].every(({ drained = true }) => drained);
  }
}
