import type { ActorSystem } from '@corecast/core';
import { readStats } from '../readings.js';
import type { Family, Sample } from './families.js';

interface Count {
  /** As last read. */
  readonly value: number;
  /** What the predecessors of the thread or member had counted. */
  readonly carried: number;
}

/** One system's series in one registry. */
export class Source {
  readonly label: string;
  /** One for each registration that has not been withdrawn. */
  readonly claims = new Set<object>();
  readonly #system: ActorSystem;
  readonly #counts = new Map<Family, Map<string, Count>>();

  constructor(system: ActorSystem, label: string) {
    this.#system = system;
    this.label = label;
  }

  /** A registry asks for all its metrics at once, so they share one reading. */
  async samples(family: Family): Promise<Sample[]> {
    const samples = family.samples(await readStats(this.#system));
    return (family.type === 'counter' ? this.#carryOn(family, samples) : samples).map((sample) => {
      return { ...sample, labels: { system: this.label, ...sample.labels } };
    });
  }

  /** A thread or member that replaces another takes its name but counts from zero, and a counter must not fall. */
  #carryOn(family: Family, samples: readonly Sample[]): Sample[] {
    const [before, now] = [this.#counts.get(family), new Map<string, Count>()];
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
