import { Actor, type ActorContext, CorecastError } from '@corecast/core';
import {
  type Around,
  CellContext,
  checkOptions,
  declareBase,
  entityAbove,
  type Handler,
  type Tell,
  verbClass,
} from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import type { Storage } from '../store/store.js';
import { Attendant } from './attendant.js';
import { type Call, cancellation, delivery, type Repeat, reminder } from './outbox.js';
import { Scribe } from './scribe.js';
import { checkStatics, type Statics, versionOf } from './versions.js';

/** Timers that are stored. Each wakes its entity, also after a restart of the process. Setting a key again replaces it. */
export interface Reminders<Self> {
  once(key: string | number, ms: number): Tell<Self>;
  /** Counts from the last one's commit; or, with `fixedRate`, from the start, skipping missed ones. */
  every(key: string | number, ms: number, options?: { readonly fixedRate?: boolean | undefined }): Tell<Self>;
  cancel(key: string | number): void;
}

export type PersistentClass<Instance = object> = (new (
  id: string,
) => Instance & Persistent<unknown, unknown>) & { readonly typeName: string };

/** A thousand years, which keeps a due time an exact integer. */
const MAX_DELAY_MS = 1000 * 365 * 24 * 3600 * 1000;

/** @internal */
export const RESTORE = Symbol('restore');
/** @internal */
export const UNDO_CHANGES = Symbol('undo changes');
/** @internal */
export const STORAGE = Symbol('storage');
/** @internal */
export const NO_MESSAGES = Symbol('no messages');
/** @internal */
export const ATTENDANT = Symbol('attendant');

const Verb = verbClass((send: (call: Call) => void, { name }) => {
  return (...args: unknown[]) => send({ method: name, args });
});

/** What `EventSourced` and `Durable` have in common. */
export abstract class Persistent<State, Self> extends Actor<Self> {
  #attendant: Attendant | undefined;
  #isEntity = false;

  static {
    const around: Around = function (run, args, starts) {
      const actor = this as Persistent<unknown, unknown>;
      if (!starts) return actor.#attendant!.handle(run, args);
      // An entity gives up, so that its callers learn why; its next message tries again. No other actor would come back.
      return actor.#attend(args[0]).start(run, starts === 'again' && !actor.#isEntity);
    };
    declareBase(Persistent, { hooks: ['initialState'], around });
  }

  /** A class with no constructor of its own takes the id all the same. */
  constructor(_id?: string) {
    super();
  }

  /** The state of an actor that has stored nothing. */
  protected abstract initialState(): State;

  /** An entity's id. For a spawned actor, its first argument if that is a string, and otherwise its path. */
  protected get persistenceId(): string {
    return this[ATTENDANT].scribe.stream.id;
  }

  protected get reminders(): Reminders<Self> {
    const attendant = this[ATTENDANT];
    const { clock } = CellContext.backstage(this.ctx);
    if (!this.#isEntity)
      throw new CorecastError('NOT_AN_ENTITY', `Only an entity has reminders, and ${this.ctx.self} is spawned`);
    const verb = (key: unknown, ms: number, repeat: Repeat): Tell<Self> => {
      const name = checkReminder(key, ms, repeat === 'never' ? 0 : 1);
      return new Verb((call) => {
        checkMessage(this.constructor, call.method);
        const post = reminder(attendant.scribe.stream, name, clock.date(), ms, repeat, call);
        attendant.turn.postTo(this.constructor as object as Statics, cancellation(name), post);
      }) as Tell<Self>;
    };
    return {
      once: (key, ms) => verb(key, ms, 'never'),
      every(key, ms, options = {}) {
        checkOptions('reminders.every', options, ['fixedRate']);
        return verb(key, ms, options.fixedRate ? 'fixed-rate' : 'fixed-delay');
      },
      cancel: (key) => attendant.turn.post(cancellation(checkReminder(key, 0, 0))),
    };
  }

  /**
   * Sends a persistent entity a message that is stored with this handler's next commit, and tried until that entity has
   * handled it: `this.reliably(Payment, id).charge(total)`.
   */
  protected reliably<E extends object>(type: PersistentClass<E>, id: string): Tell<E> {
    const attendant = this[ATTENDANT];
    // Checks the id, and makes the class known to the journal.
    this.ctx.entity(checkPersistent(type, 'reliably'), id);
    return new Verb((call) => {
      checkMessage(type, call.method);
      attendant.turn.postTo(type, delivery(attendant.scribe.stream, { type: type.typeName, id }, call));
    }) as Tell<E>;
  }

  /** @internal The methods and hooks that it adds to an actor's. */
  abstract get [NO_MESSAGES](): readonly string[];

  /** @internal */
  abstract get [STORAGE](): Storage;

  /** @internal */
  abstract [RESTORE](recovery: Recovery): unknown;

  /**
   * @internal Takes back what a handler that has just ended has changed in `this.state`, and returns the error to fail it.
   * @param alone whether no other handler is open, and no write under way
   */
  abstract [UNDO_CHANGES](alone: boolean): Error | undefined;

  /** @internal */
  get [ATTENDANT](): Attendant {
    if (this.#attendant !== undefined) return this.#attendant;
    throw notRecovered(this);
  }

  #attend(firstArgument: unknown): Attendant {
    const type = this.constructor as object as Statics;
    const ctx = this.ctx as ActorContext;
    checkStatics(type);
    const { path } = ctx.self;
    this.#isEntity = entityAbove(path) !== undefined && path.split('/').length === 5;
    if (typeof firstArgument !== 'string' && path.includes('/$')) {
      throw new TypeError(
        `${type.name} needs a lasting id. Use entity(), or spawn it with a name or with an id as its first argument`,
      );
    }
    const id = typeof firstArgument === 'string' ? firstArgument : path;
    const scribe = new Scribe(ctx, { type: type.typeName, id }, versionOf(type), this[STORAGE], this.#isEntity);
    const undoChanges = (alone: boolean) => this[UNDO_CHANGES](alone);
    const attendant = new Attendant(ctx, scribe, (recovery) => this[RESTORE](recovery), undoChanges);
    this.#attendant = attendant;
    // The instance must not end before what these hooks write is stored.
    for (const name of ['postStop', 'preRestart'] as const) {
      if (this[name] === Reflect.get(Actor.prototype, name)) continue;
      const hook = this[name].bind(this) as Handler;
      this[name] = (...args: unknown[]) => attendant.run(hook, args);
    }
    return attendant;
  }
}

export function isPersistent(type: unknown): boolean {
  return typeof type === 'function' && type.prototype instanceof Persistent;
}

export function checkPersistent<C extends PersistentClass>(type: C, use: string): C {
  if (!isPersistent(type)) throw new TypeError(`${use} takes classes that extend EventSourced or Durable`);
  checkStatics(type);
  return type;
}

export function notRecovered(actor: object): Error {
  const what = `This ${actor.constructor.name} has yet to recover. Use its state from preStart on, not in its constructor`;
  return new CorecastError('NOT_RECOVERED', what);
}

/** A stored message that no method takes would be tried for ever, and hold up those behind it. */
function checkMessage(type: { readonly name: string; readonly prototype?: object }, method: string): void {
  const declares = (level: object): boolean =>
    level !== Persistent.prototype &&
    (typeof Object.getOwnPropertyDescriptor(level, method)?.value === 'function' ||
      declares(Object.getPrototypeOf(level)));
  const own = (type.prototype as Persistent<unknown, unknown>)[NO_MESSAGES];
  if (declares(type.prototype!) && !(method in Persistent.prototype) && !own.includes(method)) return;
  throw new CorecastError('UNKNOWN_METHOD', `${type.name} has no message ${method}()`);
}

function checkReminder(key: unknown, ms: number, minMs: number): string {
  if (typeof key !== 'string' && typeof key !== 'number')
    throw new TypeError("A reminder's key is a string or a number");
  if (typeof ms === 'number' && ms >= minMs && ms <= MAX_DELAY_MS) return String(key);
  throw new RangeError(`A reminder's delay must be from ${minMs} ms to a thousand years, not ${String(ms)}`);
}
