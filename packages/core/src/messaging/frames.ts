/**
 * The frames on a link between two threads. A list of values follows the head.
 *
 *   byte 0   belongs to the ring
 *   byte 4   kind (8 bits), method id (14 bits), index of the recipient's base path (9 bits)
 *   byte 8   the recipient's creator
 *   byte 12  ask id
 *   byte 16  the recipient's serial, a float64
 *
 * Names and paths are not repeated. The sender announces a method once for each link, and a base path whenever it is not
 * in a small table that both ends keep alike.
 */
import { type Address, basePathHash, type ThreadId } from '../protocol/address.js';
import type { ExtensionData } from '../protocol/extension-data.js';
import type { ActorSource, CallRules } from '../protocol/props.js';

export const KIND_OFFSET = 4;
export const CREATOR_OFFSET = 8;
export const ASK_ID_OFFSET = 12;
export const SERIAL_OFFSET = 16;

export const KIND_MASK = 0xff;
export const METHOD_SHIFT = 8;
const METHOD_MASK = 0x3fff;
export const PATH_SHIFT = 22;

/** A guess at how many paths one thread sends to at a time on another. A miss costs one frame. */
export const PATHS = 512;

// Each kind is described by its values.

/** The arguments. */
export const MESSAGE = 0;
/** The reply. These three are in the order of `REPLY_KINDS`. */
export const RESULT = 1;
export const ERROR = 2;
export const ITEM = 3;
export const CANCEL = 4;
/** How many more items a stream may send. */
export const CREDIT = 5;
/** Asks when an ask last made progress. `PROGRESS` answers with the time. */
export const INQUIRY = 6;
export const PROGRESS = 7;
/** The key of the method that has this id. */
export const METHOD = 8;
/** The base path that has this index. */
export const PATH = 9;
/** The headers of the next `MESSAGE`. */
export const HEADERS = 10;
/** A `PropsRecord`, for every `CREATE` until the next. */
export const PROPS = 11;
/** The payload of the control frame that follows. It goes apart, since it may have to wait for a class to load. */
export const PAYLOAD = 12;
/** The topic of every `EVENT` until the next. */
export const TOPIC = 13;

// Control frames.

/** The constructor's arguments. In place of a method id it has the flags below. */
export const CREATE = 14;
export const SIGNAL = 15;
export const CONTROL = 16;
/** The two control messages that every stop sends. They need nothing but the head. */
export const STOPPING = 17;
export const TERMINATED = 18;
/** The event. */
export const EVENT = 19;

export const NAMED = 1;
export const RESTARTED = 2;
export const REPLACEMENT = 4;

export const REPLY_KINDS = ['result', 'error', 'item'] as const;

export type PropsRecord = [
  parentCreator: ThreadId,
  parentSerial: number,
  parentBasePath: string,
  /** Undefined if it is that of the last record, which saves sending a long URL. */
  source: ActorSource | undefined,
  dispatcherIndex: number,
  /** Undefined for the dispatcher's mailbox. */
  mailboxId: string | undefined,
  /** Undefined for an ordinary actor's. */
  calls: CallRules | undefined,
  createdBy: ExtensionData | undefined,
  ...ancestorSlots: number[],
];

export function methodIdIn(word: number): number {
  return (word >> METHOD_SHIFT) & METHOD_MASK;
}

export function pathIndexOf({ basePath }: Address): number {
  return basePathHash(basePath) & (PATHS - 1);
}
