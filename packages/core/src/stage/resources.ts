import { Resource, resourceName } from '../actor/resource.js';
import type { Venue } from '../actor/venue.js';
import { inEmptyContext } from '../async-context.js';
import { messageOf } from '../errors.js';
import type { Commons } from './facilities.js';

/** One thread's values of the resources that its actors have used. */
export class Resources {
  readonly #venue: Venue;
  readonly #substitutes: Commons['substitutes'];
  readonly #values = new Map<Resource<unknown>, Promise<unknown>>();

  constructor(venue: Venue, substitutes: Commons['substitutes']) {
    this.#venue = venue;
    this.#substitutes = substitutes;
  }

  async use(wanted: Resource<unknown>): Promise<unknown> {
    if (!(wanted instanceof Resource)) throw new TypeError('ctx.use takes a resource, as made by resource()');
    const substitute = this.#substitutes.get(resourceName(wanted)) ?? wanted;
    const resource = typeof substitute === 'string' ? await this.#load(substitute) : substitute;
    let value = this.#values.get(resource);
    if (value === undefined) {
      value = inEmptyContext(async () => resource.definition.create(this.#venue.settings.config));
      this.#values.set(resource, value);
      value.catch(() => this.#values.delete(resource));
    }
    return value;
  }

  /** The last one made goes first. */
  async dispose(): Promise<void> {
    for (const [resource, creation] of [...this.#values].reverse()) {
      this.#values.delete(resource);
      const [created] = await Promise.allSettled([creation]);
      try {
        if (created.status === 'fulfilled') await inEmptyContext(() => resource.definition.dispose?.(created.value));
      } catch (err) {
        const name = resource.exportName;
        this.#venue.reports.log('error', { resource: name, err }, `Disposing of ${name} threw: ${messageOf(err)}`);
      }
    }
  }

  async #load(key: string): Promise<Resource<unknown>> {
    const loaded = await this.#venue.catalog.load(key);
    if (loaded instanceof Resource) return loaded;
    throw new TypeError(`The export ${key} is not a resource`);
  }
}
