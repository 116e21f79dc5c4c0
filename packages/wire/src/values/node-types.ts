/**
 * Node's own types that `postMessage` clones or moves. Their state is out of the codec's reach, so they travel beside
 * the bytes. Node drops a subclass or an added field without a word, so only these exact classes are known here.
 */
import { EventEmitter } from 'node:events';
import { MessagePort } from 'node:worker_threads';

export interface NodeType {
  readonly name: string;
  readonly is: 'cloned' | 'moved';
  /** Tells Node's class from a program's class of the same name. */
  readonly matches: (type: Constructor) => boolean;
  /** What to send to another process. */
  readonly instead: string;
  /** Whether Node itself may have given an instance this field. */
  readonly ownsField?: (key: string) => boolean;
}

interface Constructor {
  readonly name: string;
  readonly prototype: object;
}

// A module is loaded only when a class with one of its names is sent, since each would slow every thread's start.
const crypto = () => process.getBuiltinModule('node:crypto');
const net = () => process.getBuiltinModule('node:net');
const histogram = (): object => Object.getPrototypeOf(process.getBuiltinModule('node:perf_hooks').createHistogram());

const exportOf = (id: string) => (type: Constructor) => type === Reflect.get(process.getBuiltinModule(id)!, type.name);
const isGlobal = (type: Constructor) => type === Reflect.get(globalThis, type.name);
const isKey = (type: Constructor) => type.prototype instanceof crypto().KeyObject;
const isWebAssembly = ({ name, prototype }: Constructor) =>
  Object.getOwnPropertyDescriptor(prototype, Symbol.toStringTag)?.value === `WebAssembly.${name}`;

/** An emitter has the fields of a new one, and gains some in use. */
function fieldsOf(create: () => object, ...gained: string[]): (key: string) => boolean {
  let keys: string[] | undefined;
  return (key) => {
    keys ??= [...Object.keys(create()), ...gained];
    return key.startsWith('_') || keys.includes(key);
  };
}

export const EXPOSE_IT = 'keep it, and send a ref from expose() to an object that uses it';
export const STREAM_IT = "send its chunks with a ref's stream or push";
export const SEND_FIGURES = 'send the figures that are needed';

function cloned(name: string, matches: NodeType['matches'], instead: string): NodeType {
  return { name, is: 'cloned', matches, instead };
}

function moved(
  name: string,
  matches: NodeType['matches'],
  instead: string,
  ownsField?: NodeType['ownsField'],
): NodeType {
  return { name, is: 'moved', matches, instead, ownsField };
}

export const NODE_TYPES: readonly NodeType[] = [
  cloned('Blob', exportOf('node:buffer'), 'send its bytes'),
  cloned('File', exportOf('node:buffer'), 'send its name and its bytes'),
  cloned('SecretKeyObject', isKey, 'export it first'),
  cloned('PublicKeyObject', isKey, 'export it first'),
  cloned('PrivateKeyObject', isKey, 'export it first'),
  cloned('CryptoKey', isGlobal, 'export it first'),
  cloned('X509Certificate', exportOf('node:crypto'), 'send its .raw'),
  cloned('BlockList', exportOf('node:net'), 'send its .rules'),
  cloned('SocketAddress', exportOf('node:net'), 'send its address and port'),
  cloned('RecordableHistogram', (type) => type.prototype === histogram(), SEND_FIGURES),
  cloned('Histogram', (type) => type.prototype === Object.getPrototypeOf(histogram()), SEND_FIGURES),
  cloned('Module', isWebAssembly, 'send the bytes that it was compiled from'),
  cloned('Memory', isWebAssembly, 'send a copy of its bytes'),
  // A port's fields have no bearing on what it carries.
  moved(
    'MessagePort',
    (type) => type === MessagePort || isNative(type),
    'send a ref',
    () => true,
  ),
  moved('ReadableStream', exportOf('node:stream/web'), STREAM_IT),
  moved('WritableStream', exportOf('node:stream/web'), STREAM_IT),
  moved('TransformStream', exportOf('node:stream/web'), STREAM_IT),
  // Node does not export this class.
  moved(
    'FileHandle',
    (type) => 'getAsyncId' in type.prototype,
    'send its path',
    fieldsOf(() => new EventEmitter(), 'close'),
  ),
  moved(
    'Socket',
    exportOf('node:net'),
    EXPOSE_IT,
    fieldsOf(() => new (net().Socket)(), 'autoSelectFamilyAttemptedAddresses'),
  ),
  moved(
    'Server',
    exportOf('node:net'),
    EXPOSE_IT,
    fieldsOf(() => net().createServer()),
  ),
  moved('BoundSocket', exportOf('node:net'), EXPOSE_IT),
];

/** Node 20 and 22 create some instances, such as the sides of a TransformStream, from subclasses that add nothing. */
const INTERNAL_SUBCLASS = /^(Internal(Readable|ReadableByte|Writable)Stream|TransferableBlob)$/;

/** The index in `NODE_TYPES` of exactly this class, or -1. */
export function nodeTypeOf(type: unknown): number {
  if (typeof type !== 'function') return -1;
  if (INTERNAL_SUBCLASS.test(type.name)) return nodeTypeOf(Object.getPrototypeOf(type.prototype)?.constructor);
  return NODE_TYPES.findIndex(({ name, matches }) => name === type.name && matches(type));
}

export function isNative(type: object): boolean {
  return /\{\s*\[native code\]\s*\}$/.test(Function.prototype.toString.call(type));
}

/** A field that Node keeps under a symbol, for what it offers no way to ask. Undefined if this Node has no such field. */
export function internalField(owner: object, name: string): unknown {
  const key = Object.getOwnPropertySymbols(owner).find(({ description }) => description === name);
  return key && Reflect.get(owner, key);
}
