import type { MissingSelf } from '@corecast/core';
import { CellContext, declareBase, type HOOKS } from '@corecast/core/internal';
import type { Recovery } from '../journal/journal.js';
import type { StorageKind } from '../store/store.js';
import { decodeValue, encodeValue } from '../store/value-codec.js';
import {
  INTERCEPTOR,
  notRecoveredError,
  Persistent,
  PREPARE_RESET,
  RESERVED_METHODS,
  RESTORE,
  STORAGE_KIND,
  UNDO_CHANGES,
} from './persistent.js';
import { type Box, unsharedInitialState } from './state-copy.js';
import { StateGuard } from './state-guard.js';
import { type PersistentStatics, readState, unreadableError } from './versioning.js';

/**
 * An actor whose state is stored whole. Its class needs a `static typeName`, and may have `static version` and
 * `static upcastState(state, version)`.
 */
export abstract class Durable<State, Self = MissingSelf> extends Persistent<State, Self> {
  declare readonly [HOOKS]: 'initialState';
  #stored: Box<State> | undefined;
  /** Guards the whole state, however large, because the next `save` would store any change that it missed. */
  readonly #guard = new StateGuard(Infinity);
  /** True from a call of `save` until the state is stored or the handler ends. */
  #saving = false;
  /** Whether a handler has finished while another was open, since the state was last checked. */
  #overlapped = false;

  static {
    declareBase(Durable, { hooks: [] });
  }

  /** The state as it was last stored. A handler that changes it must save it. */
  protected get state(): State {
    if (this.#stored === undefined) throw notRecoveredError(this);
    return this.#guard.guard(this.#stored.state);
  }

  /** Resolves once the state is durable, and `this.state` is a copy of it. */
  protected save(state: State): Promise<void> {
    const { writer, unit } = this[INTERCEPTOR];
    this.#saving = true;
    return writer.write(
      unit,
      () => encodeValue(state, `the state of ${writer.name}: state`),
      (snapshot) => ({ snapshot, onStored: () => this.#replace(decodeValue(snapshot) as State) }),
    );
  }

  /** @internal */
  get [RESERVED_METHODS](): readonly string[] {
    return ['initialState', 'save'];
  }

  /** @internal */
  get [STORAGE_KIND](): StorageKind {
    return 'state';
  }

  /** @internal */
  [UNDO_CHANGES](isLast: boolean): Error | undefined {
    if (!isLast) {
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
    // Any of the overlapping handlers may have made the change, so none of them is failed.
    CellContext.runtimeLog(this.ctx).error({ err }, err.message);
    return undefined;
  }

  /** @internal */
  [RESTORE]({ sequence, snapshot, erasedAt }: Recovery): void {
    const { stream, name } = this[INTERCEPTOR].writer;
    if (sequence !== (snapshot?.sequence ?? erasedAt ?? 0))
      throw unreadableError(`The state of ${name}`, 'it is stored as events');
    const type = this.constructor as object as PersistentStatics;
    this.#replace(snapshot === undefined ? this.#unsharedInitialState() : (readState(type, stream, snapshot) as State));
  }

  /** @internal */
  [PREPARE_RESET](): () => void {
    const state = this.#unsharedInitialState();
    return () => this.#replace(state);
  }

  #unsharedInitialState(): State {
    return unsharedInitialState(this.constructor.name, () => this.initialState());
  }

  #replace(state: State): void {
    this.#stored = { state };
    this.#saving = this.#overlapped = false;
    this.#guard.reset();
  }
}
