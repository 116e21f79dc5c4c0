import { AsyncLocalStorage } from 'node:async_hooks';
import type { Catalog, Reports } from '../actor/venue.js';
import type { Settings } from '../config/index.js';
import { messageOf } from '../errors.js';
import { loadTracing, type TraceContext, type Tracing } from './tracing.js';

/** What the running code is doing, as the messages that it sends are to say. */
export interface Scene {
  readonly actor: string;
  /** The id of the message that is being handled, if one is. */
  readonly message: string | undefined;
  readonly hops: number;
  readonly trace: TraceContext | undefined;
}

/** Keeps the scene across `await`s, for one system on one real thread. */
export class Propagation {
  tracing: Tracing | undefined;
  readonly #settings: Settings;
  readonly #scenes = new AsyncLocalStorage<Scene>();

  static ifOn(settings: Settings): Propagation | undefined {
    return settings.observation.propagates ? new Propagation(settings) : undefined;
  }

  private constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Call before the thread's first actor. */
  async load(catalog: Catalog): Promise<void> {
    this.tracing = await loadTracing(this.#settings, catalog);
  }

  get scene(): Scene | undefined {
    return this.#scenes.getStore();
  }

  within<T>(scene: Scene, run: () => T): T {
    const { tracing } = this;
    return this.#scenes.run(scene, tracing === undefined ? run : () => tracing.within(scene.trace, run));
  }

  async flush(reports: Reports): Promise<void> {
    try {
      await this.tracing?.flush();
    } catch (err) {
      reports.log('error', { err }, `The flush of corecast.tracing.setup threw: ${messageOf(err)}`);
    }
  }

  /** On Node 20 every promise of the thread is slower until then. */
  close(): void {
    this.#scenes.disable();
  }
}
