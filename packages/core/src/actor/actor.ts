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

let roleToTake: Role | undefined;

/** Builds an instance that has its role before its field initialisers run, with no constructor argument for it. */
export function cast(type: new (...args: unknown[]) => object, args: unknown[], role: Role): object {
  const outer = roleToTake;
  roleToTake = role;
  try {
    return new type(...args);
  } finally {
    roleToTake = outer;
  }
}

/**
 * An actor is a class, and its public methods are its messages. It handles one at a time, on one thread.
 *
 * @typeParam Self the subclass itself, which gives `ctx.self` its type
 */
export abstract class Actor<Self = unknown> {
  readonly #role = roleToTake;

  constructor() {
    roleToTake = undefined;
  }

  protected get ctx(): ActorContext<Self> {
    if (this.#role !== undefined) return this.#role.context as ActorContext<Self>;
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
    return this.#role?.stepDown();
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

export function isActorClass(value: unknown): value is new (...args: unknown[]) => object {
  return typeof value === 'function' && value.prototype instanceof Actor;
}
