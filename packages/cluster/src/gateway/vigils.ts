import type { ActorRef, Address, Stage, Watcher } from '@corecast/core/remote';
import type { Correspondent } from './correspondent.js';

/** The watches between this member and one other, both ways. */
export class Vigils {
  readonly #stage: Stage;
  readonly #other: Correspondent;
  readonly #inOrder: (act: () => void) => void;
  /** Its actors, by stem, with the slots of the threads here that watch each. */
  readonly #theirs = new Map<string, Set<number>>();
  /** Those here that it watches, by stem. */
  readonly #ours = new Map<string, readonly [Address, Watcher]>();

  /** @param inOrder acts after all that this member's threads have sent before */
  constructor(stage: Stage, other: Correspondent, inOrder: (act: () => void) => void) {
    this.#stage = stage;
    this.#other = other;
    this.#inOrder = inOrder;
  }

  watch(stem: string, fromSlot: number): void {
    if (!this.#theirs.has(stem)) this.#other.notify(['watch', stem]);
    this.#theirs.set(stem, (this.#theirs.get(stem) ?? new Set<number>()).add(fromSlot));
  }

  ended(stem: string, cause: unknown): void {
    const slots = this.#theirs.get(stem) ?? [];
    this.#theirs.delete(stem);
    for (const slot of slots) this.#stage.peers.note(slot, { kind: 'ended', id: stem }, cause);
  }

  watched(stem: string, { address }: ActorRef): void {
    if (this.#ours.has(stem)) return;
    const notifyTerminated = (_: Address, cause: unknown): void => {
      this.#ours.delete(stem);
      this.#inOrder(() => this.#other.notify(['ended', stem], this.#stage.codec.thrown(cause)));
    };
    const watcher = { notifyTerminated };
    this.#ours.set(stem, [address, watcher]);
    this.#stage.watches.add(address, watcher);
  }

  close(cause: Error): void {
    for (const [address, watcher] of this.#ours.values()) this.#stage.watches.remove(address, watcher);
    for (const stem of this.#theirs.keys()) this.ended(stem, cause);
  }
}
