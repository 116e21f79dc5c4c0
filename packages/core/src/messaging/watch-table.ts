import { type Address, slotOf, type ThreadId } from '../protocol/address.js';
import { Envelope } from '../protocol/envelope.js';
import { STOP_IN_TURN } from '../protocol/method.js';
import type { Peers } from '../protocol/peer.js';

export interface Watcher {
  notifyTerminated(address: Address, cause: unknown): void;
}

interface Watch {
  readonly address: Address;
  readonly watchers: Set<Watcher>;
  /** The stop that this thread has requested, to be requested again if that is lost with a thread. */
  stop: 'now' | 'in-turn' | undefined;
  /** Set if the actor died together with its parent, so that nobody is left to name the cause. */
  lostWith: Error | undefined;
}

/** The actors whose stop something on this thread waits for. Their threads know only that this thread is interested. */
export class WatchTable {
  /** By actor id. */
  readonly #watches = new Map<string, Watch>();
  readonly #peers: Peers;
  readonly #onTerminated: (address: Address) => void;

  /** @param onTerminated hears of a watched actor's stop before its watchers do */
  constructor(peers: Peers, onTerminated: (address: Address) => void) {
    this.#peers = peers;
    this.#onTerminated = onTerminated;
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

  /** Requests the actor's stop, and resolves when it has stopped. */
  stop(address: Address, when: 'now' | 'in-turn'): Promise<void> {
    const stopped = this.whenStopped(address);
    const watch = this.#watches.get(address.id);
    if (watch !== undefined && watch.stop !== 'now') {
      watch.stop = when;
      this.#requestStop(watch);
    }
    return stopped;
  }

  /** Tells the watchers that the actor with this id has stopped. */
  terminated(id: string, cause: unknown): void {
    const watch = this.#watches.get(id);
    if (watch === undefined) return;
    this.#watches.delete(id);
    this.#onTerminated(watch.address);
    for (const watcher of watch.watchers) watcher.notifyTerminated(watch.address, cause ?? watch.lostWith);
  }

  /** Records the cause for the actors that have died together with their parents. */
  threadLost(thread: ThreadId, error: Error): void {
    for (const watch of this.#watches.values()) {
      if (watch.address.creator === thread && watch.address.slot === slotOf(thread)) watch.lostWith = error;
    }
  }

  /** Repeats the watches and the requests to stop, to whichever thread now answers for the slot. */
  renew(slot: number): void {
    for (const watch of [...this.#watches.values()]) {
      if (watch.address.slot !== slot) continue;
      this.#peers.at(slot).signal(watch.address, { kind: 'watch' });
      this.#requestStop(watch);
    }
  }

  /** The system has ended, and every actor with it. */
  close(): void {
    for (const id of this.#watches.keys()) this.terminated(id, undefined);
  }

  #requestStop({ address, stop }: Watch): void {
    if (stop === 'now') this.#peers.at(address.slot).signal(address, { kind: 'stop' });
    else if (stop === 'in-turn') this.#peers.at(address.slot).send(new Envelope(address, STOP_IN_TURN, []));
  }
}
