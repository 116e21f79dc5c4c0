/** Reads what a class and the config say about a type of entity. */
import { isActorClass, undecorated } from '../actor/actor.js';
import type { Constructor } from '../actor/blueprint.js';
import type { Venue } from '../actor/venue.js';
import type { DispatcherSettings, Settings } from '../config/index.js';
import { CorecastError, startFailure } from '../errors.js';
import { checkMilliseconds, checkOptions } from '../options.js';
import { encodeSegment, SYSTEM_ENTITIES, USER_ENTITIES } from '../path.js';
import type { EntityType } from './entity-types.js';

/** When a type's entities are stopped to free their memory. `false` means never. */
export type Passivation =
  | false
  | {
      /** Milliseconds without a message. */
      readonly idle?: number | undefined;
      /** Past this many, the least recently used go. */
      readonly maxLive?: number | undefined;
    };

/** A class with this static key is corecast's own, and its value is its dispatcher's id. */
export const SERVICE = Symbol('service');

const MAX_TYPE_NAME_LENGTH = 200;

interface Statics {
  readonly name: string;
  readonly typeName?: unknown;
  readonly passivation?: Passivation;
  readonly [SERVICE]?: string;
}

export function checkTypeName(type: { readonly name: string }, typeName: unknown): asserts typeName is string {
  const printable = typeof typeName === 'string' && /^[^\p{Cc}\p{Cs}]+$/u.test(typeName);
  if (printable && typeName.length <= MAX_TYPE_NAME_LENGTH) return;
  throw new TypeError(
    `${type.name || 'An anonymous class'} needs a typeName of 1 to ${MAX_TYPE_NAME_LENGTH} printable characters, ` +
      "as in static typeName = 'order'",
  );
}

export function entityTypeOf(type: unknown, { settings, catalog }: Venue): EntityType {
  if (!isActorClass(type)) throw new TypeError('entity takes a class that extends Actor');
  const { typeName: name = undecorated(type).name, passivation, [SERVICE]: service } = type as Statics;
  checkTypeName(type, name);
  const path = `${service === undefined ? USER_ENTITIES : SYSTEM_ENTITIES}/${encodeSegment(name)}`;
  // One lookup stands for every id, so that a type has one dispatcher.
  const deployment = settings.deployment(path, `${path}/$`) ?? {};
  return {
    name,
    path,
    classKey: classKey(catalog, type, path),
    dispatcherIndex: dispatcherFor(path, service ?? deployment.dispatcher, settings).index,
    mailboxId: service === undefined ? deployment.mailbox : 'unbounded',
    passivation: passivation === false || service !== undefined ? undefined : limitsOf(type, passivation, settings),
  };
}

function classKey(catalog: Venue['catalog'], type: Constructor, path: string): string {
  try {
    return catalog.classKey(type);
  } catch (error) {
    throw startFailure(path, error);
  }
}

function dispatcherFor(path: string, id: string | undefined, settings: Settings): DispatcherSettings {
  const dispatcher = id === undefined ? settings.defaultDispatcher : settings.dispatcher(id);
  if (dispatcher.type === 'Dispatcher') return dispatcher;
  // Every sender must find an entity on the same thread.
  if (dispatcher.type === 'CallingThreadDispatcher') return settings.dispatcher('main');
  throw new CorecastError('PLACEMENT', `${path} cannot run on ${dispatcher.id}: entities share threads, and it pins`);
}

function limitsOf(type: Constructor, own: Passivation = {}, settings: Settings): EntityType['passivation'] {
  checkOptions(`${type.name}.passivation`, own as object, ['idle', 'maxLive']);
  const { idle = settings.entities.idleMs, maxLive = settings.entities.maxLive } = own || {};
  checkMilliseconds(`${type.name}.passivation.idle`, idle);
  if (!(maxLive >= 1 && Math.floor(maxLive) === maxLive)) {
    throw new RangeError(`${type.name}.passivation.maxLive must be a whole number of at least 1, not ${maxLive}`);
  }
  // JSON has no Infinity.
  return { idleMs: idle === Infinity ? undefined : idle, maxLive: maxLive === Infinity ? undefined : maxLive };
}
