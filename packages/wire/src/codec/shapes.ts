/**
 * A shape is a record's list of keys. Every message contains its shapes, but each thread caches those it has seen,
 * so the writer copies a few prepared words and the reader compares them, and neither handles a key as text. These are
 * only caches: the two threads share no state that could fall out of step.
 */
import { addField, sameKeys } from '../values/fields.js';

/** Guesses at where a record ends and a dictionary, whose keys will not recur, begins. The word count is a u8. */
const MAX_KEYS = 64;
const MAX_WORDS = 255;
/** Guesses that bound the caches to a few megabytes. A full cache starts afresh. */
const MAX_SHAPES = 2048;
const MAX_SHAPES_PER_KEY = 16;
/** Compiling a builder was measured to cost about as much as building this many records without one. */
const COMPILE_AFTER = 200;

/**
 * A word is eight bytes of the keys' JSON, held as a double. That loses nothing: JSON in UTF-8 has no zero byte, and
 * a NaN would need a byte of 0xff, or one of 0xf0 and up before 0x7f.
 */
function wordsOf(bytes: Buffer, offset: number, wordCount: number): number[] {
  const words = [];
  for (let i = 0; i < wordCount; i++) words.push(bytes.readDoubleLE(offset + i * 8));
  return words;
}

export class OutgoingShape {
  readonly keys: readonly string[];
  readonly words: readonly number[];
  readonly hash: number;
  /** The last message that wrote this shape's keys, and which of that message's shapes it was. */
  messageId = -1;
  index = 0;

  constructor(keys: readonly string[], json: string, wordCount: number) {
    const bytes = Buffer.allocUnsafe(wordCount * 8).fill(' ');
    bytes.write(json);
    this.keys = keys;
    this.words = wordsOf(bytes, 0, wordCount);
    let hash = 0x811c9dc5; // FNV-1a
    for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ bytes[i]!, 0x01000193);
    this.hash = hash >> 2; // a small integer on every platform
  }
}

const outgoing = new Map<string | undefined, OutgoingShape[]>();
let outgoingCount = 0;

/** The shape with these keys, or undefined if they are too many or too long for one. */
export function outgoingShape(keys: readonly string[]): OutgoingShape | undefined {
  const candidates = outgoing.get(keys.length > 0 ? keys[0] : undefined);
  if (candidates !== undefined) {
    for (let i = candidates.length - 1; i >= 0; i--) {
      if (sameKeys(candidates[i]!.keys, keys)) return candidates[i];
    }
  }
  return learnOutgoing(keys);
}

function learnOutgoing(keys: readonly string[]): OutgoingShape | undefined {
  if (keys.length > MAX_KEYS) return undefined;
  const json = JSON.stringify(keys);
  const wordCount = Math.ceil(Buffer.byteLength(json) / 8);
  if (wordCount > MAX_WORDS) return undefined;
  if (++outgoingCount > MAX_SHAPES) {
    outgoing.clear();
    outgoingCount = 1;
  }
  const shape = new OutgoingShape(keys, json, wordCount);
  const candidates = outgoing.get(keys[0]) ?? [];
  if (candidates.push(shape) > MAX_SHAPES_PER_KEY) candidates.shift();
  outgoing.set(keys[0], candidates);
  return shape;
}

interface ValueSource {
  value(): unknown;
}

export class IncomingShape {
  readonly keys: readonly string[];
  readonly words: readonly number[];
  #uses = 0;
  /** Makes a record of the next values. */
  build: (source: ValueSource) => object = this.#buildByKey;

  constructor(bytes: Buffer, offset: number, wordCount: number) {
    this.keys = JSON.parse(bytes.toString('utf8', offset, offset + wordCount * 8));
    this.words = wordsOf(bytes, offset, wordCount);
  }

  #buildByKey(source: ValueSource): object {
    if (++this.#uses === COMPILE_AFTER) this.#compile();
    const record = {};
    for (let i = 0; i < this.keys.length; i++) addField(record, this.keys[i]!, source.value());
    return record;
  }

  /** An object literal is allocated in one step, with its final hidden class. Keys enter the code only as JSON strings. */
  #compile(): void {
    const fields = this.keys.map((key) => `${key === '__proto__' ? '["__proto__"]' : JSON.stringify(key)}: s.value()`);
    try {
      this.build = new Function('s', `return { ${fields.join(', ')} }`) as IncomingShape['build'];
    } catch {
      // Code generation is switched off in this process, and building by key goes on.
    }
  }
}

const incoming = new Map<number, IncomingShape>();

/** The shape that is written at `offset`. The hash only finds a candidate; the words decide. */
export function incomingShape(hash: number, bytes: Buffer, view: DataView, offset: number, wordCount: number) {
  let shape = incoming.get(hash);
  if (shape === undefined || !sameWords(shape.words, view, offset, wordCount)) {
    if (incoming.size >= MAX_SHAPES) incoming.clear();
    shape = new IncomingShape(bytes, offset, wordCount);
    incoming.set(hash, shape);
  }
  return shape;
}

function sameWords(words: readonly number[], view: DataView, offset: number, wordCount: number): boolean {
  if (words.length !== wordCount) return false;
  for (let i = 0; i < wordCount; i++) if (words[i] !== view.getFloat64(offset + i * 8, true)) return false;
  return true;
}
