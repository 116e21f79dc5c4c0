/** The messages to and from a task's thread. Values use the codec of actors' messages, and so arrive in the same form. */
import { Codec, type CodecHost, type CodecLimits, Deferred, Packet, Source, Unsendable } from '@corecast/wire';
import { decodeFailure } from '../../base/errors.js';
import type { OutputChannel } from '../../base/output.js';
import { ActorRef } from '../../messaging/actor-ref.js';
import { ClassValues } from '../../messaging/class-values.js';
import type { ModuleLoader } from '../../protocol/module-loader.js';

export interface EncodedMessage {
  readonly frame: ArrayBuffer;
  readonly attachments: readonly unknown[];
  /** The transfer list for `postMessage`. */
  readonly transfers: Packet['transfers'];
}

export interface TaskWorkerData {
  readonly module: string;
  readonly entryUrl: string | undefined;
  readonly limits: CodecLimits;
}

/** The first call to a thread. It carries what `workerData` cannot, since piscina transfers nothing with that. */
export interface ThreadSetup {
  readonly output: OutputChannel;
}

export interface Task {
  readonly name: string;
  readonly args: EncodedMessage;
}

export interface TaskResult {
  readonly threw: boolean;
  readonly value: EncodedMessage;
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

export class TaskCodec {
  readonly codec: Codec;
  readonly #packet = new Packet();

  constructor(loader: ModuleLoader, limits: CodecLimits) {
    this.codec = new Codec(new TaskValues(loader), limits);
  }

  /** @throws Unsendable */
  encode(values: unknown[]): EncodedMessage {
    const packet = this.#packet;
    this.codec.encode(values, packet);
    const { attachments, transfers } = packet;
    const frame = (packet.bytes.buffer as ArrayBuffer).slice(0, packet.length);
    packet.reset(0);
    return { frame, attachments: [...attachments], transfers: [frame, ...transfers] };
  }

  /** @param what names the values, for the error */
  async decode({ frame, attachments }: EncodedMessage, what: string): Promise<unknown[]> {
    try {
      const values = this.codec.decode(new Source(frame), 0, attachments);
      return values instanceof Deferred ? await values.values : values;
    } catch (cause) {
      throw decodeFailure(what, cause);
    }
  }
}
