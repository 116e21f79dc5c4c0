import { declareBase, type HOOKS } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import type { Storage } from '../store/store.js';
import { decodeValue, encodeValue } from '../stored-value.js';
import { ATTENDANT, NO_MESSAGES, notRecovered, Persistent, RESTORE, REVERT, STORAGE } from './persistent.js';
import { type Held, ownInitialState } from './state-copy.js';
import { readState, type Statics, unreadable } from './versions.js';

/**
 * An actor whose state is stored whole. Its class needs a `static typeName`, and may have `static version` and
 * `static upcastState(state, version)`.
 */
export abstract class Durable<State, Self = unknown> extends Persistent<State, Self> {
  declare readonly [HOOKS]: 'initialState';
  /** Makes a new copy of the stored state. */
  #read: (() => State) | undefined;
  #stored: Held<State> | undefined;

  static {
    declareBase(Durable, { hooks: [] });
  }

  /** As it was last stored. */
  protected get state(): State {
    if (this.#read === undefined) throw notRecovered(this);
    this.#stored ??= { state: this.#read() };
    return this.#stored.state;
  }

  /** Resolves once the state is durable, and `this.state` is a copy of it. */
  protected save(state: State): Promise<void> {
    const { scribe, turn } = this[ATTENDANT];
    return scribe.write(
      turn,
      () => encodeValue(state, `the state of ${scribe.name}: state`),
      (snapshot) => ({
        snapshot,
        onStored: () => {
          this.#read = decoderOf(snapshot);
          this.#stored = undefined;
        },
      }),
    );
  }

  /** @internal */
  get [NO_MESSAGES](): readonly string[] {
    return ['initialState', 'save'];
  }

  /** @internal */
  get [STORAGE](): Storage {
    return 'state';
  }

  /** @internal Otherwise the next `save` of this state, or of one made from it, would store half a change. */
  override [REVERT](): void {
    this.#stored = undefined;
  }

  /** @internal */
  [RESTORE]({ sequence, snapshot }: Recovery): void {
    const { stream, name } = this[ATTENDANT].scribe;
    if (sequence !== (snapshot?.sequence ?? 0)) throw unreadable(`The state of ${name}`, 'it is stored as events');
    const type = this.constructor as object as Statics;
    const read = (): State =>
      snapshot === undefined
        ? ownInitialState(type.name, () => this.initialState())
        : (readState(type, stream, snapshot) as State);
    this.#stored = { state: read() };
    this.#read = read;
  }
}

/** Apart, so that the function keeps nothing but the text. */
function decoderOf<State>(text: string): () => State {
  return () => decodeValue(text) as State;
}
