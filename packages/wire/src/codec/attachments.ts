import { isArrayBuffer, isSharedArrayBuffer } from 'node:util/types';
import { checkAttached, checkMovable, type Transferable } from '../values/transfer.js';
import type { Packet } from './packet.js';

/** What one message sends beside its bytes. The list is added to the packet only once nothing can be refused any more. */
export class Attachments {
  maxInlineBytes = Infinity;
  #first = 0;
  #indexes: Map<object, number> | undefined;

  begin(packet: Packet): void {
    this.#first = packet.attachments.length;
    this.maxInlineBytes = packet.maxInlineBytes;
  }

  /** Shared memory is always attached. Anything else is attached only if `transfer` has listed it. */
  indexOf(item: object): number | undefined {
    return isSharedArrayBuffer(item) ? this.add(item) : this.#indexes?.get(item);
  }

  /** Shared memory is shared, and anything else is moved. */
  add(item: Transferable): number {
    this.#indexes ??= new Map();
    const index = this.#indexes.get(item) ?? this.#first + this.#indexes.size;
    this.#indexes.set(item, index);
    return index;
  }

  commit(packet: Packet): void {
    if (this.#indexes === undefined) return;
    const items = [...this.#indexes.keys()];
    // A getter may have moved or closed one since it was checked.
    for (const item of items) {
      if (isArrayBuffer(item)) checkAttached(item);
      else if (!isSharedArrayBuffer(item)) checkMovable(item);
    }
    for (const item of items) {
      packet.attachments.push(item);
      if (!isSharedArrayBuffer(item)) packet.transfers.push(item as Packet['transfers'][number]);
    }
  }

  clear(): void {
    this.#indexes = undefined;
  }
}
