import { type Member, MemberLostError } from '@corecast/core';
import {
  type ActorRef,
  type ActorSystemImpl,
  type Envelope,
  isEntityAddress,
  isOwnTopic,
  messageOf,
  PASSIVATE,
  READY,
  REMOTE,
  STOP_IN_TURN,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { MembershipTable } from '../membership/membership-table.js';
import type { FrameOf, Notice } from '../transport/frames.js';
import type { Network } from '../transport/reliable-link.js';
import { Association, type AssociationOptions } from './association.js';
import { PayloadSerializer } from './payload-serializer.js';
import type { ReceptionistReplicator } from './receptionist-replicator.js';
import { RefSerializer } from './ref-serializer.js';
import type { RemoteChildren } from './remote-child-proxy.js';
import { RemoteDaemon } from './remote-daemon.js';
import type { TypeRegistry } from './type-registry.js';

/** What all sessions of a member share. */
export interface RemotingContext {
  readonly impl: ActorSystemImpl;
  readonly network: Network;
  readonly types: TypeRegistry;
  readonly receptionist: ReceptionistReplicator;
  readonly remoteChildren: RemoteChildren;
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
  readonly runtime: ThreadRuntime;
  readonly refs: RefSerializer;
  readonly payloads: PayloadSerializer;
  readonly daemon: RemoteDaemon;
  /** By member id. */
  readonly associations = new Map<string, Association>();
  view = 0;
  readonly #context: RemotingContext;
  readonly #associationOptions: AssociationOptions;

  constructor(context: RemotingContext, self: Pick<Member, 'id' | 'name'>) {
    const { runtime } = context.impl;
    this.id = self.id;
    this.runtime = runtime;
    this.#context = context;
    this.refs = new RefSerializer(runtime, self);
    this.payloads = new PayloadSerializer(runtime, this.refs, context.types);
    this.daemon = new RemoteDaemon(runtime, context.types, this.refs);
    this.#associationOptions = {
      runtime,
      payloads: this.payloads,
      refs: this.refs,
      link: { clock: runtime.clock, network: context.network, sender: self.id, view: () => this.view },
      onMessage: (envelope, ref) => this.#receiveMessage(envelope, ref),
      onNotice: (from, notice) => this.#receiveNotice(from, notice),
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
    this.associations.get(member)!.outbound.forward(envelope);
  }

  /** @throws Unsendable */
  publish(topic: string, event: unknown): void {
    if (this.associations.size === 0) return;
    const payload = this.payloads.write([event]);
    for (const association of this.associations.values()) association.publish(topic, payload);
  }

  delivered(): Promise<unknown> {
    return Promise.all(Array.from(this.associations.values(), ({ link }) => link.delivered()));
  }

  // Receiving.

  #receiveMessage(envelope: Envelope, ref: ActorRef): void {
    const { runtime } = this;
    const { address, route } = ref;
    const { method } = envelope;
    if (isEntityAddress(address)) {
      this.#context.deliverToEntity(envelope);
    } else if (address.creator === REMOTE || method === PASSIVATE) {
      // A child that was hosted here has stopped. Nothing is forwarded to a third member.
      runtime.reporter.undeliverable(envelope, this.daemon.stopCauses.get(address.basePath));
    } else if (method === STOP_IN_TURN || (route !== undefined && method === READY)) {
      const { scope } = this.#context.impl;
      envelope.handOver({ cancel() {} });
      (method === READY ? scope.ready(ref) : scope.stop(ref, { drain: true })).then(
        () => envelope.resolve(undefined),
        (error) => envelope.reject(error),
      );
    } else {
      runtime.asks.forward(envelope, address, method.isSystem ? undefined : route);
    }
  }

  #receiveNotice(from: Association, notice: Notice): void {
    const { impl, receptionist } = this.#context;
    switch (notice.kind) {
      case 'watch':
        from.watcher.watchedByPeer(notice.token, this.#localActor(notice.token));
        break;
      case 'ended':
        from.watcher.ended(notice.token, from.decodeCause(notice.payload));
        break;
      case 'stop':
        void impl.scope.stop(this.#localActor(notice.token));
        break;
      case 'spawn':
        this.daemon.spawn(from, notice);
        break;
      case 'signal':
        this.daemon.signal(from, notice);
        break;
      case 'register':
      case 'deregister':
        receptionist.receive(from, notice.kind, notice.service, from.decodeCause(notice.payload));
        break;
      case 'event':
        this.#receiveEvent(from, notice);
        break;
      default:
        this.#context.remoteChildren.receiveNotice(from, notice);
    }
  }

  #localActor(token: string): ActorRef {
    const ref = this.refs.refAt(token);
    if (ref.address.creator === REMOTE) throw new Error("a notice is for another member's actor");
    return ref;
  }

  #receiveEvent(from: Association, { topic, payload }: FrameOf<'event'>): void {
    if (isOwnTopic(topic)) throw new Error("an event is on one of corecast's own topics");
    const { events, reporter } = this.runtime;
    try {
      events.announce(topic, from.decode(payload)[0]);
    } catch (error) {
      reporter.log('warn', { topic }, `An event on ${JSON.stringify(topic)} is dropped: ${messageOf(error)}`);
    }
  }

  #disassociate(association: Association, how: string): void {
    this.associations.delete(association.member.id);
    association.close(how);
    this.#context.receptionist.forget(association);
    this.#context.remoteChildren.hostGone(association, how);
    void this.daemon.stopChildren(new MemberLostError(`The member ${association.member.name} ${how}`), association);
  }
}
