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
import type { Writer } from './writer.js';

export function writeWrapper(out: Writer, wrapper: object, type: number): void {
  checkNoFields(wrapper);
  const parts = WRAPPERS[type]!.open(wrapper);
  out.byte(Tag.Wrapper);
  out.byte(type);
  out.list(parts);
}

/** From about this size the channel was measured to beat the ring, into which V8 copies a word at a time. */
const LARGE_VIEW_BYTES = 32 * 1024;

export function writeView(out: Writer, view: ArrayBufferView, type: number, attachments: Attachments): void {
  const { buffer } = view;
  checkAttached(buffer);
  checkViewHasNoFields(view);
  let index = isSharedArrayBuffer(buffer) ? attachments.add(buffer) : attachments.indexOf(buffer);
  let { byteOffset } = view;
  if (
    index === undefined &&
    attachments.takesLargeViews &&
    view.byteLength >= LARGE_VIEW_BYTES &&
    out.room > view.byteLength
  ) {
    out.room -= view.byteLength;
    [index, byteOffset] = [attachments.add(bufferWith(bytesOf(view))), 0];
  }
  out.byte(index === undefined ? Tag.View : Tag.AttachedView);
  out.byte(type);
  if (index === undefined) {
    out.bytes(bytesOf(view));
  } else {
    out.size(index);
    out.number(byteOffset);
    out.number(view.byteLength);
  }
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
