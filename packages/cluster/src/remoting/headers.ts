/** Converts a message's method and headers to the form that they have between members, and back. */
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
import type { WireHeaders } from '../transport/frames.js';

/** The only system methods that another member can call. They travel as their index, which no method's name can be. */
const SYSTEM_METHODS: readonly Method[] = [READY, STOP_IN_TURN, FIND_CHILD, PASSIVATE];
/** Longer names get no method id, since a name that has one is kept for ever. */
const MAX_NUMBERED_LENGTH = 256;

export function writeMethod(method: Method): string | number {
  return SYSTEM_METHODS.includes(method) ? SYSTEM_METHODS.indexOf(method) : method.name;
}

/** @throws if the number is not that of a system method */
export function readMethod(written: string | number): Method {
  if (typeof written === 'string' && written.length > MAX_NUMBERED_LENGTH) return { id: UNNUMBERED, name: written };
  const method = typeof written === 'string' ? methodNamed(written) : SYSTEM_METHODS[written];
  if (method === undefined) throw new Error('a method is unknown');
  return method;
}

/** Returns undefined if the other member needs none of them. A sample is timed on this member only. */
export function writeHeaders(terms: Terms, awaited: boolean): WireHeaders | undefined {
  const { priority, expiresAt, window, windowBytes, hashKey, postmark } = terms;
  // A broadcast's copy is still wanted after its deadline, which the other member would not know.
  const { deadline, timeoutMs } = terms.broadcast ? { deadline: Infinity, timeoutMs: Infinity } : terms;
  const push = terms.push && awaited;
  const context = postmark?.hops === undefined ? undefined : { ...postmark, hops: postmark.hops };
  const isPlain =
    priority === 0 &&
    Math.min(expiresAt, deadline) === Infinity &&
    !push &&
    window === 0 &&
    (hashKey ?? context) === undefined;
  return isPlain
    ? undefined
    : { priority, expiresAt, deadline, timeoutMs, push, window, windowBytes, hashKey, context };
}

/** @throws if they do not fit the message */
export function readHeaders(headers: WireHeaders, awaited: boolean, clockOffset: number): Terms {
  const { priority, timeoutMs, push, window, windowBytes, hashKey } = headers;
  if (push && window > 0) throw new Error('a message is both a push and a stream');
  if (!awaited && (push || window > 0)) throw new Error('a push or a stream has no ask id');
  const terms = Object.assign(new Terms(), { priority, timeoutMs, push, window, windowBytes, hashKey });
  terms.expiresAt = headers.expiresAt + clockOffset;
  terms.deadline = headers.deadline + clockOffset;
  return terms;
}
