/**
 * The senders' half of the protocol in `idle-timeout.ts`. A thread *holds* a shared slot from its first use of the slot's
 * peer until it is asked to let go, and the slot's thread cannot end meanwhile. So only that first use looks at the thread
 * table, and there it finds one of three cases.
 *
 * - The slot is open, and this thread has read of every earlier end in it. It takes the hold, and uses the link.
 * - The slot's thread is ending, or this thread has yet to read of that. All waits in a `WaitingPeer` until it has.
 * - The slot is vacant. What needs a thread reopens it, and the rest finds no actor here and becomes a dead letter.
 *
 * A slot whose thread is being recycled is like one that is ending, until word comes that it has opened. Pinned slots are
 * held for that reason alone.
 *
 * An event takes no hold, and goes by the topics in the table. Those are a later thread's if this one has yet to read of an
 * end in the slot, shared or pinned. So then the event waits too.
 */

import type { PeerTableOptions } from '../messaging/peer-services.js';
import { PeerTable } from '../messaging/peer-table.js';
import { MAIN_SLOT, threadAddress } from '../protocol/address.js';
import type { ControlMessage } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import { systemMethod } from '../protocol/method.js';
import type { Peer } from '../protocol/peer.js';
import { WaitingPeer } from './waiting-peer.js';

/** To a thread: is answered once it no longer holds the given slot. */
export const LET_GO = systemMethod('letGo');

export interface HoldingOptions extends PeerTableOptions {
  /** Whether the message should start a thread, though no actor is placed on its slot. */
  needsThread(envelope: Envelope): boolean;
  /** Makes the main thread start and end threads to match the table. */
  reconcile(): void;
}

export class HoldingPeerTable extends PeerTable {
  readonly #options: HoldingOptions;
  /** By slot: 1 if it is held, or needs no hold. */
  readonly #usable: Uint8Array;
  readonly #waiting = new Map<number, WaitingPeer>();
  /** This thread has read of all ends up to this topology version. */
  #endsReadTo: number;
  #waitsForOthers = true;

  constructor(options: HoldingOptions) {
    super(options);
    this.#options = options;
    this.#usable = new Uint8Array(options.table.slots);
    this.#endsReadTo = options.topologyVersion;
  }

  override at(slot: number): Peer {
    return this.#usable[slot] === 1 ? super.at(slot) : this.#lookUp(slot);
  }

  /** For what matters only to the slot's present thread, and must not keep that from ending. */
  withoutHold(slot: number): Peer {
    return super.at(slot);
  }

  override control(slot: number, message: ControlMessage, payload?: unknown): void {
    if (message.kind === 'event' && !this.#hasReadOfEnd(slot) && this.isAlive(this.#options.thread)) {
      this.#waitingPeer(slot).keepEvent(payload, (event) => this.control(slot, message, event));
      return;
    }
    const peer = this.withoutHold(slot);
    if (peer.slot === slot) peer.control(message, payload);
  }

  override get backlogBytes(): number {
    let bytes = super.backlogBytes;
    for (const waiting of this.#waiting.values()) bytes += waiting.bytes;
    return bytes;
  }

  /** The ask cannot move while its slot has no thread to take it, so it counts from when that began. */
  override inquire(slot: number, askId: number): number {
    const peer = this.at(slot);
    return peer instanceof WaitingPeer ? peer.since : super.inquire(slot, askId);
  }

  /** Asks a thread to let go of this one's slot. The answer follows all that it has sent here. */
  askToLetGo(holder: number): Promise<unknown> {
    const args = [{ slot: this.local.slot }];
    return this.asks.request(threadAddress(holder), LET_GO, args, { route: this.withoutHold(holder) });
  }

  letGo(slot: number): void {
    this.#usable[slot] = 0;
    this.#options.table.letGo(slot, this.local.slot);
  }

  /** This thread is about to end, and others may be waiting for that. */
  stopWaitingForOthers(): void {
    this.#waitsForOthers = false;
  }

  /** What waits counts as on its way to the dead thread: its asks are rejected, and its actors are created again. */
  threadLost(slot: number): void {
    this.#waiting.get(slot)?.takeCalls();
    this.retry(slot);
  }

  threadEnded(slot: number): void {
    this.#endsReadTo = this.topologyVersion;
    this.retry(slot);
  }

  /** Sends what waits for the slot. It waits anew, in the same order, if the slot still cannot take it. */
  retry(slot: number): void {
    const waiting = this.#waiting.get(slot);
    if (waiting === undefined) return;
    this.#waiting.delete(slot);
    for (const call of waiting.takeCalls()) call(this.at(slot));
    this.#options.queue.endAsync();
  }

  #lookUp(slot: number): Peer {
    const { table, thread } = this.#options;
    const ownSlot = this.local.slot;
    if (slot === ownSlot || slot === MAIN_SLOT) return this.#use(slot);
    // Two ending threads that waited for each other would never end.
    if (!this.isAlive(thread) || !this.#waitsForOthers) return super.at(slot);
    if (this.#waiting.has(slot)) return this.#waiting.get(slot)!;

    const isShared = table.isShared(slot);
    if (isShared && table.actors(slot) > 0) this.#reopen(slot);
    const state = table.hold(slot, ownSlot);
    const hasReadOfEnd = this.#hasReadOfEnd(slot);
    // No other thread follows a pinned one that ends, so nothing waits for that.
    if ((isShared ? state === 'held' : state !== 'recycling') && hasReadOfEnd) return this.#use(slot);
    table.letGo(slot, ownSlot);
    if (state !== 'vacant' || !hasReadOfEnd) return this.#waitingPeer(slot);
    // The thread may have ended since the look at its actors.
    return table.actors(slot) > 0 ? this.#lookUp(slot) : this.#vacantPeer(slot);
  }

  #hasReadOfEnd(slot: number): boolean {
    return ((this.#options.table.endedAt(slot) - this.#endsReadTo) | 0) <= 0;
  }

  #use(slot: number): Peer {
    this.#usable[slot] = 1;
    return super.at(slot);
  }

  #reopen(slot: number): void {
    if (this.#options.table.reopen(slot)) this.#options.reconcile();
  }

  #waitingPeer(slot: number): WaitingPeer {
    if (this.#waiting.has(slot)) return this.#waiting.get(slot)!;
    const waiting = new WaitingPeer(slot, this.#options, this.asks);
    this.#waiting.set(slot, waiting);
    this.#options.queue.beginAsync();
    return waiting;
  }

  #vacantPeer(slot: number): Peer {
    const { local } = this;
    const { needsThread, recipients } = this.#options;
    const reopened = (): Peer => {
      this.#reopen(slot);
      return this.#lookUp(slot);
    };
    return {
      slot,
      send: (envelope) =>
        needsThread(envelope) ? reopened().send(envelope) : recipients.deliver(local.accept(envelope)),
      sendEncoded: (envelope, packet) => (needsThread(envelope) ? reopened() : local).sendEncoded(envelope, packet),
      create: (...args) => reopened().create(...args),
      cancel: (askId) => local.cancel(askId),
      credit: (askId, items) => local.credit(askId, items),
      signal: (...args) => local.signal(...args),
      control() {},
    };
  }
}
