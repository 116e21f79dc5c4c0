import { isActorClass } from '../actor/actor.js';
import type { ActorRef } from '../actor/actor-ref.js';
import { Address, type ThreadId } from '../actor/address.js';
import type { Cell } from '../actor/cell.js';
import { Child } from '../actor/child.js';
import type { GroupOptions, PoolOptions, TasksOptions } from '../actor/context.js';
import { checkName, childPath } from '../actor/path.js';
import type { Blueprint } from '../actor/protocol.js';
import { ActorAt } from '../actor/spawnable.js';
import type { Venue } from '../actor/venue.js';
import type { Placement } from '../dispatch/placement.js';
import { ActorStoppedError, CorecastError, startFailure } from '../errors.js';
import { checkOptions } from '../options.js';
import { refusal } from '../refusals.js';
import { type Plan, type PoolPlan, routeeName } from '../routing/plan.js';
import { checkCount, groupPlan, poolPlan, poolShape } from '../routing/planning.js';
import type { PoolRouter } from '../routing/pool-router.js';
import { atStop, Group, Pool, Roster } from '../routing/roster.js';
import type { Deployment, DispatcherSettings, MailboxSettings } from '../settings/index.js';
import { taskRunner } from '../tasks/task-runner.js';
import type { Offspring } from './offspring.js';

export interface SpawnerVenue extends Venue {
  readonly thread: ThreadId;
  readonly slot: number;
  readonly placement: Placement;
  readonly offspring: Offspring;
  readonly directory: { find(address: Address): Cell | undefined };
  refTo(address: Address, plan?: Plan): ActorRef;
  catchUp(): void;
  own(ref: unknown, use: string): ActorRef;
}

export interface Order extends PoolOptions {
  readonly args?: readonly unknown[] | undefined;
}

const SPAWN_OPTIONS = ['name', 'args', 'dispatcher', 'mailbox', 'near'];
const POOL_OPTIONS = [...SPAWN_OPTIONS, 'size', 'router', 'maxQueue'];
const NO_ARGS: unknown[] = [];

/** Makes the children of one thread's actors. All that can be refused is checked before anything is taken. */
export class Spawner {
  readonly #venue: SpawnerVenue;
  #lastSerial = 0;
  #lastName = 0;

  constructor(venue: SpawnerVenue) {
    this.#venue = venue;
  }

  nextAddress(slot: number, path: string): Address {
    return new Address(slot, this.#venue.thread, ++this.#lastSerial, path);
  }

  spawn(parent: Cell, type: unknown, order: Order, verb: 'spawn' | 'pool'): ActorRef {
    checkOptions(verb, order, verb === 'pool' ? POOL_OPTIONS : SPAWN_OPTIONS);
    const { settings, placement } = this.#venue;
    const name = this.#name(parent, order.name);
    const path = childPath(parent.address.path, name);
    const deployment = settings.hasDeployments ? settings.deployment(path) : undefined;
    const pooled = verb === 'pool' || deployment?.router !== undefined;
    const deployed: Deployment = { ...(pooled && settings.deployment(childPath(path, routeeName(0)))), ...deployment };

    const near = order.near === undefined ? undefined : this.#venue.own(order.near, 'near');
    const dispatcher = this.#dispatcher(path, deployed.dispatcher ?? order.dispatcher, near);
    const mailboxId = deployed.mailbox ?? order.mailbox;
    const mailbox = mailboxId === undefined ? dispatcher.mailbox : settings.mailbox(mailboxId);
    const shape = pooled ? poolShape(order, deployment ?? {}, mailbox, dispatcher.threads) : undefined;
    const [source, args] = [this.#source(path, type, dispatcher), this.#keep(path, order.args)];
    const blueprint = { source, args, dispatcher, mailbox, queue: undefined, lineage: parent.children.lineage };
    this.#checkVacancy(parent, name);

    if (shape === undefined) {
      const slot = near === undefined ? placement.place(dispatcher) : placement.placeAt(near.address.slot);
      return this.#launch(parent, name, this.nextAddress(slot, path), blueprint);
    }
    const slots =
      near === undefined
        ? placement.placeApart(dispatcher, shape.size)
        : Array.from({ length: shape.size }, () => placement.placeAt(near.address.slot));
    return this.#launchPool(parent, name, poolPlan(shape, slots, settings.wire.ringBytes), blueprint);
  }

  group(parent: Cell, routees: unknown, options: GroupOptions): ActorRef {
    checkOptions('group', options, ['name', 'router']);
    const name = this.#name(parent, options.name);
    const plan = groupPlan(routees, options, this.#deployment(parent, name), (ref) => this.#venue.own(ref, 'group'));
    this.#checkVacancy(parent, name);
    const ref = this.launchHere(parent, name, Group, plan);
    atStop(this.#venue.directory.find(ref.address)!, () => ref.router!.close());
    return ref;
  }

  tasks(parent: Cell, moduleUrl: unknown, options: TasksOptions): ActorRef {
    checkOptions('tasks', options, ['name', 'dispatcher', 'maxQueue']);
    checkCount('maxQueue', options.maxQueue, Infinity);
    const name = this.#name(parent, options.name);
    const path = childPath(parent.address.path, name);
    const deployed = this.#deployment(parent, name);
    const dispatcher = this.#dispatcher(path, deployed.dispatcher ?? options.dispatcher, undefined);
    const maxQueue = deployed.maxQueue ?? options.maxQueue ?? Infinity;
    let module: string;
    try {
      module = this.#venue.catalog.urlOf(moduleUrl, 'a task');
    } catch (error) {
      throw startFailure(path, error);
    }
    this.#checkVacancy(parent, name);
    const { type, mailbox } = taskRunner(this.#venue, { module, dispatcher, maxQueue });
    return this.launchHere(parent, name, type, { kind: 'tasks' }, mailbox);
  }

  expose(parent: Cell, exposed: object, options: Pick<Order, 'name'>): ActorRef {
    checkOptions('expose', options, ['name']);
    if (typeof exposed !== 'object' || exposed === null) throw new TypeError('expose takes an object with methods');
    const name = this.#name(parent, options.name);
    this.#checkVacancy(parent, name);
    return this.launchHere(parent, name, { exposed });
  }

  /** Spawns on this thread what no other could build. */
  launchHere(parent: Cell, name: string, source: Blueprint['source'], plan?: Plan, own?: MailboxSettings): ActorRef {
    const { placement, slot, settings } = this.#venue;
    const address = this.nextAddress(placement.placeAt(slot), childPath(parent.address.path, name));
    const dispatcher = placement.dispatcherOf(slot);
    // No config may bound the mailboxes of corecast's own actors.
    const mailbox = typeof source === 'object' ? dispatcher.mailbox : (own ?? settings.plainMailbox);
    const blueprint = {
      source,
      args: NO_ARGS,
      dispatcher,
      mailbox,
      queue: undefined,
      lineage: parent.children.lineage,
    };
    return this.#launch(parent, name, address, blueprint, plan);
  }

  #launchPool(parent: Cell, name: string, plan: PoolPlan, blueprint: Blueprint): ActorRef {
    const ref = this.launchHere(parent, name, Pool, plan);
    const [pool, router] = [this.#venue.directory.find(ref.address)!, ref.router as PoolRouter];
    const routeeBlueprint = { ...blueprint, queue: plan.queue, lineage: pool.children.lineage };
    this.#lastSerial += plan.slots.length;
    pool.children.replaces = new Roster(pool, router).replaces;
    for (const [index, address] of router.routees.entries())
      this.#launch(pool, routeeName(index), address, routeeBlueprint);
    return ref;
  }

  #launch(parent: Cell, name: string, address: Address, blueprint: Blueprint, plan?: Plan): ActorRef {
    // The slot may have had another thread, whose link must be closed before anything is sent.
    this.#venue.catchUp();
    const ref = this.#venue.refTo(address, plan);
    const child = new Child(ref, name, parent.children, blueprint);
    parent.children.add(child);
    this.#venue.offspring.add(child);
    child.launch();
    return ref;
  }

  #deployment(parent: Cell, name: string): Deployment {
    return this.#venue.settings.deployment(childPath(parent.address.path, name)) ?? {};
  }

  #name(parent: Cell, name: string | undefined): string {
    if (name === undefined) return `$${(++this.#lastName).toString(36)}`;
    checkName(parent.address.path, name);
    return name;
  }

  #checkVacancy(parent: Cell, name: string): void {
    const { path } = parent.address;
    if (!parent.spawns) throw new ActorStoppedError(`${path} is stopping or has stopped, and cannot spawn`);
    if (parent.children.get(name) === undefined) return;
    throw new CorecastError(
      'DUPLICATE_NAME',
      `${childPath(path, name)} exists already. Await its stop, or choose another name`,
    );
  }

  #dispatcher(path: string, id: string | undefined, near: ActorRef | undefined): DispatcherSettings {
    const { settings, placement } = this.#venue;
    const named = id === undefined ? undefined : settings.dispatcher(id);
    if (near === undefined) return named ?? settings.defaultDispatcher;

    const conflict = (why: string): Error =>
      new CorecastError('PLACEMENT', `${path} cannot be near ${near.path}: ${why}`);
    if (near.router !== undefined) throw conflict('that is a router, which has no one thread');
    if (placement.isPinned(near.address.slot)) throw conflict('that actor has a pinned thread to itself');
    const theirs = placement.dispatcherOf(near.address.slot);
    if (named === undefined || named === theirs) return theirs;
    throw conflict(`that actor runs on ${theirs.id}, and this one is to run on ${named.id}`);
  }

  #source(path: string, type: unknown, dispatcher: DispatcherSettings): Blueprint['source'] {
    const { catalog, placement, slot } = this.#venue;
    if (!(type instanceof ActorAt || isActorClass(type))) {
      throw new TypeError(`Cannot spawn ${path}: it takes a class that extends Actor, or actorAt(url, exportName)`);
    }
    const staysHere =
      dispatcher.type === 'CallingThreadDispatcher' || (dispatcher.isMain && placement.dispatcherOf(slot).isMain);
    try {
      if (type instanceof ActorAt) return catalog.exportKey(type.module, type.exportName);
      return staysHere ? type : catalog.classKey(type);
    } catch (error) {
      throw startFailure(path, error);
    }
  }

  #keep(path: string, args: readonly unknown[] | undefined): unknown[] {
    if (args === undefined) return NO_ARGS;
    if (!Array.isArray(args))
      throw new TypeError(`Cannot spawn ${path}: args must be an array of constructor arguments`);
    try {
      return this.#venue.codec.keep([...args]);
    } catch (error) {
      throw refusal(`Cannot spawn ${path}`, 'args', error);
    }
  }
}
