import type { ActorSystem } from '@corecast/core';
import { checkOptions, implOf } from '@corecast/core/internal';
import { readStats } from '../stats/readings.js';
import { FAMILIES, type Family, type Sample } from './families.js';
import { PoolLabels } from './pool-labels.js';
import { checkRegistry, loadPromClient, type MetricsRegistry } from './registry.js';

export interface MetricsOptions {
  /** The default is prom-client's global `register`. */
  readonly registry?: MetricsRegistry | undefined;
}

/**
 * Adds the system's metrics to a prom-client registry. Returns a function that removes them, as the system's
 * termination also does.
 */
export async function registerMetrics(system: ActorSystem, options: MetricsOptions = {}): Promise<() => void> {
  implOf(system);
  checkOptions('registerMetrics', options, ['registry']);
  const { registry = (await loadPromClient()).register } = options;
  checkRegistry(registry);
  return exportTo(registry, system);
}

type SeriesBySystem = Map<ActorSystem, SystemSeries>;

/** A registry accepts each metric name once, so its systems share the metrics and differ in a label. */
const seriesByRegistry = new WeakMap<MetricsRegistry, SeriesBySystem>();

/** Returns a function that unregisters the system. The system's termination does that too. */
export function exportTo(registry: MetricsRegistry, system: ActorSystem): () => void {
  const series: SeriesBySystem = seriesByRegistry.get(registry) ?? new Map();
  seriesByRegistry.set(registry, series);
  const isOwn = ({ name }: Family): boolean => registry.getSingleMetric(name) instanceof Metric;
  const missing = FAMILIES.filter((family) => !isOwn(family));
  const taken = missing.find(({ name }) => registry.getSingleMetric(name) !== undefined);
  if (taken !== undefined) throw new Error(`The registry already has a metric named ${taken.name}`);
  for (const family of missing) registry.registerMetric(new Metric(family, series));

  const systemSeries = series.get(system) ?? new SystemSeries(system, unusedLabel(system.name, series));
  const unregister = (): void => {
    if (!systemSeries.registrations.delete(unregister) || systemSeries.registrations.size > 0) return;
    series.delete(system);
    if (series.size === 0) for (const { name } of FAMILIES.filter(isOwn)) registry.removeSingleMetric(name);
  };
  series.set(system, systemSeries);
  systemSeries.registrations.add(unregister);
  system.whenTerminated.then(unregister, unregister);
  return unregister;
}

/** Prometheus would drop one of two series with equal labels. */
function unusedLabel(name: string, series: SeriesBySystem): string {
  const taken = new Set(Array.from(series.values(), ({ label }) => label));
  let label = name;
  for (let number = 2; taken.has(label); number++) label = `${name}-${number}`;
  return label;
}

/** A metric as a registry sees it. prom-client's own histogram takes only observations, not bucket counts. */
class Metric {
  /** Mutable, because an OpenMetrics registry strips `_total` from it. */
  name: string;
  readonly type: Family['type'];
  readonly help: string;
  readonly aggregator = 'sum';
  readonly #family: Family;
  readonly #series: SeriesBySystem;

  constructor(family: Family, series: SeriesBySystem) {
    this.name = family.name;
    this.type = family.type;
    this.help = family.help;
    this.#family = family;
    this.#series = series;
  }

  async get(): Promise<object> {
    const samples = await Promise.all(Array.from(this.#series.values(), (each) => each.samples(this.#family)));
    const values = samples.flat().map(({ suffix, ...sample }) => {
      return suffix === undefined ? sample : { ...sample, metricName: this.name + suffix };
    });
    return { ...this, values };
  }

  /** `resetMetrics()` calls this. The counts belong to the system, and are not reset. */
  reset(): void {}
}

interface CounterState {
  /** The value at the last reading. */
  readonly value: number;
  /** The total that earlier threads or members of the same name had counted. */
  readonly carried: number;
}

/** One system's series in one registry. */
class SystemSeries {
  readonly label: string;
  /** One token for each active registration. */
  readonly registrations = new Set<object>();
  readonly #system: ActorSystem;
  readonly #poolLabels = new PoolLabels();
  readonly #counts = new Map<Family, Map<string, CounterState>>();

  constructor(system: ActorSystem, label: string) {
    this.#system = system;
    this.label = label;
  }

  /** A registry asks for all its metrics at once, so they share one reading. */
  async samples(family: Family): Promise<Sample[]> {
    const samples = family.samples(await readStats(this.#system), this.#poolLabels);
    return (family.type === 'counter' ? this.#keepMonotonic(family, samples) : samples).map((sample) => {
      return { ...sample, labels: { system: this.label, ...sample.labels } };
    });
  }

  /** A thread or member that replaces another takes its name but counts from zero, and a counter must not fall. */
  #keepMonotonic(family: Family, samples: readonly Sample[]): Sample[] {
    const [before, now] = [this.#counts.get(family), new Map<string, CounterState>()];
    this.#counts.set(family, now);
    return samples.map(({ labels, value }) => {
      const key = JSON.stringify(labels);
      const last = before?.get(key) ?? { value: 0, carried: 0 };
      const carried = last.carried + (value < last.value ? last.value : 0);
      now.set(key, { value, carried });
      return { labels, value: carried + value };
    });
  }
}
