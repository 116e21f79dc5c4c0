import {
  type Bulletin,
  type Commons,
  type Courier,
  type Launch,
  MAIN_SLOT,
  type Runtime,
  type Screen,
  Stage,
  slotOf,
  type ThreadHandle,
  type Usage,
} from '@corecast/core/seams';
import { Library } from './catalog.js';
import { nextTurn } from './real-time.js';
import type { Scheduler } from './scheduler.js';
import { SimulatedThread } from './simulated-thread.js';

/** Work takes no virtual time. */
const NO_USAGE: Usage = { busyMs: 0, utilization: 0 };

/** Code that was awaiting when its thread was killed cannot be kept from going on, but nobody hears or answers it. */
class MortalStage extends Stage {
  killed = false;

  protected override createCourier(): Courier {
    const living = super.createCourier();
    const never = (): Promise<never> => new Promise(() => {});
    const silence = { [Symbol.asyncIterator]: () => ({ next: never }) };
    return {
      system: living.system,
      tell: (...message) => (this.killed ? undefined : living.tell(...message)),
      ask: (...message) => (this.killed ? never() : living.ask(...message)),
      push: (...message) => (this.killed ? never() : living.push(...message)),
      stream: (...message) => (this.killed ? silence : living.stream(...message)),
    };
  }
}

interface Worker {
  readonly thread: SimulatedThread;
  kill(): void;
}

/** Runs every thread of a system on the calling one. */
export class SimulatedRuntime implements Runtime {
  readonly facilities: SimulatedThread;
  readonly #commons: Commons;
  readonly #scheduler: Scheduler;
  readonly #library = new Library();
  /** The living ones, by slot. */
  readonly #workers = new Map<number, Worker>();
  readonly #screens: Screen[] = [];
  readonly #passesScreens: Screen = (actor, envelope) => this.#screens.every((screen) => screen(actor, envelope));

  constructor(commons: Commons, scheduler: Scheduler) {
    this.#commons = commons;
    this.#scheduler = scheduler;
    this.facilities = new SimulatedThread(MAIN_SLOT, commons, scheduler, this.#library);
  }

  /** Of the living threads. */
  get stages(): Stage[] {
    return [this.facilities.stage, ...Array.from(this.#workers.values(), ({ thread }) => thread.stage)];
  }

  /** Has every thread, present or to come, put its messages through the screen. */
  screen(screen: Screen): void {
    this.#screens.push(screen);
    for (const { escort } of this.stages) escort.screenWith(this.#passesScreens);
  }

  /** False means that the slot has no thread now. */
  kill(slot: number): boolean {
    const worker = this.#workers.get(slot);
    worker?.kill();
    return worker !== undefined;
  }

  launch({ thread: id, bulletinsBefore, meters, onExit }: Launch): ThreadHandle {
    const main = this.facilities;
    const slot = slotOf(id);
    const thread = new SimulatedThread(slot, this.#commons, this.#scheduler, this.#library);
    const bulletins: Bulletin[] = [];
    const post = { thread: id, bulletinsBefore, meters, nextBulletin: () => bulletins.shift()! };
    const stage = new MortalStage(this.#commons, post, thread);
    if (this.#screens.length > 0) stage.escort.screenWith(this.#passesScreens);

    const kill = (): void => {
      if (thread.dead) return;
      const sightings = thread.beacon.sightings();
      this.#workers.delete(slot);
      stage.killed = true;
      thread.die();
      // Its promise chains run out before its death can be noticed.
      this.#scheduler.holdFor(nextTurn());
      main.enqueue(() => onExit({ reason: 'exit', how: 'was killed by the test', sightings }));
    };
    const call = <T>(request: () => Promise<T>): Promise<T> =>
      new Promise((resolve) => {
        thread.enqueue(() => void request().then((value) => main.enqueue(() => resolve(value))));
      });
    this.#workers.set(slot, { thread, kill });
    return {
      post: (bulletin) => void bulletins.push(bulletin),
      whenIdle: () => call(() => stage.whenIdle()),
      retire: () => call(() => stage.retire()),
      account: () => call(() => stage.monitor.account()),
      branch: (query) => call(() => stage.monitor.branch(query)),
      kill,
      // A simulated thread cannot be stuck while another runs.
      beat: () => 0,
      sightings: () => thread.beacon.sightings(),
      usage: () => NO_USAGE,
    };
  }

  usage(): Usage {
    return NO_USAGE;
  }

  close(): void {}
}
