import { isArrayBuffer, isSharedArrayBuffer } from 'node:util/types';
import { checkAttached, checkMovable, checkMovableTogether, type Transferable } from '../values/movable.js';
import type { Packet } from './packet.js';

const NONE: unknown[] = [];

/** What one message sends beside its bytes. It is added to the packet's list, and taken off again at a refusal. */
export class Attachments {
  #list = NONE;
  /** How much of the list stays whatever becomes of this message. */
  #committed = 0;
  #indexes: Map<object, number> | undefined;

  begin(packet: Packet): void {
    this.#list = packet.attachments;
    this.#committed = packet.attachments.length;
  }

  /** Shared memory is always attached. Anything else is attached only if `transfer` has listed it. */
  indexOf(item: object): number | undefined {
    return isSharedArrayBuffer(item) ? this.add(item) : this.#indexes?.get(item);
  }

  /** Shared memory is shared, and anything else is moved. */
  add(item: Transferable): number {
    this.#indexes ??= new Map();
    const index = this.#indexes.get(item) ?? this.#list.push(item) - 1;
    this.#indexes.set(item, index);
    return index;
  }

  /** For what `postMessage` copies. */
  addCopied(item: string | object): number {
    return this.#list.push(item) - 1;
  }

  get moved(): Packet['transfers'] {
    return [...(this.#indexes?.keys() ?? NONE)].filter((item) => !isSharedArrayBuffer(item)) as Packet['transfers'];
  }

  commit(packet: Packet): void {
    if (this.#indexes !== undefined) this.#listTransfers(this.moved, packet);
    this.#committed = this.#list.length;
  }

  #listTransfers(moved: Packet['transfers'], { transfers }: Packet): void {
    // A getter may have moved or closed one since it was checked.
    for (const item of moved) {
      if (isArrayBuffer(item)) checkAttached(item);
      else checkMovable(item);
    }
    if (moved.length > 1 && !moved.every(isArrayBuffer)) checkMovableTogether(moved);
    for (const item of moved) transfers.push(item);
  }

  end(): void {
    if (this.#list.length > this.#committed) this.#list.length = this.#committed;
    this.#list = NONE;
    this.#indexes = undefined;
  }
}
