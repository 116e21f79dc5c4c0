/** What the server sends to the page each second. Both come from one build, so this is not a public format. */
import type { ClassStats, ClusterStats, MemberStats, SystemStats, ThreadStats } from '@corecast/core';

export interface PageUpdate
  extends Pick<
    SystemStats,
    'at' | 'pools' | 'persistence' | 'mailboxes' | 'conversations' | 'recentFailures' | 'recentDeadLetters'
  > {
  readonly system: string;
  /** Differs between two runs of a program. */
  readonly run: string;
  /** False until there are enough readings to see a trend. */
  readonly hasTrends: boolean;
  readonly cpu: CpuView;
  readonly findings: readonly Finding[];
  readonly threads: readonly ThreadRow[];
  readonly traffic: readonly TrafficRow[];
  readonly classes: readonly ClassRow[];
  readonly cluster: ClusterView | undefined;
}

/** Busy time over the kept readings, in cores: 1 is one thread that is busy all the time. */
export interface CpuView {
  /** The busiest first. */
  readonly methods: readonly MethodRow[];
  /** What the listed methods do not explain. */
  readonly otherCores: number;
}

export interface MethodRow {
  readonly className: string;
  readonly method: string;
  readonly cores: number;
  readonly perSecond: number;
  readonly meanMs: number;
}

export interface ClusterView extends Omit<ClusterStats, 'members'> {
  readonly members: readonly MemberRow[];
  readonly distributions: readonly ShardDistribution[];
}

export interface MemberRow extends Pick<MemberStats, 'name' | 'leaving' | 'backlogBytes'> {
  readonly sentPerSecond: number;
  readonly receivedPerSecond: number;
}

/** The shard counts of a group of entity types that are distributed identically. */
export interface ShardDistribution {
  readonly types: readonly string[];
  /** One count for each member, in the order of `members`. Null if the member does not host the types. */
  readonly counts: readonly (number | null)[];
  /** The number of shards, which is 1 for a singleton. */
  readonly total: number;
}

/** A thread, with its `utilization` and message rate since the previous update. */
export interface ThreadRow extends Omit<ThreadStats, 'busyMs' | 'messages' | 'ageMs'> {
  readonly perSecond: number;
}

export interface TrafficRow {
  readonly from: string;
  readonly to: string;
  readonly perSecond: number;
}

export interface ClassRow extends Omit<ClassStats, 'waiting' | 'handling'> {
  readonly perSecond: number;
  readonly waiting: Quantiles | undefined;
  readonly handling: Quantiles | undefined;
}

export interface Quantiles {
  readonly p50Ms: number;
  readonly p99Ms: number;
  /** False if the recent readings had no sample. The quantiles then cover the time since the system started. */
  readonly recent: boolean;
}

/** What a rule has detected in the latest readings. Its headline is `actorPaths` followed by `summary`. */
export interface Problem {
  readonly kind:
    | 'thread'
    | 'mailbox'
    | 'failures'
    | 'store'
    | 'projection'
    | 'loop'
    | 'lease'
    | 'hand-over'
    | 'backlog';
  readonly actorPaths: readonly string[];
  readonly summary: string;
  readonly detail: string;
}

/** A problem that is tracked across readings. */
export interface Finding extends Problem {
  readonly key: string;
  readonly since: number;
  /** When the problem was last seen, or undefined while it lasts. */
  readonly until: number | undefined;
}

/** Why the stream of updates ended. It is the data of the last event. */
export type EndReason = 'terminated' | 'closed';
