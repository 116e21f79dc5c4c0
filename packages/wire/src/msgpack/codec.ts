import type { LoadedClass } from '../values/classes.js';
import type { CodecLimits } from '../values/host.js';
import { Thrown } from '../values/thrown.js';
import { keepingMarks } from '../values/transfer.js';
import { Unsendable } from '../values/unsendable.js';
import { Decoder } from './decoder.js';
import { Encoder, type MessagePackHost, type Tree } from './encoder.js';
import type { PackedValues } from './format.js';
import { pack, unpack } from './packr.js';

/**
 * Turns a message's values into MessagePack and back, for another process or a file. They arrive equal, or are refused
 * with `Unsendable`.
 */
export class MessagePackCodec {
  /** About how much memory the last decoded values take. */
  lastBytes = 0;
  readonly #host: MessagePackHost;
  readonly #limits: CodecLimits;
  /** Undefined while in use. A getter may send during an encoding, and that nested call makes its own encoder. */
  #encoder: Encoder | undefined;

  constructor(host: MessagePackHost, limits: CodecLimits) {
    this.#host = host;
    this.#limits = limits;
  }

  /** Detaches the buffers that `transfer` lists, unless the values are refused. Small bytes are in Node's pool. */
  encode(values: readonly unknown[]): PackedValues {
    const tree = this.#treeOf(values);
    const packed = packTree(tree);
    if (tree.moved.length > 0) structuredClone(undefined, { transfer: tree.moved });
    return packed;
  }

  /** Like `encode`, but leaves the marks and buffers of `transfer` for a later send. */
  encodeCopy(values: readonly unknown[]): PackedValues {
    return packTree(keepingMarks(() => this.#treeOf(values)));
  }

  /** Throws what `encode` would, and changes nothing. */
  check(values: readonly unknown[]): void {
    keepingMarks(() => this.#treeOf(values));
  }

  #treeOf(values: readonly unknown[]): Tree {
    const encoder = this.#encoder ?? new Encoder(this.#host, this.#limits);
    this.#encoder = undefined;
    const tree = encoder.encode(values);
    this.#encoder = encoder;
    return tree;
  }

  /**
   * Neither keeps nor changes the bytes. Throws `MalformedMessage` if they are bad, the failure of a class that an
   * instance needs, or what a `static decode` throws.
   * @param refs and `classes` match the message's two tables, entry for entry
   */
  decode(bytes: Uint8Array, refs: readonly object[], classes: readonly LoadedClass[]): unknown[] {
    const decoder = new Decoder(refs, classes);
    const values = decoder.decode(unpack(bytes));
    this.lastBytes = bytes.length + decoder.heapBytes;
    return values;
  }

  /** Wraps a thrown value so that it is never refused. The receiver does not see the wrapper. */
  thrown(error: unknown): unknown {
    return Thrown.wrap(error);
  }
}

/** Packing fails only if the stack or the memory runs out. */
function packTree({ nodes, refs, classKeys }: Tree): PackedValues {
  try {
    return { bytes: pack(nodes), refs, classKeys };
  } catch (error) {
    throw Unsendable.at([], error, 'encoding it');
  }
}
