import type { CodecHost, CodecLimits } from '../values/host.js';
import { Deferred, findClasses, missingClass } from '../values/loading.js';
import { Thrown } from '../values/thrown.js';
import { keepingMarks } from '../values/transfer.js';
import { Unsendable } from '../values/unsendable.js';
import { Decoder } from './decoder.js';
import { Encoder } from './encoder.js';
import { pack } from './packr.js';

export type MessagePackHost = Omit<CodecHost, 'copyRef' | 'isImmutable'>;

/**
 * Turns a message's values into MessagePack and back, for another process or a file. They arrive equal, or are refused
 * with `Unsendable`. Decoding throws `MalformedMessage` for bad bytes, and passes on what the host or a `static decode`
 * throws. It neither keeps nor changes the bytes.
 */
export class MessagePackCodec {
  /** About how much memory the last decoded values take. For deferred ones, the length of their bytes. */
  lastBytes = 0;
  readonly #host: MessagePackHost;
  readonly #limits: CodecLimits;
  /** Undefined while in use. A getter may send during an encoding, and that nested call makes its own encoder. */
  #encoder: Encoder | undefined;

  constructor(host: MessagePackHost, limits: CodecLimits) {
    this.#host = host;
    this.#limits = limits;
  }

  /** Detaches the buffers that `transfer` lists, unless the values are refused. A small result is in Node's pool. */
  encode(values: readonly unknown[]): Buffer {
    const { tree, moved } = this.#treeOf(values);
    const bytes = packOrRefuse(tree);
    if (moved.length > 0) structuredClone(undefined, { transfer: moved });
    return bytes;
  }

  /** Like `encode`, but leaves the marks and buffers of `transfer` for a later send. */
  encodeCopy(values: readonly unknown[]): Buffer {
    return packOrRefuse(keepingMarks(() => this.#treeOf(values)).tree);
  }

  /** Throws what `encode` would, and changes nothing. */
  check(values: readonly unknown[]): void {
    keepingMarks(() => this.#treeOf(values));
  }

  #treeOf(values: readonly unknown[]): ReturnType<Encoder['encode']> {
    const encoder = this.#encoder ?? new Encoder(this.#host, this.#limits);
    this.#encoder = undefined;
    const result = encoder.encode(values);
    this.#encoder = encoder;
    return result;
  }

  /** Has the host load the classes that it lacks. Their keys are foreign text. */
  decode(bytes: Uint8Array): unknown[] | Deferred {
    const decoder = new Decoder(bytes, this.#host);
    const classes = findClasses(decoder.classKeys, this.#host);
    const values = Array.isArray(classes)
      ? decoder.decode(classes)
      : new Deferred(classes.then((loaded) => decoder.decode(loaded)));
    this.lastBytes = decoder.heapBytes;
    return values;
  }

  /**
   * Like `decode`, but loads no class.
   * @param missing makes the error for a class that a value needs and the host lacks
   */
  decodeLoaded(bytes: Uint8Array, missing: (key: string) => unknown): unknown[] {
    const decoder = new Decoder(bytes, this.#host);
    const values = decoder.decode(
      decoder.classKeys.map((key) => this.#host.classFor(key) ?? missingClass(key, missing)),
    );
    this.lastBytes = decoder.heapBytes;
    return values;
  }

  /** Wraps a thrown value so that it is never refused. The receiver does not see the wrapper. */
  thrown(error: unknown): unknown {
    return Thrown.wrap(error);
  }
}

/** Packing fails only if the stack or the memory runs out. */
function packOrRefuse(tree: unknown[]): Buffer {
  try {
    return pack(tree);
  } catch (error) {
    throw Unsendable.at([], error, 'encoding it');
  }
}
