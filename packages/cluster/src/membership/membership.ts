/**
 * Keeps one member in the membership table, and removes the members whose leases have run out.
 *
 * No two clocks are compared. A member counts its lease from before it sent the renewal, and uses four fifths of it.
 * Another counts the whole lease from after it saw that renewal, and removes the member by a compare-and-set, which
 * fails if there has been a later renewal. So a member has stopped handling messages before its entities start
 * elsewhere.
 */
import { CorecastError } from '@corecast/core';
import {
  type Cancel,
  type ClockReadings,
  messageOf,
  Remoting,
  readClocks,
  type ThreadRuntime,
} from '@corecast/core/internal';
import {
  addMember,
  advance,
  emptyTable,
  MAX_MEMBERS,
  type MemberEntry,
  type MembershipTable,
  removeMember,
  WIRE_VERSION,
} from './membership-table.js';
import type { StoreCheck } from './store-check.js';

const USABLE_SHARE = 0.8;
const RENEWALS_PER_LEASE = 4;
/** Timers do not count the time for which the machine was suspended, so the lease is checked this often. */
const CHECK_MS = 250;
const RETRY_MS = 100;

export interface MembershipStore {
  read(): Promise<{ readonly table: MembershipTable | undefined; readonly revision: number }>;
  /** Resolves to false if the table has changed since that revision. */
  write(table: MembershipTable, revision: number): Promise<boolean>;
  /** Tells the other members to read the table now. Otherwise they would read it within a quarter of a lease. */
  announce(): void;
}

export interface MembershipListener {
  /** The table has a new view, or the lease has been renewed. This member is in the table under `id`. */
  tableUpdated(id: string, table: MembershipTable): void;
  /** The lease has run out. It can still be renewed, unless the others have removed this member. */
  leaseExpired(): void;
  /** The others have removed this member. It joins again, under a new id, once the promise has resolved. */
  removed(): Promise<void>;
  /** This member cannot join at present. */
  joinRefused(error: CorecastError): void;
  /** This member's store is not the one that the others use. It may have joined before it used a store. */
  wrongStore(error: CorecastError): void;
}

export class Membership {
  /** Why the last round failed, if it did. */
  lastError: unknown;
  /** What the join last had to wait for, in words for an error message. */
  joinBlocker: string | undefined;
  /** The members that the join or the store check last had to wait for. */
  awaitedMembers: readonly MemberEntry[] = [];
  readonly #runtime: ThreadRuntime;
  /** Where every thread reads this member's lease. */
  readonly #cluster: Remoting['cluster'];
  readonly #store: MembershipStore;
  readonly #self: Pick<MemberEntry, 'name' | 'types' | 'singletons'>;
  readonly #instance: string;
  readonly #storeCheck: StoreCheck;
  readonly #listener: MembershipListener;
  /** For each member: its last heartbeat, when that was first seen, and whether it had changed then. */
  readonly #heartbeats = new Map<string, { beat: number; since: number; changed: boolean }>();
  #sessionNumber = 1;
  /** The latest table, for as long as this member is in it. */
  #table: MembershipTable | undefined;
  #intent: 'stay' | 'hand-over' | 'exit' | 'stopped' = 'stay';
  #finishedStep = -1;
  /** Whether a write that adds this member has had no answer, and so may or may not have taken effect. */
  #joinUnanswered = false;
  #readAt = -Infinity;
  /** The `#readAt` of the last round that succeeded. */
  #lastSuccessAt = -Infinity;
  #renewAt = -Infinity;
  #refreshRequested = false;
  #wake: (() => void) | undefined;
  /** Defined from a renewal until the lease is found to have run out. */
  #cancelCheck: Cancel | undefined;

  /** @param instance a random id that tells this system from every other */
  constructor(
    runtime: ThreadRuntime,
    store: MembershipStore,
    self: Pick<MemberEntry, 'name' | 'types' | 'singletons'>,
    instance: string,
    storeCheck: StoreCheck,
    listener: MembershipListener,
  ) {
    this.#runtime = runtime;
    this.#cluster = runtime.extensions.get(Remoting).cluster;
    this.#store = store;
    this.#self = self;
    this.#instance = instance;
    this.#storeCheck = storeCheck;
    this.#listener = listener;
  }

  /** Runs rounds until `exit` has taken effect or `stop` is called. */
  async run(): Promise<void> {
    while (this.#intent !== 'stopped') {
      this.#refreshRequested = false;
      const waitMs = await this.#round().then(this.#succeeded, this.#failed);
      if (!this.#refreshRequested || this.lastError !== undefined) await this.#sleep(waitMs);
    }
  }

  /** Starts a round now, because the table may have changed. */
  readonly refresh = (): void => {
    this.#refreshRequested = true;
    if (this.lastError === undefined) this.#wake?.();
  };

  /** Records that this member has finished its part of a rebalancing step. */
  finishStep(step: number): void {
    this.#finishedStep = step;
    this.refresh();
  }

  /** Marks this member as leaving, so that its shards move to the others. */
  beginHandOver(): void {
    if (this.#intent === 'stay') this.#intent = 'hand-over';
    this.refresh();
  }

  /** Gives up the lease, and removes this member from the table if NATS can be reached. */
  exit(): void {
    if (this.#intent !== 'stopped') this.#intent = 'exit';
    this.#setLease(0);
    this.refresh();
  }

  stop(): void {
    this.#intent = 'stopped';
    this.#setLease(0);
    this.#wake?.();
  }

  /** Whether that member has been seen to renew its lease after the given time. */
  sawRenewal({ id }: MemberEntry, after: number): boolean {
    const heartbeat = this.#heartbeats.get(id);
    return heartbeat?.changed === true && heartbeat.since > after;
  }

  #id(): string {
    return `${this.#instance}.${this.#sessionNumber}`;
  }

  /** Reads the table, and writes it if anything has to change. Returns the time until the next round. */
  async #round(): Promise<number> {
    const { clock, settings } = this.#runtime;
    const started = readClocks(clock);
    const startedAt = started.now;
    const { table = emptyTable(), revision } = await this.#store.read();
    if (this.#intent === 'stopped') return 0;
    if (this.#table !== undefined && !(await this.#reconcile(table))) return RETRY_MS;

    const { view } = table;
    for (const id of this.#expiredMembers(table, startedAt)) removeMember(table, id, 'lost');
    const own = this.#updateOwnEntry(table);
    const mustWrite = own !== undefined && (own.done !== this.#finishedStep || startedAt >= this.#renewAt);
    if (own !== undefined) Object.assign(own, { done: this.#finishedStep, beat: own.beat + 1 });
    advance(table);
    if (mustWrite || table.view !== view) {
      this.#joinUnanswered = own !== undefined && this.#table === undefined;
      const written = await this.#store.write(table, revision);
      this.#joinUnanswered = false;
      // A random delay keeps the writers from colliding again.
      if (!written) return this.#runtime.random() * table.members.length;
      if (table.view !== view) this.#store.announce();
      if (own !== undefined) this.#renewed(table, started);
    }
    if (own === undefined && this.#intent !== 'stay') this.#intent = 'stopped';
    const renewInMs = own === undefined ? settings.cluster.leaseMs / RENEWALS_PER_LEASE : this.#renewAt - clock.now();
    const others = table.members.filter((member) => member !== own);
    return Math.min(renewInMs, ...others.map((member) => this.#expiryOf(member) - clock.now()));
  }

  /**
   * Compares the table with the last known one, and handles this member's removal. Says whether the round can go on.
   */
  async #reconcile(table: MembershipTable): Promise<boolean> {
    const { clock } = this.#runtime;
    const known = this.#table!;
    const continues = table.epoch === known.epoch && table.view >= known.view;
    if (continues && table.members.some(({ id }) => id === this.#id())) {
      if (table.view > known.view) this.#adopt(structuredClone(table));
      return true;
    }
    // A NATS server that has just stopped being the leader can still answer, with an older table.
    if (!continues && table.epoch === known.epoch && this.#cluster.hasLease) return false;
    this.#table = undefined;
    if (this.#intent === 'exit') return true;
    this.#sessionNumber++;
    this.#finishedStep = -1;
    this.#setLease(0);
    await this.#listener.removed();
    // If NATS has lost the table, other members may still be using the leases that it held.
    const safeAt = clock.now() + (continues ? 0 : Math.max(...known.members.map(({ leaseMs }) => leaseMs)));
    while (clock.now() < safeAt && this.#intent === 'stay') await this.#sleep(safeAt - clock.now());
    return false;
  }

  #expiredMembers({ members }: MembershipTable, startedAt: number): string[] {
    const { clock, settings } = this.#runtime;
    const now = clock.now();
    // If this member could not read or write, perhaps the others could not either.
    const wasCutOff = now - this.#lastSuccessAt > settings.cluster.leaseMs / 2;
    this.#readAt = now;
    for (const id of this.#heartbeats.keys())
      if (!members.some((member) => member.id === id)) this.#heartbeats.delete(id);
    for (const { id, beat } of members) {
      const heartbeat = this.#heartbeats.get(id);
      const changed = heartbeat !== undefined && heartbeat.beat !== beat;
      if (heartbeat === undefined || changed || wasCutOff) this.#heartbeats.set(id, { beat, since: now, changed });
    }
    // An earlier id of this member can be removed at once, since nothing runs under it.
    const isExpired = (member: MemberEntry): boolean =>
      member.id.startsWith(`${this.#instance}.`) || startedAt >= this.#expiryOf(member);
    return members.filter((member) => member.id !== this.#id() && isExpired(member)).map(({ id }) => id);
  }

  #expiryOf({ id, leaseMs }: MemberEntry): number {
    return this.#heartbeats.get(id)!.since + leaseMs;
  }

  /** Brings this member's entry up to date. Returns undefined if it has none. */
  #updateOwnEntry(table: MembershipTable): MemberEntry | undefined {
    const own = table.members.find(({ id }) => id === this.#id());
    if (own === undefined) return this.#intent === 'stay' ? this.#tryToJoin(table) : undefined;
    if (this.#intent === 'exit') return void removeMember(table, own.id, 'left');
    if (this.#intent === 'hand-over' && !own.leaving) {
      own.leaving = true;
      table.view++;
    }
    if (!own.usesStore && this.#storeCheck.inUse && this.#sharesStore(table)) {
      own.usesStore = true;
      table.view++;
    }
    // An earlier write has taken effect, though its answer was lost.
    if (this.#table === undefined) this.#renewAt = -Infinity;
    return own;
  }

  /**
   * Adds this member to the table if it may join. A member with the same name or another wire version may be dead, so
   * the join waits for it to be removed, and is refused only once that member is seen to be alive and staying.
   */
  #tryToJoin(table: MembershipTable): MemberEntry | undefined {
    const { name, leaseMs } = this.#runtime.settings.cluster;
    // The member may have been added and removed again unawares, and the others would not accept that id twice.
    if (this.#joinUnanswered) this.#sessionNumber++;
    this.#joinUnanswered = false;
    const usesStore = this.#storeCheck.inUse;
    const sameName = table.members.find((member) => member.name === this.#self.name);
    if (table.wireVersion !== WIRE_VERSION && table.members.length > 0) {
      this.#waitForOtherVersion(table);
    } else if (sameName !== undefined) {
      const what = `The cluster ${name} has a member named ${sameName.name} already. Set corecast.cluster.member`;
      this.joinBlocker = 'another member has its name, and has yet to go';
      this.awaitedMembers = [sameName];
      if (this.#isStaying(sameName)) this.#listener.joinRefused(new CorecastError('DUPLICATE_NAME', what));
    } else if (table.members.length >= MAX_MEMBERS) {
      this.#listener.joinRefused(
        new CorecastError('OVERLOADED', `The cluster ${name} has its limit of ${MAX_MEMBERS} members`),
      );
    } else if (usesStore && !this.#sharesStore(table)) {
      const why = this.#storeCheck.lastError ?? 'no answer has come';
      this.joinBlocker = `its store has yet to be compared with those of the other members: ${why}`;
    } else {
      const entry = {
        id: this.#id(),
        ...this.#self,
        leaseMs,
        leaving: false,
        beat: 0,
        done: -1,
      };
      addMember(table, usesStore ? { ...entry, usesStore } : entry);
      return table.members.at(-1);
    }
    return undefined;
  }

  #waitForOtherVersion({ wireVersion, members }: MembershipTable): void {
    const names = members.map(({ name }) => name).join(', ');
    this.awaitedMembers = members;
    this.joinBlocker =
      `its members (${names}) have wire version ${wireVersion}, and this release of corecast has ${WIRE_VERSION}. ` +
      'Stop them all before this release joins, or give it another corecast.cluster.name';
    if (!members.some((member) => this.#isStaying(member))) return;
    const what = `Cannot join the cluster ${this.#runtime.settings.cluster.name}: ${this.joinBlocker}`;
    this.#listener.joinRefused(new CorecastError('CLUSTER_JOIN', what));
  }

  /** Whether that member has just been seen to renew its lease, and is not leaving. */
  #isStaying({ id, leaving }: MemberEntry): boolean {
    return this.#heartbeats.get(id)!.changed && !leaving;
  }

  #sharesStore({ members }: MembershipTable): boolean {
    const outcome = this.#storeCheck.compare(members);
    if (outcome instanceof CorecastError) this.#listener.wrongStore(outcome);
    if (outcome === 'unknown') this.awaitedMembers = members.filter(({ usesStore }) => usesStore);
    return outcome === 'same';
  }

  #renewed(table: MembershipTable, sentAfter: ClockReadings): void {
    if (this.#intent === 'exit' || this.#intent === 'stopped') return;
    const { leaseMs } = this.#runtime.settings.cluster;
    this.#renewAt = sentAfter.now + leaseMs / RENEWALS_PER_LEASE;
    this.#setLease(sentAfter.now + leaseMs * USABLE_SHARE, sentAfter);
    this.#adopt(table);
  }

  #adopt(table: MembershipTable): void {
    this.#table = table;
    this.#listener.tableUpdated(this.#id(), table);
  }

  #setLease(endsAt: number, grantedAt?: ClockReadings): void {
    // After a pause the renewal can come before the timer.
    const expiredUnnoticed = this.#cancelCheck !== undefined && endsAt > 0 && !this.#cluster.hasLease;
    if (expiredUnnoticed) this.#listener.leaseExpired();
    this.#cancelCheck?.();
    this.#cluster.setLease(endsAt, grantedAt);
    this.#cancelCheck = endsAt === 0 ? undefined : this.#checkLeaseLater();
  }

  #checkLeaseLater(): Cancel {
    const { clock } = this.#runtime;
    return clock.after(Math.min(this.#cluster.leaseLeftMs, CHECK_MS), this.#checkLease);
  }

  readonly #checkLease = (): void => {
    const { clock, settings } = this.#runtime;
    const leftMs = this.#cluster.leaseLeftMs;
    if (leftMs > 0) {
      this.#cancelCheck = this.#checkLeaseLater();
    } else {
      // Otherwise a wall clock that is set back would revive the lease.
      this.#setLease(0);
      this.#listener.leaseExpired();
    }
    // After a suspension the renewal is overdue, though its timer is not.
    if (leftMs > settings.cluster.leaseMs / 2 || clock.now() >= this.#renewAt) return;
    this.#renewAt = -Infinity;
    this.refresh();
  };

  readonly #succeeded = (waitMs: number): number => {
    if (this.lastError !== undefined)
      this.#runtime.reporter.log('info', {}, "The cluster's leases can be reached again");
    this.lastError = undefined;
    this.#lastSuccessAt = this.#readAt;
    return waitMs;
  };

  readonly #failed = (error: unknown): number => {
    const isFirst = this.lastError === undefined && this.#intent !== 'stopped';
    if (isFirst) this.#runtime.reporter.log('warn', {}, `The cluster's leases cannot be reached: ${messageOf(error)}`);
    this.lastError = error;
    return RETRY_MS;
  };

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.#intent === 'stopped') return resolve();
      const cancel = this.#runtime.clock.after(ms, resolve);
      this.#wake = () => {
        cancel();
        resolve();
      };
    });
  }
}
