import { Actor, type ActorContext, CorecastError } from '@corecast/core';
import {
  type Around,
  CellContext,
  checkOptions,
  declareBase,
  entityAbove,
  type Tell,
  verbClass,
} from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import { Attendant } from './attendant.js';
import type { Repeat } from './outbox.js';
import { Scribe } from './scribe.js';
import { checkStatics, type Statics, versionOf } from './versions.js';

/** Timers that are stored. Each wakes its entity, also after a restart of the process. Setting a key again replaces it. */
export interface Reminders<Self> {
  once(key: string | number, ms: number): Tell<Self>;
  /** Counts from the last one's commit; or, with `fixedRate`, from the start, skipping missed ones. */
  every(key: string | number, ms: number, options?: { readonly fixedRate?: boolean | undefined }): Tell<Self>;
  cancel(key: string | number): void;
}

export type PersistentClass<Instance = object> = (new (id: string) => Instance) & { readonly typeName: string };

/** A thousand years, which keeps a due time an exact integer. */
const MAX_DELAY_MS = 1000 * 365 * 24 * 3600 * 1000;

/** @internal */
export const RESTORE = Symbol('restore');
/** @internal */
export const SCRIBE = Symbol('scribe');

const Verb = verbClass((send: (method: string, args: unknown[]) => void, { name }) => {
  return (...args: unknown[]) => send(name, args);
});

/** What `EventSourced` and `Durable` have in common. */
export abstract class Persistent<State, Self> extends Actor<Self> {
  #scribe: Scribe | undefined;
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
    return this[SCRIBE].stream.id;
  }

  protected get reminders(): Reminders<Self> {
    const { outbox } = this[SCRIBE];
    const { clock } = CellContext.backstage(this.ctx);
    if (!this.#isEntity)
      throw new CorecastError('NOT_AN_ENTITY', `Only an entity has reminders, and ${this.ctx.self} is spawned`);
    const verb = (key: unknown, ms: number, repeat: Repeat): Tell<Self> => {
      const name = checkReminder(key, ms, repeat === 'never' ? 0 : 1);
      return new Verb((method, args) => outbox.remind(name, clock.date(), ms, repeat, method, args)) as Tell<Self>;
    };
    return {
      once: (key, ms) => verb(key, ms, 'never'),
      every(key, ms, options = {}) {
        checkOptions('reminders.every', options, ['fixedRate']);
        return verb(key, ms, options.fixedRate ? 'fixed-rate' : 'fixed-delay');
      },
      cancel: (key) => outbox.cancel(checkReminder(key, 0, 0)),
    };
  }

  /**
   * Sends a persistent entity a message that is stored with this handler's next commit, and tried until that entity has
   * handled it: `this.reliably(Payment, id).charge(total)`.
   */
  protected reliably<E extends object>(type: PersistentClass<E>, id: string): Tell<E> {
    const { outbox } = this[SCRIBE];
    // Checks the id, and makes the class known to the journal.
    this.ctx.entity(checkPersistent(type, 'reliably'), id);
    return new Verb((method, args) => outbox.deliver({ type: type.typeName, id }, method, args)) as Tell<E>;
  }

  /** @internal */
  abstract [RESTORE](recovery: Recovery): unknown;

  /** @internal */
  get [SCRIBE](): Scribe {
    if (this.#scribe !== undefined) return this.#scribe;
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
    this.#scribe = new Scribe(ctx, { type: type.typeName, id }, versionOf(type));
    this.#attendant = new Attendant(ctx, this.#scribe, (recovery) => this[RESTORE](recovery));
    return this.#attendant;
  }
}

export function checkPersistent<C extends PersistentClass>(type: C, use: string): C {
  if (!(type?.prototype instanceof Persistent))
    throw new TypeError(`${use} takes classes that extend EventSourced or Durable`);
  checkStatics(type);
  return type;
}

export function notRecovered(actor: object): Error {
  const what = `This ${actor.constructor.name} has yet to recover. Use its state from preStart on, not in its constructor`;
  return new CorecastError('NOT_RECOVERED', what);
}

function checkReminder(key: unknown, ms: number, minMs: number): string {
  if (typeof key !== 'string' && typeof key !== 'number')
    throw new TypeError("A reminder's key is a string or a number");
  if (typeof ms === 'number' && ms >= minMs && ms <= MAX_DELAY_MS) return String(key);
  throw new RangeError(`A reminder's delay must be from ${minMs} ms to a thousand years, not ${String(ms)}`);
}
