import type { Cell } from '../../actor/cell.js';
import { isOwnTopic } from '../../api/events.js';
import { isWithin } from '../../base/path.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { DirectRoute, type RefRoute } from '../../messaging/ref-route.js';
import { messageRefusal } from '../../messaging/refusals.js';
import { type Address, MAIN_SLOT } from '../../protocol/address.js';
import type { Signal } from '../../protocol/control.js';
import { type Envelope, NO_ASK } from '../../protocol/envelope.js';
import type { ChildSpec } from '../../protocol/props.js';
import type { AddressOwner } from '../../runtime/directory.js';
import type { Extension } from '../../runtime/extension.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { CLUSTER_STATE, type ClusterState } from './cluster-state.js';
import { type Gateway, REMOTE, REMOTING, type RemoteDeploy } from './gateway.js';
import { areScalars, NetworkCodec, NetworkPayload } from './network-codec.js';

/** What remoting's threads say to each other. An event or a cause travels beside it, as the payload. */
type RemotingMessage =
  /** To the gateway: an event for the other members. */
  | { readonly kind: 'publish'; readonly topic: string }
  /** To the gateway: a payload has turned out to be malformed. */
  | { readonly kind: 'malformed' }
  /** From the gateway: a watched actor of another member has stopped, or is lost with that member. */
  | { readonly kind: 'terminated'; readonly id: string };

/** The members that a path has been prefixed by. The last of them is the one that its tree is rooted on. */
const REMOTE_PREFIXES = /^(?:\/remote\/([^/]+))*/;

/** Refs that lead to another member, as an extension of one thread's kernel. All their messages go by the gateway. */
export class Remoting implements Extension, AddressOwner {
  readonly id = REMOTING;
  readonly cluster: ClusterState;
  readonly codec: NetworkCodec;
  /** The paths below which an actor has the same path on every member. */
  readonly clusterWidePaths: string[] = [];
  /** Is set on the main thread when the system joins a cluster. */
  gateway: Gateway | undefined;
  readonly #runtime: ThreadRuntime;
  readonly #route: RemoteRoute;

  constructor(runtime: ThreadRuntime, clusterState: SharedArrayBuffer) {
    this.cluster = runtime.sharedMemory.open(CLUSTER_STATE, clusterState);
    this.#runtime = runtime;
    this.codec = new NetworkCodec(runtime, (error) => this.#tell(MAIN_SLOT, { kind: 'malformed' }, error));
    this.#route = new RemoteRoute(runtime, this.codec);
    runtime.directory.registerAddressKind(REMOTE, this);
  }

  /** For the gateway: tells the watchers on a thread that another member's actor has stopped. */
  reportTerminated(slot: number, id: string, cause: unknown): void {
    this.#tell(slot, { kind: 'terminated', id }, cause);
  }

  // As the owner of remote addresses.

  deliver(envelope: Envelope): void {
    if (this.gateway !== undefined) this.gateway.deliver(envelope);
    // Messages for the main thread come here once this thread has ended.
    else this.#runtime.reporter.undeliverable(envelope, undefined);
  }

  signal(to: Address, signal: Signal, fromSlot: number): void {
    if (!this.#runtime.extensions.isPermanent(to)) this.gateway?.signal(to, signal, fromSlot);
  }

  // The kernel's hooks.

  refTo(address: Address): ActorRef | undefined {
    return address.creator === REMOTE ? this.#runtime.refTo(address, this.#route) : undefined;
  }

  createRoute(): RefRoute {
    return this.#route;
  }

  reviveValues(list: readonly unknown[]): NetworkPayload {
    return NetworkPayload.fromList(this.codec, list);
  }

  createCell(deploy: RemoteDeploy, serial: number, spec: ChildSpec): Cell {
    return this.gateway!.createProxy(deploy, serial, spec);
  }

  /** Each member spells the others' paths in its own way. This is the spelling for the tree that the actor belongs to. */
  canonicalPath(path: string): string | undefined {
    const [prefixes, member] = REMOTE_PREFIXES.exec(path)!;
    if (member === undefined) return undefined;
    const rest = path.slice(prefixes.length);
    const isRootedHere =
      member === this.#runtime.settings.cluster.member || this.clusterWidePaths.some((each) => isWithin(rest, each));
    return isRootedHere ? rest : `/remote/${member}${rest}`;
  }

  preparePublish(topic: string, event: unknown): ((copy: unknown) => void) | undefined {
    if (!this.cluster.joined || isOwnTopic(topic)) return undefined;
    this.codec.check([event]);
    return (copy) => this.#tell(MAIN_SLOT, { kind: 'publish', topic }, copy);
  }

  receive(message: RemotingMessage, payload: unknown): void {
    if (message.kind === 'publish') this.gateway?.publish(message.topic, payload);
    else if (message.kind === 'malformed') this.gateway?.countMalformed(payload);
    else this.#runtime.watches.terminated(message.id, payload);
  }

  #tell(slot: number, message: RemotingMessage, payload: unknown): void {
    this.#runtime.peers.control(slot, { kind: 'extension', extension: REMOTING, data: message }, payload);
  }
}

/**
 * Encodes a message for the network, and sends it to the gateway. So a value that cannot travel is refused at the send.
 */
class RemoteRoute extends DirectRoute implements RefRoute {
  readonly descriptor = { extension: REMOTING, data: undefined };
  readonly whyNotNear = 'that actor may be on another member';
  readonly #runtime: ThreadRuntime;
  readonly #codec: NetworkCodec;

  constructor(runtime: ThreadRuntime, codec: NetworkCodec) {
    super(runtime.peers, MAIN_SLOT);
    this.#runtime = runtime;
    this.#codec = codec;
  }

  override send(envelope: Envelope): void {
    const { method, args, askId } = envelope;
    // The gateway reads the arguments of a system message. An ask always has a payload, which encodes its reply.
    if (!method.isSystem && (askId !== NO_ASK || !areScalars(args))) envelope.args = [this.#payloadOf(envelope)];
    super.send(envelope);
  }

  #payloadOf(envelope: Envelope): NetworkPayload {
    const { slot, peers } = this.#runtime;
    // Encoding detaches the buffers that are transferred, so a refusal must come before it.
    if (slot !== MAIN_SLOT) peers.checkBacklog(envelope.to);
    try {
      // A message that a router passes on from another member is encoded already.
      return NetworkPayload.in(envelope.args)?.withTransit(true) ?? this.#codec.encode(envelope.args, true);
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
  }
}
