/** Values on their way to or from a task's thread. They are encoded as between actors, and so arrive as they would there. */
import { Codec, type CodecHost, type CodecLimits, Deferred, Packet, Source, Unsendable } from '@corecast/wire';
import { ActorRef } from '../actor/actor-ref.js';
import type { Catalog } from '../actor/venue.js';
import { ClassValues } from '../class-values.js';

export interface Parcel {
  readonly frame: ArrayBuffer;
  readonly attachments: readonly unknown[];
  /** For `postMessage`. */
  readonly transfers: Packet['transfers'];
}

/** What a task's thread starts with. */
export interface TaskBriefing {
  readonly module: string;
  readonly entryUrl: string | undefined;
  readonly limits: CodecLimits;
}

class TaskValues extends ClassValues implements CodecHost {
  isRef(value: object): boolean {
    return value instanceof ActorRef;
  }

  flattenRef(): never {
    throw new Unsendable('a task runs outside the actor system, and cannot use a ref');
  }

  readonly reviveRef = this.flattenRef;
  readonly copyRef = this.flattenRef;
}

export class Parcels {
  readonly codec: Codec;
  readonly #packet = new Packet();

  constructor(catalog: Catalog, limits: CodecLimits) {
    this.codec = new Codec(new TaskValues(catalog), limits);
  }

  /** @throws Unsendable */
  wrap(values: unknown[]): Parcel {
    const packet = this.#packet;
    this.codec.encode(values, packet);
    const { attachments, transfers } = packet;
    const frame = (packet.bytes.buffer as ArrayBuffer).slice(0, packet.length);
    packet.reset(0);
    return { frame, attachments: [...attachments], transfers: [frame, ...transfers] };
  }

  async unwrap({ frame, attachments }: Parcel): Promise<unknown[]> {
    const values = this.codec.decode(new Source(frame), 0, attachments);
    return values instanceof Deferred ? values.values : values;
  }
}
