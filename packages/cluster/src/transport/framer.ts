import { type Codec, Packet, Source } from '@corecast/core/remote';
import { ASK_ID_OFFSET, HEAD_BYTES, ITEM, LENGTH_OFFSET, MESSAGE } from './frames.js';
import type { Link } from './link.js';

/** A frame holds an instance of a class that this member has not listed. Its sender is not at fault. */
export class UnlistedType extends Error {
  constructor(key: string) {
    super(`${JSON.stringify(key.replace(/^type:/, ''))} is not among the types that this member gave Cluster.join`);
  }
}

/** Values, or what decoding them threw. */
export type Decoded = unknown[] | { readonly error: unknown };

const unlisted = (key: string): Error => new UnlistedType(key);

/** Turns lists of values into frames, and a batch's frames back into those. */
export class Framer {
  readonly #codec: Codec;
  readonly #recordCodec: Codec;
  /** Taken while in use, since a class's `encode` may itself send. */
  readonly #spares: Packet[] = [];

  /** @param recordCodec for corecast's own records, which the limits on messages must not refuse */
  constructor(codec: Codec, recordCodec: Codec) {
    this.#codec = codec;
    this.#recordCodec = recordCodec;
  }

  /** About how much memory the values of the frame in hand take. */
  get lastBytes(): number {
    return this.#codec.lastBytes;
  }

  /** A value that is never refused. */
  thrown(error: unknown): unknown {
    return this.#codec.thrown(error);
  }

  /** Apart from `send`, so that a refusal comes before the frames that announce this one. @throws Unsendable */
  encode(kind: number, values: readonly unknown[]): Packet {
    const packet = this.#spares.pop() ?? Object.assign(new Packet(), { leavesProcess: true });
    packet.length = HEAD_BYTES;
    (kind >= MESSAGE && kind <= ITEM ? this.#codec : this.#recordCodec).encode(values, packet);
    packet.bytes[0] = kind;
    return packet;
  }

  send(link: Pick<Link, 'write'>, askId: number, packet: Packet): void {
    const { bytes, view, length } = packet;
    view.setUint32(ASK_ID_OFFSET, askId, true);
    view.setUint32(LENGTH_OFFSET, length - HEAD_BYTES, true);
    link.write(bytes, length);
    packet.reset(HEAD_BYTES);
    this.#spares.push(packet);
  }

  /** @throws if the frames do not fill the bytes, once it has visited those before the fault */
  read({ buffer, byteOffset, length }: Buffer, visit: (kind: number, askId: number, values: Decoded) => void): void {
    const source = new Source(buffer);
    const { view } = source;
    for (let offset = byteOffset, end = byteOffset + length; offset < end; ) {
      const start = offset + HEAD_BYTES;
      const size = start <= end ? view.getUint32(offset + LENGTH_OFFSET, true) : Infinity;
      if (start + size > end) throw new Error('a frame is cut short');
      visit(view.getUint8(offset), view.getUint32(offset + ASK_ID_OFFSET, true), this.#decode(source, start, size));
      offset = start + size;
    }
  }

  #decode(source: Source, offset: number, size: number): Decoded {
    try {
      return this.#codec.decodeForeign(source, offset, size, unlisted);
    } catch (error) {
      return { error };
    }
  }
}
