import type { ActorCell } from '../actor/actor-cell.js';
import { Child } from '../actor/supervision/child.js';
import { isActorClass } from '../api/actor.js';
import type { SpawnOptions } from '../api/context.js';
import { ActorAt } from '../api/spawnable.js';
import { ActorStoppedError, CorecastError, startFailure } from '../base/errors.js';
import { checkName, childPath } from '../base/path.js';
import type { Deployment, DispatcherSettings, Maker } from '../config/index.js';
import type { ActorRef } from '../messaging/actor-ref.js';
import type { RefRoute } from '../messaging/ref-route.js';
import { sendRefusal } from '../messaging/refusals.js';
import { type Address, pathOf } from '../protocol/address.js';
import { ACTOR_CALLS, type ActorSource, type ChildSpec, NO_ARGS, type PropsInit } from '../protocol/props.js';
import type { ThreadRuntime } from './thread-runtime.js';

const NO_DEPLOYMENT: Deployment = {};

/**
 * One child that is about to be spawned, by the kernel or by an extension. Each step checks what it is given, and names
 * the child in its error. Do all that can throw before taking a place on a thread, and call `create` last.
 */
export class SpawnRequest {
  readonly #runtime: ThreadRuntime;
  readonly #parent: ActorCell;
  readonly #name: string | undefined;

  /** @param name undefined for a generated one */
  constructor(runtime: ThreadRuntime, parent: ActorCell, name: string | undefined) {
    this.#runtime = runtime;
    this.#parent = parent;
    this.#name = name;
    if (name === undefined) return;
    checkName(name);
    const { path } = this;
    if (runtime.childRegistry.reservedPaths.has(path))
      throw new CorecastError('INVALID_NAME', `${path} is reserved; choose another name`);
  }

  get path(): string {
    return pathOf(childPath(this.#parent.path, this.#name ?? '$'), this.#runtime.childRegistry.nextSerial);
  }

  /** What the config says about the child's path. It overrides the options in the code. */
  deployment(verb: Maker, given?: Deployment): Deployment {
    const { settings } = this.#runtime;
    return (settings.hasDeployments && settings.deploymentFor(verb, this.path, given)) || NO_DEPLOYMENT;
  }

  /** What the dispatcher id `..` stands for. The guardian is on the main thread, where no actor should land unasked. */
  get parentDispatcher(): DispatcherSettings {
    return this.#parent.basePath === '/user' ? this.#runtime.settings.defaultDispatcher : this.#parent.dispatcher;
  }

  dispatcher(id: string | undefined, near?: ActorRef): DispatcherSettings {
    const { settings, placement, table } = this.#runtime;
    const named = id === undefined ? undefined : settings.dispatcher(id, this.parentDispatcher);
    if (near === undefined) return named ?? settings.defaultDispatcher;

    const conflict = (why: string): Error =>
      new CorecastError('PLACEMENT', `${this.path} cannot be near ${near.path}: ${why}`);
    if (near.route !== undefined) throw conflict(near.route.whyNotNear);
    if (table.isPinned(near.address.slot)) throw conflict('that actor has a pinned thread to itself');
    const theirs = placement.dispatcherOf(near.address.slot);
    if (named === undefined || named === theirs) return theirs;
    throw conflict(`that actor runs on ${theirs.id}, and this one is to run on ${named.id}`);
  }

  /** Settles where an actor of a class runs, from the options in the code and from the deployment. */
  resolveOptions(
    options: SpawnOptions,
    deployment: Deployment,
  ): Pick<PropsInit, 'dispatcher' | 'mailbox'> & { nearSlot: number | undefined } {
    const near = options.near === undefined ? undefined : this.#runtime.checkRef(options.near, 'near');
    const dispatcher = this.dispatcher(deployment.dispatcher ?? options.dispatcher, near);
    const mailboxId = deployment.mailbox ?? options.mailbox;
    const mailbox = mailboxId === undefined ? dispatcher.mailbox : this.#runtime.settings.mailbox(mailboxId);
    return { dispatcher, mailbox, nearSlot: near?.address.slot };
  }

  /** A class that stays on this thread is used as it is. Any other must be one that its thread can load. */
  source(type: unknown, dispatcher: DispatcherSettings): ActorSource {
    const { loader, placement, slot } = this.#runtime;
    if (!(type instanceof ActorAt || isActorClass(type))) {
      throw new TypeError(
        `Cannot spawn ${this.path}: it takes a class that extends Actor, or actorAt(url, exportName)`,
      );
    }
    const staysHere =
      dispatcher.type === 'CallingThreadDispatcher' || (dispatcher.isMain && placement.dispatcherOf(slot).isMain);
    try {
      if (type instanceof ActorAt) return loader.exportKey(type.module, type.exportName);
      return staysHere ? type : loader.classKey(type);
    } catch (error) {
      throw startFailure(this.path, error);
    }
  }

  moduleSource(module: string | URL): ActorSource {
    try {
      return this.#runtime.loader.moduleKey(module);
    } catch (error) {
      throw startFailure(this.path, error);
    }
  }

  /**
   * @param dispatcher the child's, if it runs on this member
   * @param check throws `Unsendable` for arguments that the codec between threads would let through
   */
  copyArgs(
    args: readonly unknown[] | undefined,
    dispatcher?: DispatcherSettings,
    check?: (args: unknown[]) => void,
  ): unknown[] {
    if (args === undefined) return NO_ARGS;
    if (!Array.isArray(args))
      throw new TypeError(`Cannot spawn ${this.path}: args must be an array of constructor arguments`);
    try {
      check?.([...args]);
      const { codecs } = this.#runtime;
      return (dispatcher ? codecs.forDispatcher(dispatcher) : codecs.own).keep([...args]);
    } catch (error) {
      throw sendRefusal(`Cannot spawn ${this.path}`, 'args', error);
    }
  }

  /** Call it after the steps that can run the program's code, since that may have spawned or stopped. */
  checkAvailable(): void {
    const parent = this.#parent;
    if (!parent.canSpawn) throw new ActorStoppedError(`${parent.path} is stopping or has stopped, and cannot spawn`);
    if (this.#name === undefined || parent.children?.get(this.#name) === undefined) return;
    throw new CorecastError('DUPLICATE_NAME', `${this.path} exists already. Await its stop, or choose another name`);
  }

  /** @param slot where `Placement` has taken a place for the child */
  create(init: PropsInit, args: unknown[], slot: number, routeFor?: (address: Address) => RefRoute): ActorRef {
    const spec = this.#parent
      .ensureChildren()
      .propsFor(init)
      .childSpec(this.#name && this.path, args);
    const address = spec.addressAt(slot, this.#runtime.childRegistry.takeSerials());
    return createChild(this.#runtime, this.#parent, spec, address, routeFor?.(address));
  }

  /** Creates an actor that only this thread can construct. No config bounds the mailbox of one of corecast's own. */
  createHere(
    source: ActorSource,
    routeFor?: (address: Address) => RefRoute,
    mailbox = this.#runtime.settings.plainMailbox,
    calls = ACTOR_CALLS,
  ): ActorRef {
    const { placement, slot } = this.#runtime;
    return this.create(
      { source, dispatcher: placement.dispatcherOf(slot), mailbox, calls },
      NO_ARGS,
      placement.placeAt(slot),
      routeFor,
    );
  }
}

/**
 * Records the child with its parent and with this thread, and has its own thread create its cell.
 * @param cause is needed unless the child's serial is the newest on its thread
 */
export function createChild(
  runtime: ThreadRuntime,
  parent: ActorCell,
  spec: ChildSpec,
  address: Address,
  route?: RefRoute,
  cause?: 'replacement',
): ActorRef {
  // The slot may have had another thread, whose link must be closed before anything is sent.
  runtime.peers.catchUp();
  const children = parent.ensureChildren();
  const child = new Child(children, spec, address, route);
  children.add(child);
  runtime.childRegistry.add(child);
  child.create(cause);
  return runtime.refTo(address, route);
}
