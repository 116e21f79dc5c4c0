import { MemberLostError } from '@corecast/core';
import {
  type Address,
  type Blueprint,
  type Cell,
  type ClusterStats,
  type Engine,
  type Envelope,
  type Gateway,
  isEntityAddress,
  messageOf,
  type Signal,
  STORE_CHECK,
  type Stage,
} from '@corecast/core/remote';
import type { Roster } from '../membership/roster.js';
import { type Batch, readBatch } from '../transport/batch.js';
import type { Types } from '../types.js';
import type { Correspondent } from './correspondent.js';
import { Deputy, type Posting } from './deputy.js';
import { Lane } from './lane.js';
import { memberOf } from './passports.js';
import { Region } from './region.js';
import { Registrations } from './registrations.js';
import { type Premises, Tenure } from './tenure.js';

/** The others are read again when their senders repeat them. */
const MAX_EARLY_BATCHES = 256;
const LOGGED_MALFORMED = 10;

/** The member, as its gateway sees it. */
export interface Standing {
  readonly name: string;
  /** The roster may have changed. */
  look(): void;
  finish(step: number): void;
  /** Resolves once the member may use its store. */
  checkStore(): Promise<void>;
  stats(): ClusterStats;
}

/** Takes what this member's threads send to foreign addresses, and what NATS brings, to where each belongs. */
export class NatsGateway implements Gateway, Premises, Posting {
  readonly engine: Engine;
  readonly nats: Premises['nats'];
  readonly types: Types;
  readonly region: Region;
  readonly registrations: Registrations;
  readonly lane: Lane;
  readonly inOrder: Lane['inOrder'];
  /** Defined while the member is in the roster. */
  tenure: Tenure | undefined;
  malformedCount = 0;
  readonly #stage: Stage;
  readonly #standing: Standing;
  readonly #deputies = new Map<Deputy, string | undefined>();
  /** Their senders have a later view of the roster than this member. */
  #early: (readonly [recipient: string, batch: Batch, arrivedAt: number])[] = [];
  #lastStem = '';
  #lastMember = '';
  #closed = false;

  constructor(engine: Engine, nats: Premises['nats'], types: Types, standing: Standing) {
    const { stage } = engine;
    this.engine = engine;
    this.nats = nats;
    this.types = types;
    this.region = new Region(stage, types);
    this.lane = new Lane(stage);
    this.registrations = new Registrations(stage, this.lane, () => this.tenure?.others.values() ?? []);
    this.inOrder = this.lane.inOrder;
    this.#stage = stage;
    this.#standing = standing;
  }

  // From the membership.

  update(id: string, roster: Roster): void {
    this.tenure ??= new Tenure(this, { id, name: this.#standing.name });
    const changed = this.tenure.view !== roster.view;
    this.tenure.update(roster);
    this.region.update(this.tenure, roster, (step) => this.#standing.finish(step));
    if (changed) for (const deputy of this.#deputies.keys()) deputy.place();
    const { clock, settings } = this.#stage;
    for (const [recipient, batch, arrivedAt] of this.#early.splice(0)) {
      if (batch.view <= roster.view || clock.now() < arrivedAt + settings.cluster.leaseMs) {
        this.#take(recipient, batch, arrivedAt);
      } else this.malformed(new Error('it names a view that the roster has not reached'));
    }
  }

  /**
   * Resolves once this member's entities, and the others' children on it, have stopped.
   * @param how completes "The member …", of each of the others
   */
  async endTenure(how: string): Promise<void> {
    const { tenure } = this;
    this.tenure = undefined;
    this.region.suspend();
    tenure?.end(how);
    await Promise.all([
      this.region.stopAll(),
      tenure?.guests.dismiss(new MemberLostError('Its parent is out of reach')),
    ]);
  }

  /** Resolves once this member's children on the others have handled their mail and stopped. */
  async recallChildren(): Promise<void> {
    await Promise.all(Array.from(this.#deputies.keys(), (deputy) => deputy.recall()));
  }

  /** From now on all that is sent to a foreign address is a dead letter. */
  close(): void {
    this.#closed = true;
    // No failure: no restart could mend it, and an escalation would end a system that only wants to leave.
    const cause = new MemberLostError('Its parent has left the cluster');
    for (const deputy of [...this.#deputies.keys()]) deputy.terminated(cause);
    void this.region.close();
    void this.endTenure('is out of reach: this member has left');
    this.registrations.close();
  }

  // From NATS.

  receive(recipient: string, bytes: Uint8Array): void {
    try {
      this.#take(recipient, readBatch(bytes));
    } catch (error) {
      this.malformed(error);
    }
  }

  malformed(error: unknown): void {
    if (++this.malformedCount > LOGGED_MALFORMED) return;
    const last = this.malformedCount === LOGGED_MALFORMED ? '. No more are logged; stats() counts them' : '';
    this.#stage.reports.log('warn', {}, `A malformed message from NATS is dropped: ${messageOf(error)}${last}`);
  }

  #take(recipient: string, batch: Batch, arrivedAt?: number): void {
    const { tenure } = this;
    const { clock, table } = this.#stage;
    // Without a lease it may have been struck, and the sender may have told its actors so.
    if (tenure === undefined || batch.view > tenure.view || !table.hasLease(clock)) {
      if (this.#early.push([recipient, batch, arrivedAt ?? clock.now()]) > MAX_EARLY_BATCHES) this.#early.shift();
      if (arrivedAt === undefined) this.#standing.look();
      return;
    }
    try {
      // One that has been struck may not know it yet.
      if (recipient === tenure.ownId) tenure.others.get(batch.sender)?.link.receive(batch);
    } catch (error) {
      this.malformed(error);
    }
  }

  // From this member's threads.

  deliver(envelope: Envelope): void {
    if (this.lane.isClear(envelope.args)) this.#send(envelope);
    else this.#sendInOrder(envelope);
  }

  signal({ stem }: Address, { kind }: Signal, fromSlot: number): void {
    this.inOrder([], () => {
      const other = this.#memberAt(stem);
      if (other === undefined) this.#stage.peers.note(fromSlot, { kind: 'ended', id: stem }, gone());
      else if (kind === 'watch') this.tenure!.watch(other, stem, fromSlot);
      else if (kind === 'stop') other.notify(['stop', stem]);
    });
  }

  broadcast(topic: string, event: unknown): void {
    this.inOrder([], () => {
      try {
        for (const other of this.tenure?.others.values() ?? []) other.publish(topic, event);
      } catch (err) {
        this.#stage.reports.log('error', { topic, err }, `An event stays on this member: ${messageOf(err)}`);
      }
    });
  }

  deputy(serial: number, blueprint: Blueprint): Cell {
    const deputy = new Deputy(this.#stage, serial, blueprint, this);
    this.#deputies.set(deputy, undefined);
    deputy.begin();
    return deputy;
  }

  stats(): ClusterStats {
    return this.#standing.stats();
  }

  #sendInOrder(envelope: Envelope): void {
    this.inOrder(envelope.args, () => this.#send(envelope));
  }

  #send(envelope: Envelope): void {
    const { to } = envelope;
    const other = isEntityAddress(to) ? this.region : this.#memberAt(to.stem);
    if (other instanceof Region) other.deliver(envelope, true);
    else if (other !== undefined) other.send(envelope, to.stem);
    else if (to.stem === STORE_CHECK) this.#checkStore(envelope);
    else this.#stage.reports.undeliverable(envelope, envelope.awaited ? gone() : undefined);
  }

  #checkStore(request: Envelope): void {
    this.#standing.checkStore().then(
      () => request.resolve(undefined),
      (error) => request.reject(error),
    );
  }

  /** A ref came from a member that knew the actor's, so one that is unknown here has gone. */
  #memberAt(stem: string): Correspondent | undefined {
    if (stem !== this.#lastStem) this.#lastMember = memberOf(stem);
    // Also if they are equal: only the very same string is compared without being read.
    this.#lastStem = stem;
    return this.tenure?.others.get(this.#lastMember);
  }

  // For deputies.

  get admitted(): boolean {
    return this.tenure !== undefined || this.#closed;
  }

  get closed(): boolean {
    return this.#closed;
  }

  memberNamed(name: string): Correspondent | undefined {
    return [...(this.tenure?.others.values() ?? [])].find(({ member }) => member.name === name);
  }

  enrol(deputy: Deputy): readonly [string, string] {
    const { passports, deputies } = this.tenure!;
    const stem = passports.issue(this.#stage.border.refTo(deputy.address));
    this.#deputies.set(deputy, stem);
    deputies.set(stem, deputy);
    return [stem, passports.issue(this.#stage.refTo(deputy.parent!))];
  }

  dismiss(deputy: Deputy): void {
    this.tenure?.deputies.delete(this.#deputies.get(deputy) ?? '');
    this.#deputies.delete(deputy);
  }
}

function gone(): Error {
  return new MemberLostError('Its member is no longer in the cluster');
}
