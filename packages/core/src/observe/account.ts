/** What a thread says of itself when the main thread asks. */
import type { ActorStats, Conversation, FailingActor, RecentDeadLetter, RecentFailure, TreeQuery } from './stats.js';

/** How many entries a ranking has, and how many events are remembered. */
export const RANKED = 20;
export const RECENT = 50;

export interface Heap {
  readonly heapBytes: number;
  readonly heapLimitBytes: number;
  /** Undefined on a simulated thread. */
  readonly capacity?: {
    /** The limit on what lives long, such as a backlog. */
    readonly oldGenerationBytes: number;
    /** The part of `heapBytes` that is in the young generation. */
    readonly youngBytes: number;
    /** In use outside the heap, as by Buffers. */
    readonly externalBytes: number;
    /** What the machine or the container has beyond the memory of this process. */
    readonly spareProcessBytes: number;
  };
}

/** A thread does not know its own name. */
export type Portrait = Omit<ActorStats, 'thread'>;

export interface Account extends Heap {
  readonly queued: number;
  readonly overflowBytes: number;
  readonly actorsByClass: ReadonlyMap<string, number>;
  /** By the type's path. */
  readonly entitiesByType: ReadonlyMap<string, number>;
  readonly mailboxes: readonly Portrait[];
  readonly conversations: readonly Conversation[];
  readonly failing: readonly FailingActor[];
  readonly recentFailures: readonly RecentFailure[];
  readonly recentDeadLetters: readonly RecentDeadLetter[];
}

/** One thread's share of a page of the tree. */
export interface Branch {
  /** One more than the query's limit, if there are. Each has its place in the order of the whole tree. */
  readonly found: readonly { readonly place: number; readonly portrait: Portrait }[];
  readonly total: number;
}

export interface Surveyed {
  account(): Promise<Account>;
  branch(query: TreeQuery): Promise<Branch>;
}

export function highest<T>(items: readonly T[], count: number, score: (item: T) => number): T[] {
  return items.toSorted((a, b) => score(b) - score(a)).slice(0, count);
}

/** Keeps the highest of many items, in little memory. */
export class Ranking<T> {
  readonly #count: number;
  #entries: (readonly [score: number, item: T])[] = [];
  #floor = -Infinity;

  constructor(count: number) {
    this.#count = count;
  }

  get entries(): (readonly [score: number, item: T])[] {
    return highest(this.#entries, this.#count, ([score]) => score);
  }

  offer(score: number, item: T): void {
    if (score <= this.#floor || this.#entries.push([score, item]) < 2 * this.#count) return;
    this.#entries = this.entries;
    this.#floor = this.#entries.at(-1)![0];
  }
}
