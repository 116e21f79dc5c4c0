/**
 * Copies states, so that neither two actors nor an actor's state and its draft share an object that `apply` may change.
 */
import { types } from 'node:util';
import { ActorRef, formatFieldPath } from '@corecast/core/internal';
import { decodeValue, encodeExactly } from '../store/value-codec.js';

/** Wraps a state, which may itself be undefined. */
export interface Box<State> {
  readonly state: State;
}

type Path = readonly string[];

/** Returns undefined if the state contains something that cannot be stored, such as a class instance. */
export function copyOf<State>(state: State): Box<State> | undefined {
  if (typeof state !== 'object') return { state };
  try {
    return { state: decodeValue(encodeExactly(state, 'state')) as State };
  } catch {
    return undefined;
  }
}

/**
 * `initialState` may return one constant for all actors of a thread, so its result is copied. A state that cannot be
 * copied is created twice, and refused if the two share a mutable object.
 */
export function unsharedInitialState<State>(className: string, initialState: () => State): State {
  const state = initialState();
  const copy = copyOf(state);
  if (copy !== undefined) return copy.state;
  const others = objectsIn(initialState());
  for (const [object, path] of objectsIn(state)) {
    if (!others.has(object) || isImmutable(object)) continue;
    throw new TypeError(
      `${className}.initialState() returns the same state${formatFieldPath(path)} at each call, so all its actors would ` +
        'share it. A state that cannot be stored cannot be copied either. Make that object anew in each call, or freeze it',
    );
  }
  return state;
}

/** The top-level fields that hold a mutable object. Getters are not run. */
export function mutableFieldsOf(state: unknown): [string, object][] {
  if (typeof state !== 'object' || state === null || ArrayBuffer.isView(state)) return [];
  return Object.keys(state)
    .map((key): [string, object] => [key, Object.getOwnPropertyDescriptor(state, key)!.value])
    .filter(([, value]) => typeof value === 'object' && value !== null && !(value instanceof ActorRef))
    .filter(([, value]) => !isImmutable(value));
}

/** Every object in the state with its path, outermost first. Getters are not run, and refs are left out. */
function objectsIn(state: unknown): Map<object, Path> {
  const found = new Map<object, Path>();
  const add = (value: unknown, path: Path): void => {
    if (typeof value !== 'object' || value === null || value instanceof ActorRef || found.has(value)) return;
    found.set(value, path);
  };
  add(state, []);
  for (const [object, path] of found) {
    if (ArrayBuffer.isView(object)) continue;
    for (const key of Reflect.ownKeys(object)) {
      add(Object.getOwnPropertyDescriptor(object, key)!.value, [...path, String(key)]);
    }
    if (types.isMap(object) || types.isSet(object))
      for (const member of [...object.entries()].flat()) add(member, path);
  }
  return found;
}

/** Freezing does not stop the mutating methods of these built-ins. */
function isImmutable(object: object): boolean {
  const { isMap, isSet, isDate, isAnyArrayBuffer, isArrayBufferView } = types;
  return (
    Object.isFrozen(object) && ![isMap, isSet, isDate, isAnyArrayBuffer, isArrayBufferView].some((is) => is(object))
  );
}
