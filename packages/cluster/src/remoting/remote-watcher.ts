import type { ActorRef, Address, Stage, Watcher } from '@corecast/core/remote';
import type { Notice } from '../transport/frames.js';

type Notify = (notice: Notice, ...payload: unknown[]) => void;

/** Death watch between this member and one other, in both directions. */
export class RemoteWatcher {
  readonly #stage: Stage;
  readonly #notify: Notify;
  readonly #inOrder: (act: () => void) => void;
  /** The other member's actors that are watched from here, by token, with the slots of the watching threads. */
  readonly #remoteActors = new Map<string, Set<number>>();
  /** The local actors that the other member watches, by token. */
  readonly #localActors = new Map<string, readonly [Address, Watcher]>();

  /** @param inOrder acts after all that this member's threads have sent before */
  constructor(stage: Stage, notify: Notify, inOrder: (act: () => void) => void) {
    this.#stage = stage;
    this.#notify = notify;
    this.#inOrder = inOrder;
  }

  watch(token: string, fromSlot: number): void {
    if (!this.#remoteActors.has(token)) this.#notify({ kind: 'watch', token });
    this.#remoteActors.set(token, (this.#remoteActors.get(token) ?? new Set<number>()).add(fromSlot));
  }

  ended(token: string, cause: unknown): void {
    const slots = this.#remoteActors.get(token) ?? [];
    this.#remoteActors.delete(token);
    for (const slot of slots) this.#stage.peers.note(slot, { kind: 'ended', id: token }, cause);
  }

  watchedByPeer(token: string, { address }: ActorRef): void {
    if (this.#localActors.has(token)) return;
    const notifyTerminated = (_: Address, cause: unknown): void => {
      this.#localActors.delete(token);
      this.#inOrder(() => this.#notify({ kind: 'ended', token }, this.#stage.codec.thrown(cause)));
    };
    const watcher = { notifyTerminated };
    this.#localActors.set(token, [address, watcher]);
    this.#stage.watches.add(address, watcher);
  }

  close(cause: Error): void {
    for (const [address, watcher] of this.#localActors.values()) this.#stage.watches.remove(address, watcher);
    for (const token of this.#remoteActors.keys()) this.ended(token, cause);
  }
}
