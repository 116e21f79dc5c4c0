/** Turns readings, whose counters are cumulative, into a page update with current rates. */
import type { ClusterStats, Histogram, MemberStats, SystemStats, Traffic } from '@corecast/core';
import { perSecond, type Readings } from '../stats/readings.js';
import { cpuView } from './cpu.js';
import type {
  ClassRow,
  ClusterView,
  Finding,
  PageUpdate,
  Quantiles,
  ShardDistribution,
  ThreadRow,
  TrafficRow,
} from './update.js';

/** Sixty-four threads have 4,160 links, and the page cannot draw more than this many legibly. */
const MAX_TRAFFIC_ROWS = 200;
/** No rule sees a rise in fewer. */
const TREND_READINGS = 4;

export function composeUpdate(
  source: Pick<PageUpdate, 'system' | 'run'>,
  readings: Readings,
  findings: readonly Finding[],
): PageUpdate {
  const [before, now] = [readings.at(-2)!, readings.at(-1)!];
  const { at, pools, persistence, mailboxes, conversations, recentFailures, recentDeadLetters } = now;
  return {
    ...source,
    at,
    hasTrends: readings.length >= TREND_READINGS,
    cpu: cpuView(readings[0]!, now),
    pools,
    persistence,
    findings,
    threads: threadRows(before, now),
    traffic: trafficRows(before, now),
    classes: classRows(readings[0]!, before, now),
    cluster: now.cluster && clusterView(before.cluster, now.cluster, at - before.at),
    mailboxes,
    conversations,
    recentFailures,
    recentDeadLetters,
  };
}

function threadRows(before: SystemStats, now: SystemStats): ThreadRow[] {
  const earlier = new Map(before.threads.map((each) => [each.thread, each]));
  return now.threads.map(({ busyMs, messages, ageMs, ...thread }) => {
    const past = earlier.get(thread.thread);
    return {
      ...thread,
      utilization: Math.min(1, perSecond(past?.busyMs, busyMs, now.at - before.at) / 1000),
      perSecond: perSecond(past?.messages, messages, now.at - before.at),
    };
  });
}

function trafficRows(before: SystemStats, now: SystemStats): TrafficRow[] {
  const keyOf = ({ from, to }: Traffic): string => `${from}\n${to}`;
  const earlier = new Map(before.traffic.map((link) => [keyOf(link), link.messages]));
  return now.traffic
    .map((link) => {
      const rate = perSecond(earlier.get(keyOf(link)), link.messages, now.at - before.at);
      return { from: link.from, to: link.to, perSecond: rate };
    })
    .filter((row) => row.perSecond > 0)
    .sort((a, b) => b.perSecond - a.perSecond)
    .slice(0, MAX_TRAFFIC_ROWS);
}

function classRows(oldest: SystemStats, before: SystemStats, now: SystemStats): ClassRow[] {
  const byName = ({ classes }: SystemStats) => new Map(classes.map((each) => [each.className, each]));
  const [first, earlier] = [byName(oldest), byName(before)];
  return now.classes.map((each) => ({
    ...each,
    perSecond: perSecond(earlier.get(each.className)?.messages, each.messages, now.at - before.at),
    waiting: quantiles(first.get(each.className)?.waiting, each.waiting),
    handling: quantiles(first.get(each.className)?.handling, each.handling),
  }));
}

/** The quantiles of the samples between two readings. Those since the start would hide a recent slowdown. */
function quantiles(before: Histogram | undefined, now: Histogram): Quantiles | undefined {
  if (now.count === 0) return undefined;
  const count = now.count - (before?.count ?? 0);
  if (count === 0) return { p50Ms: now.p50Ms, p99Ms: now.p99Ms, recent: false };
  const buckets = now.buckets.map(({ upToMs, count }, index) => {
    return { upToMs, count: count - (before?.buckets[index]?.count ?? 0) };
  });
  return { p50Ms: quantile(buckets, count * 0.5), p99Ms: quantile(buckets, count * 0.99), recent: true };
}

/** Interpolates linearly within the bucket that holds the rank, as Prometheus does. */
function quantile(buckets: Histogram['buckets'], rank: number): number {
  const index = buckets.findIndex(({ count }) => count >= rank);
  if (index < 0) return buckets.at(-1)!.upToMs;
  const [below, bucket] = [buckets[index - 1] ?? { upToMs: 0, count: 0 }, buckets[index]!];
  return below.upToMs + ((bucket.upToMs - below.upToMs) * (rank - below.count)) / (bucket.count - below.count);
}

export function clusterView(before: ClusterStats | undefined, now: ClusterStats, elapsedMs: number): ClusterView {
  // Members are matched by id, since one that rejoins under the same name counts from zero.
  const earlier = new Map(before?.members.map((each) => [each.id, each]));
  const members = now.members.map(({ id, name, leaving, sent, received, backlogBytes }) => ({
    name,
    leaving,
    backlogBytes,
    sentPerSecond: perSecond(earlier.get(id)?.sent, sent, elapsedMs),
    receivedPerSecond: perSecond(earlier.get(id)?.received, received, elapsedMs),
  }));
  return { ...now, members, distributions: shardDistributions(now.members) };
}

/** Types that the same members host have the same distribution, so hundreds of types need only a few columns. */
function shardDistributions(members: readonly MemberStats[]): ShardDistribution[] {
  const byType = new Map<string, ShardDistribution['counts'][number][]>();
  for (const [index, { shards }] of members.entries()) {
    for (const { type, count } of shards) {
      if (!byType.has(type)) byType.set(type, Array(members.length).fill(null));
      byType.get(type)![index] = count;
    }
  }
  const distributions = new Map<string, ShardDistribution & { readonly types: string[] }>();
  for (const type of [...byType.keys()].sort()) {
    const counts = byType.get(type)!;
    const key = counts.join();
    const total = counts.reduce((sum: number, count) => sum + (count ?? 0), 0);
    if (!distributions.has(key)) distributions.set(key, { types: [], counts, total });
    distributions.get(key)!.types.push(type);
  }
  // The page shows only a few distributions, so those with the most hosts come first.
  const hostCount = ({ counts }: ShardDistribution): number => counts.filter(Boolean).length;
  return [...distributions.values()].sort((a, b) => hostCount(b) - hostCount(a) || b.total - a.total);
}
