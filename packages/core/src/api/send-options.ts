import { checkFunction, checkMilliseconds, checkOptions, checkSignal } from '../base/options.js';

export interface SendOptions {
  /** Milliseconds from the send, or `Infinity`; in a stream, for each item. Left out, `corecast.ask-timeout` applies. */
  readonly timeout?: number | undefined;
  /** Rejects an ask, a push or a stream with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  /** Gets what the handler of an ask gives to `progress`, in order and before the reply. */
  // biome-ignore lint/suspicious/noExplicitAny: the method's type does not say what it reports, so the callback does
  readonly onProgress?: ((value: any) => unknown) | undefined;
  /** A balancing pool, tasks and a priority mailbox serve the lower first. The default is 0. */
  readonly priority?: number | undefined;
  /** Milliseconds from the send, after which a message that has not been begun is a dead letter. */
  readonly ttl?: number | undefined;
  /** A consistent-hashing router sends all messages with one key to one routee. */
  readonly hashKey?: string | number | bigint | undefined;
}

const OPTION_NAMES = ['timeout', 'signal', 'onProgress', 'priority', 'ttl', 'hashKey'];
const HASH_KEY_TYPES = ['undefined', 'string', 'number', 'bigint'];

export function checkSendOptions(options: SendOptions): void {
  checkOptions('ref.with', options, OPTION_NAMES);
  const { timeout, ttl, signal, priority, hashKey } = options;
  checkMilliseconds('timeout', timeout);
  checkMilliseconds('ttl', ttl);
  checkSignal(signal);
  if (options.onProgress !== undefined) checkFunction('onProgress', options.onProgress);
  if (priority !== undefined && !Number.isFinite(priority)) {
    throw new RangeError(`priority must be a finite number, not ${String(priority)}`);
  }
  if (!HASH_KEY_TYPES.includes(typeof hashKey)) throw new TypeError('hashKey must be a string, a number or a bigint');
}
