/**
 * A fast path for the commonest messages, whose values are a few numbers or none. The bytes are those that the encoder
 * writes, but such values need no state and cannot be refused.
 */
import { Tag } from './format.js';
import type { Packet } from './packet.js';

const MAX_SCALARS = 4;
const MAX_BYTES = 5 + 9 * MAX_SCALARS;

/** Returns false, and leaves the packet as it was, if the values need the encoder. */
export function writeScalars(values: readonly unknown[], packet: Packet, maxBytes: number): boolean {
  // The fields are read once, because V8 does not inline a DataView call whose argument is a polymorphic load.
  const { view, bytes, length: start } = packet;
  let offset = start + 5;
  if (values.length > MAX_SCALARS || MAX_BYTES > maxBytes || start + MAX_BYTES > bytes.length) return false;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value !== 'number') {
      if (value !== undefined) return false;
      bytes[offset++] = Tag.Undefined;
    } else if (Object.is(value | 0, value)) {
      bytes[offset] = Tag.Int32;
      view.setInt32(offset + 1, value, true);
      offset += 5;
    } else {
      bytes[offset] = Tag.Float64;
      view.setFloat64(offset + 1, value, true);
      offset += 9;
    }
  }
  view.setInt32(start, 0, true);
  bytes[start + 4] = values.length;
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
