import type { Class, CodecHost, CodecLimits } from '../values/host.js';
import { Unsendable } from '../values/unsendable.js';
import { classKeysOf, Decoder } from './decoder.js';
import { Encoder } from './encoder.js';
import { Packet, Source } from './packet.js';

/** Encodes and decodes on one thread, where refs and classes are at hand and nothing needs loading. */
export class Loopback {
  readonly #packet = new Packet();
  readonly #encoder: Encoder;
  readonly #decoder: Decoder;
  readonly #refs: object[] = [];
  readonly #classes = new Map<string, Class>();

  constructor(host: CodecHost, limits: CodecLimits) {
    const keyOf = (type: Class) => {
      const key = host.keyOf(type);
      if (key !== undefined) this.#classes.set(key, type);
      return key;
    };
    const isRef = (value: object) => host.isRef(value);
    const flattenRef = (ref: object) => [this.#refs.push(host.copyRef(ref)) - 1];
    this.#encoder = new Encoder({ isRef, flattenRef, keyOf }, limits, true);
    this.#decoder = new Decoder({ reviveRef: ([index]) => this.#refs[index as number]! });
  }

  /** About how much memory the last copy takes. */
  get bytes(): number {
    return this.#decoder.bytes;
  }

  copy(values: readonly unknown[], movesAll: boolean): unknown[] {
    try {
      this.#encoder.encode(values, this.#packet, movesAll);
      return this.#decode();
    } finally {
      this.#packet.reset(0);
      this.#refs.length = 0;
    }
  }

  #decode(): unknown[] {
    const { attachments, transfers, bytes } = this.#packet;
    const source = new Source(bytes.buffer);
    const classes = classKeysOf(source, 0)?.keys.map((key) => this.#classes.get(key)!);
    try {
      const moved = transfers.length > 0 ? structuredClone(attachments, { transfer: transfers }) : attachments;
      return this.#decoder.decode(source, 0, moved, classes);
    } catch (error) {
      throw Unsendable.at([], error, 'decoding it');
    }
  }
}
