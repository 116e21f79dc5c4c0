import { markClass, secondCopyProblem } from '../base/copies.js';
import { CorecastError } from '../base/errors.js';
import type { ActorContext, MissingSelf } from './context.js';
import type { IS_ACTOR, Ref } from './ref.js';
import type { SupervisorStrategy } from './strategy.js';

/** The message that an actor failed on. */
export interface Message {
  readonly method: string;
  readonly args: readonly unknown[];
}

/** Connects an instance to the runtime. */
export interface Binding {
  readonly context: ActorContext;
  /** Stops the children and calls `postStop`. */
  stopForRestart(): Promise<void>;
}

/** The actor that is being built. Its `instance` is set by `Actor`'s constructor. */
let construction: { readonly binding: Binding; instance: object | undefined } | undefined;

/** The binding of each wrapper, such as a Proxy, that a constructor has returned in place of its instance. */
const wrapperBindings = new WeakMap<object, Binding>();
/** The wrapper of each instance that has to run with itself as `this`. */
const wrappers = new WeakMap<object, object>();
const wrappedPrototypes = new WeakSet<object>();

/** Marks a base class of corecast's own. Its code uses #private members, which a Proxy does not pass on. */
export const NEEDS_INSTANCE = Symbol('needs instance');

/** Constructs an actor whose `ctx` already works in its field initialisers, without a constructor argument for it. */
export function instantiate(type: new (...args: unknown[]) => object, args: unknown[], binding: Binding): object {
  const outer = construction;
  const current: typeof construction = { binding, instance: undefined };
  construction = current;
  try {
    const returned = new type(...args);
    if (returned === current.instance || current.instance === undefined) return returned;
    wrappedPrototypes.add(type.prototype);
    wrapperBindings.set(returned, binding);
    if (!(NEEDS_INSTANCE in current.instance)) return returned;
    wrappers.set(current.instance, returned);
    return current.instance;
  } finally {
    construction = outer;
  }
}

/** Whether a class with this prototype has returned a wrapper from its constructor. */
export function isWrapped(prototype: object): boolean {
  return wrappedPrototypes.has(prototype);
}

/** Reads the method through the actor's wrapper, which may decorate it. */
export function wrappedMethod(actor: object, name: string): (...args: unknown[]) => unknown {
  return Reflect.get(wrappers.get(actor) ?? actor, name);
}

/**
 * An actor is a class, and its public methods are its messages. It handles one at a time, on one thread.
 *
 * @typeParam Self the subclass itself, which gives `ctx.self` its type
 */
export abstract class Actor<Self = MissingSelf> {
  declare [IS_ACTOR]?: true;
  readonly #binding = construction?.instance === undefined ? construction?.binding : undefined;

  constructor() {
    if (construction !== undefined) construction.instance ??= this;
  }

  static #bindingOf(actor: object): Binding | undefined {
    return #binding in actor ? actor.#binding : (wrapperBindings.get(actor) ?? construction?.binding);
  }

  protected get ctx(): ActorContext<Self> {
    // Decorators and mocking libraries read every property of a prototype.
    if (!(#binding in this) && Object.hasOwn(this, 'constructor')) return undefined as never;
    const binding = Actor.#bindingOf(this);
    if (binding !== undefined) return binding.context as ActorContext<Self>;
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
    return Actor.#bindingOf(this)?.stopForRestart();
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

/** The protected hooks of `Actor`, made public for the runtime. */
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
