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
import type { Address } from '../actor/address.js';
import { isEntityAddress } from '../actor/entity-address.js';
import { FIND_CHILD } from '../actor/method.js';
import { rooted } from '../actor/path.js';
import { PathIndex } from '../actor/path-index.js';
import type { Venue } from '../actor/venue.js';
import { ActorStoppedError } from '../errors.js';
import type { Change, Listing } from './receptionist.js';

/** How long a reader waits for a busy thread before it takes the receptionist's word. Guesses. */
const CHECK_TIMEOUT_MS = 100;
const SUSPECT_CHECK_TIMEOUT_MS = 1000;

interface Entry {
  readonly ref: ActorRef;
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
  readonly #byPath = new PathIndex<Entry>();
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
    for (const ref of refs) this.#add(ref, true);
    this.#report();
    for (const change of changes) this.apply(change, true);
  }

  /** @param early whether it dates from when this thread may not have noted the ends that it saw */
  apply(change: Change<ActorRef>, early = false): void {
    if (this.#earlyChanges?.push(change) || change.version <= this.#listedVersion) return;
    this.#remove(change.ref);
    if (change.registered) this.#add(change.ref, early);
    this.#report();
  }

  ended(address: Address): void {
    const revision = this.revision;
    for (const entry of this.#byPath.within(familyPath(this.#venue, address))) {
      const namesake = entry.ref.path === address.path && entry.ref.id !== address.id;
      if (!namesake && (entry.shown || this.#checks.has(entry))) this.#check(entry, SUSPECT_CHECK_TIMEOUT_MS);
    }
    if (this.revision !== revision) this.#owner.changed(true);
  }

  #add(ref: ActorRef, listed: boolean): void {
    const { address } = ref;
    const entry: Entry = { ref, shown: false };
    this.#entries.set(ref.id, entry);
    // An entity never ends.
    if (isEntityAddress(address)) {
      this.#show(entry, true);
      return;
    }
    const path = familyPath(this.#venue, address);
    const suspect = this.#owner.suspects(path);
    this.#byPath.add(path, entry);
    if (suspect || (listed && !belongsElsewhere(path))) {
      this.#check(entry, suspect ? SUSPECT_CHECK_TIMEOUT_MS : CHECK_TIMEOUT_MS);
    } else {
      this.#show(entry, true);
    }
  }

  #remove({ id, address }: ActorRef): void {
    const entry = this.#entries.get(id);
    if (entry === undefined) return;
    this.#entries.delete(id);
    this.#byPath.delete(familyPath(this.#venue, address), entry);
    this.#endCheck(entry);
    this.#show(entry, false);
  }

  /** A cell answers `FIND_CHILD` on arrival, whatever its mailbox holds. */
  #check(entry: Entry, timeout: number): void {
    const check = this.#venue.asks.send(entry.ref.address, FIND_CHILD, [''], { timeout });
    const conclude = (exists: boolean): void => {
      if (this.#checks.get(entry) !== check) return;
      this.#endCheck(entry);
      this.#show(entry, exists);
      this.#report();
    };
    this.#checks.set(entry, check);
    if (!this.#draining) this.#awaited.add(entry);
    this.#show(entry, false);
    check.then(
      () => conclude(true),
      (error) => conclude(!(error instanceof ActorStoppedError)),
    );
  }

  #endCheck(entry: Entry): void {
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
