import type { MissingSelf } from '@corecast/core';
import { CellContext, checkOptions, declareBase, type HOOKS, isThenable, messageOf } from '@corecast/core/internal';
import type { Recovery } from '../journal/journal.js';
import type { StorageKind } from '../store/store.js';
import { decodeValue, encodeExactly, encodeValue } from '../store/value-codec.js';
import type { PreparedWrite } from './journal-writer.js';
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
import { type Box, copyOf, mutableFieldsOf, unsharedInitialState } from './state-copy.js';
import { StateGuard } from './state-guard.js';
import { type PersistentStatics, readEvent, readState, unreadableError, versionOf } from './versioning.js';

/**
 * How many of the state's keys and values are checked for changes after each handler. Without a limit, each message
 * would get slower as the state grows. A change to the rest is found at the next snapshot.
 */
const MAX_GUARDED_SIZE = 1000;

/** The options of a class's `static retention`. */
export interface Retention {
  /**
   * The number of events between snapshots, or `Infinity` for none. The default is
   * `corecast.persistence.snapshot-every`.
   */
  readonly snapshotEvery?: number | undefined;
  /** Each snapshot deletes all but this many of the latest events. By default no event is deleted. */
  readonly keepEvents?: number | undefined;
}

/**
 * An actor whose state is built by applying its stored events. Its class needs a `static typeName`, and may have
 * `static retention`, `static version`, `static upcast(event, version)` and `static upcastState(state, version)`.
 */
export abstract class EventSourced<State, Event, Self = MissingSelf> extends Persistent<State, Self> {
  declare readonly [HOOKS]: 'initialState' | 'apply';
  #stored: Box<State> | undefined;
  /**
   * A second copy of the state, to which events are applied before they are stored. This lets `apply` mutate its
   * argument, and even throw halfway, without copying the state for each event. Snapshots are taken from the draft. No
   * handler sees it, so a change to `this.state` is never stored. It is undefined if the state cannot be copied or
   * `apply` has thrown, and is then rebuilt from the store.
   */
  #draft: Box<State> | undefined;
  /** The value that `initialState` returned, kept only for identity comparisons. */
  #initial: State | undefined;
  #initialFields: readonly [string, object][] = [];
  /** The state that was passed to the running `apply`. */
  #applying: Box<State> | undefined;
  readonly #guard = new StateGuard(MAX_GUARDED_SIZE);

  static {
    declareBase(EventSourced, { hooks: ['apply'] });
  }

  /** Returns the state after the event. It runs more than once for an event, so it must have no other effect. */
  protected abstract apply(state: State, event: Event): State;

  /** The state with exactly the stored events applied. */
  protected get state(): State {
    if (this.#applying !== undefined) return this.#applying.state;
    if (this.#stored === undefined) throw notRecoveredError(this);
    return this.#guard.guard(this.#stored.state);
  }

  /** Stores the events, all or none. Resolves once they are durable, and are applied to `this.state`. */
  protected persist(...events: Event[]): Promise<void> {
    const { writer, unit } = this[INTERCEPTOR];
    return writer.write(
      unit,
      () => {
        // The events may have been computed from the illegally changed state.
        if (this.#guard.undo()) throw this.#changedOutsideApplyError();
        return events.map((event) => encodeValue(event, `an event of ${writer.name}: event`));
      },
      (texts) => {
        if (this.#draft !== undefined) return this.#prepareWrite(this.#draft, texts);
        // The write is about to be refused.
        if (writer.failure !== undefined) return {};
        return writer.read().then(async (recovery) => this.#prepareWrite(await this.#replay(recovery), texts));
      },
    );
  }

  /** @internal */
  get [RESERVED_METHODS](): readonly string[] {
    return ['initialState', 'apply', 'persist'];
  }

  /** @internal */
  get [STORAGE_KIND](): StorageKind {
    return 'events';
  }

  /** @internal */
  async [RESTORE](recovery: Recovery): Promise<void> {
    checkRetention(this.#type());
    this.#initial = this.initialState();
    this.#initialFields = mutableFieldsOf(this.#initial);
    this.#draft = undefined;
    this.#replace(await this.#replay(recovery));
  }

  /** @internal */
  [PREPARE_RESET](): () => void {
    const state = this.#unsharedInitialState();
    return () => this.#replace({ state });
  }

  /** @internal */
  [UNDO_CHANGES](isLast: boolean): Error | undefined {
    const changed = isLast ? this.#guard.release() : this.#guard.undo();
    return changed ? this.#changedOutsideApplyError() : undefined;
  }

  #replace(stored: Box<State>): void {
    this.#stored = stored;
    this.#draft = copyOf(stored.state);
    this.#guard.reset();
  }

  #changedOutsideApplyError(): Error {
    return new TypeError(
      `${this.#type().name} changed this.state outside apply, so the change has been undone. Persist an event, or change a copy`,
    );
  }

  #type(): PersistentStatics & { readonly retention?: Retention } {
    return this.constructor as object as PersistentStatics;
  }

  #prepareWrite(draft: Box<State>, events: readonly string[]): PreparedWrite {
    this.#draft = undefined;
    const after = this.#applyAll(draft, events);
    const snapshot = this.#snapshotIfDue(after, events.length);
    const onStored = (): void => {
      const applyToStored = (): State => {
        const { state } = this.#applyAll(this.#stored!, events);
        return snapshot === undefined ? state : this.#resetIfChanged(state, snapshot.snapshot!);
      };
      this.#stored = { state: this.#guard.update(applyToStored) };
      this.#draft = after;
    };
    return { events, onStored, ...snapshot };
  }

  #resetIfChanged(state: State, snapshot: string): State {
    if (isEncodedAs(state, snapshot)) return state;
    const why = 'It was changed outside apply, or apply does not always give the same result';
    CellContext.runtimeLog(this.ctx).warn(
      `The state of ${this[INTERCEPTOR].writer.name} differed from what is stored, and has been reset. ${why}`,
    );
    return decodeValue(snapshot) as State;
  }

  /**
   * Applies decoded copies of the events, so the state shares nothing with the caller and equals what a recovery would
   * give.
   */
  #applyAll({ state }: Box<State>, texts: readonly string[]): Box<State> {
    return { state: texts.reduce((before, text) => this.#apply(before, decodeValue(text)), state) };
  }

  #apply(before: State, event: unknown): State {
    const interceptor = this[INTERCEPTOR];
    let after: State;
    interceptor.applying = true;
    this.#applying = { state: before };
    try {
      after = this.apply(before, event as Event);
    } finally {
      interceptor.applying = false;
      this.#applying = undefined;
    }
    if (isThenable(after) || (after === undefined && before !== undefined)) {
      throw new TypeError(`${this.#type().name}.apply must return the new state at once, whatever the event`);
    }
    return this.#unshareInitial(after);
  }

  /**
   * An `apply` that resets the state may return the constant that `initialState` returns, or spread its fields. Those
   * objects are replaced with copies.
   */
  #unshareInitial(state: State): State {
    const initial = this.#initial;
    if (typeof initial !== 'object' || initial === null || typeof state !== 'object' || state === null) return state;
    if (state === initial) return this.#unsharedInitialState();
    let fresh: State | undefined;
    for (const [key, field] of this.#initialFields) {
      if (Reflect.get(state, key) !== field) continue;
      fresh ??= this.#unsharedInitialState();
      Reflect.set(state, key, Reflect.get(fresh as object, key));
    }
    return state;
  }

  #unsharedInitialState(): State {
    return unsharedInitialState(this.#type().name, () => this.initialState());
  }

  async #replay(recovery: Recovery): Promise<Box<State>> {
    const [writer, type] = [this[INTERCEPTOR].writer, this.#type()];
    const { erasedAt = 0 } = recovery;
    let { snapshot, events } = recovery;
    // An outdated snapshot that cannot be upcast is ignored, which works as long as no event has been deleted.
    if (
      snapshot &&
      snapshot.sequence > erasedAt &&
      snapshot.version < versionOf(type) &&
      type.upcastState === undefined
    ) {
      [snapshot, events] = [undefined, []];
    }
    let state =
      snapshot === undefined ? this.#unsharedInitialState() : (readState(type, writer.stream, snapshot) as State);
    for (let [sequence, index] = [(snapshot?.sequence ?? erasedAt) + 1, 0]; sequence <= recovery.sequence; sequence++) {
      if (index === events.length) [events, index] = [await writer.events(sequence - 1), 0];
      const stored = events[index++];
      const what = (): string => `Event ${sequence} of ${writer.name}`;
      if (stored?.sequence !== sequence) {
        const remedy =
          snapshot === recovery.snapshot ? '' : `, and ${type.name} has no static upcastState for the snapshot`;
        throw unreadableError(what(), `it has been deleted${remedy}`);
      }
      const event = readEvent(type, writer.stream, stored);
      try {
        state = this.#apply(state, event);
      } catch (cause) {
        throw unreadableError(what(), cause);
      }
    }
    return { state };
  }

  #snapshotIfDue({ state }: Box<State>, eventCount: number): PreparedWrite | undefined {
    const { sequence, name } = this[INTERCEPTOR].writer;
    const { persistence } = CellContext.runtimeOf(this.ctx).settings;
    const { snapshotEvery = persistence.snapshotEvery, keepEvents = Infinity } = this.#type().retention ?? {};
    const last = sequence + eventCount;
    if (Math.floor(last / snapshotEvery) === Math.floor(sequence / snapshotEvery)) return undefined;
    try {
      const snapshot = encodeExactly(state, `a snapshot of ${name}: state`);
      // The last event is always kept, so that its position is never reused.
      const deleteThrough = last - Math.max(1, keepEvents);
      return deleteThrough > 0 ? { snapshot, deleteThrough } : { snapshot };
    } catch (err) {
      CellContext.runtimeLog(this.ctx).error({ err }, `${messageOf(err)}. Its events are stored without one`);
      return undefined;
    }
  }
}

function isEncodedAs(state: unknown, text: string): boolean {
  try {
    return encodeExactly(state, 'state') === text;
  } catch {
    return false;
  }
}

function checkRetention({ name, retention = {} }: { readonly name: string; readonly retention?: Retention }): void {
  checkOptions(`${name}.retention`, retention, ['snapshotEvery', 'keepEvents']);
  const check = (key: keyof Retention, min: number): void => {
    const value = retention[key] ?? Infinity;
    if (value >= min && Math.floor(value) === value) return;
    throw new RangeError(`${name}.retention.${key} must be a whole number of at least ${min}, not ${value}`);
  };
  check('snapshotEvery', 1);
  check('keepEvents', 0);
}
