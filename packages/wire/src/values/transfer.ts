import { isArrayBuffer, isMap, isProxy, isSet, isSharedArrayBuffer } from 'node:util/types';
import { MessagePort } from 'node:worker_threads';
import { kindOf } from './kinds.js';
import { Unsendable } from './unsendable.js';

/** What `transfer` can move. `ArrayBufferLike` admits `view.buffer`; a shared one is refused at the send. */
export type Transferable = ArrayBufferLike | MessagePort;

const marks = new WeakMap<object, readonly Transferable[]>();
/** While this is 0, no value is looked up. A mark that is never sent counts until its value is collected. */
let markCount = 0;
/** Above 0 inside `keepingMarks`. */
let keepingDepth = 0;
const unsent = new FinalizationRegistry<void>(() => markCount--);

type Marker = (value: object, buffers: readonly Transferable[]) => void;

/** The `mark` of each copy of corecast on this thread, since a value that one has marked may be sent by another. */
const MARKERS = Symbol.for('corecast.transfer');
const markers: Marker[] = Reflect.get(globalThis, MARKERS) ?? [];
Object.defineProperty(globalThis, MARKERS, { value: markers });
markers.push(mark);

/**
 * Marks `value` so that the next send of it moves `buffers` instead of copying them, and returns `value` itself.
 * That send detaches them and uses the mark up; it is refused if one of them cannot move.
 *
 * @example
 * resizer.tell.resize(transfer({ width, pixels }, [pixels.buffer]));
 */
export function transfer<T>(value: T, buffers: readonly Transferable[]): T {
  if (!Array.isArray(buffers)) throw new TypeError('transfer(value, buffers) needs an array of buffers');
  if (buffers.length === 0) return value;
  if (Object(value) !== value) throw new TypeError('transfer(value, buffers) needs a value that holds the buffers');
  for (const marker of markers) marker(value as object, buffers);
  return value;
}

function mark(value: object, buffers: readonly Transferable[]): void {
  if (!marks.has(value)) {
    markCount++;
    unsent.register(value, undefined, value);
  }
  marks.set(value, [...buffers]);
}

export function isMarked(value: object): boolean {
  return markCount > 0 && marks.has(value);
}

/** Whether a value is marked, or holds one that is in its plain objects, arrays, Maps and Sets. Runs no getter. */
export function holdsMark(value: unknown): boolean {
  if (markCount === 0 || !isObject(value)) return false;
  for (const object of objectsIn(value)) if (isMarked(object)) return true;
  return false;
}

/** Marks the ports in received values that are to be forwarded, since a port cannot be copied. */
export function markPorts(values: unknown[]): unknown[] {
  if (!values.some(isObject)) return values;
  for (const object of objectsIn(values)) if (object instanceof MessagePort) transfer(object, [object]);
  return values;
}

/** Runs an encoding without using up any mark, so that a later encoding of the same values still finds them. */
export function keepingMarks<T>(encode: () => T): T {
  keepingDepth++;
  try {
    return encode();
  } finally {
    keepingDepth--;
  }
}

function* objectsIn(value: object): Generator<object> {
  // A Set's iterator also visits what is added meanwhile.
  const found = new Set([value]);
  for (const object of found) {
    yield object;
    for (const part of partsOf(object)) if (isObject(part)) found.add(part);
  }
}

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

function partsOf(object: object): Iterable<unknown> {
  if (isProxy(object)) return [];
  if (isMap(object)) return [...object.keys(), ...object.values()];
  if (isSet(object)) return object;
  const { is } = kindOf(object);
  if (is !== 'record' && is !== 'bare' && is !== 'array') return [];
  return Object.keys(object).map((key) => Object.getOwnPropertyDescriptor(object, key)!.value);
}

/** Uses up the mark on `value`, if it has one, and gives what it moves. Refuses what `postMessage` would not move. */
export function takeMark(value: object): readonly Transferable[] | undefined {
  const items = markCount > 0 ? marks.get(value) : undefined;
  if (items === undefined) return undefined;
  if (keepingDepth === 0) {
    marks.delete(value);
    markCount--;
    unsent.unregister(value);
  }
  if (new Set(items).size < items.length) throw new Unsendable('transfer() lists one buffer twice; list each once');
  for (const item of items) checkMovable(item);
  return items;
}

export function checkMovable(item: unknown): void {
  if (isArrayBuffer(item)) {
    checkAttached(item);
    if (wouldMove(item)) return;
    throw new Unsendable(
      'transfer() cannot move an ArrayBuffer that has another owner, such as the pool behind small Buffers; ' +
        'send it without transfer(), or allocate it with Buffer.alloc()',
    );
  }
  if (item instanceof MessagePort) {
    if (wouldMove(item)) return;
    throw new Unsendable('transfer() cannot move a port that is closed or has been moved');
  }
  if (isSharedArrayBuffer(item)) {
    throw new Unsendable('transfer() cannot move a SharedArrayBuffer; leave it out of the list, and it is shared');
  }
  const advice = ArrayBuffer.isView(item) ? "; list the view's .buffer" : '';
  throw new Unsendable(`transfer() moves only ArrayBuffers and MessagePorts${advice}`);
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
 * reports a duplicate in a transfer list only if it would have moved it. A symbol as the value makes the
 * clone fail in any case, so nothing is detached.
 */
function wouldMove(item: ArrayBuffer | MessagePort): boolean {
  try {
    structuredClone(Symbol.iterator, { transfer: [item, item] });
  } catch (error) {
    return /duplicate/i.test((error as Error).message);
  }
  return false;
}
