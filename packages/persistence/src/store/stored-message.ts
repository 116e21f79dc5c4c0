/** What the columns of a stored reminder or reliable message mean. */
import { storedKey } from './schema.js';
import { allPages, type ListedMessage, type MessageBody, type MessageQuery, type Store, type Stream } from './store.js';
import { decodeValue } from './value-codec.js';

/** The `data` column. */
export interface MessageData {
  readonly args: readonly unknown[];
  /** The period of a repeating reminder, in milliseconds. */
  readonly every?: number;
  /** For a fixed-rate reminder, the time from which its periods count. */
  readonly from?: number;
  /** The lane's name, if its key is a hash. Format 1 did not store it. */
  readonly lane?: string;
}

const SENDER_PREFIX = 'from ';
const REMINDER_PREFIX = 'reminder ';

type Lane = [key: string, data: Pick<MessageData, 'lane'>];

export function senderLane({ type, id }: Stream): Lane {
  return laneNamed(SENDER_PREFIX + JSON.stringify([type, id]));
}

export function reminderLane(key: string): Lane {
  return laneNamed(REMINDER_PREFIX + key);
}

function laneNamed(name: string): Lane {
  const key = storedKey(name);
  return [key, key === name ? {} : { lane: name }];
}

export interface Origin {
  /** The key, if the message is a reminder. */
  readonly reminder?: string;
  /** The sender's `typeName` and id, if the message is a reliable one. */
  readonly sender?: Stream;
}

export function hasSender(body: MessageBody): boolean {
  return laneNameOf(body).startsWith(SENDER_PREFIX);
}

function laneNameOf({ lane, data }: MessageBody): string {
  return lane.startsWith('#') ? (decodeIfPossible(data)?.lane ?? '') : lane;
}

function originOf(body: MessageBody): Origin {
  const name = laneNameOf(body);
  if (name.startsWith(REMINDER_PREFIX)) return { reminder: name.slice(REMINDER_PREFIX.length) };
  if (!name.startsWith(SENDER_PREFIX)) return {};
  const [type, id] = JSON.parse(name.slice(SENDER_PREFIX.length));
  return { sender: { type, id } };
}

export const MESSAGE_STATES = ['waiting', 'due', 'parked'] as const;

export interface MessageDescription extends Origin {
  /** Identifies the message in the log and to the `corecast` command. */
  readonly number: number;
  /** The recipient's `typeName` and id. */
  readonly type: string;
  readonly id: string;
  readonly method: string;
  /** Undefined if they cannot be decoded. */
  readonly args: readonly unknown[] | undefined;
  readonly state: (typeof MESSAGE_STATES)[number];
  /** The time of the next attempt. Undefined if the message is parked, or behind an earlier one from its sender. */
  readonly due: Date | undefined;
  /** How many attempts have failed. */
  readonly attempts: number;
  readonly lastError: string | undefined;
}

export interface MessageFilter extends MessageQuery {
  readonly state?: MessageDescription['state'] | undefined;
}

export async function* describeMessages(
  store: Pick<Store, 'listMessages'>,
  { state, ...filter }: MessageFilter,
  now: number,
): AsyncGenerator<MessageDescription> {
  const query = { ...filter, failed: filter.failed || state === 'parked' };
  for await (const row of allPages<ListedMessage>((last) => store.listMessages(query, last?.number ?? 0))) {
    if (state === undefined || state === stateOf(row, now)) yield describe(row, now);
  }
}

function describe(row: ListedMessage, now: number): MessageDescription {
  const { number, type, id, method, attempts } = row;
  return {
    number,
    type,
    id,
    method,
    args: decodeIfPossible(row.data)?.args,
    ...originOf(row),
    state: stateOf(row, now),
    due: row.due === null ? undefined : new Date(row.due),
    attempts,
    lastError: row.lastError ?? undefined,
  };
}

function stateOf({ due, attempts }: ListedMessage, now: number): MessageDescription['state'] {
  if (due === null) return attempts > 0 ? 'parked' : 'waiting';
  return due <= now ? 'due' : 'waiting';
}

/** A damaged message must still be listed, so that it can be dropped. */
function decodeIfPossible(data: string): MessageData | undefined {
  try {
    return decodeValue(data) as MessageData;
  } catch {
    return undefined;
  }
}
