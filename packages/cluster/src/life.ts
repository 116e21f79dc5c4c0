import { randomBytes } from 'node:crypto';
import { type ActorScope, CorecastError, type Member, MemberLostError } from '@corecast/core';
import { type ClusterStats, type Engine, messageOf, type Stage } from '@corecast/core/remote';
import { NatsGateway, type Standing } from './gateway/gateway.js';
import { Membership, type MembershipListener } from './membership/membership.js';
import type { Entry, Roster } from './membership/roster.js';
import { SharedStore } from './membership/shared-store.js';
import type { Nats } from './transport/nats.js';
import { Unworkable } from './transport/unworkable.js';
import type { Types } from './types.js';

/** How often a wait looks at what it waits for. Joining and leaving are rare, and take several round trips anyway. */
const POLL_MS = 5;

/** One system's time in a cluster, from when it has reached NATS: its admission, its tenures and its leaving. */
export class Life implements Standing, MembershipListener {
  readonly name: string;
  /** As last known, the oldest first. */
  members: readonly Member[] = [];
  readonly #stage: Stage;
  readonly #nats: Nats;
  readonly #instance = randomBytes(8).toString('hex');
  readonly #gateway: NatsGateway;
  readonly #membership: Membership;
  readonly #sharedStore: SharedStore;
  /** Of the waits in progress. */
  readonly #wakers = new Set<() => void>();
  #roster: Roster | undefined;
  /** Whether it has ever been in the roster. */
  #admitted = false;
  #refusal: Error | undefined;
  /** Undefined until the store is known to be the cluster's, or known not to be. */
  #storeVerdict: 'shared' | Error | undefined;
  #running: Promise<void> | undefined;
  #handingOver: Promise<void> | undefined;
  #leaving: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(engine: Engine, nats: Nats, types: Types, name: string, scope: ActorScope) {
    const self = { name, types: [...types.actors.keys()], singletons: [...types.singletons.keys()] };
    this.name = name;
    this.#stage = engine.stage;
    this.#nats = nats;
    this.#gateway = new NatsGateway(engine, nats, types, this);
    this.#sharedStore = new SharedStore(engine.stage, scope, types, nats, () => this.look());
    this.#membership = new Membership(engine.stage, nats, self, this.#instance, this.#sharedStore, this);
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  /** Resolves once it has its share of the entities; or at the deadline, if it has been admitted by then. */
  async join(deadline: number): Promise<void> {
    const [stage, membership] = [this.#stage, this.#membership];
    stage.gateway = this.#gateway;
    stage.table.setLease(0);
    const listening = this.#nats.listen(this.#instance, {
      receive: (recipient, batch) => this.#gateway.receive(recipient, batch),
      rosterChanged: membership.look,
      hasToken: (token) => this.#sharedStore.hasToken(token),
      trouble: (what) => stage.reports.log('warn', {}, `NATS: ${what}`),
    });
    // What is left from an earlier join would run again on the new lease, wherever it belongs.
    this.#running = Promise.all([listening, this.#gateway.region.stopAll()]).then(() => membership.run());
    const refused = (): boolean => this.#refusal !== undefined || membership.trouble instanceof Unworkable;
    await this.#until(() => this.#isSeated(false) || refused(), deadline - stage.clock.now());
    await this.#outwaitDead(() => this.#roster !== undefined || refused());
    if (this.#storeVerdict instanceof Error) {
      // It has been admitted, if it began to use its store only during the join.
      await this.#leaving;
      throw this.#storeVerdict;
    }
    if (this.#roster !== undefined && !this.closed) return;
    const why = this.closed
      ? 'the system has ended'
      : (membership.trouble ?? membership.obstacle ?? 'it was not admitted within join-timeout');
    throw (
      this.#refusal ??
      new CorecastError('CLUSTER_JOIN', `Cannot join the cluster ${stage.settings.cluster.name}: ${messageOf(why)}`)
    );
  }

  /** Moves its entities to the others. It can still send to them. */
  handOver(): Promise<void> {
    const { cluster, stopTimeoutMs } = this.#stage.settings;
    this.#membership.leave();
    // A member that dies meanwhile holds a hand-over up until it is struck.
    const patienceMs = cluster.handOverMs + stopTimeoutMs + 2 * cluster.leaseMs;
    this.#handingOver ??= this.#until(() => this.#isSeated(true) || !this.#leased, patienceMs);
    return this.#handingOver;
  }

  leave(): Promise<void> {
    this.#leaving ??= this.handOver()
      .then(() => this.#finishBusiness())
      .then(() => this.#signOff())
      .then(() => this.close());
    return this.#leaving;
  }

  /** Without a word to the others, if it has not left. */
  close(): Promise<void> {
    if (this.#closing === undefined) {
      this.#closing = this.#nats.close();
      this.#membership.abandon();
      this.#gateway.close();
      this.#roster = undefined;
      this.members = [];
      for (const wake of this.#wakers) wake();
    }
    return this.#closing;
  }

  // For the gateway.

  look(): void {
    this.#membership.look();
  }

  finish(step: number): void {
    this.#membership.finish(step);
  }

  /** A refusal stands after the member has left, or its actors would restart on the wrong store. */
  async checkStore(): Promise<void> {
    if (this.#storeVerdict === undefined) this.look();
    const decided = (): boolean => this.#storeVerdict !== undefined;
    await this.#until(decided, this.#stage.settings.cluster.joinTimeoutMs);
    await this.#outwaitDead(decided);
    if (this.#storeVerdict instanceof Error) throw this.#storeVerdict;
    if (this.#storeVerdict === 'shared' || this.closed) return;
    const why = this.#membership.trouble ?? this.#sharedStore.trouble ?? 'no answer has come';
    throw new Error(`it could not be compared with those of the other members within join-timeout: ${messageOf(why)}`);
  }

  stats(): ClusterStats {
    const { tenure, region, malformedCount } = this.#gateway;
    const members = (this.#roster?.members ?? []).map((entry) => {
      const { sent = 0, received = 0, link } = tenure?.others.get(entry.id) ?? {};
      const shards = region.placement?.shardsOf(entry) ?? [];
      return { ...memberOf(entry), shards, sent, received, backlogBytes: link?.backlogBytes ?? 0 };
    });
    return {
      name: this.#stage.settings.cluster.name,
      member: this.name,
      state: this.#state,
      rebalancing: this.#roster !== undefined && this.#roster.phase !== 'stable',
      members,
      held: region.held,
      malformed: malformedCount,
    };
  }

  // For the membership.

  update(id: string, roster: Roster): void {
    const news = roster.view !== this.#roster?.view;
    this.#roster = roster;
    this.#admitted = true;
    if (roster.members.some((member) => member.id === id && member.usesStore)) this.#storeVerdict ??= 'shared';
    this.#gateway.update(id, roster);
    if (!news) return;
    const [before, after] = [this.members, roster.members.map(memberOf)];
    const lacks = (members: readonly Member[]) => (member: Member) => !members.some((each) => each.id === member.id);
    this.members = after;
    for (const member of before.filter(lacks(after)))
      this.#announce(roster.left.includes(member.id) ? 'memberLeft' : 'memberLost', member);
    for (const member of after.filter(lacks(before))) this.#announce('memberJoined', member);
  }

  lapsed(): void {
    this.#stage.reports.log(
      'warn',
      { member: this.name },
      `The lease of ${this.name} has run out, and its entities are stopped`,
    );
    void this.#gateway.region.stopAll();
  }

  ousted(): Promise<void> {
    const self = this.members.find(({ name }) => name === this.name)!;
    this.#roster = this.#refusal = undefined;
    this.members = this.members.filter((member) => member !== self);
    this.#announce('memberLost', self);
    return this.#gateway.endTenure('is out of reach: this member has lost its lease');
  }

  refused(error: Error): void {
    // After its first tenure nobody awaits the answer, and it keeps trying.
    if (this.#refusal === undefined && this.#admitted) this.#stage.reports.log('error', {}, error.message);
    this.#refusal = error;
  }

  wrongStore(error: Error): void {
    this.refused(error);
    this.#storeVerdict ??= error;
    if (this.#roster !== undefined) void this.leave();
  }

  get #leased(): boolean {
    return this.#stage.table.hasLease(this.#stage.clock);
  }

  get #state(): string {
    if (this.closed) return 'left';
    if (this.#roster === undefined) return 'joining';
    return !this.#leased ? 'no-lease' : this.#handingOver === undefined ? 'up' : 'leaving';
  }

  /** Whether a move has ended that has this member so. */
  #isSeated(leaving: boolean): boolean {
    const ownId = this.#gateway.tenure?.ownId;
    return this.#roster?.from.some((seat) => seat.id === ownId && seat.leaving === leaving) === true;
  }

  /**
   * Goes on past `join-timeout` unless one of the awaited members shows that it lives. A dead one is struck only when a
   * process has watched it for a whole lease, so a process that gave up sooner would never get in, however often it started.
   */
  #outwaitDead(holds: () => boolean): Promise<void> {
    const [membership, { clock, settings }] = [this.#membership, this.#stage];
    const [{ awaited }, startedAt] = [membership, clock.now()];
    const mayBeDead = (): boolean =>
      awaited.length > 0 &&
      membership.trouble === undefined &&
      !awaited.some((member) => membership.sawRenewal(member, startedAt));
    return this.#until(() => holds() || !mayBeDead(), settings.cluster.leaseMs + settings.cluster.joinTimeoutMs);
  }

  /** Answers may be on their way through this member, from the entities that it had. */
  async #finishBusiness(): Promise<void> {
    const { clock, settings } = this.#stage;
    const { tenure, region } = this.#gateway;
    const deadline = clock.now() + settings.cluster.handOverMs;
    await this.#until(settled(this.#gateway.recallChildren()), deadline - clock.now());
    await this.#until(() => region.held === 0 || !this.#leased, deadline - clock.now());
    const open = [...(tenure?.others.values() ?? [])].flatMap((other) => other.openAsks);
    await this.#until(() => open.every(({ awaited }) => !awaited) || !this.#leased, deadline - clock.now());
    const stops = [region.close(), tenure?.guests.dismiss(new MemberLostError(`The member ${this.name} is leaving`))];
    await this.#until(settled(Promise.all(stops)), settings.cluster.handOverMs + settings.stopTimeoutMs);
    const delivered = settled(tenure?.delivered());
    await this.#until(() => delivered() || !this.#leased, settings.cluster.handOverMs);
  }

  async #signOff(): Promise<void> {
    const { settings } = this.#stage;
    // If NATS is out of reach, the others strike it all the same.
    const patienceMs = this.#leased ? settings.cluster.leaseMs : 0;
    for (const { link } of this.#gateway.tenure?.others.values() ?? []) link.confirm();
    this.#membership.go();
    await this.#until(settled(this.#running!.then(() => this.#nats.flush())), patienceMs);
  }

  #announce(topic: 'memberJoined' | 'memberLeft' | 'memberLost', member: Member): void {
    const { reports, events } = this.#stage;
    const how = { memberJoined: 'has joined', memberLeft: 'has left', memberLost: 'is lost' }[topic];
    reports.log(topic === 'memberLost' ? 'warn' : 'info', { member: member.name }, `The member ${member.name} ${how}`);
    events.announce(topic, member);
  }

  async #until(holds: () => boolean, ms: number): Promise<void> {
    const deadline = this.#stage.clock.now() + ms;
    while (!holds() && !this.closed && this.#stage.clock.now() < deadline) await this.#pause();
  }

  /** The clock's timers end with the system, so `close` ends it too. */
  #pause(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#wakers.delete(wake);
        cancel();
        resolve();
      };
      const cancel = this.#stage.clock.after(POLL_MS, wake);
      this.#wakers.add(wake);
    });
  }
}

function memberOf({ name, id, leaving, types }: Entry): Member {
  return Object.freeze({ name, id, leaving, types: Object.freeze([...types]) });
}

function settled(work: Promise<unknown> | undefined): () => boolean {
  let done = false;
  void Promise.allSettled([work]).then(() => {
    done = true;
  });
  return () => done;
}
