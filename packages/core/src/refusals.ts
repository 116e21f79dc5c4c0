/** Turns what the codec throws into errors that name actor, method and field. */
import { type Codec, Deferred, formatFieldPath, type Source, Unsendable } from '@corecast/wire';
import type { Address } from './actor/address.js';
import { SerializationError } from './errors.js';

/** @param values what the values are to the sender: `args`, or the name of a single one such as `reply` */
export function refusal(what: string, values: 'args' | 'reply' | 'event', error: unknown): unknown {
  if (!(error instanceof Unsendable)) return error;
  const field = values + formatFieldPath(values === 'args' ? error.path : error.path.slice(1));
  const options = 'cause' in error ? { cause: error.cause } : undefined;
  return new SerializationError(`${what}: ${field}: ${error.reason}`, options);
}

export function messageRefusal(to: Address, method: string, error: unknown): unknown {
  return refusal(`Cannot send ${method}() to ${to.path}`, 'args', error);
}

export function replyRefusal(from: Address, method: string, error: unknown): unknown {
  return refusal(`${from.path} cannot send its reply to ${method}()`, 'reply', error);
}

/** A failure comes back as a `Deferred` that rejects, so that it has one path with a class that fails to load. */
export function decode(
  codec: Codec,
  source: Source,
  offset: number,
  attachments?: readonly unknown[],
): unknown[] | Deferred {
  try {
    return codec.decode(source, offset, attachments);
  } catch (error) {
    return new Deferred(Promise.reject(error));
  }
}
