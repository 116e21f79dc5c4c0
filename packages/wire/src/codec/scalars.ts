/**
 * A scalar is a number, a boolean, null, undefined or a short string. Most values are scalars, and they need no
 * state and cannot be refused. So one function writes them all, and a message of a few needs no encoder.
 */
import { Tag } from './format.js';
import type { Packet } from './packet.js';

/** Up to this length a loop over a string was measured to beat a call into Node. */
const MAX_SCALAR_CHARS = 48;
export const MAX_SCALAR_BYTES = 2 + 2 * MAX_SCALAR_CHARS;

/** Returns the offset after the value, or -1 if it is no scalar. There must be room for `MAX_SCALAR_BYTES`. */
export function writeScalar(view: DataView, offset: number, value: unknown): number {
  if (typeof value === 'number') {
    if ((value | 0) === value && !Object.is(value, -0)) {
      view.setUint8(offset, Tag.Int32);
      view.setInt32(offset + 1, value, true);
      return offset + 5;
    }
    view.setUint8(offset, Tag.Float64);
    view.setFloat64(offset + 1, value, true);
    return offset + 9;
  }
  if (typeof value === 'string') return value.length > MAX_SCALAR_CHARS ? -1 : writeString(view, offset, value);
  if (typeof value === 'boolean') view.setUint8(offset, value ? Tag.True : Tag.False);
  else if (value === null) view.setUint8(offset, Tag.Null);
  else if (value === undefined) view.setUint8(offset, Tag.Undefined);
  else return -1;
  return offset + 1;
}

function writeString(view: DataView, offset: number, text: string): number {
  const { length } = text;
  view.setUint8(offset, Tag.Latin1);
  view.setUint8(offset + 1, length);
  let bits = 0;
  for (let i = 0; i < length; i++) {
    const unit = text.charCodeAt(i);
    view.setUint8(offset + 2 + i, unit);
    bits |= unit;
  }
  return bits > 0xff ? rewriteAsUtf16(view, offset, text) : offset + 2 + length;
}

function rewriteAsUtf16(view: DataView, offset: number, text: string): number {
  view.setUint8(offset, Tag.Utf16);
  for (let i = 0; i < text.length; i++) view.setUint16(offset + 2 + i * 2, text.charCodeAt(i), true);
  return offset + 2 + text.length * 2;
}

const MAX_SCALARS = 4;
const MAX_BYTES = 5 + MAX_SCALARS * MAX_SCALAR_BYTES;

/** Writes a message of a few scalars. Returns false, and leaves the packet as it was, if the values need the encoder. */
export function writeScalars(values: readonly unknown[], packet: Packet, maxBytes: number): boolean {
  // The fields are read once, because V8 does not inline a DataView call whose argument is a polymorphic load.
  const { view, bytes, length: start } = packet;
  if (values.length > MAX_SCALARS || MAX_BYTES > maxBytes || start + MAX_BYTES > bytes.length) return false;
  let offset = start + 5;
  for (let i = 0; i < values.length; i++) {
    offset = writeScalar(view, offset, values[i]);
    if (offset < 0) return false;
  }
  view.setInt32(start, 0, true);
  view.setUint8(start + 4, values.length);
  packet.length = offset;
  return true;
}

/** Returns undefined if the message needs the decoder. */
export function readScalar(view: DataView, offset: number): unknown[] | undefined {
  const count = view.getUint8(offset + 4);
  if (count !== 1) return count === 0 ? [] : undefined;
  const tag = view.getUint8(offset + 5);
  if (tag === Tag.Int32) return oneOf(view.getInt32(offset + 6, true));
  if (tag === Tag.Float64) return oneOf(view.getFloat64(offset + 6, true));
  return tag === Tag.Undefined ? oneOf(undefined) : undefined;
}

/** All results come from one array literal, so that V8 gives them one elements kind. */
function oneOf(value: unknown): unknown[] {
  return [value];
}
