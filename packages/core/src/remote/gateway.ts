import type { Address } from '../actor/address.js';
import type { Blueprint } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import type { Envelope } from '../actor/envelope.js';
import type { Member } from '../actor/events.js';
import type { Signal } from '../actor/protocol.js';

/** The stem of the foreign address at which the gateway answers whether the member may use its store. */
export const STORE_CHECK = '/system/store-check';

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
  /** How often something that arrived was dropped for making no sense. */
  readonly malformed: number;
}

/** A member's way to the others. It is on the main thread, to which every foreign address leads. */
export interface Gateway {
  deliver(envelope: Envelope): void;
  signal(to: Address, signal: Signal, fromSlot: number): void;
  broadcast(topic: string, event: unknown): void;
  /** The cell that stands in for a child on another member. */
  deputy(serial: number, blueprint: Blueprint): Cell;
  stats(): ClusterStats;
}
