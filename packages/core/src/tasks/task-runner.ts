import { markPorts, type Transferable, transfer } from '@corecast/wire';
import { Actor } from '../actor/actor.js';
import type { Constructor } from '../actor/blueprint.js';
import { handleAnyMethod } from '../actor/handlers.js';
import { AWAIT_TASKS } from '../actor/method.js';
import type { Venue } from '../actor/venue.js';
import type { DispatcherSettings, MailboxSettings } from '../config/index.js';
import { decodeFailure, messageOf, stoppedError, ThreadLostError } from '../errors.js';
import { refusal } from '../refusals.js';
import { Parcels } from './parcel.js';
import type { Outcome, Task } from './task-entry.js';
import { TaskThread } from './task-thread.js';

export interface TaskSpec {
  readonly module: string;
  readonly dispatcher: DispatcherSettings;
  readonly maxQueue: number;
}

export interface TaskActor {
  readonly type: Constructor;
  readonly mailbox: MailboxSettings;
}

/**
 * An actor that hands each message to piscina, as a call of the module's function of that name. It takes a message only
 * when a thread is free, so tasks wait in its mailbox, where `push`, `ttl` and dead letters work as for any message.
 */
export function taskRunner(venue: Venue, { module, dispatcher, maxQueue }: TaskSpec): TaskActor {
  const { wire, plainMailbox } = venue.settings;
  const limits = { maxBytes: wire.maxMessageBytes, maxDepth: wire.maxMessageDepth };
  const parcels = new Parcels(venue.catalog, limits);
  const inProgress = new Set<Promise<unknown>>();
  const mailbox: MailboxSettings = {
    ...plainMailbox,
    plain: false,
    pushLimit: maxQueue === Infinity ? plainMailbox.pushLimit : maxQueue,
    // A task that a free thread is about to take does not wait.
    get capacity() {
      return maxQueue + Math.max(0, dispatcher.threads - inProgress.size);
    },
  };

  class TaskRunner extends Actor {
    readonly #busy = new Set<TaskThread>();
    readonly #idle: TaskThread[] = [];
    #freeMailbox: (() => void) | undefined;

    static {
      handleAnyMethod(TaskRunner, (name) => {
        return function (this: TaskRunner, ...args) {
          if (name !== AWAIT_TASKS.name) return this.#begin(name, args);
          return this.ctx.detach(Promise.allSettled(inProgress).then(() => {}));
        };
      });
    }

    protected override preStart(): void {
      this.ctx.signal.addEventListener('abort', () => this.#freeMailbox?.());
    }

    protected override async postStop(): Promise<void> {
      await Promise.all([...this.#busy, ...this.#idle].map((thread) => thread.destroy()));
    }

    #begin(name: string, args: unknown[]): unknown {
      const ended = (): void => {
        inProgress.delete(running);
        venue.queue.end();
        this.#freeMailbox?.();
      };
      const running = this.#run(name, args);
      inProgress.add(running);
      venue.queue.begin();
      running.then(ended, ended);
      const answer = this.ctx.detach(running);
      if (inProgress.size < dispatcher.threads) return answer;
      return new Promise((resolve) => {
        this.#freeMailbox = () => resolve(answer);
      });
    }

    async #run(name: string, values: unknown[]): Promise<unknown> {
      const { self, signal: stopping, messageSignal: signal } = this.ctx;
      let task: Task;
      try {
        task = { name, args: parcels.wrap(markPorts(values)) };
      } catch (error) {
        throw refusal(`Cannot send ${name}() to ${self.path}`, 'args', error);
      }
      const { threw, value } = await this.#runOnThread(task, signal).catch((cause) => {
        if (stopping.aborted) throw stoppedError(self.path, name, undefined);
        throw new ThreadLostError(`${self.path} did not answer ${name}(). Its thread died: ${messageOf(cause)}`, {
          cause,
        });
      });
      const [result] = await parcels
        .unwrap(value)
        .catch((cause) => Promise.reject(decodeFailure(`The result of ${name}()`, cause)));
      if (threw) throw result;
      // What the task moved goes on moving, to the asker.
      return transfer(
        result,
        value.attachments.filter((each) => !(each instanceof SharedArrayBuffer)) as Transferable[],
      );
    }

    async #runOnThread(task: Task, signal: AbortSignal): Promise<Outcome> {
      const thread = this.#takeThread();
      this.#busy.add(thread);
      try {
        return await thread.run(task, signal);
      } finally {
        this.#busy.delete(thread);
        if (thread.alive) this.#idle.push(thread);
      }
    }

    #takeThread(): TaskThread {
      for (let thread = this.#idle.pop(); thread !== undefined; thread = this.#idle.pop()) {
        if (thread.alive) return thread;
      }
      const actor = this.ctx.self.path;
      return new TaskThread({ module, entryUrl: venue.catalog.entryUrl, limits }, dispatcher.resourceLimits, (err) =>
        venue.reports.log('error', { actor, err }, `A task's thread died between tasks: ${messageOf(err)}`),
      );
    }
  }
  return { type: TaskRunner, mailbox };
}
