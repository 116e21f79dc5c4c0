/**
 * What a frame has beside its bytes, on its way between processes. The codec has left only buffers, strings and plain data
 * there, and they are copied. The exception is the memory behind a ref, such as a pool's queue. That stays with the relay, and goes
 * by its id.
 */
import { isSharedArrayBuffer } from 'node:util/types';
import { Source } from '@corecast/wire';
import { ATTACHMENTS, type RecordSink } from './records.js';

/** One end's table of shared memory. */
export interface BufferIds {
  idOf(buffer: SharedArrayBuffer): number;
  bufferWith(id: number): SharedArrayBuffer;
}

const v8 = () => process.getBuiltinModule('node:v8');

export function writeAttachments(sink: RecordSink, attachments: readonly unknown[], ids: BufferIds): void {
  // No attachment is a number itself.
  const bytes = v8().serialize(attachments.map((each) => (isSharedArrayBuffer(each) ? ids.idOf(each) : each)));
  const body = new Source(new ArrayBuffer(bytes.length + 3));
  body.bytes.set(bytes);
  sink.write(ATTACHMENTS, 0, body, 0, bytes.length);
}

export function readAttachments(source: Source, offset: number, length: number, ids: BufferIds): unknown[] {
  const attachments: unknown[] = v8().deserialize(source.bytes.subarray(offset, offset + length));
  return attachments.map((each) => (typeof each === 'number' ? ids.bufferWith(each) : each));
}
