/** How the types that Node clones are checked, and made ready for a `postMessage` that then cannot fail. */
import { Blob, File } from 'node:buffer';
import { checkNoAddedFields } from './fields.js';
import { internalField, type NodeType } from './node-types.js';
import { Unsendable } from './unsendable.js';

/** Node 20 clones a File as a Blob, so the rest of it goes beside that. */
type FileParts = [content: Blob, name: string, lastModified: number];

/** What to attach to a message for this value. It is a clone already, so a receiver on the same thread can have it. */
export function cloneOf(value: object, type: NodeType): object {
  checkNoAddedFields(value, type);
  if (value instanceof Blob) checkInMemory(value);
  if (value instanceof File)
    return [new Blob([value], { type: value.type }), value.name, value.lastModified] satisfies FileParts;
  if (type.name === 'Memory' && Reflect.get(value, 'buffer')[Symbol.toStringTag] !== 'SharedArrayBuffer') {
    throw new Unsendable(`a WebAssembly.Memory cannot be sent unless it is shared; create it so, or ${type.instead}`);
  }
  const clone = structuredClone(value);
  if (clone.constructor.name !== type.name)
    throw new Unsendable(`it has the prototype of a ${type.name} but is not one`);
  return clone;
}

/** The value for what `cloneOf` gave. */
export function reviveClone(clone: object): object {
  const value = Array.isArray(clone) ? fileOf(clone as FileParts) : clone;
  if (value instanceof Blob) inMemory.add(value);
  return value;
}

function fileOf([content, name, lastModified]: FileParts): File {
  return new File([content], name, { type: content.type, lastModified });
}

/** The check reads a Blob through, so its result is kept. */
const inMemory = new WeakSet<Blob>();

interface BlobReader {
  pull(onPart: (status: number, part?: ArrayBuffer) => void): void;
}

function readerOf(blob: Blob): BlobReader | undefined {
  return (internalField(blob, 'kHandle') as { getReader?(): BlobReader } | undefined)?.getReader?.();
}

/**
 * Node refuses a Blob from `openAsBlob`, but clones a slice of one, or a File made of one, and then aborts the process when
 * another thread reads that.
 */
function checkInMemory(blob: Blob): void {
  const reader = inMemory.has(blob) ? undefined : readerOf(blob);
  if (reader === undefined) return;
  readThrough(reader, () => {});
  inMemory.add(blob);
}

/** A copy of the Blob's bytes. Its own methods give them only later. */
export function readInMemory(blob: Blob): ArrayBuffer {
  const reader = readerOf(blob);
  if (reader === undefined) throw new Unsendable('this runtime cannot copy a Blob at the send; send its bytes');
  const bytes = new Uint8Array(blob.size);
  let length = 0;
  readThrough(reader, (part) => {
    bytes.set(new Uint8Array(part), length);
    length += part.byteLength;
  });
  return bytes.buffer;
}

/** A part that comes from a file shows only in that Node's reader does not deliver it at once. */
function readThrough(reader: BlobReader, onPart: (part: ArrayBuffer) => void): void {
  // A status is positive while there is more, 0 at the end, and negative for a file that cannot be read.
  let status = 1;
  while (status > 0) {
    let part: ArrayBuffer | undefined;
    status = -1;
    reader.pull((...next) => {
      [status, part] = next;
    });
    if (part !== undefined) onPart(part);
  }
  if (status < 0) {
    throw new Unsendable('a Blob that reads from a file cannot be sent; send the path, or move its .stream()');
  }
}
