import { rebuildPortables } from '../values/between-processes.js';
import type { LoadedClass } from '../values/classes.js';
import type { CodecHost, CodecLimits } from '../values/host.js';
import { Deferred, findClasses } from '../values/loading.js';
import { attachedBytes } from '../values/sizes.js';
import { Thrown } from '../values/thrown.js';
import { holdsMark } from '../values/transfer.js';
import { Copier, uncopiedLength } from './copier.js';
import { classKeysOf, Decoder } from './decoder.js';
import { Encoder } from './encoder.js';
import { Loopback } from './loopback.js';
import { type Packet, Source } from './packet.js';
import { readScalar, writeScalars } from './scalars.js';

/**
 * Encodes a message's values for another thread, or copies them. They arrive equal, or are refused with `Unsendable`.
 *
 * A getter or a class's `encode` or `decode` may itself send. So each call takes its encoder, decoder or copier out of
 * its field, and a nested call, which finds the field empty, creates its own.
 */
export class Codec {
  /** About how much memory the result of the last `decode`, `copy` or `unwrap` takes. */
  lastBytes = 0;
  readonly #host: CodecHost;
  readonly #limits: CodecLimits;
  #encoder: Encoder | undefined;
  #decoder: Decoder | undefined;
  #copier: Copier | undefined;
  #loopback: Loopback | undefined;

  constructor(host: CodecHost, limits: CodecLimits) {
    this.#host = host;
    this.#limits = limits;
  }

  /**
   * Appends the values at `packet.length`, or throws `Unsendable` and leaves the packet as it was. Detaches nothing,
   * but has checked that each of `packet.transfers` will move.
   */
  encode(values: readonly unknown[], packet: Packet): void {
    if (!writeScalars(values, packet, this.#limits.maxBytes)) this.#encode(values, packet);
  }

  #encode(values: readonly unknown[], packet: Packet): void {
    const encoder = this.#encoder ?? new Encoder(this.#host, this.#limits);
    this.#encoder = undefined;
    encoder.encode(values, packet, true);
    this.#encoder = encoder;
  }

  /** Reads what `encode` wrote. The source may be reused as soon as this returns. Throws if a `static decode` does. */
  decode(source: Source, offset: number, attachments: readonly unknown[] | undefined): unknown[] | Deferred {
    this.lastBytes = 0;
    return readScalar(source.view, offset) ?? this.#decodeOrDefer(source, offset, attachments);
  }

  #decodeOrDefer(source: Source, offset: number, arrived: readonly unknown[] | undefined): unknown[] | Deferred {
    const attachments = arrived && rebuildPortables(arrived);
    const needed = classKeysOf(source, offset);
    const classes = needed && findClasses(needed.keys, this.#host);
    if (!(classes instanceof Promise || attachments instanceof Promise)) {
      return this.#decode(source, offset, attachments, classes);
    }

    // A message with portables has a list of classes, if an empty one, and so its length is known.
    const { byteLength } = needed!;
    const copy = new Source(new Uint8Array(source.bytes.subarray(offset, offset + byteLength)).buffer);
    this.lastBytes = byteLength + attachedBytes(arrived ?? []);
    return new Deferred(Promise.all([attachments, classes]).then((ready) => this.#decode(copy, 0, ...ready)));
  }

  #decode(source: Source, offset: number, attachments?: readonly unknown[], classes?: LoadedClass[]): unknown[] {
    const decoder = this.#decoder ?? new Decoder(this.#host);
    this.#decoder = undefined;
    const values = decoder.decode(source, offset, attachments, classes);
    this.#decoder = decoder;
    this.lastBytes = decoder.bytes;
    return values;
  }

  /**
   * Copies for a receiver on this thread, with the result and the refusals of `encode` and `decode`. Detaches what is moved.
   * Returns `values` itself if they are all primitives.
   */
  copy(values: unknown[]): unknown[] {
    return this.#needNoCopy(values) ? values : this.#copy(values, true);
  }

  /** `copy` for values that will be copied again, such as spawn arguments. Refuses what can only be moved, such as a port. */
  keep(values: unknown[]): unknown[] {
    return this.#needNoCopy(values) ? values : this.#copy(values, false);
  }

  #needNoCopy(values: unknown[]): boolean {
    this.lastBytes = uncopiedLength(values, this.#limits.maxBytes, this.#host);
    return this.lastBytes >= 0;
  }

  #copy(values: unknown[], movesAll: boolean): unknown[] {
    const copier = this.#copier ?? new Copier(this.#host, this.#limits);
    this.#copier = undefined;
    const copy = copier.copy(values);
    this.#copier = copier;
    this.lastBytes = copier.bytes;
    if (copy !== undefined) return copy;

    const loopback = this.#loopback ?? new Loopback(this.#host, this.#limits);
    this.#loopback = undefined;
    const decoded = loopback.copy(values, movesAll);
    this.#loopback = loopback;
    this.lastBytes = loopback.bytes;
    return values.some((value) => Object(value) === value) ? decoded : values;
  }

  /** Passes values by reference, except those that hold a `transfer`: they are copied, so that their buffers can move. */
  unwrap(values: unknown[]): unknown[] {
    this.lastBytes = 0;
    if (!values.some(isWrapped)) return values;
    const marked = values.map((value) => (holdsMark(value) ? value : undefined));
    const moved = this.copy(marked);
    return values.map((value, i) => moved[i] ?? (Thrown.is(value) ? value.value : value));
  }

  /** Wraps a thrown value so that `encode`, `copy` and `unwrap` never refuse it. The receiver does not see the wrapper. */
  thrown(error: unknown): unknown {
    return Thrown.wrap(error);
  }
}

const isWrapped = (value: unknown) => holdsMark(value) || Thrown.is(value);
