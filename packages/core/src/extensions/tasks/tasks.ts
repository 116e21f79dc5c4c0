import type { ActorCell } from '../../actor/actor-cell.js';
import { CorecastError, startFailure } from '../../base/errors.js';
import { checkCount, checkOptions } from '../../base/options.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { DirectRoute, type RefRoute } from '../../messaging/ref-route.js';
import type { Address } from '../../protocol/address.js';
import type { ExtensionData } from '../../protocol/extension-data.js';
import type { Peers } from '../../protocol/peer.js';
import type { Extension } from '../../runtime/extension.js';
import { PoolRegistry } from '../../runtime/pool-registry.js';
import { SpawnRequest } from '../../runtime/spawn-request.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { TasksOptions } from './api.js';
import { defineTaskRunner } from './task-runner.js';

const TASKS = 'tasks';

/** Implements `tasks()`, as an extension of one thread's kernel. */
export class Tasks implements Extension {
  readonly id = TASKS;
  readonly #runtime: ThreadRuntime;

  constructor(runtime: ThreadRuntime) {
    this.#runtime = runtime;
  }

  spawn(parent: ActorCell, moduleUrl: unknown, options: TasksOptions): ActorRef {
    checkOptions('tasks', options, ['name', 'dispatcher', 'maxQueue']);
    checkCount('maxQueue', options.maxQueue, Infinity);
    const request = new SpawnRequest(this.#runtime, parent, options.name);
    const deployment = request.deployment('tasks');
    const dispatcher = request.dispatcher(deployment.dispatcher ?? options.dispatcher);
    if (dispatcher.isolation === 'process') {
      throw new CorecastError(
        'PLACEMENT',
        `${request.path} cannot run on ${dispatcher.id}, which has isolation = process: tasks run on threads of their ` +
          "spawner's process. Use pool(moduleUrl), which runs the same functions in child processes",
      );
    }
    const maxQueue = deployment.maxQueue ?? options.maxQueue ?? Infinity;
    let module: string;
    try {
      module = this.#runtime.loader.urlOf(moduleUrl, 'a task');
    } catch (error) {
      throw startFailure(request.path, error);
    }
    request.checkAvailable();
    const { type, mailbox, calls } = defineTaskRunner(this.#runtime, module, dispatcher, maxQueue);
    const ref = request.createHere(type, (address) => this.createRoute(dispatcher.threads, address), mailbox, calls);
    const pool = { address: ref.address, className: type.name, router: TASKS, min: 0, max: dispatcher.threads };
    PoolRegistry.of(this.#runtime).addPool(pool);
    return ref;
  }

  createRoute(threads: number, address: Address): RefRoute {
    return new TasksRoute(this.#runtime.peers, address.slot, threads);
  }
}

/** A direct route to the task runner. Its asks have no timeout. */
class TasksRoute extends DirectRoute implements RefRoute {
  readonly descriptor: ExtensionData;
  readonly parallelism: number;
  readonly whyNotNear = 'that runs tasks, which have threads of their own';
  readonly timeout = Infinity;

  constructor(peers: Peers, slot: number, threads: number) {
    super(peers, slot);
    this.descriptor = { extension: TASKS, data: threads };
    this.parallelism = threads;
  }
}
