/**
 * Replaces a thread that is past its dispatcher's `recycle` limits, without losing, repeating or reordering a message. The
 * new thread takes the same slot, so every address stays valid. The slot's phase is in the thread table.
 *
 *   none ──► draining ──► closed ──► stopping ──► drained ──► starting ──► none
 *                └───────────┴── it gives up ──► none
 *
 * - `draining`: the thread takes the waiting messages out of its mailboxes, and holds those that arrive (`held-mail.ts`).
 *   All else still flows, so calls, streams and restarts finish as usual. One thread of a dispatcher is past `none` at a time.
 * - `closed`: nothing is in progress. The thread asks the slot's holders to let go, as an idle one does, and from then on
 *   what they send waits with them (`runtime/holding-peer-table.ts`). Each answer follows all that its thread had sent.
 * - `stopping`: nothing more can arrive. The instances stop, and the held messages go to the main thread. A routee's parent
 *   creates it again, by a frame that waits like any other. An entity needs only its next message.
 * - `drained`, `starting`: the main thread replaces the thread, and gives the new one the messages (`coordinator.ts`). Only
 *   when it has delivered them does the slot open.
 *
 * So a message is handled by the old thread, or is held there, or waits with its sender, and those of one sender pass through
 * these places in order. A held ask keeps its id and its asker, who notices nothing. Whatever the asker sends about it later,
 * such as a cancellation, waits until the new thread knows the ask.
 *
 * A call in progress may be waiting for a held message, and a holder may be blocked. So the first two phases have a deadline,
 * and change nothing that cannot be undone (`recycler.ts`). A thread that is stopping cannot give up, and its hooks may send to
 * a slot that is closed. That slot's thread is not stopping too, since only one in the system is, and goes back to `draining`.
 *
 * If either thread dies, that is a lost thread like any other: the messages are lost as its mailboxes would have been, and
 * every asker rejects its asks to the slot. The main thread then opens it.
 */

import { MAIN_SLOT } from '../../protocol/address.js';
import type { Extension } from '../../runtime/extension.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { Coordinator } from './coordinator.js';
import { fromMoved, MailReceiver, RECYCLING, TO_SUCCESSOR } from './handover.js';
import { Limits } from './limits.js';
import { Recycler } from './recycler.js';

/** Recycling, as an extension of one thread's kernel. On most threads it only hears that another's slot has opened. */
export class Recycling implements Extension {
  readonly id = RECYCLING;
  readonly #runtime: ThreadRuntime;
  readonly #coordinator: Coordinator | undefined;
  readonly #recycler: Recycler | undefined;

  /** @param meters the buffer of the thread's `ThreadMeters` */
  constructor(runtime: ThreadRuntime, meters: SharedArrayBuffer) {
    const dispatcher = runtime.placement.dispatcherOf(runtime.slot);
    const { afterMemoryBytes, afterMessages } = dispatcher.recycle;
    this.#runtime = runtime;
    if (runtime.slot === MAIN_SLOT) {
      this.#coordinator = new Coordinator(runtime);
    } else if (afterMemoryBytes < Infinity || afterMessages < Infinity) {
      this.#recycler = new Recycler(runtime, new Limits(runtime, dispatcher, meters));
      runtime.passObserver = this.#recycler;
      new MailReceiver(runtime, TO_SUCCESSOR, (mail) => {
        for (const message of mail) runtime.directory.deliver(fromMoved(runtime, message));
        return true;
      });
    }
  }

  receive(openedSlot: number): void {
    this.#runtime.peers.retry(openedSlot);
    this.#recycler?.slotOpened();
  }

  threadLost(slot: number): void {
    this.#coordinator?.threadLost(slot);
  }

  threadEnded(slot: number): void {
    this.#coordinator?.threadEnded(slot);
  }

  get drained(): boolean {
    return (this.#coordinator ?? this.#recycler)?.holdsMail !== true;
  }
}
