/** What the server sends to the page. The page comes from the same build, so this is no public format. */
import type { ClassStats, ClusterStats, MemberStats, SystemStats, ThreadStats } from '@corecast/core';

export interface Frame
  extends Pick<SystemStats, 'at' | 'mailboxes' | 'conversations' | 'recentFailures' | 'recentDeadLetters'> {
  readonly system: string;
  readonly findings: readonly Finding[];
  readonly threads: readonly Lane[];
  readonly flows: readonly Flow[];
  readonly classes: readonly ClassRow[];
  readonly cluster: ClusterView | undefined;
}

export interface ClusterView extends Omit<ClusterStats, 'members'> {
  readonly members: readonly MemberRow[];
  readonly spreads: readonly Spread[];
}

export interface MemberRow extends Pick<MemberStats, 'name' | 'leaving' | 'backlogBytes'> {
  readonly sentPerSecond: number;
  readonly receivedPerSecond: number;
}

/** How the shards of each of some types lie. */
export interface Spread {
  readonly types: readonly string[];
  /** In the order of the members. Null for one that does not host the types. */
  readonly counts: readonly (number | null)[];
  /** 1 for a singleton. */
  readonly total: number;
}

/** A thread, with its `utilization` and rate since the frame before. */
export interface Lane extends Omit<ThreadStats, 'busyMs' | 'messages' | 'ageMs'> {
  readonly perSecond: number;
}

export interface Flow {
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
  /** If the last seconds had no sample, the figures are those since the system's start. */
  readonly recent: boolean;
}

/** Its headline is the culprits' names, and then what it `says` of them. */
export interface Symptom {
  readonly kind: 'thread' | 'mailbox' | 'restarts' | 'loop' | 'lease' | 'hand-over' | 'backlog';
  readonly culprits: readonly string[];
  readonly says: string;
  readonly detail: string;
}

export interface Finding extends Symptom {
  readonly key: string;
  readonly since: number;
  /** When it was last seen, if it has passed. */
  readonly until: number | undefined;
}

/** The data of the stream's last event. */
export type Ending = 'terminated' | 'closed';
