/**
 * The entity types of a system, in shared memory, so that a path is all that a thread needs to activate an entity.
 *
 *   word 0    ENTRY_COUNT   how many entries are reserved              incremented by any thread
 *   word 1    TEXT_BYTES    how many bytes of text are reserved        incremented by any thread
 *   word 2    CLOSED        which guardians' entities cannot activate  written by the main thread
 *   entries   offset and length of a type's JSON                       written once, by the thread that reserved it
 *   text
 *
 * A writer reserves space, fills it and stores the length last, so a writer that dies leaves a gap and blocks no other.
 * Two threads may add one type at once. Their entries are equal, unless two classes have one name.
 */

import { OverloadedError } from '../../base/errors.js';
import { forwardTo, type SharedType } from '../../runtime/shared-memory.js';

const ENTRY_COUNT = 0;
const TEXT_BYTES = 1;
const CLOSED = 2;
const ENTRIES = 4;

const MAX_ENTRIES = 8192;
const TEXT_OFFSET = 4 * (ENTRIES + 2 * MAX_ENTRIES);
const BUFFER_BYTES = 4 * 1024 * 1024;

export interface EntityType {
  readonly name: string;
  /** The path below which the type's entities live. */
  readonly path: string;
  readonly classKey: string;
  readonly dispatcherIndex: number;
  readonly mailboxId: string | undefined;
  /** Undefined if the entities are never passivated. An undefined limit does not apply. */
  readonly passivation: { readonly idleMs: number | undefined; readonly maxLive: number | undefined } | undefined;
}

/** The program's entities are closed first, and then corecast's own. */
const CLOSE_ORDER = { user: 1, system: 2 } as const;
export type Guardian = keyof typeof CLOSE_ORDER;

export function createEntityTypes(): SharedArrayBuffer {
  // The buffer is growable, so that its pages cost nothing until they are touched.
  return new SharedArrayBuffer(BUFFER_BYTES, { maxByteLength: BUFFER_BYTES });
}

export class EntityTypes {
  readonly #words: Int32Array;
  readonly #byPath = new Map<string, EntityType>();

  #firstUnread = 0;

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer, 0, TEXT_OFFSET / 4);
  }

  get all(): EntityType[] {
    this.#readNewEntries();
    return [...this.#byPath.values()];
  }

  find(path: string): EntityType | undefined {
    if (!this.#byPath.has(path)) this.#readNewEntries();
    return this.#byPath.get(path);
  }

  /** Returns the first type that was added with this path, which may not be the given one. */
  add(type: EntityType): EntityType {
    const known = this.find(type.path);
    if (known !== undefined) return known;
    const text = Buffer.from(JSON.stringify(type));
    const entry = Atomics.add(this.#words, ENTRY_COUNT, 1);
    const offset = entry < MAX_ENTRIES ? TEXT_OFFSET + Atomics.add(this.#words, TEXT_BYTES, text.length) : Infinity;
    if (offset + text.length > BUFFER_BYTES) throw new OverloadedError('A system has no room for more entity types');
    new Uint8Array(this.#words.buffer, offset, text.length).set(text);
    this.#words[ENTRIES + 2 * entry] = offset;
    Atomics.store(this.#words, ENTRIES + 2 * entry + 1, text.length);
    return this.find(type.path)!;
  }

  isClosed(guardian: Guardian): boolean {
    return Atomics.load(this.#words, CLOSED) >= CLOSE_ORDER[guardian];
  }

  close(guardian: Guardian): void {
    Atomics.store(this.#words, CLOSED, CLOSE_ORDER[guardian]);
  }

  #readNewEntries(): void {
    const reserved = Math.min(MAX_ENTRIES, Atomics.load(this.#words, ENTRY_COUNT));
    for (let entry = this.#firstUnread; entry < reserved; entry++) {
      const length = Atomics.load(this.#words, ENTRIES + 2 * entry + 1);
      if (length === 0) continue;
      const text = new Uint8Array(this.#words.buffer, this.#words[ENTRIES + 2 * entry], length);
      const type: EntityType = JSON.parse(Buffer.from(text).toString());
      if (!this.#byPath.has(type.path)) this.#byPath.set(type.path, type);
      if (entry === this.#firstUnread) this.#firstUnread++;
    }
  }
}

export const ENTITY_TYPES: SharedType<EntityTypes> = {
  id: 'entityTypes',
  open: (_, buffer) => new EntityTypes(buffer),
  connect(relayed) {
    // A type never changes once it has been added.
    const known = new Map<string, EntityType>();
    const find = (path: string): EntityType | undefined => {
      const type = known.get(path) ?? relayed.read('find', path);
      if (type !== undefined) known.set(path, type);
      return type;
    };
    return forwardTo(relayed, EntityTypes, { reads: ['isClosed'], own: { find } });
  },
};
