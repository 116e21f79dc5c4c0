import { type Class, checkOptions, isActorClass, ownClassAt, typeKey, typeNameOf } from '@corecast/core/internal';
import { Receipt } from '@corecast/persistence/internal';

export interface JoinOptions {
  /** The actor classes that this member may host, and the classes of values that it may decode. */
  readonly types?: readonly (abstract new (...args: never[]) => object)[] | undefined;
  /** Actor classes of which the cluster keeps one running. They need not be in `types` too. */
  readonly singletons?: readonly (new (id: string) => object)[] | undefined;
}

/** Each member's list is in the membership table, which every renewal rewrites, so its length is limited. */
const MAX_ACTOR_TYPES = 500;

/** The classes given to `Cluster.join`. A name from the network can stand for no other class of the program. */
export class TypeRegistry {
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
    const isActor = isActorClass(type);
    if (!isActor && !(Object.hasOwn(type, 'typeName') && Object.hasOwn(type, 'module'))) {
      throw new TypeError(
        `${type.name} needs its own \`static module\` and \`static typeName\` to travel between members`,
      );
    }
    const name = typeNameOf(type);
    const [classes, key] = isActor ? [this.actors, name] : [this.#values, typeKey(name)];
    if ((classes.get(key) ?? type) !== type) {
      throw new TypeError(`Two classes have the type ${JSON.stringify(name)}. Give each its own static typeName`);
    }
    classes.set(key, type);
  }
}
