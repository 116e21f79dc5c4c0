/**
 * Brings each message for an entity to the member that has it, and moves entities when the hosts of the shards change.
 *
 * Every such message passes through here, also one for an entity on this member. An entity is never live in two places,
 * and one sender's messages stay in order, because a move has three phases, which all members go through together:
 *
 *   hand-over  Messages still go to the old owner. That one stops each entity that moves, behind the messages in its
 *              mailbox, and from then on passes the entity's messages to the new owner. Each entity moves by itself, so
 *              one that awaits another's answer holds nothing up.
 *   switch     Senders hold new messages for the entities that have moved, until the old owners have all the earlier ones.
 *   flush      The old owners wait until the new ones have those. Then the senders go on, straight to the new owners.
 *
 * A member reads no batch before it has the sender's view of the table, so it always knows at least what the sender knew.
 */
import { CorecastError, MemberLostError } from '@corecast/core';
import {
  type Address,
  Entities,
  Envelope,
  encodeSegment,
  entityAbove,
  NetworkPayload,
  READY,
  RecentMap,
  Remoting,
  remoteAddress,
  type ThreadRuntime,
  USER_ENTITIES,
} from '@corecast/core/internal';
import type { MembershipTable } from '../membership/membership-table.js';
import type { MemberSession } from '../remoting/member-session.js';
import { type BufferedMessage, MessageBuffer } from '../remoting/message-buffer.js';
import { CACHE_CAPACITY, MAX_CACHED_LENGTH } from '../remoting/ref-serializer.js';
import type { TypeRegistry } from '../remoting/type-registry.js';
import { Evictions } from './evictions.js';
import { ShardAllocation, SINGLETON_ID, shardOf } from './shard-allocation.js';

interface Layout {
  readonly session: MemberSession;
  readonly table: MembershipTable;
  readonly from: ShardAllocation;
  readonly to: ShardAllocation;
}

interface Entity {
  readonly type: string;
  readonly id: string;
  readonly shard: number;
  localAddress: Address | undefined;
}

export class Region {
  readonly #runtime: ThreadRuntime;
  readonly #types: TypeRegistry;
  readonly #entities = new RecentMap<string, Entity>(CACHE_CAPACITY);
  /** Undefined while this member is not in the table. */
  #layout: Layout | undefined;
  /** Messages wait here until the layout, the lease or the list of live entities changes. */
  readonly #buffer: MessageBuffer;
  readonly #evictions: Evictions;
  /** The last step for which this member has started its part. */
  #startedStep: number | undefined;
  /** The hand-over step for which an eviction has been started for every live entity that moves. */
  #evictionsListedFor: number | undefined;
  #closed = false;

  constructor(runtime: ThreadRuntime, types: TypeRegistry) {
    this.#runtime = runtime;
    this.#types = types;
    this.#buffer = new MessageBuffer(runtime, 'the cluster to settle');
    this.#evictions = new Evictions(runtime, (messages) => this.#release(messages));
  }

  get bufferedCount(): number {
    return this.#buffer.size + this.#evictions.bufferedCount;
  }

  get allocation(): ShardAllocation | undefined {
    return this.#layout?.to;
  }

  /** @param finishStep called when this member has finished its part of a step */
  update(session: MemberSession, table: MembershipTable, finishStep: (step: number) => void): void {
    if (this.#layout?.table.view !== table.view) {
      this.#layout = {
        session,
        table,
        from: new ShardAllocation(table, table.from),
        to: new ShardAllocation(table, table.to),
      };
    }
    this.#release(this.#buffer.take());
    // Messages that wait for the lease would be overtaken, if the move went on without them.
    if (!this.#hasLease()) return;
    this.#startSingletons();
    if (table.phase === 'stable' || this.#startedStep === table.step) return;
    this.#startedStep = table.step;
    const part = table.phase === 'hand-over' ? this.#handOver(session, table.step) : session.delivered();
    void part.then(() => this.#layout?.session === session && finishStep(table.step));
  }

  deliver(envelope: Envelope, sentHere: boolean): void {
    const layout = this.#layout;
    if (envelope.status === 'dead' || (sentHere && this.#evictions.acceptReturned(envelope))) return;
    if (layout === undefined && this.#closed) return void this.#runtime.reporter.undeliverable(envelope, undefined);
    const path = envelope.to.basePath;
    const evicting = this.#evictions.bufferOf(path);
    if (evicting !== undefined) return void evicting.add(envelope, sentHere);
    if (layout === undefined || !this.#hasLease()) return void this.#buffer.add(envelope, sentHere);

    const { session, table } = layout;
    const entity = this.#entityAt(path);
    const to = layout.to.ownerOf(entity.type, entity.shard);
    const from = table.phase === 'stable' ? to : (layout.from.ownerOf(entity.type, entity.shard) ?? to);
    if (from !== to) {
      // Another member sends to the new owner only once it has stopped the entity, or knows that to be done.
      const toOldOwner = table.phase === 'hand-over' && (sentHere || to !== session.id);
      if (toOldOwner && from !== session.id) return void session.sendTo(from!, envelope);
      if (toOldOwner ? this.#evictionsListedFor !== table.step : sentHere)
        return void this.#buffer.add(envelope, sentHere);
    }
    if (to === session.id) this.#deliverLocally(envelope, entity);
    else if (to !== undefined) session.sendTo(to, envelope);
    else this.#refuse(envelope, entity);
  }

  /** Stops every local entity at once. If the member has no lease, the messages in its mailbox are dead letters. */
  async stopAll(): Promise<void> {
    for (let paths = await this.#livePaths(); paths.length > 0; paths = await this.#livePaths()) {
      await Promise.all(paths.map((path) => this.#evictions.stopNow(path)));
      // A lease that is renewed meanwhile lets new ones start.
      if (this.#hasLease()) return;
    }
  }

  /** The member has been removed from the table. Messages that were sent here wait for its next session. */
  suspend(): void {
    const messages = [...this.#evictions.clear(), ...this.#buffer.take()];
    this.#layout = this.#startedStep = this.#evictionsListedFor = undefined;
    for (const [envelope, sentHere] of messages) {
      if (sentHere) this.deliver(envelope, sentHere);
      else this.#runtime.reporter.deadLetter(envelope, 'member-lost', envelope.awaited && this.#lostError(envelope));
    }
  }

  /**
   * Stops hosting entities, but still forwards messages. Resolves once the entities that no other member could take
   * over have handled their messages and stopped.
   */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all((await this.#livePaths()).map((path) => this.#evictions.evict(path)));
  }

  #hasLease(): boolean {
    return this.#runtime.extensions.get(Remoting).cluster.hasLease;
  }

  #lostError({ to, method }: Envelope): Error {
    return new MemberLostError(`${to.path} did not handle ${method.name}(): its member is out of the cluster`);
  }

  #release(messages: readonly BufferedMessage[]): void {
    for (const [envelope, sentHere] of messages) this.deliver(envelope, sentHere);
  }

  #refuse(envelope: Envelope, { type }: Entity): void {
    const what = `${envelope.to.path} has no host: no member has ${JSON.stringify(type)} in the types of its Cluster.join`;
    this.#runtime.reporter.deadLetter(envelope, 'no-host', envelope.awaited && new CorecastError('NO_HOST', what));
  }

  // The entities on this member.

  #deliverLocally(envelope: Envelope, entity: Entity): void {
    if (this.#closed) return void this.#runtime.reporter.undeliverable(envelope, undefined);
    let localAddress: Address;
    try {
      localAddress = this.#localAddressOf(entity, envelope.to.basePath);
    } catch (error) {
      this.#runtime.reporter.deadLetter(envelope, 'no-host', error);
      return;
    }
    const payload = NetworkPayload.in(envelope.args);
    if (payload !== undefined) envelope.args = [payload.withTransit(false)];
    this.#runtime.asks.forward(envelope, localAddress);
  }

  #localAddressOf(entity: Entity, path: string): Address {
    const entities = this.#runtime.extensions.get(Entities);
    entity.localAddress ??= entities.placeLocally(
      entities.refs.register(this.#types.actors.get(entity.type)),
      entity.id,
      path,
    );
    return entity.localAddress;
  }

  #entityAt(path: string): Entity {
    const known = this.#entities.get(path);
    if (known !== undefined) return known;
    const { type, id } = entityAbove(path)!;
    const entity = { type, id, shard: shardOf(id), localAddress: undefined };
    if (path.length <= MAX_CACHED_LENGTH) this.#entities.set(path, entity);
    return entity;
  }

  /** Runs at each renewal of the lease, so that a singleton that has failed starts again. */
  #startSingletons(): void {
    const { from, to, session } = this.#layout!;
    for (const type of this.#types.singletons.keys()) {
      if ([from, to].some((allocation) => allocation.ownerOf(type, shardOf(SINGLETON_ID)) !== session.id)) continue;
      const address = remoteAddress(`${USER_ENTITIES}/${encodeSegment(type)}/${SINGLETON_ID}`);
      this.deliver(new Envelope(address, READY, []), true);
    }
  }

  async #handOver(session: MemberSession, step: number): Promise<void> {
    const live = await this.#livePaths();
    if (this.#layout?.session !== session) return;
    const { to } = this.#layout;
    const moving = live.filter((path) => {
      const { type, shard } = this.#entityAt(path);
      return to.ownerOf(type, shard) !== session.id;
    });
    const moves = moving.map((path) => this.#evictions.evict(path));
    this.#evictionsListedFor = step;
    this.#release(this.#buffer.take());
    await Promise.all(moves);
  }

  #livePaths(): Promise<string[]> {
    return this.#runtime.extensions.get(Entities).listLocal();
  }
}
