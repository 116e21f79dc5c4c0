import { posix } from 'node:path';
import type { ActorRef } from '../actor/actor-ref.js';
import { type Address, ROOT } from '../actor/address.js';
import type { Cell } from '../actor/cell.js';
import type { StopOptions } from '../actor/context.js';
import { FIND_CHILD, READY } from '../actor/method.js';
import { isWithin } from '../actor/path.js';
import type { Venue } from '../actor/venue.js';
import type { Watches } from '../actor/watches.js';
import { ActorStoppedError, ThreadLostError } from '../errors.js';
import { checkOptions } from '../options.js';
import type { Offspring } from './offspring.js';
import type { Order, Spawner } from './spawner.js';

export interface ScopeVenue extends Venue {
  readonly spawner: Spawner;
  readonly offspring: Offspring;
  readonly watches: Watches;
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
    const target = posix.resolve(own.path, path);
    const start = isWithin(target, own.path) ? own : ROOT;
    let ref: ActorRef | undefined = this.#venue.refTo(start);
    try {
      for (const name of target.slice(start.path.length).split('/').filter(Boolean)) {
        ref = ref && ((await this.#venue.asks.send(ref.address, FIND_CHILD, [name])) as ActorRef | undefined);
      }
    } catch (error) {
      if (error instanceof ActorStoppedError) return undefined;
      throw error;
    }
    // Marked as this actor's, as `ctx.parent` is.
    return ref !== undefined && isWithin(own.path, target) ? ref.heldBy(this.#cell) : ref;
  }

  async stop(ref: unknown, options: StopOptions = {}): Promise<void> {
    checkOptions('stop', options, ['drain']);
    const { address, router } = this.#venue.own(ref, 'stop');
    const when = options.drain ? 'in-turn' : 'now';
    // A pool's messages wait with its routees.
    const routees = Promise.all(router?.routees.map((routee) => this.#stop(routee, when)) ?? []);
    const stopped =
      router && options.drain ? routees.then(() => this.#stop(address, 'now')) : this.#stop(address, when);
    if (!isWithin(this.#cell.address.path, address.path)) await stopped;
  }

  #stop(address: Address, when: 'now' | 'in-turn'): Promise<void> {
    const { offspring, watches } = this.#venue;
    const child = when === 'now' ? offspring.find(address.creator, address.serial) : undefined;
    if (child === undefined) return watches.stop(address, when);
    child.stop();
    return watches.whenStopped(address);
  }
}
