/**
 * Ends a shared thread that has had no actor for its dispatcher's `idle-timeout`. A frame in its ring cannot be passed on
 * to the next thread, so it must be sure that none is coming. Only a thread that holds the slot sends any that matter
 * (`holding-peer-table.ts`).
 *
 * 1. It disposes of its resources. That runs the program's code, which may send, so it comes while the thread can still stay.
 * 2. It marks the slot as idle, and then asks each holder to let go. The answer follows all that the holder has sent.
 * 3. Once it has handled all that, and still has no actor, it swaps the mark from idle to released.
 *
 * A new holder sets its bit, and then swaps the mark from idle back to open. So either step 2 sees the bit, or the two
 * swaps race and one wins. From the release on, the thread ends as a pinned one does.
 */

import { hasOpenStreams } from '@corecast/wire';
import type { RuntimeContext } from '../actor/runtime-context.js';
import type { Directory } from './directory.js';
import { type HoldingPeerTable, LET_GO } from './holding-peer-table.js';
import type { Resources } from './resources.js';

/** The parts of `ThreadRuntime` that it uses. */
interface Runtime extends Pick<RuntimeContext, 'asks' | 'clock' | 'placement' | 'slot' | 'table'> {
  readonly directory: Directory;
  readonly peers: HoldingPeerTable;
  readonly resources: Resources;
  onceIdle<T>(act: () => T): Promise<T>;
  reconcile(): void;
}

export class IdleTimeout {
  readonly #runtime: Runtime;
  readonly #timeoutMs: number;
  /** When the thread last lost its only actor, or was found to be in use without one. */
  #emptySince = 0;
  #isTiming = false;

  constructor(runtime: Runtime) {
    const { directory, peers, placement, slot, table } = runtime;
    this.#runtime = runtime;
    this.#timeoutMs = table.isShared(slot) ? placement.dispatcherOf(slot).idleTimeoutMs : Infinity;
    directory.serve(LET_GO, (request) => {
      const [held] = request.args as [{ slot: number }];
      peers.letGo(held.slot);
      request.resolve(undefined);
    });
    this.restart();
  }

  /** The thread has no actor now. */
  restart(): void {
    if (this.#timeoutMs === Infinity) return;
    this.#emptySince = this.#runtime.clock.now();
    if (!this.#isTiming) this.#setTimer();
  }

  #setTimer(): void {
    const { clock } = this.#runtime;
    const since = this.#emptySince;
    this.#isTiming = true;
    clock.after(since + this.#timeoutMs - clock.now(), () => void this.#expire(since));
  }

  async #expire(since: number): Promise<void> {
    const { directory } = this.#runtime;
    const isStillEmpty = (): boolean => !directory.hasCells && this.#emptySince === since;
    if (isStillEmpty() && (await this.#tryToEnd(isStillEmpty))) return;
    this.#isTiming = false;
    if (isStillEmpty()) this.restart();
    else if (!directory.hasCells) this.#setTimer();
  }

  async #tryToEnd(isStillEmpty: () => boolean): Promise<boolean> {
    const runtime = this.#runtime;
    const { asks, directory, peers, resources, slot, table } = runtime;
    // An open ask may be one that passes through this thread, or whose answer a callback waits for.
    const isUnused = (): boolean =>
      isStillEmpty() && table.actors(slot) + directory.size + asks.size === 0 && !hasOpenStreams();
    if (!(await runtime.onceIdle(isUnused))) return false;
    await resources.dispose();

    await runtime.onceIdle(() => table.markIdle(slot));
    await Promise.allSettled(table.holders(slot).map((holder) => peers.askToLetGo(holder)));

    const isReleased = await runtime.onceIdle(() => {
      // A holder that has ended gave no answer, so the rings are looked at after its bit.
      const nothingIsComing = table.holders(slot).length === 0 && peers.poller.drained && peers.confirmHandover();
      if (!(nothingIsComing && isUnused() && table.releaseIfIdle(slot))) return false;
      peers.stopWaitingForOthers();
      return true;
    });
    if (isReleased) runtime.reconcile();
    return isReleased;
  }
}
