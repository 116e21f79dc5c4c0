/** What `system.stats()` gives. It is plain data, and survives JSON. Actors are named by path, and dates are as `Date.now()`. */
import type { Activity, ThreadEvent } from '../actor/events.js';

export interface Load {
  /** The share of its life that a thread was busy, from 0 to 1; for a dispatcher, the mean of its threads. */
  readonly utilization: number;
  readonly busyMs: number;
  readonly actors: number;
  /** How many messages have been handled. */
  readonly messages: number;
  /** How many wait: in mailboxes, or on their way from other threads. */
  readonly queued: number;
  /** What is sent from the thread, and held outside the rings until the receiver takes it. */
  readonly overflowBytes: number;
  readonly heapBytes: number;
}

export interface ThreadStats extends ThreadEvent, Load {
  readonly heapLimitBytes: number;
  /** How old the thread's own account of its mailboxes, overflow and heap is. It is 0 if the thread answered in time. */
  readonly ageMs: number;
  /** Set while one piece of code holds the thread, as it has for `ms` at least. */
  readonly blocked: { readonly ms: number; readonly handlers: readonly Activity[] } | undefined;
}

/** `busyMs` and `messages` include those of threads that have ended. */
export interface DispatcherStats extends Load {
  readonly dispatcher: string;
  readonly threads: number;
  readonly threadsLost: number;
}

/** Estimated from samples, each of which stands for the messages since the one before. */
export interface Histogram {
  readonly samples: number;
  readonly count: number;
  readonly sumMs: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  /** Each counts the times up to its bound, and so includes those before it. */
  readonly buckets: readonly { readonly upToMs: number; readonly count: number }[];
}

/** All but `actors` count from the system's start. */
export interface ClassStats {
  readonly className: string;
  readonly actors: number;
  readonly messages: number;
  readonly failures: number;
  readonly restarts: number;
  readonly deadLetters: number;
  /** From the send until the handler begins. */
  readonly waiting: Histogram;
  /** From then until it has settled. */
  readonly handling: Histogram;
}

export interface ActorStats {
  readonly actor: string;
  readonly className: string;
  readonly thread: string;
  /** `starting`, `idle`, `busy`, `held`, `failed`, `restarting` or `stopping`. Later releases may add more. */
  readonly state: string;
  /** The method whose promise it awaits. */
  readonly handling: string | undefined;
  /** Stashed messages count too, and for a pool those in its queue. */
  readonly queued: number;
  /** Undefined if the mailbox is unbounded. */
  readonly capacity: number | undefined;
  readonly children: number;
}

/** The messages from one thread to another, since the younger of them started. Replies do not count. */
export interface Traffic {
  readonly from: string;
  readonly to: string;
  readonly messages: number;
}

/** One sender's messages to one method of one actor, over the last few seconds. Estimated from samples. */
export interface Conversation {
  /** Undefined if no actor sent them; or, without `context-propagation`, if one did so after an `await`. */
  readonly sender: string | undefined;
  readonly actor: string;
  readonly method: string;
  readonly perSecond: number;
  /** How long the chain of messages has grown that led to them. Undefined without `context-propagation`. */
  readonly hops: number | undefined;
}

export interface FailingActor {
  readonly actor: string;
  readonly className: string;
  /** Within the last minute. */
  readonly failures: number;
  /** The last one's date and text. */
  readonly at: number;
  readonly error: string;
}

export interface RecentFailure {
  readonly at: number;
  readonly actor: string;
  readonly className: string;
  readonly method: string | undefined;
  /** Its name and message. */
  readonly error: string;
}

export interface RecentDeadLetter {
  readonly at: number;
  readonly actor: string;
  readonly className: string;
  readonly method: string;
  readonly reason: string;
  /** Known with `context-propagation`. */
  readonly sender: string | undefined;
  /** How many alike this stands for, the last of them `at`. */
  readonly count: number;
}

export interface SystemStats {
  readonly at: number;
  /** The main thread, and then each worker that is running. */
  readonly threads: readonly ThreadStats[];
  readonly dispatchers: readonly DispatcherStats[];
  /** By name. */
  readonly classes: readonly ClassStats[];
  readonly traffic: readonly Traffic[];
  /** The 20 deepest, the deepest first. */
  readonly mailboxes: readonly ActorStats[];
  /** The 20 busiest, the busiest first. */
  readonly conversations: readonly Conversation[];
  /** The 20 that fail most, the worst first. */
  readonly failing: readonly FailingActor[];
  /** The last 50 of each, the newest first. */
  readonly recentFailures: readonly RecentFailure[];
  readonly recentDeadLetters: readonly RecentDeadLetter[];
}

/** The children of the actor at a path; or the actors whose path or class holds a text, in any case. */
export type TreeQuery = ({ readonly parent: string } | { readonly search: string }) & {
  /** The `next` of the page before. */
  readonly after?: number | undefined;
  readonly limit: number;
};

export interface TreePage {
  /** In the order of spawning. `/user/entities` and each type below it are listed too, with the state `group`. */
  readonly actors: readonly ActorStats[];
  /** Over all pages. */
  readonly total: number;
  /** Undefined on the last page. */
  readonly next: number | undefined;
  /** The threads that did not answer, and whose actors are missing. */
  readonly silent: readonly string[];
}
