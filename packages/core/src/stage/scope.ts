import { posix } from 'node:path';
import type { ActorRef, Router } from '../actor/actor-ref.js';
import { type Address, ROOT } from '../actor/address.js';
import type { Cell } from '../actor/cell.js';
import type { GroupOptions, StopOptions, TasksOptions } from '../actor/context.js';
import { isEntityAddress, lastingAddress } from '../actor/entity-address.js';
import { FIND_CHILD, PASSIVATE, READY, STOP_IN_TURN } from '../actor/method.js';
import type { Venue } from '../actor/venue.js';
import type { Watches } from '../actor/watches.js';
import type { EntityRefs } from '../entities/entity-refs.js';
import { ActorStoppedError, ThreadLostError } from '../errors.js';
import { checkOptions } from '../options.js';
import { descendsFrom, isWithin } from '../path.js';
import { leadsOffMember } from '../remote/border.js';
import type { Offspring } from './offspring.js';
import type { Order, Spawner } from './spawner.js';

export interface ScopeVenue extends Venue {
  readonly spawner: Spawner;
  readonly offspring: Offspring;
  readonly watches: Watches;
  readonly listings: { ended(address: Address): void };
  readonly entities: { readonly refs: EntityRefs };
  own(ref: unknown, use: string): ActorRef;
}

/** What can be done in the name of one actor. A system acts in the name of `/user`. */
export class Scope {
  readonly #venue: ScopeVenue;
  readonly #cell: Cell;

  constructor(venue: ScopeVenue, cell: Cell) {
    this.#venue = venue;
    this.#cell = cell;
  }

  spawn(type: unknown, order: Order = {}): ActorRef {
    return this.#venue.spawner.spawn(this.#cell, type, order, 'spawn');
  }

  pool(type: unknown, order: Order = {}): ActorRef {
    return this.#venue.spawner.spawn(this.#cell, type, order, 'pool');
  }

  group(routees: unknown, options: GroupOptions = {}): ActorRef {
    return this.#venue.spawner.group(this.#cell, routees, options);
  }

  tasks(module: unknown, options: TasksOptions = {}): ActorRef {
    return this.#venue.spawner.tasks(this.#cell, module, options);
  }

  expose(object: object, options: Pick<Order, 'name'> = {}): ActorRef {
    return this.#venue.spawner.expose(this.#cell, object, options);
  }

  async ready(ref: unknown): Promise<void> {
    const { address, router } = this.#venue.own(ref, 'ready');
    await Promise.all((router?.routees ?? [address]).map((each) => this.#awaitStart(each)));
  }

  async #awaitStart(address: Address): Promise<unknown> {
    for (;;) {
      try {
        return await this.#venue.asks.send(address, READY, [], { timeout: Infinity });
      } catch (error) {
        // The parent decides what follows a lost thread, and the next answer tells.
        if (!(error instanceof ThreadLostError)) throw error;
      }
    }
  }

  async resolve(path: string): Promise<ActorRef | undefined> {
    if (typeof path !== 'string') throw new TypeError('resolve takes a path, such as "/user/a/b"');
    const own = this.#cell.address;
    const ref = await findActor(this.#venue, own, path);
    // Marked as this actor's, as `ctx.parent` is.
    return ref !== undefined && isWithin(own.path, ref.path) ? ref.heldBy(this.#cell) : ref;
  }

  async stop(ref: unknown, options: StopOptions = {}): Promise<void> {
    checkOptions('stop', options, ['drain']);
    const { address, router } = this.#venue.own(ref, 'stop');
    const stopped =
      router === undefined || leadsOffMember(router)
        ? this.#stop(address, options.drain ? 'in-turn' : 'now')
        : this.#stopRouter(address, router, options);
    if (!descendsFrom(this.#cell.address.path, address.path, this.#venue.settings.cluster.member)) await stopped;
  }

  /** Its messages wait with its routees, so those are drained or stopped from here. */
  async #stopRouter(address: Address, router: Router, { drain }: StopOptions): Promise<void> {
    if (drain) await router.flush();
    for (const routee of router.close()) void this.#stop(routee, 'now');
    await this.#stop(address, 'now');
  }

  #stop(address: Address, when: 'now' | 'in-turn'): Promise<void> {
    if (isEntityAddress(address)) return this.#passivate(address, when);
    const { offspring, watches } = this.#venue;
    const child = when === 'now' ? offspring.find(address.creator, address.serial) : undefined;
    if (child === undefined) return watches.stop(address, when);
    child.stop();
    return watches.whenStopped(address);
  }

  /** A rejection too means that the activation is gone: with its thread, or with the system. */
  async #passivate(address: Address, when: 'now' | 'in-turn'): Promise<void> {
    const method = when === 'now' ? PASSIVATE : STOP_IN_TURN;
    await this.#venue.asks.send(address, method, [], { timeout: Infinity }).catch(() => {});
    this.#venue.listings.ended(address);
  }
}

/** Walks down the tree, from the given actor or from an entity if the path lies below one. */
export async function findActor(venue: ScopeVenue, from: Address, path: string): Promise<ActorRef | undefined> {
  const target = posix.resolve(from.path, path);
  const nearest = isWithin(target, from.path) ? from : ROOT;
  // No actor has an entity as its child, so a walk from above would not find it.
  const entity = venue.entities.refs.above(target)?.address;
  const start = entity !== undefined && !isWithin(nearest.path, entity.path) ? entity : nearest;
  let ref: ActorRef | undefined = venue.refTo(target === start.path ? lastingAddress(start) : start);
  try {
    for (const name of target.slice(start.path.length).split('/').filter(Boolean)) {
      ref = ref && ((await venue.asks.send(ref.address, FIND_CHILD, [name])) as ActorRef | undefined);
    }
  } catch (error) {
    if (error instanceof ActorStoppedError) return undefined;
    throw error;
  }
  return ref;
}
