import type { Address } from './address.js';
import type { LogLevel } from './control.js';
import type { Envelope } from './envelope.js';
import type { ActorMetrics } from './props.js';

export type DeadLetterReason =
  | 'stopped'
  | 'unknown-method'
  | 'asker-gave-up'
  | 'undecodable'
  | 'mailbox-full'
  | 'stash-full'
  | 'expired'
  | 'rejected'
  | 'restarted'
  | 'no-routee'
  | 'hop-limit'
  | 'member-lost'
  | 'no-host';

/** Sends what goes wrong to the log and the event stream. */
export interface Reporter {
  log(level: LogLevel, fields: object, message: string): void;
  wants(level: LogLevel): boolean;
  /** Writes one of the program's lines, which is never summarised. */
  write(level: LogLevel, fields: object, message: string): void;
  /** Also rejects the ask, with `error`. */
  deadLetter(envelope: Envelope, reason: DeadLetterReason, error?: unknown): void;
  /** A dead letter for an actor that has stopped. `cause` is the failure that stopped it, if any. */
  undeliverable(envelope: Envelope, cause: unknown): void;
  /** A handler has thrown a `Rejection`. That is a dead letter if no asker will get it. */
  rejection(envelope: Envelope, error: unknown): void;
  highWater(actor: Address, size: number, capacity: number): void;
  failure(actor: ReportedActor, error: unknown, method?: string): void;
}

export interface ReportedActor {
  readonly address: Address;
  readonly metrics: ActorMetrics;
}
