/** Turns readings, whose counters run from the start, into a frame of what is happening now. */
import type { Histogram, SystemStats, Traffic } from '@corecast/core';
import type { ClassRow, Finding, Flow, Frame, Lane, Quantiles } from './frame.js';
import { clusterView } from './members.js';
import { perSecond, type Trend } from './trend.js';

/** Sixty-four threads have 4,160 links, and the page cannot show more than these apart. */
const MAX_FLOWS = 200;

export function composeFrame(system: string, trend: Trend, findings: readonly Finding[]): Frame {
  const [before, now] = [trend.at(-2)!, trend.at(-1)!];
  const { at, mailboxes, conversations, recentFailures, recentDeadLetters } = now;
  return {
    system,
    at,
    findings,
    threads: lanes(before, now),
    flows: flows(before, now),
    classes: classRows(trend[0]!, before, now),
    cluster: now.cluster && clusterView(before.cluster, now.cluster, at - before.at),
    mailboxes,
    conversations,
    recentFailures,
    recentDeadLetters,
  };
}

function lanes(before: SystemStats, now: SystemStats): Lane[] {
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

function flows(before: SystemStats, now: SystemStats): Flow[] {
  const keyOf = ({ from, to }: Traffic): string => `${from}\n${to}`;
  const earlier = new Map(before.traffic.map((link) => [keyOf(link), link.messages]));
  return now.traffic
    .map((link) => {
      const rate = perSecond(earlier.get(keyOf(link)), link.messages, now.at - before.at);
      return { from: link.from, to: link.to, perSecond: rate };
    })
    .filter((flow) => flow.perSecond > 0)
    .sort((a, b) => b.perSecond - a.perSecond)
    .slice(0, MAX_FLOWS);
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

/** After days of running, the quantiles since the start would hide whatever is slow now. */
function quantiles(before: Histogram | undefined, now: Histogram): Quantiles | undefined {
  if (now.count === 0) return undefined;
  const count = now.count - (before?.count ?? 0);
  if (count === 0) return { p50Ms: now.p50Ms, p99Ms: now.p99Ms, recent: false };
  const buckets = now.buckets.map(({ upToMs, count }, index) => {
    return { upToMs, count: count - (before?.buckets[index]?.count ?? 0) };
  });
  return { p50Ms: quantile(buckets, count * 0.5), p99Ms: quantile(buckets, count * 0.99), recent: true };
}

/** As Prometheus does it: by a straight line through the bucket that holds the rank. */
function quantile(buckets: Histogram['buckets'], rank: number): number {
  const index = buckets.findIndex(({ count }) => count >= rank);
  if (index < 0) return buckets.at(-1)!.upToMs;
  const [below, bucket] = [buckets[index - 1] ?? { upToMs: 0, count: 0 }, buckets[index]!];
  return below.upToMs + ((bucket.upToMs - below.upToMs) * (rank - below.count)) / (bucket.count - below.count);
}
