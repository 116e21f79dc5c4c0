import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';

type ReadFile = (path: string) => string | undefined;

/** How many cores the process can keep busy. Node 20 does not count a container's CPU quota, so that is done here. */
export function availableCores(): number {
  // Rounded down, as later versions of Node do: a thread beyond the quota gets all of them throttled.
  return Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota(readIfPossible))));
}

/** The tightest quota, in cores, on the process's control group and those above it; Infinity if there is none. */
export function cpuQuota(read: ReadFile): number {
  let tightest = Infinity;
  for (const line of read('/proc/self/cgroup')?.split('\n') ?? []) {
    const [, controllers, group] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
    if (controllers === undefined || group === undefined) continue;
    const quotaOf = controllers === '' ? quotaV2 : controllers.split(',').includes('cpu') ? quotaV1 : undefined;
    if (!quotaOf) continue;
    // A container may see its own group as the top one, whatever path it is told. The walk up covers that too.
    const segments = group.split('/').filter(Boolean);
    for (let depth = segments.length; depth >= 0; depth--) {
      const quota = quotaOf(['', ...segments.slice(0, depth)].join('/'), read);
      if (quota > 0) tightest = Math.min(tightest, quota);
    }
  }
  return tightest;
}

// No quota is written as "max" in version 2 and as -1 in version 1. Neither gives a positive ratio.

function quotaV2(group: string, read: ReadFile): number {
  const [quota, period] = read(`/sys/fs/cgroup${group}/cpu.max`)?.split(' ') ?? [];
  return Number(quota) / Number(period);
}

function quotaV1(group: string, read: ReadFile): number {
  const directory = `/sys/fs/cgroup/cpu${group}`;
  return Number(read(`${directory}/cpu.cfs_quota_us`)) / Number(read(`${directory}/cpu.cfs_period_us`));
}

function readIfPossible(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    // Not Linux, no such group, or no permission: there is no quota to be known.
    return undefined;
  }
}
