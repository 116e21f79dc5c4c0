import { inspect, types } from 'node:util';
import { messageOf } from '../../base/errors.js';

/** How many errors one text names. This also ends a cycle of causes. */
const MAX_ERRORS = 8;

/** Describes whatever was thrown, with a further line for each cause and each error of an `AggregateError`. */
export function errorText(thrown: unknown): string {
  const lines: string[] = [];
  let remaining = MAX_ERRORS;
  const add = (value: unknown, prefix: string, outerMessage: string): void => {
    if (remaining-- <= 0) return;
    if (!(value instanceof Error || types.isNativeError(value))) {
      lines.push(prefix + (typeof value === 'string' ? value : inspect(value, { depth: 1, breakLength: Infinity })));
      return;
    }
    const message = String(value.message);
    // An error that wraps another often ends with its message.
    if (message === '' || !outerMessage.endsWith(`: ${message}`)) lines.push(prefix + String(value));
    if ('errors' in value && Array.isArray(value.errors))
      for (const each of value.errors.slice(0, MAX_ERRORS)) add(each, '- ', '');
    if (value.cause !== undefined) add(value.cause, 'Caused by ', message);
  };
  try {
    add(thrown, '', '');
  } catch {
    // A getter or a `toString` of the program's has thrown.
    if (lines.length === 0) return messageOf({ toString: () => String(thrown) });
  }
  return [...lines, ...(remaining < 0 ? ['…'] : [])].join('\n');
}
