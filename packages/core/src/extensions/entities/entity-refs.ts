import { CorecastError } from '../../base/errors.js';
import { hashOf } from '../../base/hash.js';
import { encodeSegment } from '../../base/path.js';
import { USER_ENTITIES } from '../../config/index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import type { Address } from '../../protocol/address.js';
import { READY } from '../../protocol/method.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { ClusterState } from '../remoting/cluster-state.js';
import { remoteAddress, STORE_CHECK } from '../remoting/gateway.js';
import { entityAbove, entityAddress, MAX_ID_LENGTH } from './entity-address.js';
import { entityTypeOf } from './entity-class.js';
import type { EntityType, EntityTypes } from './entity-types.js';

/** How many refs of a type are cached. A guess, and a power of two. */
const CACHED_REFS = 512;

interface CachedRef {
  readonly id: string;
  readonly ref: ActorRef;
  /** Whether the system was in a cluster, where the address is another. */
  readonly joined: boolean;
}

/** What this thread keeps for one class. */
interface Registration {
  readonly type: EntityType;
  /** Programs ask for a ref at each call. The last ones are kept by the hash of their id, so a miss costs one store. */
  readonly refs: (CachedRef | undefined)[];
}

/** Creates refs to entities. Every thread computes the same address for an entity, so no thread has to be asked. */
export class EntityRefs {
  readonly #runtime: ThreadRuntime;
  readonly #types: EntityTypes;
  readonly #cluster: ClusterState;
  readonly #byClass = new Map<unknown, Registration>();

  constructor(runtime: ThreadRuntime, types: EntityTypes, cluster: ClusterState) {
    this.#cluster = cluster;
    this.#runtime = runtime;
    this.#types = types;
  }

  /** The names of the program's types that any thread has registered. */
  get typeNames(): string[] {
    return this.#types.all.filter(({ path }) => path.startsWith(USER_ENTITIES)).map(({ name }) => name);
  }

  /** Registers the class's entity type with all threads. */
  register(entityClass: unknown, passivates = true): EntityType {
    return (this.#byClass.get(entityClass) ?? this.#register(entityClass, passivates)).type;
  }

  of(entityClass: unknown, id: unknown): ActorRef {
    const { type, refs } = this.#byClass.get(entityClass) ?? this.#register(entityClass, true);
    checkId(type, id);
    const { joined } = this.#cluster;
    const index = hashOf(id, 0) & (CACHED_REFS - 1);
    const cached = refs[index];
    if (cached?.id === id && cached.joined === joined) return cached.ref;
    const ref = this.#refTo(type, id);
    refs[index] = { id, ref, joined };
    return ref;
  }

  /** Returns undefined if no class has registered that type. */
  named(typeName: string, id: string): ActorRef | undefined {
    const type = this.#types.find(`${USER_ENTITIES}/${encodeSegment(typeName)}`);
    if (type === undefined) return undefined;
    checkId(type, id);
    return this.#refTo(type, id);
  }

  /** Returns the program's entity at or above a path. */
  above(path: string): ActorRef | undefined {
    const entity = path.startsWith(USER_ENTITIES) ? entityAbove(path) : undefined;
    return entity && this.named(entity.type, entity.id);
  }

  /** Whether the path is at or below a sharded entity, and this member's lease has expired. */
  lacksLease(path: string): boolean {
    return this.#cluster.joined && path.startsWith(`${USER_ENTITIES}/`) && !this.#cluster.hasLease;
  }

  /** In a cluster, resolves if this member uses the same store as the other members, and rejects if not. */
  checkStore(): Promise<unknown> | undefined {
    const { asks } = this.#runtime;
    return this.#cluster.joined ? asks.request(remoteAddress(STORE_CHECK), READY) : undefined;
  }

  /** The entity's address when this member hosts it. */
  localAddress({ dispatcherIndex }: EntityType, id: string, path: string): Address {
    const { placement, settings } = this.#runtime;
    const dispatcher = settings.dispatcherAt(dispatcherIndex);
    return entityAddress(placement.slotOf(dispatcher, hashOf(id, 0) % dispatcher.threads), path);
  }

  #register(entityClass: unknown, passivates: boolean): Registration {
    const declared = entityTypeOf(entityClass, this.#runtime);
    const type = this.#types.add(passivates ? declared : { ...declared, passivation: undefined });
    if (type.classKey !== declared.classKey) {
      const message = `Two classes have the entity type ${JSON.stringify(declared.name)}. Give each its own static typeName`;
      throw new CorecastError('DUPLICATE_NAME', message);
    }
    const registration = { type, refs: new Array(CACHED_REFS).fill(undefined) };
    this.#byClass.set(entityClass, registration);
    return registration;
  }

  #refTo(type: EntityType, id: string): ActorRef {
    const path = `${type.path}/${encodeSegment(id)}`;
    const sharded = this.#cluster.joined && path.startsWith(USER_ENTITIES);
    return this.#runtime.refTo(sharded ? remoteAddress(path) : this.localAddress(type, id, path));
  }
}

function checkId({ name }: EntityType, id: unknown): asserts id is string {
  if (typeof id !== 'string')
    throw new TypeError(`An id of ${name} must be a string, not ${id === null ? id : typeof id}`);
  if (id.length > MAX_ID_LENGTH) throw new RangeError(`An id of ${name} is longer than ${MAX_ID_LENGTH} characters`);
}
