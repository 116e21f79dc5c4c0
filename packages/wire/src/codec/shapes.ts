/**
 * A shape is a record's list of keys. Every message contains its shapes, but each thread caches those that recur, so
 * the writer copies a few prepared words and the reader compares them, and neither handles a key as text. These are
 * only caches: the two threads share no state that could fall out of step.
 */
import { addField } from '../values/fields.js';

/** Guesses at where a record ends and a dictionary, whose keys will not recur, begins. */
const MAX_KEYS = 64;
const MAX_KEY_CHARS = 100;
/** Guesses that bound the caches to a few megabytes. A full cache starts afresh. */
const MAX_OUTGOING = 8192;
const MAX_INCOMING = 2048;
/** Compiling a builder was measured to cost about as much as building this many records without one. */
const COMPILE_AFTER = 200;

/** In place of a hash, this says that the shape has not recurred, and so is not worth caching. */
export const UNCACHED = 0;

/** The bytes of a shape's keys in a message. A word is eight of them, held as a double. */
export class EncodedKeys {
  readonly words: readonly number[];
  /** A small integer on every platform, and never `UNCACHED`. */
  readonly hash: number;

  private constructor(words: readonly number[], hash: number) {
    this.words = words;
    this.hash = hash;
  }

  /** Returns undefined for the rare keys that contain a NaN or a zero, whose bytes a comparison of doubles cannot tell. */
  static of(view: DataView, start: number, end: number): EncodedKeys | undefined {
    const words = [];
    for (let offset = start; offset < end; offset += 8) words.push(view.getFloat64(offset, true));
    if (words.some((word) => Number.isNaN(word) || word === 0)) return undefined;
    let hash = 0x811c9dc5; // FNV-1a
    for (let offset = start; offset < end; offset++) hash = Math.imul(hash ^ view.getUint8(offset), 0x01000193);
    return new EncodedKeys(words, (hash >> 2) | 1);
  }

  /** No list of keys begins with another, so this never reads past the end of a different one. */
  areAt(view: DataView, offset: number): boolean {
    const { words } = this;
    for (let i = 0; i < words.length; i++) if (words[i] !== view.getFloat64(offset + i * 8, true)) return false;
    return true;
  }
}

/** A node in the tree of the shapes that this thread has sent. The path from the root spells its keys. */
export class OutgoingShape {
  /** The last message that wrote this shape's keys, or -1, and which of that message's shapes it was. */
  messageId = -1;
  index = 0;
  /** Set once the shape has recurred. */
  encoded: EncodedKeys | undefined;
  readonly #lastKey: string;
  /** The child that was used last. It is usually the only one, and then there is no Map. */
  #recent: OutgoingShape | undefined;
  #children: Map<string, OutgoingShape> | undefined;

  constructor(lastKey: string) {
    this.#lastKey = lastKey;
  }

  /** The shape that has one more key, or undefined if the key is too long. */
  with(key: string): OutgoingShape | undefined {
    const recent = this.#recent;
    return recent !== undefined && recent.#lastKey === key ? recent : this.#otherChild(key, recent);
  }

  #otherChild(key: string, recent: OutgoingShape | undefined): OutgoingShape | undefined {
    if (key.length > MAX_KEY_CHARS) return undefined;
    if (recent !== undefined) this.#children ??= new Map([[recent.#lastKey, recent]]);
    let child = this.#children?.get(key);
    if (child === undefined) {
      child = new OutgoingShape(key);
      this.#children?.set(key, child);
      outgoingCount++;
    }
    this.#recent = child;
    return child;
  }
}

let emptyShape = new OutgoingShape('');
let outgoingCount = 0;

/** The shape with these keys, or undefined if they are too many or too long for one, or if there are none. */
export function outgoingShape(keys: readonly string[]): OutgoingShape | undefined {
  if (keys.length > MAX_KEYS || keys.length === 0) return undefined;
  if (outgoingCount > MAX_OUTGOING) {
    emptyShape = new OutgoingShape('');
    outgoingCount = 0;
  }
  let shape: OutgoingShape | undefined = emptyShape;
  for (let i = 0; i < keys.length && shape !== undefined; i++) shape = shape.with(keys[i]!);
  return shape;
}

interface ValueSource {
  /** Whether the message is large enough to outlive collections of the young generation while it is read. */
  readonly isHuge: boolean;
  value(): unknown;
}

export class IncomingShape {
  readonly keys: readonly string[];
  /** Set if the shape is cached. */
  encoded: EncodedKeys | undefined;
  #uses = 0;
  /** Makes a record of the next values. */
  build: (source: ValueSource) => object = this.#buildByKey;

  constructor(keys: readonly string[]) {
    this.keys = keys;
  }

  #buildByKey(source: ValueSource): object {
    if (++this.#uses === COMPILE_AFTER) this.#compile();
    const record = {};
    for (let i = 0; i < this.keys.length; i++) addField(record, this.keys[i]!, source.value());
    return record;
  }

  /**
   * A literal and a copy of a blank record are both allocated in one step. But once a literal's records have outlived a
   * collection, V8 puts all its later ones in the old generation. That suits a huge message and slows every other.
   * Keys enter the code only as JSON strings.
   */
  #compile(): void {
    const keys = this.keys.map((key) => JSON.stringify(key));
    const literalOf = (value: string) =>
      `{ ${keys.map((key) => `${key === '"__proto__"' ? `[${key}]` : key}: ${value}`).join(', ')} }`;
    const code = `
      const blank = ${literalOf('null')};
      return (source) => {
        if (source.isHuge) return ${literalOf('source.value()')};
        const record = { ...blank };
        ${keys.map((key) => `record[${key}] = source.value();`).join('\n')}
        return record;
      };`;
    try {
      this.build = new Function(code)() as IncomingShape['build'];
    } catch {
      // Code generation is switched off in this process, and building by key goes on.
    }
  }
}

const incoming = new Map<number, IncomingShape>();

/** The cached shape whose keys are at `offset`. The hash only finds a candidate; the words decide. */
export function cachedShape(hash: number, view: DataView, offset: number): IncomingShape | undefined {
  const shape = incoming.get(hash);
  return shape?.encoded?.areAt(view, offset) ? shape : undefined;
}

export function cacheShape(shape: IncomingShape, encoded: EncodedKeys): void {
  if (incoming.size >= MAX_INCOMING) incoming.clear();
  shape.encoded = encoded;
  incoming.set(encoded.hash, shape);
}
