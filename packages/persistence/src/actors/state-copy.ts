import { decodeValue, encodeValue } from '../stored-value.js';

/** A state may itself be undefined. */
export interface Held<State> {
  readonly state: State;
}

/** Undefined if it holds what cannot be stored, such as an instance of a class. */
export function copyOf<State>(state: State): Held<State> | undefined {
  try {
    return { state: decodeValue(encodeValue(state, 'state')) as State };
  } catch {
    return undefined;
  }
}

/** For an initial state, which may be one constant for all the actors of a thread. */
export function unshared<State>(state: State): State {
  return (copyOf(state) ?? { state }).state;
}
