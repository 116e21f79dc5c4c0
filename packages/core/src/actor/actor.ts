import { markClass, secondCopyProblem } from '../copies.js';
import { CorecastError } from '../errors.js';
import type { ActorContext } from './context.js';
import type { Ref } from './ref.js';
import type { SupervisorStrategy } from './strategy.js';

/** The message that an actor failed on. */
export interface Message {
  readonly method: string;
  readonly args: readonly unknown[];
}

/** What the runtime is to an instance. */
export interface Role {
  readonly context: ActorContext;
  /** Stops the children and calls `postStop`. */
  stepDown(): Promise<void>;
}

/** The actor that is being built. Its `instance` is set by `Actor`'s constructor. */
let construction: { readonly role: Role; instance: object | undefined } | undefined;

/** For each wrapper, such as a Proxy, that a constructor has returned in place of its instance. */
const wrapperRoles = new WeakMap<object, Role>();
/** For each instance that runs without its wrapper as `this`. */
const wrappers = new WeakMap<object, object>();
const wrappedPrototypes = new WeakSet<object>();

/** On a base class of corecast's own: its code uses #private members, which a Proxy does not pass on. */
export const NEEDS_INSTANCE = Symbol('needs instance');

/** Builds an instance that has its role before its field initialisers run, with no constructor argument for it. */
export function cast(type: new (...args: unknown[]) => object, args: unknown[], role: Role): object {
  const outer = construction;
  const own: typeof construction = { role, instance: undefined };
  construction = own;
  try {
    const made = new type(...args);
    if (made === own.instance || own.instance === undefined) return made;
    wrappedPrototypes.add(type.prototype);
    wrapperRoles.set(made, role);
    if (!(NEEDS_INSTANCE in own.instance)) return made;
    wrappers.set(own.instance, made);
    return own.instance;
  } finally {
    construction = outer;
  }
}

/** Whether a class with this prototype has returned a wrapper from its constructor. */
export function isWrapped(prototype: object): boolean {
  return wrappedPrototypes.has(prototype);
}

/** The method as the actor's wrapper gives it, which may be a decorated one. */
export function wrappedMethod(actor: object, name: string): (...args: unknown[]) => unknown {
  return Reflect.get(wrappers.get(actor) ?? actor, name);
}

/**
 * An actor is a class, and its public methods are its messages. It handles one at a time, on one thread.
 *
 * @typeParam Self the subclass itself, which gives `ctx.self` its type
 */
export abstract class Actor<Self = unknown> {
  readonly #role = construction?.instance === undefined ? construction?.role : undefined;

  constructor() {
    if (construction !== undefined) construction.instance ??= this;
  }

  static #roleOf(actor: object): Role | undefined {
    return #role in actor ? actor.#role : (wrapperRoles.get(actor) ?? construction?.role);
  }

  protected get ctx(): ActorContext<Self> {
    // Decorators and mocking libraries read every property of a prototype.
    if (!(#role in this) && Object.hasOwn(this, 'constructor')) return undefined as never;
    const role = Actor.#roleOf(this);
    if (role !== undefined) return role.context as ActorContext<Self>;
    throw new CorecastError('NOT_SPAWNED', `This ${this.constructor.name} has no ctx: make it with spawn, not new`);
  }

  /** How this actor treats a failed child. Left out, it is `oneForOne()`. */
  declare protected supervisorStrategy?: SupervisorStrategy;

  /** Runs before the first message. */
  protected preStart(): unknown {
    return undefined;
  }

  /** Runs after the last message, once the children have stopped. */
  protected postStop(): unknown {
    return undefined;
  }

  /** Runs on the old instance. By default it stops the children and calls `postStop`. */
  protected preRestart(_error: unknown, _message: Message | undefined): unknown {
    return Actor.#roleOf(this)?.stepDown();
  }

  /** Runs on the new instance. By default it calls `preStart`. */
  protected postRestart(_error: unknown): unknown {
    return this.preStart();
  }

  /** Runs, in turn with the messages, when a watched actor has stopped. `cause` is the failure that stopped it, if any. */
  protected onTerminated(ref: Ref, cause: unknown): unknown {
    throw new CorecastError('DEATH_PACT', `${ref.path} has stopped, and its watcher has no onTerminated`, { cause });
  }

  /** Runs, in turn with the messages, when none has come for the time given to `ctx.setReceiveTimeout`. */
  protected onReceiveTimeout(): unknown {
    throw new CorecastError('RECEIVE_TIMEOUT', 'A receive timeout has passed, and the actor has no onReceiveTimeout');
  }
}

markClass(Actor, 'Actor');

/** The hooks, as the runtime calls them. */
export interface Hooks {
  readonly supervisorStrategy?: unknown;
  preStart(): unknown;
  postStop(): unknown;
  preRestart(error: unknown, message: Message | undefined): unknown;
  postRestart(error: unknown): unknown;
  onTerminated(ref: Ref, cause: unknown): unknown;
  onReceiveTimeout(): unknown;
}

/** @throws TypeError if the class extends the `Actor` of another copy of corecast, whose instances this one cannot run */
export function isActorClass(value: unknown): value is new (...args: unknown[]) => object {
  if (typeof value !== 'function') return false;
  if (value.prototype instanceof Actor) return true;
  const problem = secondCopyProblem(value.prototype);
  if (problem === undefined) return false;
  throw new TypeError(`${value.name || 'An anonymous class'} extends ${problem}`);
}

/** The class as it was declared, if a decorator has put an anonymous subclass in its place. */
export function undecorated<C extends { readonly name: string }>(type: C): C {
  const parent: C = Object.getPrototypeOf(type);
  return type.name === '' && 'module' in type && isActorClass(parent) ? undecorated(parent) : type;
}
