import { transfer } from '@corecast/wire';
import type { ActorCall } from '../../actor/actor-call.js';
import { handleAnyMethod } from '../../actor/handlers.js';
import type { RuntimeContext } from '../../actor/runtime-context.js';
import { Actor } from '../../api/actor.js';
import { currentCall } from '../../api/current-call.js';
import { currentContextValues, withContextValues } from '../../base/context-values.js';
import { CorecastError, messageOf, Rejection, stoppedError, ThreadLostError } from '../../base/errors.js';
import type { DispatcherSettings, MailboxSettings } from '../../config/index.js';
import { sendRefusal } from '../../messaging/refusals.js';
import { ACTOR_CALLS, type CallRules, type Constructor } from '../../protocol/props.js';
import { PoolRegistry } from '../../runtime/pool-registry.js';
import { IdleThreads } from './idle-threads.js';
import type { Task, TaskLogLine } from './task-call.js';
import { type EncodedMessage, TaskCodec, type TaskResult } from './task-codec.js';
import { TaskThread } from './task-thread.js';

/**
 * Defines an actor that passes each message to piscina, as a call of the module's function of that name. Its
 * concurrency is the number of threads, so tasks wait in its mailbox, where `push`, `ttl` and dead letters work as for any message.
 */
export function defineTaskRunner(
  runtime: RuntimeContext,
  module: string,
  dispatcher: DispatcherSettings,
  maxQueue: number,
): { type: Constructor; mailbox: MailboxSettings; calls: CallRules } {
  const { wire, plainMailbox } = runtime.settings;
  const limits = { maxBytes: wire.maxMessageBytes, maxDepth: wire.maxMessageDepth };
  const codec = new TaskCodec(runtime.loader, limits);
  const registry = PoolRegistry.of(runtime);
  const busy = new Set<TaskThread>();
  const { afterMemoryBytes, afterMessages } = dispatcher.recycle;
  const tasksRun = new WeakMap<TaskThread, number>();
  const idle = new IdleThreads(runtime.clock, dispatcher.idleTimeoutMs);
  const mailbox: MailboxSettings = {
    ...plainMailbox,
    fairPriorities: true,
    pushLimit: maxQueue === Infinity ? plainMailbox.pushLimit : maxQueue,
    // A task that a free thread is about to take does not count as waiting.
    get capacity() {
      return maxQueue + Math.max(0, dispatcher.threads - busy.size);
    },
  };

  /** What the task has transferred is transferred again, to the asker. */
  async function receive(message: EncodedMessage, what: string): Promise<unknown> {
    const [value] = await codec.decode(message, what);
    return typeof message === 'string' ? value : transfer(value, message.transfers);
  }

  class TaskRunner extends Actor {
    #threadsEnded: Promise<unknown> | undefined;

    static {
      handleAnyMethod(TaskRunner, (name) => {
        return function (this: TaskRunner, ...args) {
          const call = currentCall() as ActorCall;
          const result = this.#run(name, args, call);
          return call.envelope.isOneWay ? result.catch((error) => this.#logFailure(name, error)) : result;
        };
      });
    }

    /** A stop kills the running tasks, and does not wait for them. */
    protected override preStart(): void {
      this.ctx.signal.addEventListener('abort', () => {
        this.#threadsEnded = Promise.all([...busy, ...idle.takeAll()].map((thread) => thread.destroy()));
      });
    }

    protected override async postStop(): Promise<void> {
      await this.#threadsEnded;
    }

    /** Nobody else would hear of it. A `Rejection` becomes a dead letter, as from any actor. */
    #logFailure(method: string, err: unknown): void {
      if (err instanceof Rejection) throw err;
      const actor = this.ctx.self.path;
      if (!this.ctx.signal.aborted)
        runtime.reporter.log('error', { actor, method, err }, `${actor} failed in ${method}(): ${messageOf(err)}`);
    }

    async #run(name: string, values: unknown[], call: ActorCall): Promise<unknown> {
      const { self, signal: stopping, messageSignal: signal } = this.ctx;
      if (call.envelope.headers?.window)
        throw new CorecastError('NOT_A_STREAM', `${self.path} cannot stream ${name}(): tasks only answer. Use a pool`);
      const reportsProgress = call.envelope.headers?.progress === true;
      const trace = call.envelope.headers?.trace;
      let task: Task;
      try {
        const contextValues = currentContextValues();
        task = { name, args: codec.forward(values), reportsProgress, isSample: trace !== undefined, contextValues };
      } catch (error) {
        throw sendRefusal(`Cannot send ${name}() to ${self.path}`, 'args', error);
      }
      let reported: Promise<void> | undefined;
      const onProgress = (message: EncodedMessage): void => {
        const report = async (): Promise<void> => call.progress(await receive(message, `The progress of ${name}()`));
        reported = reported?.then(report) ?? report();
        // A failure is thrown when the task has ended.
        reported.catch(() => {});
      };
      const { threw, value, usage } = await this.#runOnThread(task, signal, onProgress).catch((cause) => {
        if (stopping.aborted) throw stoppedError(self.path, name, undefined);
        throw new ThreadLostError(`${self.path} did not answer ${name}(). Its thread died: ${messageOf(cause)}`, {
          cause,
        });
      });
      if (usage !== undefined) registry.onTaskTimed?.(TaskRunner.name, name, usage.busyMs, trace!.weight);
      if (reported !== undefined) await reported;
      const result = await receive(value, `The result of ${name}()`);
      if (threw) throw result;
      return result;
    }

    async #runOnThread(
      task: Task,
      signal: AbortSignal,
      onProgress: (value: EncodedMessage) => void,
    ): Promise<TaskResult> {
      const thread = idle.take() ?? this.#startThread();
      busy.add(thread);
      const count = (tasksRun.get(thread) ?? 0) + 1;
      tasksRun.set(thread, count);
      let isSpent = count >= afterMessages;
      thread.meter.begin(task.name, task.isSample);
      let result: TaskResult | undefined;
      try {
        result = await thread.run(task, signal, onProgress);
        isSpent ||= result.isPastLimit;
        return result;
      } finally {
        thread.meter.end(result?.usage);
        if (!thread.alive && !signal.aborted && this.#threadsEnded === undefined) thread.meter.ending = 'lost';
        busy.delete(thread);
        if (thread.alive && this.#threadsEnded === undefined) idle.add(thread, isSpent);
      }
    }

    #startThread(): TaskThread {
      const actor = this.ctx.self.path;
      const onIdleDeath = (err: unknown): void =>
        runtime.reporter.log('error', { actor, err }, `A task's thread died between tasks: ${messageOf(err)}`);
      const onLog = async ({ level, message, fields, contextValues }: TaskLogLine): Promise<void> => {
        const [record] = await codec.decode(fields, "A log line's fields").catch((err) => [{ err }]);
        withContextValues(contextValues, () =>
          runtime.reporter.write(level, { ...(record as object), actor }, message),
        );
      };
      const data = { module, entryUrl: runtime.loader.entryUrl, limits, nice: dispatcher.nice, afterMemoryBytes };
      const thread = new TaskThread(data, dispatcher.resourceLimits, onIdleDeath, onLog);
      registry.addTaskThread(() => thread.meter.read(actor, `${dispatcher.id}-tasks`));
      return thread;
    }
  }
  return { type: TaskRunner, mailbox, calls: { ...ACTOR_CALLS, concurrency: dispatcher.threads, rejectsErrors: true } };
}
