import { type Address, ROOT } from '../actor/address.js';
import { inEmptyContext } from '../async-context.js';
import { settlesWithin } from '../clock.js';
import { ActorStoppedError, messageOf } from '../errors.js';
import type { Stage } from '../stage/stage.js';
import type { Fleet } from './fleet.js';
import { OWN_ACTORS } from './guardians.js';
import { describeSightings } from './runtime.js';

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
  readonly #stage: Stage;
  readonly #fleet: Fleet;
  readonly #user: Address;
  readonly #flush: () => unknown;
  /** A phase that has begun is no longer here. */
  readonly #tasks = new Map(SHUTDOWN_PHASES.map((phase) => [phase, new Set<() => unknown>()]));
  #deadline = Infinity;

  /** @param flush sends off what the main thread has yet to export */
  constructor(stage: Stage, fleet: Fleet, user: Address, flush: () => unknown) {
    this.#flush = flush;
    this.#stage = stage;
    this.#fleet = fleet;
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
    const own = (): unknown => task();
    tasks.add(own);
    return () => void tasks.delete(own);
  }

  async run(timeoutMs: number): Promise<void> {
    const { clock, settings, watches, entities } = this.#stage;
    this.#deadline = clock.now() + timeoutMs;
    const reserveMs = Math.min(timeoutMs / 2, 2 * settings.stopTimeoutMs);

    let drains = true;
    let ranTasks = false;
    for (const phase of SHUTDOWN_PHASES.slice(0, -1)) {
      if (await this.#runPhase(phase, reserveMs)) ranTasks = true;
      if (phase !== 'service-requests-done') continue;
      this.#stage.table.turnTimersOff();
      drains = await this.#drain();
      ranTasks = false;
    }
    if (drains && ranTasks) await this.#drain();

    // `/system` outlives `/user`, and handles its last words.
    const stopped = Promise.all([watches.stop(this.#user, 'now'), entities.stopEverywhere('user')])
      .then(() => entities.stopEverywhere('system'))
      .then(() => this.#stage.whenIdle())
      .then(() => watches.stop(ROOT, 'now'));
    await settlesWithin(clock, this.#leftMs - Math.min(reserveMs / 4, this.#leftMs / 4), stopped);
    const [, ended] = await Promise.all([this.#runPhase(LAST_PHASE, 0), this.#endThreads()]);
    if (!ended) this.#nameStragglers(timeoutMs);
  }

  get #leftMs(): number {
    return Math.max(0, this.#deadline - this.#stage.clock.now());
  }

  /** Says whether the phase had tasks. */
  async #runPhase(phase: ShutdownPhase, reserveMs: number): Promise<boolean> {
    const { clock, reports } = this.#stage;
    const tasks = [...this.#tasks.get(phase)!];
    this.#tasks.delete(phase);
    if (tasks.length === 0) return false;
    const runs = tasks.map(async (task) => {
      try {
        await inEmptyContext(task);
      } catch (err) {
        reports.log('error', { phase, err }, `A shutdown task threw in ${phase}: ${messageOf(err)}`);
      }
    });
    if (!(await settlesWithin(clock, Math.max(0, this.#leftMs - reserveMs), Promise.all(runs)))) {
      reports.log('warn', { phase }, `Shutdown goes on without a task that has not finished in ${phase}`);
    }
    return true;
  }

  /** The system is idle when every thread was idle twice over, and none read anything in between. */
  async #drain(): Promise<boolean> {
    let abandoned = false;
    const waves = async (): Promise<void> => {
      for (let previous = '', current = '?'; current !== previous && !abandoned; ) {
        previous = current;
        current = JSON.stringify(await Promise.all([this.#stage.whenIdle(), this.#fleet.whenIdle()]));
      }
    };
    abandoned = !(await settlesWithin(this.#stage.clock, this.#leftMs / 2, waves()));
    if (abandoned) this.#stage.reports.log('warn', {}, 'The actors are still busy, and are stopped all the same');
    return !abandoned;
  }

  /** The main thread goes last, since the others' logs pass through it. */
  #endThreads(): Promise<boolean> {
    const [stage, fleet] = [this.#stage, this.#fleet];
    // The guardians wait for a stuck thread for ever, and use no resources.
    const onlyGuardiansLeft = stage.directory.size <= OWN_ACTORS;
    const disposal = onlyGuardiansLeft ? stage.resources.dispose() : stage.disposeWhenEmpty();
    const ending = Promise.all([fleet.retire(), disposal.then(this.#flush)]).then(() => stage.whenIdle());
    return settlesWithin(stage.clock, this.#leftMs, ending);
  }

  #nameStragglers(timeoutMs: number): void {
    const { members } = this.#fleet;
    this.#stage.poll();
    const stragglers = members.map(({ label, handle }) => ({ ...label, doing: describeSightings(handle.sightings()) }));
    for (const { doing, ...label } of members.length > 0
      ? stragglers
      : [{ thread: 'main', dispatcher: 'main', doing: '' }]) {
      this.#stage.reports.log('error', label, `Thread ${label.thread} did not stop within ${timeoutMs} ms${doing}`);
    }
  }
}
