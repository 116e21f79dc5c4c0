import { isDate } from 'node:util/types';
import { Actor, type ActorContext, CorecastError, type StoredTell } from '@corecast/core';
import {
  type Around,
  CellContext,
  checkOptions,
  declareBase,
  entityAbove,
  type Handler,
  verbClass,
} from '@corecast/core/internal';
import type { Recovery } from '../journal/journal.js';
import type { StorageKind } from '../store/store.js';
import { CommandInterceptor } from './command-interceptor.js';
import { JournalWriter } from './journal-writer.js';
import { type Call, cancellation, delivery, type Repeat, reminder } from './outbox.js';
import { checkStatics, type PersistentStatics, versionOf } from './versioning.js';

/**
 * Durable timers. A reminder activates its entity, even after a restart of the process. Reusing a key replaces the
 * reminder.
 */
export interface Reminders<Self> {
  /** A date in the past is due at once. A number is milliseconds since 1970. */
  at(key: string | number, date: Date | number): StoredTell<Self>;
  once(key: string | number, ms: number): StoredTell<Self>;
  /**
   * Each period counts from the previous reminder's commit. With `fixedRate` it counts from the start, and missed ones
   * are skipped.
   */
  every(key: string | number, ms: number, options?: { readonly fixedRate?: boolean | undefined }): StoredTell<Self>;
  cancel(key: string | number): void;
}

export type PersistentClass<Instance = object> = (new (
  id: string,
) => Instance & Persistent<unknown, unknown>) & { readonly typeName: string };

/** A class may offer `erase` as a message of its own. */
const OVERRIDABLE = ['erase'];

/** A thousand years. The limit keeps due times safe integers. */
const MAX_DELAY_MS = 1000 * 365 * 24 * 3600 * 1000;

/** @internal */
export const RESTORE = Symbol('restore');
/** @internal */
export const PREPARE_RESET = Symbol('prepare reset');
/** @internal */
export const UNDO_CHANGES = Symbol('undo changes');
/** @internal */
export const STORAGE_KIND = Symbol('storage kind');
/** @internal */
export const RESERVED_METHODS = Symbol('reserved methods');
/** @internal */
export const INTERCEPTOR = Symbol('interceptor');

const Verb = verbClass((send: (call: Call) => void, { name }) => {
  return (...args: unknown[]) => send({ method: name, args });
});

/**
 * The base of `EventSourced` and `Durable`. Its internal members have symbol keys, so they cannot clash with a
 * program's methods.
 */
export abstract class Persistent<State, Self> extends Actor<Self> {
  #interceptor: CommandInterceptor | undefined;
  #isEntity = false;

  static {
    const around: Around = function (run, args, starts) {
      const actor = this as Persistent<unknown, unknown>;
      if (!starts) return actor.#interceptor!.handle(run, args);
      // An entity fails at once, so that its callers learn why, and its next message tries again. A restarted spawned
      // actor must keep trying, because nothing would start it again.
      return actor.#createInterceptor(args[0]).start(run, starts === 'again' && !actor.#isEntity);
    };
    declareBase(Persistent, { hooks: ['initialState'], overridable: OVERRIDABLE, around });
  }

  /** Lets a subclass without a constructor accept the id. */
  constructor(_id?: string) {
    super();
  }

  /** The state of an actor that has stored nothing. */
  protected abstract initialState(): State;

  /** An entity's id. For a spawned actor, its first argument if that is a string, and otherwise its path. */
  protected get persistenceId(): string {
    return this[INTERCEPTOR].writer.stream.id;
  }

  protected get reminders(): Reminders<Self> {
    const interceptor = this[INTERCEPTOR];
    const { clock } = CellContext.runtimeOf(this.ctx);
    if (!this.#isEntity)
      throw new CorecastError('NOT_AN_ENTITY', `Only an entity has reminders, and ${this.ctx.self} is spawned`);
    const verb = (key: unknown, ms: number, repeat: Repeat, from?: number): StoredTell<Self> => {
      const name = checkReminder(key, ms, repeat === 'never' ? 0 : 1);
      return new Verb((call) => {
        checkIsMessage(this.constructor, call.method);
        const entry = reminder(interceptor.writer.stream, name, from ?? clock.date(), ms, repeat, call);
        interceptor.unit.enqueueFor(this.constructor as object as PersistentStatics, cancellation(name), entry);
      }) as StoredTell<Self>;
    };
    return {
      at(key, date) {
        const now = clock.date();
        return verb(key, Math.max(0, timeOf(date) - now), 'never', now);
      },
      once: (key, ms) => verb(key, ms, 'never'),
      every(key, ms, options = {}) {
        checkOptions('reminders.every', options, ['fixedRate']);
        return verb(key, ms, options.fixedRate ? 'fixed-rate' : 'fixed-delay');
      },
      cancel: (key) => interceptor.unit.enqueue(cancellation(checkReminder(key, 0, 0))),
    };
  }

  /**
   * Sends a persistent entity a message that is stored with this handler's next commit, and tried until that entity has
   * handled it: `this.reliably(Payment, id).charge(total)`.
   */
  protected reliably<E extends object>(type: PersistentClass<E>, id: string): StoredTell<E> {
    const interceptor = this[INTERCEPTOR];
    // Checks the id, and makes the class known to the journal.
    this.ctx.entity(checkPersistent(type, 'reliably'), id);
    return new Verb((call) => {
      checkIsMessage(type, call.method);
      interceptor.unit.enqueueFor(type, delivery(interceptor.writer.stream, { type: type.typeName, id }, call));
    }) as StoredTell<E>;
  }

  /**
   * Deletes this actor's events, snapshot or state, reminders and waiting messages for good, and tells the projections.
   * Resolves once that is durable. The actor goes on from `initialState()`.
   */
  protected erase(): Promise<void> {
    const { writer, unit } = this[INTERCEPTOR];
    return writer.erase(unit, () => this[PREPARE_RESET]());
  }

  /** @internal Builds the initial state, which may throw, and returns the function that makes it the actor's state. */
  abstract [PREPARE_RESET](): () => void;

  /** @internal The subclass's own methods and hooks, which cannot be sent as messages. */
  abstract get [RESERVED_METHODS](): readonly string[];

  /** @internal */
  abstract get [STORAGE_KIND](): StorageKind;

  /** @internal */
  abstract [RESTORE](recovery: Recovery): unknown;

  /**
   * @internal Undoes the changes that a finished handler made to `this.state`, and returns the error that fails the
   *   handler.
   * @param isLast whether no other handler is open and no write is in progress
   */
  abstract [UNDO_CHANGES](isLast: boolean): Error | undefined;

  /** @internal */
  get [INTERCEPTOR](): CommandInterceptor {
    if (this.#interceptor !== undefined) return this.#interceptor;
    throw notRecoveredError(this);
  }

  #createInterceptor(firstArgument: unknown): CommandInterceptor {
    const type = this.constructor as object as PersistentStatics;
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
    const writer = new JournalWriter(
      ctx,
      { type: type.typeName, id },
      versionOf(type),
      this[STORAGE_KIND],
      this.#isEntity,
    );
    const undoChanges = (isLast: boolean) => this[UNDO_CHANGES](isLast);
    const interceptor = new CommandInterceptor(ctx, writer, (recovery) => this[RESTORE](recovery), undoChanges);
    this.#interceptor = interceptor;
    // The instance must not stop before the writes of these hooks are stored.
    for (const name of ['postStop', 'preRestart'] as const) {
      if (this[name] === Reflect.get(Actor.prototype, name)) continue;
      const hook = this[name].bind(this) as Handler;
      this[name] = (...args: unknown[]) => interceptor.run(hook, args);
    }
    return interceptor;
  }
}

export function isPersistent(type: unknown): boolean {
  return typeof type === 'function' && type.prototype instanceof Persistent;
}

export function checkPersistent<C extends PersistentClass>(type: C, caller: string): C {
  if (!isPersistent(type)) throw new TypeError(`${caller} takes classes that extend EventSourced or Durable`);
  checkStatics(type);
  return type;
}

export function notRecoveredError(actor: object): Error {
  const what = `This ${actor.constructor.name} has yet to recover. Use its state from preStart on, not in its constructor`;
  return new CorecastError('NOT_RECOVERED', what);
}

/** A stored message with no matching method would be retried for ever, and would block the rest of its lane. */
function checkIsMessage(type: { readonly name: string; readonly prototype?: object }, method: string): void {
  const declares = (level: object): boolean =>
    level !== Persistent.prototype &&
    (typeof Object.getOwnPropertyDescriptor(level, method)?.value === 'function' ||
      declares(Object.getPrototypeOf(level)));
  const reserved = (type.prototype as Persistent<unknown, unknown>)[RESERVED_METHODS];
  const isInherited = method in Persistent.prototype && !OVERRIDABLE.includes(method);
  if (declares(type.prototype!) && !isInherited && !reserved.includes(method)) return;
  throw new CorecastError('UNKNOWN_METHOD', `${type.name} has no message ${method}()`);
}

function timeOf(date: Date | number): number {
  const time = isDate(date) ? date.getTime() : date;
  if (Number.isFinite(time)) return time;
  throw new TypeError(`reminders.at takes a valid Date or milliseconds since 1970, not ${String(date)}`);
}

function checkReminder(key: unknown, ms: number, minMs: number): string {
  if (typeof key !== 'string' && typeof key !== 'number')
    throw new TypeError("A reminder's key is a string or a number");
  if (typeof ms === 'number' && ms >= minMs && ms <= MAX_DELAY_MS) return String(key);
  throw new RangeError(`A reminder's delay must be from ${minMs} ms to a thousand years, not ${String(ms)}`);
}
