import type { ActorCell } from '../../actor/actor-cell.js';
import { USER_ENTITIES } from '../../config/index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { type Address, generationOf } from '../../protocol/address.js';
import type { Envelope } from '../../protocol/envelope.js';
import { type Method, STOP_IN_TURN, systemMethod } from '../../protocol/method.js';
import { classNameOf } from '../../protocol/props.js';
import type { AddressOwner } from '../../runtime/directory.js';
import type { Extension } from '../../runtime/extension.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { remoteAddress } from '../remoting/gateway.js';
import { Remoting } from '../remoting/remoting.js';
import { PASSIVATE } from './activation.js';
import { ENTITY, entityAddress, isEntityAddress, isEntityPath } from './entity-address.js';
import { EntityRefs } from './entity-refs.js';
import { EntitySupervisor } from './entity-supervisor.js';
import { ENTITY_TYPES, type EntityType, type EntityTypes, type Guardian } from './entity-types.js';

/** To a thread's entities: is answered once those below the given guardian have stopped. */
const STOP_ENTITIES = systemMethod('stopEntities', 'stop');
/** To a thread's entities: is answered with the paths of the program's entities that are active. */
const LIST_ENTITIES = systemMethod('listEntities');
/** On a slot with no thread these have nothing to do, and their senders take a refusal to mean that. */
const FOR_ACTIVE_ENTITIES = [STOP_ENTITIES, LIST_ENTITIES, PASSIVATE, STOP_IN_TURN];

/** Entities, as an extension of one thread's kernel. It owns their addresses, and has a supervisor for each type. */
export class Entities implements Extension, AddressOwner {
  readonly id = 'entities';
  readonly refs: EntityRefs;
  readonly #runtime: ThreadRuntime;
  readonly #remoting: Remoting;
  readonly #types: EntityTypes;
  /** By the path of their type. */
  readonly #supervisors = new Map<string, EntitySupervisor>();
  /** That of the last message. */
  #lastSupervisor: EntitySupervisor | undefined;
  /** On a thread that replaces another: the messages that wait until the children of that one's entities have stopped. */
  #awaitingOrphans: Envelope[] | undefined;
  /** On a member's main thread: the slots on which it has placed entities. */
  readonly #usedSlots = new Set<number>();

  constructor(runtime: ThreadRuntime, types: SharedArrayBuffer) {
    this.#runtime = runtime;
    this.#remoting = runtime.extensions.get(Remoting);
    this.#types = runtime.sharedMemory.open(ENTITY_TYPES, types);
    this.refs = new EntityRefs(runtime, this.#types, this.#remoting.cluster);
    if (generationOf(runtime.thread) > 1) this.#awaitingOrphans = [];
    runtime.directory.registerAddressKind(ENTITY, this);
    runtime.childRegistry.reservedPaths.add(USER_ENTITIES);
    this.#remoting.clusterWidePaths.push(USER_ENTITIES);
  }

  /** The types of the whole system. */
  get types(): EntityType[] {
    return this.#types.all;
  }

  // As the owner of entities' addresses.

  deliver(envelope: Envelope): void {
    const { slot, thread, peers, reporter } = this.#runtime;
    // Once a thread has ended, its messages are delivered on their sender's thread, and become dead letters.
    if (envelope.to.slot !== slot || !peers.isAlive(thread)) reporter.undeliverable(envelope, undefined);
    else if (envelope.method === STOP_ENTITIES) void this.#passivateAll(envelope);
    else if (this.#awaitingOrphans !== undefined) this.#holdUntilOrphansStop(envelope);
    else if (envelope.method === LIST_ENTITIES)
      envelope.resolve(this.#supervisorsOf('user').flatMap((supervisor) => supervisor.paths));
    else this.#deliverToEntity(envelope);
  }

  needsThread({ method }: Envelope): boolean {
    return !FOR_ACTIVE_ENTITIES.includes(method);
  }

  /** To find the type by its path takes as long as the rest of a delivery, so the last one is tried first. */
  #deliverToEntity(envelope: Envelope): void {
    if (this.#lastSupervisor?.deliverIfActive(envelope)) return;
    this.#lastSupervisor = this.#supervisorAt(typePathOf(envelope.to.basePath));
    this.#lastSupervisor.deliver(envelope);
  }

  find({ basePath }: Address): ActorCell | undefined {
    return this.#supervisors.get(typePathOf(basePath))?.find(basePath);
  }

  /** The entity is between two activations, which `stop-timeout` bounds. */
  lastProgress(): number {
    return this.#runtime.clock.now();
  }

  // The kernel's hooks.

  /** In a cluster an entity may move, so its messages go by the gateway even while it is on this member. */
  refTo({ creator, basePath }: Address): ActorRef | undefined {
    const isSharded = creator === ENTITY && this.#remoting.cluster.joined && basePath.startsWith(USER_ENTITIES);
    return isSharded ? this.#runtime.refTo(remoteAddress(basePath)) : undefined;
  }

  publicAddress({ isVirtual, slot, basePath }: Address): Address | undefined {
    return !isVirtual && isEntityPath(basePath) ? entityAddress(slot, basePath) : undefined;
  }

  isPermanent(address: Address): boolean {
    return isEntityAddress(address);
  }

  stop(address: Address, drain: boolean): Promise<void> | undefined {
    if (!isEntityAddress(address)) return undefined;
    const { asks, extensions } = this.#runtime;
    const stopped = (): void => extensions.actorStopped(address);
    // A rejection too means that the activation has gone: with its thread, or with the system.
    return asks.request(address, drain ? STOP_IN_TURN : PASSIVATE).then(stopped, stopped);
  }

  /** No actor has an entity as its child. */
  resolveAbove(path: string): Address | undefined {
    return this.refs.above(path)?.address;
  }

  classNameAt({ path }: Pick<Address, 'path'>): string | undefined {
    const type = isEntityPath(path) ? this.#types.find(typePathOf(path)) : undefined;
    return type && classNameOf(type.classKey, this.#runtime.loader);
  }

  tableSizes(): Record<string, number> {
    return { entities: [...this.#supervisors.values()].reduce((sum, { size }) => sum + size, 0) };
  }

  // For the cluster's gateway, recycling and the shutdown.

  /** The type of the entity at the path, if it is known here. */
  typeAt(path: string): EntityType | undefined {
    return this.#types.find(typePathOf(path));
  }

  /** The program's active entities on this thread that are never passivated. */
  get alwaysActive(): Address[] {
    return this.#supervisorsOf('user')
      .filter((supervisor) => !supervisor.passivates)
      .flatMap(({ paths }) => paths.map((path) => entityAddress(this.#runtime.slot, path)));
  }

  /** Where an entity is to live on this member. */
  placeLocally(type: EntityType, id: string, path: string): Address {
    const address = this.refs.localAddress(type, id, path);
    this.#usedSlots.add(address.slot);
    return address;
  }

  /**
   * The paths of the entities that `placeLocally` has placed and that are active, once their threads have read what this
   * one has sent them so far. No other thread is asked, since it may be blocked for as long as it likes.
   */
  async listLocal(): Promise<string[]> {
    const lists = await this.#askEach([...this.#usedSlots], LIST_ENTITIES, []);
    return lists.flatMap((list) => (list.status === 'fulfilled' ? (list.value as string[]) : []));
  }

  /** Resolves when the entities below the guardian have stopped on every thread, and none can be activated again. */
  async stopEverywhere(guardian: Guardian): Promise<void> {
    const { table } = this.#runtime;
    this.#types.close(guardian);
    const slots = Array.from({ length: table.topSlot + 1 }, (_, slot) => slot).filter((slot) => !table.isPinned(slot));
    if (this.#types.all.length > 0) await this.#askEach(slots, STOP_ENTITIES, [guardian]);
  }

  #askEach(slots: number[], method: Method, args: unknown[]): Promise<PromiseSettledResult<unknown>[]> {
    return Promise.allSettled(
      slots.map((slot) => this.#runtime.asks.request(entityAddress(slot, USER_ENTITIES), method, args)),
    );
  }

  async #passivateAll(request: Envelope): Promise<void> {
    await Promise.all(this.#supervisorsOf(request.args[0] as Guardian).map((supervisor) => supervisor.passivateAll()));
    request.resolve(undefined);
  }

  #holdUntilOrphansStop(envelope: Envelope): void {
    const waiting = this.#awaitingOrphans!;
    if (waiting.push(envelope) > 1) return;
    const release = (): void => {
      this.#awaitingOrphans = undefined;
      for (const each of waiting) this.deliver(each);
    };
    this.#runtime.queue.trackAsync(this.#runtime.orphansStopped(USER_ENTITIES).then(release));
  }

  #supervisorsOf(guardian: Guardian): EntitySupervisor[] {
    return [...this.#supervisors.values()].filter((supervisor) => supervisor.guardian === guardian);
  }

  #supervisorAt(typePath: string): EntitySupervisor {
    let supervisor = this.#supervisors.get(typePath);
    if (supervisor === undefined) {
      // Whoever made the ref has registered the type.
      supervisor = new EntitySupervisor(this.#runtime, this.#types, this.#types.find(typePath)!);
      this.#supervisors.set(typePath, supervisor);
    }
    return supervisor;
  }
}

function typePathOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/'));
}
