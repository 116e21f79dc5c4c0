import type { SharingThread } from '../../runtime/shared-memory.js';
import { SHARED_TYPES } from '../../system/shared-types.js';
import type { BufferIds } from './attachments.js';
import { MEMORY_ID, type RelayMemory, TABLE_ID } from './relay-api.js';

const TYPES = new Map(SHARED_TYPES.map((type) => [type.id, type]));

/** What a relay keeps for the thread in its child process: buffers, and the objects that the thread calls. Both are by id. */
export class ServedMemory implements RelayMemory, BufferIds {
  readonly objects = new Map<number, object>();
  readonly #thread: SharingThread;
  readonly #buffers = new Map<number, SharedArrayBuffer>();
  #lastBufferId = 0;

  constructor(thread: SharingThread) {
    this.#thread = thread;
    this.objects.set(MEMORY_ID, this).set(TABLE_ID, thread.table);
  }

  /** Each arrival gets an id of its own, since nothing tells whether two buffers are the same memory. */
  idOf(buffer: SharedArrayBuffer): number {
    this.#buffers.set(++this.#lastBufferId, buffer);
    return this.#lastBufferId;
  }

  bufferWith(id: number): SharedArrayBuffer {
    return this.#buffers.get(id)!;
  }

  create(typeId: string, init: unknown[]): number {
    return this.idOf(TYPES.get(typeId)!.create!(...(init as never[] as never & [])));
  }

  open(objectId: number, typeId: string, bufferId: number, args: unknown[]): void {
    const { open, serve = open } = TYPES.get(typeId)!;
    this.objects.set(objectId, serve(this.#thread, this.bufferWith(bufferId), ...(args as never[] as never & [])));
  }

  dropBuffer(id: number): void {
    this.#buffers.delete(id);
  }

  dropObject(id: number): void {
    this.objects.delete(id);
  }
}
