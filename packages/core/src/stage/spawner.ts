import { isActorClass } from '../actor/actor.js';
import type { ActorRef } from '../actor/actor-ref.js';
import { type Address, MAIN_SLOT, pathOf, type ThreadId } from '../actor/address.js';
import { type Blueprint, NO_ARGS, type Traits } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import { Child } from '../actor/child.js';
import type { GroupOptions, PoolOptions, SpawnOptions, TasksOptions } from '../actor/context.js';
import { ActorAt } from '../actor/spawnable.js';
import type { Venue } from '../actor/venue.js';
import {
  type Deployment,
  type DispatcherSettings,
  type MailboxSettings,
  type Maker,
  PARENT_DISPATCHER_ID,
} from '../config/index.js';
import type { Placement } from '../dispatch/placement.js';
import { ActorStoppedError, CorecastError, startFailure } from '../errors.js';
import { classNameOf } from '../observe/names.js';
import { checkOptions } from '../options.js';
import { checkName, childPath } from '../path.js';
import { refusal } from '../refusals.js';
import { leadsOffMember } from '../remote/border.js';
import { emigrantSource } from '../remote/emigrant.js';
import type { Plan, PoolPlan } from '../routing/plan.js';
import { checkCount, groupPlan, poolPlan, poolShape } from '../routing/planning.js';
import type { PoolRouter } from '../routing/pool-router.js';
import { atStop, Group, Pool, Roster } from '../routing/roster.js';
import { taskRunner } from '../tasks/task-runner.js';
import type { Offspring } from './offspring.js';

export interface SpawnerVenue extends Venue {
  readonly thread: ThreadId;
  readonly placement: Placement;
  readonly offspring: Offspring;
  readonly table: { readonly clustered: boolean };
  readonly border: { check(values: unknown[]): void };
  readonly directory: { find(address: Address): Cell | undefined };
  routedRef(address: Address, plan: Plan | undefined): ActorRef;
  catchUp(): void;
  own(ref: unknown, use: string): ActorRef;
}

export interface Order extends PoolOptions, SpawnOptions {
  readonly args?: readonly unknown[] | undefined;
}

const COMMON_OPTIONS = ['name', 'args', 'dispatcher', 'mailbox', 'near'];
const SPAWN_OPTIONS = [...COMMON_OPTIONS, 'member'];
const POOL_OPTIONS = [...COMMON_OPTIONS, 'size', 'router', 'maxQueue'];
const UNDEPLOYED: Deployment = {};

/** Makes the children of one thread's actors. All that can be refused is checked before anything is taken. */
export class Spawner {
  readonly #venue: SpawnerVenue;
  #lastSerial = 0;

  constructor(venue: SpawnerVenue) {
    this.#venue = venue;
  }

  /** For the root, which has no parent to spawn it. */
  nextSerial(): number {
    return ++this.#lastSerial;
  }

  spawn(parent: Cell, type: unknown, order: Order, verb: 'spawn' | 'pool'): ActorRef {
    checkOptions(verb, order, verb === 'pool' ? POOL_OPTIONS : SPAWN_OPTIONS);
    const { settings, placement } = this.#venue;
    const { name } = order;
    this.#checkName(parent, name);
    const deployment = this.#deployment(verb, parent, name);
    if ((order.member ?? settings.cluster.member) !== settings.cluster.member) {
      return this.#emigrate(parent, type, order, deployment);
    }
    const mailboxId = deployment.mailbox ?? order.mailbox;

    const near = order.near === undefined ? undefined : this.#venue.own(order.near, 'near');
    const dispatcher = this.#dispatcher(parent, name, deployment.dispatcher ?? order.dispatcher, near);
    const mailbox = mailboxId === undefined ? dispatcher.mailbox : settings.mailbox(mailboxId);
    const shape = verb === 'pool' ? poolShape(order, deployment, mailbox, dispatcher.threads) : undefined;
    const traits = { source: this.#source(parent, name, type, dispatcher), dispatcher, mailbox, queue: undefined };
    const args = this.#keep(parent, name, order.args);
    this.#checkVacancy(parent, name);

    if (shape === undefined) {
      const slot = near === undefined ? placement.place(dispatcher) : placement.placeAt(near.address.slot);
      return this.#launch(parent, this.#blueprint(parent, name, traits, args), slot, ++this.#lastSerial);
    }
    const slots =
      near === undefined
        ? placement.placeApart(dispatcher, shape.size)
        : Array.from({ length: shape.size }, () => placement.placeAt(near.address.slot));
    const plan = poolPlan(shape, classNameOf(traits.source, this.#venue.catalog), slots, settings.wire.ringBytes);
    return this.#launchPool(parent, name, plan, traits, args);
  }

  group(parent: Cell, routees: unknown, options: GroupOptions): ActorRef {
    checkOptions('group', options, ['name', 'router']);
    const { name } = options;
    this.#checkName(parent, name);
    const deployed = this.#deployment('group', parent, name);
    const plan = groupPlan(routees, options, deployed, (ref) => this.#venue.own(ref, 'group'));
    this.#checkVacancy(parent, name);
    const ref = this.launchHere(parent, name, Group, plan);
    atStop(this.#venue.directory.find(ref.address)!, () => ref.router!.close());
    return ref;
  }

  tasks(parent: Cell, moduleUrl: unknown, options: TasksOptions): ActorRef {
    checkOptions('tasks', options, ['name', 'dispatcher', 'maxQueue']);
    checkCount('maxQueue', options.maxQueue, Infinity);
    const { name } = options;
    this.#checkName(parent, name);
    const deployed = this.#deployment('tasks', parent, name);
    const dispatcher = this.#dispatcher(parent, name, deployed.dispatcher ?? options.dispatcher, undefined);
    const maxQueue = deployed.maxQueue ?? options.maxQueue ?? Infinity;
    let module: string;
    try {
      module = this.#venue.catalog.urlOf(moduleUrl, 'a task');
    } catch (error) {
      throw startFailure(this.#path(parent, name), error);
    }
    this.#checkVacancy(parent, name);
    const { type, mailbox } = taskRunner(this.#venue, { module, dispatcher, maxQueue });
    return this.launchHere(parent, name, type, { kind: 'tasks' }, mailbox);
  }

  expose(parent: Cell, exposed: object, options: Pick<Order, 'name'>): ActorRef {
    checkOptions('expose', options, ['name']);
    if (typeof exposed !== 'object' || exposed === null) throw new TypeError('expose takes an object with methods');
    const { name } = options;
    this.#checkName(parent, name);
    const { settings, placement, slot } = this.#venue;
    const dispatcher = placement.dispatcherOf(slot);
    const { mailbox: id } = this.#deployment('expose', parent, name, { dispatcher: dispatcher.id });
    const mailbox = id === undefined ? dispatcher.mailbox : settings.mailbox(id);
    this.#checkVacancy(parent, name);
    return this.launchHere(parent, name, { exposed }, undefined, mailbox);
  }

  /** Spawns on this thread what no other could build. */
  launchHere(
    parent: Cell,
    name: string | undefined,
    source: Traits['source'],
    plan?: Plan,
    // No config may bound the mailboxes of corecast's own actors.
    mailbox: MailboxSettings = this.#venue.settings.plainMailbox,
  ): ActorRef {
    const { placement, slot } = this.#venue;
    const dispatcher = placement.dispatcherOf(slot);
    const blueprint = this.#blueprint(parent, name, { source, dispatcher, mailbox, queue: undefined }, NO_ARGS);
    const serial = ++this.#lastSerial;
    if (plan?.kind === 'pool') this.#lastSerial += plan.slots.length;
    return this.#launch(parent, blueprint, placement.placeAt(slot), serial, plan);
  }

  /** The child's cell is on the main thread, and stands in for one on the other member. */
  #emigrate(parent: Cell, type: unknown, order: Order, deployment: Deployment): ActorRef {
    const { settings, table, border, placement } = this.#venue;
    const { name } = order;
    const what = `Cannot spawn ${this.#path(parent, name)}`;
    if (!table.clustered) throw new CorecastError('PLACEMENT', `${what} on a member: call Cluster.join first`);
    if (order.near !== undefined) throw new CorecastError('PLACEMENT', `${what} on a member, and also near an actor`);
    const dispatcher = deployment.dispatcher ?? order.dispatcher;
    const source = emigrantSource(
      what,
      type,
      order.member,
      dispatcher === PARENT_DISPATCHER_ID ? this.#dispatcherOf(parent).id : dispatcher,
      deployment.mailbox ?? order.mailbox,
    );
    const args = this.#keep(parent, name, order.args, border);
    this.#checkVacancy(parent, name);
    const traits = {
      source,
      dispatcher: settings.dispatcher('main'),
      mailbox: settings.plainMailbox,
      queue: undefined,
    };
    const blueprint = this.#blueprint(parent, name, traits, args);
    return this.#launch(parent, blueprint, placement.placeAt(MAIN_SLOT), ++this.#lastSerial, { kind: 'remote' });
  }

  #launchPool(parent: Cell, name: string | undefined, plan: PoolPlan, traits: Traits, args: unknown[]): ActorRef {
    const ref = this.launchHere(parent, name, Pool, plan);
    const [pool, router] = [this.#venue.directory.find(ref.address)!, ref.router as PoolRouter];
    const pedigree = pool.children.pedigree({ ...traits, queue: plan.queue });
    pool.children.replaces = new Roster(pool, router).replaces;
    for (const { path, slot, serial } of router.routees)
      this.#launch(pool, pedigree.blueprint(path, args), slot, serial);
    return ref;
  }

  #launch({ children }: Cell, blueprint: Blueprint, slot: number, serial: number, plan?: Plan): ActorRef {
    // The slot may have had another thread, whose link must be closed before anything is sent.
    this.#venue.catchUp();
    const ref = this.#venue.routedRef(blueprint.addressAt(slot, serial), plan);
    const child = new Child(children, blueprint, ref.address, ref.router);
    children.add(child);
    this.#venue.offspring.add(child);
    child.launch();
    return ref;
  }

  #blueprint(parent: Cell, name: string | undefined, traits: Traits, args: unknown[]): Blueprint {
    return parent.children.pedigree(traits).blueprint(name && this.#path(parent, name), args);
  }

  /** Of the child that is about to be spawned. */
  #path(parent: Cell, name: string | undefined): string {
    return pathOf(childPath(parent.address.path, name ?? '$'), this.#lastSerial + 1);
  }

  #deployment(maker: Maker, parent: Cell, name: string | undefined, given?: Deployment): Deployment {
    const { settings } = this.#venue;
    return (settings.hasDeployments && settings.deploymentFor(maker, this.#path(parent, name), given)) || UNDEPLOYED;
  }

  #checkName(parent: Cell, name: string | undefined): void {
    if (name !== undefined) checkName(parent.address.path, name);
  }

  #checkVacancy(parent: Cell, name: string | undefined): void {
    if (!parent.spawns)
      throw new ActorStoppedError(`${parent.address.path} is stopping or has stopped, and cannot spawn`);
    if (name === undefined || parent.children.get(name) === undefined) return;
    const what = `${this.#path(parent, name)} exists already. Await its stop, or choose another name`;
    throw new CorecastError('DUPLICATE_NAME', what);
  }

  #dispatcher(
    parent: Cell,
    name: string | undefined,
    id: string | undefined,
    near: ActorRef | undefined,
  ): DispatcherSettings {
    const { settings, placement } = this.#venue;
    const named = id === undefined ? undefined : settings.dispatcher(id, this.#dispatcherOf(parent));
    if (near === undefined) return named ?? settings.defaultDispatcher;

    const conflict = (why: string): Error =>
      new CorecastError('PLACEMENT', `${this.#path(parent, name)} cannot be near ${near.path}: ${why}`);
    if (near.router !== undefined) {
      throw conflict(
        leadsOffMember(near.router)
          ? 'that actor may be on another member'
          : 'that is a router, which has no one thread',
      );
    }
    if (placement.isPinned(near.address.slot)) throw conflict('that actor has a pinned thread to itself');
    const theirs = placement.dispatcherOf(near.address.slot);
    if (named === undefined || named === theirs) return theirs;
    throw conflict(`that actor runs on ${theirs.id}, and this one is to run on ${named.id}`);
  }

  /** What `..` stands for. The guardian is on the main thread, where no actor should land unasked. */
  #dispatcherOf(parent: Cell): DispatcherSettings {
    const isGuardian = parent.address.stem === '/user';
    return isGuardian ? this.#venue.settings.defaultDispatcher : parent.blueprint.pedigree.dispatcher;
  }

  #source(parent: Cell, name: string | undefined, type: unknown, dispatcher: DispatcherSettings): Traits['source'] {
    const { catalog, placement, slot } = this.#venue;
    if (!(type instanceof ActorAt || isActorClass(type))) {
      throw new TypeError(
        `Cannot spawn ${this.#path(parent, name)}: it takes a class that extends Actor, or actorAt(url, exportName)`,
      );
    }
    const staysHere =
      dispatcher.type === 'CallingThreadDispatcher' || (dispatcher.isMain && placement.dispatcherOf(slot).isMain);
    try {
      if (type instanceof ActorAt) return catalog.exportKey(type.module, type.exportName);
      return staysHere ? type : catalog.classKey(type);
    } catch (error) {
      throw startFailure(this.#path(parent, name), error);
    }
  }

  #keep(
    parent: Cell,
    name: string | undefined,
    args: readonly unknown[] | undefined,
    border?: SpawnerVenue['border'],
  ): unknown[] {
    if (args === undefined) return NO_ARGS;
    if (!Array.isArray(args))
      throw new TypeError(`Cannot spawn ${this.#path(parent, name)}: args must be an array of constructor arguments`);
    try {
      border?.check([...args]);
      return this.#venue.codec.keep([...args]);
    } catch (error) {
      throw refusal(`Cannot spawn ${this.#path(parent, name)}`, 'args', error);
    }
  }
}
