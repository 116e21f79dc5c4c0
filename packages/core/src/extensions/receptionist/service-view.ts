/**
 * One reader's copy of the refs that are registered for a service.
 *
 * The receptionist and the reader learn of an actor's stop by different rings, so the reader may know first. Two rules
 * keep a stopped actor out of the copy all the same:
 *
 * - A ref becomes visible only once the actor's own thread has confirmed that it exists. That applies to the first
 *   listing, and to a later registration at or below a path where this thread has seen a stop.
 * - When this thread sees a stop, every ref at or below that path is hidden at once, and checked again. A path cannot
 *   tell the stopped actor's children from those of a successor with its name, and the check makes the latter visible.
 */

import { ActorStoppedError } from '../../base/errors.js';
import { PathIndex, pathsDownTo } from '../../base/path-index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { type Address, threadAddress } from '../../protocol/address.js';
import { PING, systemMethod } from '../../protocol/method.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { Change, Listing } from './receptionist-actor.js';

/** How long a reader waits for a busy thread before it trusts the receptionist. Both are guesses. */
const CHECK_TIMEOUT_MS = 100;
const CHECK_AFTER_STOP_TIMEOUT_MS = 1000;

/** Asks a thread which actors it lacks. It takes a flat list of creator and serial pairs, and returns their indexes. */
export const FIND_ABSENT = systemMethod('absent');

interface Entry {
  readonly ref: ActorRef;
  /** The canonical path. */
  readonly path: string;
  visible: boolean;
}

/** Is called when the refs have changed or are no longer `pending`. `duringStop` is true inside `actorStopped`. */
export type ViewListener = (duringStop: boolean) => void;

export interface ServiceSubscription {
  readonly view: ServiceView;
  stop(): void;
}

export class ServiceView {
  /** Counts the changes to `refs`. */
  revision = 0;
  readonly #runtime: ThreadRuntime;
  /** The paths at which this thread has recently seen an actor stop. */
  readonly #stoppedPaths: ReadonlyMap<string, true>;
  readonly #onChange: ViewListener;
  readonly #entries = new Map<string, Entry>();
  /** The index is built at the first stop, since most lookups finish before one. */
  #byPath: PathIndex<Entry> | undefined;
  /** Each entry's latest open check. The answer to an earlier check may predate a stop that has been seen since. */
  readonly #checks = new Map<Entry, Promise<unknown>>();
  /** The entries that readers wait for. None is added once a check has finished, so constant change cannot starve readers. */
  readonly #awaited = new Set<Entry>();
  #draining = false;
  /** The changes that came before the listing. It is undefined once the listing has come. */
  #earlyChanges: Change<ActorRef>[] | undefined = [];
  #listedVersion = 0;
  #refs: ActorRef[] | undefined;
  #onSettled: (() => void)[] = [];

  constructor(runtime: ThreadRuntime, stoppedPaths: ReadonlyMap<string, true>, onChange: ViewListener) {
    this.#runtime = runtime;
    this.#stoppedPaths = stoppedPaths;
    this.#onChange = onChange;
  }

  /** The visible refs, in the order of registration. */
  get refs(): readonly ActorRef[] {
    this.#refs ??= [...this.#entries.values()].filter(({ visible }) => visible).map(({ ref }) => ref);
    return this.#refs;
  }

  /** Whether `refs` may lack an actor that is registered. */
  get pending(): boolean {
    return this.#earlyChanges !== undefined || this.#awaited.size > 0;
  }

  async whenSettled(): Promise<void> {
    if (this.pending) await new Promise<void>((resolve) => this.#onSettled.push(resolve));
  }

  initialize({ version, refs }: Listing<ActorRef>): void {
    const changes = this.#earlyChanges!;
    this.#earlyChanges = undefined;
    this.#listedVersion = version;
    this.#add(refs, true);
    this.#notify();
    for (const change of changes) this.apply(change, true);
  }

  /** @param verify as for `#add` */
  apply(change: Change<ActorRef>, verify = false): void {
    if (this.#earlyChanges?.push(change) || change.version <= this.#listedVersion) return;
    this.#remove(change.ref);
    if (change.registered) this.#add([change.ref], verify);
    this.#notify();
  }

  actorStopped(address: Address): void {
    const revision = this.revision;
    for (const entry of this.#within(this.#runtime.canonicalPath(address.path))) {
      const { ref } = entry;
      // An entity never stops for good, and another actor at the same path is a successor.
      if (this.#runtime.extensions.isPermanent(ref.address) || (ref.path === address.path && ref.id !== address.id))
        continue;
      if (entry.visible || this.#checks.has(entry)) this.#check(entry, CHECK_AFTER_STOP_TIMEOUT_MS);
    }
    if (this.revision !== revision) this.#onChange(true);
  }

  /** @param verify whether the actors may have stopped before this thread began to remember stops */
  #add(refs: readonly ActorRef[], verify: boolean): void {
    const local: Entry[] = [];
    for (const ref of refs) {
      const { address } = ref;
      const entry: Entry = { ref, path: this.#runtime.canonicalPath(address.path), visible: false };
      this.#entries.set(ref.id, entry);
      this.#byPath?.add(entry.path, entry);
      if (this.#runtime.extensions.isPermanent(address)) this.#setVisible(entry, true);
      else if (this.#sawStopAbove(entry.path)) this.#check(entry, CHECK_AFTER_STOP_TIMEOUT_MS);
      else if (!verify || isRemotePath(entry.path)) this.#setVisible(entry, true);
      else if (address.isVirtual) this.#check(entry, CHECK_TIMEOUT_MS);
      else local.push(entry);
    }
    this.#checkByThread(local);
  }

  #sawStopAbove(path: string): boolean {
    return this.#stoppedPaths.size > 0 && pathsDownTo(path).some((each) => this.#stoppedPaths.has(each));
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

  /** Sends one request to each thread. An absent actor may not have been created yet, so it then gets a check of its own. */
  #checkByThread(entries: readonly Entry[]): void {
    const bySlot = new Map<number, Entry[]>();
    for (const entry of entries) {
      const { slot } = entry.ref.address;
      if (!bySlot.get(slot)?.push(entry)) bySlot.set(slot, [entry]);
    }
    for (const [slot, group] of bySlot) {
      const actors: number[] = [];
      for (const { ref } of group) actors.push(ref.address.creator, ref.address.serial);
      const check = this.#runtime.asks.request(threadAddress(slot), FIND_ABSENT, [actors], {
        timeout: CHECK_TIMEOUT_MS,
      });
      const finish = (absent: number[]): void => {
        const isOpen = (entry: Entry): boolean => this.#checks.get(entry) === check;
        for (const entry of absent.map((index) => group[index]!).filter(isOpen)) this.#check(entry, CHECK_TIMEOUT_MS);
        for (const entry of group.filter(isOpen)) this.#endCheck(entry, true);
        this.#notify();
      };
      for (const entry of group) this.#beginCheck(entry, check);
      (check as Promise<number[]>).then(finish, () => finish([]));
    }
  }

  /** A cell answers `PING` on arrival, whatever its mailbox holds. */
  #check(entry: Entry, timeout: number): void {
    const check = this.#runtime.asks.request(entry.ref.address, PING, [], { timeout });
    const finish = (exists: boolean): void => {
      if (this.#checks.get(entry) !== check) return;
      this.#endCheck(entry, exists);
      this.#notify();
    };
    this.#beginCheck(entry, check);
    check.then(
      () => finish(true),
      (error) => finish(!(error instanceof ActorStoppedError)),
    );
  }

  #beginCheck(entry: Entry, check: Promise<unknown>): void {
    this.#checks.set(entry, check);
    if (!this.#draining) this.#awaited.add(entry);
    this.#setVisible(entry, false);
  }

  #endCheck(entry: Entry, visible: boolean): void {
    this.#setVisible(entry, visible);
    this.#checks.delete(entry);
    if (this.#awaited.delete(entry)) this.#draining = this.#awaited.size > 0;
  }

  #setVisible(entry: Entry, visible: boolean): void {
    if (entry.visible === visible) return;
    entry.visible = visible;
    this.#refs = undefined;
    this.revision++;
  }

  #notify(): void {
    if (this.pending) return;
    this.#onChange(false);
    for (const resolve of this.#onSettled.splice(0)) resolve();
  }
}

/** Another member's actors are checked only after a stop has been seen, since a check crosses the network. */
export function isRemotePath(path: string): boolean {
  return path.startsWith('/remote/');
}
