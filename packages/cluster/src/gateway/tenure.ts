import { type Member, MemberLostError } from '@corecast/core';
import {
  type ActorRef,
  type Clock,
  Codec,
  decodeFailure,
  type Engine,
  type Envelope,
  FOREIGN,
  isEntityAddress,
  isOwnTopic,
  messageOf,
  PASSIVATE,
  READY,
  relay,
  STOP_IN_TURN,
  type Stage,
} from '@corecast/core/remote';
import type { Roster } from '../membership/roster.js';
import { type Decoded, Framer } from '../transport/framer.js';
import type { Notice } from '../transport/frames.js';
import type { Nats } from '../transport/nats.js';
import type { Types } from '../types.js';
import { Correspondent, type Office } from './correspondent.js';
import type { Deputy } from './deputy.js';
import { Guests } from './guests.js';
import type { Lane } from './lane.js';
import { Passports } from './passports.js';
import type { Company, Region } from './region.js';
import type { Registrations } from './registrations.js';
import { Vigils } from './vigils.js';

/** What outlasts a tenure. */
export interface Premises {
  readonly engine: Engine;
  readonly nats: Pick<Nats, 'publish' | 'maxPayload'>;
  readonly types: Types;
  readonly region: Region;
  readonly registrations: Registrations;
  readonly lane: Lane;
  malformed(error: unknown): void;
}

/** What corecast's own records may take, beyond the program's values in them. */
const RECORD_BYTES = 1024 * 1024;

/**
 * A member's dealings with the others under one id. Once they have struck it, all of this is void: they have told their
 * watchers that its actors are gone, and so must never hear from those under the same names again.
 */
export class Tenure implements Office, Company {
  readonly ownId: string;
  readonly stage: Stage;
  readonly clock: Clock;
  readonly passports: Passports;
  readonly framer: Framer;
  readonly guests: Guests;
  /** By id. */
  readonly others = new Map<string, Correspondent>();
  /** Those whose children have been placed, by stem. */
  readonly deputies = new Map<string, Deputy>();
  view = 0;
  readonly #premises: Premises;
  readonly #vigils = new Map<Correspondent, Vigils>();

  constructor(premises: Premises, self: Pick<Member, 'id' | 'name'>) {
    const { stage } = premises.engine;
    const { cluster, wire } = stage.settings;
    this.ownId = self.id;
    this.stage = stage;
    this.clock = stage.clock;
    this.#premises = premises;
    this.passports = new Passports(stage, premises.types, self);
    const codec = (maxBytes: number) => new Codec(this.passports, { maxBytes, maxDepth: wire.maxMessageDepth });
    this.framer = new Framer(codec(cluster.maxMessageBytes), codec(cluster.maxMessageBytes + RECORD_BYTES));
    this.guests = new Guests(stage, premises.types, this.passports, this.inOrder);
  }

  update({ view, members, left }: Roster): void {
    this.view = view;
    for (const [id, other] of this.others) {
      if (!members.some((member) => member.id === id)) this.#part(other, left.includes(id) ? 'has left' : 'is lost');
    }
    for (const { id, name, answersInquiries } of members) {
      if (id === this.ownId || this.others.has(id)) continue;
      const other = new Correspondent(this, { id, name }, answersInquiries === true);
      this.others.set(id, other);
      this.#vigils.set(other, new Vigils(this.stage, other, this.inOrder));
      this.#premises.registrations.greet(other);
    }
  }

  /** @param how completes "The member …", of each of the others */
  end(how: string): void {
    for (const other of this.others.values()) this.#part(other, how);
    this.passports.close();
  }

  watch(other: Correspondent, stem: string, fromSlot: number): void {
    this.#vigils.get(other)!.watch(stem, fromSlot);
  }

  // For links and the region.

  get maxPayload(): number {
    return this.#premises.nats.maxPayload;
  }

  publish(recipient: string, batch: Uint8Array): void {
    this.#premises.nats.publish(recipient, batch);
  }

  sendTo(member: string, envelope: Envelope): void {
    this.others.get(member)!.send(envelope, envelope.to.stem);
  }

  delivered(): Promise<unknown> {
    return Promise.all(Array.from(this.others.values(), ({ link }) => link.delivered()));
  }

  // For what arrives.

  arrive(envelope: Envelope, ref: ActorRef): void {
    const { stage } = this;
    const { address, router } = ref;
    const { method } = envelope;
    if (isEntityAddress(address)) {
      this.#premises.region.deliver(envelope, false);
    } else if (address.creator === FOREIGN || method === PASSIVATE) {
      // A child that was here has ended. Nothing is passed on to a third member.
      stage.reports.undeliverable(envelope, this.guests.causes.get(address.stem));
    } else if (method === STOP_IN_TURN || (router !== undefined && method === READY)) {
      const { scope } = this.#premises.engine;
      envelope.passOn(() => {});
      (method === READY ? scope.ready(ref) : scope.stop(ref, { drain: true })).then(
        () => envelope.resolve(undefined),
        (error) => envelope.reject(error),
      );
    } else {
      relay(stage, envelope, address, router && { route: router });
    }
  }

  hear(from: Correspondent, notice: Notice, payload: Decoded): void {
    const { engine, registrations } = this.#premises;
    const [name, subject] = notice;
    const value = Array.isArray(payload) ? payload[0] : decodeFailure('A value', payload.error);
    if (name === 'watch') this.#vigils.get(from)!.watched(subject, this.#ownActor(subject));
    else if (name === 'ended') this.#vigils.get(from)!.ended(subject, value);
    else if (name === 'stop') void engine.scope.stop(this.#ownActor(subject));
    else if (name === 'spawn') this.guests.spawn(from, notice, payload);
    else if (name === 'signal') this.guests.signal(from, notice, value);
    else if (name === 'register' || name === 'deregister') registrations.hear(from, name, subject, value);
    else if (name === 'event') this.#event(subject, payload);
    else {
      const deputy = this.deputies.get(subject);
      if (deputy?.host !== from) return;
      if (name === 'failed') deputy.failed(value, notice[2], notice[3]);
      else deputy[name](value);
    }
  }

  malformed(error: unknown): void {
    this.#premises.malformed(error);
  }

  #ownActor(stem: string): ActorRef {
    const ref = this.passports.refAt(stem);
    if (ref.address.creator === FOREIGN) throw new Error("a notice is for another member's actor");
    return ref;
  }

  #event(topic: string, payload: Decoded): void {
    if (isOwnTopic(topic)) throw new Error("an event is on one of corecast's own topics");
    const { events, reports } = this.stage;
    if (Array.isArray(payload)) events.announce(topic, payload[0]);
    else reports.log('warn', { topic }, `An event on ${JSON.stringify(topic)} is dropped: ${messageOf(payload.error)}`);
  }

  #part(other: Correspondent, how: string): void {
    const message = `The member ${other.member.name} ${how}`;
    const error = new MemberLostError(message);
    this.others.delete(other.member.id);
    other.close(({ to, method }) => new MemberLostError(`${to.path} did not answer ${method.name}(). ${message}`));
    this.#vigils.get(other)!.close(error);
    this.#vigils.delete(other);
    this.#premises.registrations.forget(other);
    for (const deputy of this.deputies.values()) if (deputy.host === other) deputy.hostGone(how);
    void this.guests.dismiss(error, other);
  }

  readonly inOrder = (act: () => void): void => this.#premises.lane.inOrder([], act);
}
