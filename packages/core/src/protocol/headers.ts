import type { ContextValues } from '../base/context-values.js';
import type { ThreadId } from './address.js';

/** What a message carries if it is sampled, traced or recorded. */
export interface TraceHeader {
  /** By the system's clock. */
  readonly sentAt: number;
  /** How many messages it stands for as a sample. */
  readonly weight: number;
  /** The sending thread and a count of its traced messages, which together are the message's id. */
  readonly thread: ThreadId;
  readonly number: number;
  /** The path of the sending actor. */
  readonly sender: string | undefined;
  /** The id of the message whose handler sent this one. */
  readonly cause: string | undefined;
  /** How many messages have led to this one, itself included. */
  readonly hops: number | undefined;
  /** The OpenTelemetry context, as text. */
  readonly context: string | undefined;
}

/** The options that travel with a message. Most messages have none. */
export class MessageHeaders {
  priority = 0;
  /** When its `ttl` ends, by the system's clock. */
  expiresAt = Infinity;
  /** The ask's own `timeout`, and when that ends by the system's clock. */
  timeoutMs = Infinity;
  deadline = Infinity;
  /** Whether it is answered as soon as a mailbox has taken it. */
  push = false;
  /** For a stream: how many items the consumer can take at first. */
  window = 0;
  /** For a stream: no further item is produced while the unread ones take this much. */
  windowBytes = Infinity;
  /** Whether it is one of several copies, of which only the first answer counts. */
  broadcast = false;
  /** Whether its route counts it as waiting until an actor begins on it. */
  counted = false;
  /** Whether a map has sent it. It then waits for room in a full queue, and makes no dead letter if it is given up. */
  mapped = false;
  /** Whether its first argument is a list of inputs. See `batch.ts`. */
  batch = false;
  /** Whether the asker has an `onProgress`. */
  progress = false;
  hashKey: string | undefined;
  /** The values that context keys had where it was sent. */
  contextValues: ContextValues | undefined;
  trace: TraceHeader | undefined;

  copyWith(changes: Partial<MessageHeaders>): MessageHeaders {
    return Object.assign(new MessageHeaders(), this, changes);
  }

  /** The headers as flat values for the codec. A timeout and context values are the commonest, and come first. */
  toList(): unknown[] {
    const { timeoutMs, deadline, priority, expiresAt, push, window, windowBytes, counted, hashKey, broadcast } = this;
    const hasFlags = push || counted || broadcast || this.mapped || this.progress;
    const hasOptions = priority !== 0 || expiresAt !== Infinity || window !== 0 || hashKey !== undefined;
    const list: unknown[] = [timeoutMs, deadline, this.contextValues];
    if (!hasFlags && !hasOptions && this.trace === undefined) return list;
    list.push(priority, expiresAt, push, window, windowBytes, counted, hashKey, broadcast);
    list.push(this.mapped, this.batch, this.progress);
    if (this.trace === undefined) return list;
    const { sentAt, weight, thread, number, sender, cause, hops, context } = this.trace;
    return [...list, sentAt, weight, thread, number, sender, cause, hops, context];
  }

  /** It reads by index, since destructuring an array takes microseconds in code that runs too seldom to be optimised. */
  static fromList(list: readonly unknown[]): MessageHeaders {
    const headers = new MessageHeaders();
    headers.timeoutMs = list[0] as number;
    headers.deadline = list[1] as number;
    headers.contextValues = list[2] as ContextValues | undefined;
    if (list.length === 3) return headers;
    headers.priority = list[3] as number;
    headers.expiresAt = list[4] as number;
    headers.push = list[5] as boolean;
    headers.window = list[6] as number;
    headers.windowBytes = list[7] as number;
    headers.counted = list[8] as boolean;
    headers.hashKey = list[9] as string | undefined;
    headers.broadcast = list[10] as boolean;
    headers.mapped = list[11] as boolean;
    headers.batch = list[12] as boolean;
    headers.progress = list[13] as boolean;
    const { 14: sentAt, 15: weight, 16: thread, 17: number, 18: sender, 19: cause, 20: hops, 21: context } = list;
    if (sentAt !== undefined)
      headers.trace = { sentAt, weight, thread, number, sender, cause, hops, context } as TraceHeader;
    return headers;
  }
}
