/**
 * What the actor layer puts in a frame. The payload, a list of values, follows the head.
 *
 *   byte 0   the link's
 *   byte 4   kind (8 bits), method id (14 bits), the index of the recipient's stem (9 bits)
 *   byte 8   the recipient's creator
 *   byte 12  ask id
 *   byte 16  the recipient's serial, a float64
 *
 * Names and paths are not repeated. The sender announces a method's name once for each link, and the stem of a path
 * whenever it is not in a small table that both ends keep alike.
 */
import { type Address, stemHash, type ThreadId } from '../actor/address.js';

export const KIND_OFFSET = 4;
export const CREATOR_OFFSET = 8;
export const ASK_ID_OFFSET = 12;
export const SERIAL_OFFSET = 16;

export const KIND_MASK = 0xff;
export const METHOD_SHIFT = 8;
export const METHOD_MASK = 0x3fff;
export const STEM_SHIFT = 22;
/** A guess at how many families and named actors one thread talks to at a time on another. A miss costs one frame. */
export const STEMS = 512;

/** The arguments. */
export const MESSAGE = 0;
/** The reply. */
export const RESOLVE = 1;
/** The error. */
export const REJECT = 2;
export const CANCEL = 3;
/** The name behind the method id. */
export const NAME = 4;
/** The stem behind the index. */
export const STEM = 5;
/** The terms of the next `MESSAGE`. */
export const TERMS = 6;
/** One item of a stream. */
export const ITEM = 7;
/** How many more items a stream may send. */
export const CREDIT = 8;
/** A `PedigreeRecord`, for every `CREATE` until the next. */
export const PEDIGREE = 9;
/** The payload of the control frame that follows. It goes apart, since it may have to wait for a class to load. */
export const PAYLOAD = 10;
/** Asks when an ask last made progress; and the answer, a time. */
export const INQUIRY = 11;
export const PROGRESS = 12;
// Control frames.
/** The arguments. In place of a method id it has the flags below. */
export const CREATE = 13;
export const SIGNAL = 14;
export const NOTE = 15;
/** The two notes that every stop sends, which need nothing but the head. */
export const STOPPING = 16;
export const TERMINATED = 17;

export const NAMED = 1;
export const REBORN = 2;
export const AFRESH = 4;

export type PedigreeRecord = [
  parentCreator: ThreadId,
  parentSerial: number,
  parentStem: string,
  /** Undefined if it is the last one's, which saves sending a long URL. */
  classKey: string | undefined,
  dispatcherIndex: number,
  /** Undefined for the dispatcher's. */
  mailboxId: string | undefined,
  queue: SharedArrayBuffer | undefined,
  ...lineage: number[],
];

export function stemIndex({ stem }: Address): number {
  return stemHash(stem) & (STEMS - 1);
}
