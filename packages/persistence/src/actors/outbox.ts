/** Turns reminders and reliable deliveries into outbox changes, which commit together with the sender's write. */

import { describeStream, type MessageBody, type MessageChange, type Stream } from '../store/store.js';
import { type MessageData, reminderLane, senderLane } from '../store/stored-message.js';
import { decodeValue, encodeValue } from '../store/value-codec.js';
import { unreadableError } from './versioning.js';

export type Repeat = 'never' | 'fixed-delay' | 'fixed-rate';

/** An outbox change that waits for a commit. It is called with that commit's time. */
export type OutboxEntry = (time: number) => MessageChange;

export interface Call {
  readonly method: string;
  readonly args: readonly unknown[];
}

/** Each sender has its own lane, which keeps its messages in order. */
export function delivery(from: Stream, to: Stream, { method, args }: Call): OutboxEntry {
  const [lane, fullLane] = senderLane(from);
  const data = encodeValue(
    { args, ...fullLane } satisfies MessageData,
    `${method}() for ${describeStream(to)}: message`,
  );
  return (due) => ({ kind: 'add', to, lane, message: { due, method, data } });
}

export function reminder(to: Stream, key: string, now: number, ms: number, repeat: Repeat, call: Call): OutboxEntry {
  const { method, args } = call;
  const [lane, fullLane] = reminderLane(key);
  const repeats = { never: {}, 'fixed-delay': { every: ms }, 'fixed-rate': { every: ms, from: now } }[repeat];
  const data = encodeValue(
    { args, ...repeats, ...fullLane } satisfies MessageData,
    `${method}() for ${describeStream(to)}: reminder`,
  );
  return () => ({ kind: 'add', to, lane, message: { due: Math.ceil(now + ms), method, data } });
}

export function cancellation(key: string): OutboxEntry {
  return () => ({ kind: 'clear', lane: reminderLane(key)[0] });
}

/** Returns a stored message's arguments, and the outbox entry that removes it and schedules any repetition. */
export function openStoredMessage(
  to: Stream,
  number: number,
  method: string,
  body: MessageBody,
): [unknown[], OutboxEntry] {
  const { args, every, from } = decodeMessage(to, method, body.data);
  const removal = { kind: 'remove', lane: body.lane, number } as const;
  if (every === undefined) return [[...args], () => removal];
  const next = (time: number): number => time + every - (from === undefined ? 0 : (time - from) % every);
  return [[...args], (time) => ({ ...removal, repeatAt: Math.ceil(next(time)) })];
}

function decodeMessage(to: Stream, method: string, data: string): MessageData {
  try {
    return decodeValue(data) as MessageData;
  } catch (cause) {
    throw unreadableError(`The stored ${method}() for ${describeStream(to)}`, cause);
  }
}
