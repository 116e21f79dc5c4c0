/** Decodes stored events and states, and upcasts those that an older version of the class wrote. */
import { checkTypeName, isThenable, messageOf, PersistenceError } from '@corecast/core/internal';
import { describeStream, type StoredEvent, type StoredValue, type Stream } from '../store/store.js';
import { decodeValue } from '../store/value-codec.js';

type Upcast = (value: never, version: number) => unknown;

/** The static side of a persistent class. */
export interface PersistentStatics {
  readonly name: string;
  readonly typeName: string;
  readonly version?: number | undefined;
  readonly upcast?: Upcast | undefined;
  readonly upcastState?: Upcast | undefined;
}

export function checkStatics(type: PersistentStatics): void {
  checkTypeName(type, type.typeName);
  if (Number.isSafeInteger(versionOf(type)) && versionOf(type) >= 1) return;
  throw new RangeError(`${type.name}.version must be a whole number of at least 1, not ${type.version}`);
}

export function versionOf({ version = 1 }: PersistentStatics): number {
  return version;
}

export function readEvent(type: PersistentStatics, stream: Stream, event: StoredEvent): unknown {
  try {
    return decodeAndUpcast(type, event, type.upcast ?? ((value) => value));
  } catch (cause) {
    throw unreadableError(`Event ${event.sequence} of ${describeStream(stream)}`, cause);
  }
}

export function readState(type: PersistentStatics, stream: Stream, state: StoredValue): unknown {
  const refuse = (): never => {
    throw new Error(`it has version ${state.version}, and ${type.name} has no static upcastState`);
  };
  try {
    return decodeAndUpcast(type, state, type.upcastState ?? refuse);
  } catch (cause) {
    throw unreadableError(`The stored state of ${describeStream(stream)}`, cause);
  }
}

function decodeAndUpcast(type: PersistentStatics, { version, data }: StoredValue, upcast: Upcast): unknown {
  const current = versionOf(type);
  if (version > current) throw new Error(`it has version ${version}, and ${type.name} only ${current}`);
  const value = decodeValue(data);
  if (version === current) return value;
  const upcasted = upcast.call(type, value as never, version);
  if (isThenable(upcasted) || (upcasted === undefined && value !== undefined)) {
    throw new TypeError(`${type.name}.${upcast.name} must return the new value at once, whatever the version`);
  }
  return upcasted;
}

export function unreadableError(what: string, cause: unknown): PersistenceError {
  return new PersistenceError('STORE_UNREADABLE', `${what} cannot be read: ${messageOf(cause)}`, { cause });
}
