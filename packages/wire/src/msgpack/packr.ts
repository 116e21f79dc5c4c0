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

let loaded: { packr: Msgpackr.Packr; resetBuffer: number } | undefined;

/** Loads msgpackr at the first use, so that a thread without a cluster or a recording never pays for it. */
function load(): NonNullable<typeof loaded> {
  const { Packr, addExtension, RESET_BUFFER_MODE } = requirePrivately<typeof Msgpackr>('msgpackr/index-no-eval');
  // Type 0 is `undefined`.
  for (let type = 1; type <= 0xff; type++) addExtension({ type, unpack: refuseExtension });
  const packr = new Packr({ useRecords: false, mapsAsObjects: false, copyBuffers: true });
  return { packr, resetBuffer: RESET_BUFFER_MODE };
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
  const bytes = Buffer.from(loaded.packr.pack(node, loaded.resetBuffer));
  if (bytes.length > RETAINED_BYTES) loaded.packr.useBuffer(Buffer.allocUnsafeSlow(INITIAL_BYTES));
  return bytes;
}

/**
 * Each Buffer in the result has an ArrayBuffer of its own.
 * @throws MalformedMessage unless the bytes are exactly one MessagePack value
 */
export function unpack(bytes: Uint8Array): unknown {
  loaded ??= load();
  // msgpackr adds a field to the view that it is given, so it gets a new one.
  const view = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  try {
    return loaded.packr.unpack(view);
  } catch (cause) {
    throw new MalformedMessage('it is not one whole MessagePack value', { cause });
  }
}
