/** Reads what an older version of a class has stored. */
import { checkTypeName, isThenable, messageOf, PersistenceError } from '@corecast/core/seams';
import { nameOf, type Stored, type StoredEvent, type Stream } from '../store/store.js';
import { decodeValue } from '../stored-value.js';

type Upcast = (value: never, version: number) => unknown;

/** The static side of a persistent class. */
export interface Statics {
  readonly name: string;
  readonly typeName: string;
  readonly version?: number | undefined;
  readonly upcast?: Upcast | undefined;
  readonly upcastState?: Upcast | undefined;
}

export function checkStatics(type: Statics): void {
  checkTypeName(type, type.typeName);
  if (Number.isSafeInteger(versionOf(type)) && versionOf(type) >= 1) return;
  throw new RangeError(`${type.name}.version must be a whole number of at least 1, not ${type.version}`);
}

export function versionOf({ version = 1 }: Statics): number {
  return version;
}

export function readEvent(type: Statics, stream: Stream, event: StoredEvent): unknown {
  try {
    return read(type, event, type.upcast ?? ((value) => value));
  } catch (cause) {
    throw unreadable(`Event ${event.sequence} of ${nameOf(stream)}`, cause);
  }
}

export function readState(type: Statics, stream: Stream, state: Stored): unknown {
  const refuse = (): never => {
    throw new Error(`it has version ${state.version}, and ${type.name} has no static upcastState`);
  };
  try {
    return read(type, state, type.upcastState ?? refuse);
  } catch (cause) {
    throw unreadable(`The stored state of ${nameOf(stream)}`, cause);
  }
}

function read(type: Statics, { version, data }: Stored, upcast: Upcast): unknown {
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

export function unreadable(what: string, cause: unknown): PersistenceError {
  return new PersistenceError('STORE_UNREADABLE', `${what} cannot be read: ${messageOf(cause)}`, { cause });
}
