import type { MemberStats } from '@corecast/core';

/** Each member reports on every member, so a type costs a full cluster 4,096 series. */
const MAX_TYPES = 32;
const OTHER_TYPES = '(other)';

export interface Holding {
  readonly member: string;
  readonly type: string;
  readonly count: number;
}

/** The types that keep their names are the first by name, so that all members agree on them. */
export function holdingsOf(members: readonly MemberStats[]): Holding[] {
  const types = new Set(members.flatMap(({ shards }) => shards.map(({ type }) => type)));
  const named = new Set([...types].sort().slice(0, MAX_TYPES));
  return members.flatMap(({ name, shards }) => {
    const counts = new Map<string, number>();
    for (const { type, count } of shards) {
      const label = named.has(type) ? type : OTHER_TYPES;
      counts.set(label, count + (counts.get(label) ?? 0));
    }
    return Array.from(counts, ([type, count]) => ({ member: name, type, count }));
  });
}
