/** What `system.stats()` gives. It is plain data, and survives JSON. Actors are named by path, and dates are as `Date.now()`. */
import type { Activity, ThreadEvent } from '../../api/events.js';

export interface Load {
  /** The share of its life that a thread was busy, from 0 to 1; for a dispatcher, the mean of its threads. */
  readonly utilization: number;
  readonly busyMs: number;
  readonly actors: number;
  /** How many messages have been handled. */
  readonly messages: number;
  /** How many messages wait in mailboxes, or are on their way from other threads. */
  readonly queued: number;
  /** The bytes that the thread has sent and that wait for room in a ring. */
  readonly overflowBytes: number;
  readonly heapBytes: number;
}

/** A dispatcher's child process. */
export interface ProcessStats {
  readonly pid: number;
  /** The memory that `max-memory` limits. It is 0 until the process has booted. */
  readonly residentBytes: number;
}

export interface ThreadStats extends ThreadEvent, Load, Partial<ProcessStats> {
  readonly heapLimitBytes: number;
  /** Set for a thread of `tasks()`. Its `dispatcher` is the name of its own, followed by `-tasks`. */
  readonly runsTasks?: true;
  /** The age of the figures for mailboxes, overflow and heap. It is 0 if the thread answered in time. */
  readonly ageMs: number;
  /** Set while the thread's event loop is blocked, as it has been for at least `ms`. */
  readonly blocked: { readonly ms: number; readonly handlers: readonly Activity[] } | undefined;
}

/** `busyMs` and `messages` include those of threads that have ended. */
export interface DispatcherStats extends Load {
  readonly dispatcher: string;
  readonly threads: number;
  readonly threadsLost: number;
  readonly threadsRecycled: number;
}

/** Estimated from samples, each of which represents the messages since the previous sample. */
export interface Histogram {
  readonly samples: number;
  readonly count: number;
  readonly sumMs: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  /** The buckets are cumulative: each counts all durations up to its bound. */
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
  /** The time from the send until the handler begins. */
  readonly waiting: Histogram;
  /** The time from the start of the handler until it has settled. */
  readonly handling: Histogram;
}

/** Estimated from samples, since the system's start. */
export interface MethodStats {
  readonly className: string;
  readonly method: string;
  readonly messages: number;
  /** How long it has kept threads busy. A handler counts until it returns or first awaits, and a task to its end. */
  readonly busyMs: number;
}

/** A pool, or the threads of one call of `tasks()`. */
export interface PoolStats {
  /** Its path. */
  readonly pool: string;
  /** The class of its routees. */
  readonly className: string;
  /** A router's name, or `tasks`. */
  readonly router: string;
  /** How many routees or threads it has now, and their bounds. */
  readonly size: number;
  readonly min: number;
  readonly max: number;
  /** How many of them have work. */
  readonly busy: number;
  /** The messages in its shared queue and in its routees' mailboxes. */
  readonly queued: number;
  /** The mean time from the send to the handler, of the latest samples. */
  readonly waitingMs: number;
  /** If every routee awaits, for how long all of them have. Otherwise 0. */
  readonly awaitingMs: number;
}

export interface ActorStats {
  readonly actor: string;
  readonly className: string;
  readonly thread: string;
  /** `starting`, `idle`, `busy`, `held`, `failed`, `restarting` or `stopping`. Later releases may add more. */
  readonly state: string;
  /** The method whose promise the actor is awaiting. */
  readonly handling: string | undefined;
  /** For how long it has been awaiting that promise, or 0. */
  readonly awaitingMs: number;
  /** Includes stashed messages and, for a pool, the messages in its shared queue. */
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
  /** The length of the chain of messages that led to these. Undefined without `context-propagation`. */
  readonly hops: number | undefined;
}

export interface FailingActor {
  readonly actor: string;
  readonly className: string;
  /** The number of failures within the last minute. */
  readonly failures: number;
  /** The number of restarts within the last minute. */
  readonly restarts: number;
  /** Whether the last failure was one of its start, and it has not begun another. */
  readonly failedToStart: boolean;
  /** Whether it has stopped since the last failure. */
  readonly stopped: boolean;
  /** The date and text of the last failure. */
  readonly at: number;
  readonly error: string;
}

export interface RecentFailure {
  readonly at: number;
  readonly actor: string;
  readonly className: string;
  readonly method: string | undefined;
  /** The error's name and message, with a further line for each cause. */
  readonly error: string;
}

export interface RecentDeadLetter {
  readonly at: number;
  readonly actor: string;
  readonly className: string;
  readonly method: string;
  readonly reason: string;
  /** Undefined without `context-propagation`. */
  readonly sender: string | undefined;
  /** How many equal dead letters this entry counts. `at` is the date of the last. */
  readonly count: number;
}

export interface LocalStats {
  readonly at: number;
  /** The main thread, then each worker that is running, and then the threads of tasks. */
  readonly threads: readonly ThreadStats[];
  readonly dispatchers: readonly DispatcherStats[];
  /** Sorted by name. */
  readonly classes: readonly ClassStats[];
  /** The busiest first. */
  readonly methods: readonly MethodStats[];
  /** Sorted by path. Of more than 256, those with the longest queues. */
  readonly pools: readonly PoolStats[];
  readonly traffic: readonly Traffic[];
  /** The 20 deepest mailboxes, the deepest first. */
  readonly mailboxes: readonly ActorStats[];
  /** The 20 busiest conversations, the busiest first. */
  readonly conversations: readonly Conversation[];
  /** The 20 actors that fail most, the worst first. */
  readonly failing: readonly FailingActor[];
  /** The last 50 of each, the newest first. */
  readonly recentFailures: readonly RecentFailure[];
  readonly recentDeadLetters: readonly RecentDeadLetter[];
}

/** Selects the children of the actor at a path, or the actors whose path or class contains a text, ignoring case. */
export type TreeQuery = ({ readonly parent: string } | { readonly search: string }) & {
  /** The `next` of the previous page. */
  readonly after?: number | undefined;
  readonly limit: number;
};

export interface TreePage {
  /** In the order of spawning, after a search's exact matches. `/user/entities` and each type below it are listed too, with the state `group`. */
  readonly actors: readonly ActorStats[];
  /** The number of actors on all pages. */
  readonly total: number;
  /** Undefined on the last page. */
  readonly next: number | undefined;
  /** The threads that did not answer, and whose actors are missing. */
  readonly silent: readonly string[];
}
