import { holdsMark } from '@corecast/wire';
import { checkCount, checkOptions } from '../base/options.js';

export interface MapOptions<Args extends readonly unknown[] = readonly [], Settle extends boolean = false> {
  /** Whether replies come in the order of the inputs, as they do by default. Otherwise each comes when it is ready. */
  readonly ordered?: boolean | undefined;
  /** Gives each outcome as `Promise.allSettled` does. Left out, the first failure is thrown and ends the map. */
  readonly settle?: Settle | undefined;
  /** The most inputs that have been read and whose replies have not. Left out, enough to keep every routee busy. */
  readonly concurrency?: number | undefined;
  /** Further arguments, the same for each input. */
  readonly args?: Args | undefined;
}

export type AnyMapOptions = MapOptions<readonly unknown[], boolean>;

export type Inputs<T> = Iterable<T> | AsyncIterable<T>;

export function checkMapArguments(inputs: unknown, options: AnyMapOptions): asserts inputs is Inputs<unknown> {
  // A string is iterable, but whoever gives one has meant it as a single input.
  if (typeof inputs !== 'object' || inputs === null || !(Symbol.iterator in inputs || Symbol.asyncIterator in inputs))
    throw new TypeError(
      'map takes its inputs as an iterable or an async iterable, such as an array or a stream, and not as a string',
    );
  checkOptions('map', options, ['ordered', 'settle', 'concurrency', 'args']);
  checkCount('concurrency', options.concurrency);
  if (options.args !== undefined && !Array.isArray(options.args))
    throw new TypeError('args must be an array of the arguments that follow each input');
  if (holdsMark(options.args))
    throw new TypeError(
      'args cannot hold a transfer(), since they are sent with each input and a buffer moves only once. ' +
        'Leave transfer() out to copy it, or use a SharedArrayBuffer',
    );
}
