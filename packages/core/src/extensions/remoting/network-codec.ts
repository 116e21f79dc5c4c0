/**
 * Values between members. A message is encoded once, on its sender's thread, and decoded once, on its recipient's. In
 * between it is a `NetworkPayload`, of which the gateways translate only the tables of refs and classes.
 */
import { type Class, Unsendable } from '@corecast/wire';
import {
  findClasses,
  type LoadedClass,
  MalformedMessage,
  MessagePackCodec,
  type MessagePackHost,
  missingClass,
} from '@corecast/wire/msgpack';
import { OWN_CLASSES } from '../../base/errors.js';
import { ActorRef } from '../../messaging/actor-ref.js';
import { ClassValues, ownKeyOf } from '../../messaging/class-values.js';
import { type DecodedValues, EncodedValues } from '../../protocol/extension-data.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { REMOTE, REMOTING } from './gateway.js';

const OWN_CLASS_PREFIX = 'corecast:';
const TYPE_PREFIX = 'type:';

/** The key by which other members know one of the program's classes. It never says where the class's module is. */
export function typeKey(typeName: string): string {
  return TYPE_PREFIX + typeName;
}

/** Undefined unless the key stands for one of corecast's own classes. */
export function ownClassAt(key: string): Class | undefined {
  return key.startsWith(OWN_CLASS_PREFIX) ? OWN_CLASSES.get(key.slice(OWN_CLASS_PREFIX.length)) : undefined;
}

/** A class's key between members, and its key between this member's threads. It has none if it is not listed here. */
export type ClassEntry = readonly [networkKey: string, localKey: string | undefined];

const MAX_SCALARS = 4;
const MAX_SCALAR_LENGTH = 64;
/** A guess at what a scalar takes. */
const SCALAR_BYTES = 16;

/**
 * Whether these are a few primitives that MessagePack carries unchanged. Such values are not encoded on their own, which
 * would cost several times as much as they do, but as part of their frame.
 */
export function areScalars(values: readonly unknown[]): boolean {
  return values.length <= MAX_SCALARS && values.every(isScalar);
}

function isScalar(value: unknown): boolean {
  if (typeof value === 'number') return !Object.is(value, -0);
  if (typeof value !== 'string') return typeof value === 'boolean' || value === undefined || value === null;
  return value.length <= MAX_SCALAR_LENGTH && value.isWellFormed() && !value.startsWith('\ufeff');
}

/** For bytes that have to wait. A view of a larger buffer, such as Node's pool or a batch, keeps all of that in memory. */
export function unshared(bytes: Buffer): Buffer {
  return bytes.length === bytes.buffer.byteLength ? bytes : Buffer.from(new Uint8Array(bytes).buffer);
}

const NONE: readonly never[] = [];

export class NetworkPayload extends EncodedValues {
  readonly inTransit: boolean;
  /** A few scalars, or MessagePack in which refs and classes are indexes into the two tables. */
  readonly content: unknown[] | Buffer;
  readonly refs: readonly ActorRef[];
  readonly classes: readonly ClassEntry[];
  readonly #codec: NetworkCodec;

  constructor(
    codec: NetworkCodec,
    inTransit: boolean,
    content: unknown[] | Buffer,
    refs: readonly ActorRef[] = NONE,
    classes: readonly ClassEntry[] = NONE,
  ) {
    super();
    this.inTransit = inTransit;
    this.content = content;
    this.refs = refs;
    this.classes = classes;
    this.#codec = codec;
  }

  static fromList(codec: NetworkCodec, list: readonly unknown[]): NetworkPayload {
    const [, inTransit, bytes, refs, classes] = list as [string, boolean, unknown, ActorRef[]?, ClassEntry[]?];
    if (bytes instanceof Buffer) return new NetworkPayload(codec, inTransit, bytes, refs, classes);
    return new NetworkPayload(codec, inTransit, list.slice(2));
  }

  /** The payload that stands for these values, if one does. */
  static in(values: readonly unknown[]): NetworkPayload | undefined {
    return values[0] instanceof NetworkPayload ? values[0] : undefined;
  }

  get byteLength(): number {
    return Array.isArray(this.content) ? this.content.length * SCALAR_BYTES : this.content.length;
  }

  /** The list is flat where it can be, since the codec between threads checks each array within it. */
  toList(): [string, ...unknown[]] {
    const { inTransit, content, refs, classes } = this;
    if (Array.isArray(content)) return [REMOTING, inTransit, ...content];
    const hasTables = refs.length + classes.length > 0;
    return hasTables ? [REMOTING, inTransit, content, refs, classes] : [REMOTING, inTransit, content];
  }

  withTransit(inTransit: boolean): NetworkPayload {
    if (inTransit === this.inTransit) return this;
    return new NetworkPayload(this.#codec, inTransit, this.content, this.refs, this.classes);
  }

  withOwnMemory(): NetworkPayload {
    if (Array.isArray(this.content)) return this;
    return new NetworkPayload(this.#codec, this.inTransit, unshared(this.content), this.refs, this.classes);
  }

  decode(): DecodedValues | Promise<DecodedValues> {
    return this.#codec.decode(this);
  }

  preview(): unknown[] {
    try {
      const decoded = this.decode();
      if (!(decoded instanceof Promise)) return decoded.values;
      decoded.catch(() => {});
    } catch {
      // The dead letter is published without its arguments.
    }
    return [];
  }

  encodeReply(value: unknown): unknown {
    return isScalar(value) ? value : this.#codec.encode([value]);
  }
}

/** One thread's codec for payloads, with the rules for what may leave the member. */
export class NetworkCodec implements MessagePackHost {
  readonly #runtime: ThreadRuntime;
  readonly #codec: MessagePackCodec;
  readonly #localClasses: ClassValues;
  readonly #onMalformed: (error: MalformedMessage) => void;
  /** The network key of each class that has been encoded, by its local key. */
  readonly #networkKeys = new Map<string, string>();

  constructor(runtime: ThreadRuntime, onMalformed: (error: MalformedMessage) => void) {
    const { cluster, wire } = runtime.settings;
    this.#runtime = runtime;
    this.#codec = new MessagePackCodec(this, { maxBytes: cluster.maxMessageBytes, maxDepth: wire.maxMessageDepth });
    this.#localClasses = new ClassValues(runtime.loader);
    this.#onMalformed = onMalformed;
  }

  /** Throws `Unsendable`. */
  encode(values: unknown[], inTransit = false): NetworkPayload {
    if (areScalars(values)) return new NetworkPayload(this, inTransit, values);
    const { bytes, refs, classKeys } = this.#codec.encode(values);
    return new NetworkPayload(
      this,
      inTransit,
      bytes,
      refs.map((ref) => (ref as ActorRef).withoutOptions()),
      classKeys.map((key) => [this.#networkKeys.get(key)!, key]),
    );
  }

  /** Throws what `encode` would. */
  check(values: readonly unknown[]): void {
    this.#codec.check(values);
  }

  /** Returns a promise if classes have to be loaded first. */
  decode(payload: NetworkPayload): DecodedValues | Promise<DecodedValues> {
    const { content, refs } = payload;
    if (Array.isArray(content)) return { values: content, bytes: payload.byteLength };
    const classes = payload.classes.map((entry) => this.#findClass(entry));
    if (!classes.some((type) => type instanceof Promise))
      return this.#decodeWith(content, refs, classes as LoadedClass[]);
    return Promise.all(classes).then((loaded) => this.#decodeWith(content, refs, loaded));
  }

  #decodeWith(bytes: Buffer, refs: readonly ActorRef[], classes: readonly LoadedClass[]): DecodedValues {
    try {
      return { values: this.#codec.decode(bytes, refs, classes), bytes: this.#codec.lastBytes };
    } catch (error) {
      if (error instanceof MalformedMessage) this.#onMalformed(error);
      throw error;
    }
  }

  #findClass([networkKey, localKey]: ClassEntry): LoadedClass | Promise<LoadedClass> {
    if (localKey === undefined) return missingClass(networkKey, unlistedError);
    const found = findClasses([localKey], this.#localClasses);
    return found instanceof Promise ? found.then(([type]) => type!) : found[0]!;
  }

  // The rules, as the host of the MessagePack codec.

  isRef(value: object): boolean {
    return value instanceof ActorRef;
  }

  checkRef(ref: object): void {
    const { messenger, address } = ref as ActorRef;
    if (messenger.system !== this.#runtime.messenger.system) {
      throw new Unsendable(`the ref to ${address.path} belongs to another actor system`);
    }
    if (address.isVirtual && address.creator !== REMOTE) {
      throw new Unsendable(`${address.path} is corecast's own, and cannot be sent to another member`);
    }
  }

  /** Returns the local key. */
  keyOf(type: Class): string | undefined {
    const networkKey = networkKeyOf(type);
    if (networkKey === undefined) return undefined;
    const localKey = this.#localClasses.keyOf(type)!;
    this.#networkKeys.set(localKey, networkKey);
    return localKey;
  }
}

function networkKeyOf(type: Class): string | undefined {
  if (ownKeyOf(type) !== undefined) return OWN_CLASS_PREFIX + type.name;
  if (!Object.hasOwn(type, 'module')) return undefined;
  const { typeName } = type as { typeName?: unknown };
  if (Object.hasOwn(type, 'typeName') && typeof typeName === 'string') return typeKey(typeName);
  throw new Unsendable(
    `an instance of ${type.name} cannot be sent to another member; give the class its own \`static typeName\`, ` +
      'and list it in the types of Cluster.join',
  );
}

function unlistedError(networkKey: string): Error {
  const name = networkKey.startsWith(TYPE_PREFIX) ? networkKey.slice(TYPE_PREFIX.length) : networkKey;
  return new Error(`${JSON.stringify(name)} is not among the types that this member gave Cluster.join`);
}
