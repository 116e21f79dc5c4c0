import { Blob } from 'node:buffer';
import { isArrayBuffer } from 'node:util/types';
import { checkCanLeaveProcess, portableCloneOf, portableOf } from '../values/between-processes.js';
import { bytesOf } from '../values/builtins.js';
import { cloneOf } from '../values/cloned.js';
import type { CodecLimits, SendingHost } from '../values/host.js';
import { kindOf } from '../values/kinds.js';
import { notListed, type Transferable } from '../values/movable.js';
import type { NodeType } from '../values/node-types.js';
import { Unsendable } from '../values/unsendable.js';
import { ValueWalker } from '../values/walker.js';
import { UNMETERED, type ValueWriter } from '../values/writer.js';
import { REVISITED, Tag } from './format.js';
import type { Packet } from './packet.js';
import { type OutgoingShape, outgoingShape } from './shapes.js';
import { Writer } from './writer.js';

/** Between processes, Blobs and moved buffers are copied. With the largest message they must stay within one write to a socket. */
const MAX_COPIED_BYTES = 1e9;

let messageIds = 0;

interface Checkpoint {
  readonly offset: number;
  readonly room: number;
  readonly shapeCount: number;
}

/** Appends one message at a time to a packet, in the layout of `format.ts`. */
export class Encoder extends Writer implements ValueWriter<Checkpoint> {
  readonly #walker: ValueWalker;
  readonly #betweenProcesses: boolean;
  readonly #cloneOf: typeof cloneOf;
  #copiedBytes = 0;
  /** If not, only buffers may move. */
  #movesAll = true;
  #classKeys: string[] | undefined;
  /** Marks the shapes whose keys this message has written. It is 0 until the first. */
  #messageId = 0;
  #shapeCount = 0;

  /** @param isLocal whether the receiver is on this thread */
  constructor(host: SendingHost, { maxBytes, maxDepth, betweenProcesses = false }: CodecLimits, isLocal = false) {
    super(maxBytes);
    this.#walker = new ValueWalker(host, maxDepth, this, betweenProcesses);
    this.#betweenProcesses = betweenProcesses;
    this.#cloneOf = !betweenProcesses ? cloneOf : isLocal ? portableCloneOf : portableOf;
  }

  /** Appends the message, or throws `Unsendable` and leaves the packet as it was. */
  encode(values: readonly unknown[], packet: Packet, movesAll: boolean): void {
    this.#movesAll = movesAll;
    this.#classKeys = undefined;
    this.#messageId = this.#shapeCount = this.#copiedBytes = 0;
    try {
      this.begin(packet);
      this.size(values.length);
      this.#walker.walk(values);
      // The walk names the field of a listed port. This is for one that the values do not hold.
      if (this.#betweenProcesses) for (const item of this.attachments.moved) checkCanLeaveProcess(item, kindOf(item));
      if (this.#classKeys !== undefined) this.#appendClassKeys(this.#classKeys);
      this.commit();
    } finally {
      this.release();
    }
  }

  #appendClassKeys(keys: readonly string[]): void {
    this.beginClasses();
    this.room = UNMETERED;
    this.inlineStrings(keys);
  }

  checkpoint(): Checkpoint {
    return { offset: this.offset, room: this.room, shapeCount: this.#shapeCount };
  }

  rewind({ offset, room, shapeCount }: Checkpoint): void {
    this.offset = offset;
    this.room = room;
    this.#shapeCount = shapeCount;
    this.#messageId = 0;
  }

  /** An object's id is its offset in the message. */
  nextObject(): number {
    return this.offset;
  }

  backReference(offset: number): void {
    this.tagAndInt32(Tag.BackReference, offset);
    this.flag(offset, REVISITED);
  }

  wrapper(type: number, parts: readonly unknown[]): void {
    this.byte(Tag.Wrapper);
    this.byte(type);
    this.size(parts.length);
    for (let i = 0; i < parts.length; i++) this.primitive(parts[i]);
  }

  view(type: number, view: ArrayBufferView): void {
    const index = this.attachments.indexOf(view.buffer);
    if (index === undefined) {
      this.byte(Tag.View);
      this.byte(type);
      this.contents(bytesOf(view));
    } else {
      this.byte(Tag.AttachedView);
      this.byte(type);
      this.size(index);
      this.primitive(view.byteOffset);
      this.primitive(view.byteLength);
    }
  }

  arrayBuffer(buffer: ArrayBuffer): void {
    this.byte(Tag.ArrayBuffer);
    this.contents(new Uint8Array(buffer));
  }

  move(item: Transferable): void {
    if (this.#betweenProcesses) {
      if (isArrayBuffer(item) && this.attachments.indexOf(item) === undefined) this.#countCopied(item.byteLength);
    } else if (!this.#movesAll && !isArrayBuffer(item)) {
      throw new Unsendable(
        `a ${item.constructor.name} can move only once, but these values are needed again; send it in a message`,
      );
    }
    this.attachments.add(item);
  }

  #countCopied(byteLength: number): void {
    if (this.#copiedBytes + byteLength > MAX_COPIED_BYTES) {
      throw new Unsendable(
        `a message to or from a child process holds at most ${MAX_COPIED_BYTES} bytes in Blobs and moved buffers; send them in parts`,
      );
    }
    this.#copiedBytes += byteLength;
  }

  attachment(item: object): boolean {
    const index = this.attachments.indexOf(item);
    if (index !== undefined) this.tagAndInt32(Tag.Attachment, index);
    return index !== undefined;
  }

  nodeObject(value: object, type: NodeType): void {
    if (this.#betweenProcesses) {
      if (value instanceof Blob) this.#countCopied(value.size);
      // The reader may have to keep the message for a while, and finds its end by the list of classes.
      this.#classKeys ??= [];
    }
    if (type.is === 'cloned') this.tagAndInt32(Tag.Clone, this.attachments.addCopied(this.#cloneOf(value, type)));
    else if (!this.attachment(value)) throw notListed(value, type);
  }

  beginRecord(keys: readonly string[]): boolean {
    const shape = outgoingShape(keys);
    if (shape === undefined) this.tagAndSize(Tag.Dictionary, keys.length);
    else this.#shapeOf(shape, keys);
    return shape === undefined;
  }

  beginBare(fieldCount: number): void {
    this.tagAndSize(Tag.Bare, fieldCount);
  }

  beginArray(length: number): void {
    this.tagAndSize(Tag.Array, length);
  }

  beginSparseArray(length: number, fieldCount: number): void {
    this.tagAndSize(Tag.SparseArray, length);
    this.size(fieldCount);
  }

  beginMap(size: number): void {
    this.tagAndSize(Tag.Map, size);
  }

  beginSet(size: number): void {
    this.tagAndSize(Tag.Set, size);
  }

  beginRef(length: number): void {
    this.tagAndSize(Tag.Ref, length);
  }

  beginInstance(classKey: string, fieldCount: number): void {
    this.byte(Tag.Instance);
    this.#classKey(classKey);
    this.size(fieldCount);
  }

  beginEncodedInstance(classKey: string): void {
    this.byte(Tag.EncodedInstance);
    this.#classKey(classKey);
  }

  beginThrown(): void {
    this.byte(Tag.Thrown);
  }

  beginError(base: number, classCount: number): void {
    this.byte(Tag.Error);
    this.byte(base);
    this.size(classCount);
  }

  errorClass(classKey: string): void {
    this.#classKey(classKey);
  }

  errorFields(count: number): void {
    this.size(count);
  }

  errorField(key: string, enumerable: boolean): void {
    this.string(key);
    this.byte(enumerable ? 1 : 0);
  }

  /** A container's size is at its start, so its end needs no mark. */
  end(): void {}

  #classKey(key: string): void {
    this.#classKeys ??= [];
    const index = this.#classKeys.indexOf(key);
    this.size(index < 0 ? this.#classKeys.push(key) - 1 : index);
  }

  #shapeOf(shape: OutgoingShape, keys: readonly string[]): void {
    if (shape.messageId === this.#messageId) {
      this.tagAndSize(Tag.LikeRecord, shape.index);
      return;
    }
    this.shape(shape, keys);
    if (this.#messageId === 0) this.#messageId = ++messageIds;
    shape.messageId = this.#messageId;
    shape.index = this.#shapeCount++;
  }
}
