import type { ActorSystem } from '@corecast/core';
import { messageOf } from '@corecast/core/internal';
import { exportTo } from '../metrics/exporter.js';
import { loadPromClient, type MetricsRegistry } from '../metrics/registry.js';
import { type Content, HttpError } from './http.js';

/** Serves `/metrics` from the program's registry, or else from its own, which the first scrape creates. */
export class MetricsEndpoint {
  readonly #system: ActorSystem;
  readonly #unregister: (() => void) | undefined;
  #registry: MetricsRegistry | Promise<MetricsRegistry> | undefined;

  constructor(system: ActorSystem, registry: MetricsRegistry | undefined) {
    this.#system = system;
    this.#registry = registry;
    this.#unregister = registry && exportTo(registry, system);
  }

  async scrape(): Promise<Content> {
    this.#registry ??= this.#createRegistry();
    const registry = await this.#registry;
    return { type: registry.contentType, body: await registry.metrics() };
  }

  close(): void {
    this.#unregister?.();
  }

  async #createRegistry(): Promise<MetricsRegistry> {
    const { Registry } = await loadPromClient().catch((error) => Promise.reject(new HttpError(501, messageOf(error))));
    const registry = new Registry();
    exportTo(registry, this.#system);
    return registry;
  }
}
