import { hashOf } from '../base/hash.js';

/**
 * A *slot* is a position in the thread table, and outlasts the threads that fill it. A thread id names one of those
 * threads: it is the slot and a generation, in one small integer.
 */
export type ThreadId = number;

export const MAIN_SLOT = 0;
export const SLOT_BITS = 12;

export function threadId(slot: number, generation: number): ThreadId {
  return ((generation << SLOT_BITS) | slot) & 0x7fffffff;
}

export function generationOf(thread: ThreadId): number {
  return thread >> SLOT_BITS;
}

export function slotOf(thread: ThreadId): number {
  return thread & ((1 << SLOT_BITS) - 1);
}

/** The parts of an address that name an actor. */
export interface ActorName {
  readonly creator: ThreadId;
  readonly serial: number;
  /** The path. For a generated name it ends at the `$`, so that all such siblings share one string. */
  readonly basePath: string;
  readonly path: string;
}

/**
 * Where an actor lives and who created it. The creator is the thread of the actor's parent, and it numbers the actors
 * that it creates. So `creator` and `serial` identify an actor for good: a later one with the same path has another
 * serial. An address holds a slot and not a thread, so that it still works after the thread has been replaced.
 *
 * A *virtual* address has no creator, and no cell of its own. In place of the creator it has a negative number, its
 * *kind*, and whoever has registered that kind gets its messages. Its base path alone identifies it, and may end in `#`
 * and a text that only that owner reads.
 */
export class Address implements ActorName {
  readonly slot: number;
  readonly creator: ThreadId;
  readonly serial: number;
  readonly basePath: string;

  constructor(slot: number, creator: ThreadId, serial: number, basePath: string) {
    this.slot = slot;
    this.creator = creator;
    this.serial = serial;
    this.basePath = basePath;
  }

  get isVirtual(): boolean {
    return this.creator < 0;
  }

  get path(): string {
    return this.isVirtual ? this.basePath.split('#', 1)[0]! : pathOf(this.basePath, this.serial);
  }

  get id(): string {
    return this.isVirtual ? this.basePath : actorId(this.creator, this.serial);
  }

  /** Whether a new actor takes this address when the present one stops, as in a pool. Its name is `$` and a number. */
  get isReusable(): boolean {
    return /\/\$\d+$/.test(this.basePath);
  }

  is(creator: ThreadId, serial: number): boolean {
    return this.serial === serial && this.creator === creator;
  }

  equals({ slot, creator, serial, basePath }: Address): boolean {
    return this.is(creator, serial) && this.slot === slot && this.basePath === basePath;
  }
}

/** The serial is a hash of the path, which lets a link tell whether its table still holds the path of an old frame. */
export function virtualAddress(kind: number, slot: number, basePath: string): Address {
  return new Address(slot, kind, hashOf(basePath, 0) >>> 2, basePath);
}

/** The kind of address for requests to a thread itself. Extensions number their kinds from -2 down. */
export const THREAD = -1;

export function threadAddress(slot: number): Address {
  return virtualAddress(THREAD, slot, '/');
}

/** The first actor that the main thread creates. */
export const ROOT = new Address(MAIN_SLOT, threadId(MAIN_SLOT, 0), 1, '/');

/** How many actors a system starts with. They have the main thread's first serials. */
export const BUILT_IN_ACTORS = 4;

export function actorId(creator: ThreadId, serial: number): string {
  return `${creator}.${serial}`;
}

/** A generated name is `$` and the serial, so it takes no memory. */
export function pathOf(basePath: string, serial: number): string {
  return basePath.endsWith('/$') ? basePath + serial.toString(36) : basePath;
}

/** The serial that a generated name stands for, or NaN. */
export function serialOf(name: string): number {
  const serial = Number.parseInt(name.slice(1), 36);
  return name === `$${serial.toString(36)}` ? serial : Number.NaN;
}

/** A cheap hash for small caches. It reads only the end of the path, where the names of siblings differ. */
export function basePathHash(basePath: string): number {
  const last = basePath.length - 1;
  if (last < 2) return 0;
  return (
    last * 131 + basePath.charCodeAt(last) + basePath.charCodeAt(last - 1) * 10 + basePath.charCodeAt(last - 2) * 100
  );
}
