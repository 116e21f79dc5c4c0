/** Reminders and deliveries, as changes to the store's messages. */
import { type MessageBody, type MessageChange, nameOf, type Stream } from '../store/store.js';
import { storedKey } from '../store/stored-key.js';
import { decodeValue, encodeValue } from '../stored-value.js';
import { unreadable } from './versions.js';

/** What a stored message holds. */
interface Content {
  readonly args: readonly unknown[];
  /** For a reminder that repeats. */
  readonly every?: number;
  /** At a fixed rate: the time from which its periods count. */
  readonly from?: number;
}

export type Repeat = 'never' | 'fixed-delay' | 'fixed-rate';

/** A change that waits for a commit, and is given that commit's time. */
export type Post = (time: number) => MessageChange;

export interface Call {
  readonly method: string;
  readonly args: readonly unknown[];
}

/** One lane for each sender keeps its messages in order. */
export function delivery(from: Stream, to: Stream, { method, args }: Call): Post {
  const lane = storedKey(`from ${JSON.stringify([from.type, from.id])}`);
  const data = encodeValue({ args } satisfies Content, `${method}() for ${nameOf(to)}: message`);
  return (due) => ({ kind: 'post', to, lane, message: { due, method, data } });
}

export function reminder(to: Stream, key: string, now: number, ms: number, repeat: Repeat, call: Call): Post {
  const { method, args } = call;
  const repeats = { never: {}, 'fixed-delay': { every: ms }, 'fixed-rate': { every: ms, from: now } }[repeat];
  const data = encodeValue({ args, ...repeats } satisfies Content, `${method}() for ${nameOf(to)}: reminder`);
  return () => ({ kind: 'post', to, lane: laneOf(key), message: { due: Math.ceil(now + ms), method, data } });
}

export function cancellation(key: string): Post {
  return () => ({ kind: 'clear', lane: laneOf(key) });
}

/** A stored message's arguments, and what is to be committed when it has been handled. */
export function unpack(to: Stream, number: number, method: string, body: MessageBody): [unknown[], Post[]] {
  const { lane, data } = body;
  const { args, every, from } = read(to, method, data);
  const posts: Post[] = [() => ({ kind: 'remove', lane, number })];
  if (every !== undefined) {
    const next = (time: number): number => time + every - (from === undefined ? 0 : (time - from) % every);
    posts.push((time) => ({ kind: 'post', to, lane, message: { due: Math.ceil(next(time)), method, data } }));
  }
  return [[...args], posts];
}

function read(to: Stream, method: string, data: string): Content {
  try {
    return decodeValue(data) as Content;
  } catch (cause) {
    throw unreadable(`The stored ${method}() for ${nameOf(to)}`, cause);
  }
}

function laneOf(key: string): string {
  return storedKey(`reminder ${key}`);
}
