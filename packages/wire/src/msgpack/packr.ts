/**
 * Turns a tree of nodes into bytes and back, with msgpackr. A node is a primitive, a Buffer, an array or a Map.
 *
 * msgpackr keeps its extensions and its buffer in the module, so corecast loads a copy that the program cannot reach.
 * That copy is the build that generates no code, and its extensions are switched off.
 */
import { createRequire } from 'node:module';
import type * as Msgpackr from 'msgpackr';
import { MalformedMessage } from './format.js';

const INITIAL_BYTES = 8192;
/** A buffer that has packed more than this is not kept for the next message. */
const RETAINED_BYTES = 512 * 1024;

let loaded: { packr: Msgpackr.Packr; inPlace: Msgpackr.Packr; packMode: number; input: Buffer } | undefined;

/** Loads msgpackr at the first use, so that a thread without a cluster or a recording never pays for it. */
function load(): NonNullable<typeof loaded> {
  const { Packr, addExtension, RESET_BUFFER_MODE, REUSE_BUFFER_MODE } =
    requirePrivately<typeof Msgpackr>('msgpackr/index-no-eval');
  // Type 0 is `undefined`.
  for (let type = 1; type <= 0xff; type++) addExtension({ type, unpack: refuseExtension });
  const options = { useRecords: false, mapsAsObjects: false };
  return {
    packr: new Packr({ ...options, copyBuffers: true }),
    inPlace: new Packr(options),
    packMode: RESET_BUFFER_MODE | REUSE_BUFFER_MODE,
    input: Buffer.allocUnsafeSlow(INITIAL_BYTES),
  };
}

/** Evaluates a module anew, and leaves the module cache as it was. */
function requirePrivately<Module>(name: string): Module {
  const require = createRequire(import.meta.url);
  const path = require.resolve(name);
  const cached = require.cache[path];
  delete require.cache[path];
  try {
    return require(path);
  } finally {
    if (cached === undefined) delete require.cache[path];
    else require.cache[path] = cached;
  }
}

function refuseExtension(): never {
  throw new RangeError('Unknown extension');
}

/** The result is a copy, since msgpackr writes the next message over this one. */
export function pack(node: unknown): Buffer {
  loaded ??= load();
  const output = loaded.packr.pack(node, loaded.packMode) as Buffer & { start: number; end: number };
  const bytes = Buffer.allocUnsafe(output.end - output.start);
  output.copy(bytes, 0, output.start, output.end);
  if (bytes.length > RETAINED_BYTES) loaded.packr.useBuffer(Buffer.allocUnsafeSlow(INITIAL_BYTES));
  return bytes;
}

/**
 * Each Buffer in the result has an ArrayBuffer of its own.
 * @throws MalformedMessage unless the bytes are exactly one MessagePack value
 */
export function unpack(bytes: Uint8Array): unknown {
  loaded ??= load();
  const { packr, input } = loaded;
  if (bytes.length === 0 || bytes.length > input.length) return read(packr, newView(bytes), bytes.length);
  // msgpackr makes a DataView for each buffer that it has not seen, which costs more than copying a small message.
  input.set(bytes);
  return read(packr, input, bytes.length);
}

/** Like `unpack`, but each Buffer in the result is a view of `bytes`. */
export function unpackInPlace(bytes: Uint8Array): unknown {
  loaded ??= load();
  return read(loaded.inPlace, newView(bytes), bytes.length);
}

/** msgpackr adds a field to the view that it is given, so it never gets the caller's. */
function newView({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

function read(packr: Msgpackr.Packr, source: Buffer, length: number): unknown {
  try {
    return packr.unpack(source, length);
  } catch (cause) {
    throw new MalformedMessage('it is not one whole MessagePack value', { cause });
  }
}
