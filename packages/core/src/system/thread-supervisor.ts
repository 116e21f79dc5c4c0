import { MessageChannel } from 'node:worker_threads';
import { Doorbell } from '@corecast/wire';
import Denque from 'denque';
import type { ThreadEvent } from '../api/events.js';
import { backoffMs } from '../base/backoff.js';
import type { Cancel } from '../base/clock.js';
import { createMeters } from '../extensions/telemetry/meters.js';
import { MAIN_SLOT, ROOT, slotOf, type ThreadId, threadId } from '../protocol/address.js';
import type { TopologyEvent } from '../protocol/topology.js';
import type { SharedState } from '../runtime/platform.js';
import {
  describeHandlers,
  type Environment,
  type Exit,
  type RunningHandler,
  type ThreadHandle,
} from './environment.js';
import { ThreadMonitor } from './thread-monitor.js';

interface Worker {
  readonly handle: ThreadHandle;
  readonly monitor: ThreadMonitor;
  readonly launchedAt: number;
  state: 'working' | 'retiring' | 'retired';
}

/** The state of a slot, which outlasts the threads in it. */
interface SlotState {
  generation: number;
  /** How many threads in a row have died soon after their launch. */
  earlyDeaths: number;
  cancelReplacement: Cancel | undefined;
}

/** A thread that has lived this long was not in a crash loop. A guess, at many times a thread's startup time. */
const EARLY_DEATH_MS = 2000;

export interface ThreadListener {
  /** Is called for every thread that ends, whether it was lost or not. */
  threadExited(monitor: ThreadMonitor, lost: boolean): void;
  threadLost(label: ThreadEvent, exit: Exit, message: string): void;
  threadBlocked(label: ThreadEvent, blockedMs: number, runningHandlers: readonly RunningHandler[]): void;
}

/** Runs on the main thread. It starts, links, replaces and ends worker threads until they match the thread table. */
export class ThreadSupervisor {
  /** @internal The events that the main thread has yet to read. */
  readonly topologyEvents = new Denque<TopologyEvent>();
  readonly #shared: SharedState;
  readonly #environment: Environment;
  readonly #listener: ThreadListener;
  readonly #workers = new Map<number, Worker>();
  readonly #slotStates: SlotState[] = [];
  #state: 'open' | 'closing' | 'closed' = 'open';

  constructor(shared: SharedState, environment: Environment, listener: ThreadListener) {
    this.#shared = shared;
    this.#environment = environment;
    this.#listener = listener;
  }

  get workers(): Worker[] {
    return [...this.#workers.values()];
  }

  reconcile(): void {
    const { table } = this.#shared;
    for (let slot = 1; slot <= table.topSlot && this.#state !== 'closed'; slot++) {
      if (!table.isOccupied(slot)) continue;
      this.#slotStates[slot] ??= { generation: 0, earlyDeaths: 0, cancelReplacement: undefined };
      const [worker, slotState] = [this.#workers.get(slot), this.#slotStates[slot]!];
      if (this.#state === 'open' && !table.isReleased(slot)) {
        if (worker === undefined && slotState.cancelReplacement === undefined) this.#launch(slot, slotState);
        else if (worker?.state === 'working' && table.recyclePhase(slot) === 'drained') void this.#retire(worker);
      } else if (worker === undefined) {
        this.#free(slot, slotState);
      } else if (worker.state === 'working') {
        void this.#retire(worker);
      }
    }
  }

  /** Collects each thread's `whenIdle`. A thread that exits meanwhile gives a value that no later call repeats. */
  whenIdle(): Promise<string[]> {
    return Promise.all(
      this.workers.map(
        async ({ handle, monitor }) => (await monitor.unlessExited(handle.whenIdle())) ?? `${monitor.thread} exited`,
      ),
    );
  }

  /** Ends every thread gracefully, once its actors have stopped. */
  async retire(): Promise<void> {
    if (this.#state === 'open') this.#state = 'closing';
    this.reconcile();
    await Promise.all(this.workers.map(({ monitor }) => monitor.whenExited()));
  }

  /** Kills the threads that are left. */
  close(): void {
    this.#state = 'closed';
    for (const { handle, monitor } of this.workers) {
      handle.kill();
      this.#listener.threadExited(monitor, false);
      monitor.exited();
    }
    this.#workers.clear();
  }

  #launch(slot: number, slotState: SlotState): void {
    const { table, settings } = this.#shared;
    const thread = threadId(slot, ++slotState.generation);
    const dispatcher = settings.dispatcherAt(table.dispatcherIndex(slot));
    const label = { thread: `${dispatcher.id}-${table.threadNumber(slot)}`, dispatcher: dispatcher.id };
    const meters = createMeters(table.slots);
    const handle = this.#environment.launch({
      thread,
      label,
      dispatcher,
      topologyVersion: table.topologyVersion,
      meters,
      onExit: (exit) => this.#exited(worker, exit),
      onBlocked: (blockedMs, runningHandlers) => this.#listener.threadBlocked(label, blockedMs, runningHandlers),
    });
    const { clock } = this.#environment.platform;
    const monitor = new ThreadMonitor(thread, label, meters, handle, clock);
    const worker: Worker = { handle, monitor, launchedAt: clock.now(), state: 'working' };

    // Every pair gets a channel now, so that two threads never need the main thread in order to talk.
    const others = [ROOT.creator, ...this.workers.map((other) => other.monitor.thread)];
    const channels = new Map(others.map((other) => [other, new MessageChannel()]));
    this.#workers.set(slot, worker);
    this.#broadcast((to) => ({
      kind: 'linked',
      links:
        to === thread
          ? [...channels].map(([other, { port1 }]) => ({ thread: other, port: port1 }))
          : [{ thread, port: channels.get(to)!.port2 }],
    }));
  }

  async #retire(worker: Worker): Promise<void> {
    worker.state = 'retiring';
    await worker.monitor.unlessExited(worker.handle.retire());
    worker.state = 'retired';
    if (!this.workers.includes(worker)) return;
    // The totals keep an exited thread's usage and recent errors. Only the errors need a snapshot.
    if (worker.monitor.hasErrors) await worker.monitor.refresh();
    worker.monitor.readUsage();
    worker.handle.kill();
  }

  #free(slot: number, slotState: SlotState): void {
    slotState.cancelReplacement?.();
    slotState.cancelReplacement = undefined;
    slotState.earlyDeaths = 0;
    const { table } = this.#shared;
    const announce = (): void => this.#broadcast(() => ({ kind: 'ended', slot }));
    if (this.#state === 'open' && table.isShared(slot)) table.vacate(slot, announce);
    else table.free(slot, announce);
  }

  #exited(worker: Worker, exit: Exit): void {
    if (this.#state === 'closed') return;
    const slot = slotOf(worker.monitor.thread);
    const { table } = this.#shared;
    this.#workers.delete(slot);
    worker.monitor.wasRecycled = worker.state === 'retired' && table.recyclePhase(slot) === 'drained';
    this.#listener.threadExited(worker.monitor, worker.state !== 'retired');
    new Doorbell(this.#shared.doorbells, slot).vacate();
    const hosts = table.reclaim(slot);
    if (worker.monitor.wasRecycled) {
      table.recycle(slot, () => this.#broadcast(() => ({ kind: 'ended', slot })));
    } else if (worker.state !== 'retired') {
      this.#reportLoss(worker.monitor, exit, hosts);
      this.#delayReplacement(worker, this.#slotStates[slot]!);
    }
    this.reconcile();
    worker.monitor.exited();
  }

  #reportLoss({ thread, label }: ThreadMonitor, exit: Exit, hosts: number[]): void {
    const { table } = this.#shared;
    const { reason, how, runningHandlers } = exit;
    const orphanHosts = hosts.filter((host) => host === MAIN_SLOT || this.#workers.has(host));
    const message = `Thread ${label.thread} ${how}${describeHandlers(runningHandlers)}`;
    const suspects = runningHandlers.filter((each) => each.starting).map((each) => each.id);
    const loss = {
      thread,
      message,
      status: exit.status,
      orphanHosts,
      neverStarted: reason === 'failed-to-start',
      suspects,
      certain: runningHandlers.length === 1 && !exit.isUncertain,
    };
    for (const host of orphanHosts) table.addOrphanGroups(host, 1);
    this.#broadcast(() => ({ kind: 'lost', loss }));
    table.clearOrphanGroups(slotOf(thread));
    this.#listener.threadLost(label, exit, message);
  }

  /** A thread is replaced at once, unless it is the second or a later one in a row to die early. */
  #delayReplacement({ launchedAt }: Worker, slotState: SlotState): void {
    const { platform } = this.#environment;
    const { clock } = platform;
    const backoff = this.#shared.settings.threadBackoff;
    slotState.earlyDeaths =
      clock.now() - launchedAt < Math.min(backoff.max, EARLY_DEATH_MS) ? slotState.earlyDeaths + 1 : 0;
    if (slotState.earlyDeaths < 2) return;
    const waitMs = backoffMs(backoff, slotState.earlyDeaths - 2, platform.random());
    slotState.cancelReplacement = clock.after(waitMs, () => {
      slotState.cancelReplacement = undefined;
      this.reconcile();
    });
  }

  #broadcast(eventFor: (thread: ThreadId) => TopologyEvent): void {
    const { table, doorbells } = this.#shared;
    this.topologyEvents.push(eventFor(ROOT.creator));
    for (const { monitor, handle } of this.workers) handle.post(eventFor(monitor.thread));
    table.advanceTopologyVersion();
    for (const slot of [MAIN_SLOT, ...this.#workers.keys()]) new Doorbell(doorbells, slot).forceAlarm();
  }
}
