/** Turns what the codec throws into errors that name the actor, the method and the field. */
import { formatFieldPath, Unsendable } from '@corecast/wire';
import { SerializationError } from '../base/errors.js';
import type { Envelope } from '../protocol/envelope.js';

/** @param values what the sender calls the values: `args`, or the name of a single one, such as `reply` */
export function sendRefusal(what: string, values: 'args' | 'reply' | 'event' | 'value', error: unknown): unknown {
  if (!(error instanceof Unsendable)) return error;
  const field = values + formatFieldPath(values === 'args' ? error.path : error.path.slice(1));
  const options = 'cause' in error ? { cause: error.cause } : undefined;
  return new SerializationError(`${what}: ${field}: ${error.reason}`, options);
}

type Message = Pick<Envelope, 'to' | 'method'> & Partial<Pick<Envelope, 'headers'>>;

export function messageRefusal({ to, method, headers }: Message, error: unknown): unknown {
  const refusal = headers?.batch ? withoutLists(error, 1) : error;
  return sendRefusal(`Cannot send ${method.name}() to ${to.path}`, 'args', refusal);
}

export function replyRefusal({ to, method, headers }: Envelope, error: unknown): unknown {
  const refusal = headers?.batch ? withoutLists(error, 2) : error;
  return sendRefusal(`${to.path} cannot send its reply to ${method.name}()`, 'reply', refusal);
}

/** The program does not know of the lists that a batch puts around its first value, so the path leaves them out. */
function withoutLists(error: unknown, lists: number): unknown {
  if (!(error instanceof Unsendable) || error.path[0] !== 0) return error;
  return Unsendable.at([0, ...error.path.slice(1 + lists)], error);
}
