/** Objects that hold no other value: binary data, ports, and wrappers such as Date. */
import { isArrayBuffer, isSharedArrayBuffer } from 'node:util/types';
import type { Attachments } from './attachments.js';
import { bufferWith, bytesOf, viewOn, viewOnCopy, WRAPPERS } from './builtins.js';
import { checkNoFields, checkViewHasNoFields } from './fields.js';
import { Tag } from './format.js';
import type { Kind } from './kinds.js';
import type { Reader } from './reader.js';
import { checkAttached } from './transfer.js';
import { Unsendable } from './unsendable.js';
import { UNMETERED, type Writer } from './writer.js';

export function writeWrapper(out: Writer, wrapper: object, type: number): void {
  checkNoFields(wrapper);
  const parts = WRAPPERS[type]!.open(wrapper);
  out.byte(Tag.Wrapper);
  out.byte(type);
  out.list(parts);
}

/** From about this size the channel was measured to beat the ring, into which V8 copies a word at a time. */
const LARGE_VIEW_BYTES = 32 * 1024;
/** What precedes a large view's bytes in a frame: the tag, the type and a long size. */
const HEAD_BYTES = 7;

export function writeView(out: Writer, view: ArrayBufferView, type: number, attachments: Attachments): void {
  const { buffer } = view;
  checkAttached(buffer);
  checkViewHasNoFields(view);
  const index = isSharedArrayBuffer(buffer) ? attachments.add(buffer) : attachments.indexOf(buffer);
  const { byteLength } = view;
  if (index !== undefined) {
    writeAttachedView(out, type, index, view.byteOffset, byteLength);
  } else if (byteLength >= LARGE_VIEW_BYTES && attachments.takesLargeViews && out.room >= HEAD_BYTES + byteLength) {
    // It is charged as if it were in the frame, so that the limit is the same on every route.
    const room = out.room - HEAD_BYTES - byteLength;
    out.room = UNMETERED;
    writeAttachedView(out, type, attachments.add(bufferWith(bytesOf(view))), 0, byteLength);
    out.room = room;
  } else {
    out.byte(Tag.View);
    out.byte(type);
    out.bytes(bytesOf(view));
  }
}

function writeAttachedView(out: Writer, type: number, index: number, byteOffset: number, byteLength: number): void {
  out.byte(Tag.AttachedView);
  out.byte(type);
  out.size(index);
  out.number(byteOffset);
  out.number(byteLength);
}

/** Writes an ArrayBuffer, a SharedArrayBuffer or a port. */
export function writeResource(out: Writer, resource: object, is: Kind['is'], attachments: Attachments): void {
  if (is !== 'port') checkNoFields(resource);
  const index = isSharedArrayBuffer(resource) ? attachments.add(resource) : attachments.indexOf(resource);
  if (index !== undefined) {
    out.byte(Tag.Attachment);
    out.size(index);
    return;
  }
  if (!isArrayBuffer(resource)) {
    throw new Unsendable(is === 'port' ? 'a port cannot be copied; move it with transfer(value, [port])' : IMITATION);
  }
  checkAttached(resource);
  if (resource.resizable) {
    throw new Unsendable('a resizable ArrayBuffer cannot be copied; send a slice of it, or move it with transfer()');
  }
  out.byte(Tag.ArrayBuffer);
  out.bytes(new Uint8Array(resource));
}

const IMITATION = 'it has the prototype of a buffer but is not one';

export function readLeaf(input: Reader, tag: number, attachments: readonly unknown[] | undefined): unknown {
  if (tag === Tag.ArrayBuffer) return bufferWith(input.bytes());
  if (tag === Tag.Attachment) return attachments![input.size()];
  const type = input.byte();
  if (tag === Tag.View) return viewOnCopy(type, input.bytes());
  if (tag === Tag.Wrapper) return WRAPPERS[type]!.make(input.list());
  const buffer = attachments![input.size()] as ArrayBufferLike;
  return viewOn(type, buffer, input.primitive() as number, input.primitive() as number);
}
