import { setTimeout as sleep } from 'node:timers/promises';
import { type ActorSystem, CorecastError, type Member } from '@corecast/core';
import { type Engine, engineOf, messageOf, type Stage } from '@corecast/core/remote';
import { type OpenJournalOptions, openJournal } from '@corecast/persistence';
import { isPersistent } from '@corecast/persistence/seams';
import { Life } from './life.js';
import { Nats } from './transport/nats.js';
import { Unworkable } from './transport/unworkable.js';
import { type JoinOptions, Types } from './types.js';

const RETRY_MS = 250;

/** The systems that are in a cluster, or on their way into one. */
const joined = new WeakMap<Engine, { readonly closed: boolean }>();

/** A system's place in a cluster. */
export class Cluster implements AsyncDisposable {
  /** This member's name. */
  readonly member: string;
  readonly #life: Life;

  /**
   * Makes the system a member of the cluster that its config names. From then on its entities are the cluster's.
   * Resolves once it has its share of them.
   */
  static async join(system: ActorSystem, options: JoinOptions = {}): Promise<Cluster> {
    const engine = engineOf(system);
    const types = new Types(options);
    if (joined.get(engine)?.closed === false) throw new CorecastError('CLUSTER_JOIN', 'The system has joined already');
    checkNoEntities(engine.stage);
    const attempt = { closed: false };
    joined.set(engine, attempt);
    try {
      return new Cluster(await enter(system, engine, types));
    } finally {
      attempt.closed = true;
    }
  }

  private constructor(life: Life) {
    if (!(life instanceof Life)) throw new TypeError('Join a cluster with `await Cluster.join(system)`');
    this.member = life.name;
    this.#life = life;
  }

  /** This one included, the oldest first. */
  get members(): readonly Member[] {
    return this.#life.members;
  }

  /** Hands this member's entities to the others, and leaves. The system goes on. `terminate` does this too. */
  leave(): Promise<void> {
    return this.#life.leave();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.leave();
  }
}

async function enter(system: ActorSystem, engine: Engine, types: Types): Promise<Life> {
  const { stage } = engine;
  const { member, joinTimeoutMs } = stage.settings.cluster;
  const deadline = stage.clock.now() + joinTimeoutMs;
  for (const type of types.actors.values()) stage.catalog.classKey(type);
  const nats = await connect(stage, member, deadline);
  let life: Life | undefined;
  try {
    checkNoEntities(stage);
    // Entities go while the member can still serve its last requests, and before its timers are cancelled.
    system.onShutdown('service-requests-done', () => life?.handOver());
    system.onShutdown('cluster-leave', () => life?.leave());
    system.onShutdown('actor-system-terminate', () => life?.close());
    life = new Life(engine, nats, types, member, system);
    joined.set(engine, life);
    const joining = life.join(deadline);
    for (const type of types.singletons.values()) stage.entities.refs.register(type, false);
    const persistent = [...types.actors.values()].filter(isPersistent) as OpenJournalOptions['types'] & unknown[];
    // It names them at once. A store that fails is the journal's to report and retry, and no reason to stay out.
    if (persistent.length > 0) openJournal(system, { types: persistent }).catch(() => {});
    await joining;
    return life;
  } catch (error) {
    await (life ?? nats).close();
    throw error;
  }
}

async function connect(stage: Stage, member: string, deadline: number): Promise<Nats> {
  const { cluster } = stage.settings;
  const where = `NATS at ${cluster.nats.servers.join(', ')}`;
  for (let attempt = 1; ; attempt++) {
    try {
      return await Nats.connect(stage, member);
    } catch (error) {
      if (error instanceof Unworkable || stage.clock.now() + RETRY_MS >= deadline || stage.timersOff) {
        throw new CorecastError('CLUSTER_JOIN', `Cannot use ${where}: ${messageOf(error)}`);
      }
      if (attempt === 1) stage.reports.log('warn', {}, `Waiting for ${where}: ${messageOf(error)}`);
      await sleep(RETRY_MS);
    }
  }
}

/** A ref from before would lead to an activation here, beside the cluster's. */
function checkNoEntities({ table, entities }: Stage): void {
  const [used] = table.clustered ? [] : entities.refs.typeNames;
  if (used === undefined) return;
  const what = `Call Cluster.join before entity() and openJournal(): ${JSON.stringify(used)} is in use on this system alone`;
  throw new CorecastError('CLUSTER_JOIN', what);
}
