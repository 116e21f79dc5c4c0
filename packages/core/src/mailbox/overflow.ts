/** The rules that every queue of messages follows when it is full. */
import type { Envelope } from '../actor/envelope.js';
import { isSystemMethod } from '../actor/method.js';
import { MailboxFullError } from '../errors.js';

const HIGH_WATER = 0.7;

export function highWaterMark(capacity: number): number {
  return Math.ceil(capacity * HIGH_WATER - 1e-9);
}

export function fullError({ to, method }: Pick<Envelope, 'to' | 'method'>, what: string): MailboxFullError {
  return new MailboxFullError(`${to.path} has no room for ${method.name}(): ${what}`);
}

/** Whether it is corecast's own or the actor's own, and so is never dropped. */
export function isExempt({ method, terms }: Envelope): boolean {
  return isSystemMethod(method) || terms?.errand !== undefined;
}
