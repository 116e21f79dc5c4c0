import { Deferred } from '@corecast/wire';
import Denque from 'denque';
import type { Cancel } from '../clock.js';
import { decodeFailure } from '../errors.js';
import type { Address } from './address.js';
import type { Asker, AskOptions, Sink } from './asks.js';
import type { Terms } from './envelope.js';
import type { Method } from './method.js';
import type { Venue } from './venue.js';

/** The items that have come and not been read. */
class Inflow implements Sink {
  readonly items = new Denque<unknown[] | Deferred>();
  askId = 0;
  ended = false;
  wake: (() => void) | undefined;

  receive(item: unknown[] | Deferred): void {
    this.items.push(item);
    this.wake?.();
  }
}

/** The reader's end of a stream. Like any generator, it does nothing until it is asked for its first item. */
export async function* readStream(
  venue: Venue,
  to: Address,
  method: Method,
  args: unknown[],
  options: AskOptions,
  asker: Asker | undefined,
  terms: Terms,
): AsyncGenerator<unknown, void> {
  const { asks, clock, settings, queue } = venue;
  const sink = new Inflow();
  const outcome = asks.send(to, method, args, { ...options, timeout: Infinity, sink }, asker, terms);
  const end = (): void => {
    sink.ended = true;
    sink.wake?.();
  };
  outcome.then(end, end);
  /** Times the wait for one item, and returns what ends that. */
  const timeItem = (): Cancel => {
    const { timeout } = options;
    if (timeout !== undefined) return clock.after(timeout, () => asks.expire(sink.askId, timeout));
    asks.setDefaultTimeout(sink.askId, true);
    return () => asks.setDefaultTimeout(sink.askId, false);
  };
  try {
    for (let unpaid = 0; ; ) {
      if (sink.items.isEmpty() && !sink.ended) {
        const cancelTimer = timeItem();
        queue.wake();
        await new Promise<void>((resolve) => {
          sink.wake = resolve;
        });
        cancelTimer();
      }
      options.signal?.throwIfAborted();
      const item = sink.items.shift();
      if (item === undefined) return void (await outcome);
      // Also when none is left, since large items fill the window long before half of it has been read.
      if (++unpaid * 2 >= settings.streamWindow || sink.items.isEmpty()) {
        asks.credit(sink.askId, unpaid);
        unpaid = 0;
      }
      yield (item instanceof Deferred ? await decoded(item, to, method) : item)[0];
    }
  } finally {
    if (!sink.ended) asks.giveUp(sink.askId, undefined);
  }
}

function decoded({ values }: Deferred, from: Address, { name }: Method): Promise<unknown[]> {
  return values.catch((cause) => Promise.reject(decodeFailure(`An item of ${name}() from ${from.path}`, cause)));
}
