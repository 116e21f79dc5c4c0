import { type ActorSystem, type Ref, resource, type SupervisorStrategy, type SystemOptions } from '@corecast/core';
import {
  ActorSystemImpl,
  checkMilliseconds,
  checkOptions,
  MAIN_SLOT,
  Resource,
  systemOf,
} from '@corecast/core/internal';
import { MemoryStore, namesRequired, substituteStore } from '@corecast/persistence/internal';
import { type ActorFailure, Failures } from './failures.js';
import { KitTime } from './kit-time.js';
import type { Probe } from './probe.js';
import { ProbeActor, type Simulation } from './probe-actor.js';
import { withinRealTime } from './real-time.js';
import { readRecording } from './recording-file.js';
import type { Replay, ReplayOptions } from './replay.js';
import { Replayer, type ReplayHost } from './replayer.js';
import { Scheduler } from './scheduler.js';
import { chooseSeed, printOnFailure } from './seed.js';
import { SimulatedEnvironment } from './simulated-environment.js';
import { DEFAULT_WAIT_MS } from './waits.js';

export interface TestKitOptions extends Pick<SystemOptions, 'config' | 'logger'> {
  /** Picks the interleaving. Left out, it is `CORECAST_SEED`, or else random. */
  readonly seed?: number | undefined;
  /** Pairs of a resource and what `ctx.use` gives in its place: another resource, or any value. */
  readonly provide?: readonly (readonly [Resource<unknown>, unknown])[] | undefined;
  /**
   * Where persistent actors keep their state. Left out, in a new store in memory. Another kit's `store` gives this one
   * that kit's data, as after a restart of the process; and `'configured'` gives the database that the config names.
   */
  readonly store?: TestStore | 'configured' | undefined;
  /** Makes the kit's disposal throw if an actor has failed, and `expectFailure` has not taken the failure. */
  readonly failOnUnexpected?: boolean | undefined;
}

/** Stored messages are due at dates, so a kit begins at the date where its store's last kit has left off. */
const lastSchedulers = new WeakMap<TestStore, Scheduler>();

declare const brand: unique symbol;

/** A kit's store in memory. */
export interface TestStore {
  readonly [brand]: true;
}

/** What `cores = auto` stands for, so that a seed means the same on every machine. */
const CORES = 4;
/** The real time that disposal leaves to hooks which do real I/O, before it moves virtual time. A guess. */
const GRACE_MS = 500;
/** The real time that disposal then waits at each step of virtual time, if the actors never go idle. A guess. */
const STEP_MS = 100;

/** An actor system whose threads and time are simulated on the test's own thread. */
export class TestKit implements AsyncDisposable {
  readonly system: ActorSystem;
  readonly seed: number;
  /** The store, for starting another kit on it. It is undefined if the store is the configured one. */
  readonly store: TestStore | undefined;
  readonly #impl: ActorSystemImpl;
  readonly #environment: SimulatedEnvironment;
  readonly #scheduler: Scheduler;
  readonly #simulation: Simulation;
  readonly #failures: Failures;
  readonly #failOnUnexpected: boolean;
  #probeCount = 0;

  static async start(options: TestKitOptions = {}): Promise<TestKit> {
    // This comes before any `await`, while the caller's code is still on the stack.
    const time = new KitTime();
    try {
      const kit = await TestKit.#start(options);
      const end = (): void => time.end();
      time.source = kit.#environment.platform.time;
      kit.#impl.whenTerminated.then(end, end);
      return kit;
    } catch (error) {
      time.end();
      throw error;
    }
  }

  static async #start(options: TestKitOptions): Promise<TestKit> {
    checkOptions('TestKit.start', options, ['config', 'seed', 'provide', 'logger', 'store', 'failOnUnexpected']);
    const { config, logger, provide = [], store = new MemoryStore(), failOnUnexpected = false } = options;
    if (typeof failOnUnexpected !== 'boolean') throw new TypeError('failOnUnexpected must be true or false');
    if (store !== 'configured' && !(store instanceof MemoryStore)) {
      throw new TypeError("store takes another kit's store, or 'configured'");
    }
    const memory = store === 'configured' ? undefined : (store as object as TestStore);
    const scheduler = new Scheduler(chooseSeed(options.seed), memory && lastSchedulers.get(memory)?.date);
    if (memory !== undefined) lastSchedulers.set(memory, scheduler);
    scheduler.onActivity = await printOnFailure(scheduler.seed);
    let environment!: SimulatedEnvironment;
    const impl = await ActorSystemImpl.start(
      {
        config,
        logger,
        provide: [
          ...asResources(provide),
          ...asResources([
            [substituteStore, memory],
            [namesRequired, false],
          ]),
        ],
      },
      (shared) => {
        environment = new SimulatedEnvironment(shared, scheduler);
        return environment;
      },
      CORES,
    );
    const kit = new TestKit(impl, environment, scheduler, memory, failOnUnexpected);
    // Every run begins idle, however long the test takes to send its first message.
    await kit.settle();
    return kit;
  }

  private constructor(
    impl: ActorSystemImpl,
    environment: SimulatedEnvironment,
    scheduler: Scheduler,
    store: TestStore | undefined,
    failOnUnexpected: boolean,
  ) {
    if (!(impl instanceof ActorSystemImpl)) throw new TypeError('Start a kit with `await TestKit.start()`');
    this.system = systemOf(impl);
    this.seed = scheduler.seed;
    this.store = store;
    this.#impl = impl;
    this.#environment = environment;
    this.#scheduler = scheduler;
    this.#simulation = { impl, scheduler, awaiting: () => environment.runtimes.some(({ queue }) => !queue.idle) };
    this.#failures = new Failures(this.#simulation);
    this.#failOnUnexpected = failOnUnexpected;
    environment.onFailure((failure) => this.#failures.add(failure));
  }

  /** Makes an actor that takes any message of `P`, for the test to check and to answer. */
  probe<P = unknown>(): Probe<P> {
    return this.#probe() as Probe as Probe<P>;
  }

  /**
   * Takes the oldest failure of the actor or of one below it, or without a ref of any actor. If there is none yet, it
   * waits for up to `ms` of virtual time.
   */
  async expectFailure(ref?: Ref, ms = DEFAULT_WAIT_MS): Promise<ActorFailure> {
    const path = ref === undefined ? undefined : this.#impl.runtime.checkRef(ref, 'expectFailure').path;
    return this.#failures.expect(path, ms);
  }

  /** Starts an actor of the class as the recorded one was started, to be given its messages one step at a time. */
  async replay<P extends object>(
    type: new (...args: never[]) => P,
    file: string | URL,
    options: ReplayOptions = {},
  ): Promise<Replay<P>> {
    checkOptions('replay', options, ['classes']);
    const { classes = [] } = options;
    if (!(Array.isArray(classes) && classes.every((each) => typeof each === 'function'))) {
      throw new TypeError('classes takes a list of classes, as in [Money]');
    }
    const host: ReplayHost = {
      impl: this.#impl,
      probe: (strategy) => this.#probe(strategy),
      addFilter: (filter) => this.#environment.addFilter(filter),
      advance: (ms) => this.advance(ms),
      restart: (ref) => this.restart(ref),
    };
    const reading = readRecording(file);
    this.#scheduler.pauseFor(reading);
    return (await Replayer.start(host, type, await reading, options)) as Replay as Replay<P>;
  }

  /** Resolves once no thread has anything left to do at the present virtual time. */
  settle(): Promise<void> {
    return this.advance(0);
  }

  /** Moves virtual time on. Each timer fires at its own time, and the actors settle after each. */
  async advance(ms: number): Promise<void> {
    checkMilliseconds('The time to advance by', ms);
    if (!Number.isFinite(ms)) throw new RangeError(`advance takes a finite number of milliseconds, not ${ms}`);
    await this.#scheduler.wait(ms).over;
  }

  /** Settles, restarts the actor as its supervisor would but without consulting it, and settles again. */
  async restart(ref: Ref): Promise<void> {
    const { address } = this.#impl.runtime.checkRef(ref, 'restart');
    await this.settle();
    const { runtimes } = this.#environment;
    // An entity's cell has another address.
    const { creator, serial, path } =
      runtimes.map((each) => each.directory.find(address)).find(Boolean)?.address ?? address;
    const child = runtimes.map((runtime) => runtime.childRegistry.find({ creator, serial })).find(Boolean);
    if (child === undefined || child.state === 'stopping') {
      throw this.#scheduler.failure(`${path} cannot be restarted: it is stopping or has stopped`);
    }
    child.restart(new Error(`${path} was restarted by the test`), 0);
    await this.settle();
  }

  /** Kills the actor's thread at once, with all that is on it, and then settles. */
  async killThreadOf(ref: Ref): Promise<void> {
    const { address, route } = this.#impl.runtime.checkRef(ref, 'killThreadOf');
    const refusal = (why: string): Error => this.#scheduler.failure(`Cannot kill the thread of ${ref.path}: ${why}`);
    if (route !== undefined) throw refusal('it is a pool, which has no one thread. Name one of its routees');
    if (address.slot === MAIN_SLOT) throw refusal('it runs on the main thread');
    if (!this.#environment.kill(address.slot)) {
      // The thread may be about to start.
      await this.settle();
      if (!this.#environment.kill(address.slot))
        throw refusal('it has ended, or its replacement waits for time to advance');
    }
    await this.settle();
  }

  /** Terminates the system, and moves virtual time as far as that takes. See also `failOnUnexpected`. */
  async [Symbol.asyncDispose](): Promise<void> {
    let ended = false;
    const termination = this.system.terminate().finally(() => {
      ended = true;
    });
    await withinRealTime(GRACE_MS, termination);
    while (!ended) {
      this.#scheduler.skipToNextTimer();
      await withinRealTime(STEP_MS, Promise.race([termination, this.settle()]));
    }
    await termination;
    if (this.#failOnUnexpected) this.#failures.throwIfUnexpected();
  }

  #probe(strategy?: SupervisorStrategy): ProbeActor {
    return new ProbeActor(this.#simulation, `probe-${++this.#probeCount}`, strategy);
  }
}

function asResources(provide: NonNullable<TestKitOptions['provide']>): NonNullable<SystemOptions['provide']> {
  const isPair = (pair: unknown): boolean => Array.isArray(pair) && pair.length === 2 && pair[0] instanceof Resource;
  if (!(Array.isArray(provide) && provide.every(isPair))) {
    throw new TypeError('provide takes pairs of a resource and its fake, as in [[database, fakeDatabase]]');
  }
  return provide.map(([real, fake]) => [
    real,
    fake instanceof Resource ? fake : resource(real.module, real.exportName, { create: () => fake }),
  ]);
}
