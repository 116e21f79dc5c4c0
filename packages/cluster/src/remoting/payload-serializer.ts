import { areScalars, type NetworkCodec, NetworkPayload, Remoting, type ThreadRuntime } from '@corecast/core/internal';
import type { Payload } from '../transport/frames.js';
import type { RefSerializer } from './ref-serializer.js';
import type { TypeRegistry } from './type-registry.js';

/** Translates a payload's tables between this member and the wire, where refs are tokens and classes are type names. */
export class PayloadSerializer {
  readonly #codec: NetworkCodec;
  readonly #refs: RefSerializer;
  readonly #types: TypeRegistry;

  constructor(runtime: ThreadRuntime, refs: RefSerializer, types: TypeRegistry) {
    this.#codec = runtime.extensions.get(Remoting).codec;
    this.#refs = refs;
    this.#types = types;
  }

  /**
   * Most values come encoded by their sender. Those that do not are encoded here: errors, events, the arguments of system
   * messages, and the messages that an entity returns when it moves.
   * @throws Unsendable
   */
  write(values: unknown[]): Payload {
    if (areScalars(values)) return values;
    const { content, refs, classes } = NetworkPayload.in(values) ?? this.#codec.encode(values);
    if (Array.isArray(content)) return content;
    return {
      bytes: content,
      refs: refs.map((ref) => this.#refs.tokenOf(ref)),
      classKeys: classes.map(([networkKey]) => networkKey),
    };
  }

  /** Leaves the bytes unread. @throws if a ref is malformed */
  read(payload: Payload): NetworkPayload {
    if (Array.isArray(payload)) return new NetworkPayload(this.#codec, false, payload);
    const refs = payload.refs.map((token) => this.#refs.refAt(token));
    const classes = payload.classKeys.map((key) => [key, this.#localKeyOf(key)] as const);
    return new NetworkPayload(this.#codec, false, payload.bytes, refs, classes);
  }

  #localKeyOf(networkKey: string): string | undefined {
    const type = this.#types.valueClass(networkKey);
    return type && this.#codec.keyOf(type);
  }
}
