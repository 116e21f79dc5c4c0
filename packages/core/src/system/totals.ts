/** Adds up the threads' figures. */
import { type Account, highest, RANKED, RECENT } from '../observe/account.js';
import { ClassMeter, MAX_CLASSES, OTHER_CLASSES } from '../observe/meters.js';
import type { ClassStats, DispatcherStats, FailingActor, SystemStats, ThreadStats } from '../observe/stats.js';
import type { Lookout } from './lookout.js';

type Lists = Pick<Account, 'recentFailures' | 'recentDeadLetters'>;

/** It keeps what the threads that have gone had counted, so that no total ever falls. */
export class Totals {
  readonly #classes = new Map<string, ClassMeter>();
  readonly #dispatchers = new Map<string, { busyMs: number; messages: number; threadsLost: number }>();
  #lists: Lists = { recentFailures: [], recentDeadLetters: [] };

  inherit({ watched, meters, busyMs, account }: Lookout, lost: boolean): void {
    const past = this.#pastOf(watched.label.dispatcher);
    past.busyMs += busyMs;
    past.messages += meters.messages;
    past.threadsLost += Number(lost);
    for (const meter of meters.classes) this.#pastOfClass(meter.className).add(meter);
    this.#lists = latest([account, this.#lists]);
  }

  dispatchers(threads: readonly ThreadStats[]): DispatcherStats[] {
    for (const { dispatcher } of threads) this.#pastOf(dispatcher);
    return Array.from(this.#dispatchers, ([dispatcher, past]) => {
      const own = threads.filter((thread) => thread.dispatcher === dispatcher);
      const sum = (key: keyof DispatcherStats & keyof Omit<ThreadStats, 'dispatcher'>): number =>
        own.reduce((total, thread) => total + thread[key], 0);
      return {
        dispatcher,
        threads: own.length,
        threadsLost: past.threadsLost,
        utilization: sum('utilization') / Math.max(1, own.length),
        busyMs: past.busyMs + sum('busyMs'),
        actors: sum('actors'),
        messages: past.messages + sum('messages'),
        queued: sum('queued'),
        overflowBytes: sum('overflowBytes'),
        heapBytes: sum('heapBytes'),
      };
    });
  }

  classes(lookouts: readonly Lookout[]): ClassStats[] {
    const sums = new Map<string, { readonly meter: ClassMeter; actors: number }>();
    const sumOf = (name: string) => {
      const { className } = this.#pastOfClass(name);
      if (!sums.has(className)) sums.set(className, { meter: new ClassMeter(className), actors: 0 });
      return sums.get(className)!;
    };
    for (const meter of this.#classes.values()) sumOf(meter.className).meter.add(meter);
    for (const { meters, account } of lookouts) {
      for (const meter of meters.classes) sumOf(meter.className).meter.add(meter);
      for (const [className, actors] of account.actorsByClass) sumOf(className).actors += actors;
    }
    return Array.from(sums.values(), ({ meter, actors }) => meter.read(actors))
      .filter((each) => each.actors + each.messages + each.failures + each.restarts + each.deadLetters > 0)
      .sort((a, b) => a.className.localeCompare(b.className, 'en'));
  }

  lists(lookouts: readonly Lookout[]): Lists & Pick<SystemStats, 'mailboxes' | 'conversations' | 'failing'> {
    const accounts = lookouts.map(({ account }) => account);
    const mailboxes = lookouts.flatMap(({ account, watched: { label } }) => {
      return account.mailboxes.map((mailbox) => ({ ...mailbox, thread: label.thread }));
    });
    const conversations = accounts.flatMap((account) => account.conversations);
    return {
      mailboxes: highest(mailboxes, RANKED, ({ queued }) => queued),
      conversations: highest(conversations, RANKED, ({ perSecond }) => perSecond),
      failing: worst(accounts.flatMap((account) => account.failing)),
      ...latest([...accounts, this.#lists]),
    };
  }

  #pastOf(dispatcher: string) {
    if (!this.#dispatchers.has(dispatcher))
      this.#dispatchers.set(dispatcher, { busyMs: 0, messages: 0, threadsLost: 0 });
    return this.#dispatchers.get(dispatcher)!;
  }

  /** A class that has once been counted among the others stays there. */
  #pastOfClass(name: string): ClassMeter {
    const className = this.#classes.has(name) || this.#classes.size < MAX_CLASSES - 1 ? name : OTHER_CLASSES;
    if (!this.#classes.has(className)) this.#classes.set(className, new ClassMeter(className));
    return this.#classes.get(className)!;
  }
}

function latest(lists: readonly Lists[]): Lists {
  const newest = <T extends { readonly at: number }>(events: T[]): T[] => highest(events, RECENT, ({ at }) => at);
  return {
    recentFailures: newest(lists.flatMap((each) => each.recentFailures)),
    recentDeadLetters: newest(lists.flatMap((each) => each.recentDeadLetters)),
  };
}

/** An actor's own failures are noted on its thread, and the loss of that thread on its parent's. */
function worst(entries: readonly FailingActor[]): FailingActor[] {
  const byActor = new Map<string, FailingActor>();
  for (const entry of entries.toSorted((a, b) => a.at - b.at)) {
    byActor.set(entry.actor, { ...entry, failures: entry.failures + (byActor.get(entry.actor)?.failures ?? 0) });
  }
  return highest([...byActor.values()], RANKED, ({ failures }) => failures);
}
