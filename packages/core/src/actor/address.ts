/**
 * A *slot* is a place for a thread; it outlasts the threads that fill it. A *thread id* names one of those threads:
 * its slot and its generation, in one small integer.
 */
export type ThreadId = number;

export const MAIN_SLOT = 0;
export const SLOT_BITS = 12;
/** In place of a creator: the address is an entity's, and only its path tells it from others. */
export const ENTITY: ThreadId = -1;

/**
 * In place of a creator: the actor is another member's, or is an entity of the cluster. The address leads to the main
 * thread, which is the gateway. Its stem is the path; and for an actor, `#` and what its own member knows it by.
 */
export const FOREIGN: ThreadId = -2;

/** Whether the stem alone tells one such address from another. */
export function isKnownByStem(creator: ThreadId): boolean {
  return creator < 0;
}

export function threadId(slot: number, generation: number): ThreadId {
  return ((generation << SLOT_BITS) | slot) & 0x7fffffff;
}

export function generationOf(thread: ThreadId): number {
  return thread >> SLOT_BITS;
}

export function slotOf(thread: ThreadId): number {
  return thread & ((1 << SLOT_BITS) - 1);
}

/**
 * Where an actor lives and who made it. The creator is the thread of the actor's parent, and it numbers what it
 * creates, so `creator` and `serial` identify an actor for good: a later one with the same path has another serial.
 * An address names a slot, not a thread, so that it still works after the thread has been replaced.
 */
export class Address {
  readonly slot: number;
  readonly creator: ThreadId;
  readonly serial: number;
  /** The path; or, if the name was generated, the path up to its `$`, which all such siblings share. */
  readonly stem: string;

  constructor(slot: number, creator: ThreadId, serial: number, stem: string) {
    this.slot = slot;
    this.creator = creator;
    this.serial = serial;
    this.stem = stem;
  }

  get path(): string {
    return this.creator === FOREIGN ? this.stem.split('#', 1)[0]! : pathOf(this.stem, this.serial);
  }

  get id(): string {
    return isKnownByStem(this.creator) ? this.stem : actorId(this.creator, this.serial);
  }

  /** Only a pool gives its children names of `$` and a number. Another actor takes such an address when one stops. */
  get isRoutee(): boolean {
    return /\/\$\d+$/.test(this.stem);
  }

  is(creator: ThreadId, serial: number): boolean {
    return this.serial === serial && this.creator === creator;
  }
}

/** A generated name is `$` and the serial, so it takes no memory. */
export function pathOf(stem: string, serial: number): string {
  return stem.endsWith('/$') ? stem + serial.toString(36) : stem;
}

/** The serial behind a generated name, or NaN. */
export function serialOf(name: string): number {
  const serial = Number.parseInt(name.slice(1), 36);
  return name === `$${serial.toString(36)}` ? serial : Number.NaN;
}

/** For small caches. Siblings' names mostly differ at the end. */
export function stemHash(stem: string): number {
  const last = stem.length - 1;
  return last < 2
    ? 0
    : last * 131 + stem.charCodeAt(last) + stem.charCodeAt(last - 1) * 10 + stem.charCodeAt(last - 2) * 100;
}

export function actorId(creator: ThreadId, serial: number): string {
  return `${creator}.${serial}`;
}

/** The first actor that the main thread makes. */
export const ROOT = new Address(MAIN_SLOT, threadId(MAIN_SLOT, 0), 1, '/');

/** For a request to a thread itself. No actor has this address. */
export function threadAddress(slot: number): Address {
  return new Address(slot, 0, 0, '/');
}
