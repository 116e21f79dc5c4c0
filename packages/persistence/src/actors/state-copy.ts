/** Keeps the states of two actors, and the two states of one, from sharing an object that `apply` may change. */
import { types } from 'node:util';
import { ActorRef, formatFieldPath } from '@corecast/core/seams';
import { decodeValue, encodeExactly } from '../stored-value.js';

/** A state may itself be undefined. */
export interface Held<State> {
  readonly state: State;
}

type Path = readonly string[];

/** Undefined if it holds what cannot be stored, such as an instance of a class. */
export function copyOf<State>(state: State): Held<State> | undefined {
  if (typeof state !== 'object') return { state };
  try {
    return { state: decodeValue(encodeExactly(state, 'state')) as State };
  } catch {
    return undefined;
  }
}

/**
 * An initial state may be one constant for all the actors of a thread, and so it is copied. One that cannot be copied is
 * made twice, and refused if the two have anything in common that can be changed.
 */
export function ownInitialState<State>(className: string, initialState: () => State): State {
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

/** The top-level fields that hold an object which can be changed. Getters are not run. */
export function mutableFieldsOf(state: unknown): [string, object][] {
  if (typeof state !== 'object' || state === null || ArrayBuffer.isView(state)) return [];
  return Object.keys(state)
    .map((key): [string, object] => [key, Object.getOwnPropertyDescriptor(state, key)!.value])
    .filter(([, value]) => typeof value === 'object' && value !== null && !(value instanceof ActorRef))
    .filter(([, value]) => !isImmutable(value));
}

/** The outermost first. Getters are not run, and refs are left out. */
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

/** Freezing does not stop the methods of these built-ins. */
function isImmutable(object: object): boolean {
  const { isMap, isSet, isDate, isAnyArrayBuffer, isArrayBufferView } = types;
  return (
    Object.isFrozen(object) && ![isMap, isSet, isDate, isAnyArrayBuffer, isArrayBufferView].some((is) => is(object))
  );
}
