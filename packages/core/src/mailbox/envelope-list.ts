/**
 * Messages in the order of their arrival. The envelopes are linked in a circle, and the list is its newest envelope, whose
 * `next` is the oldest. So a list allocates nothing, and costs an idle actor one field.
 *
 * In a backlog, a plain tell is *packed*: its parts go into an array on the envelope before it,
 * and it gets a new envelope when it is next. A backlog is then a few arrays, which the garbage collector copies quickly and
 * the processor reads in order.
 */
import { Envelope, NO_ASK, type PackedTells } from '../protocol/envelope.js';
import type { Method } from '../protocol/method.js';

export type EnvelopeList = Envelope | undefined;

/** A pack keeps its length until its last tell has left, so a queue that never empties must begin new ones. */
const MAX_PARTS = 1024;
const MAX_PACKED_ARGS = 8;

export function append(list: EnvelopeList, envelope: Envelope): Envelope {
  envelope.next = envelope;
  return concat(list, envelope);
}

export function concat(older: EnvelopeList, newer: Envelope): Envelope {
  if (older === undefined) return newer;
  const oldest = older.next;
  older.next = newer.next;
  newer.next = oldest;
  return newer;
}

export function oldestIn(list: Envelope): Envelope {
  return list.next!;
}

export function withoutOldest(list: Envelope): EnvelopeList {
  const oldest = oldestIn(list);
  const newest = oldest.packed === undefined ? list : unpackNext(list, oldest);
  newest.next = oldest.next;
  oldest.next = undefined;
  return oldest === newest ? undefined : newest;
}

export function lengthOf(list: EnvelopeList): number {
  if (list === undefined) return 0;
  let length = 0;
  let envelope = list;
  do {
    length += 1 + (envelope.packed?.count ?? 0);
    envelope = envelope.next!;
  } while (envelope !== list);
  return length;
}

/** Like `append`, but it packs the message if it can. That costs more than an envelope does in a short list. */
export function appendPacked(list: EnvelopeList, envelope: Envelope): Envelope {
  return list !== undefined && isPlainTell(envelope) && pack(list, envelope) ? list : append(list, envelope);
}

function pack(newest: Envelope, envelope: Envelope): boolean {
  const { to, account, args } = envelope;
  newest.packed ??= { to, account, parts: [], start: 0, count: 0 };
  const { packed } = newest;
  const { parts } = packed;
  if (parts.length >= MAX_PARTS || account !== packed.account || !to.equals(packed.to)) return false;
  parts.push(envelope.method, envelope.argsBytes, args.length);
  for (let i = 0; i < args.length; i++) parts.push(args[i]);
  packed.count++;
  return true;
}

/** Nothing else refers to such an envelope, and it holds no more than a pack keeps. */
function isPlainTell(envelope: Envelope): boolean {
  const { askId, headers, self, status, since, method, args } = envelope;
  if (askId !== NO_ASK || headers !== undefined || self !== undefined || since !== undefined) return false;
  return status === 'queued' && envelope.isComplete && !method.isSystem && args.length <= MAX_PACKED_ARGS;
}

/** Links the first of the envelope's packed tells after it. Returns the list's newest envelope. */
function unpackNext(list: Envelope, envelope: Envelope): Envelope {
  const packed = envelope.packed!;
  const next = takeFirst(packed);
  envelope.packed = undefined;
  if (packed.count > 0) next.packed = packed;
  next.next = envelope.next;
  envelope.next = next;
  return envelope === list ? next : list;
}

function takeFirst(packed: PackedTells): Envelope {
  const { parts, start } = packed;
  const args = new Array<unknown>(parts[start + 2] as number);
  for (let i = 0; i < args.length; i++) {
    args[i] = parts[start + 3 + i];
    parts[start + 3 + i] = undefined;
  }
  const envelope = new Envelope(packed.to, parts[start] as Method, args);
  envelope.argsBytes = parts[start + 1] as number;
  envelope.account = packed.account;
  packed.start += 3 + args.length;
  packed.count--;
  return envelope;
}
