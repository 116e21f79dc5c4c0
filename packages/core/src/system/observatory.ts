import { posix } from 'node:path';
import { settlesWithin } from '../clock.js';
import type { Branch } from '../observe/account.js';
import type { ActorStats, SystemStats, Traffic, TreePage, TreeQuery } from '../observe/stats.js';
import type { Stage } from '../stage/stage.js';
import type { Fleet, Member } from './fleet.js';
import { OWN_ACTORS } from './guardians.js';
import { Lookout } from './lookout.js';
import type { Runtime } from './runtime.js';
import { Totals } from './totals.js';

/**
 * The threads have 200 ms to give their accounts, and a late one serves the next call. Their pulses are felt between the
 * waits, which shows one that got stuck just after the question. The last wait is a turn of the event loop: if this
 * thread has been held itself, its timers fire before it reads the answers.
 */
const ACCOUNT_WAITS_MS = [50, 150, 0];
/** Enough to search some millions of actors on a thread that is also busy. */
const BRANCH_MS = 5000;

/** The main thread's view of the whole system. Its questions go past the rings, so no backlog delays them. */
export class Observatory {
  readonly #stage: Stage;
  readonly #fleet: Fleet;
  readonly #main: Lookout;
  readonly #workers = new Map<Member, Lookout>();
  readonly #totals = new Totals();

  constructor(stage: Stage, meters: SharedArrayBuffer, runtime: Runtime, fleet: Fleet) {
    const { thread, clock, monitor } = stage;
    const handle = {
      account: () => monitor.account(),
      branch: (query: TreeQuery) => monitor.branch(query),
      usage: () => runtime.usage(),
      // It is not stuck, or nobody could ask.
      beat: () => 0,
      sightings: () => [],
    };
    const label = { thread: 'main', dispatcher: 'main' };
    this.#stage = stage;
    this.#fleet = fleet;
    this.#main = new Lookout({ thread, label, meters, launchedAt: clock.now(), onGone: new Set(), handle }, clock);
  }

  async stats(): Promise<SystemStats> {
    const { clock, table } = this.#stage;
    const askedAt = clock.now();
    await this.#refresh();
    const lookouts = this.#lookouts;
    const [main, ...workers] = lookouts.map((to) => to.read(table, arrivingAt(to, lookouts), askedAt));
    // The root has no parent to count it.
    const threads = [{ ...main!, actors: Math.max(0, main!.actors - (OWN_ACTORS - 1)) }, ...workers];
    return {
      at: clock.date(),
      threads,
      dispatchers: this.#totals.dispatchers(threads),
      classes: this.#totals.classes(lookouts),
      traffic: lookouts.flatMap((from) => trafficFrom(from, lookouts)),
      // A copy, since the accounts are kept.
      ...structuredClone(this.#totals.lists(lookouts)),
    };
  }

  async tree(query: TreeQuery): Promise<TreePage> {
    checkQuery(query);
    await this.#refresh();
    const lookouts = this.#lookouts;
    const branches = new Map<Lookout, Branch | undefined>();
    const answers = lookouts
      .filter(({ blocked }) => blocked === undefined)
      .map(async (lookout) => branches.set(lookout, await lookout.unlessGone(lookout.watched.handle.branch(query))));
    await settlesWithin(this.#stage.clock, BRANCH_MS, Promise.all(answers));

    const found = [...branches]
      .flatMap(([{ watched }, branch]) => branch?.found.map((each) => ({ ...each, ...watched.label })) ?? [])
      .sort((a, b) => a.place - b.place);
    const page = found.slice(0, query.limit).map(({ portrait, thread }) => ({ ...portrait, thread }));
    const groups = 'parent' in query ? this.#groupsBelow(query.parent, lookouts) : [];
    return {
      actors: query.after === undefined ? [...groups, ...page] : page,
      total: [...branches.values()].reduce((sum, branch) => sum + (branch?.total ?? 0), groups.length),
      next: found.length > query.limit ? found[query.limit - 1]!.place : undefined,
      silent: lookouts.filter((lookout) => !branches.get(lookout)).map(({ watched }) => watched.label.thread),
    };
  }

  async parting(member: Member): Promise<void> {
    if (!this.#fleet.members.includes(member)) return;
    const lookout = this.#lookoutFor(member);
    await lookout.refresh();
    lookout.busyMs = Math.max(lookout.busyMs, member.handle.usage().busyMs);
  }

  gone(member: Member, lost: boolean): void {
    this.#totals.inherit(this.#lookoutFor(member), lost);
    this.#workers.delete(member);
  }

  /** The clock has stopped, and with it a walk that is under way. */
  close(): void {
    for (const listener of this.#main.watched.onGone) listener();
  }

  get #lookouts(): Lookout[] {
    const members = this.#fleet.members.sort((a, b) =>
      a.label.thread.localeCompare(b.label.thread, 'en', { numeric: true }),
    );
    return [this.#main, ...members.map((member) => this.#lookoutFor(member))];
  }

  #lookoutFor(member: Member): Lookout {
    if (!this.#workers.has(member)) this.#workers.set(member, new Lookout(member, this.#stage.clock));
    return this.#workers.get(member)!;
  }

  async #refresh(): Promise<void> {
    // Each wait for a thread that is known to be stuck would stay in memory for as long as it is.
    const asked = this.#lookouts.filter(({ blocked }) => blocked === undefined);
    const answers = Promise.all(asked.map((each) => each.refresh()));
    for (const ms of ACCOUNT_WAITS_MS) {
      if (await settlesWithin(this.#stage.clock, ms, answers)) return;
      for (const each of asked) each.feelPulse();
    }
  }

  /** The paths between a guardian and its entities, at which no actor lives. */
  #groupsBelow(parent: string, lookouts: readonly Lookout[]): ActorStats[] {
    const { entities, catalog } = this.#stage;
    const groups = new Map<string, ActorStats>();
    for (const { path, classKey } of entities.types) {
      const folder = posix.dirname(path);
      if (parent !== folder && parent !== posix.dirname(folder)) continue;
      const [actor, className] = parent === folder ? [path, catalog.nameOf(classKey)] : [folder, ''];
      const live = lookouts.reduce((sum, { account }) => sum + (account.entitiesByType.get(path) ?? 0), 0);
      const children = parent === folder ? live : 1 + (groups.get(actor)?.children ?? 0);
      groups.set(actor, {
        actor,
        className,
        thread: '',
        state: 'group',
        handling: undefined,
        queued: 0,
        capacity: undefined,
        children,
      });
    }
    return [...groups.values()];
  }
}

/** What a thread threw in answering would be an unhandled rejection here. */
function checkQuery(query: TreeQuery): void {
  if (typeof ('parent' in query ? query.parent : query.search) !== 'string') {
    throw new TypeError('A query of the tree takes a parent or a search');
  }
  if (!Number.isInteger(query.limit) || query.limit < 1) throw new RangeError('A page holds at least one actor');
}

/** In rings, or waiting for room in them. This needs nothing of a thread that is stuck. */
function arrivingAt(to: Lookout, all: readonly Lookout[]): number {
  return all.reduce((sum, from) => {
    // The receipts second, so that a message that passes meanwhile is not counted.
    const sent = from.meters.linkTo(to.watched.thread)?.sent ?? 0;
    return sum + Math.max(0, sent - (to.meters.linkTo(from.watched.thread)?.received ?? 0));
  }, 0);
}

function trafficFrom(from: Lookout, all: readonly Lookout[]): Traffic[] {
  return all.flatMap((to) => {
    const sent = from.meters.linkTo(to.watched.thread)?.sent ?? 0;
    const messages = sent + (to.meters.linkTo(from.watched.thread)?.pooled ?? 0);
    return messages === 0 ? [] : [{ from: from.watched.label.thread, to: to.watched.label.thread, messages }];
  });
}
