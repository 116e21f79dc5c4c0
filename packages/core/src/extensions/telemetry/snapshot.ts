/** A thread's answers to the main thread's queries, and the limits on their size. */

import type { Heap } from '../../base/heap.js';
import type { PoolRegistry } from '../../runtime/pool-registry.js';
import type {
  ActorStats,
  Conversation,
  FailingActor,
  PoolStats,
  RecentDeadLetter,
  RecentFailure,
  TreeQuery,
} from './stats.js';

/** How many entries a ranking has, and how many recent errors are kept. */
export const RANKED = 20;
export const RECENT = 50;
/** An id or an error's message can have any length, and each is stored and sent many times. */
const MAX_TEXT_LENGTH = 2000;

/** A thread does not know its own name. */
export type ActorSnapshot = Omit<ActorStats, 'thread'>;

/** What one thread has of one pool. */
export interface PoolPart extends Pick<PoolStats, 'size' | 'busy' | 'queued' | 'awaitingMs'> {
  /** The weighted sum of the recent samples' waiting times, and the sum of their weights. */
  readonly waitedMs: number;
  readonly weight: number;
}

export interface ThreadSnapshot extends Heap {
  readonly queued: number;
  readonly overflowBytes: number;
  readonly actorsByClass: ReadonlyMap<string, number>;
  /** The keys are the types' paths. */
  readonly entitiesByType: ReadonlyMap<string, number>;
  readonly mailboxes: readonly ActorSnapshot[];
  /** The pools that the thread has spawned. */
  readonly pools: readonly Pick<PoolStats, 'pool' | 'className' | 'router' | 'min' | 'max'>[];
  /** The keys are the pools' paths. */
  readonly poolParts: ReadonlyMap<string, PoolPart>;
  readonly taskThreads: ReturnType<PoolRegistry['readTaskThreads']>;
  readonly conversations: readonly Conversation[];
  readonly failing: readonly FailingActor[];
  readonly recentFailures: readonly RecentFailure[];
  readonly recentDeadLetters: readonly RecentDeadLetter[];
}

/** The actors on one thread that match a `TreeQuery`. */
export interface TreeMatches {
  /** At most one more than the query's limit. `position` orders the actors of all threads. */
  readonly actors: readonly { readonly position: number; readonly snapshot: ActorSnapshot }[];
  readonly total: number;
}

export interface StatsSource {
  snapshot(): Promise<ThreadSnapshot>;
  queryTree(query: TreeQuery): Promise<TreeMatches>;
}

/** Truncates by copying, since a slice would keep the whole text alive. */
export function truncate(text: string): string {
  return text.length <= MAX_TEXT_LENGTH ? text : `${Buffer.from(text.slice(0, MAX_TEXT_LENGTH))}…`;
}

export function highest<T>(items: readonly T[], count: number, score: (item: T) => number): T[] {
  return items.toSorted((a, b) => score(b) - score(a)).slice(0, count);
}
