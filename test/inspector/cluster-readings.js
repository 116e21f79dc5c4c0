/** Readings of a cluster, written out, for sizes and courses of events that real members would take too long over. */
import { vi } from 'vitest';

export function member(name, parts) {
  return { name, id: name, leaving: false, types: [], shards: [], sent: 0, received: 0, backlogBytes: 0, ...parts };
}

export function cluster(parts) {
  const members = [member('a'), member('b')];
  return { name: 'shop', member: 'a', state: 'up', rebalancing: false, members, held: 0, malformed: 0, ...parts };
}

/** The most members there can be. All host `common` types, and each one more of its own. */
export function fullCluster(common) {
  const shared = Array.from({ length: common }, (_, index) => ({ type: `common-${index}`, count: 16 }));
  const members = Array.from({ length: 64 }, (_, index) => {
    return member(`m-${index}`, { leaving: index === 50, shards: [...shared, { type: `own-${index}`, count: 1024 }] });
  });
  return cluster({ member: 'm-40', members });
}

export function pretend(system, clusterNow) {
  const stats = system.stats.bind(system);
  vi.spyOn(system, 'stats').mockImplementation(async () => ({ ...(await stats()), cluster: clusterNow() }));
}
