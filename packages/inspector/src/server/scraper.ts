import type { ActorSystem } from '@corecast/core';
import { messageOf } from '@corecast/core/seams';
import { exportTo } from '../metrics/exporter.js';
import { loadPromClient, type MetricsRegistry } from '../metrics/registry.js';
import type { Content } from '../page-files.js';
import { Refusal } from './refusal.js';

/** Answers `/metrics` from the program's registry, or else from its own, which the first scrape makes. */
export class Scraper {
  readonly #system: ActorSystem;
  readonly #withdraw: (() => void) | undefined;
  #registry: MetricsRegistry | Promise<MetricsRegistry> | undefined;

  constructor(system: ActorSystem, registry: MetricsRegistry | undefined) {
    this.#system = system;
    this.#registry = registry;
    this.#withdraw = registry && exportTo(registry, system);
  }

  async scrape(): Promise<Content> {
    this.#registry ??= this.#ownRegistry();
    const registry = await this.#registry;
    return { type: registry.contentType, body: await registry.metrics() };
  }

  close(): void {
    this.#withdraw?.();
  }

  async #ownRegistry(): Promise<MetricsRegistry> {
    const { Registry } = await loadPromClient().catch((error) => Promise.reject(new Refusal(501, messageOf(error))));
    const registry = new Registry();
    exportTo(registry, this.#system);
    return registry;
  }
}
