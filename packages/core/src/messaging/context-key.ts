import { Unsendable } from '@corecast/wire';
import { MessagePackCodec, type MessagePackHost } from '@corecast/wire/msgpack';
import { type ContextValues, currentContextValues, withContextValues } from '../base/context-values.js';
import { checkFunction } from '../base/options.js';
import { sendRefusal } from './refusals.js';

/** A value that goes with every message that is sent inside `run`, and with those that their handlers send. */
export interface ContextKey<T> {
  readonly name: string;
  /** Calls the function with the key set to a copy of the value. Throws `SerializationError` unless that is plain data. */
  run<Result>(value: T, callback: () => Result): Result;
  get(): T | undefined;
}

/** Keys with one name are the same key, on every thread and member. */
export function contextKey<T>(name: string): ContextKey<T> {
  if (typeof name !== 'string' || name === '') throw new TypeError("contextKey takes a name, such as 'requestId'");
  /** So that one request gets the same object each time. */
  const decoded = new WeakMap<ContextValues, unknown>();
  return {
    name,
    run(value, callback) {
      checkFunction('The second argument of run', callback);
      const values = currentContextValues() ?? [];
      const index = indexOf(name, values);
      return withContextValues(values.toSpliced(index, 2, name, encode(name, value)), callback);
    },
    get() {
      const values = currentContextValues();
      const text = values?.[indexOf(name, values) + 1];
      if (text === undefined || text.startsWith(STRING)) return text?.slice(1) as T | undefined;
      if (!decoded.has(values!)) decoded.set(values!, codec.decode(Buffer.from(text.slice(1), 'base64'), [], [])[0]);
      return decoded.get(values!) as T;
    },
  };
}

/** Gives the length of the list if the name is not in it. */
function indexOf(name: string, values: ContextValues): number {
  let index = 0;
  while (index < values.length && values[index] !== name) index += 2;
  return index;
}

/** Far above an id or a user's record. Each message carries the value, so a large one belongs in the arguments. */
const LIMITS = { maxBytes: 64 * 1024, maxDepth: 32 };

/** The first character of an encoded value. A short string, the usual case, is spared the codec. */
const STRING = 's';
const PACKED = 'p';
const LONGEST_PLAIN_STRING = 1024;

/** No class is loaded for a context value, since the logger and threads with no such class read it too. */
const PLAIN_DATA: MessagePackHost = {
  destination: 'a context key',
  isRef: () => false,
  checkRef() {},
  keyOf() {
    throw new Unsendable('a context value must be plain data, with no instance of a class and no ref');
  },
};

const codec = new MessagePackCodec(PLAIN_DATA, LIMITS);

function encode(name: string, value: unknown): string {
  if (typeof value === 'string' && value.length <= LONGEST_PLAIN_STRING) return STRING + value;
  try {
    const { bytes } = codec.encodeCopy([value]);
    return PACKED + Buffer.from(bytes).toString('base64');
  } catch (error) {
    throw sendRefusal(`Cannot set the context key ${JSON.stringify(name)}`, 'value', error);
  }
}
