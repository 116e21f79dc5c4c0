import { setTimeout as sleep } from 'node:timers/promises';
import { type ActorSystem, CorecastError, type Member } from '@corecast/core';
import {
  type ActorSystemImpl,
  Entities,
  implOf,
  messageOf,
  Remoting,
  type ThreadRuntime,
} from '@corecast/core/internal';
import { type OpenJournalOptions, openJournal } from '@corecast/persistence';
import { isPersistent } from '@corecast/persistence/internal';
import { ClusterNode } from './cluster-node.js';
import { type JoinOptions, TypeRegistry } from './remoting/type-registry.js';
import { NatsClient } from './transport/nats.js';
import { PermanentError } from './transport/permanent-error.js';

const RETRY_MS = 250;

/** The systems that have joined a cluster, or are joining one. */
const joined = new WeakMap<ActorSystemImpl, { readonly closed: boolean }>();

/** A system's membership of a cluster. */
export class Cluster implements AsyncDisposable {
  /** This member's name. */
  readonly member: string;
  readonly #node: ClusterNode;

  /**
   * Makes the system a member of the cluster that its config names. From then on its entities are the cluster's.
   * Resolves once it has its share of them.
   */
  static async join(system: ActorSystem, options: JoinOptions = {}): Promise<Cluster> {
    const impl = implOf(system);
    const types = new TypeRegistry(options);
    if (joined.get(impl)?.closed === false) throw new CorecastError('CLUSTER_JOIN', 'The system has joined already');
    checkNoEntities(impl.runtime);
    const attempt = { closed: false };
    joined.set(impl, attempt);
    try {
      return new Cluster(await startNode(system, impl, types));
    } finally {
      attempt.closed = true;
    }
  }

  private constructor(node: ClusterNode) {
    if (!(node instanceof ClusterNode)) throw new TypeError('Join a cluster with `await Cluster.join(system)`');
    this.member = node.name;
    this.#node = node;
  }

  /** All members, this one included, the oldest first. */
  get members(): readonly Member[] {
    return this.#node.members;
  }

  /** Hands this member's entities to the others, and leaves. The system goes on. `terminate` does this too. */
  leave(): Promise<void> {
    return this.#node.leave();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.leave();
  }
}

async function startNode(system: ActorSystem, impl: ActorSystemImpl, types: TypeRegistry): Promise<ClusterNode> {
  const { runtime } = impl;
  const { member, joinTimeoutMs } = runtime.settings.cluster;
  const deadline = runtime.clock.now() + joinTimeoutMs;
  for (const type of types.actors.values()) runtime.loader.classKey(type);
  const nats = await connect(runtime, member, deadline);
  let node: ClusterNode | undefined;
  try {
    checkNoEntities(runtime);
    // Entities move while the member can still serve its last requests, and before its timers are cancelled.
    system.onShutdown('service-requests-done', () => node?.handOver());
    system.onShutdown('cluster-leave', () => node?.leave());
    system.onShutdown('actor-system-terminate', () => node?.close());
    node = new ClusterNode(impl, nats, types, member, system);
    joined.set(impl, node);
    const joining = node.join(deadline);
    for (const type of types.singletons.values()) runtime.extensions.get(Entities).refs.register(type, false);
    const persistent = [...types.actors.values()].filter(isPersistent) as OpenJournalOptions['types'] & unknown[];
    // The types are registered at once. The journal reports and retries a failing store, so the join does not wait.
    if (persistent.length > 0) openJournal(system, { types: persistent }).catch(() => {});
    await joining;
    return node;
  } catch (error) {
    await (node ?? nats).close();
    throw error;
  }
}

async function connect(runtime: ThreadRuntime, member: string, deadline: number): Promise<NatsClient> {
  const { cluster } = runtime.settings;
  const where = `NATS at ${cluster.nats.servers.join(', ')}`;
  for (let attempt = 1; ; attempt++) {
    try {
      return await NatsClient.connect(runtime, member);
    } catch (error) {
      if (error instanceof PermanentError || runtime.clock.now() + RETRY_MS >= deadline || runtime.table.timersOff) {
        throw new CorecastError('CLUSTER_JOIN', `Cannot use ${where}: ${messageOf(error)}`);
      }
      if (attempt === 1) runtime.reporter.log('warn', {}, `Waiting for ${where}: ${messageOf(error)}`);
      await sleep(RETRY_MS);
    }
  }
}

/** An entity ref from before the join would lead to a local activation, beside the cluster's. */
function checkNoEntities({ extensions }: ThreadRuntime): void {
  const [used] = extensions.get(Remoting).cluster.joined ? [] : extensions.get(Entities).refs.typeNames;
  if (used === undefined) return;
  const what = `Call Cluster.join before entity() and openJournal(): ${JSON.stringify(used)} is in use on this system alone`;
  throw new CorecastError('CLUSTER_JOIN', what);
}
