import { type Address, MAIN_SLOT } from '../../protocol/address.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

/** What one thread holds between messages for one pool or group. */
export interface RouterState {
  /** Whether it holds back no message. Whatever makes this true wakes the thread, which may be waiting for it. */
  readonly drained: boolean;
  /** The thread's alarm has been raised, perhaps for its sake. */
  poll?(): void;
  threadLost(slot: number): void;
}

/** The router states of one thread, which must hear of alarms and lost threads. */
export class RouterStates extends Set<RouterState> {
  readonly #runtime: ThreadRuntime;
  readonly #onRouterStopped: (address: Address) => void;

  constructor(runtime: ThreadRuntime, onRouterStopped: (address: Address) => void) {
    super();
    this.#runtime = runtime;
    this.#onRouterStopped = onRouterStopped;
  }

  /** Keeps the state until the pool or group at the address has stopped. */
  addUntilStopped(address: Address, state: RouterState, onStopped: (cause: unknown) => void): void {
    const { slot, thread, peers, queue, watches } = this.#runtime;
    const notifyTerminated = (_: Address, cause: unknown): void => {
      this.#onRouterStopped(address);
      // A worker that ends gives up all its watches, though the pool or group lives on for the other threads.
      if (slot === MAIN_SLOT || peers.isAlive(thread)) onStopped(cause);
      // It stays for whatever `onStopped` has deferred, since until then an ask may depend on its hearing of a lost thread.
      queue.defer(() => this.delete(state));
    };
    this.add(state);
    watches.add(address, { notifyTerminated });
  }
}
