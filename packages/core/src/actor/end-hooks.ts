import type { Hooks, Message } from '../api/actor.js';
import { settlesWithin } from '../base/clock.js';
import { ActorStoppedError, messageOf } from '../base/errors.js';
import { isThenable } from '../base/promises.js';
import { type Method, POST_STOP, PRE_RESTART } from '../protocol/method.js';
import { isCancellation } from './actor-call.js';
import type { PendingCalls } from './pending-calls.js';
import type { RuntimeContext } from './runtime-context.js';

/** The instance that is ending. `Incarnation` implements it. */
export interface EndingInstance {
  readonly runtime: RuntimeContext;
  readonly path: string;
  readonly status: string;
  readonly hooks: Hooks | undefined;
  readonly pendingCalls: PendingCalls | undefined;
  callHook<T>(hook: Method, body: () => T): T;
  awaitHook(hook: Method, result: PromiseLike<unknown>, onError: (error: unknown) => void): void;
  stopChildren(): Promise<void>;
  drop(): void;
}

/**
 * Runs the code that ends one instance, and drops the instance if a piece of it overruns `stop-timeout`. A method that may
 * return a promise returns undefined if there is nothing to wait for.
 */
export class EndHooks {
  readonly #instance: EndingInstance;
  /** Set once `preRestart` has begun to stop the children and call `postStop`. */
  #restartStop: { readonly childrenStopped: Promise<void>; readonly done: Promise<void> } | undefined;

  constructor(instance: EndingInstance) {
    this.#instance = instance;
  }

  async preRestart(error: unknown, message: Message | undefined): Promise<void> {
    await this.run(PRE_RESTART, async () => {
      try {
        await this.#instance.hooks?.preRestart(error, message);
      } finally {
        // The hook may have called `super.preRestart()` without awaiting it.
        await this.#restartStop?.done;
      }
    });
  }

  /** What `preRestart` does by default. */
  stopForRestart(): Promise<void> {
    const instance = this.#instance;
    if (this.#restartStop === undefined) {
      const childrenStopped = instance.stopChildren();
      const postStop = (): unknown =>
        instance.status === 'started' && instance.callHook(POST_STOP, () => instance.hooks!.postStop());
      const done = childrenStopped.then(postStop).then(
        () => {},
        (error) => this.#logFailure(POST_STOP, error),
      );
      this.#restartStop = { childrenStopped, done };
    }
    return this.#restartStop.done;
  }

  /** A failure of the hook is only logged, since the instance ends in any case. */
  run(hook: Method, body: () => unknown): Promise<void> | undefined {
    const log = (error: unknown): void => this.#logFailure(hook, error);
    try {
      const result = this.#instance.callHook(hook, body);
      if (!isThenable(result)) return undefined;
      this.#instance.awaitHook(hook, result, log);
    } catch (error) {
      log(error);
      return undefined;
    }
    return this.awaitOrDrop();
  }

  /** Waits up to `stop-timeout` for the pending calls. Children have their own timeouts, and do not use this one up. */
  async awaitOrDrop(): Promise<void> {
    const instance = this.#instance;
    const { clock, settings } = instance.runtime;
    const settled = instance.pendingCalls!.settled();
    if (await settlesWithin(clock, settings.stopTimeoutMs, settled)) return;
    if (instance.pendingCalls?.oldest.method === PRE_RESTART && this.#restartStop !== undefined) {
      await this.#restartStop.childrenStopped;
      if (await settlesWithin(clock, settings.stopTimeoutMs, settled)) return;
    }
    if (instance.pendingCalls !== undefined) this.#drop(instance.pendingCalls);
  }

  #drop(pendingCalls: PendingCalls): void {
    const { path: actor, runtime } = this.#instance;
    const [calls, method] = [[...pendingCalls], pendingCalls.oldest.method.name];
    this.#instance.drop();
    const what = `${actor} was dropped: ${method}() overran stop-timeout (${runtime.settings.stopTimeoutMs} ms)`;
    runtime.reporter.log('warn', { actor, method }, what);
    const error = new ActorStoppedError(what);
    for (const { envelope, onHandled } of calls) {
      onHandled?.({ error });
      envelope?.reject(error);
      envelope?.abort();
    }
  }

  #logFailure(hook: Method, err: unknown): void {
    if (isCancellation(err)) return;
    const { path: actor, runtime } = this.#instance;
    runtime.reporter.log('error', { actor, err }, `${actor} threw in ${hook.name}(): ${messageOf(err)}`);
  }
}
