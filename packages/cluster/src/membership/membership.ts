/**
 * Keeps one member in the roster, and strikes those whose leases have run out.
 *
 * No two clocks are compared. A member counts its lease from before it sent the renewal, and uses four fifths of it.
 * Another counts the whole of it from after it saw that renewal, and strikes the member by a compare-and-set, which
 * fails if there has been another. So a member has stopped handling messages before its entities start elsewhere.
 */
import { CorecastError } from '@corecast/core';
import { type Cancel, type ClockReadings, messageOf, readClocks, type Stage } from '@corecast/core/remote';
import { admit, advance, type Entry, emptyRoster, MAX_MEMBERS, type Roster, strike } from './roster.js';
import type { SharedStore } from './shared-store.js';

const USABLE_SHARE = 0.8;
const RENEWALS_PER_LEASE = 4;
/** No timer fires early for the time that the machine was suspended, so the lease is looked at this often. */
const CHECK_MS = 250;
const RETRY_MS = 100;

export interface RosterStore {
  read(): Promise<{ readonly roster: Roster | undefined; readonly revision: number }>;
  /** False means that it has changed since that revision. */
  write(roster: Roster, revision: number): Promise<boolean>;
  /** Tells the other members to read it now. They would within a quarter of a lease. */
  announce(): void;
}

export interface MembershipListener {
  /** This member is in it, under `id`. Its view, or this member's lease, may be new. */
  update(id: string, roster: Roster): void;
  /** The lease has run out. It may yet be renewed, if nobody has struck the member. */
  lapsed(): void;
  /** The others have gone on without it. It joins again, under a new id, once this has resolved. */
  ousted(): Promise<void>;
  /** It cannot be admitted at present. */
  refused(error: CorecastError): void;
  /** Its store is not the one that the others use. It may have been admitted before it used one. */
  wrongStore(error: CorecastError): void;
}

export class Membership {
  /** What went wrong in the last round, if anything did. */
  trouble: unknown;
  /** What it has waited for in order to be admitted, if anything. */
  obstacle: string | undefined;
  /** The members that it last had to wait for: its namesake, or those that can compare stores with it. */
  awaited: readonly Entry[] = [];
  readonly #stage: Stage;
  readonly #store: RosterStore;
  readonly #self: Pick<Entry, 'name' | 'types' | 'singletons'>;
  readonly #instance: string;
  readonly #sharedStore: SharedStore;
  readonly #listener: MembershipListener;
  /** For each member, its last beat, since when that has stood, and whether it has been seen to move. */
  readonly #pulses = new Map<string, { beat: number; since: number; moved: boolean }>();
  #tenure = 1;
  /** Defined while it is a member. */
  #roster: Roster | undefined;
  #wish: 'stay' | 'leave' | 'go' | 'gone' = 'stay';
  #done = -1;
  /** Whether it has asked to be admitted under its id, and has had no answer. */
  #applied = false;
  #readAt = -Infinity;
  /** The `#readAt` of the last round that went through. */
  #reachedAt = -Infinity;
  #renewAt = -Infinity;
  #urged = false;
  #wake: (() => void) | undefined;
  /** Defined from a renewal until the lease is found to have run out. */
  #cancelCheck: Cancel | undefined;

  /** @param instance tells this process's system from every other */
  constructor(
    stage: Stage,
    store: RosterStore,
    self: Pick<Entry, 'name' | 'types' | 'singletons'>,
    instance: string,
    sharedStore: SharedStore,
    listener: MembershipListener,
  ) {
    this.#stage = stage;
    this.#store = store;
    this.#self = self;
    this.#instance = instance;
    this.#sharedStore = sharedStore;
    this.#listener = listener;
  }

  /** Resolves when it has gone. */
  async run(): Promise<void> {
    while (this.#wish !== 'gone') {
      this.#urged = false;
      const waitMs = await this.#round().then(this.#succeeded, this.#failed);
      if (!this.#urged || this.trouble !== undefined) await this.#sleep(waitMs);
    }
  }

  /** The roster may have changed. */
  readonly look = (): void => {
    this.#urged = true;
    if (this.trouble === undefined) this.#wake?.();
  };

  /** This member has done its part of that step. */
  finish(step: number): void {
    this.#done = step;
    this.look();
  }

  /** Has its entities handed over. */
  leave(): void {
    if (this.#wish === 'stay') this.#wish = 'leave';
    this.look();
  }

  /** Gives up the lease, and strikes itself if it can. */
  go(): void {
    if (this.#wish !== 'gone') this.#wish = 'go';
    this.#setLease(0);
    this.look();
  }

  abandon(): void {
    this.#wish = 'gone';
    this.#setLease(0);
    this.#wake?.();
  }

  /** Whether it has seen that member renew its lease after that time. */
  sawRenewal({ id }: Entry, after: number): boolean {
    const pulse = this.#pulses.get(id);
    return pulse?.moved === true && pulse.since > after;
  }

  get #id(): string {
    return `${this.#instance}.${this.#tenure}`;
  }

  /** Reads the roster, and writes it if there is anything to say. Returns the time until the next round. */
  async #round(): Promise<number> {
    const { clock, settings } = this.#stage;
    const started = readClocks(clock);
    const startedAt = started.now;
    const { roster = emptyRoster(), revision } = await this.#store.read();
    if (this.#wish === 'gone') return 0;
    if (this.#roster !== undefined && !(await this.#follow(roster))) return RETRY_MS;

    const { view } = roster;
    for (const id of this.#expired(roster, startedAt)) strike(roster, id, 'lost');
    const own = this.#enterSelf(roster);
    const speaks = own !== undefined && (own.done !== this.#done || startedAt >= this.#renewAt);
    if (own !== undefined) Object.assign(own, { done: this.#done, beat: own.beat + 1 });
    advance(roster);
    if (speaks || roster.view !== view) {
      this.#applied = own !== undefined && this.#roster === undefined;
      const written = await this.#store.write(roster, revision);
      this.#applied = false;
      // Those that collide each wait a moment of their own.
      if (!written) return this.#stage.random() * roster.members.length;
      if (roster.view !== view) this.#store.announce();
      if (own !== undefined) this.#renewed(roster, started);
    }
    if (own === undefined && this.#wish !== 'stay') this.#wish = 'gone';
    const renewInMs = own === undefined ? settings.cluster.leaseMs / RENEWALS_PER_LEASE : this.#renewAt - clock.now();
    const others = roster.members.filter((member) => member !== own);
    return Math.min(renewInMs, ...others.map((member) => this.#expiryOf(member) - clock.now()));
  }

  /** Says whether the roster goes on from the one that this member knows, with the member in it. */
  async #follow(roster: Roster): Promise<boolean> {
    const { clock, table } = this.#stage;
    const known = this.#roster!;
    const continues = roster.epoch === known.epoch && roster.view >= known.view;
    if (continues && roster.members.some(({ id }) => id === this.#id)) {
      if (roster.view > known.view) this.#adopt(structuredClone(roster));
      return true;
    }
    // A NATS server that has just lost the lead can still answer.
    if (!continues && roster.epoch === known.epoch && table.hasLease(clock)) return false;
    this.#roster = undefined;
    if (this.#wish === 'go') return true;
    this.#tenure++;
    this.#done = -1;
    this.#setLease(0);
    await this.#listener.ousted();
    // NATS has lost the leases, and others may still be using theirs.
    const safeAt = clock.now() + (continues ? 0 : Math.max(...known.members.map(({ leaseMs }) => leaseMs)));
    while (clock.now() < safeAt && this.#wish === 'stay') await this.#sleep(safeAt - clock.now());
    return false;
  }

  #expired({ members }: Roster, startedAt: number): string[] {
    const { clock, settings } = this.#stage;
    const now = clock.now();
    // If this member could not read or write, perhaps the others could not either.
    const wasBlind = now - this.#reachedAt > settings.cluster.leaseMs / 2;
    this.#readAt = now;
    for (const id of this.#pulses.keys()) if (!members.some((member) => member.id === id)) this.#pulses.delete(id);
    for (const { id, beat } of members) {
      const pulse = this.#pulses.get(id);
      const moved = pulse !== undefined && pulse.beat !== beat;
      if (pulse === undefined || moved || wasBlind) this.#pulses.set(id, { beat, since: now, moved });
    }
    // Under an earlier id this member has nothing running.
    const over = (member: Entry): boolean =>
      member.id.startsWith(`${this.#instance}.`) || startedAt >= this.#expiryOf(member);
    return members.filter((member) => member.id !== this.#id && over(member)).map(({ id }) => id);
  }

  #expiryOf({ id, leaseMs }: Entry): number {
    return this.#pulses.get(id)!.since + leaseMs;
  }

  /** Brings its own entry up to date. Undefined means that it has none. */
  #enterSelf(roster: Roster): Entry | undefined {
    const own = roster.members.find(({ id }) => id === this.#id);
    if (own === undefined) return this.#wish === 'stay' ? this.#apply(roster) : undefined;
    if (this.#wish === 'go') return void strike(roster, own.id, 'left');
    if (this.#wish === 'leave' && !own.leaving) {
      own.leaving = true;
      roster.view++;
    }
    if (!own.usesStore && this.#sharedStore.inUse && this.#sharesStore(roster)) {
      own.usesStore = true;
      roster.view++;
    }
    // An earlier write has taken effect, though its answer was lost.
    if (this.#roster === undefined) this.#renewAt = -Infinity;
    return own;
  }

  /** A namesake is waited for, unless it is plainly there to stay: it may be this member's last process. */
  #apply(roster: Roster): Entry | undefined {
    const { name, leaseMs } = this.#stage.settings.cluster;
    // It may have been admitted and struck unawares, and to the others that id is then used up.
    if (this.#applied) this.#tenure++;
    this.#applied = false;
    const usesStore = this.#sharedStore.inUse;
    const namesake = roster.members.find((member) => member.name === this.#self.name);
    if (namesake !== undefined) {
      const what = `The cluster ${name} has a member named ${namesake.name} already. Set corecast.cluster.member`;
      this.obstacle = 'another member has its name, and has yet to go';
      this.awaited = [namesake];
      const stays = this.#pulses.get(namesake.id)!.moved && !namesake.leaving;
      if (stays) this.#listener.refused(new CorecastError('DUPLICATE_NAME', what));
    } else if (roster.members.length >= MAX_MEMBERS) {
      this.#listener.refused(
        new CorecastError('OVERLOADED', `The cluster ${name} has its limit of ${MAX_MEMBERS} members`),
      );
    } else if (usesStore && !this.#sharesStore(roster)) {
      const why = this.#sharedStore.trouble ?? 'no answer has come';
      this.obstacle = `its store has yet to be compared with those of the other members: ${why}`;
    } else {
      const entry = {
        id: this.#id,
        ...this.#self,
        leaseMs,
        leaving: false,
        beat: 0,
        done: -1,
        answersInquiries: true,
      } as const;
      admit(roster, usesStore ? { ...entry, usesStore } : entry);
      return roster.members.at(-1);
    }
    return undefined;
  }

  #sharesStore({ members }: Roster): boolean {
    const outcome = this.#sharedStore.compare(members);
    if (outcome instanceof CorecastError) this.#listener.wrongStore(outcome);
    if (outcome === 'unknown') this.awaited = members.filter(({ usesStore }) => usesStore);
    return outcome === 'same';
  }

  #renewed(roster: Roster, sentAfter: ClockReadings): void {
    if (this.#wish === 'go' || this.#wish === 'gone') return;
    const { leaseMs } = this.#stage.settings.cluster;
    this.#renewAt = sentAfter.now + leaseMs / RENEWALS_PER_LEASE;
    this.#setLease(sentAfter.now + leaseMs * USABLE_SHARE, sentAfter);
    this.#adopt(roster);
  }

  #adopt(roster: Roster): void {
    this.#roster = roster;
    this.#listener.update(this.#id, roster);
  }

  #setLease(endsAt: number, grantedAt?: ClockReadings): void {
    const { clock, table } = this.#stage;
    // After a pause the renewal can come before the timer.
    const missed = this.#cancelCheck !== undefined && endsAt > 0 && !table.hasLease(clock);
    if (missed) this.#listener.lapsed();
    this.#cancelCheck?.();
    table.setLease(endsAt, grantedAt);
    this.#cancelCheck = endsAt === 0 ? undefined : this.#checkLeaseLater();
  }

  #checkLeaseLater(): Cancel {
    const { clock, table } = this.#stage;
    return clock.after(Math.min(table.leaseLeftMs(clock), CHECK_MS), this.#checkLease);
  }

  readonly #checkLease = (): void => {
    const { clock, table, settings } = this.#stage;
    const leftMs = table.leaseLeftMs(clock);
    if (leftMs > 0) {
      this.#cancelCheck = this.#checkLeaseLater();
    } else {
      // Or a wall clock that is set back would revive it.
      this.#setLease(0);
      this.#listener.lapsed();
    }
    // After a suspension the renewal is overdue, though its timer is not.
    if (leftMs > settings.cluster.leaseMs / 2 || clock.now() >= this.#renewAt) return;
    this.#renewAt = -Infinity;
    this.look();
  };

  readonly #succeeded = (waitMs: number): number => {
    if (this.trouble !== undefined) this.#stage.reports.log('info', {}, "The cluster's leases can be reached again");
    this.trouble = undefined;
    this.#reachedAt = this.#readAt;
    return waitMs;
  };

  readonly #failed = (error: unknown): number => {
    const news = this.trouble === undefined && this.#wish !== 'gone';
    if (news) this.#stage.reports.log('warn', {}, `The cluster's leases cannot be reached: ${messageOf(error)}`);
    this.trouble = error;
    return RETRY_MS;
  };

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.#wish === 'gone') return resolve();
      const cancel = this.#stage.clock.after(ms, resolve);
      this.#wake = () => {
        cancel();
        resolve();
      };
    });
  }
}
