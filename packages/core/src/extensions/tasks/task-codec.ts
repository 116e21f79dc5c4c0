/** The messages to and from a task's thread. Values use the codec of actors' messages, and so arrive in the same form. */

import {
  Codec,
  type CodecHost,
  type CodecLimits,
  Deferred,
  markMoved,
  Packet,
  Source,
  Unsendable,
} from '@corecast/wire';
import { decodeFailure } from '../../base/errors.js';
import { ActorRef } from '../../messaging/actor-ref.js';
import { ClassValues } from '../../messaging/class-values.js';
import type { ModuleLoader } from '../../protocol/module-loader.js';
import type { TaskUsage } from './task-usage.js';

/** To allocate and move an `ArrayBuffer` takes microseconds, so a frame up to this size is posted as Latin-1 text. */
const MAX_TEXT_FRAME_BYTES = 4096;

interface BinaryMessage {
  readonly frame: ArrayBuffer;
  readonly attachments: readonly unknown[];
  /** Those of the attachments that are moved. */
  readonly transfers: Packet['transfers'];
}

export type EncodedMessage = string | BinaryMessage;

/** The transfer list for `postMessage`. */
export function transferListOf(message: EncodedMessage): Packet['transfers'] {
  return typeof message === 'string' ? [] : [message.frame, ...message.transfers];
}

export interface TaskWorkerData {
  readonly module: string;
  readonly entryUrl: string | undefined;
  readonly limits: CodecLimits;
  readonly nice: number | undefined;
  /** Infinity when off. */
  readonly afterMemoryBytes: number;
}

export interface TaskResult {
  readonly threw: boolean;
  readonly value: EncodedMessage;
  /** Whether the thread has passed `recycle.after-memory`. */
  readonly isPastLimit: boolean;
  /** Set if the task is a sample. */
  readonly usage: TaskUsage | undefined;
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
  readonly #textFrame = new Source(new ArrayBuffer(MAX_TEXT_FRAME_BYTES));

  constructor(loader: ModuleLoader, limits: CodecLimits) {
    this.codec = new Codec(new TaskValues(loader), limits);
  }

  /** @throws Unsendable */
  encode(values: unknown[]): EncodedMessage {
    const packet = this.#packet;
    this.codec.encode(values, packet);
    const { bytes, length, attachments, transfers } = packet;
    packet.reset(0);
    if (length <= MAX_TEXT_FRAME_BYTES && attachments.length === 0) return bytes.toString('latin1', 0, length);
    return {
      frame: (bytes.buffer as ArrayBuffer).slice(0, length),
      attachments: [...attachments],
      transfers: [...transfers],
    };
  }

  /** Encodes values that have arrived in a message, and moves their ports on. */
  forward(values: unknown[]): EncodedMessage {
    try {
      return this.encode(values);
    } catch {
      // A search for ports takes longer than the encoding, so it is left until one may have been refused.
      return this.encode(markMoved(values));
    }
  }

  /** @param what names the values, for the error */
  async decode(message: EncodedMessage, what: string): Promise<unknown[]> {
    try {
      const values = this.#decode(message);
      return values instanceof Deferred ? await values.values : values;
    } catch (cause) {
      throw decodeFailure(what, cause);
    }
  }

  #decode(message: EncodedMessage): unknown[] | Deferred {
    if (typeof message !== 'string') return this.codec.decode(new Source(message.frame), 0, message.attachments);
    this.#textFrame.bytes.write(message, 'latin1');
    return this.codec.decode(this.#textFrame, 0, undefined);
  }
}
