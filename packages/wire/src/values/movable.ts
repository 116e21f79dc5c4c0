/** Finds out beforehand what `postMessage` would not move, since a failure there may leave part of its list moved. */
import type { FileHandle } from 'node:fs/promises';
import type { Server, Socket } from 'node:net';
import type * as web from 'node:stream/web';
import { isArrayBuffer, isSharedArrayBuffer } from 'node:util/types';
import type { MessagePort } from 'node:worker_threads';
import { adviceFor } from './advice.js';
import { checkNoAddedFields } from './fields.js';
import { kindOf } from './kinds.js';
import { EXPOSE_IT, internalField, NODE_TYPES, type NodeType } from './node-types.js';
import { Unsendable } from './unsendable.js';

/** With the DOM's types in a program, the global streams differ from those of `node:stream/web`. */
type WebStream =
  ReadableStream | WritableStream | TransformStream | web.ReadableStream | web.WritableStream | web.TransformStream;

/** `net.BoundSocket`, which the types of older Nodes lack. */
interface BoundSocket {
  address(): unknown;
  fd(): number;
  close(): void;
}

/** What `transfer` can move. `ArrayBufferLike` admits `view.buffer`; a shared one is refused at the send. */
export type Transferable = ArrayBufferLike | MessagePort | WebStream | FileHandle | Socket | Server | BoundSocket;

export function checkMovable(item: unknown): void {
  if (isArrayBuffer(item)) {
    checkAttached(item);
    if (wouldMove(item)) return;
    throw cannotMove(
      'an ArrayBuffer that has another owner, such as the pool behind small Buffers; ' +
        'send it without transfer(), or allocate it with Buffer.alloc()',
    );
  }
  if (isSharedArrayBuffer(item)) throw cannotMove('a SharedArrayBuffer; leave it out of the list, and it is shared');
  if (ArrayBuffer.isView(item)) throw cannotMove("a view; list the view's .buffer");
  if (typeof item !== 'object' || item === null) throw new Unsendable(ONLY_THESE);
  const { is, type } = kindOf(item);
  if (is === 'cloned') throw cannotMove(`a ${NODE_TYPES[type]!.name}; leave it out of the list, and it is cloned`);
  if (is === 'moved') {
    checkState(item, NODE_TYPES[type]!);
    checkNoAddedFields(item, NODE_TYPES[type]!);
    return;
  }
  const advice = adviceFor(item);
  throw advice === undefined
    ? new Unsendable(ONLY_THESE)
    : cannotMove(`an instance of ${item.constructor.name}; ${advice}`);
}

const ONLY_THESE =
  'transfer() moves only ArrayBuffers, MessagePorts, web streams, FileHandles and TCP sockets and servers';

/** A TransformStream takes its two sides with it, so neither can be moved a second time. */
export function checkMovableTogether(items: readonly object[]): void {
  const { TransformStream } = process.getBuiltinModule('node:stream/web');
  for (const item of items) {
    if (item instanceof TransformStream && (items.includes(item.readable) || items.includes(item.writable))) {
      throw cannotMove('both a TransformStream and one of its sides; send only the whole, or only the sides');
    }
  }
}

/** The refusal of a value that can only be moved, and that no `transfer` lists. */
export function notListed(item: object, type: NodeType): Unsendable {
  if (isNet(type) && !wouldMove(item)) return netCannotMove(type);
  return new Unsendable(`a ${type.name} cannot be copied; move it with transfer(value, [it])`);
}

const isNet = ({ name }: NodeType) => name === 'Socket' || name === 'Server' || name === 'BoundSocket';

function checkState(item: object, type: NodeType): void {
  const { name } = type;
  if (!wouldMove(item)) {
    if (isNet(type)) throw netCannotMove(type);
    throw cannotMove(
      name === 'MessagePort' ? 'a port that is closed or has been moved' : `this ${name}, since Node will not`,
    );
  }
  if (isNet(type)) checkNetState(item, type);
  else if (name === 'FileHandle') checkFileState(item as FileHandle);
  else if (name.endsWith('Stream')) checkUnlocked(item as WebStream, name);
}

function checkUnlocked(stream: WebStream, name: string): void {
  const sides = 'locked' in stream ? [stream] : [stream.readable, stream.writable];
  if (sides.some(({ locked }) => locked)) {
    throw cannotMove(`a ${name} that is locked: it has a reader or a writer, is being piped, or has been moved`);
  }
}

function checkFileState(file: FileHandle): void {
  if (file.fd === -1 || internalField(file, 'kClosePromise'))
    throw cannotMove('a FileHandle that is closed or has been moved');
  if (Number(internalField(file, 'kRefs')) > 1) {
    throw cannotMove('a FileHandle that is in use; wait until its reads, writes and streams have ended');
  }
}

/** Node checks a socket's state before it looks at the value, so a clone that fails in any case shows what it thinks. */
function checkNetState(item: object, { name }: NodeType): void {
  if (failureOfMoving([item]).name === 'DataCloneError') return;
  if (name === 'Server') throw cannotMove('a Server that is not listening on a TCP port');
  if (name === 'BoundSocket') throw cannotMove('a BoundSocket that is closed, in use or not for TCP');
  throw cannotMove(
    'a Socket unless it is an open TCP connection that has read and written nothing; ' +
      `accept it with pauseOnConnect, or ${EXPOSE_IT}`,
  );
}

function netCannotMove({ name, instead }: NodeType): Unsendable {
  return new Unsendable(`Node ${process.versions.node} cannot move a ${name} to another thread; ${instead}`);
}

function cannotMove(what: string): Unsendable {
  return new Unsendable(`transfer() cannot move ${what}`);
}

export function checkAttached(buffer: ArrayBufferLike): void {
  if (buffer.byteLength > 0) return;
  try {
    // Node 20 has no `detached`.
    new Uint8Array(buffer);
  } catch {
    throw new Unsendable('its ArrayBuffer is detached: an earlier transfer moved it');
  }
}

/**
 * Node 20 cannot be asked whether something is transferable, and silently copies what is not. But every version
 * reports a duplicate in a transfer list only if it would have moved it.
 */
function wouldMove(item: object): boolean {
  return /duplicate/i.test(failureOfMoving([item, item]).message);
}

/** A symbol as the value makes the clone fail in any case, so nothing is detached. */
function failureOfMoving(items: object[]): NodeJS.ErrnoException {
  try {
    structuredClone(Symbol.iterator, { transfer: items as ArrayBuffer[] });
  } catch (error) {
    return error as Error;
  }
  throw new Error('A symbol was cloned');
}
