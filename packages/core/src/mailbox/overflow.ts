/** The rules that every queue of messages follows when it is full, or when a message has waited too long. */

import { AskTimeoutError, MailboxFullError } from '../base/errors.js';
import type { Envelope } from '../protocol/envelope.js';
import type { Reporter } from '../protocol/reporter.js';

const HIGH_WATER = 0.7;

export function highWaterMark(capacity: number): number {
  return Math.ceil(capacity * HIGH_WATER - 1e-9);
}

export function fullError({ to, method }: Envelope, why: string): MailboxFullError {
  return new MailboxFullError(`${to.path} has no room for ${method.name}(): ${why}`);
}

/** System messages, and those that an actor sends itself, are never dropped and take no room. */
export function isExempt({ method, self }: Envelope): boolean {
  return method.isSystem || self !== undefined;
}

export function dropAsFull(reporter: Reporter, envelope: Envelope, why: string): void {
  reporter.deadLetter(envelope, 'mailbox-full', envelope.awaited && fullError(envelope, why));
}

export function expiredError({ to, method }: Envelope): AskTimeoutError {
  return new AskTimeoutError(`${to.path} did not get to ${method.name}() within its ttl`);
}
