import type { RuntimeContext } from '../actor/runtime-context.js';
import { Resource, resourceName } from '../api/resource.js';
import { inEmptyContext } from '../base/async-context.js';
import { messageOf } from '../base/errors.js';
import type { SharedState } from './platform.js';

/** One thread's values of the resources that its actors have used. */
export class Resources {
  readonly #runtime: RuntimeContext;
  readonly #substitutes: SharedState['substitutes'];
  readonly #values = new Map<Resource<unknown>, Promise<unknown>>();

  constructor(runtime: RuntimeContext, substitutes: SharedState['substitutes']) {
    this.#runtime = runtime;
    this.#substitutes = substitutes;
  }

  async use(wanted: Resource<unknown>): Promise<unknown> {
    if (!(wanted instanceof Resource)) throw new TypeError('ctx.use takes a resource, as made by resource()');
    const substitute = this.#substitutes.get(resourceName(wanted)) ?? wanted;
    const resource = typeof substitute === 'string' ? await this.#load(substitute) : substitute;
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
    for (const [resource, creation] of [...this.#values].reverse()) {
      this.#values.delete(resource);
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
