import { declareBase, type HOOKS } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import { decodeValue, encodeValue } from '../stored-value.js';
import { ATTENDANT, NO_MESSAGES, notRecovered, Persistent, RESTORE } from './persistent.js';
import { unshared } from './state-copy.js';
import { readState, type Statics, unreadable } from './versions.js';

/**
 * An actor whose state is stored whole. Its class needs a `static typeName`, and may have `static version` and
 * `static upcastState(state, version)`.
 */
export abstract class Durable<State, Self = unknown> extends Persistent<State, Self> {
  declare readonly [HOOKS]: 'initialState';
  #stored: { readonly state: State } | undefined;

  static {
    declareBase(Durable, { hooks: [] });
  }

  /** As it was last stored. */
  protected get state(): State {
    if (this.#stored === undefined) throw notRecovered(this);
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
          this.#stored = { state: decodeValue(snapshot) as State };
        },
      }),
    );
  }

  /** @internal */
  get [NO_MESSAGES](): readonly string[] {
    return ['initialState', 'save'];
  }

  /** @internal */
  [RESTORE]({ sequence, snapshot }: Recovery): void {
    const { stream, name } = this[ATTENDANT].scribe;
    if (sequence !== (snapshot?.sequence ?? 0)) throw unreadable(`The state of ${name}`, 'it is stored as events');
    const type = this.constructor as object as Statics;
    this.#stored = {
      state: snapshot === undefined ? unshared(this.initialState()) : (readState(type, stream, snapshot) as State),
    };
  }
}
