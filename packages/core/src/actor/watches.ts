import { type Address, actorId, slotOf, type ThreadId } from './address.js';
import { NO_ASK } from './envelope.js';
import { STOP_IN_TURN } from './method.js';
import type { Peers } from './protocol.js';

export interface Watcher {
  notifyTerminated(address: Address, cause: unknown): void;
}

interface Watch {
  readonly address: Address;
  readonly watchers: Set<Watcher>;
  /** What this thread has asked of the actor, to be asked again if the request is lost with a thread. */
  stop: 'now' | 'in-turn' | undefined;
  /** Set if the actor died together with its parent, and so nobody is left to name the cause. */
  lostWith: Error | undefined;
}

/** The actors whose end something on this thread waits for. Their threads know only that this thread is interested. */
export class Watches {
  readonly #watches = new Map<string, Watch>();
  readonly #peers: Peers;
  readonly #onEnd: (address: Address) => void;

  /** @param onEnd hears of a watched actor's end before its watchers do */
  constructor(peers: Peers, onEnd: (address: Address) => void) {
    this.#peers = peers;
    this.#onEnd = onEnd;
  }

  get size(): number {
    return this.#watches.size;
  }

  add(address: Address, watcher: Watcher): void {
    const watch = this.#watches.get(address.id);
    if (watch !== undefined) {
      watch.watchers.add(watcher);
      return;
    }
    this.#watches.set(address.id, { address, watchers: new Set([watcher]), stop: undefined, lostWith: undefined });
    this.#peers.at(address.slot).signal(address, { kind: 'watch' });
  }

  remove(address: Address, watcher: Watcher): void {
    const watchers = this.#watches.get(address.id)?.watchers;
    if (watchers?.delete(watcher) && watchers.size === 0) this.#watches.delete(address.id);
  }

  whenStopped(address: Address): Promise<void> {
    return new Promise((resolve) => this.add(address, { notifyTerminated: () => resolve() }));
  }

  stop(address: Address, when: 'now' | 'in-turn'): Promise<void> {
    const stopped = this.whenStopped(address);
    const watch = this.#watches.get(address.id);
    if (watch !== undefined && watch.stop !== 'now') {
      watch.stop = when;
      this.#requestStop(watch);
    }
    return stopped;
  }

  terminated(creator: ThreadId, serial: number, cause: unknown): void {
    if (this.#watches.size > 0) this.ended(actorId(creator, serial), cause);
  }

  ended(id: string, cause: unknown): void {
    const watch = this.#watches.get(id);
    if (watch === undefined) return;
    this.#watches.delete(id);
    this.#onEnd(watch.address);
    for (const watcher of watch.watchers) watcher.notifyTerminated(watch.address, cause ?? watch.lostWith);
  }

  blame(thread: ThreadId, error: Error): void {
    for (const watch of this.#watches.values()) {
      if (watch.address.creator === thread && watch.address.slot === slotOf(thread)) watch.lostWith = error;
    }
  }

  /** Registers again with whatever now answers for the slot. */
  renew(slot: number): void {
    for (const watch of [...this.#watches.values()]) {
      if (watch.address.slot !== slot) continue;
      this.#peers.at(slot).signal(watch.address, { kind: 'watch' });
      this.#requestStop(watch);
    }
  }

  /** The system has ended, and with it every actor. */
  close(): void {
    for (const id of this.#watches.keys()) this.ended(id, undefined);
  }

  #requestStop({ address, stop }: Watch): void {
    if (stop === 'now') this.#peers.at(address.slot).signal(address, { kind: 'stop' });
    else if (stop === 'in-turn') this.#peers.at(address.slot).deliver(address, STOP_IN_TURN, [], NO_ASK);
  }
}
