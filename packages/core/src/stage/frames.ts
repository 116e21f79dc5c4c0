/**
 * What the actor layer puts in a frame. The payload, a list of values, follows the head.
 *
 *   byte 0   the link's
 *   byte 4   kind (8 bits), method id (24 bits)
 *   byte 8   the recipient's creator
 *   byte 12  ask id
 *   byte 16  the recipient's serial, a float64
 *
 * Names and paths are not repeated. The sender announces a method's name once for each link, and a path whenever it is
 * not in a small table that both ends keep alike.
 */
import type { ThreadId } from '../actor/address.js';

export const KIND_OFFSET = 4;
export const CREATOR_OFFSET = 8;
export const ASK_ID_OFFSET = 12;
export const SERIAL_OFFSET = 16;

export const KIND_BITS = 8;

/** The arguments. */
export const MESSAGE = 0;
/** The reply. */
export const RESOLVE = 1;
/** The error. */
export const REJECT = 2;
export const CANCEL = 3;
/** The name behind the method id. */
export const NAME = 4;
/** The path of the recipient. */
export const PATH = 5;
/** Spawn arguments, for the `CREATE` that follows. They go apart, since they may have to wait for a class to load. */
export const ARGS = 6;
/** Likewise the payload of the `CREATE`, `SIGNAL` or `NOTE` that follows. */
export const PAYLOAD = 7;
/** A `CreateRecord`. */
export const CREATE = 8;
export const SIGNAL = 9;
export const NOTE = 10;

/** The terms of the `MESSAGE` that follows. */
export const TERMS = 11;
/** One item of a stream. */
export const ITEM = 12;
/** How many more items a stream may send. */
export const CREDIT = 13;

export type CreateRecord = [
  parentCreator: ThreadId,
  parentSerial: number,
  parentPath: string,
  classKey: string,
  dispatcherIndex: number,
  /** Undefined for the dispatcher's. */
  mailboxId: string | undefined,
  queue: SharedArrayBuffer | undefined,
  reborn: boolean | 'afresh',
  ...lineage: number[],
];

/** A guess at how many actors one thread talks to at a time on another. A miss costs one more frame. */
export const PATH_TABLE_SIZE = 256;

export function pathIndex(creator: ThreadId, serial: number): number {
  return (serial + creator * 61) & (PATH_TABLE_SIZE - 1);
}
