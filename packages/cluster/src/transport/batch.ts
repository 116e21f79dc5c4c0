/**
 * A batch is one NATS message between two members. It is a MessagePack array:
 *
 *   [wire version, sender, number, ack, view, sentAt, continues, body]
 */
import { pack, unpackInPlace } from '@corecast/wire/msgpack';
import { WIRE_VERSION } from '../membership/membership-table.js';
import { boolean, bytes, count, finite, record, text } from './schema.js';

export interface Batch {
  /** The sender's member id. */
  readonly sender: string;
  /** The sequence number, from 1. A batch that only acknowledges has 0. */
  readonly number: number;
  /** The number of the last batch that the sender has read from the recipient. */
  readonly ack: number;
  /** The sender's view of the membership table. */
  readonly view: number;
  /** The sender's clock as the batch left. The times in its frames are by the same clock. */
  readonly sentAt: number;
  /** Whether the body goes on in the next batch. */
  readonly continues: boolean;
  /** Packed frames, or a part of them. */
  readonly body: Buffer;
}

const BATCH = record({
  sender: text,
  number: count,
  ack: count,
  view: count,
  sentAt: finite,
  continues: boolean,
  body: bytes,
});

/** The most that a batch takes besides its sender's id and its body: four numbers of 9 bytes, and 10 bytes of markers. */
const MAX_OVERHEAD_BYTES = 46;

export function maxBodyBytes(sender: string, maxBatchBytes: number): number {
  return maxBatchBytes - MAX_OVERHEAD_BYTES - sender.length;
}

export function packBatch(batch: Batch): Buffer {
  return pack(BATCH.write(batch, [WIRE_VERSION]));
}

/** @throws if the bytes are not a batch of this wire version */
export function unpackBatch(packed: Uint8Array): Batch {
  const node = unpackInPlace(packed);
  if (!Array.isArray(node) || typeof node[0] !== 'number') throw new Error('it is not a batch');
  if (node[0] !== WIRE_VERSION) throw new Error(`it has wire version ${node[0]}, and this member has ${WIRE_VERSION}`);
  return BATCH.read(node, 1);
}
