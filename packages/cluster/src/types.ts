import type { ActorScope, Ref } from '@corecast/core';
import { type Class, checkOptions, isActorClass, ownClassAt, typeKey, typeNameOf } from '@corecast/core/remote';
import { Receipt } from '@corecast/persistence/seams';
import { SINGLETON_ID } from './membership/placement.js';

export interface JoinOptions {
  /** The actor classes that this member may host, and the classes of values that it may decode. */
  readonly types?: readonly (abstract new (...args: never[]) => object)[] | undefined;
  /** Actor classes of which the cluster keeps one running. They need not be in `types` too. */
  readonly singletons?: readonly (new (id: string) => object)[] | undefined;
}

/** The cluster's one actor of a class that members have listed in `singletons`. */
export function singleton<S extends object>(scope: ActorScope, type: new (id: string) => S): Ref<S> {
  if (typeof scope?.entity !== 'function')
    throw new TypeError('singleton takes a system or a ctx as its first argument');
  return scope.entity(type, SINGLETON_ID);
}

/** Far above a real program's. Every member's list is in the roster, which each renewal writes. */
const MAX_ACTOR_TYPES = 500;

/** The only classes that a name from the network can stand for. */
export class Types {
  readonly actors = new Map<string, Class>();
  readonly singletons = new Map<string, Class>();
  readonly #values = new Map<string, Class>([[typeKey(Receipt.typeName), Receipt]]);

  constructor(options: JoinOptions) {
    checkOptions('Cluster.join', options, ['types', 'singletons']);
    const { types = [], singletons = [] } = options;
    if (!(Array.isArray(types) && types.every((type) => typeof type === 'function'))) {
      throw new TypeError('types takes a list of classes');
    }
    if (!(Array.isArray(singletons) && singletons.every(isActorClass))) {
      throw new TypeError('singletons takes a list of classes that extend Actor');
    }
    for (const type of [...types, ...singletons]) this.#add(type);
    for (const type of singletons) this.singletons.set(typeNameOf(type), type);
    if (this.actors.size > MAX_ACTOR_TYPES) throw new RangeError(`A member can host ${MAX_ACTOR_TYPES} types at most`);
  }

  valueClass(key: string): Class | undefined {
    return this.#values.get(key) ?? ownClassAt(key);
  }

  #add(type: Class): void {
    const hosted = isActorClass(type);
    if (!hosted && !(Object.hasOwn(type, 'typeName') && Object.hasOwn(type, 'module'))) {
      throw new TypeError(
        `${type.name} needs its own \`static module\` and \`static typeName\` to travel between members`,
      );
    }
    const name = typeNameOf(type);
    const [table, key] = hosted ? [this.actors, name] : [this.#values, typeKey(name)];
    if ((table.get(key) ?? type) !== type) {
      throw new TypeError(`Two classes have the type ${JSON.stringify(name)}. Give each its own static typeName`);
    }
    table.set(key, type);
  }
}
