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
/** The parent's creator, serial and path; the class's key; the dispatcher's index; if reborn; and the lineage. */
export const CREATE = 8;
export const SIGNAL = 9;
export const NOTE = 10;

export type CreateRecord = [ThreadId, number, string, string, number, boolean, ...number[]];

/** A guess at how many actors one thread talks to at a time on another. A miss costs one more frame. */
export const PATH_TABLE_SIZE = 256;

export function pathIndex(creator: ThreadId, serial: number): number {
  return (serial + creator * 61) & (PATH_TABLE_SIZE - 1);
}
