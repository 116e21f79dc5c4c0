import { Codec, Doorbell } from '@corecast/wire';
import { ActorRef, type Courier, type Router } from '../actor/actor-ref.js';
import { type Address, isKnownByStem, MAIN_SLOT, ROOT, slotOf, type ThreadId } from '../actor/address.js';
import { type Asker, Asks } from '../actor/asks.js';
import type { Cell } from '../actor/cell.js';
import type { Child } from '../actor/child.js';
import type { Incarnation, OwnedContext } from '../actor/incarnation.js';
import type { Note } from '../actor/protocol.js';
import type { Beacon, Catalog } from '../actor/venue.js';
import { Watches } from '../actor/watches.js';
import type { Clock } from '../clock.js';
import type { Settings } from '../config/index.js';
import { Placement } from '../dispatch/placement.js';
import { RunQueue } from '../dispatch/run-queue.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import { Entities } from '../entities/entities.js';
import { ActorStoppedError, ThreadLostError } from '../errors.js';
import { LoadShedder } from '../mailbox/load-shedder.js';
import { MailboxMemory } from '../mailbox/mailbox-memory.js';
import type { Heap } from '../observe/account.js';
import { ThreadEscort } from '../observe/escort.js';
import { Monitor } from '../observe/monitor.js';
import { RecentMap } from '../recent-map.js';
import { Border } from '../remote/border.js';
import type { Gateway } from '../remote/gateway.js';
import type { FeedVenue } from '../routing/feed.js';
import type { Plan } from '../routing/plan.js';
import { Routers } from '../routing/routers.js';
import type { Loss } from './bulletin.js';
import { CellContext } from './cell-context.js';
import { Directory, type DirectoryVenue } from './directory.js';
import { EventBus } from './event-bus.js';
import type { Commons, Driver, Facilities, Post, Workload } from './facilities.js';
import { Listings } from './listings.js';
import { Network, type Resident } from './network.js';
import { Offspring } from './offspring.js';
import { Orphans } from './orphans.js';
import { PostOffice } from './post-office.js';
import { ThreadProgress } from './progress.js';
import { Reporter } from './reporter.js';
import { Resources } from './resources.js';
import { findActor } from './scope.js';
import { Spawner, type SpawnerVenue } from './spawner.js';
import { Values } from './values.js';

/** A guess: enough that a caller who comes a moment late still learns why an actor stopped. */
const REMEMBERED_FAILURES = 256;

/**
 * The actor layer of one thread. It puts the parts together and passes news between them; each part declares the
 * little that it needs of the others. It knows no thread and no clock but those that it is given.
 */
export class Stage implements DirectoryVenue, SpawnerVenue, FeedVenue, Resident, Workload {
  readonly thread: ThreadId;
  readonly slot: number;
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly clock: Clock;
  readonly catalog: Catalog;
  readonly beacon: Beacon;
  readonly random: () => number;
  readonly queue: RunQueue;
  readonly codec: Codec;
  readonly peers: Network;
  readonly asks: Asks;
  readonly watches: Watches;
  readonly placement: Placement;
  readonly reports: Reporter;
  readonly memory: MailboxMemory;
  readonly heap: () => Heap;
  readonly monitor: Monitor;
  readonly escort: ThreadEscort;
  readonly resources: Resources;
  readonly courier: Courier;
  readonly routers: Routers;
  readonly entities: Entities;
  readonly listings: Listings = new Listings(this);
  readonly directory: Directory = new Directory(this);
  readonly offspring: Offspring = new Offspring(this);
  readonly orphans: Orphans = new Orphans(this);
  readonly progress: ThreadProgress = new ThreadProgress(this);
  readonly shedder: LoadShedder = new LoadShedder(this);
  readonly spawner: Spawner = new Spawner(this);
  readonly events: EventBus = new EventBus(this);
  readonly graves = new RecentMap<string, unknown>(REMEMBERED_FAILURES);
  readonly border: Border = new Border(this);
  /** Set on the main thread when the system joins a cluster. */
  gateway: Gateway | undefined;
  running: Asker | undefined;
  readonly #driver: Driver;
  readonly #doorbell: Doorbell;
  readonly #reconcile: () => void;
  /** Each is called whenever the thread is idle, until it returns true. */
  #idlers: (() => boolean)[] = [];

  constructor(commons: Commons, post: Post, facilities: Facilities) {
    const { settings, table } = commons;
    const values = new Values(this, facilities.catalog);
    this.thread = post.thread;
    this.slot = slotOf(post.thread);
    this.settings = settings;
    this.table = table;
    this.clock = facilities.clock;
    this.catalog = facilities.catalog;
    this.beacon = facilities.beacon;
    this.random = () => facilities.random();
    this.heap = () => facilities.heap();
    this.#doorbell = new Doorbell(commons.doorbells, this.slot);
    this.#driver = facilities.drive(this);
    this.#reconcile = () => (post.main ? post.main.reconcile() : this.peers.note(MAIN_SLOT, { kind: 'reconcile' }));
    this.queue = new RunQueue(this.clock, this.#driver);
    this.codec = new Codec(values, {
      maxBytes: settings.wire.maxMessageBytes,
      maxDepth: settings.wire.maxMessageDepth,
    });
    this.monitor = new Monitor(this, post.meters, this.heap);
    this.escort = new ThreadEscort(this, commons.propagation);
    this.peers = new Network(this, commons, post, values);
    this.asks = new Asks(this.peers, this.clock, settings.askTimeoutMs, settings.cluster.member, this.progress);
    this.watches = new Watches(this.peers, (address) => this.listings.ended(address));
    this.placement = new Placement(this.slot, settings, table, this.#reconcile);
    this.reports = new Reporter(this, commons.logLevel, post.main?.logger);
    this.memory = new MailboxMemory(this);
    this.resources = new Resources(this, commons.substitutes);
    this.courier = this.createCourier();
    this.routers = new Routers(this, table, commons.doorbells);
    this.entities = new Entities(this, commons.entityTypes);
    this.queue.wake();
  }

  // For refs.

  protected createCourier(): Courier {
    return new PostOffice(this, this.table);
  }

  refTo(address: Address, router?: Router): ActorRef {
    if (router === undefined && isKnownByStem(address.creator) && this.table.clustered)
      return this.border.refTo(address);
    return new ActorRef(this.courier, address, router && { router });
  }

  routedRef(address: Address, plan: Plan | undefined): ActorRef {
    if (plan?.kind === 'remote') return this.border.refTo(address);
    return this.refTo(address, plan && this.routers.routerFor(address, plan));
  }

  resolve(path: string): Promise<ActorRef | undefined> {
    return findActor(this, ROOT, path);
  }

  own(ref: unknown, use: string): ActorRef {
    if (ref instanceof ActorRef && ref.courier.system === this.courier.system) return ref;
    throw new TypeError(`${use} takes a ref to an actor of the same system`);
  }

  // For cells.

  get timersOff(): boolean {
    return this.table.timersOff;
  }

  contextFor(cell: Cell, incarnation: Incarnation): OwnedContext {
    return new CellContext(this, cell, incarnation) as object as OwnedContext;
  }

  forget({ address, meter }: Cell, cause: unknown): void {
    this.monitor.departed(address, meter);
    this.directory.remove(address);
    if (cause !== undefined) this.graves.set(address.id, cause);
  }

  orphansStopped(path: string): Promise<void> {
    return this.orphans.whenStopped(path);
  }

  pronounceGone({ address: { slot, creator, serial } }: Child, cause: unknown): void {
    this.note({ kind: 'terminated', creator, serial }, cause, this.slot);
    this.peers.note(slot, { kind: 'gone', creator, serial }, cause);
  }

  // News from other threads.

  note(note: Note, payload: unknown, fromSlot: number): void {
    switch (note.kind) {
      case 'absent':
      case 'terminated': {
        // First, so that the name is free by the time a watcher hears.
        const child = this.offspring.find(note.creator, note.serial);
        const ended = note.kind === 'terminated' || child?.family.replaces === undefined;
        if (child !== undefined && ended) this.offspring.ended(child, payload);
        this.watches.terminated(note.creator, note.serial, payload);
        break;
      }
      case 'ended':
        this.watches.ended(note.id, payload);
        break;
      case 'broadcast':
        this.gateway?.broadcast(note.topic, payload);
        break;
      case 'failed':
        this.offspring.find(note.creator, note.serial)?.reportFailure(payload, note.restarts, note.origin);
        break;
      case 'stopping':
        this.offspring.find(note.creator, note.serial)?.reportStopping();
        break;
      case 'locate':
        this.offspring.locate(note.serial, fromSlot);
        break;
      case 'gone':
        this.directory.gone(note.creator, note.serial, payload);
        break;
      case 'event':
        this.events.receive(note.topic, payload);
        break;
      case 'log':
        this.reports.write(
          note.level,
          typeof payload === 'object' ? { ...payload } : { fields: payload },
          note.message,
          note.summaryKind,
        );
        break;
      case 'reconcile':
        this.#reconcile();
    }
  }

  threadLost(loss: Loss): void {
    const slot = slotOf(loss.thread);
    const error = new ThreadLostError(loss.message);
    this.routers.threadLost(slot);
    this.asks.rejectWhere((to, { name }, taker) => {
      if (to.slot !== slot && taker !== loss.thread) return undefined;
      return new ThreadLostError(`${to.path} did not answer ${name}(). ${loss.message}`);
    });
    const orphans = this.directory.outlive(loss.thread, error);
    if (loss.orphanHosts.includes(this.slot)) void this.orphans.stop(orphans, error);
    this.offspring.lose(loss, error);
    this.watches.blame(loss.thread, error);
    this.watches.renew(slot);
  }

  threadEnded(slot: number): void {
    this.directory.outlive(undefined, undefined);
    this.watches.renew(slot);
  }

  isAlive(thread: ThreadId): boolean {
    return this.peers.isAlive(thread);
  }

  get behind(): boolean {
    return this.peers.behind;
  }

  catchUp(): void {
    this.peers.catchUp();
  }

  get linksDrained(): boolean {
    return this.peers.switchboard.drained;
  }

  // For the driver.

  poll(): boolean {
    // Events that come faster than their listeners take them then wait with their sender, whose backlog is bounded.
    if (this.queue.hasTasks && !this.alarmed) return false;
    return this.peers.switchboard.poll(this.routers.look);
  }

  step(): boolean {
    return this.queue.step();
  }

  get framesSent(): number {
    // A send to a pool counts too, or the loop would take its sender for a listener and look for the answer late.
    return (this.peers.framesSent + this.routers.frames.count) | 0;
  }

  get alarmed(): boolean {
    return this.peers.switchboard.alarmed;
  }

  get awakeThreads(): number {
    return this.peers.switchboard.awakeThreads;
  }

  get awaitedAnswers(): number {
    return this.asks.size;
  }

  get answers(): number {
    return this.asks.settled;
  }

  park(onWake: () => void): boolean {
    const { switchboard } = this.peers;
    if (!switchboard.park(onWake)) return false;
    if (this.#idlers.length > 0 && this.queue.idle && switchboard.drained && this.routers.drained) {
      this.#idlers = this.#idlers.filter((idler) => !idler());
    }
    return true;
  }

  unpark(): void {
    this.peers.switchboard.unpark();
  }

  // For whoever ends the thread.

  /** Resolves when nothing runs, awaits or is unsent. Two equal results mean that nothing arrived between them. */
  whenIdle(): Promise<string> {
    return this.#atIdle(
      () => true,
      () => `${this.peers.activity},${this.routers.frames.count}`,
    );
  }

  /** Disposes of the resources once the last actor has stopped. */
  async disposeWhenEmpty(): Promise<void> {
    await this.#atIdle(this.#isEmpty, () => {});
    await this.resources.dispose();
  }

  /** Closes at a moment when all is done, so that whatever was not handled is still in its sender's ring. */
  async retire(flush?: () => unknown): Promise<void> {
    await this.disposeWhenEmpty();
    await flush?.();
    await this.#atIdle(
      () => this.#isEmpty() && this.peers.confirmHandover(),
      () => this.close(),
    );
  }

  /** Cuts the thread off and drops its actors. Nothing that they wait for settles, as when a thread is killed. */
  halt(): void {
    this.peers.close();
    this.directory.close();
    this.offspring.close();
    this.escort.close();
    this.clock.close();
    this.#driver.close();
    // A pending wait would keep the whole system in memory.
    this.#doorbell.forceAlarm();
  }

  /** Halts, and answers whoever waits. The thread's refs go on working, and make dead letters. */
  close(): void {
    this.halt();
    this.asks.rejectWhere(
      (to, { name }) => new ActorStoppedError(`${to.path} did not answer ${name}(): the system has ended`),
    );
    this.watches.close();
    this.reports.flush();
  }

  /** The sizes of the tables that must shrink again as actors stop. */
  census(): Record<string, number> {
    return {
      actors: this.directory.size,
      children: this.offspring.size,
      orphans: this.orphans.size,
      watches: this.watches.size,
      asks: this.asks.size,
      openAsks: this.peers.openAsks,
      routers: this.routers.size,
      entities: this.entities.size,
      topics: this.events.size,
      mailboxBytes: this.memory.bytes,
      load: this.table.load(this.slot),
    };
  }

  readonly #isEmpty = (): boolean => this.directory.size === 0;

  #atIdle<T>(condition: () => boolean, act: () => T): Promise<T> {
    return new Promise((resolve) => {
      this.#idlers.push(() => {
        if (!condition()) return false;
        resolve(act());
        return true;
      });
      this.queue.wake();
    });
  }
}
