/** Turns what the codec throws into errors that name the actor, the method and the field. */
import { formatFieldPath, Unsendable } from '@corecast/wire';
import { SerializationError } from '../base/errors.js';
import type { Envelope } from '../protocol/envelope.js';

/** @param values what the sender calls the values: `args`, or the name of a single one, such as `reply` */
export function sendRefusal(what: string, values: 'args' | 'reply' | 'event', error: unknown): unknown {
  if (!(error instanceof Unsendable)) return error;
  const field = values + formatFieldPath(values === 'args' ? error.path : error.path.slice(1));
  const options = 'cause' in error ? { cause: error.cause } : undefined;
  return new SerializationError(`${what}: ${field}: ${error.reason}`, options);
}

export function messageRefusal({ to, method }: Pick<Envelope, 'to' | 'method'>, error: unknown): unknown {
  return sendRefusal(`Cannot send ${method.name}() to ${to.path}`, 'args', error);
}

export function replyRefusal({ to, method }: Envelope, error: unknown): unknown {
  return sendRefusal(`${to.path} cannot send its reply to ${method.name}()`, 'reply', error);
}
