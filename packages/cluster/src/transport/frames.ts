/**
 * What a batch holds. A frame is a kind (u8), an ask's id or 0 (u32), a length (u32), and a list of values in the codec's
 * encoding. A ref is the stem of its foreign address, and a class is named by its `typeName`.
 */
import {
  FIND_CHILD,
  type Method,
  methodNamed,
  PASSIVATE,
  READY,
  STOP_IN_TURN,
  Terms,
  UNNUMBERED,
} from '@corecast/core/remote';

export const ASK_ID_OFFSET = 1;
export const LENGTH_OFFSET = 5;
export const HEAD_BYTES = 9;

/** The recipient's stem and the method, for every `MESSAGE` until the next. */
export const TARGET = 0;
/** The terms of the `MESSAGE` that follows. */
export const TERMS = 1;
/** The arguments. */
export const MESSAGE = 2;
export const RESOLVE = 3;
export const REJECT = 4;
export const ITEM = 5;
/** How many more items a stream may send. */
export const CREDIT = 6;
export const CANCEL = 7;
/** The values of the `NOTICE` that follows. They go apart, since the recipient may lack one of their classes. */
export const PAYLOAD = 8;
/** One of `Notices`: its name, and then its fields. */
export const NOTICE = 9;
/** Asks how an ask gets on. It goes only to a member whose entry in the roster has `answersInquiries`. */
export const INQUIRY = 10;
/** How many milliseconds ago, at the least, the ask last made progress. A later one says it more exactly. */
export const PROGRESS = 11;

/** What members say to each other besides messages, with the type of each field. A later release may append fields. */
const NOTICES = {
  // Of an actor, by its stem. The payload of `ended` is the cause.
  watch: ['string'],
  stop: ['string'],
  ended: ['string'],
  // Of a child on another member, by its deputy's stem. See `remoting/remote-child-proxy.ts`.
  spawn: ['string', 'string', 'string', 'string', 'string', 'boolean'],
  signal: ['string', 'string', 'string', 'number'],
  spawned: ['string'],
  refused: ['string'],
  leaving: ['string'],
  failed: ['string', 'number', 'optional'],
  terminated: ['string'],
  // A service's name, with the ref as the payload; and a topic, with the event.
  register: ['string'],
  deregister: ['string'],
  event: ['string'],
} as const;

/** An `optional` field is one that older members do not send. Its reader checks it. */
interface FieldTypes {
  string: string;
  number: number;
  boolean: boolean;
  optional: unknown;
}

type Fields<TypeRegistry> = {
  -readonly [I in keyof TypeRegistry]: FieldTypes[TypeRegistry[I] & keyof FieldTypes];
};

export type Notice = {
  [Name in keyof typeof NOTICES]: [Name, ...Fields<(typeof NOTICES)[Name]>];
}[keyof typeof NOTICES];

export type NoticeOf<Name> = Extract<Notice, [Name, ...unknown[]]>;

export function readNotice(values: unknown[]): Notice {
  const [name, ...fields] = values;
  const types: readonly string[] | undefined =
    typeof name === 'string' && Object.hasOwn(NOTICES, name) ? NOTICES[name as Notice[0]] : undefined;
  if (types === undefined || types.some((type, index) => type !== 'optional' && typeof fields[index] !== type)) {
    throw new Error('a notice is unknown or ill-formed');
  }
  return values as Notice;
}

/** The only ones of corecast's own that another member can send. They go by their index, which no name can be. */
const REQUESTS: readonly Method[] = [READY, STOP_IN_TURN, FIND_CHILD, PASSIVATE];
/** A numbered name is kept for ever. */
const MAX_NUMBERED_LENGTH = 256;

export function writeMethod(method: Method): string | number {
  return REQUESTS.includes(method) ? REQUESTS.indexOf(method) : method.name;
}

export function readMethod(written: unknown): Method {
  if (typeof written === 'string' && written.length > MAX_NUMBERED_LENGTH) return { id: UNNUMBERED, name: written };
  const method = typeof written === 'string' ? methodNamed(written) : typeof written === 'number' && REQUESTS[written];
  if (!method) throw new Error('a method is ill-formed');
  return method;
}

/** What a message carries of the context that it was sent in. */
export interface Context {
  readonly sender: string | undefined;
  readonly cause: string | undefined;
  readonly hops: number;
  readonly trace: string | undefined;
}

/** Undefined if they are only a sample's, which is timed on this member. A ttl and a deadline go as the time left. */
export function writeTerms(terms: Terms, awaited: boolean, now: number): unknown[] | undefined {
  const { priority, expiresAt, window, hashKey, postmark, windowBytes, timeoutMs } = terms;
  // A broadcast's copy is still wanted after its deadline, which the other member would not know.
  const deadline = terms.broadcast ? Infinity : terms.deadline;
  const push = terms.push && awaited;
  const list = [priority, expiresAt - now, push, window, hashKey];
  const context = postmark?.hops === undefined ? undefined : postmark;
  const limited = windowBytes !== Infinity || deadline !== Infinity;
  if (context !== undefined || limited) {
    const traced = [...list, context?.hops, context?.sender, context?.cause, context?.trace];
    return limited ? [...traced, [windowBytes, timeoutMs, deadline - now]] : traced;
  }
  return priority === 0 && expiresAt === Infinity && !push && window === 0 && hashKey === undefined ? undefined : list;
}

export function readTerms(values: unknown[], now: number): [Terms, Context | undefined] {
  const [priority, ttl, push, window, hashKey, hops, sender, cause, trace, limits] = values;
  const [windowBytes = Infinity, timeoutMs = Infinity, leftMs = Infinity] = Array.isArray(limits) ? limits : [];
  const sound =
    Number.isFinite(priority) &&
    [ttl, leftMs].every((ms) => typeof ms === 'number' && !Number.isNaN(ms)) &&
    [windowBytes, timeoutMs].every((limit) => typeof limit === 'number' && limit >= 0) &&
    typeof push === 'boolean' &&
    !(push && window !== 0) &&
    [window, hops ?? 0].every((count) => Number.isSafeInteger(count) && (count as number) >= 0) &&
    [hashKey, sender, cause, trace].every((text) => text === undefined || typeof text === 'string');
  if (!sound) throw new Error("a message's terms are ill-formed");
  const terms = Object.assign(new Terms(), { priority, expiresAt: now + (ttl as number), push, window, hashKey });
  Object.assign(terms, { windowBytes, timeoutMs, deadline: now + leftMs });
  return [terms, typeof hops === 'number' ? ({ sender, cause, hops, trace } as Context) : undefined];
}
