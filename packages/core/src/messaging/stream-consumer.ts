import { closeMoved } from '@corecast/wire';
import Denque from 'denque';
import type { Envelope } from '../protocol/envelope.js';
import { addAskerStack } from './asker-stack.js';
import type { AskOptions, PendingAsks, Sender } from './pending-asks.js';

/** The asker's end of a stream. Like any generator, it does nothing until it is asked for its first item. */
export async function* consumeStream(
  asks: PendingAsks,
  request: Envelope,
  options: AskOptions,
  sender: Sender | undefined,
): AsyncGenerator<unknown, void> {
  const { window } = request.headers!;
  const unread = new Denque<unknown>();
  let ended = false;
  let wake: (() => void) | undefined;
  const onItem = (item: unknown): void => {
    unread.push(item);
    wake?.();
  };
  const onEnd = (): void => {
    ended = true;
    wake?.();
  };
  // The timeout applies to the wait for each item, and not to the whole stream.
  const outcome = asks.send(request, { ...options, timeout: Infinity, onItem }, sender);
  const { askId } = request;
  outcome.then(onEnd, onEnd);

  try {
    for (let uncredited = 0; ; ) {
      if (unread.isEmpty() && !ended) {
        const cancelTimeout = asks.startTimeout(askId, options.timeout);
        asks.expectReply();
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
        cancelTimeout();
      }
      options.signal?.throwIfAborted();
      if (unread.isEmpty()) return void (await outcome);
      const item = unread.shift();
      // Credit is also sent when no item is left, since large items fill the window long before half has been read.
      if (++uncredited * 2 >= window || unread.isEmpty()) {
        asks.credit(askId, uncredited);
        uncredited = 0;
      }
      yield item;
    }
  } catch (error) {
    if (error instanceof Error && error !== options.signal?.reason) addAskerStack(error);
    throw error;
  } finally {
    if (!ended) asks.giveUp(askId, undefined);
    closeMoved(unread.toArray());
  }
}
