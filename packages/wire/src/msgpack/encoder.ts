import { isArrayBuffer, isSharedArrayBuffer } from 'node:util/types';
import { BUFFER, bytesOf, ERROR_BASES, VIEWS, WRAPPERS } from '../values/builtins.js';
import { sameKeys } from '../values/fields.js';
import type { CodecHost, CodecLimits } from '../values/host.js';
import { kindOf } from '../values/kinds.js';
import { checkAttached, type Transferable } from '../values/movable.js';
import { NODE_TYPES, type NodeType } from '../values/node-types.js';
import { Unsendable } from '../values/unsendable.js';
import { ValueWalker } from '../values/walker.js';
import { notData, tooLarge, type ValueWriter } from '../values/writer.js';
import { numberNode, stringNode, Tag } from './format.js';

/** How many of the latest maps are searched for one with the same keys. A guess at the record types in a message. */
const SEARCHED_MAPS = 32;

/** Takes the place of the tag in an open container that is to become a map. */
const RECORD = -1;

/** The most bytes that MessagePack takes for a number, or for the header of a container, a str or a bin. */
const NUMBER_BYTES = 9;
const HEADER_BYTES = 5;

export interface MessagePackHost extends Pick<CodecHost, 'isRef' | 'keyOf'> {
  /** Where the values go, for the refusal of shared memory or a port. The default is 'another member'. */
  readonly destination?: string;
  /** Throws `Unsendable` for a ref that may not travel; the codec adds the path. */
  checkRef(ref: object): void;
}

/** A message that is checked but not yet packed. */
export interface Tree {
  readonly nodes: unknown[];
  readonly refs: object[];
  readonly classKeys: string[];
  /** The buffers that `transfer` lists. They are still attached. */
  readonly moved: ArrayBuffer[];
}

const emptyTree = (): Tree => ({ nodes: [], refs: [], classKeys: [], moved: [] });

interface Checkpoint {
  readonly room: number;
  readonly items: unknown[];
  readonly depth: number;
  readonly objectCount: number;
  readonly mapCount: number;
}

/** Builds the tree of nodes for one message, and counts the bytes that it will take when packed. */
export class Encoder implements ValueWriter<Checkpoint> {
  room = 0;
  readonly #maxBytes: number;
  readonly #destination: string;
  readonly #walker: ValueWalker;
  #tree = emptyTree();
  /** The innermost open container, and those around it. */
  #items = this.#tree.nodes;
  #parents: unknown[][] = [];
  /** The keys of each map so far. */
  #maps: (readonly string[])[] = [];
  #objectCount = 0;

  constructor(host: MessagePackHost, limits: CodecLimits) {
    const flattenRef = (ref: object) => {
      host.checkRef(ref);
      return [this.#tree.refs.push(ref) - 1];
    };
    const isRef = (value: object) => host.isRef(value);
    this.#maxBytes = limits.maxBytes;
    this.#destination = host.destination ?? 'another member';
    this.#walker = new ValueWalker({ isRef, flattenRef, keyOf: (type) => host.keyOf(type) }, limits.maxDepth, this);
  }

  /** @throws Unsendable, after which this encoder must not be used again */
  encode(values: readonly unknown[]): Tree {
    const tree = this.#tree;
    this.room = this.#maxBytes;
    this.#walker.walk(values);
    // A getter may have moved one since it was checked.
    for (const buffer of tree.moved) checkAttached(buffer);
    this.#tree = emptyTree();
    this.#items = this.#tree.nodes;
    this.#maps = [];
    this.#objectCount = 0;
    return tree;
  }

  checkpoint(): Checkpoint {
    return {
      room: this.room,
      items: this.#items,
      depth: this.#parents.length,
      objectCount: this.#objectCount,
      mapCount: this.#maps.length,
    };
  }

  /** A container joins its parent only when it ends, so dropping the open ones is enough. */
  rewind({ room, items, depth, objectCount, mapCount }: Checkpoint): void {
    this.room = room;
    this.#items = items;
    this.#parents.length = depth;
    this.#objectCount = objectCount;
    this.#maps.length = mapCount;
  }

  nextObject(): number {
    return this.#objectCount++;
  }

  backReference(id: number): void {
    this.#add([Tag.BackReference, id], 2 + numberBytes(id));
  }

  scalar(): boolean {
    return false;
  }

  leadingStrings(): number {
    return 0;
  }

  primitive(value: unknown): void {
    if (typeof value === 'number') this.#add(numberNode(value), numberBytes(value));
    else if (typeof value === 'string') this.string(value);
    else if (typeof value === 'boolean' || value === null) this.#add(value, 1);
    else if (value === undefined) this.#add(value, 3);
    else if (typeof value === 'bigint') this.#bigint(value);
    else throw notData(value);
  }

  #bigint(value: bigint): void {
    if (BigInt.asIntN(64, value) === value) {
      this.#add(value, NUMBER_BYTES);
    } else {
      const digits = value.toString(16);
      this.#add([Tag.BigInt, digits], 2 + HEADER_BYTES + digits.length);
    }
  }

  string(text: string): void {
    const byteLength = Buffer.byteLength(text);
    const node = byteLength === text.length ? text : stringNode(text);
    this.#add(node, node === text ? headerBytes(byteLength) + byteLength : 2 + HEADER_BYTES + text.length * 2);
  }

  wrapper(type: number, parts: readonly unknown[]): void {
    this.#begin(Tag.Wrapper, 1 + parts.length);
    this.string(WRAPPERS[type]!.name);
    for (const part of parts) this.primitive(part);
    this.end();
  }

  view(type: number, view: ArrayBufferView): void {
    this.attachment(view.buffer);
    if (type === BUFFER) {
      this.#bin(bytesOf(view));
      return;
    }
    this.#begin(Tag.View, 2);
    this.string(VIEWS[type]!);
    this.#bin(bytesOf(view));
    this.end();
  }

  arrayBuffer(buffer: ArrayBuffer): void {
    this.#begin(Tag.ArrayBuffer, 1);
    this.#bin(new Uint8Array(buffer));
    this.end();
  }

  /** The bytes are copied now, because a getter further on may change or detach them before the tree is packed. */
  #bin(bytes: Uint8Array): void {
    this.#spend(HEADER_BYTES + bytes.length);
    this.#items.push(Buffer.from(bytes));
  }

  /** Another process gets a copy of a moved buffer, which therefore counts towards the size. */
  move(item: Transferable): void {
    if (!isArrayBuffer(item)) this.nodeObject(item, NODE_TYPES[kindOf(item).type]!);
    if (!this.#tree.moved.includes(item)) this.#tree.moved.push(item);
  }

  attachment(item: object): boolean {
    if (isSharedArrayBuffer(item)) throw new Unsendable(`shared memory cannot be sent to ${this.#destination}`);
    return false;
  }

  nodeObject(_: object, { name, instead }: NodeType): never {
    throw new Unsendable(`a ${name} cannot be sent to ${this.#destination}; ${instead}`);
  }

  beginRecord(keys: readonly string[]): boolean {
    const maps = this.#maps;
    for (let i = maps.length - 1; i >= 0 && i >= maps.length - SEARCHED_MAPS; i--) {
      if (!sameKeys(maps[i]!, keys)) continue;
      this.#begin(Tag.LikeRecord, 1 + keys.length);
      this.primitive(i);
      return false;
    }
    maps.push(keys);
    this.#begin(RECORD, keys.length);
    return true;
  }

  beginBare(fieldCount: number): void {
    this.#begin(Tag.Bare, 2 * fieldCount);
  }

  beginArray(length: number): void {
    this.#begin(Tag.Array, length);
  }

  beginSparseArray(length: number, fieldCount: number): void {
    this.#begin(Tag.SparseArray, 1 + 2 * fieldCount);
    this.primitive(length);
  }

  beginMap(size: number): void {
    this.#begin(Tag.Map, 2 * size);
  }

  beginSet(size: number): void {
    this.#begin(Tag.Set, size);
  }

  beginRef(length: number): void {
    this.#begin(Tag.Ref, length);
  }

  beginInstance(classKey: string, fieldCount: number): void {
    this.#begin(Tag.Instance, 1 + 2 * fieldCount);
    this.#class(classKey);
  }

  beginEncodedInstance(classKey: string): void {
    this.#begin(Tag.EncodedInstance, 2);
    this.#class(classKey);
  }

  beginThrown(): void {
    this.#begin(Tag.Thrown, 1);
  }

  beginError(base: number, classCount: number): void {
    // The number of fields is not known yet.
    this.#begin(Tag.Error, Infinity);
    this.string(ERROR_BASES[base]!);
    this.primitive(classCount);
  }

  errorClass(classKey: string): void {
    this.#class(classKey);
  }

  /** The array's length implies the count. */
  errorFields(): void {}

  errorField(key: string, enumerable: boolean): void {
    this.string(key);
    this.primitive(enumerable);
  }

  end(): void {
    const items = this.#items;
    this.#items = this.#parents.pop()!;
    this.#items.push(items[0] === RECORD ? mapOf(items) : items);
  }

  /** @param itemCount how many items follow the tag */
  #begin(tag: number, itemCount: number): void {
    this.#spend(headerBytes(1 + itemCount) + 1);
    this.#parents.push(this.#items);
    this.#items = [tag];
  }

  #class(key: string): void {
    const { classKeys } = this.#tree;
    const index = classKeys.indexOf(key);
    this.primitive(index < 0 ? classKeys.push(key) - 1 : index);
  }

  #add(node: unknown, byteLength: number): void {
    this.#spend(byteLength);
    this.#items.push(node);
  }

  #spend(byteLength: number): void {
    if (byteLength > this.room) throw tooLarge(this.#maxBytes);
    this.room -= byteLength;
  }
}

function headerBytes(length: number): number {
  return length < 16 ? 1 : length < 2 ** 16 ? 3 : HEADER_BYTES;
}

function numberBytes(value: number): number {
  if ((value | 0) !== value) return NUMBER_BYTES;
  return value > 0 && value < 128 ? 1 : 5;
}

function mapOf(items: readonly unknown[]): Map<unknown, unknown> {
  const map = new Map();
  for (let i = 1; i < items.length; i += 2) map.set(items[i], items[i + 1]);
  return map;
}
