import { kindOf } from '@corecast/core/internal';

/**
 * Detects and undoes the changes that handlers make to `this.state`. A handler that does not read the state costs
 * nothing.
 */
export class StateGuard {
  readonly #maxSize: number;
  #checkpoint: Checkpoint | undefined;
  #wasRead = false;
  #wasChanged = false;

  /** @param maxSize how many of the state's keys and values are guarded, from the top */
  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  /** Must be called whenever the program reads the state. */
  guard<State>(state: State): State {
    this.#wasRead = true;
    if (typeof state === 'object' && state !== null) this.#checkpoint ??= new Checkpoint(state, this.#maxSize);
    return state;
  }

  /** Called when the state is replaced with one that the program has not seen. */
  reset(): void {
    this.#checkpoint = undefined;
    this.#wasRead = this.#wasChanged = false;
  }

  /**
   * Undoes any change, and lets `change` compute the next state. That stays guarded if an open handler may still hold
   * parts of it.
   */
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

  /** Like `undo`, for when the last open handler has finished. */
  release(): boolean {
    const changed = this.undo();
    this.#wasRead = false;
    return changed;
  }
}

/** How to save, compare and restore the contents of one kind of object. */
interface Container<T extends object> {
  read(object: T): unknown[];
  matches(object: T, saved: readonly unknown[]): boolean;
  restore(object: T, saved: readonly unknown[]): void;
}

/** Stands in for the value of a getter, which is never run. */
const ACCESSOR = Symbol('accessor');
/** Bytes are compared far faster than values, so this many bytes count as one value. */
const BYTES_PER_VALUE = 256;

const RECORD: Container<Record<string, unknown>> = {
  read(record) {
    const saved: unknown[] = [];
    for (const key of Object.keys(record)) {
      const property = Object.getOwnPropertyDescriptor(record, key)!;
      saved.push(key, 'value' in property ? property.value : ACCESSOR);
    }
    return saved;
  },
  matches(record, saved) {
    let index = 0;
    for (const key of Object.keys(record)) {
      if (key !== saved[index++]) return false;
      const value = saved[index++];
      if (value !== ACCESSOR && !Object.is(record[key], value)) return false;
    }
    return index === saved.length;
  },
  restore(record, saved) {
    const properties = Object.getOwnPropertyDescriptors(record);
    // Deleting every key first restores the order of the keys too.
    for (const key of Object.keys(record)) Reflect.deleteProperty(record, key);
    for (const [key, value] of pairsOf(saved) as Iterable<[string, unknown]>) {
      const field = { value, writable: true, enumerable: true, configurable: true };
      Reflect.defineProperty(record, key, value === ACCESSOR ? (properties[key] ?? {}) : field);
    }
  },
};

const ARRAY: Container<unknown[]> = {
  read: (array) => array.slice(),
  matches(array, saved) {
    for (let index = 0; index < saved.length; index++) if (!Object.is(array[index], saved[index])) return false;
    return array.length === saved.length;
  },
  restore(array, saved) {
    Reflect.set(array, 'length', saved.length);
    for (const [index, element] of saved.entries()) Reflect.set(array, index, element);
  },
};

const MAP: Container<Map<unknown, unknown>> = {
  read(map) {
    const saved: unknown[] = [];
    for (const [key, value] of map) saved.push(key, value);
    return saved;
  },
  matches(map, saved) {
    let index = 0;
    for (const [key, value] of map)
      if (!Object.is(key, saved[index++]) || !Object.is(value, saved[index++])) return false;
    return index === saved.length;
  },
  restore(map, saved) {
    map.clear();
    for (const [key, value] of pairsOf(saved)) map.set(key, value);
  },
};

const SET: Container<Set<unknown>> = {
  read: (set) => [...set],
  matches: (set, saved) => ARRAY.matches([...set], saved),
  restore(set, saved) {
    set.clear();
    for (const member of saved) set.add(member);
  },
};

const DATE: Container<Date> = {
  read: (date) => [date.getTime()],
  matches: (date, [time]) => Object.is(date.getTime(), time),
  restore: (date, [time]) => void date.setTime(time as number),
};

const BYTES: Container<Uint8Array> = {
  read: (bytes) => [Buffer.from(bytes)],
  // Bytes that have been transferred to another thread cannot be restored.
  matches: (bytes, [saved]) => (saved as Buffer).equals(bytes),
  restore: (bytes, [saved]) => void (saved as Buffer).copy(bytes),
};

function* pairsOf(flat: readonly unknown[]): Generator<[unknown, unknown]> {
  for (let index = 0; index < flat.length; index += 2) yield [flat[index], flat[index + 1]];
}

/** Returns undefined for a class instance, which may change its own fields whenever it is read. */
function containerOf(object: object): Container<object> | undefined {
  const { is } = kindOf(object);
  if (is === 'record' || is === 'bare') return RECORD;
  if (is === 'array') return ARRAY;
  if (is === 'map') return MAP;
  if (is === 'set') return SET;
  if (is === 'wrapper' && object instanceof Date) return DATE;
  return is === 'view' && object instanceof Uint8Array ? BYTES : undefined;
}

interface Entry {
  readonly object: object;
  readonly container: Container<object>;
  readonly saved: readonly unknown[];
}

/**
 * Objects that exceeded the limit on their own. They are remembered because counting keys is as slow as reading them.
 */
const oversized = new WeakSet<object>();

/** A shallow copy of the contents of each object in a state, with which in-place changes are detected and undone. */
class Checkpoint {
  readonly #entries: Entry[] = [];

  /**
   * Covers the objects nearest the root, up to about `maxSize` keys and values in all. It skips any object that alone
   * has more.
   */
  constructor(state: object, maxSize: number) {
    const objects = new Set([state]);
    let total = 0;
    for (const object of objects) {
      const container = containerOf(object);
      if (container === undefined || (maxSize < Infinity && oversized.has(object))) continue;
      const saved = container.read(object);
      const size = container === BYTES ? (object as Uint8Array).length / BYTES_PER_VALUE : saved.length;
      if (size > maxSize) {
        oversized.add(object);
        continue;
      }
      this.#entries.push({ object, container, saved });
      total += size;
      if (total >= maxSize) return;
      if (container === BYTES) continue;
      for (const value of saved) if (typeof value === 'object' && value !== null) objects.add(value);
    }
  }

  /** Returns whether anything had changed. */
  restore(): boolean {
    let changed = false;
    for (const { object, container, saved } of this.#entries) {
      if (container.matches(object, saved)) continue;
      container.restore(object, saved);
      changed = true;
    }
    return changed;
  }
}
