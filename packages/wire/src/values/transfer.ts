import { isMap, isProxy, isSet } from 'node:util/types';
import { classOf, kindOf } from './kinds.js';
import { checkMovable, type Transferable } from './movable.js';
import { noteDeparture } from './open-streams.js';
import { Unsendable } from './unsendable.js';

const marks = new WeakMap<object, readonly Transferable[]>();
/** While this is 0, no value is looked up. A mark that is never sent counts until its value is collected. */
let markCount = 0;
/** Above 0 inside `keepingMarks`. */
let keepingDepth = 0;
const unsent = new FinalizationRegistry<void>(() => markCount--);

type Marker = (value: object, items: readonly Transferable[]) => void;

/** The `mark` of each copy of corecast on this thread, since a value that one has marked may be sent by another. */
const MARKERS = Symbol.for('corecast.transfer');
const markers: Marker[] = Reflect.get(globalThis, MARKERS) ?? [];
Object.defineProperty(globalThis, MARKERS, { value: markers });
markers.push(mark);

/**
 * Marks `value` so that the next send of it moves `items` instead of copying them, and returns `value` itself. They may be
 * ArrayBuffers, ports, web streams, FileHandles and, where Node moves them, TCP sockets and servers.
 * That send takes them from the sender and uses the mark up; it is refused if one of them cannot move.
 *
 * @example
 * resizer.tell.resize(transfer({ width, pixels }, [pixels.buffer]));
 */
export function transfer<T>(value: T, items: readonly Transferable[]): T {
  if (!Array.isArray(items)) throw new TypeError('transfer(value, items) needs an array of items');
  if (items.length === 0) return value;
  if (Object(value) !== value) throw new TypeError('transfer(value, items) needs a value that holds the items');
  for (const marker of markers) marker(value as object, items);
  return value;
}

function mark(value: object, items: readonly Transferable[]): void {
  if (!marks.has(value)) {
    markCount++;
    unsent.register(value, undefined, value);
  }
  marks.set(value, [...items]);
}

export function isMarked(value: object): boolean {
  return markCount > 0 && marks.has(value);
}

/** Whether a value is marked, or holds one in its fields, elements or entries. Runs no getter. */
export function holdsMark(value: unknown): boolean {
  if (markCount === 0 || !isObject(value)) return false;
  for (const object of objectsIn(value)) if (isMarked(object)) return true;
  return false;
}

/** Marks the ports, and all else that cannot be copied, in received values that are to be forwarded. */
export function markMoved(values: unknown[]): unknown[] {
  for (const item of movedIn(values)) transfer(item, [item]);
  return values;
}

/** What has been moved to this thread, other than buffers. Until there is any, no values are searched for it. */
let arrived: WeakSet<object> | undefined;

export function noteArrival(item: object): object {
  if (kindOf(item).is === 'moved') {
    arrived ??= new WeakSet();
    arrived.add(item);
  }
  return item;
}

/**
 * Closes what has moved with received values that nobody will get. Otherwise the other end of a socket or a stream would
 * wait for ever, and Node 26 would throw when it collects a FileHandle.
 */
export function closeMoved(values: readonly unknown[]): void {
  if (arrived === undefined) return;
  for (const item of movedIn(values)) if (arrived.has(item)) closeQuietly(item);
}

/** `closeMoved` for a value that will never be sent: its owner has given up what it has listed in `transfer`. */
export function closeMarked(value: unknown): void {
  if (markCount === 0 || !isObject(value)) return;
  for (const item of movedIn([...objectsIn(value)].map((object) => marks.get(object)))) closeQuietly(item);
}

/** An item that has moved on, or is closed already, may refuse. */
function closeQuietly(item: object): void {
  close(item).catch(() => {});
}

async function close(item: object): Promise<unknown> {
  const { ReadableStream, WritableStream, TransformStream } = process.getBuiltinModule('node:stream/web');
  if (item instanceof TransformStream) return Promise.all([close(item.readable), close(item.writable)]);
  if (item instanceof ReadableStream) return item.cancel();
  if (item instanceof WritableStream) return item.abort();
  if (item instanceof process.getBuiltinModule('node:net').Socket) return item.destroy();
  return (item as { close(): unknown }).close();
}

function movedIn(values: readonly unknown[]): Transferable[] {
  if (!values.some(isObject)) return [];
  return [...objectsIn(values)].filter(
    (object): object is Transferable => !isProxy(object) && kindOf(object).is === 'moved',
  );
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
  if (!travelsByFields(object)) return [];
  return Object.keys(object).map((key) => Object.getOwnPropertyDescriptor(object, key)!.value);
}

function travelsByFields(object: object): boolean {
  const { is } = kindOf(object);
  if (is !== 'instance') return is === 'record' || is === 'bare' || is === 'array' || is === 'error';
  return Object.hasOwn(classOf(Object.getPrototypeOf(object)) ?? Object, 'module');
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
  if (new Set(items).size < items.length) throw new Unsendable('transfer() lists one item twice; list each once');
  for (const item of items) checkMovable(item);
  if (keepingDepth === 0) for (const item of items) noteDeparture(item);
  return items;
}
