/**
 * Which member owns each shard. That follows from the membership table alone, so every member computes it for itself. A
 * release that computes it differently must raise the wire version.
 *
 * Removing a host moves only the shards that it had. So a loss needs no hand-over, and members that have yet to hear of
 * it agree with the rest about every other shard.
 */
import { hashOf, rendezvous } from '@corecast/core/internal';
import type { MemberEntry, MembershipTable, ShardHost } from '../membership/membership-table.js';

/** Enough for an even spread over the most members that a cluster can have. */
const SHARDS = 1024;

export const SINGLETON_ID = 'singleton';
/** An extra shard for singletons. It belongs to the oldest member, so that a new member does not move it. */
const SINGLETON_SHARD = SHARDS;

export function shardOf(id: string): number {
  // The seed differs from the one that picks the thread, or a member's shards could all fall on a few of its threads.
  return id === SINGLETON_ID ? SINGLETON_SHARD : hashOf(id, 1) % SHARDS;
}

interface Distribution {
  /** The owner's id for each shard. */
  readonly owners: readonly string[];
  /** The number of shards for each owner's id. */
  readonly counts: ReadonlyMap<string, number>;
}

interface TypeAllocation {
  readonly distribution: Distribution;
  readonly singletonOwner: string;
}

export class ShardAllocation {
  readonly #members: readonly MemberEntry[];
  readonly #hosts: readonly ShardHost[];
  readonly #byType = new Map<string, TypeAllocation>();
  /** Cached by the hosts' ids, since most types have the same hosts. */
  readonly #distributions = new Map<string, Distribution>();

  constructor({ members }: MembershipTable, hosts: readonly ShardHost[]) {
    this.#members = members;
    this.#hosts = hosts;
  }

  /** Returns a member's id, or undefined if no member hosts the type. */
  ownerOf(type: string, shard: number): string | undefined {
    const allocation = this.#allocationOf(type);
    return shard === SINGLETON_SHARD ? allocation?.singletonOwner : allocation?.distribution.owners[shard];
  }

  shardsOf({ id, types, singletons }: MemberEntry): { type: string; count: number }[] {
    return types.map((type) => {
      const allocation = this.#allocationOf(type);
      return {
        type,
        count: singletons.includes(type)
          ? Number(allocation?.singletonOwner === id)
          : (allocation?.distribution.counts.get(id) ?? 0),
      };
    });
  }

  #allocationOf(type: string): TypeAllocation | undefined {
    if (!this.#byType.has(type)) {
      const hosts = this.#hostsOf(type);
      // Any name can come from the network, so unknown types are not cached.
      if (hosts.length === 0) return undefined;
      // A member that has the class only among its `types` would not keep the singleton running.
      const singletonOwner = hosts.find(({ singletons }) => singletons.includes(type)) ?? hosts[0]!;
      this.#byType.set(type, { singletonOwner: singletonOwner.id, distribution: this.#distributeOver(hosts) });
    }
    return this.#byType.get(type);
  }

  #distributeOver(hosts: readonly MemberEntry[]): Distribution {
    const key = hosts.map(({ id }) => id).join();
    if (!this.#distributions.has(key)) {
      const owners = Array.from({ length: SHARDS }, (_, shard) => ownerAmong(hosts, shard));
      const counts = new Map<string, number>();
      for (const owner of owners) counts.set(owner, 1 + (counts.get(owner) ?? 0));
      this.#distributions.set(key, { owners, counts });
    }
    return this.#distributions.get(key)!;
  }

  /** If all hosts are leaving, the last to begin keep the type, so that no shard moves back to an earlier leaver. */
  #hostsOf(type: string): MemberEntry[] {
    const ranks = new Map(this.#hosts.map(({ id, leaving, since = 0 }) => [id, leaving ? since : Infinity]));
    const candidates = this.#members.filter(({ id, types }) => ranks.has(id) && types.includes(type));
    const highest = Math.max(...candidates.map(({ id }) => ranks.get(id)!));
    return candidates.filter(({ id }) => ranks.get(id) === highest);
  }
}

/** Hashes by name rather than id, so that a member that comes back gets the shards that it had. */
function ownerAmong(hosts: readonly MemberEntry[], shard: number): string {
  return rendezvous(hashOf(String(shard), 0), hosts, ({ name }) => name).id;
}
