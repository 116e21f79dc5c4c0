import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { fromMoved, MailReceiver, type MovedMessage, openSlot, sendMail, TO_MAIN, TO_SUCCESSOR } from './handover.js';

/** The main thread's part in recycling. It keeps a drained thread's messages until the slot's next thread has them. */
export class Coordinator {
  readonly #runtime: ThreadRuntime;
  readonly #receiver: MailReceiver;
  /** By slot. */
  readonly #kept = new Map<number, { readonly mail: MovedMessage[]; isSent: boolean }>();

  constructor(runtime: ThreadRuntime) {
    this.#runtime = runtime;
    this.#receiver = new MailReceiver(runtime, TO_MAIN, (mail, slot) => {
      this.#kept.set(slot, { mail, isSent: false });
      runtime.table.setRecyclePhase(slot, 'drained');
      runtime.reconcile();
    });
    // What is sent to a slot that has no thread comes back here.
    new MailReceiver(runtime, TO_SUCCESSOR, () => false);
  }

  get holdsMail(): boolean {
    return this.#kept.size > 0;
  }

  /** The link that is opened now leads to the slot's next thread, if it gets one. */
  threadEnded(slot: number): void {
    const runtime = this.#runtime;
    const kept = this.#kept.get(slot);
    if (kept === undefined || kept.isSent) return;
    kept.isSent = true;
    const onAnswer = (isDelivered: unknown): void => {
      if (this.#kept.get(slot) !== kept) return;
      // The system is ending, or the actor of a pinned thread has lost its parent.
      if (!isDelivered)
        for (const each of kept.mail) runtime.reporter.undeliverable(fromMoved(runtime, each), undefined);
      this.#finish(slot);
    };
    // A rejection means that the new thread has died, which `threadLost` deals with.
    sendMail(runtime, slot, TO_SUCCESSOR, kept.mail).then(onAnswer, () => {});
  }

  /** The main thread hears of a death before it starts another thread, so the phase is still the dead one's. */
  threadLost(slot: number): void {
    const phase = this.#runtime.table.recyclePhase(slot);
    if (phase === 'stopping') this.#receiver.discard();
    if (phase !== 'none') this.#finish(slot);
  }

  #finish(slot: number): void {
    this.#kept.delete(slot);
    openSlot(this.#runtime, slot);
    this.#runtime.queue.wake();
  }
}
