import type { Member } from '../../api/events.js';

declare module '../../api/context.js' {
  interface SpawnOptions {
    /** In a cluster: the name of the member to run it, whose config the dispatcher and the mailbox are then taken from. */
    readonly member?: string | undefined;
  }
}

export interface MemberStats extends Member {
  /** For each type of entity, how many of its shards the member has. A singleton has one. */
  readonly shards: readonly { readonly type: string; readonly count: number }[];
  /** Messages to and from that member since either joined. */
  readonly sent: number;
  readonly received: number;
  /** What has been sent to it, and it has yet to confirm. */
  readonly backlogBytes: number;
}

export interface ClusterStats {
  readonly name: string;
  /** This member's name. */
  readonly member: string;
  /** `joining`, `up`, `no-lease`, `leaving` or `left`. Later releases may add more. */
  readonly state: string;
  /** Whether entities are moving. */
  readonly rebalancing: boolean;
  /** The oldest first. */
  readonly members: readonly MemberStats[];
  /** Messages to entities that wait here for a hand-over or for the lease. */
  readonly held: number;
  /** How often something that arrived was dropped as malformed. */
  readonly malformed: number;
}
