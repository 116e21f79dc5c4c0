import type { ActorCell } from '../actor/actor-cell.js';
import type { ExposeOptions, SpawnOptions, StopOptions } from '../api/context.js';
import { checkOptions } from '../base/options.js';
import { isWithin } from '../base/path.js';
import { Entities } from '../extensions/entities/entities.js';
import { ReceptionistClient } from '../extensions/receptionist/receptionist-client.js';
import { spawnOnMember } from '../extensions/remoting/remote-deploy.js';
import type { GroupOptions, PoolOptions } from '../extensions/routing/api.js';
import { spawnGroup, spawnPool } from '../extensions/routing/spawning.js';
import type { TasksOptions } from '../extensions/tasks/api.js';
import { Tasks } from '../extensions/tasks/tasks.js';
import type { ActorRef } from '../messaging/actor-ref.js';
import {
  exposeObject,
  resolvePath,
  SPAWN_OPTIONS,
  spawnActor,
  stopRef,
  type WithArgs,
  whenReady,
} from '../runtime/lifecycle.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';

const OPTIONS_OF_SPAWN = [...SPAWN_OPTIONS, 'member'];

/**
 * `ActorScope` without its generic types: what can be done in the name of one actor. A system acts in the name of `/user`.
 * Each method leads to the kernel or to an extension.
 */
export class Scope {
  readonly #runtime: ThreadRuntime;
  readonly #cell: ActorCell;

  constructor(runtime: ThreadRuntime, cell: ActorCell) {
    this.#runtime = runtime;
    this.#cell = cell;
  }

  /** Every method gets the runtime from here, so that an actor's context can refuse once its instance has ended. */
  protected runtime(): ThreadRuntime {
    return this.#runtime;
  }

  spawn(type: unknown, options: WithArgs<SpawnOptions> = {}): ActorRef {
    const runtime = this.runtime();
    const { member } = runtime.settings.cluster;
    checkOptions('spawn', options, OPTIONS_OF_SPAWN);
    if ((options.member ?? member) === member) return spawnActor(runtime, this.#cell, type, options).asOwner();
    return spawnOnMember(runtime, this.#cell, type, options).asOwner();
  }

  expose(object: object, options: ExposeOptions = {}): ActorRef {
    return exposeObject(this.runtime(), this.#cell, object, options).asOwner();
  }

  pool(type: unknown, options: WithArgs<PoolOptions> = {}): ActorRef {
    return spawnPool(this.runtime(), this.#cell, type, options).asOwner();
  }

  group(routees: unknown, options: GroupOptions = {}): ActorRef {
    return spawnGroup(this.runtime(), this.#cell, routees, options).asOwner();
  }

  tasks(module: unknown, options: TasksOptions = {}): ActorRef {
    return this.runtime().extensions.get(Tasks).spawn(this.#cell, module, options).asOwner();
  }

  entity(type: unknown, id: unknown): ActorRef {
    return this.runtime().extensions.get(Entities).refs.of(type, id);
  }

  get receptionist(): Pick<ReceptionistClient, 'register' | 'deregister' | 'find' | 'subscribe'> {
    const client = (): ReceptionistClient => this.runtime().extensions.get(ReceptionistClient);
    return {
      register: (key, ref) => client().register(key, ref),
      deregister: (key, ref) => client().deregister(key, ref),
      find: (key) => client().find(key),
      subscribe: (key, listener) => client().subscribe(key, listener),
    };
  }

  async ready(ref: unknown): Promise<void> {
    await whenReady(this.runtime(), this.runtime().checkRef(ref, 'ready'));
  }

  async resolve(path: string): Promise<ActorRef | undefined> {
    if (typeof path !== 'string') throw new TypeError('resolve takes a path, such as "/user/a/b"');
    const ref = await resolvePath(this.runtime(), this.#cell.address, path);
    // A ref to an ancestor must know who asks through it, as `ctx.parent` does.
    return ref !== undefined && isWithin(this.#cell.path, ref.path) ? ref.withSender(this.#cell) : ref;
  }

  async stop(ref: unknown, options: StopOptions = {}): Promise<void> {
    checkOptions('stop', options, ['drain']);
    const target = this.runtime().checkRef(ref, 'stop');
    const stopped = stopRef(this.runtime(), target, Boolean(options.drain));
    // The stop of this actor or of an ancestor waits for this actor, which therefore cannot wait for it.
    if (!this.#runtime.descendsFrom(this.#cell.path, target.path)) await stopped;
  }
}
