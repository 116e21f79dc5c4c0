/**
 * Which member has an entity. It follows from the roster alone, so every member works it out for itself; a later
 * release must come to the same result, or raise the roster's format.
 *
 * Striking a seat moves only what that seat had. So a loss needs no hand-over, and members that have yet to hear of it
 * agree with the rest about every other entity.
 */
import { hashOf } from '@corecast/core/remote';
import type { Entry, Roster, Seat } from './roster.js';

/** Enough for an even spread over the most members that a cluster can have. */
const SHARDS = 1024;

export const SINGLETON_ID = 'singleton';
/** It is the oldest member's, so that a newcomer does not move it. */
const SINGLETON_SHARD = SHARDS;

export function shardOf(id: string): number {
  // Not the seed that picks the thread, or a member's shards could all fall on some of its threads.
  return id === SINGLETON_ID ? SINGLETON_SHARD : hashOf(id, 1) % SHARDS;
}

interface Spread {
  /** By shard. */
  readonly owners: readonly string[];
  /** By owner. */
  readonly counts: ReadonlyMap<string, number>;
}

interface Layout {
  readonly spread: Spread;
  /** The singleton's owner. */
  readonly keeper: string;
}

export class Placement {
  readonly #members: readonly Entry[];
  readonly #seats: readonly Seat[];
  readonly #layouts = new Map<string, Layout>();
  /** By the hosts' ids. Most types have the same hosts. */
  readonly #spreads = new Map<string, Spread>();

  constructor({ members }: Roster, seats: readonly Seat[]) {
    this.#members = members;
    this.#seats = seats;
  }

  /** A member's id. Undefined if none hosts the type. */
  ownerOf(type: string, shard: number): string | undefined {
    const layout = this.#layoutOf(type);
    return shard === SINGLETON_SHARD ? layout?.keeper : layout?.spread.owners[shard];
  }

  shardsOf({ id, types, singletons }: Entry): { type: string; count: number }[] {
    return types.map((type) => {
      const layout = this.#layoutOf(type);
      return {
        type,
        count: singletons.includes(type) ? Number(layout?.keeper === id) : (layout?.spread.counts.get(id) ?? 0),
      };
    });
  }

  #layoutOf(type: string): Layout | undefined {
    if (!this.#layouts.has(type)) {
      const hosts = this.#hostsOf(type);
      // Any name can come from the network, so those that mean nothing are not kept.
      if (hosts.length === 0) return undefined;
      // One that has the class only among its types would not keep the singleton running.
      const keeper = hosts.find(({ singletons }) => singletons.includes(type)) ?? hosts[0]!;
      this.#layouts.set(type, { keeper: keeper.id, spread: this.#spreadOver(hosts) });
    }
    return this.#layouts.get(type);
  }

  #spreadOver(hosts: readonly Entry[]): Spread {
    const key = hosts.map(({ id }) => id).join();
    if (!this.#spreads.has(key)) {
      const owners = Array.from({ length: SHARDS }, (_, shard) => rendezvous(hosts, shard));
      const counts = new Map<string, number>();
      for (const owner of owners) counts.set(owner, 1 + (counts.get(owner) ?? 0));
      this.#spreads.set(key, { owners, counts });
    }
    return this.#spreads.get(key)!;
  }

  /** If all are leaving, the last to begin keep it, so that nothing moves back to one that is about to go. */
  #hostsOf(type: string): Entry[] {
    const ranks = new Map(this.#seats.map(({ id, leaving, since = 0 }) => [id, leaving ? since : Infinity]));
    const able = this.#members.filter(({ id, types }) => ranks.has(id) && types.includes(type));
    const highest = Math.max(...able.map(({ id }) => ranks.get(id)!));
    return able.filter(({ id }) => ranks.get(id) === highest);
  }
}

/** By name, so that a member that comes back gets the shards that it had. */
function rendezvous(hosts: readonly Entry[], shard: number): string {
  const seed = hashOf(String(shard), 0);
  return hosts.reduce((best, host) => (hashOf(host.name, seed) > hashOf(best.name, seed) ? host : best)).id;
}
