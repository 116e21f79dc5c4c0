import { isArrayBuffer } from 'node:util/types';
import { Attachments } from './attachments.js';
import { encodeInstance, isSelfCoding, travellingClassOf } from './classes.js';
import { errorKeys, lineageOf } from './errors.js';
import { checkNoFields, checkNoSymbolKeys, type Fields, isDense } from './fields.js';
import { Tag } from './format.js';
import type { CodecLimits, SendingHost } from './host.js';
import { kindOf } from './kinds.js';
import { writeResource, writeView, writeWrapper } from './leaves.js';
import type { Packet } from './packet.js';
import { Seen } from './seen.js';
import { outgoingShape } from './shapes.js';
import { describe, type Thrown, UNREADABLE } from './thrown.js';
import { takeMark } from './transfer.js';
import { Unsendable } from './unsendable.js';
import { UNMETERED, Writer } from './writer.js';

/** However low the limits, each field of a thrown error has room for a few causes and their stacks. Guesses. */
const THROWN_BYTES = 64 * 1024;
const THROWN_DEPTH = 8;
/** A guess. After this many, only whole fields of a thrown error are described, which ends the work on endless ones. */
const MAX_DESCRIPTIONS = 256;

/** A ref's form counts towards the depth no more than towards the size, and has this many levels of its own. */
const FORM_DEPTH = 4;

type Key = string | number;

/** The state of writing a thrown value, where a description takes the place of each refusal. */
interface Salvage {
  descriptions: number;
  /** Down to this depth a description always succeeds: the value itself, and the fields of an error. */
  assuredDepth: number;
}

/** Checks and writes one message at a time, in one pass. A `depth` counts the objects around the values at hand. */
export class Encoder {
  readonly #host: SendingHost;
  readonly #maxDepth: number;
  readonly #out: Writer;
  readonly #attachments = new Attachments();
  /** Each object's offset in the message. */
  readonly #seen = new Seen<number>();
  /** Objects whose `static encode` data is being written. The reader will not have them until that ends. */
  readonly #unborn = new Set<object>();
  /** Filled, innermost key first, while a refusal unwinds: the path costs nothing until then. */
  #trail: Key[] = [];
  #salvage: Salvage | undefined;
  #portsMove = true;

  constructor(host: SendingHost, limits: CodecLimits) {
    this.#host = host;
    this.#maxDepth = limits.maxDepth;
    this.#out = new Writer(limits.maxBytes);
  }

  /** Appends the message, or throws `Unsendable` and leaves the packet as it was. */
  encode(values: readonly unknown[], packet: Packet, portsMove: boolean): void {
    const { length } = values;
    this.#portsMove = portsMove;
    try {
      this.#attachments.begin(packet);
      this.#out.begin(packet, length);
      for (let i = 0; i < length; i++) this.#value(values[i], i, 0);
      const end = this.#out.end();
      this.#attachments.commit(packet);
      packet.length = end;
    } catch (error) {
      throw Unsendable.at(this.#trail.splice(0).reverse(), error);
    } finally {
      if (this.#seen.size > 0) this.#seen.truncate(0);
      this.#attachments.clear();
      this.#out.release();
    }
  }

  #value(value: unknown, key: Key | undefined, depth: number): void {
    try {
      if (this.#salvage !== undefined) this.#valueOrDescription(value, depth, this.#salvage);
      else if (typeof value === 'object' && value !== null) this.#object(value, depth + 1);
      else this.#out.primitive(value);
    } catch (error) {
      if (key !== undefined) this.#trail.push(key);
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
    if (this.#salvage !== undefined) return UNREADABLE;
    this.#trail.push(key);
    throw error;
  }

  #object(value: object, depth: number): void {
    const earlier = this.#seen.get(value);
    if (earlier !== undefined) {
      if (this.#unborn.has(value)) throw new Unsendable('the data from `static encode` refers back to the instance');
      this.#out.earlier(earlier);
      return;
    }
    if (this.#host.isRef(value)) {
      this.#ref(value);
      return;
    }
    const { is, type } = kindOf(value);
    if (is === 'thrown') {
      this.#thrown((value as Thrown).value, depth);
      return;
    }
    this.#enter(value, depth);
    if (is === 'record') this.#record(value as Fields, depth);
    else if (is === 'array') this.#array(value as unknown[], depth);
    else if (is === 'view') writeView(this.#out, value as ArrayBufferView, type, this.#attachments);
    else if (is === 'wrapper') writeWrapper(this.#out, value, type);
    else if (is === 'bare') this.#fields(Tag.Bare, value, depth);
    else if (is === 'map' || is === 'set') this.#collection(value as Set<unknown>, is === 'map', depth);
    else if (is === 'instance') this.#instance(value, depth);
    else if (is === 'error') this.#error(value, type, depth);
    else writeResource(this.#out, value, is, this.#attachments);
  }

  #enter(value: object, depth: number): void {
    if (depth > this.#maxDepth && (this.#salvage === undefined || depth > THROWN_DEPTH)) {
      throw new Unsendable(`it is nested deeper than the limit of ${this.#maxDepth}`);
    }
    this.#seen.add(value, this.#out.offset);
    const moved = this.#salvage === undefined ? takeMark(value) : undefined;
    if (moved === undefined) return;
    if (!this.#portsMove && !moved.every(isArrayBuffer)) {
      throw new Unsendable('a port can move only once, but a restart needs these values again; send it in a message');
    }
    for (const item of moved) this.#attachments.move(item);
  }

  #ref(ref: object): void {
    const out = this.#out;
    const form = this.#host.flattenRef(ref);
    this.#seen.add(ref, out.offset);
    out.byte(Tag.Ref);
    const { room } = out;
    out.room = UNMETERED;
    out.size(form.length);
    for (let i = 0; i < form.length; i++) this.#value(form[i], undefined, -FORM_DEPTH);
    out.room = room;
  }

  #record(record: Fields, depth: number): void {
    const keys = Object.keys(record);
    const shape = outgoingShape(keys);
    if (shape === undefined) {
      this.#fields(Tag.Dictionary, record, depth);
      return;
    }
    if (this.#salvage === undefined) checkNoSymbolKeys(record);
    this.#out.shape(shape);
    // V8 reads a for-in key by its position rather than by look-up. The loop after it is for when a getter interferes.
    let i = 0;
    for (const key in record) {
      if (i === keys.length || key !== keys[i]) break;
      let field: unknown;
      try {
        field = record[key];
      } catch (error) {
        field = this.#unreadable(key, error);
      }
      this.#value(field, key, depth);
      i++;
    }
    for (; i < keys.length; i++) this.#value(this.#read(record, keys[i]!), keys[i], depth);
  }

  /** Writes the tag, unless the caller has, and then each field with its key. */
  #fields(tag: number | undefined, owner: object, depth: number): void {
    if (this.#salvage === undefined) checkNoSymbolKeys(owner);
    const keys = Object.keys(owner);
    if (tag !== undefined) this.#out.byte(tag);
    this.#out.size(keys.length);
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i]!;
      this.#out.string(key);
      this.#value(this.#read(owner, key), Array.isArray(owner) && /^\d+$/.test(key) ? Number(key) : key, depth);
    }
  }

  #array(array: readonly unknown[], depth: number): void {
    const { length } = array;
    const dense = isDense(array);
    this.#out.byte(dense ? Tag.Array : Tag.SparseArray);
    this.#out.size(length);
    if (!dense) {
      this.#fields(undefined, array, depth);
      return;
    }
    if (this.#salvage === undefined) checkNoSymbolKeys(array);
    for (let i = 0; i < length; i++) this.#value(array[i], i, depth);
  }

  #collection(collection: Map<unknown, unknown> | Set<unknown>, isMap: boolean, depth: number): void {
    if (this.#salvage === undefined) checkNoFields(collection);
    // Listed first, because a getter further in may change the collection.
    const keys = [...collection.keys()];
    const values = isMap ? [...collection.values()] : keys;
    this.#out.byte(isMap ? Tag.Map : Tag.Set);
    this.#out.size(keys.length);
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i];
      this.#value(key, i, depth);
      if (isMap) this.#value(values[i], typeof key === 'string' || typeof key === 'number' ? key : i, depth);
    }
  }

  #instance(instance: object, depth: number): void {
    const { type, key } = travellingClassOf(instance, this.#host);
    const selfCoding = isSelfCoding(type);
    this.#out.byte(selfCoding ? Tag.EncodedInstance : Tag.Instance);
    this.#out.classKey(key);
    if (selfCoding) this.#dataOf(instance, encodeInstance(type, instance), depth);
    else this.#fields(undefined, instance, depth);
  }

  /** Writes a value that the reader needs before it can make `owner`. */
  #dataOf(owner: object, data: unknown, depth: number): void {
    this.#unborn.add(owner);
    try {
      this.#value(data, undefined, depth);
    } finally {
      this.#unborn.delete(owner);
    }
  }

  #error(error: object, base: number, depth: number): void {
    const out = this.#out;
    const thrownItself = this.#salvage !== undefined && depth === 1;
    if (thrownItself) this.#salvage!.assuredDepth = 1;
    const lineage = lineageOf(error, this.#host, this.#salvage !== undefined);
    out.byte(Tag.Error);
    out.byte(base);
    out.size(lineage.length);
    for (const { key, data } of lineage) {
      out.classKey(key);
      this.#dataOf(error, data, depth);
    }
    for (const key of ['name', 'message']) {
      this.#dataOf(error, Object.hasOwn(error, key) ? undefined : this.#read(error, key), depth);
    }
    const keys = errorKeys(error, lineage[0]);
    out.size(keys.length);
    for (const key of keys) {
      out.string(key);
      out.byte(Object.prototype.propertyIsEnumerable.call(error, key) ? 1 : 0);
      this.#value(this.#read(error, key), key, depth);
    }
  }

  /** A thrown value has limits of its own, so that it neither fails for its neighbours nor makes them fail. */
  #thrown(value: unknown, depth: number): void {
    if (this.#salvage !== undefined) {
      this.#value(value, undefined, depth);
      return;
    }
    const out = this.#out;
    const { room } = out;
    const seenCount = this.#seen.size;
    out.room = Math.max(room, THROWN_BYTES);
    out.byte(Tag.Thrown);
    this.#salvage = { descriptions: 0, assuredDepth: 0 };
    try {
      this.#value(value, undefined, 0);
    } finally {
      this.#salvage = undefined;
    }
    out.room = room;
    // A later value must not pass by referring to an object that was only described.
    this.#seen.truncate(seenCount);
  }

  #valueOrDescription(value: unknown, depth: number, salvage: Salvage): void {
    const out = this.#out;
    const { offset, shapeCount } = out;
    const seenCount = this.#seen.size;
    const assured = depth <= salvage.assuredDepth;
    try {
      if (typeof value === 'object' && value !== null) this.#object(value, depth + 1);
      else out.primitive(value);
    } catch (error) {
      if (++salvage.descriptions > MAX_DESCRIPTIONS && !assured) throw error;
      this.#trail = [];
      this.#seen.truncate(seenCount);
      out.rewind(offset, shapeCount);
      if (assured) out.room = Math.max(out.room, THROWN_BYTES);
      out.string(describe(value));
    }
    if (assured) out.room = Math.max(out.room, THROWN_BYTES);
  }
}
