import { randomBytes } from 'node:crypto';
import { type ActorScope, CorecastError, type Member, MemberLostError } from '@corecast/core';
import {
  type ActorSystemImpl,
  type ClusterStats,
  messageOf,
  Remoting,
  type ThreadRuntime,
} from '@corecast/core/internal';
import { isPersistent } from '@corecast/persistence/internal';
import { ClusterGateway } from './gateway.js';
import { Membership, type MembershipListener } from './membership/membership.js';
import type { MemberEntry, MembershipTable } from './membership/membership-table.js';
import { StoreCheck } from './membership/store-check.js';
import type { TypeRegistry } from './remoting/type-registry.js';
import type { NatsClient } from './transport/nats.js';
import { PermanentError } from './transport/permanent-error.js';

/** How often a wait checks its condition. Joining and leaving are rare, and take several round trips anyway. */
const POLL_MS = 5;

/**
 * One system's life cycle in a cluster, once it has reached NATS: joining, joining again after a removal, and leaving.
 */
export class ClusterNode implements MembershipListener {
  readonly name: string;
  /** The members as last known, the oldest first. */
  members: readonly Member[] = [];
  readonly #runtime: ThreadRuntime;
  readonly #nats: NatsClient;
  readonly #instance = randomBytes(8).toString('hex');
  readonly #gateway: ClusterGateway;
  readonly #membership: Membership;
  readonly #storeCheck: StoreCheck;
  /** Each of these ends one `#pause` early. */
  readonly #wakers = new Set<() => void>();
  #table: MembershipTable | undefined;
  /** Whether this member has ever been in the table. */
  #wasAdmitted = false;
  #refusal: Error | undefined;
  /** Undefined until the store is known to be the cluster's, or known not to be. */
  #storeResult: 'shared' | Error | undefined;
  #running: Promise<void> | undefined;
  #handingOver: Promise<void> | undefined;
  #leaving: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(impl: ActorSystemImpl, nats: NatsClient, types: TypeRegistry, name: string, scope: ActorScope) {
    const self = { name, types: [...types.actors.keys()], singletons: [...types.singletons.keys()] };
    this.name = name;
    this.#runtime = impl.runtime;
    this.#nats = nats;
    this.#gateway = new ClusterGateway(impl, {
      memberName: name,
      network: nats,
      types,
      refreshMembership: () => this.#membership.refresh(),
      finishStep: (step) => this.#membership.finishStep(step),
      checkStore: () => this.#checkStore(),
      stats: () => this.stats(),
    });
    this.#storeCheck = new StoreCheck(impl.runtime, {
      scope,
      hostsPersistent: [...types.actors.values()].some(isPersistent),
      findsToken: (instance, token) => nats.findsToken(instance, token),
      onResult: () => this.#membership.refresh(),
    });
    this.#membership = new Membership(impl.runtime, nats, self, this.#instance, this.#storeCheck, this);
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  /** Resolves once this member has its share of the entities, or at the deadline if it has been admitted by then. */
  async join(deadline: number): Promise<void> {
    const runtime = this.#runtime;
    const membership = this.#membership;
    const remoting = runtime.extensions.get(Remoting);
    remoting.gateway = this.#gateway;
    remoting.cluster.setLease(0);
    const listening = this.#nats.listen(this.#instance, {
      receive: (recipient, batch) => this.#gateway.receive(recipient, batch),
      tableChanged: membership.refresh,
      hasToken: (token) => this.#storeCheck.hasToken(token),
      warn: (what) => runtime.reporter.log('warn', {}, `NATS: ${what}`),
    });
    // Entities that are left from an earlier join would run again on the new lease, wherever they now belong.
    this.#running = Promise.all([listening, this.#gateway.region.stopAll()]).then(() => membership.run());
    const refused = (): boolean => this.#refusal !== undefined || membership.lastError instanceof PermanentError;
    await this.#until(() => this.#isRebalanced(false) || refused(), deadline - runtime.clock.now());
    await this.#waitForDeadMembers(() => this.#table !== undefined || refused());
    if (this.#storeResult instanceof Error) {
      // A member that began to use its store only during the join has been admitted, and has to leave again.
      await this.#leaving;
      throw this.#storeResult;
    }
    if (this.#table !== undefined && !this.closed) return;
    const why = this.closed
      ? 'the system has ended'
      : (membership.lastError ?? membership.joinBlocker ?? 'it was not admitted within join-timeout');
    throw (
      this.#refusal ??
      new CorecastError('CLUSTER_JOIN', `Cannot join the cluster ${runtime.settings.cluster.name}: ${messageOf(why)}`)
    );
  }

  /** Moves this member's entities to the others. It can still send to them afterwards. */
  handOver(): Promise<void> {
    const { cluster, stopTimeoutMs } = this.#runtime.settings;
    this.#membership.beginHandOver();
    // A member that dies meanwhile holds up the hand-over until it is removed.
    const timeoutMs = cluster.handOverMs + stopTimeoutMs + 2 * cluster.leaseMs;
    this.#handingOver ??= this.#until(() => this.#isRebalanced(true) || !this.#hasLease(), timeoutMs);
    return this.#handingOver;
  }

  leave(): Promise<void> {
    this.#leaving ??= this.handOver()
      .then(() => this.#drain())
      .then(() => this.#exit())
      .then(() => this.close());
    return this.#leaving;
  }

  /** Ends at once. If this member has not left, the others remove it when its lease runs out. */
  close(): Promise<void> {
    if (this.#closing === undefined) {
      this.#closing = this.#nats.close();
      this.#membership.stop();
      this.#gateway.close();
      this.#table = undefined;
      this.members = [];
      for (const wake of this.#wakers) wake();
    }
    return this.#closing;
  }

  /**
   * Resolves once this member may use its store. A refusal stands after it has left, or its actors would restart on the
   * wrong store.
   */
  async #checkStore(): Promise<void> {
    if (this.#storeResult === undefined) this.#membership.refresh();
    const decided = (): boolean => this.#storeResult !== undefined;
    await this.#until(decided, this.#runtime.settings.cluster.joinTimeoutMs);
    await this.#waitForDeadMembers(decided);
    if (this.#storeResult instanceof Error) throw this.#storeResult;
    if (this.#storeResult === 'shared' || this.closed) return;
    const why = this.#membership.lastError ?? this.#storeCheck.lastError ?? 'no answer has come';
    throw new Error(`it could not be compared with those of the other members within join-timeout: ${messageOf(why)}`);
  }

  stats(): ClusterStats {
    const { session, region, malformedCount } = this.#gateway;
    const members = (this.#table?.members ?? []).map((entry) => {
      const { outbound, received = 0, link } = session?.associations.get(entry.id) ?? {};
      const shards = region.allocation?.shardsOf(entry) ?? [];
      return { ...toMember(entry), shards, sent: outbound?.sent ?? 0, received, backlogBytes: link?.backlogBytes ?? 0 };
    });
    return {
      name: this.#runtime.settings.cluster.name,
      member: this.name,
      state: this.#state(),
      rebalancing: this.#table !== undefined && this.#table.phase !== 'stable',
      members,
      held: region.bufferedCount,
      malformed: malformedCount,
    };
  }

  // MembershipListener.

  tableUpdated(id: string, table: MembershipTable): void {
    const isNewView = table.view !== this.#table?.view;
    this.#table = table;
    this.#wasAdmitted = true;
    if (table.members.some((member) => member.id === id && member.usesStore)) this.#storeResult ??= 'shared';
    this.#gateway.update(id, table);
    if (!isNewView) return;
    const [before, after] = [this.members, table.members.map(toMember)];
    const lacks = (members: readonly Member[]) => (member: Member) => !members.some((each) => each.id === member.id);
    this.members = after;
    for (const member of before.filter(lacks(after)))
      this.#announce(table.left.includes(member.id) ? 'memberLeft' : 'memberLost', member);
    for (const member of after.filter(lacks(before))) this.#announce('memberJoined', member);
  }

  leaseExpired(): void {
    this.#runtime.reporter.log(
      'warn',
      { member: this.name },
      `The lease of ${this.name} has run out, and its entities are stopped`,
    );
    void this.#gateway.region.stopAll();
  }

  removed(): Promise<void> {
    const self = this.members.find(({ name }) => name === this.name)!;
    this.#table = this.#refusal = undefined;
    this.members = this.members.filter((member) => member !== self);
    this.#announce('memberLost', self);
    return this.#gateway.endSession('is out of reach: this member has lost its lease');
  }

  joinRefused(error: Error): void {
    // After the first admission no `join` call awaits the result, so the refusal is logged and the member keeps trying.
    if (this.#refusal === undefined && this.#wasAdmitted) this.#runtime.reporter.log('error', {}, error.message);
    this.#refusal = error;
  }

  wrongStore(error: Error): void {
    this.joinRefused(error);
    this.#storeResult ??= error;
    if (this.#table !== undefined) void this.leave();
  }

  #hasLease(): boolean {
    return this.#runtime.extensions.get(Remoting).cluster.hasLease;
  }

  #state(): string {
    if (this.closed) return 'left';
    if (this.#table === undefined) return 'joining';
    return !this.#hasLease() ? 'no-lease' : this.#handingOver === undefined ? 'up' : 'leaving';
  }

  /** Whether a rebalancing has finished that counts this member as a host, or as leaving. */
  #isRebalanced(leaving: boolean): boolean {
    const ownId = this.#gateway.session?.id;
    return this.#table?.from.some((host) => host.id === ownId && host.leaving === leaving) === true;
  }

  /**
   * Waits beyond `join-timeout`, unless an awaited member turns out to be alive. A dead member is removed only when one
   * process has watched it for a whole lease, so a process that gave up sooner would never get in, however often it
   * started.
   */
  #waitForDeadMembers(condition: () => boolean): Promise<void> {
    const { clock, settings } = this.#runtime;
    const membership = this.#membership;
    const { awaitedMembers } = membership;
    const startedAt = clock.now();
    const mayBeDead = (): boolean =>
      awaitedMembers.length > 0 &&
      membership.lastError === undefined &&
      !awaitedMembers.some((member) => membership.sawRenewal(member, startedAt));
    return this.#until(() => condition() || !mayBeDead(), settings.cluster.leaseMs + settings.cluster.joinTimeoutMs);
  }

  /** Lets the messages and replies that still pass through this member arrive, and stops what it still hosts. */
  async #drain(): Promise<void> {
    const { clock, settings } = this.#runtime;
    const { session, region } = this.#gateway;
    const deadline = clock.now() + settings.cluster.handOverMs;
    await this.#until(hasSettled(this.#gateway.remoteChildren.drain()), deadline - clock.now());
    await this.#until(() => region.bufferedCount === 0 || !this.#hasLease(), deadline - clock.now());
    const open = [...(session?.associations.values() ?? [])].map((association) => association.trackOpenAsks());
    await this.#until(() => open.every((haveSettled) => haveSettled()) || !this.#hasLease(), deadline - clock.now());
    const stops = [
      region.close(),
      session?.daemon.stopChildren(new MemberLostError(`The member ${this.name} is leaving`)),
    ];
    await this.#until(hasSettled(Promise.all(stops)), settings.cluster.handOverMs + settings.stopTimeoutMs);
    const delivered = hasSettled(session?.delivered());
    await this.#until(() => delivered() || !this.#hasLease(), settings.cluster.handOverMs);
  }

  async #exit(): Promise<void> {
    const { settings } = this.#runtime;
    // If NATS is out of reach, the others remove this member when its lease runs out.
    const timeoutMs = this.#hasLease() ? settings.cluster.leaseMs : 0;
    for (const { link } of this.#gateway.session?.associations.values() ?? []) link.acknowledge();
    this.#membership.exit();
    await this.#until(hasSettled(this.#running!.then(() => this.#nats.flush())), timeoutMs);
  }

  #announce(topic: 'memberJoined' | 'memberLeft' | 'memberLost', member: Member): void {
    const { reporter, events } = this.#runtime;
    const how = { memberJoined: 'has joined', memberLeft: 'has left', memberLost: 'is lost' }[topic];
    reporter.log(topic === 'memberLost' ? 'warn' : 'info', { member: member.name }, `The member ${member.name} ${how}`);
    events.announce(topic, member);
  }

  async #until(condition: () => boolean, ms: number): Promise<void> {
    const deadline = this.#runtime.clock.now() + ms;
    while (!condition() && !this.closed && this.#runtime.clock.now() < deadline) await this.#pause();
  }

  /** The clock's timers end with the system, so `close` also ends a pause. */
  #pause(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#wakers.delete(wake);
        cancel();
        resolve();
      };
      const cancel = this.#runtime.clock.after(POLL_MS, wake);
      this.#wakers.add(wake);
    });
  }
}

function toMember({ name, id, leaving, types }: MemberEntry): Member {
  return Object.freeze({ name, id, leaving, types: Object.freeze([...types]) });
}

function hasSettled(work: Promise<unknown> | undefined): () => boolean {
  let done = false;
  void Promise.allSettled([work]).then(() => {
    done = true;
  });
  return () => done;
}
