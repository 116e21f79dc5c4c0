import type { MethodStats, SystemStats } from '@corecast/core';
import { perSecond } from '../stats/readings.js';
import type { CpuView } from './update.js';

const MAX_ROWS = 50;

/** Where the threads' busy time has gone between two readings. */
export function cpuView(before: SystemStats, now: SystemStats): CpuView {
  const elapsedMs = now.at - before.at;
  const keyOf = ({ className, method }: MethodStats): string => `${className}\n${method}`;
  const earlier = new Map(before.methods.map((each) => [keyOf(each), each]));
  const rows = now.methods.map((each) => {
    const past = earlier.get(keyOf(each));
    const cores = perSecond(past?.busyMs, each.busyMs, elapsedMs) / 1000;
    const rate = perSecond(past?.messages, each.messages, elapsedMs);
    return {
      className: each.className,
      method: each.method,
      cores,
      perSecond: rate,
      meanMs: rate && (1000 * cores) / rate,
    };
  });
  const busyMs = ({ dispatchers }: SystemStats): number => dispatchers.reduce((sum, each) => sum + each.busyMs, 0);
  const cores = perSecond(busyMs(before), busyMs(now), elapsedMs) / 1000;
  // A long handler's time is counted when it ends, though some of it was spent before the first reading.
  const estimated = rows.reduce((sum, each) => sum + each.cores, 0);
  const scale = cores > 0 && estimated > cores ? cores / estimated : 1;
  const methods = rows
    .filter((each) => each.cores > 0)
    .map((each) => ({ ...each, cores: each.cores * scale }))
    .sort((a, b) => b.cores - a.cores)
    .slice(0, MAX_ROWS);
  return { methods, otherCores: Math.max(0, cores - methods.reduce((sum, each) => sum + each.cores, 0)) };
}
