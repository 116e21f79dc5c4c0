import { type Member, MemberLostError } from '@corecast/core';
import {
  type ActorRef,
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
import type { MembershipTable } from '../membership/membership-table.js';
import type { Notice } from '../transport/frames.js';
import type { Network } from '../transport/link.js';
import { Association, type AssociationOptions } from './association.js';
import { type Decoded, PayloadCodec } from './payload-codec.js';
import type { ReceptionistReplicator } from './receptionist-replicator.js';
import { RefSerializer } from './ref-serializer.js';
import type { RemoteChildren } from './remote-child-proxy.js';
import { RemoteDaemon } from './remote-daemon.js';
import type { Sequencer } from './sequencer.js';
import type { TypeRegistry } from './type-registry.js';

/** What all sessions of a member share. */
export interface RemotingContext {
  readonly engine: Engine;
  readonly network: Network;
  readonly types: TypeRegistry;
  readonly receptionist: ReceptionistReplicator;
  readonly remoteChildren: RemoteChildren;
  readonly sequencer: Sequencer;
  /** Takes a message that has arrived for an entity. */
  deliverToEntity(envelope: Envelope): void;
  onMalformed(error: unknown): void;
}

/**
 * A member's associations with the others, for as long as it has one id (like Akka's UID). Once the others have removed
 * it, the session is void: they have told their watchers that its actors are gone, and must never hear from those
 * actors again. It joins again with a new id and a new session.
 */
export class MemberSession {
  readonly id: string;
  readonly stage: Stage;
  readonly refs: RefSerializer;
  readonly daemon: RemoteDaemon;
  /** By member id. */
  readonly associations = new Map<string, Association>();
  view = 0;
  readonly #context: RemotingContext;
  readonly #associationOptions: AssociationOptions;

  constructor(context: RemotingContext, self: Pick<Member, 'id' | 'name'>) {
    const { stage } = context.engine;
    this.id = self.id;
    this.stage = stage;
    this.#context = context;
    this.refs = new RefSerializer(stage, self);
    this.daemon = new RemoteDaemon(stage, context.types, this.refs, this.inOrder);
    this.#associationOptions = {
      stage,
      codec: new PayloadCodec(stage, this.refs, context.types),
      refs: this.refs,
      link: { clock: stage.clock, network: context.network, sender: self.id, view: () => this.view },
      inOrder: this.inOrder,
      onMessage: (envelope, ref) => this.#receiveMessage(envelope, ref),
      onNotice: (from, notice, payload) => this.#receiveNotice(from, notice, payload),
      onMalformed: context.onMalformed,
    };
  }

  update({ view, members, left }: MembershipTable): void {
    this.view = view;
    for (const [id, association] of this.associations) {
      if (!members.some((member) => member.id === id))
        this.#disassociate(association, left.includes(id) ? 'has left' : 'is lost');
    }
    for (const { id, name } of members) {
      if (id === this.id || this.associations.has(id)) continue;
      const association = new Association(this.#associationOptions, { id, name });
      this.associations.set(id, association);
      this.#context.receptionist.sendAllTo(association);
    }
  }

  /** @param how completes "The member …", of each of the others */
  end(how: string): void {
    for (const association of this.associations.values()) this.#disassociate(association, how);
    this.refs.close();
  }

  sendTo(member: string, envelope: Envelope): void {
    this.associations.get(member)!.send(envelope, envelope.to.stem);
  }

  delivered(): Promise<unknown> {
    return Promise.all(Array.from(this.associations.values(), ({ link }) => link.delivered()));
  }

  // For what arrives.

  #receiveMessage(envelope: Envelope, ref: ActorRef): void {
    const { stage } = this;
    const { address, router } = ref;
    const { method } = envelope;
    if (isEntityAddress(address)) {
      this.#context.deliverToEntity(envelope);
    } else if (address.creator === FOREIGN || method === PASSIVATE) {
      // A child that was hosted here has stopped. Nothing is forwarded to a third member.
      stage.reports.undeliverable(envelope, this.daemon.stopCauses.get(address.stem));
    } else if (method === STOP_IN_TURN || (router !== undefined && method === READY)) {
      const { scope } = this.#context.engine;
      envelope.passOn(() => {});
      (method === READY ? scope.ready(ref) : scope.stop(ref, { drain: true })).then(
        () => envelope.resolve(undefined),
        (error) => envelope.reject(error),
      );
    } else {
      relay(stage, envelope, address, router && { route: router });
    }
  }

  #receiveNotice(from: Association, notice: Notice, payload: Decoded): void {
    const { engine, receptionist } = this.#context;
    const value = Array.isArray(payload) ? payload[0] : decodeFailure('A value', payload.error);
    switch (notice.kind) {
      case 'watch':
        from.watcher.watchedByPeer(notice.token, this.#localActor(notice.token));
        break;
      case 'ended':
        from.watcher.ended(notice.token, value);
        break;
      case 'stop':
        void engine.scope.stop(this.#localActor(notice.token));
        break;
      case 'spawn':
        this.daemon.spawn(from, notice, payload);
        break;
      case 'signal':
        this.daemon.signal(from, notice, value);
        break;
      case 'register':
      case 'deregister':
        receptionist.receive(from, notice.kind, notice.service, value);
        break;
      case 'event':
        this.#receiveEvent(notice.topic, payload);
        break;
      default:
        this.#context.remoteChildren.receiveNotice(from, notice, value);
    }
  }

  #localActor(token: string): ActorRef {
    const ref = this.refs.refAt(token);
    if (ref.address.creator === FOREIGN) throw new Error("a notice is for another member's actor");
    return ref;
  }

  #receiveEvent(topic: string, payload: Decoded): void {
    if (isOwnTopic(topic)) throw new Error("an event is on one of corecast's own topics");
    const { events, reports } = this.stage;
    if (Array.isArray(payload)) events.announce(topic, payload[0]);
    else reports.log('warn', { topic }, `An event on ${JSON.stringify(topic)} is dropped: ${messageOf(payload.error)}`);
  }

  #disassociate(association: Association, how: string): void {
    const message = `The member ${association.member.name} ${how}`;
    const error = new MemberLostError(message);
    this.associations.delete(association.member.id);
    association.close(
      ({ to, method }) => new MemberLostError(`${to.path} did not answer ${method.name}(). ${message}`),
    );
    association.watcher.close(error);
    this.#context.receptionist.forget(association);
    this.#context.remoteChildren.hostGone(association, how);
    void this.daemon.stopChildren(error, association);
  }

  readonly inOrder = (act: () => void): void => this.#context.sequencer.inOrder([], act);
}
