import type { ThreadEvent } from '../api/events.js';
import { inEmptyContext } from '../base/async-context.js';
import { settlesWithin } from '../base/clock.js';
import { ActorStoppedError, messageOf } from '../base/errors.js';
import { Entities } from '../extensions/entities/entities.js';
import { type Address, BUILT_IN_ACTORS, ROOT } from '../protocol/address.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';
import { describeHandlers, MAIN_LABEL } from './environment.js';
import type { ThreadSupervisor } from './thread-supervisor.js';

/** Akka's phases, in order. */
export const SHUTDOWN_PHASES = [
  'before-service-unbind',
  'service-unbind',
  'service-requests-done',
  'service-stop',
  'before-cluster-shutdown',
  'cluster-sharding-shutdown-region',
  'cluster-leave',
  'cluster-exiting',
  'cluster-exiting-done',
  'cluster-shutdown',
  'before-actor-system-terminate',
  'actor-system-terminate',
] as const;

export type ShutdownPhase = (typeof SHUTDOWN_PHASES)[number];

const LAST_PHASE = 'actor-system-terminate';

/**
 * Ends a system by a deadline. No step can use up the time that the later ones need: tasks stop being awaited when only
 * the time for stopping the actors is left, and a wait for idleness takes at most half of what remains.
 */
export class Shutdown {
  readonly #runtime: ThreadRuntime;
  readonly #threadSupervisor: ThreadSupervisor;
  readonly #user: Address;
  readonly #flush: () => unknown;
  /** The tasks of the phases that have not begun. */
  readonly #tasks = new Map(SHUTDOWN_PHASES.map((phase) => [phase, new Set<() => unknown>()]));
  #deadline = Infinity;

  /** @param flush exports the main thread's remaining spans */
  constructor(runtime: ThreadRuntime, threadSupervisor: ThreadSupervisor, user: Address, flush: () => unknown) {
    this.#flush = flush;
    this.#runtime = runtime;
    this.#threadSupervisor = threadSupervisor;
    this.#user = user;
  }

  add(phase: ShutdownPhase, task: () => unknown): () => void {
    if (!SHUTDOWN_PHASES.includes(phase)) {
      throw new RangeError(
        `There is no shutdown phase ${JSON.stringify(phase)}; the phases are ${SHUTDOWN_PHASES.join(', ')}`,
      );
    }
    if (typeof task !== 'function') throw new TypeError('A shutdown task must be a function');
    const tasks = this.#tasks.get(phase);
    if (tasks === undefined) throw new ActorStoppedError(`It is too late to add a task: ${phase} has begun`);
    // The wrapper lets one function be added twice.
    const entry = (): unknown => task();
    tasks.add(entry);
    return () => void tasks.delete(entry);
  }

  async run(timeoutMs: number): Promise<void> {
    const { clock, settings, watches, extensions } = this.#runtime;
    const entities = extensions.get(Entities);
    this.#deadline = clock.now() + timeoutMs;
    const reserveMs = Math.min(timeoutMs / 2, 2 * settings.stopTimeoutMs);

    let drained = true;
    let ranTasks = false;
    for (const phase of SHUTDOWN_PHASES.slice(0, -1)) {
      if (await this.#runPhase(phase, reserveMs)) ranTasks = true;
      if (phase !== 'service-requests-done') continue;
      this.#runtime.table.turnTimersOff();
      drained = await this.#drain();
      ranTasks = false;
    }
    if (drained && ranTasks) await this.#drain();

    // `/system` outlives `/user`, and handles the messages that `/user` sends as it stops.
    const stopped = Promise.all([watches.stop(this.#user, 'now'), entities.stopEverywhere('user')])
      .then(() => entities.stopEverywhere('system'))
      .then(() => this.#runtime.whenIdle())
      .then(() => watches.stop(ROOT, 'now'));
    await settlesWithin(clock, this.#remainingMs() - Math.min(reserveMs / 4, this.#remainingMs() / 4), stopped);
    const [, ended] = await Promise.all([this.#runPhase(LAST_PHASE, 0), this.#endThreads()]);
    if (!ended) this.#logUnstoppedThreads(timeoutMs);
  }

  #remainingMs(): number {
    return Math.max(0, this.#deadline - this.#runtime.clock.now());
  }

  /** Returns whether the phase had tasks. */
  async #runPhase(phase: ShutdownPhase, reserveMs: number): Promise<boolean> {
    const { clock, reporter } = this.#runtime;
    const tasks = [...this.#tasks.get(phase)!];
    this.#tasks.delete(phase);
    if (tasks.length === 0) return false;
    const runs = tasks.map(async (task) => {
      try {
        await inEmptyContext(task);
      } catch (err) {
        reporter.log('error', { phase, err }, `A shutdown task threw in ${phase}: ${messageOf(err)}`);
      }
    });
    if (!(await settlesWithin(clock, Math.max(0, this.#remainingMs() - reserveMs), Promise.all(runs)))) {
      reporter.log('warn', { phase }, `Shutdown goes on without a task that has not finished in ${phase}`);
    }
    return true;
  }

  /** Returns whether the system became idle: every thread was idle in two rounds, and none read anything in between. */
  async #drain(): Promise<boolean> {
    let abandoned = false;
    const pollUntilIdle = async (): Promise<void> => {
      for (let previous = '', current = '?'; current !== previous && !abandoned; ) {
        previous = current;
        current = JSON.stringify(await Promise.all([this.#runtime.whenIdle(), this.#threadSupervisor.whenIdle()]));
      }
    };
    abandoned = !(await settlesWithin(this.#runtime.clock, this.#remainingMs() / 2, pollUntilIdle()));
    if (abandoned) this.#runtime.reporter.log('warn', {}, 'The actors are still busy, and are stopped all the same');
    return !abandoned;
  }

  /** The main thread goes last, since the others' logs pass through it. */
  #endThreads(): Promise<boolean> {
    const [runtime, threadSupervisor] = [this.#runtime, this.#threadSupervisor];
    // The guardians wait for a blocked thread for ever, and use no resources.
    const onlyGuardiansLeft = runtime.directory.size <= BUILT_IN_ACTORS;
    const disposal = onlyGuardiansLeft ? runtime.resources.dispose() : runtime.disposeWhenEmpty();
    const ending = Promise.all([threadSupervisor.retire(), disposal.then(this.#flush)]).then(() => runtime.whenIdle());
    return settlesWithin(runtime.clock, this.#remainingMs(), ending);
  }

  #logUnstoppedThreads(timeoutMs: number): void {
    const { workers } = this.#threadSupervisor;
    const log = (label: ThreadEvent, doing = ''): void =>
      this.#runtime.reporter.log(
        'error',
        { ...label },
        `Thread ${label.thread} did not stop within ${timeoutMs} ms${doing}`,
      );
    this.#runtime.poll();
    for (const { monitor, handle } of workers) log(monitor.label, describeHandlers(handle.runningHandlers()));
    if (workers.length === 0) log(MAIN_LABEL);
  }
}
