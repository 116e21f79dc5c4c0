import type { Ref } from '../api/ref.js';
import type { Watcher } from '../messaging/watch-table.js';
import type { Address } from '../protocol/address.js';
import { Envelope } from '../protocol/envelope.js';
import { TERMINATED } from '../protocol/method.js';
import type { Cell } from './cell.js';
import type { RuntimeContext } from './runtime-context.js';
import { respawnDelayMs } from './supervision/respawns.js';

/** The actors that one actor watches, and the threads that watch it. Both outlast a restart, and end with a stop. */
export class DeathWatch implements Watcher {
  readonly #runtime: RuntimeContext;
  readonly #cell: Cell;
  readonly #onNotice: ((notice: Envelope) => void) | undefined;
  /** By actor id. */
  #watching: Map<string, Address> | undefined;
  #watcherSlots: Set<number> | undefined;

  /** @param onNotice sees each `TERMINATED` message before it is delivered */
  constructor(runtime: RuntimeContext, cell: Cell, onNotice?: (notice: Envelope) => void) {
    this.#runtime = runtime;
    this.#cell = cell;
    this.#onNotice = onNotice;
  }

  watch(address: Address): void {
    this.#watching ??= new Map();
    if (this.#watching.has(address.id)) return;
    this.#watching.set(address.id, address);
    this.#runtime.watches.add(address, this);
  }

  unwatch(address: Address): void {
    if (this.#watching?.delete(address.id)) this.#runtime.watches.remove(address, this);
  }

  unwatchAll(): void {
    for (const watched of this.#watching?.values() ?? []) this.unwatch(watched);
  }

  notifyTerminated(address: Address, cause: unknown): void {
    const delayMs = cause === undefined ? 0 : respawnDelayMs(this.#cell.address.id, cause);
    if (delayMs === 0) this.#sendNotice(address, cause);
    else this.#runtime.clock.after(delayMs, () => this.#sendNotice(address, cause));
  }

  /** Ends the watch that the notice is for. False means that `unwatch` has ended it while the notice was queued. */
  takeNotice(notice: Envelope): boolean {
    const [ref] = notice.args as [Ref];
    return this.#watching?.delete(ref.id) ?? false;
  }

  addWatcher(slot: number): void {
    // The parent's thread is told in any case.
    if (slot === this.#cell.spec.props.parent?.slot) return;
    this.#watcherSlots ??= new Set();
    this.#watcherSlots.add(slot);
  }

  /** The actor has stopped. */
  close(cause: unknown): void {
    const { creator, serial } = this.#cell;
    this.unwatchAll();
    for (const slot of this.#watcherSlots ?? [])
      this.#runtime.peers.control(slot, { kind: 'terminated', creator, serial }, cause);
  }

  #sendNotice(address: Address, cause: unknown): void {
    const { instrumentation } = this.#runtime;
    const notice = new Envelope(this.#cell.address, TERMINATED, [this.#runtime.refTo(address), cause]);
    if (instrumentation.shouldTrace(TERMINATED)) instrumentation.trace(notice);
    this.#onNotice?.(notice);
    this.#cell.deliver(notice);
  }
}
