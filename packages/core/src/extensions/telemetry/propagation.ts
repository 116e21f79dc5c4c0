import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from '../../base/errors.js';
import type { Settings } from '../../config/index.js';
import type { ModuleLoader } from '../../protocol/module-loader.js';
import type { Reporter } from '../../protocol/reporter.js';
import { type TraceContext, Tracing } from './tracing.js';

/** What the running code is handling. The messages that it sends take their trace headers from this. */
export interface MessageContext {
  readonly actor: string;
  /** The id of the message that is being handled, if one is. */
  readonly message: string | undefined;
  readonly hops: number;
  readonly trace: TraceContext | undefined;
}

/** Carries the `MessageContext` across `await`s, for one system on one real thread. */
export class Propagation {
  tracing: Tracing | undefined;
  readonly #settings: Settings;
  readonly #storage = new AsyncLocalStorage<MessageContext>();

  static ifOn(settings: Settings): Propagation | undefined {
    return settings.observation.propagates ? new Propagation(settings) : undefined;
  }

  private constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Must be called before the thread's first actor. */
  async load(loader: ModuleLoader): Promise<void> {
    this.tracing = await Tracing.load(this.#settings, loader);
  }

  get current(): MessageContext | undefined {
    return this.#storage.getStore();
  }

  run<T>(context: MessageContext, action: () => T): T {
    const { tracing } = this;
    return this.#storage.run(context, tracing === undefined ? action : () => tracing.run(context.trace, action));
  }

  async flush(reporter: Reporter): Promise<void> {
    try {
      await this.tracing?.flush();
    } catch (err) {
      reporter.log('error', { err }, `The flush of corecast.tracing.setup threw: ${messageOf(err)}`);
    }
  }

  /** On Node 20, an enabled `AsyncLocalStorage` slows every promise on the thread. */
  close(): void {
    this.#storage.disable();
  }
}
