import type { ActorRef } from '../actor/actor-ref.js';
import type { Address } from '../actor/address.js';
import { entityAbove, entityAddress, foreignAddress, MAX_ID_LENGTH } from '../actor/entity-address.js';
import { READY } from '../actor/method.js';
import { CorecastError } from '../errors.js';
import { hashOf } from '../hash.js';
import { encodeSegment, USER_ENTITIES } from '../path.js';
import { STORE_CHECK } from '../remote/gateway.js';
import { entityTypeOf } from './entity-class.js';
import type { EntityType, EntityTypes } from './entity-types.js';
import type { EntityVenue } from './entity-venue.js';

/** Makes refs to entities. Every thread works out the same place for one, so nobody has to be asked. */
export class EntityRefs {
  readonly #venue: EntityVenue;
  readonly #types: EntityTypes;
  readonly #byClass = new Map<unknown, EntityType>();

  constructor(venue: EntityVenue, types: EntityTypes) {
    this.#venue = venue;
    this.#types = types;
  }

  /** The names of the program's types that any thread has made known. */
  get typeNames(): string[] {
    return this.#types.all.filter(({ path }) => path.startsWith(USER_ENTITIES)).map(({ name }) => name);
  }

  /** Makes the class known to all threads. */
  register(entityClass: unknown, passivates = true): EntityType {
    let type = this.#byClass.get(entityClass);
    if (type === undefined) {
      const own = entityTypeOf(entityClass, this.#venue);
      type = this.#types.enter(passivates ? own : { ...own, passivation: undefined });
      if (type.classKey !== own.classKey) {
        const what = `Two classes have the entity type ${JSON.stringify(own.name)}. Give each its own static typeName`;
        throw new CorecastError('DUPLICATE_NAME', what);
      }
      this.#byClass.set(entityClass, type);
    }
    return type;
  }

  of(entityClass: unknown, id: unknown): ActorRef {
    return this.#refTo(this.register(entityClass), id);
  }

  /** Undefined if no class has that type. */
  named(typeName: string, id: string): ActorRef | undefined {
    const type = this.#types.find(`${USER_ENTITIES}/${encodeSegment(typeName)}`);
    return type && this.#refTo(type, id);
  }

  /** The program's entity at or above a path. */
  above(path: string): ActorRef | undefined {
    const entity = path.startsWith(USER_ENTITIES) ? entityAbove(path) : undefined;
    return entity && this.named(entity.type, entity.id);
  }

  /** Whether the path is of a cluster's entity, or below one, and this member's lease has run out. */
  lacksLease(path: string): boolean {
    const { table, clock } = this.#venue;
    return table.clustered && path.startsWith(`${USER_ENTITIES}/`) && !table.hasLease(clock);
  }

  /** In a cluster: resolves once this member's store is known to be the one that the others use, or else rejects. */
  checkStore(): Promise<unknown> | undefined {
    const { table, asks } = this.#venue;
    return table.clustered ? asks.send(foreignAddress(STORE_CHECK), READY, [], { timeout: Infinity }) : undefined;
  }

  /** Where the entity at the path lives when it is on this member. */
  homeOf({ dispatcherIndex }: EntityType, id: string, path: string): Address {
    const { placement, settings } = this.#venue;
    const dispatcher = settings.dispatcherAt(dispatcherIndex);
    return entityAddress(placement.slotOf(dispatcher, hashOf(id, 0) % dispatcher.threads), path);
  }

  #refTo(type: EntityType, id: unknown): ActorRef {
    const { name } = type;
    if (typeof id !== 'string')
      throw new TypeError(`An id of ${name} must be a string, not ${id === null ? id : typeof id}`);
    if (id.length > MAX_ID_LENGTH) throw new RangeError(`An id of ${name} is longer than ${MAX_ID_LENGTH} characters`);
    const path = `${type.path}/${encodeSegment(id)}`;
    const sharded = this.#venue.table.clustered && path.startsWith(USER_ENTITIES);
    return this.#venue.refTo(sharded ? foreignAddress(path) : this.homeOf(type, id, path));
  }
}
