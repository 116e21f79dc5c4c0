import { Checkpoint } from './checkpoint.js';

/** Finds what handlers have changed in `this.state`. A handler that does not read the state costs nothing. */
export class StateGuard {
  readonly #maxSize: number;
  #checkpoint: Checkpoint | undefined;
  #wasRead = false;
  #wasChanged = false;

  /** @param maxSize how many of the state's keys and values are guarded, from the top */
  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  /** To be called with the state whenever the program is given it. */
  guard<State>(state: State): State {
    this.#wasRead = true;
    if (typeof state === 'object' && state !== null) this.#checkpoint ??= new Checkpoint(state, this.#maxSize);
    return state;
  }

  /** The state is a new one, which the program has yet to see. */
  reset(): void {
    this.#checkpoint = undefined;
    this.#wasRead = this.#wasChanged = false;
  }

  /** Has `change` make the next state from the unchanged one. An open handler may still hold parts of that. */
  update<State>(change: () => State): State {
    this.#wasChanged = this.undo();
    this.#checkpoint = undefined;
    const state = change();
    return this.#wasRead ? this.guard(state) : state;
  }

  /** Returns whether the state has been changed since the last call. */
  undo(): boolean {
    const changed = (this.#wasRead && this.#checkpoint?.restore() === true) || this.#wasChanged;
    this.#wasChanged = false;
    return changed;
  }

  /** The same, when the last open handler has ended. */
  release(): boolean {
    const changed = this.undo();
    this.#wasRead = false;
    return changed;
  }
}
