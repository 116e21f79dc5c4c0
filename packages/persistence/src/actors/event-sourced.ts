import { CellContext, checkOptions, declareBase, type HOOKS, isThenable, messageOf } from '@corecast/core/seams';
import type { Recovery } from '../journal/journal.js';
import type { Storage } from '../store/store.js';
import { decodeValue, encodeExactly, encodeValue } from '../stored-value.js';
import { ATTENDANT, NO_MESSAGES, notRecovered, Persistent, RESTORE, STORAGE, UNDO_CHANGES } from './persistent.js';
import type { Changes } from './scribe.js';
import { copyOf, type Held, mutableFieldsOf, ownInitialState } from './state-copy.js';
import { StateGuard } from './state-guard.js';
import { readEvent, readState, type Statics, unreadable, versionOf } from './versions.js';

/**
 * How many keys and values of a state are checked after each handler. Without a limit, a message would cost more with each
 * event. A change to the rest is found at the next snapshot.
 */
const MAX_GUARDED_SIZE = 1000;

/** What a class's `static retention` may say. */
export interface Retention {
  /** Events between two snapshots. `Infinity` takes none. Left out, `corecast.persistence.snapshot-every`. */
  readonly snapshotEvery?: number | undefined;
  /** At each snapshot, all but this many of the latest events are deleted. Left out, none is. */
  readonly keepEvents?: number | undefined;
}

/**
 * An actor whose state is the sum of its stored events. Its class needs a `static typeName`, and may have
 * `static retention`, `static version`, `static upcast(event, version)` and `static upcastState(state, version)`.
 */
export abstract class EventSourced<State, Event, Self = unknown> extends Persistent<State, Self> {
  declare readonly [HOOKS]: 'initialState' | 'apply';
  #stored: Held<State> | undefined;
  /**
   * An equal state, which events are tried on before they are stored. So `apply` may change its argument, and even throw
   * halfway, without a copy of the whole state for each event. Snapshots are taken from it. No handler ever sees it or what
   * it is copied from, so that a change to `this.state` is never stored.
   */
  #draft: Held<State> | undefined;
  /** What `initialState` has returned. It is only compared. */
  #initial: State | undefined;
  #initialFields: readonly [string, object][] = [];
  /** The argument of the `apply` that is running. */
  #applied: Held<State> | undefined;
  readonly #guard = new StateGuard(MAX_GUARDED_SIZE);

  static {
    declareBase(EventSourced, { hooks: ['apply'] });
  }

  /** Returns the state after the event. It runs more than once for an event, so it must have no other effect. */
  protected abstract apply(state: State, event: Event): State;

  /** With every stored event applied, and no other. */
  protected get state(): State {
    if (this.#applied !== undefined) return this.#applied.state;
    if (this.#stored === undefined) throw notRecovered(this);
    return this.#guard.guard(this.#stored.state);
  }

  /** Stores the events, all or none. Resolves once they are durable, and are applied to `this.state`. */
  protected persist(...events: Event[]): Promise<void> {
    const { scribe, turn } = this[ATTENDANT];
    return scribe.write(
      turn,
      () => {
        // The events may have been computed from the change.
        if (this.#guard.undo()) throw this.#changedOutsideApply();
        return events.map((event) => encodeValue(event, `an event of ${scribe.name}: event`));
      },
      (texts) => {
        if (this.#draft !== undefined) return this.#try(this.#draft, texts);
        // The write is about to be refused.
        if (scribe.failure !== undefined) return {};
        return scribe.read().then(async (recovery) => this.#try(await this.#replay(recovery), texts));
      },
    );
  }

  /** @internal */
  get [NO_MESSAGES](): readonly string[] {
    return ['initialState', 'apply', 'persist'];
  }

  /** @internal */
  get [STORAGE](): Storage {
    return 'events';
  }

  /** @internal */
  async [RESTORE](recovery: Recovery): Promise<void> {
    checkRetention(this.#type);
    this.#initial = this.initialState();
    this.#initialFields = mutableFieldsOf(this.#initial);
    this.#draft = undefined;
    this.#stored = await this.#replay(recovery);
    this.#draft = copyOf(this.#stored.state);
    this.#guard.reset();
  }

  /** @internal */
  [UNDO_CHANGES](alone: boolean): Error | undefined {
    const changed = alone ? this.#guard.release() : this.#guard.undo();
    return changed ? this.#changedOutsideApply() : undefined;
  }

  #changedOutsideApply(): Error {
    return new TypeError(
      `${this.#type.name} changed this.state outside apply, so the change has been undone. Persist an event, or change a copy`,
    );
  }

  get #type(): Statics & { readonly retention?: Retention } {
    return this.constructor as object as Statics;
  }

  #try(draft: Held<State>, events: readonly string[]): Changes {
    this.#draft = undefined;
    const after = this.#applyAll(draft, events);
    const snapshot = this.#snapshot(after, events.length);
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
      `The state of ${this[ATTENDANT].scribe.name} differed from what is stored, and has been reset. ${why}`,
    );
    return decodeValue(snapshot) as State;
  }

  /** Each event is decoded anew, so the state shares nothing with the caller, and is what a recovery would give. */
  #applyAll({ state }: Held<State>, texts: readonly string[]): Held<State> {
    return { state: texts.reduce((before, text) => this.#apply(before, decodeValue(text)), state) };
  }

  #apply(before: State, event: unknown): State {
    const attendant = this[ATTENDANT];
    let after: State;
    attendant.applying = true;
    this.#applied = { state: before };
    try {
      after = this.apply(before, event as Event);
    } finally {
      attendant.applying = false;
      this.#applied = undefined;
    }
    if (isThenable(after) || (after === undefined && before !== undefined)) {
      throw new TypeError(`${this.#type.name}.apply must return the new state at once, whatever the event`);
    }
    return this.#withoutInitial(after);
  }

  /** An event that resets the state may return the constant that `initialState` does, or its fields, as a spread does. */
  #withoutInitial(state: State): State {
    const initial = this.#initial;
    if (typeof initial !== 'object' || initial === null || typeof state !== 'object' || state === null) return state;
    if (state === initial) return this.#ownInitialState();
    let own: State | undefined;
    for (const [key, field] of this.#initialFields) {
      if (Reflect.get(state, key) !== field) continue;
      own ??= this.#ownInitialState();
      Reflect.set(state, key, Reflect.get(own as object, key));
    }
    return state;
  }

  #ownInitialState(): State {
    return ownInitialState(this.#type.name, () => this.initialState());
  }

  async #replay(recovery: Recovery): Promise<Held<State>> {
    const [scribe, type] = [this[ATTENDANT].scribe, this.#type];
    let { snapshot, events } = recovery;
    // An outdated snapshot can be done without, as long as the events are all there.
    if (snapshot && snapshot.sequence > 0 && snapshot.version < versionOf(type) && type.upcastState === undefined) {
      [snapshot, events] = [undefined, []];
    }
    let state = snapshot === undefined ? this.#ownInitialState() : (readState(type, scribe.stream, snapshot) as State);
    for (let [sequence, index] = [(snapshot?.sequence ?? 0) + 1, 0]; sequence <= recovery.sequence; sequence++) {
      if (index === events.length) [events, index] = [await scribe.events(sequence - 1), 0];
      const stored = events[index++];
      const what = (): string => `Event ${sequence} of ${scribe.name}`;
      if (stored?.sequence !== sequence) {
        const remedy =
          snapshot === recovery.snapshot ? '' : `, and ${type.name} has no static upcastState for the snapshot`;
        throw unreadable(what(), `it has been deleted${remedy}`);
      }
      const event = readEvent(type, scribe.stream, stored);
      try {
        state = this.#apply(state, event);
      } catch (cause) {
        throw unreadable(what(), cause);
      }
    }
    return { state };
  }

  #snapshot({ state }: Held<State>, events: number): Changes | undefined {
    const { sequence, name } = this[ATTENDANT].scribe;
    const { persistence } = CellContext.backstage(this.ctx).settings;
    const { snapshotEvery = persistence.snapshotEvery, keepEvents = Infinity } = this.#type.retention ?? {};
    const last = sequence + events;
    if (Math.floor(last / snapshotEvery) === Math.floor(sequence / snapshotEvery)) return undefined;
    try {
      const snapshot = encodeExactly(state, `a snapshot of ${name}: state`);
      // The last event always stays, so that its position is never given to another.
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
  const check = (key: keyof Retention, least: number): void => {
    const value = retention[key] ?? Infinity;
    if (value >= least && Math.floor(value) === value) return;
    throw new RangeError(`${name}.retention.${key} must be a whole number of at least ${least}, not ${value}`);
  };
  check('snapshotEvery', 1);
  check('keepEvents', 0);
}
