import { expect, vi } from 'vitest';
import { Mover } from './movers.js';

export const PATIENTLY = { timeout: 50_000, interval: 10 };
export const IDS = Array.from({ length: 40 }, (_, index) => `id-${index}`);

export const standingOf = async ({ system }) => (await system.stats()).cluster;

export async function hostsSeenBy({ system }, type = Mover) {
  const places = await Promise.all(IDS.map((id) => system.entity(type, id).ask.where()));
  return [...new Set(places)].sort();
}

/** Resolves once these members are the cluster, and each reaches entities on all. */
export function whole(...members) {
  const names = members.map(({ cluster }) => cluster.member).sort();
  return vi.waitFor(async () => {
    for (const member of members) {
      expect(await standingOf(member)).toMatchObject({ state: 'up', rebalancing: false });
      expect(member.cluster.members.map(({ name }) => name).sort()).toEqual(names);
      expect(await hostsSeenBy(member)).toEqual(names);
    }
  }, PATIENTLY);
}
