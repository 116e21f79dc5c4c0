import type { Piscina } from 'piscina';
import { Actor } from '../actor/actor.js';
import { handleAnyMethod } from '../actor/handlers.js';
import type { Constructor } from '../actor/protocol.js';
import type { Venue } from '../actor/venue.js';
import { decodeFailure, MailboxFullError, messageOf, stoppedError, ThreadLostError } from '../errors.js';
import { refusal } from '../refusals.js';
import { TASKS_DONE } from '../routing/tasks-router.js';
import type { DispatcherSettings } from '../settings/index.js';
import { Parcels, type TaskBriefing } from './parcel.js';
import type { Outcome, Task } from './task-entry.js';

export interface TaskSpec {
  readonly module: string;
  readonly dispatcher: DispatcherSettings;
  readonly maxQueue: number;
}

/** The class of an actor that hands each message to piscina, as a call of the module's function of that name. */
export function taskRunner(venue: Venue, { module, dispatcher, maxQueue }: TaskSpec): Constructor {
  const { wire } = venue.settings;
  const limits = { maxBytes: wire.maxMessageBytes, maxDepth: wire.maxMessageDepth };
  const parcels = new Parcels(venue.catalog, limits);

  class TaskRunner extends Actor {
    readonly #inProgress = new Set<Promise<unknown>>();
    #threads!: Piscina<Task, Outcome>;

    static {
      handleAnyMethod(TaskRunner, (name) => {
        return function (this: TaskRunner, ...args) {
          return this.ctx.detach(
            name === TASKS_DONE ? Promise.allSettled(this.#inProgress).then(() => {}) : this.#admit(name, args),
          );
        };
      });
    }

    protected override async preStart(): Promise<void> {
      const { Piscina } = await import('piscina');
      this.#threads = new Piscina({
        filename: new URL('./task-entry.js', import.meta.url).href,
        workerData: { module, entryUrl: venue.catalog.entryUrl, limits } satisfies TaskBriefing,
        minThreads: 0,
        maxThreads: dispatcher.threads,
        idleTimeout: Infinity,
        resourceLimits: dispatcher.resourceLimits,
        // By default a thread's timers stand still between tasks.
        atomics: 'disabled',
        recordTiming: false,
        stricterFIFO: true,
      });
      const { log } = this.ctx;
      this.#threads.on('error', (err) => log.error({ err }, `A task's thread died between tasks: ${messageOf(err)}`));
    }

    protected override async postStop(): Promise<void> {
      await this.#threads.destroy();
    }

    #admit(name: string, args: unknown[]): Promise<unknown> {
      if (this.#inProgress.size >= dispatcher.threads + maxQueue) {
        return Promise.reject(
          new MailboxFullError(`${this.ctx.self.path} has no room for ${name}(): ${maxQueue} tasks are waiting`),
        );
      }
      const ended = (): void => {
        this.#inProgress.delete(running);
        venue.queue.end();
      };
      const running = this.#run(name, args);
      this.#inProgress.add(running);
      venue.queue.begin();
      running.then(ended, ended);
      return running;
    }

    async #run(name: string, values: unknown[]): Promise<unknown> {
      const { self, signal: stopping, messageSignal: signal } = this.ctx;
      let task: Task;
      try {
        task = { name, args: parcels.wrap(values) };
      } catch (error) {
        throw refusal(`Cannot send ${name}() to ${self.path}`, 'args', error);
      }
      const { threw, value } = await this.#threads
        .run(task, { signal, transferList: task.args.transfers })
        .catch((cause) => {
          if (stopping.aborted) throw stoppedError(self.path, name, undefined);
          throw new ThreadLostError(`${self.path} did not answer ${name}(). Its thread died: ${messageOf(cause)}`, {
            cause,
          });
        });
      const [result] = await parcels
        .unwrap(value)
        .catch((cause) => Promise.reject(decodeFailure(`The result of ${name}()`, cause)));
      if (threw) throw result;
      return result;
    }
  }
  return TaskRunner;
}
