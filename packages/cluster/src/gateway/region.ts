/**
 * Brings each message for an entity to the member that has it, and moves entities when the seats change.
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
 * A member reads no batch before it has the sender's view of the roster, so it always knows at least what the sender knew.
 */
import { CorecastError, MemberLostError } from '@corecast/core';
import {
  type Address,
  Envelope,
  encodeSegment,
  entityAbove,
  foreignAddress,
  NO_ASK,
  READY,
  relay,
  replyRefusal,
  type Stage,
  USER_ENTITIES,
} from '@corecast/core/remote';
import { Placement, SINGLETON_ID, shardOf } from '../membership/placement.js';
import type { Roster } from '../membership/roster.js';
import type { Types } from '../types.js';
import { Evictions } from './evictions.js';
import { HeldMessages, type Waiting } from './held-messages.js';
import { remember } from './passports.js';

/** The other members, for as long as this one has one id. */
export interface Company {
  readonly ownId: string;
  sendTo(member: string, envelope: Envelope): void;
  /** Resolves once they have read all that has been sent so far. */
  delivered(): Promise<unknown>;
}

interface Layout {
  readonly company: Company;
  readonly roster: Roster;
  readonly from: Placement;
  readonly to: Placement;
}

interface Entity {
  readonly type: string;
  readonly id: string;
  readonly shard: number;
  home: Address | undefined;
}

export class Region {
  readonly #stage: Stage;
  readonly #types: Types;
  readonly #entities = new Map<string, Entity>();
  /** Undefined while this member is not in the roster. */
  #layout: Layout | undefined;
  /** Until the layout, the lease or the list of live entities changes. */
  readonly #held: HeldMessages;
  readonly #evictions: Evictions;
  /** The last step whose part this member has begun. */
  #begun: number | undefined;
  /** The step of the hand-over for which every live entity that moves is among the evictions. */
  #listedFor: number | undefined;
  #closed = false;

  constructor(stage: Stage, types: Types) {
    this.#stage = stage;
    this.#types = types;
    this.#held = new HeldMessages(stage, 'the cluster to settle');
    this.#evictions = new Evictions(stage, (waiting) => this.#release(waiting));
  }

  get held(): number {
    return this.#held.size + this.#evictions.held;
  }

  get placement(): Placement | undefined {
    return this.#layout?.to;
  }

  /** @param finish to call when this member has done its part of a step */
  update(company: Company, roster: Roster, finish: (step: number) => void): void {
    if (this.#layout?.roster.view !== roster.view) {
      this.#layout = {
        company,
        roster,
        from: new Placement(roster, roster.from),
        to: new Placement(roster, roster.to),
      };
    }
    this.#release(this.#held.take());
    // Messages that wait for the lease would be overtaken, if the move went on without them.
    if (!this.#leased) return;
    this.#wakeSingletons();
    if (roster.phase === 'stable' || this.#begun === roster.step) return;
    this.#begun = roster.step;
    const part = roster.phase === 'hand-over' ? this.#handOver(company, roster.step) : company.delivered();
    void part.then(() => this.#layout?.company === company && finish(roster.step));
  }

  deliver(envelope: Envelope, own: boolean): void {
    const layout = this.#layout;
    if (envelope.status === 'dead' || (own && this.#evictions.takeBack(envelope))) return;
    if (layout === undefined && this.#closed) return void this.#stage.reports.undeliverable(envelope, undefined);
    const { stem } = envelope.to;
    const evicting = this.#evictions.queueOf(stem);
    if (evicting !== undefined) return void evicting.add(envelope, own);
    if (layout === undefined || !this.#leased) return void this.#held.add(envelope, own);

    const { company, roster } = layout;
    const entity = this.#entityAt(stem);
    const to = layout.to.ownerOf(entity.type, entity.shard);
    const from = roster.phase === 'stable' ? to : (layout.from.ownerOf(entity.type, entity.shard) ?? to);
    if (from !== to) {
      // Another member sends to the new owner only once it has stopped the entity, or knows that to be done.
      const toOldOwner = roster.phase === 'hand-over' && (own || to !== company.ownId);
      if (toOldOwner && from !== company.ownId) return void company.sendTo(from!, envelope);
      if (toOldOwner ? this.#listedFor !== roster.step : own) return void this.#held.add(envelope, own);
    }
    if (to === company.ownId) this.#host(envelope, entity, own);
    else if (to !== undefined) company.sendTo(to, envelope);
    else this.#refuse(envelope, entity);
  }

  /** Stops every entity here at once. What waits in its mailbox is a dead letter, if the member has no lease. */
  async stopAll(): Promise<void> {
    for (let paths = await this.#live(); paths.length > 0; paths = await this.#live()) {
      await Promise.all(paths.map((path) => this.#evictions.stopNow(path)));
      // A lease that is renewed meanwhile lets new ones start.
      if (this.#leased) return;
    }
  }

  /** The member is no longer in the roster. Its own messages wait for the next tenure. */
  suspend(): void {
    const waiting = [...this.#evictions.abandon(), ...this.#held.take()];
    this.#layout = this.#begun = this.#listedFor = undefined;
    for (const [envelope, own] of waiting) {
      if (own) this.deliver(envelope, own);
      else this.#stage.reports.deadLetter(envelope, 'member-lost', envelope.awaited && this.#lost(envelope));
    }
  }

  /**
   * Hosts no more, though it still passes messages on. Resolves once the entities that nobody could take over have
   * handled theirs and stopped.
   */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all((await this.#live()).map((path) => this.#evictions.evict(path)));
  }

  get #leased(): boolean {
    return this.#stage.table.hasLease(this.#stage.clock);
  }

  #lost({ to, method }: Envelope): Error {
    return new MemberLostError(`${to.path} did not handle ${method.name}(): its member is out of the cluster`);
  }

  #release(waiting: readonly Waiting[]): void {
    for (const [envelope, own] of waiting) this.deliver(envelope, own);
  }

  #refuse(envelope: Envelope, { type }: Entity): void {
    const what = `${envelope.to.path} has no host: no member has ${JSON.stringify(type)} in the types of its Cluster.join`;
    this.#stage.reports.deadLetter(envelope, 'no-host', envelope.awaited && new CorecastError('NO_HOST', what));
  }

  // This member's own entities.

  #host(envelope: Envelope, entity: Entity, own: boolean): void {
    if (this.#closed) return void this.#stage.reports.undeliverable(envelope, undefined);
    let home: Address;
    try {
      home = this.#homeOf(entity, envelope.to.stem);
    } catch (error) {
      this.#stage.reports.deadLetter(envelope, 'no-host', error);
      return;
    }
    relay(this.#stage, envelope, home, own ? this.#vetted : undefined);
  }

  /** A reply that could not cross to another member is refused here too, or it would depend on where the entity is. */
  readonly #vetted = {
    vet: ({ to, method }: Envelope, value: unknown): void => {
      try {
        this.#stage.border.check([value]);
      } catch (error) {
        throw replyRefusal(to, method.name, error);
      }
    },
  };

  #homeOf(entity: Entity, path: string): Address {
    const { entities } = this.#stage;
    entity.home ??= entities.lodge(entities.refs.register(this.#types.actors.get(entity.type)), entity.id, path);
    return entity.home;
  }

  #entityAt(path: string): Entity {
    const known = this.#entities.get(path);
    if (known !== undefined) return known;
    const { type, id } = entityAbove(path)!;
    return remember(this.#entities, path, { type, id, shard: shardOf(id), home: undefined });
  }

  /** At each renewal, so that one that has failed comes back. */
  #wakeSingletons(): void {
    const { from, to, company } = this.#layout!;
    for (const type of this.#types.singletons.keys()) {
      if ([from, to].some((seats) => seats.ownerOf(type, shardOf(SINGLETON_ID)) !== company.ownId)) continue;
      const address = foreignAddress(`${USER_ENTITIES}/${encodeSegment(type)}/${SINGLETON_ID}`);
      this.deliver(new Envelope(address, READY, [], NO_ASK), true);
    }
  }

  async #handOver(company: Company, step: number): Promise<void> {
    const live = await this.#live();
    if (this.#layout?.company !== company) return;
    const { to } = this.#layout;
    const moving = live.filter((path) => {
      const { type, shard } = this.#entityAt(path);
      return to.ownerOf(type, shard) !== company.ownId;
    });
    const moves = moving.map((path) => this.#evictions.evict(path));
    this.#listedFor = step;
    this.#release(this.#held.take());
    await Promise.all(moves);
  }

  #live(): Promise<string[]> {
    return this.#stage.entities.listLodged();
  }
}
