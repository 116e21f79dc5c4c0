import { MemberLostError } from '@corecast/core';
import {
  type ActorSystemImpl,
  type Address,
  type Cell,
  type ChildSpec,
  type ClusterStats,
  type Envelope,
  type Gateway,
  isEntityAddress,
  messageOf,
  type RemoteDeploy,
  Remoting,
  type Signal,
  STORE_CHECK,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { MembershipTable } from './membership/membership-table.js';
import type { Association } from './remoting/association.js';
import { MemberSession, type RemotingContext } from './remoting/member-session.js';
import { ReceptionistReplicator } from './remoting/receptionist-replicator.js';
import { memberOf } from './remoting/ref-serializer.js';
import { RemoteChildProxy, RemoteChildren } from './remoting/remote-child-proxy.js';
import type { TypeRegistry } from './remoting/type-registry.js';
import { Region } from './sharding/region.js';
import { type Batch, unpackBatch } from './transport/batch.js';
import type { Network } from './transport/reliable-link.js';

/** Beyond this the oldest early batch is dropped, and its sender will repeat it. */
const MAX_EARLY_BATCHES = 256;
const MAX_LOGGED_MALFORMED = 10;

export interface GatewayOptions {
  readonly memberName: string;
  readonly network: Network;
  readonly types: TypeRegistry;
  /** Has the membership table read again. */
  refreshMembership(): void;
  /** Called when this member has finished its part of a rebalancing step. */
  finishStep(step: number): void;
  /** Resolves once this member may use its store. */
  checkStore(): Promise<void>;
  stats(): ClusterStats;
}

/**
 * Routes what this member's threads send to remote addresses, and what arrives from NATS. A message for an entity goes
 * to the region, and any other to the association with the recipient's member. It runs on the main thread.
 */
export class ClusterGateway implements Gateway {
  readonly region: Region;
  readonly remoteChildren: RemoteChildren;
  malformedCount = 0;
  readonly #runtime: ThreadRuntime;
  readonly #remoting: Remoting;
  readonly #options: GatewayOptions;
  readonly #context: RemotingContext;
  /** Batches that came before this member had their sender's view of the table, or while it had no lease. */
  #early: (readonly [recipient: string, batch: Batch, arrivedAt: number])[] = [];
  #session: MemberSession | undefined;
  #lastToken = '';
  #lastAssociation: Association | undefined;

  constructor(impl: ActorSystemImpl, options: GatewayOptions) {
    const { runtime } = impl;
    const { network, types } = options;
    this.region = new Region(runtime, types);
    this.remoteChildren = new RemoteChildren();
    this.#runtime = runtime;
    this.#remoting = runtime.extensions.get(Remoting);
    this.#options = options;
    this.#context = {
      impl,
      network,
      types,
      remoteChildren: this.remoteChildren,
      receptionist: new ReceptionistReplicator(runtime, () => this.#session?.associations.values() ?? []),
      deliverToEntity: (envelope) => this.region.deliver(envelope, false),
      onMalformed: (error) => this.countMalformed(error),
    };
  }

  /** Defined while this member is in the table. */
  get session(): MemberSession | undefined {
    return this.#session;
  }

  // From the membership.

  update(id: string, table: MembershipTable): void {
    const session = this.#session ?? new MemberSession(this.#context, { id, name: this.#options.memberName });
    const isNewView = session.view !== table.view;
    this.#session = this.remoteChildren.session = session;
    session.update(table);
    this.region.update(session, table, this.#options.finishStep);
    if (isNewView) for (const proxy of this.remoteChildren.proxies) proxy.place();
    const { clock, settings } = this.#runtime;
    for (const [recipient, batch, arrivedAt] of this.#early.splice(0)) {
      if (batch.view <= table.view || clock.now() < arrivedAt + settings.cluster.leaseMs) {
        this.#receiveBatch(recipient, batch, arrivedAt);
      } else {
        this.countMalformed(new Error('it names a view that the membership table has not reached'));
      }
    }
  }

  /**
   * Resolves once this member's entities, and the children that it hosts for other members, have stopped.
   * @param how completes "The member …" in the errors about each of the others
   */
  async endSession(how: string): Promise<void> {
    const session = this.#session;
    this.#session = this.remoteChildren.session = undefined;
    this.region.suspend();
    session?.end(how);
    await Promise.all([
      this.region.stopAll(),
      session?.daemon.stopChildren(new MemberLostError('Its parent is out of reach')),
    ]);
  }

  /** From now on every message to a remote address is a dead letter. */
  close(): void {
    this.remoteChildren.close();
    void this.region.close();
    void this.endSession('is out of reach: this member has left');
    this.#context.receptionist.close();
  }

  // From NATS.

  receive(recipient: string, bytes: Uint8Array): void {
    try {
      this.#receiveBatch(recipient, unpackBatch(bytes));
    } catch (error) {
      this.countMalformed(error);
    }
  }

  #receiveBatch(recipient: string, batch: Batch, arrivedAt?: number): void {
    const session = this.#session;
    const { clock } = this.#runtime;
    // Without a lease this member may have been removed, and the sender may have told its actors so.
    if (session === undefined || batch.view > session.view || !this.#remoting.cluster.hasLease) {
      if (this.#early.push([recipient, batch, arrivedAt ?? clock.now()]) > MAX_EARLY_BATCHES) this.#early.shift();
      if (arrivedAt === undefined) this.#options.refreshMembership();
      return;
    }
    try {
      // An unknown sender is not malformed: it may have been removed and not know it yet.
      if (recipient === session.id) session.associations.get(batch.sender)?.link.receive(batch);
    } catch (error) {
      this.countMalformed(error);
    }
  }

  countMalformed(error: unknown): void {
    if (++this.malformedCount > MAX_LOGGED_MALFORMED) return;
    const last = this.malformedCount === MAX_LOGGED_MALFORMED ? '. No more are logged; stats() counts them' : '';
    this.#runtime.reporter.log('warn', {}, `A malformed message from NATS is dropped: ${messageOf(error)}${last}`);
  }

  // From this member's threads.

  deliver(envelope: Envelope): void {
    const { to } = envelope;
    if (isEntityAddress(to)) {
      this.region.deliver(envelope, true);
      return;
    }
    const association = this.#associationFor(to.basePath);
    if (association !== undefined) association.outbound.forward(envelope);
    else if (to.basePath === STORE_CHECK) this.#checkStore(envelope);
    else this.#runtime.reporter.undeliverable(envelope, envelope.awaited ? memberGone() : undefined);
  }

  signal({ basePath: token }: Address, { kind }: Signal, fromSlot: number): void {
    const association = this.#associationFor(token);
    if (association === undefined) this.#remoting.reportTerminated(fromSlot, token, memberGone());
    else if (kind === 'watch') association.watcher.watch(token, fromSlot);
    else if (kind === 'stop') association.notify({ kind, token });
  }

  publish(topic: string, event: unknown): void {
    try {
      this.#session?.publish(topic, event);
    } catch (err) {
      this.#runtime.reporter.log('error', { topic, err }, `An event stays on this member: ${messageOf(err)}`);
    }
  }

  createProxy(deploy: RemoteDeploy, serial: number, spec: ChildSpec): Cell {
    return new RemoteChildProxy(this.#runtime, this.remoteChildren, deploy, serial, spec);
  }

  stats(): ClusterStats {
    return this.#options.stats();
  }

  #checkStore(request: Envelope): void {
    this.#options.checkStore().then(
      () => request.resolve(undefined),
      (error) => request.reject(error),
    );
  }

  /** A token comes from a member that knew the actor's member, so a member that is unknown here has gone. */
  #associationFor(token: string): Association | undefined {
    if (token !== this.#lastToken || !this.#lastAssociation?.link.isOpen) {
      this.#lastAssociation = this.#session?.associations.get(memberOf(token));
    }
    // Assigned even if equal, since V8 compares a string with itself without reading it.
    this.#lastToken = token;
    return this.#lastAssociation;
  }
}

function memberGone(): Error {
  return new MemberLostError('Its member is no longer in the cluster');
}
