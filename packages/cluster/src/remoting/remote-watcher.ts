import { type ActorRef, type Address, Remoting, type ThreadRuntime, type Watcher } from '@corecast/core/internal';
import type { Notice } from '../transport/frames.js';

type Notify = (notice: Notice, cause?: unknown) => void;

/** Death watch between this member and one other, in both directions. */
export class RemoteWatcher {
  readonly #runtime: ThreadRuntime;
  readonly #notify: Notify;
  /** The other member's actors that are watched from here, by token, with the slots of the watching threads. */
  readonly #remoteActors = new Map<string, Set<number>>();
  /** The local actors that the other member watches, by token. */
  readonly #localActors = new Map<string, readonly [Address, Watcher]>();

  constructor(runtime: ThreadRuntime, notify: Notify) {
    this.#runtime = runtime;
    this.#notify = notify;
  }

  watch(token: string, fromSlot: number): void {
    if (!this.#remoteActors.has(token)) this.#notify({ kind: 'watch', token });
    this.#remoteActors.set(token, (this.#remoteActors.get(token) ?? new Set<number>()).add(fromSlot));
  }

  ended(token: string, cause: unknown): void {
    const slots = this.#remoteActors.get(token) ?? [];
    this.#remoteActors.delete(token);
    for (const slot of slots) this.#runtime.extensions.get(Remoting).reportTerminated(slot, token, cause);
  }

  watchedByPeer(token: string, { address }: ActorRef): void {
    if (this.#localActors.has(token)) return;
    const notifyTerminated = (_: Address, cause: unknown): void => {
      this.#localActors.delete(token);
      this.#notify({ kind: 'ended', token }, cause);
    };
    const watcher = { notifyTerminated };
    this.#localActors.set(token, [address, watcher]);
    this.#runtime.watches.add(address, watcher);
  }

  close(cause: Error): void {
    for (const [address, watcher] of this.#localActors.values()) this.#runtime.watches.remove(address, watcher);
    for (const token of this.#remoteActors.keys()) this.ended(token, cause);
  }
}
