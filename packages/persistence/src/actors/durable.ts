import { CellContext, declareBase, type HOOKS } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import type { Storage } from '../store/store.js';
import { decodeValue, encodeValue } from '../stored-value.js';
import { ATTENDANT, NO_MESSAGES, notRecovered, Persistent, RESTORE, STORAGE, UNDO_CHANGES } from './persistent.js';
import { type Held, ownInitialState } from './state-copy.js';
import { StateGuard } from './state-guard.js';
import { readState, type Statics, unreadable } from './versions.js';

/**
 * An actor whose state is stored whole. Its class needs a `static typeName`, and may have `static version` and
 * `static upcastState(state, version)`.
 */
export abstract class Durable<State, Self = unknown> extends Persistent<State, Self> {
  declare readonly [HOOKS]: 'initialState';
  #stored: Held<State> | undefined;
  /** Of a state of any size, since the next `save` would store whatever it missed. */
  readonly #guard = new StateGuard(Infinity);
  /** From a call of `save` until that is stored, or its handler ends. */
  #saving = false;
  /** Whether a handler has ended beside another since the state was last checked. */
  #overlapped = false;

  static {
    declareBase(Durable, { hooks: [] });
  }

  /** As it was last stored. A handler that changes it must save it. */
  protected get state(): State {
    if (this.#stored === undefined) throw notRecovered(this);
    return this.#guard.guard(this.#stored.state);
  }

  /** Resolves once the state is durable, and `this.state` is a copy of it. */
  protected save(state: State): Promise<void> {
    const { scribe, turn } = this[ATTENDANT];
    this.#saving = true;
    return scribe.write(
      turn,
      () => encodeValue(state, `the state of ${scribe.name}: state`),
      (snapshot) => ({ snapshot, onStored: () => this.#replace(decodeValue(snapshot) as State) }),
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

  /** @internal */
  [UNDO_CHANGES](alone: boolean): Error | undefined {
    if (!alone) {
      // The other handler may be about to save its change.
      this.#overlapped = true;
      return undefined;
    }
    const wasRefused = this.#saving;
    const overlapped = this.#overlapped;
    this.#saving = this.#overlapped = false;
    // A handler whose save was refused knows that nothing is stored.
    if (!this.#guard.release() || wasRefused) return undefined;
    const err = new TypeError(
      `${this.constructor.name} changed this.state and did not save it, so the change has been undone. ` +
        'Call this.save(this.state) in the same handler, or change a copy',
    );
    if (!overlapped) return err;
    // It may have been any of them.
    CellContext.runtimeLog(this.ctx).error({ err }, err.message);
    return undefined;
  }

  /** @internal */
  [RESTORE]({ sequence, snapshot }: Recovery): void {
    const { stream, name } = this[ATTENDANT].scribe;
    if (sequence !== (snapshot?.sequence ?? 0)) throw unreadable(`The state of ${name}`, 'it is stored as events');
    const type = this.constructor as object as Statics;
    this.#replace(
      snapshot === undefined
        ? ownInitialState(type.name, () => this.initialState())
        : (readState(type, stream, snapshot) as State),
    );
  }

  #replace(state: State): void {
    this.#stored = { state };
    this.#saving = this.#overlapped = false;
    this.#guard.reset();
  }
}
