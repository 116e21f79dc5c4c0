import { MessageChannel } from 'node:worker_threads';
import { Doorbell } from '@corecast/wire';
import Denque from 'denque';
import { MAIN_SLOT, ROOT, slotOf, type ThreadId, threadId } from '../actor/address.js';
import { backoffMs } from '../actor/backoff.js';
import type { ThreadEvent } from '../actor/events.js';
import type { Cancel } from '../clock.js';
import { createMeters } from '../observe/meters.js';
import type { Bulletin } from '../stage/bulletin.js';
import type { Commons } from '../stage/facilities.js';
import { describeSightings, type Exit, type Runtime, type Sighting, type ThreadHandle } from './runtime.js';

export interface Member {
  readonly thread: ThreadId;
  readonly label: ThreadEvent;
  readonly handle: ThreadHandle;
  readonly meters: SharedArrayBuffer;
  readonly launchedAt: number;
  /** Called when the thread has gone. */
  readonly onGone: Set<() => void>;
  state: 'working' | 'retiring' | 'retired';
}

/** What outlasts the threads of one slot. */
interface Berth {
  generation: number;
  /** How many threads in a row have died young. */
  earlyDeaths: number;
  cancelReplacement: Cancel | undefined;
}

/** A thread that has lived this long was not in a crash loop. A guess, at many times a thread's start. */
const SETTLED_MS = 2000;

export interface FleetObserver {
  /** It has ended its work in good order, and can still answer. */
  parting(member: Member): Promise<void>;
  /** However it ended. */
  gone(member: Member, lost: boolean): void;
  lost(label: ThreadEvent, exit: Exit, message: string): void;
  blocked(label: ThreadEvent, blockedMs: number, sightings: readonly Sighting[]): void;
}

/** The main thread's job: to start, link, replace and end threads until they match the thread table. */
export class Fleet {
  /** The main thread's own. */
  readonly bulletins = new Denque<Bulletin>();
  readonly #commons: Commons;
  readonly #runtime: Runtime;
  readonly #observer: FleetObserver;
  readonly #members = new Map<number, Member>();
  readonly #berths: Berth[] = [];
  #state: 'open' | 'closing' | 'closed' = 'open';

  constructor(commons: Commons, runtime: Runtime, observer: FleetObserver) {
    this.#commons = commons;
    this.#runtime = runtime;
    this.#observer = observer;
  }

  get members(): Member[] {
    return [...this.#members.values()];
  }

  reconcile(): void {
    const { table } = this.#commons;
    for (let slot = 1; slot <= table.topSlot && this.#state !== 'closed'; slot++) {
      if (!table.isOccupied(slot)) continue;
      this.#berths[slot] ??= { generation: 0, earlyDeaths: 0, cancelReplacement: undefined };
      const [member, berth] = [this.#members.get(slot), this.#berths[slot]!];
      if (this.#state === 'open' && !table.isReleased(slot)) {
        if (member === undefined && berth.cancelReplacement === undefined) this.#launch(slot, berth);
      } else if (member === undefined) {
        this.#free(slot, berth);
      } else if (member.state === 'working') {
        void this.#retire(member);
      }
    }
  }

  /** Each thread's `whenIdle`; or, for one that has gone meanwhile, something that no later call repeats. */
  whenIdle(): Promise<string[]> {
    return Promise.all(
      this.members.map((member) => unlessGone(member, member.handle.whenIdle(), `${member.thread} gone`)),
    );
  }

  /** Ends every thread in good order, once its actors have stopped. */
  async retire(): Promise<void> {
    if (this.#state === 'open') this.#state = 'closing';
    this.reconcile();
    await Promise.all(this.members.map(({ onGone }) => new Promise<void>((resolve) => onGone.add(resolve))));
  }

  /** Kills the threads that are left. */
  close(): void {
    this.#state = 'closed';
    for (const member of this.members) {
      member.handle.kill();
      this.#observer.gone(member, false);
      for (const listener of member.onGone) listener();
    }
    this.#members.clear();
  }

  #launch(slot: number, berth: Berth): void {
    const { table, settings } = this.#commons;
    const thread = threadId(slot, ++berth.generation);
    const dispatcher = settings.dispatcherAt(table.dispatcherIndex(slot));
    const label = { thread: `${dispatcher.id}-${table.threadNumber(slot)}`, dispatcher: dispatcher.id };
    const meters = createMeters(table.slots);
    const handle = this.#runtime.launch({
      thread,
      label,
      dispatcher,
      bulletinsBefore: table.bulletins,
      meters,
      onExit: (exit) => this.#exited(member, exit),
      onBlocked: (blockedMs, sightings) => this.#observer.blocked(label, blockedMs, sightings),
    });
    const launchedAt = this.#runtime.facilities.clock.now();
    const member: Member = { thread, label, handle, meters, launchedAt, onGone: new Set(), state: 'working' };

    // Every pair gets a channel now, so that two threads never need the main thread in order to talk.
    const others = [ROOT.creator, ...this.members.map((other) => other.thread)];
    const pairs = new Map(others.map((other) => [other, new MessageChannel()]));
    this.#members.set(slot, member);
    this.#announce((to) => ({
      kind: 'linked',
      links:
        to === thread
          ? [...pairs].map(([other, { port1 }]) => ({ thread: other, port: port1 }))
          : [{ thread, port: pairs.get(to)!.port2 }],
    }));
  }

  async #retire(member: Member): Promise<void> {
    member.state = 'retiring';
    await member.handle.retire();
    member.state = 'retired';
    await this.#observer.parting(member);
    member.handle.kill();
  }

  #free(slot: number, berth: Berth): void {
    berth.cancelReplacement?.();
    berth.cancelReplacement = undefined;
    berth.earlyDeaths = 0;
    this.#commons.table.free(slot, () => this.#announce(() => ({ kind: 'ended', slot })));
  }

  #exited(member: Member, exit: Exit): void {
    if (this.#state === 'closed') return;
    const slot = slotOf(member.thread);
    this.#members.delete(slot);
    this.#observer.gone(member, member.state !== 'retired');
    new Doorbell(this.#commons.doorbells, slot).vacate();
    const hosts = this.#commons.table.bury(slot);
    if (member.state !== 'retired') {
      this.#announceLoss(member, exit, hosts);
      this.#delayReplacement(member, this.#berths[slot]!);
    }
    this.reconcile();
    for (const listener of member.onGone) listener();
  }

  #announceLoss({ thread, label }: Member, exit: Exit, hosts: number[]): void {
    const { table } = this.#commons;
    const { reason, how, sightings } = exit;
    const orphanHosts = hosts.filter((host) => host === MAIN_SLOT || this.#members.has(host));
    const message = `Thread ${label.thread} ${how}${describeSightings(sightings)}`;
    const suspects = sightings.filter((each) => each.starting).map((each) => each.id);
    const loss = {
      thread,
      message,
      orphanHosts,
      stillborn: reason === 'failed-to-start',
      suspects,
      certain: sightings.length === 1,
    };
    for (const host of orphanHosts) table.addOrphanages(host, 1);
    this.#announce(() => ({ kind: 'lost', loss }));
    table.clearOrphanages(slotOf(thread));
    this.#observer.lost(label, exit, message);
  }

  /** Only a thread that keeps dying waits. */
  #delayReplacement({ launchedAt }: Member, berth: Berth): void {
    const { clock } = this.#runtime.facilities;
    const { minMs, maxMs } = this.#commons.settings.threadBackoff;
    berth.earlyDeaths = clock.now() - launchedAt < Math.min(maxMs, SETTLED_MS) ? berth.earlyDeaths + 1 : 0;
    if (berth.earlyDeaths < 2) return;
    const waitMs = backoffMs({ min: minMs, max: maxMs }, berth.earlyDeaths - 2, this.#runtime.facilities.random());
    berth.cancelReplacement = clock.after(waitMs, () => {
      berth.cancelReplacement = undefined;
      this.reconcile();
    });
  }

  #announce(bulletinFor: (thread: ThreadId) => Bulletin): void {
    const { table, doorbells } = this.#commons;
    this.bulletins.push(bulletinFor(ROOT.creator));
    for (const { thread, handle } of this.#members.values()) handle.post(bulletinFor(thread));
    table.countBulletin();
    for (const slot of [MAIN_SLOT, ...this.#members.keys()]) new Doorbell(doorbells, slot).forceAlarm();
  }
}

export function unlessGone<T>({ onGone }: Pick<Member, 'onGone'>, call: Promise<T>, otherwise: T): Promise<T> {
  return new Promise((resolve) => {
    const gone = (): void => resolve(otherwise);
    onGone.add(gone);
    void call.then((value) => {
      onGone.delete(gone);
      resolve(value);
    });
  });
}
