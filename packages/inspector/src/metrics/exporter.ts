import type { ActorSystem } from '@corecast/core';
import { FAMILIES, type Family } from './families.js';
import type { MetricsRegistry } from './registry.js';
import { Source } from './source.js';

type Sources = Map<ActorSystem, Source>;

/** A registry takes each name once, so the systems in it share the metrics and differ in a label. */
const sourcesByRegistry = new WeakMap<MetricsRegistry, Sources>();

/** Returns the function that withdraws the system, as its end also does. */
export function exportTo(registry: MetricsRegistry, system: ActorSystem): () => void {
  const sources: Sources = sourcesByRegistry.get(registry) ?? new Map();
  sourcesByRegistry.set(registry, sources);
  const isOwn = ({ name }: Family): boolean => registry.getSingleMetric(name) instanceof Metric;
  const missing = FAMILIES.filter((family) => !isOwn(family));
  const taken = missing.find(({ name }) => registry.getSingleMetric(name) !== undefined);
  if (taken !== undefined) throw new Error(`The registry already has a metric named ${taken.name}`);
  for (const family of missing) registry.registerMetric(new Metric(family, sources));

  const source = sources.get(system) ?? new Source(system, freeLabel(system.name, sources));
  const withdraw = (): void => {
    if (!source.claims.delete(withdraw) || source.claims.size > 0) return;
    sources.delete(system);
    if (sources.size === 0) for (const { name } of FAMILIES.filter(isOwn)) registry.removeSingleMetric(name);
  };
  sources.set(system, source);
  source.claims.add(withdraw);
  system.whenTerminated.then(withdraw, withdraw);
  return withdraw;
}

/** Prometheus would drop one of two series with equal labels. */
function freeLabel(name: string, sources: Sources): string {
  const taken = new Set(Array.from(sources.values(), ({ label }) => label));
  let label = name;
  for (let number = 2; taken.has(label); number++) label = `${name}-${number}`;
  return label;
}

/** What a registry needs of a metric. prom-client's own histogram takes observations, and cannot be given counts. */
class Metric {
  /** An OpenMetrics registry takes `_total` off it. */
  name: string;
  readonly type: Family['type'];
  readonly help: string;
  readonly aggregator = 'sum';
  readonly #family: Family;
  readonly #sources: Sources;

  constructor(family: Family, sources: Sources) {
    this.name = family.name;
    this.type = family.type;
    this.help = family.help;
    this.#family = family;
    this.#sources = sources;
  }

  async get(): Promise<object> {
    const samples = await Promise.all(Array.from(this.#sources.values(), (source) => source.samples(this.#family)));
    const values = samples.flat().map(({ suffix, ...sample }) => {
      return suffix === undefined ? sample : { ...sample, metricName: this.name + suffix };
    });
    return { ...this, values };
  }

  /** `resetMetrics()` calls it. The counts are the system's, and go on. */
  reset(): void {}
}
