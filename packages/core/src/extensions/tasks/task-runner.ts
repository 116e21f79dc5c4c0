import { transfer } from '@corecast/wire';
import { handleAnyMethod } from '../../actor/handlers.js';
import type { RuntimeContext } from '../../actor/runtime-context.js';
import { Actor } from '../../api/actor.js';
import { callStorage } from '../../base/call-scope.js';
import { currentContextValues } from '../../base/context-values.js';
import { messageOf, stoppedError, ThreadLostError } from '../../base/errors.js';
import type { DispatcherSettings, MailboxSettings } from '../../config/index.js';
import { sendRefusal } from '../../messaging/refusals.js';
import { systemMethod } from '../../protocol/method.js';
import type { Constructor } from '../../protocol/props.js';
import type { CalledTask } from './task-call.js';
import { type EncodedMessage, TaskCodec, type TaskResult } from './task-codec.js';
import { TaskThread } from './task-thread.js';

/** The runner answers this once no task is running. No exported function can have this method's name. */
export const AWAIT_TASKS = systemMethod('drain');

/**
 * Defines an actor that passes each message to piscina, as a call of the module's function of that name. It takes a message
 * only when a thread is free, so tasks wait in its mailbox, where `push`, `ttl` and dead letters work as for any message.
 */
export function defineTaskRunner(
  runtime: RuntimeContext,
  module: string,
  dispatcher: DispatcherSettings,
  maxQueue: number,
): { type: Constructor; mailbox: MailboxSettings } {
  const { wire, plainMailbox } = runtime.settings;
  const limits = { maxBytes: wire.maxMessageBytes, maxDepth: wire.maxMessageDepth };
  const codec = new TaskCodec(runtime.loader, limits);
  const inProgress = new Set<Promise<unknown>>();
  const mailbox: MailboxSettings = {
    ...plainMailbox,
    fairPriorities: true,
    pushLimit: maxQueue === Infinity ? plainMailbox.pushLimit : maxQueue,
    // A task that a free thread is about to take does not count as waiting.
    get capacity() {
      return maxQueue + Math.max(0, dispatcher.threads - inProgress.size);
    },
  };

  /** What the task has transferred is transferred again, to the asker. */
  async function receive(message: EncodedMessage, what: string): Promise<unknown> {
    const [value] = await codec.decode(message, what);
    return typeof message === 'string' ? value : transfer(value, message.transfers);
  }

  class TaskRunner extends Actor {
    readonly #busy = new Set<TaskThread>();
    readonly #idle: TaskThread[] = [];
    /** Ends the handler that suspends the mailbox while all threads are busy. */
    #resumeMailbox: (() => void) | undefined;

    static {
      handleAnyMethod(TaskRunner, (name) => {
        return function (this: TaskRunner, ...args) {
          if (name !== AWAIT_TASKS.name) return this.#startTask(name, args);
          return this.ctx.detach(Promise.allSettled(inProgress).then(() => {}));
        };
      });
    }

    protected override preStart(): void {
      this.ctx.signal.addEventListener('abort', () => this.#resumeMailbox?.());
    }

    protected override async postStop(): Promise<void> {
      await Promise.all([...this.#busy, ...this.#idle].map((thread) => thread.destroy()));
    }

    #startTask(name: string, args: unknown[]): unknown {
      const onSettled = (): void => {
        inProgress.delete(running);
        runtime.queue.endAsync();
        this.#resumeMailbox?.();
      };
      const running = this.#run(name, args);
      inProgress.add(running);
      runtime.queue.beginAsync();
      running.then(onSettled, onSettled);
      const answer = this.ctx.detach(running);
      if (inProgress.size < dispatcher.threads) return answer;
      return new Promise((resolve) => {
        this.#resumeMailbox = () => resolve(answer);
      });
    }

    async #run(name: string, values: unknown[]): Promise<unknown> {
      const { self, signal: stopping, messageSignal: signal } = this.ctx;
      // Only a call whose asker wants progress is stored.
      const call = callStorage.getStore();
      let task: CalledTask;
      try {
        const contextValues = currentContextValues();
        task = { name, args: codec.forward(values), reportsProgress: call !== undefined, contextValues };
      } catch (error) {
        throw sendRefusal(`Cannot send ${name}() to ${self.path}`, 'args', error);
      }
      let reported: Promise<void> | undefined;
      const onProgress = (message: EncodedMessage): void => {
        const report = async (): Promise<void> => call!.progress(await receive(message, `The progress of ${name}()`));
        reported = reported?.then(report) ?? report();
        // A failure is thrown when the task has ended.
        reported.catch(() => {});
      };
      const { threw, value } = await this.#runOnThread(task, signal, onProgress).catch((cause) => {
        if (stopping.aborted) throw stoppedError(self.path, name, undefined);
        throw new ThreadLostError(`${self.path} did not answer ${name}(). Its thread died: ${messageOf(cause)}`, {
          cause,
        });
      });
      if (reported !== undefined) await reported;
      const result = await receive(value, `The result of ${name}()`);
      if (threw) throw result;
      return result;
    }

    async #runOnThread(
      task: CalledTask,
      signal: AbortSignal,
      onProgress: (value: EncodedMessage) => void,
    ): Promise<TaskResult> {
      const thread = this.#takeThread();
      this.#busy.add(thread);
      try {
        return await thread.run(task, signal, onProgress);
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
      return new TaskThread({ module, entryUrl: runtime.loader.entryUrl, limits }, dispatcher.resourceLimits, (err) =>
        runtime.reporter.log('error', { actor, err }, `A task's thread died between tasks: ${messageOf(err)}`),
      );
    }
  }
  return { type: TaskRunner, mailbox };
}
