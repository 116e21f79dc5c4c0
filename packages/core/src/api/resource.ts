import type { Config } from '@corecast/hocon';
import { shareClass } from '../base/copies.js';
import { plainUrl } from '../base/module-url.js';

export interface ResourceDefinition<T> {
  create(config: Config): T | PromiseLike<T>;
  /** Called once the thread's actors have stopped. */
  dispose?(value: T): unknown;
}

/** A value that the actors of one thread share, such as a database pool. Made by `resource`. */
export class Resource<T> {
  readonly module: string;
  readonly exportName: string;
  readonly definition: ResourceDefinition<T>;

  /** @internal */
  constructor(module: string, exportName: string, definition: ResourceDefinition<T>) {
    this.module = module;
    this.exportName = exportName;
    this.definition = definition;
  }
}

shareClass(Resource, 'Resource');

/** Defines a resource: `export const db = resource(import.meta.url, 'db', { create, dispose })`. */
export function resource<T>(module: string, exportName: string, definition: ResourceDefinition<T>): Resource<T> {
  if (typeof module !== 'string' || typeof exportName !== 'string' || typeof definition?.create !== 'function') {
    throw new TypeError("A resource is defined as resource(import.meta.url, 'exportName', { create, dispose })");
  }
  return new Resource(module, exportName, definition);
}

/** A name for the resource that is the same on every thread. */
export function resourceName({ module, exportName }: Resource<unknown>): string {
  return `${plainUrl(module)}#${exportName}`;
}
