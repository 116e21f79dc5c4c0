/**
 * The entity types of a system, in shared memory, so that a path is all that a thread needs to activate an entity.
 *
 *   word 0    CLAIMED   how many entries have been claimed      raised by anyone
 *   word 1    FILLED    how many bytes of text have been        raised by anyone
 *   word 2    CLOSED    whose entities are activated no more    written by main
 *   entries   offset and length of a type's JSON                written once, by whoever claimed it
 *   text
 *
 * A writer claims room, fills it and stores the length last, so one that dies leaves a gap and holds nobody up. Two
 * threads may enter one type at once. Their entries are equal, unless two classes have one name.
 */
import { OverloadedError } from '../errors.js';

const CLAIMED = 0;
const FILLED = 1;
const CLOSED = 2;
const ENTRIES = 4;

const MAX_ENTRIES = 8192;
const TEXT_OFFSET = 4 * (ENTRIES + 2 * MAX_ENTRIES);
const BUFFER_BYTES = 4 * 1024 * 1024;

export interface EntityType {
  readonly name: string;
  /** Its entities are below this. */
  readonly path: string;
  readonly classKey: string;
  readonly dispatcherIndex: number;
  readonly mailboxId: string | undefined;
  /** Undefined if its entities are never passivated, and either key if that reason does not apply. */
  readonly passivation: { readonly idleMs: number | undefined; readonly maxLive: number | undefined } | undefined;
}

/** The program's entities are closed first, and then corecast's own. */
export const CLOSES = { user: 1, system: 2 } as const;

export function createEntityTypes(): SharedArrayBuffer {
  // Growable, so that its pages cost nothing until they are touched.
  return new SharedArrayBuffer(BUFFER_BYTES, { maxByteLength: BUFFER_BYTES });
}

export class EntityTypes {
  readonly #words: Int32Array;
  readonly #byPath = new Map<string, EntityType>();
  /** The entries before this one have been read. */
  #read = 0;

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer, 0, TEXT_OFFSET / 4);
  }

  get all(): EntityType[] {
    this.#catchUp();
    return [...this.#byPath.values()];
  }

  find(path: string): EntityType | undefined {
    if (!this.#byPath.has(path)) this.#catchUp();
    return this.#byPath.get(path);
  }

  /** Returns the type that holds the path, which is another if that came first. */
  enter(type: EntityType): EntityType {
    const known = this.find(type.path);
    if (known !== undefined) return known;
    const text = Buffer.from(JSON.stringify(type));
    const entry = Atomics.add(this.#words, CLAIMED, 1);
    const offset = entry < MAX_ENTRIES ? TEXT_OFFSET + Atomics.add(this.#words, FILLED, text.length) : Infinity;
    if (offset + text.length > BUFFER_BYTES) throw new OverloadedError('A system has no room for more entity types');
    new Uint8Array(this.#words.buffer, offset, text.length).set(text);
    this.#words[ENTRIES + 2 * entry] = offset;
    Atomics.store(this.#words, ENTRIES + 2 * entry + 1, text.length);
    return this.find(type.path)!;
  }

  isClosed(whose: keyof typeof CLOSES): boolean {
    return Atomics.load(this.#words, CLOSED) >= CLOSES[whose];
  }

  close(whose: keyof typeof CLOSES): void {
    Atomics.store(this.#words, CLOSED, CLOSES[whose]);
  }

  #catchUp(): void {
    const claimed = Math.min(MAX_ENTRIES, Atomics.load(this.#words, CLAIMED));
    for (let entry = this.#read; entry < claimed; entry++) {
      const length = Atomics.load(this.#words, ENTRIES + 2 * entry + 1);
      if (length === 0) continue;
      const text = new Uint8Array(this.#words.buffer, this.#words[ENTRIES + 2 * entry], length);
      const type: EntityType = JSON.parse(Buffer.from(text).toString());
      if (!this.#byPath.has(type.path)) this.#byPath.set(type.path, type);
      if (entry === this.#read) this.#read++;
    }
  }
}
