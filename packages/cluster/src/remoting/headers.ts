/** Converts a message's method and headers to the form that they have between members, and back. */
import {
  FIND_CHILD,
  MessageHeaders,
  type Method,
  methodNamed,
  PASSIVATE,
  PING,
  READY,
  STOP_IN_TURN,
  UNNUMBERED,
} from '@corecast/core/internal';
import type { WireHeaders } from '../transport/frames.js';

/** The only system methods that another member can call. They travel as their index, which no method's name can be. */
const SYSTEM_METHODS: readonly Method[] = [READY, STOP_IN_TURN, FIND_CHILD, PASSIVATE, PING];
/** Longer names get no method id, since a name that has one is kept for ever. */
const MAX_NUMBERED_LENGTH = 256;

export function writeMethod(method: Method): string | number {
  return method.isSystem ? SYSTEM_METHODS.indexOf(method) : method.name;
}

/** @throws if the number is not that of a system method */
export function readMethod(written: string | number): Method {
  if (typeof written === 'string' && written.length > MAX_NUMBERED_LENGTH) {
    return { id: UNNUMBERED, name: written, key: `.${written}`, isSystem: false };
  }
  const method = typeof written === 'string' ? methodNamed(written) : SYSTEM_METHODS[written];
  if (method === undefined) throw new Error('a method is unknown');
  return method;
}

/** Returns undefined if the other member needs none of them. A sample is timed on this member only. */
export function writeHeaders(headers: MessageHeaders): WireHeaders | undefined {
  const { priority, expiresAt, push, window, windowBytes, hashKey, progress, contextValues } = headers;
  // A broadcast's copy is still wanted after its deadline, which the other member would not know.
  const { deadline, timeoutMs } = headers.broadcast ? { deadline: Infinity, timeoutMs: Infinity } : headers;
  const trace = headers.trace?.hops === undefined ? undefined : { ...headers.trace, hops: headers.trace.hops };
  const hasTimes = expiresAt !== Infinity || deadline !== Infinity;
  const hasOptions = priority !== 0 || push || window !== 0 || hashKey !== undefined;
  if (!hasTimes && !hasOptions && !progress && trace === undefined && contextValues === undefined) return undefined;
  return {
    priority,
    expiresAt,
    deadline,
    timeoutMs,
    push,
    window,
    windowBytes,
    hashKey,
    trace,
    progress,
    contextValues: contextValues && [...contextValues],
  };
}

/** @throws if they do not fit the message */
export function readHeaders(written: WireHeaders, awaited: boolean, clockOffset: number): MessageHeaders {
  const { priority, timeoutMs, push, window, windowBytes, hashKey } = written;
  if (push && window > 0) throw new Error('a message is both a push and a stream');
  if (!awaited && (push || window > 0)) throw new Error('a push or a stream has no ask id');
  const headers = Object.assign(new MessageHeaders(), { priority, timeoutMs, push, window, windowBytes, hashKey });
  if ((written.contextValues?.length ?? 0) % 2 === 1) throw new Error('a context key has no value');
  headers.contextValues = written.contextValues;
  headers.progress = written.progress === true && awaited && !push && window === 0;
  headers.expiresAt = written.expiresAt + clockOffset;
  headers.deadline = written.deadline + clockOffset;
  return headers;
}
