/**
 * The built-in types that travel.
 * Between threads a type is its index in one of these lists, and in MessagePack its name.
 */

type Primitive = string | number | bigint | boolean;

/** A type whose whole state is a few primitives. */
interface Wrapper {
  readonly name: string;
  partsOf(value: object): Primitive[];
  create(parts: unknown[]): object;
}

const boxed = (name: string): Wrapper => ({
  name,
  partsOf: (value) => [value.valueOf() as Primitive],
  create: ([primitive]) => Object(primitive),
});

export const WRAPPERS: readonly Wrapper[] = [
  { name: 'Date', partsOf: (date: Date) => [date.getTime()], create: ([time]: [number]) => new Date(time) },
  {
    name: 'RegExp',
    partsOf: (pattern: RegExp) => [pattern.source, pattern.flags, Number(pattern.lastIndex)],
    create: ([source, flags, lastIndex]: [string, string, number]) =>
      Object.assign(new RegExp(source, flags), { lastIndex }),
  },
  { name: 'URL', partsOf: (url: URL) => [url.href], create: ([href]: [string]) => new URL(href) },
  ...['Number', 'String', 'Boolean', 'BigInt'].map(boxed),
];

export const VIEWS: readonly string[] = [
  'Buffer',
  'DataView',
  'Uint8Array',
  'Uint8ClampedArray',
  'Int8Array',
  'Uint16Array',
  'Int16Array',
  'Uint32Array',
  'Int32Array',
  'Float16Array',
  'Float32Array',
  'Float64Array',
  'BigInt64Array',
  'BigUint64Array',
];
export const BUFFER = VIEWS.indexOf('Buffer');

export const ERROR_BASES: readonly string[] = [
  'Error',
  'TypeError',
  'RangeError',
  'SyntaxError',
  'ReferenceError',
  'EvalError',
  'URIError',
  'AggregateError',
  'SuppressedError',
  'DOMException',
];

interface ViewConstructor {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): ArrayBufferView;
  readonly BYTES_PER_ELEMENT?: number;
}

export function viewOn(type: number, buffer: ArrayBufferLike, byteOffset: number, byteLength: number): ArrayBufferView {
  if (type === BUFFER) return Buffer.from(buffer, byteOffset, byteLength);
  const View: ViewConstructor = Reflect.get(globalThis, VIEWS[type]!);
  return new View(buffer, byteOffset, byteLength / (View.BYTES_PER_ELEMENT ?? 1));
}

/** A view of the given type on a copy of `bytes`. Small Buffers come from Node's pool, as they usually do. */
export function viewOnCopy(type: number, bytes: Uint8Array): ArrayBufferView {
  if (type === BUFFER) return copyInto(Buffer.allocUnsafe(bytes.length), bytes);
  return viewOn(type, bufferWith(bytes), 0, bytes.length);
}

/** An ArrayBuffer of its own, holding a copy of `bytes`. */
export function bufferWith(bytes: Uint8Array): ArrayBuffer {
  return copyInto(Buffer.allocUnsafeSlow(bytes.length), bytes).buffer as ArrayBuffer;
}

/** At this size `set` and `fill` were measured to cost the same. */
const FILLED_FROM_BYTES = 128;

/** From shared memory `set` copies atomically, at worst byte by byte, while `fill` is a call to memcpy. */
function copyInto(target: Buffer, bytes: Uint8Array): Buffer {
  if (bytes.length >= FILLED_FROM_BYTES) return target.fill(bytes);
  target.set(bytes);
  return target;
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}
