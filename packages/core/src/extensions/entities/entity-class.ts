/** Reads what a class and the config say about a type of entity. */

import type { RuntimeContext } from '../../actor/runtime-context.js';
import { isActorClass, undecorated } from '../../api/actor.js';
import { checkTypeName } from '../../api/type-name.js';
import { CorecastError, startFailure } from '../../base/errors.js';
import { checkMilliseconds, checkOptions } from '../../base/options.js';
import { encodeSegment } from '../../base/path.js';
import { type DispatcherSettings, type Settings, SYSTEM_ENTITIES, USER_ENTITIES } from '../../config/index.js';
import type { ModuleLoader } from '../../protocol/module-loader.js';
import type { Constructor } from '../../protocol/props.js';
import type { Passivation } from './api.js';
import type { EntityType } from './entity-types.js';

/** A class with this static key is one of corecast's own entities. The value is the id of its dispatcher. */
export const SERVICE = Symbol('service');

interface EntityStatics {
  readonly name: string;
  readonly typeName?: unknown;
  readonly passivation?: Passivation;
  readonly [SERVICE]?: string;
}

export function entityTypeOf(type: unknown, { settings, loader }: RuntimeContext): EntityType {
  if (!isActorClass(type)) throw new TypeError('entity takes a class that extends Actor');
  const { typeName: name = undecorated(type).name, passivation, [SERVICE]: service } = type as EntityStatics;
  checkTypeName(type, name);
  const path = `${service === undefined ? USER_ENTITIES : SYSTEM_ENTITIES}/${encodeSegment(name)}`;
  // The lookup uses a placeholder for the id, so that all entities of a type have one dispatcher.
  const deployment = settings.deployment(path, `${path}/$`) ?? {};
  return {
    name,
    path,
    classKey: classKeyOf(loader, type, path),
    dispatcherIndex: dispatcherFor(path, service ?? deployment.dispatcher, settings).index,
    mailboxId: service === undefined ? deployment.mailbox : 'unbounded',
    passivation:
      passivation === false || service !== undefined ? undefined : passivationLimits(type, passivation, settings),
  };
}

function classKeyOf(loader: ModuleLoader, type: Constructor, path: string): string {
  try {
    return loader.classKey(type);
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

function passivationLimits(
  type: Constructor,
  declared: Passivation = {},
  settings: Settings,
): EntityType['passivation'] {
  checkOptions(`${type.name}.passivation`, declared as object, ['idle', 'maxLive']);
  const { idle = settings.entities.idleMs, maxLive = settings.entities.maxLive } = declared || {};
  checkMilliseconds(`${type.name}.passivation.idle`, idle);
  if (!(maxLive >= 1 && Math.floor(maxLive) === maxLive)) {
    throw new RangeError(`${type.name}.passivation.maxLive must be a whole number of at least 1, not ${maxLive}`);
  }
  // JSON has no Infinity.
  return { idleMs: idle === Infinity ? undefined : idle, maxLive: maxLive === Infinity ? undefined : maxLive };
}
