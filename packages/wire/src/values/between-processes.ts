/**
 * Values that go to or from a child process. Processes share nothing, so shared memory is refused, and so is all that can
 * only be moved. What Node would clone is taken apart into plain data instead, which anything on the way can pass on.
 */
import { Blob, File } from 'node:buffer';
import type { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import type { BlockList, IPVersion, SocketAddress, SocketAddressInitOptions } from 'node:net';
import { isPromise, isSharedArrayBuffer } from 'node:util/types';
import { bufferWith } from './builtins.js';
import { cloneOf, readInMemory } from './cloned.js';
import { checkNoAddedFields } from './fields.js';
import type { Kind } from './kinds.js';
import { NODE_TYPES, type NodeType } from './node-types.js';
import { Unsendable } from './unsendable.js';

/** One of Node's objects, taken apart. */
export interface Portable<Details = unknown> {
  /** The name of its `NodeType`. */
  readonly portable: string;
  readonly content?: ArrayBuffer;
  readonly details?: Details;
}

interface Conversion<Value, Details> {
  takeApart(value: Value): Omit<Portable<Details>, 'portable'>;
  rebuild(content: Buffer, details: Details): Value | Promise<Value>;
}

const crypto = () => process.getBuiltinModule('node:crypto');
const net = () => process.getBuiltinModule('node:net');

const BLOB: Conversion<Blob, { type: string }> = {
  takeApart: (blob) => ({ content: readInMemory(blob), details: { type: blob.type } }),
  rebuild: (content, options) => new Blob([content], options),
};

const FILE: Conversion<File, { type: string; name: string; lastModified: number }> = {
  takeApart(file) {
    const { type, name, lastModified } = file;
    return { content: readInMemory(file), details: { type, name, lastModified } };
  },
  rebuild: (content, { name, ...options }) => new File([content], name, options),
};

const KEY_FORMATS = { secret: 'raw', public: 'spki', private: 'pkcs8' } as const;

const KEY: Conversion<KeyObject, KeyObject['type']> = {
  takeApart(key) {
    const bytes = key.type === 'secret' ? key.export() : key.export({ format: 'der', type: KEY_FORMATS[key.type] });
    return { content: bufferWith(bytes), details: key.type };
  },
  rebuild: rebuildKey,
};

function rebuildKey(key: Buffer, type: KeyObject['type']): KeyObject {
  if (type === 'secret') return crypto().createSecretKey(key);
  if (type === 'public') return crypto().createPublicKey({ key, format: 'der', type: KEY_FORMATS.public });
  return crypto().createPrivateKey({ key, format: 'der', type: KEY_FORMATS.private });
}

type CryptoKey = webcrypto.CryptoKey;

const CRYPTO_KEY: Conversion<CryptoKey, Pick<CryptoKey, 'type' | 'algorithm' | 'extractable' | 'usages'>> = {
  takeApart(key) {
    const { type, algorithm, extractable, usages } = key;
    const { content } = KEY.takeApart(crypto().KeyObject.from(key));
    return { content, details: { type, algorithm, extractable, usages } };
  },
  rebuild(content, { type, algorithm, extractable, usages }) {
    const key: KeyObject & { toCryptoKey?(...args: unknown[]): CryptoKey } = rebuildKey(content, type);
    // Node 20 has only the asynchronous way.
    return (
      key.toCryptoKey?.(algorithm, extractable, usages) ??
      crypto().subtle.importKey(KEY_FORMATS[type], content, algorithm, extractable, usages)
    );
  },
};

const CERTIFICATE: Conversion<X509Certificate, undefined> = {
  takeApart: ({ raw }) => ({ content: bufferWith(raw) }),
  rebuild: (content) => new (crypto().X509Certificate)(content),
};

const SOCKET_ADDRESS: Conversion<SocketAddress, SocketAddressInitOptions> = {
  takeApart: ({ address, port, family, flowlabel }) => ({ details: { address, port, family, flowlabel } }),
  rebuild: (_, options) => new (net().SocketAddress)(options),
};

const BLOCK_LIST: Conversion<BlockList, readonly string[]> = {
  takeApart: ({ rules }) => ({ details: rules }),
  rebuild(_, rules) {
    const list = new (net().BlockList)();
    // Node lists the newest rule first, in the form of `Range: IPv4 10.0.0.1-10.0.0.9`.
    for (const rule of rules.toReversed()) {
      const [kind, version, first, second] = rule.split(/[ /-]/) as [string, string, string, string];
      const family = version.toLowerCase() as IPVersion;
      if (kind === 'Address:') list.addAddress(first, family);
      else if (kind === 'Range:') list.addRange(first, second, family);
      else list.addSubnet(first, Number(second), family);
    }
    return list;
  },
};

const CONVERSIONS: Record<string, Conversion<object, unknown> | undefined> = {
  Blob: BLOB,
  File: FILE,
  SecretKeyObject: KEY,
  PublicKeyObject: KEY,
  PrivateKeyObject: KEY,
  CryptoKey: CRYPTO_KEY,
  X509Certificate: CERTIFICATE,
  SocketAddress: SOCKET_ADDRESS,
  BlockList: BLOCK_LIST,
};

/** Refuses what exists only within one process. It does not look into the value. */
export function checkCanLeaveProcess(value: object, { is, type }: Kind): void {
  if (is === 'sharedArrayBuffer' || (is === 'view' && isSharedArrayBuffer((value as ArrayBufferView).buffer))) {
    const what = is === 'view' ? 'a view on a SharedArrayBuffer' : 'a SharedArrayBuffer';
    throw cannotLeave(what, 'processes share no memory', 'send a copy of its bytes, or keep the state in an actor');
  }
  if (is !== 'moved' && is !== 'cloned') return;
  const { name, instead } = NODE_TYPES[type]!;
  if (is === 'moved') throw cannotLeave(`a ${name}`, 'it moves only between the threads of one process', instead);
  if (name === 'Module') throw cannotLeave('a WebAssembly.Module', 'Node cannot copy one', instead);
  if (CONVERSIONS[name] === undefined) {
    throw cannotLeave(name === 'Memory' ? 'a WebAssembly.Memory' : `a ${name}`, 'processes share no memory', instead);
  }
}

function cannotLeave(what: string, why: string, instead: string): Unsendable {
  return new Unsendable(`${what} cannot be sent to or from a child process, since ${why}; ${instead}`);
}

/** What to attach to a message for a value that `checkCanLeaveProcess` has let through. */
export function portableOf(value: object, type: NodeType): Portable {
  checkNoAddedFields(value, type);
  return { portable: type.name, ...CONVERSIONS[type.name]!.takeApart(value) };
}

/** Like `cloneOf`, with the result and the refusals that a receiver in another process would get. */
export function portableCloneOf(value: object, type: NodeType): object {
  const portable = portableOf(value, type);
  // These cannot change, so a clone is as good as a copy, and needs no wait.
  return type.name === 'BlockList' ? rebuild(portable) : cloneOf(value, type);
}

export function isPortable(attachment: unknown): attachment is Portable {
  return typeof attachment === 'object' && attachment !== null && 'portable' in attachment;
}

function rebuild({ portable, content = new ArrayBuffer(0), details }: Portable): object | Promise<object> {
  return CONVERSIONS[portable]!.rebuild(Buffer.from(content), details);
}

/** The attachments, with Node's objects put together again. Returns a promise only if one of them takes time. */
export function rebuildPortables(attachments: readonly unknown[]): readonly unknown[] | Promise<unknown[]> {
  if (!attachments.some(isPortable)) return attachments;
  const rebuilt = attachments.map((each) => (isPortable(each) ? rebuild(each) : each));
  return rebuilt.some(isPromise) ? Promise.all(rebuilt) : rebuilt;
}
