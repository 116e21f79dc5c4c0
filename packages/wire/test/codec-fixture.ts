import {
  type Class,
  Codec,
  type CodecHost,
  type CodecLimits,
  Deferred,
  Packet,
  type RefForm,
  Source,
  Unsendable,
} from '../src/index.js';
import { MessagePackCodec, missingClass, type PackedValues } from '../src/msgpack/index.js';

export class TestRef {
  readonly form: RefForm;

  constructor(...form: RefForm) {
    this.form = form;
  }
}

/** Stands for both threads. A class travels if it has its own `module`, and loads unless that is 'broken'. */
export class TestHost implements CodecHost {
  readonly #classes = new Map<string, Class>();
  /** Classes that the receiving thread has yet to load. */
  readonly unloaded = new Set<Class>();

  isRef(value: object) {
    return value instanceof TestRef;
  }

  flattenRef(ref: object) {
    const { form } = ref as TestRef;
    if (form[0] === 'foreign') throw new Unsendable('the ref belongs to another system');
    return form;
  }

  checkRef(ref: object) {
    this.flattenRef(ref);
  }

  reviveRef(form: RefForm) {
    return new TestRef(...form);
  }

  copyRef(ref: object) {
    return this.reviveRef(this.flattenRef(ref));
  }

  keyOf(type: Class) {
    if (!Object.hasOwn(type, 'module')) return undefined;
    const module = Reflect.get(type, 'module');
    if (module === 'entry') throw new Unsendable('its class is in the entry file');
    const key = `${module}#${type.name}`;
    this.#classes.set(key, type);
    return key;
  }

  classFor(key: string) {
    const type = this.#classes.get(key)!;
    return this.unloaded.has(type) || key.startsWith('broken') ? undefined : type;
  }

  async load(key: string) {
    await Promise.resolve();
    if (key.startsWith('broken')) throw new Error(`cannot load ${key}`);
    this.unloaded.delete(this.#classes.get(key)!);
  }
}

const HEADER_BYTES = 12;

/** The highest limit that `CodecLimits` allows. */
export const MAX_DEPTH = 500;

/** The three routes of a message: across threads, within one, and packed for another process. */
export function setUp(limits: Partial<CodecLimits> = {}) {
  const host = new TestHost();
  const allLimits = { maxBytes: 2 ** 28, maxDepth: MAX_DEPTH, ...limits };
  const codec = new Codec(host, allLimits);
  const msgpack = new MessagePackCodec(host, allLimits);

  /** As over a link: through shared memory that is overwritten as soon as it has been read. */
  function post(values: unknown[]): unknown[] | Deferred {
    const packet = new Packet();
    packet.reset(HEADER_BYTES);
    codec.encode(values, packet);
    const ring = new Source(new SharedArrayBuffer(packet.length + 4));
    packet.bytes.copy(ring.bytes, 4, 0, packet.length);
    const attachments = structuredClone(packet.attachments, { transfer: packet.transfers });
    try {
      return codec.decode(ring, 4 + HEADER_BYTES, attachments);
    } finally {
      ring.bytes.fill(0xee);
    }
  }

  function across(values: unknown[]): unknown[] {
    const decoded = post(values);
    if (decoded instanceof Deferred) throw new Error('a class was not loaded');
    return decoded;
  }

  function unpackValues({ bytes, refs, classKeys }: PackedValues): unknown[] {
    const classes = classKeys.map((key) => host.classFor(key) ?? missingClass(key, () => new Error(`no ${key}`)));
    return msgpack.decode(
      bytes,
      refs.map((ref) => host.copyRef(ref)),
      classes,
    );
  }

  function packed(values: unknown[]): unknown[] {
    const message = msgpack.encode(values);
    try {
      return unpackValues(message);
    } finally {
      message.bytes.fill(0xee);
    }
  }

  return {
    host,
    codec,
    msgpack,
    unpackValues,
    post,
    across,
    packed,
    within: (values: unknown[]) => codec.copy(values),
  };
}

export const THREAD_ROUTES = ['across', 'within'] as const;
export const ROUTES = [...THREAD_ROUTES, 'packed'] as const;

export function refusalOf(send: () => unknown): Unsendable {
  try {
    send();
  } catch (error) {
    if (error instanceof Unsendable) return error;
    throw error;
  }
  throw new Error('the send was not refused');
}

export function nest(levels: number, wrap: (inner: unknown) => unknown): unknown {
  let value: unknown = 0;
  for (let i = 0; i < levels; i++) value = wrap(value);
  return value;
}
