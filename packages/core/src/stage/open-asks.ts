import type { Deferred } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import { Envelope, NO_ASK, type ReturnPath, type Terms } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import { ChurnMap } from '../churn-map.js';
import { decodeFailure } from '../errors.js';
import type { Inbox } from './inbox.js';

/** One thread's asks that this thread has yet to answer, by their id, so that the asker can take them back. */
export class OpenAsks extends ChurnMap<number, Envelope> {
  readonly #inbox: Inbox;
  readonly #returnPath: ReturnPath;

  constructor(inbox: Inbox, returnPath: ReturnPath) {
    super();
    this.#inbox = inbox;
    this.#returnPath = returnPath;
  }

  /** Makes the envelope for a message from that thread. */
  open(
    to: Address,
    method: Method,
    args: unknown[] | Deferred,
    askId: number,
    terms: Terms | undefined,
    argsBytes: number,
  ): Envelope {
    const envelope = new Envelope(
      to,
      method,
      args,
      askId,
      askId === NO_ASK ? undefined : this.#returnPath,
      terms,
      argsBytes,
    );
    if (askId !== NO_ASK) this.set(askId, envelope);
    if (!Array.isArray(args)) void this.#awaitArgs(envelope, args);
    return envelope;
  }

  credit(askId: number, items: number): void {
    this.get(askId)?.terms?.onCredit?.(items);
  }

  cancel(askId: number): void {
    const envelope = this.get(askId);
    if (envelope === undefined) return;
    const { reports, directory, queue } = this.#inbox;
    this.delete(askId);
    envelope.abandon();
    // One that is dead already has been skipped, and its asker's giving up shows that the overload goes on.
    if (envelope.status !== 'taken') {
      reports.deadLetter(envelope, 'asker-gave-up');
      // It may stay in a queue for as long as its actor hangs.
      envelope.args = [];
      envelope.release();
      directory.find(envelope.to)?.withdraw(envelope);
    } else {
      queue.defer(() => envelope.abortSignal());
    }
  }

  cancelAll(): void {
    for (const [askId] of this) this.cancel(askId);
  }

  /** The reader's thread has ended in good order. Its asks are still handled, but a stream would wait for ever. */
  cancelStreams(): void {
    for (const [askId, { terms }] of this) if (terms?.window) this.cancel(askId);
  }

  async #awaitArgs(envelope: Envelope, { values }: Deferred): Promise<void> {
    const { queue, reports, directory } = this.#inbox;
    queue.begin();
    try {
      const args = await values;
      if (envelope.status !== 'dead') envelope.args = args;
    } catch (cause) {
      envelope.args = [];
      const what = `The arguments of ${envelope.method.name}() to ${envelope.to.path}`;
      reports.deadLetter(envelope, 'undecodable', decodeFailure(what, cause));
    }
    directory.find(envelope.to)?.reconsider();
    queue.end();
  }
}
