/** The cluster's part of a frame. */
import type { ClusterStats, MemberStats } from '@corecast/core';
import type { ClusterView, Spread } from './frame.js';
import { perSecond } from './trend.js';

export function clusterView(before: ClusterStats | undefined, now: ClusterStats, elapsedMs: number): ClusterView {
  // By id, since one that comes back under its name counts from zero.
  const earlier = new Map(before?.members.map((each) => [each.id, each]));
  const members = now.members.map(({ id, name, leaving, sent, received, backlogBytes }) => ({
    name,
    leaving,
    backlogBytes,
    sentPerSecond: perSecond(earlier.get(id)?.sent, sent, elapsedMs),
    receivedPerSecond: perSecond(earlier.get(id)?.received, received, elapsedMs),
  }));
  return { ...now, members, spreads: spreadsOf(now.members) };
}

/** Types that the same members host are spread alike, so hundreds of them come to a few columns. */
function spreadsOf(members: readonly MemberStats[]): Spread[] {
  const byType = new Map<string, Spread['counts'][number][]>();
  for (const [index, { shards }] of members.entries()) {
    for (const { type, count } of shards) {
      if (!byType.has(type)) byType.set(type, Array(members.length).fill(null));
      byType.get(type)![index] = count;
    }
  }
  const spreads = new Map<string, Spread & { readonly types: string[] }>();
  for (const type of [...byType.keys()].sort()) {
    const counts = byType.get(type)!;
    const key = counts.join();
    const total = counts.reduce((sum: number, count) => sum + (count ?? 0), 0);
    if (!spreads.has(key)) spreads.set(key, { types: [], counts, total });
    spreads.get(key)!.types.push(type);
  }
  // The page has room for a few: those that most members have a part in.
  const holders = ({ counts }: Spread): number => counts.filter(Boolean).length;
  return [...spreads.values()].sort((a, b) => holders(b) - holders(a) || b.total - a.total);
}
