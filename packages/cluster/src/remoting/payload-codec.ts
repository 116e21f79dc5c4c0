import { type ActorRef, NetworkValues, type Stage } from '@corecast/core/remote';
import { MessagePackCodec, type MessagePackHost, missingClass } from '@corecast/wire/msgpack';
import type { Payload } from '../transport/frames.js';
import type { RefSerializer } from './ref-serializer.js';
import type { TypeRegistry } from './type-registry.js';

/** What a notice's payload may take beyond `max-message-size`, such as the error that goes with a child's arguments. */
const NOTICE_BYTES = 1024 * 1024;

/** A payload holds an instance of a class that this member has not listed. Its sender is not at fault. */
export class UnlistedType extends Error {
  constructor(key: string) {
    super(`${JSON.stringify(key.replace(/^type:/, ''))} is not among the types that this member gave Cluster.join`);
  }
}

/** A payload's values, or what decoding them threw. */
export type Decoded = unknown[] | { readonly error: unknown };

/** Turns values into payloads and back. Refs travel as signed tokens, and classes by their `typeName`. */
export class PayloadCodec {
  readonly #refs: RefSerializer;
  readonly #types: TypeRegistry;
  readonly #messages: MessagePackCodec;
  readonly #notices: MessagePackCodec;

  constructor(stage: Stage, refs: RefSerializer, types: TypeRegistry) {
    const { cluster, wire } = stage.settings;
    const rules = new NetworkValues(stage);
    const host: MessagePackHost = {
      isRef: (value) => rules.isRef(value),
      checkRef: (ref) => void rules.flattenRef(ref),
      keyOf: (type) => rules.keyOf(type),
    };
    const maxDepth = wire.maxMessageDepth;
    this.#refs = refs;
    this.#types = types;
    this.#messages = new MessagePackCodec(host, { maxBytes: cluster.maxMessageBytes, maxDepth });
    this.#notices = new MessagePackCodec(host, { maxBytes: cluster.maxMessageBytes + NOTICE_BYTES, maxDepth });
  }

  /** About how much memory the last decoded values take. */
  get lastBytes(): number {
    return this.#messages.lastBytes;
  }

  /** @throws Unsendable */
  encode(values: readonly unknown[], codec = this.#messages): Payload {
    const { bytes, refs, classKeys } = codec.encode(values);
    return { bytes, refs: refs.map((ref) => this.#refs.tokenOf(ref as ActorRef)), classKeys };
  }

  /** @throws Unsendable */
  encodeNotice(values: readonly unknown[]): Payload {
    return this.encode(values, this.#notices);
  }

  /** An error is never refused. */
  encodeError(error: unknown): Payload {
    return this.encode([this.#messages.thrown(error)]);
  }

  decode({ bytes, refs, classKeys }: Payload): Decoded {
    try {
      return this.#messages.decode(
        bytes,
        refs.map((token) => this.#refs.refAt(token)),
        classKeys.map((key) => this.#types.valueClass(key) ?? missingClass(key, () => new UnlistedType(key))),
      );
    } catch (error) {
      return { error };
    }
  }
}
