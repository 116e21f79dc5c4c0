import { createWorker, type WaitingWorker } from '../create-worker.js';
import { PrestartedWorker } from '../prestarted-worker.js';

const NAME = 'corecast-relay';

/**
 * Gives each of a system's child processes its relay. A relay spawns its child, so its own boot would add a third to the wait
 * after a crash. While there are children, one more relay is therefore kept ready.
 */
export class RelaySupply {
  #spare: PrestartedWorker | undefined;
  #inUse = 0;

  /** @param idleTimeoutMs how long the spare is kept, if this relay is the last to end */
  take(idleTimeoutMs: number): WaitingWorker {
    const relay = this.#spare?.take(NAME, {}) ?? createWorker(NAME, {}, 'relay-entry');
    this.#spare = new PrestartedWorker(NAME, 'relay-entry');
    this.#inUse++;
    relay.worker.once('exit', () => {
      if (--this.#inUse === 0) this.#spare?.setIdleTimeout(idleTimeoutMs);
    });
    return relay;
  }

  close(): void {
    this.#spare?.discard();
    this.#spare = undefined;
  }
}
