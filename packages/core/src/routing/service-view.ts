/**
 * One reader's copy of the refs that are registered for a service.
 *
 * The receptionist hears of an actor's end by one ring and the reader by another, so the reader may know first. Two
 * rules keep an ended actor out of the copy all the same:
 *
 * - A ref is shown only once the actor's own thread has said that it exists. That holds for the first listing, and for
 *   a later registration at or below a path whose end this thread has seen.
 * - When this thread sees an end, every ref at or below that path is hidden at once, and checked again. A path cannot
 *   tell the ended actor's children from those of a successor with its name, and the check shows those again.
 */
import type { ActorRef } from '../actor/actor-ref.js';
import { type Address, FOREIGN, threadAddress } from '../actor/address.js';
import { isEntityAddress } from '../actor/entity-address.js';
import { FIND_ABSENT, FIND_CHILD } from '../actor/method.js';
import { PathIndex } from '../actor/path-index.js';
import type { Venue } from '../actor/venue.js';
import { ActorStoppedError } from '../errors.js';
import { rooted } from '../path.js';
import type { Change, Listing } from './receptionist.js';

/** How long a reader waits for a busy thread before it takes the receptionist's word. Guesses. */
const CHECK_TIMEOUT_MS = 100;
const SUSPECT_CHECK_TIMEOUT_MS = 1000;

interface Entry {
  readonly ref: ActorRef;
  /** As `familyPath` gives it. */
  readonly path: string;
  shown: boolean;
}

export interface ViewOwner {
  /** Whether this thread has lately seen the end of an actor at or above the path. */
  suspects(path: string): boolean;
  /** The refs have changed, or are no longer `pending`. `byEnd`: it is called on the stack that reports an end. */
  changed(byEnd: boolean): void;
}

export interface Following {
  readonly view: ServiceView;
  stop(): void;
}

export class ServiceView {
  /** Counts the changes to `refs`. */
  revision = 0;
  readonly #venue: Venue;
  readonly #owner: ViewOwner;
  readonly #entries = new Map<string, Entry>();
  /** Made at the first end, which most lookups are over before. */
  #byPath: PathIndex<Entry> | undefined;
  /** The latest open check of each. An earlier one's answer may be older than an end that has been seen since. */
  readonly #checks = new Map<Entry, Promise<unknown>>();
  /** The checks that readers wait for. None joins once one has ended, so steady change cannot keep readers waiting. */
  readonly #awaited = new Set<Entry>();
  #draining = false;
  /** Those that came before the listing. */
  #earlyChanges: Change<ActorRef>[] | undefined = [];
  #listedVersion = 0;
  #refs: ActorRef[] | undefined;
  #onSettled: (() => void)[] = [];

  constructor(venue: Venue, owner: ViewOwner) {
    this.#venue = venue;
    this.#owner = owner;
  }

  /** In the order of registration. */
  get refs(): readonly ActorRef[] {
    this.#refs ??= [...this.#entries.values()].filter(({ shown }) => shown).map(({ ref }) => ref);
    return this.#refs;
  }

  /** Whether `refs` may lack an actor that is registered. */
  get pending(): boolean {
    return this.#earlyChanges !== undefined || this.#awaited.size > 0;
  }

  async whenSettled(): Promise<void> {
    if (this.pending) await new Promise<void>((resolve) => this.#onSettled.push(resolve));
  }

  begin({ version, refs }: Listing<ActorRef>): void {
    const changes = this.#earlyChanges!;
    this.#earlyChanges = undefined;
    this.#listedVersion = version;
    this.#add(refs, true);
    this.#report();
    for (const change of changes) this.apply(change, true);
  }

  /** @param early whether it dates from when this thread may not have noted the ends that it saw */
  apply(change: Change<ActorRef>, early = false): void {
    if (this.#earlyChanges?.push(change) || change.version <= this.#listedVersion) return;
    this.#remove(change.ref);
    if (change.registered) this.#add([change.ref], early);
    this.#report();
  }

  ended(address: Address): void {
    const revision = this.revision;
    for (const entry of this.#within(familyPath(this.#venue, address))) {
      const { ref } = entry;
      // An entity never ends, and another actor at the very path is a successor.
      if (isEntityAddress(ref.address) || (ref.path === address.path && ref.id !== address.id)) continue;
      if (entry.shown || this.#checks.has(entry)) this.#check(entry, SUSPECT_CHECK_TIMEOUT_MS);
    }
    if (this.revision !== revision) this.#owner.changed(true);
  }

  /** @param listed whether they may have ended before this thread began to note the ends that it sees */
  #add(refs: readonly ActorRef[], listed: boolean): void {
    const local: Entry[] = [];
    for (const ref of refs) {
      const { address } = ref;
      const entry: Entry = { ref, path: familyPath(this.#venue, address), shown: false };
      this.#entries.set(ref.id, entry);
      this.#byPath?.add(entry.path, entry);
      if (isEntityAddress(address)) this.#show(entry, true);
      else if (this.#owner.suspects(entry.path)) this.#check(entry, SUSPECT_CHECK_TIMEOUT_MS);
      else if (!listed || belongsElsewhere(entry.path)) this.#show(entry, true);
      else if (address.creator === FOREIGN) this.#check(entry, CHECK_TIMEOUT_MS);
      else local.push(entry);
    }
    this.#checkByThread(local);
  }

  #within(path: string): Entry[] {
    if (this.#byPath === undefined) {
      this.#byPath = new PathIndex();
      for (const entry of this.#entries.values()) this.#byPath.add(entry.path, entry);
    }
    return this.#byPath.within(path);
  }

  #remove({ id }: ActorRef): void {
    const entry = this.#entries.get(id);
    if (entry === undefined) return;
    this.#entries.delete(id);
    this.#byPath?.delete(entry.path, entry);
    this.#endCheck(entry, false);
  }

  /** One question to each thread. An actor that is not there may be yet to come, and is then asked by itself. */
  #checkByThread(entries: readonly Entry[]): void {
    const bySlot = new Map<number, Entry[]>();
    for (const entry of entries) {
      const { slot } = entry.ref.address;
      if (!bySlot.get(slot)?.push(entry)) bySlot.set(slot, [entry]);
    }
    for (const [slot, group] of bySlot) {
      const actors: number[] = [];
      for (const { ref } of group) actors.push(ref.address.creator, ref.address.serial);
      const check = this.#venue.asks.send(threadAddress(slot), FIND_ABSENT, [actors], { timeout: CHECK_TIMEOUT_MS });
      const conclude = (absent: number[]): void => {
        const isOpen = (entry: Entry): boolean => this.#checks.get(entry) === check;
        for (const entry of absent.map((index) => group[index]!).filter(isOpen)) this.#check(entry, CHECK_TIMEOUT_MS);
        for (const entry of group.filter(isOpen)) this.#endCheck(entry, true);
        this.#report();
      };
      for (const entry of group) this.#beginCheck(entry, check);
      (check as Promise<number[]>).then(conclude, () => conclude([]));
    }
  }

  /** A cell answers `FIND_CHILD` on arrival, whatever its mailbox holds. */
  #check(entry: Entry, timeout: number): void {
    const check = this.#venue.asks.send(entry.ref.address, FIND_CHILD, [''], { timeout });
    const conclude = (exists: boolean): void => {
      if (this.#checks.get(entry) !== check) return;
      this.#endCheck(entry, exists);
      this.#report();
    };
    this.#beginCheck(entry, check);
    check.then(
      () => conclude(true),
      (error) => conclude(!(error instanceof ActorStoppedError)),
    );
  }

  #beginCheck(entry: Entry, check: Promise<unknown>): void {
    this.#checks.set(entry, check);
    if (!this.#draining) this.#awaited.add(entry);
    this.#show(entry, false);
  }

  #endCheck(entry: Entry, shown: boolean): void {
    this.#show(entry, shown);
    this.#checks.delete(entry);
    if (this.#awaited.delete(entry)) this.#draining = this.#awaited.size > 0;
  }

  #show(entry: Entry, shown: boolean): void {
    if (entry.shown === shown) return;
    entry.shown = shown;
    this.#refs = undefined;
    this.revision++;
  }

  #report(): void {
    if (this.pending) return;
    this.#owner.changed(false);
    for (const resolve of this.#onSettled.splice(0)) resolve();
  }
}

/** The path, spelt so that a child on another member lies below its parent. */
export function familyPath({ settings }: Venue, { path }: Address): string {
  return belongsElsewhere(path) ? rooted(path, settings.cluster.member) : path;
}

/** For another member's actors the network is asked only if an end gives a reason to. */
export function belongsElsewhere(path: string): boolean {
  return path.startsWith('/remote/');
}
