import { isArrayBuffer } from 'node:util/types';
import { checkCanLeaveProcess } from './between-processes.js';
import { BUFFER, WRAPPERS } from './builtins.js';
import { encodeInstance, isSelfCoding, sendableClassOf } from './classes.js';
import { errorClassesOf, errorKeys } from './errors.js';
import { checkNoFields, checkNoSymbolKeys, checkViewHasNoFields, type Fields, isDense } from './fields.js';
import type { SendingHost } from './host.js';
import { kindOf } from './kinds.js';
import { checkAttached } from './movable.js';
import { NODE_TYPES } from './node-types.js';
import { Seen } from './seen.js';
import { describe, type Thrown, UNREADABLE } from './thrown.js';
import { takeMark } from './transfer.js';
import { Unsendable } from './unsendable.js';
import { UNMETERED, type ValueWriter } from './writer.js';

/** However low the limits, each field of a thrown error has room for a few causes and their stacks. Both are guesses. */
const THROWN_BYTES = 64 * 1024;
const THROWN_DEPTH = 8;
/** After this many descriptions, only whole fields of a thrown error are described, so that an endless one ends. */
const MAX_DESCRIPTIONS = 256;

/** A ref's form does not count towards the depth limit, and may have this many levels of its own. */
const FORM_DEPTH = 4;

type Key = string | number;

/** The state of writing a thrown value, in which a part that would be refused is described instead. */
interface LenientMode {
  descriptions: number;
  /** Down to this depth a description always succeeds: the value itself, and the fields of an error. */
  guaranteedDepth: number;
}

/**
 * Checks a message's values and passes them to a writer, in one pass. Every encoding uses it, so all of them accept
 * and refuse the same values. A `depth` counts the objects around the current value.
 */
export class ValueWalker {
  readonly #host: SendingHost;
  readonly #maxDepth: number;
  readonly #betweenProcesses: boolean;
  readonly #out: ValueWriter;
  /** The writer's id for each object. */
  readonly #seen = new Seen<number>();
  /** Objects whose `static encode` data is being written. The reader cannot create them until that data ends. */
  readonly #incomplete = new Set<object>();
  /** Filled, innermost key first, while a refusal unwinds, so that the path costs nothing until then. */
  #refusalPath: Key[] = [];
  #lenient: LenientMode | undefined;

  constructor(host: SendingHost, maxDepth: number, out: ValueWriter, betweenProcesses = false) {
    this.#host = host;
    this.#maxDepth = maxDepth;
    this.#out = out;
    this.#betweenProcesses = betweenProcesses;
  }

  /** @throws Unsendable */
  walk(values: readonly unknown[]): void {
    const { length } = values;
    try {
      for (let i = 0; i < length; i++) this.#value(values[i], i, 0);
    } catch (error) {
      throw Unsendable.at(this.#refusalPath.splice(0).reverse(), error);
    } finally {
      if (this.#seen.size > 0) this.#seen.truncate(0);
    }
  }

  #value(value: unknown, key: Key | undefined, depth: number): void {
    try {
      if (this.#lenient !== undefined) this.#valueOrDescription(value, depth, this.#lenient);
      else if (typeof value === 'object' && value !== null) this.#object(value, depth + 1);
      else this.#out.primitive(value);
    } catch (error) {
      if (key !== undefined) this.#refusalPath.push(key);
      throw error;
    }
  }

  #read(owner: object, key: string): unknown {
    try {
      return (owner as Fields)[key];
    } catch (error) {
      return this.#unreadable(key, error);
    }
  }

  #unreadable(key: string, error: unknown): string {
    if (this.#lenient !== undefined) return UNREADABLE;
    this.#refusalPath.push(key);
    throw error;
  }

  #object(value: object, depth: number): void {
    const kind = kindOf(value);
    const { is, type } = kind;
    if (is === 'thrown') {
      this.#thrown((value as Thrown).value, depth);
      return;
    }
    const id = this.#seen.get(value);
    if (id !== undefined) {
      this.#backReference(value, id);
      return;
    }
    this.#seen.add(value, this.#out.nextObject());
    if (is === 'instance' && this.#host.isRef(value)) {
      this.#ref(value);
      return;
    }
    // The shared memory in a ref's form is the host's, which has its own way to reach that from another process.
    if (this.#betweenProcesses && depth > 0) checkCanLeaveProcess(value, kind);
    this.#enter(value, depth);
    if (is === 'record') this.#record(value as Fields, depth);
    else if (is === 'array') this.#array(value as unknown[], depth);
    else if (is === 'view') this.#view(value as ArrayBufferView, type);
    else if (is === 'wrapper') this.#wrapper(value, type);
    else if (is === 'bare') this.#bare(value, depth);
    else if (is === 'map' || is === 'set') this.#collection(value as Set<unknown>, is === 'map', depth);
    else if (is === 'instance') this.#instance(value, depth);
    else if (is === 'error') this.#error(value, type, depth);
    else if (is === 'cloned' || is === 'moved') this.#out.nodeObject(value, NODE_TYPES[type]!);
    else this.#buffer(value);
  }

  #backReference(value: object, id: number): void {
    if (this.#incomplete.has(value)) throw new Unsendable('the data from `static encode` refers back to the instance');
    this.#out.backReference(id);
  }

  #enter(value: object, depth: number): void {
    if (depth > this.#maxDepth && (this.#lenient === undefined || depth > THROWN_DEPTH)) {
      throw new Unsendable(`it is nested deeper than the limit of ${this.#maxDepth}`);
    }
    const moved = this.#lenient === undefined ? takeMark(value) : undefined;
    if (moved !== undefined) for (const item of moved) this.#out.move(item);
  }

  #ref(ref: object): void {
    const out = this.#out;
    const form = this.#host.flattenRef(ref);
    const { room } = out;
    out.room = UNMETERED;
    out.beginRef(form.length);
    for (let i = 0; i < form.length; i++) {
      const part = form[i];
      if (out.scalar(part)) continue;
      // The host's own bytes need none of the checks that the program's do.
      if (part instanceof Buffer) out.view(BUFFER, part);
      else this.#value(part, undefined, -FORM_DEPTH);
    }
    out.end();
    out.room = room;
  }

  #keysOf(owner: object): string[] {
    if (this.#lenient === undefined) checkNoSymbolKeys(owner);
    return Object.keys(owner);
  }

  #record(record: Fields, depth: number): void {
    const keys = this.#keysOf(record);
    if (this.#out.beginRecord(keys)) {
      this.#fieldsAndEnd(record, keys, depth);
      return;
    }
    // V8 reads a for-in key by its position rather than by look-up. The second loop runs if a getter changes the keys.
    let i = 0;
    for (const key in record) {
      if (i === keys.length || key !== keys[i]) break;
      let field: unknown;
      try {
        field = record[key];
      } catch (error) {
        field = this.#unreadable(key, error);
      }
      if (!this.#out.scalar(field)) this.#value(field, key, depth);
      i++;
    }
    for (; i < keys.length; i++) this.#value(this.#read(record, keys[i]!), keys[i], depth);
    this.#out.end();
  }

  #bare(owner: object, depth: number): void {
    const keys = this.#keysOf(owner);
    this.#out.beginBare(keys.length);
    this.#fieldsAndEnd(owner, keys, depth);
  }

  #fieldsAndEnd(owner: object, keys: readonly string[], depth: number): void {
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i]!;
      this.#out.string(key);
      const field = this.#read(owner, key);
      if (this.#out.scalar(field)) continue;
      this.#value(field, Array.isArray(owner) && /^\d+$/.test(key) ? Number(key) : key, depth);
    }
    this.#out.end();
  }

  #array(array: readonly unknown[], depth: number): void {
    const { length } = array;
    if (!isDense(array)) {
      const keys = this.#keysOf(array);
      this.#out.beginSparseArray(length, keys.length);
      this.#fieldsAndEnd(array, keys, depth);
      return;
    }
    if (this.#lenient === undefined) checkNoSymbolKeys(array);
    this.#out.beginArray(length);
    for (let i = this.#out.leadingStrings(array, length); i < length; i++) {
      const element = array[i];
      if (!this.#out.scalar(element)) this.#value(element, i, depth);
    }
    this.#out.end();
  }

  #collection(collection: Map<unknown, unknown> | Set<unknown>, isMap: boolean, depth: number): void {
    if (this.#lenient === undefined) checkNoFields(collection);
    // The entries are listed first, because a getter further in may change the collection.
    const keys = [...collection.keys()];
    const values = isMap ? [...collection.values()] : keys;
    if (isMap) this.#out.beginMap(keys.length);
    else this.#out.beginSet(keys.length);
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i];
      if (!this.#out.scalar(key)) this.#value(key, i, depth);
      if (!isMap || this.#out.scalar(values[i])) continue;
      this.#value(values[i], typeof key === 'string' || typeof key === 'number' ? key : i, depth);
    }
    this.#out.end();
  }

  #wrapper(wrapper: object, type: number): void {
    checkNoFields(wrapper);
    this.#out.wrapper(type, WRAPPERS[type]!.partsOf(wrapper));
  }

  #view(view: ArrayBufferView, type: number): void {
    checkAttached(view.buffer);
    checkViewHasNoFields(view);
    this.#out.view(type, view);
  }

  #buffer(buffer: object): void {
    checkNoFields(buffer);
    if (this.#out.attachment(buffer)) return;
    if (!isArrayBuffer(buffer)) throw new Unsendable('it has the prototype of a buffer but is not one');
    checkAttached(buffer);
    if (buffer.resizable) {
      throw new Unsendable('a resizable ArrayBuffer cannot be copied; send a slice of it, or move it with transfer()');
    }
    this.#out.arrayBuffer(buffer);
  }

  #instance(instance: object, depth: number): void {
    const { type, key } = sendableClassOf(instance, this.#host);
    if (isSelfCoding(type)) {
      this.#out.beginEncodedInstance(key);
      this.#dataOf(instance, encodeInstance(type, instance), depth);
      this.#out.end();
    } else {
      const keys = this.#keysOf(instance);
      this.#out.beginInstance(key, keys.length);
      this.#fieldsAndEnd(instance, keys, depth);
    }
  }

  /** Writes a value that the reader needs before it can create `owner`. */
  #dataOf(owner: object, data: unknown, depth: number): void {
    this.#incomplete.add(owner);
    try {
      this.#value(data, undefined, depth);
    } finally {
      this.#incomplete.delete(owner);
    }
  }

  #error(error: object, base: number, depth: number): void {
    const out = this.#out;
    const thrownItself = this.#lenient !== undefined && depth === 1;
    if (thrownItself) this.#lenient!.guaranteedDepth = 1;
    const classes = errorClassesOf(error, this.#host, this.#lenient !== undefined);
    out.beginError(base, classes.length);
    for (const { key, data } of classes) {
      out.errorClass(key);
      this.#dataOf(error, data, depth);
    }
    for (const key of ['name', 'message']) {
      this.#dataOf(error, Object.hasOwn(error, key) ? undefined : this.#read(error, key), depth);
    }
    const keys = errorKeys(error, classes[0]);
    out.errorFields(keys.length);
    for (const key of keys) {
      out.errorField(key, Object.prototype.propertyIsEnumerable.call(error, key));
      this.#value(this.#read(error, key), key, depth);
    }
    out.end();
  }

  /** A thrown value has limits of its own, so that it neither fails for its neighbours nor makes them fail. */
  #thrown(value: unknown, depth: number): void {
    if (this.#lenient !== undefined) {
      this.#value(value, undefined, depth);
      return;
    }
    const out = this.#out;
    const { room } = out;
    const seenCount = this.#seen.size;
    out.room = Math.max(room, THROWN_BYTES);
    out.beginThrown();
    this.#lenient = { descriptions: 0, guaranteedDepth: 0 };
    try {
      this.#value(value, undefined, 0);
    } finally {
      this.#lenient = undefined;
    }
    out.end();
    out.room = room;
    // A later value must not escape its checks by referring to an object that was only described.
    this.#seen.truncate(seenCount);
  }

  #valueOrDescription(value: unknown, depth: number, lenient: LenientMode): void {
    const out = this.#out;
    const checkpoint = out.checkpoint();
    const seenCount = this.#seen.size;
    const guaranteed = depth <= lenient.guaranteedDepth;
    try {
      if (typeof value === 'object' && value !== null) this.#object(value, depth + 1);
      else out.primitive(value);
    } catch (error) {
      if (++lenient.descriptions > MAX_DESCRIPTIONS && !guaranteed) throw error;
      this.#refusalPath = [];
      this.#seen.truncate(seenCount);
      out.rewind(checkpoint);
      if (guaranteed) out.room = Math.max(out.room, THROWN_BYTES);
      out.string(describe(value));
    }
    if (guaranteed) out.room = Math.max(out.room, THROWN_BYTES);
  }
}
