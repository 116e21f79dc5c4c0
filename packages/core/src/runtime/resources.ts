import type { RuntimeContext } from '../actor/runtime-context.js';
import { Resource, resourceName } from '../api/resource.js';
import { inEmptyContext } from '../base/async-context.js';
import { settlesWithin } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { SharedState } from './platform.js';

/** One thread's values of the resources that its actors have used. */
export class Resources {
  readonly #runtime: RuntimeContext;
  readonly #substitutes: SharedState['substitutes'];
  readonly #values = new Map<Resource<unknown>, Promise<unknown>>();
  #disposal: Promise<void> | undefined;

  constructor(runtime: RuntimeContext, substitutes: SharedState['substitutes']) {
    this.#runtime = runtime;
    this.#substitutes = substitutes;
  }

  async use(wanted: Resource<unknown>): Promise<unknown> {
    if (!(wanted instanceof Resource)) throw new TypeError('ctx.use takes a resource, as made by resource()');
    const substitute = this.#substitutes.get(resourceName(wanted)) ?? wanted;
    const resource = typeof substitute === 'string' ? await this.#load(substitute) : substitute;
    // An actor has come while an idle thread disposes of its values. An old one may still have a port or a lock.
    if (this.#disposal !== undefined && !this.#values.has(resource))
      await settlesWithin(this.#runtime.clock, this.#runtime.settings.stopTimeoutMs, this.#disposal);
    let value = this.#values.get(resource);
    if (value === undefined) {
      value = inEmptyContext(async () => resource.definition.create(this.#runtime.settings.config));
      this.#values.set(resource, value);
      value.catch(() => this.#values.delete(resource));
    }
    return value;
  }

  /** Disposes of the values in the reverse order of their creation. */
  async dispose(): Promise<void> {
    const disposal = this.#disposeOf([...this.#values].reverse(), this.#disposal);
    this.#values.clear();
    this.#disposal = disposal;
    await disposal;
    if (this.#disposal === disposal) this.#disposal = undefined;
  }

  async #disposeOf(values: [Resource<unknown>, Promise<unknown>][], earlier: Promise<void> | undefined): Promise<void> {
    await earlier;
    for (const [resource, creation] of values) {
      const [created] = await Promise.allSettled([creation]);
      try {
        if (created.status === 'fulfilled') await inEmptyContext(() => resource.definition.dispose?.(created.value));
      } catch (err) {
        const name = resource.exportName;
        this.#runtime.reporter.log('error', { resource: name, err }, `Disposing of ${name} threw: ${messageOf(err)}`);
      }
    }
  }

  async #load(key: string): Promise<Resource<unknown>> {
    const loaded = await this.#runtime.loader.load(key);
    if (loaded instanceof Resource) return loaded;
    throw new TypeError(`The export ${key} is not a resource`);
  }
}
