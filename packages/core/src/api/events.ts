import type { Ref } from './ref.js';
import type { Sendable } from './sendable.js';

/** A message that was not handled, or whose `Rejection` had nobody to go to. */
export interface DeadLetter {
  readonly recipient: Ref;
  readonly method: string;
  readonly args: readonly unknown[];
  /**
   * `stopped`, `restarted`, `unknown-method`, `asker-gave-up`, `undecodable`, `mailbox-full`, `stash-full`, `expired`,
   * `rejected`, `no-routee`, `hop-limit`, `member-lost` or `no-host`. Later releases may add more.
   */
  readonly reason: string;
  /** What the handler threw, if the reason is `rejected`. A thrown value that is no error is its `cause`. */
  readonly error?: Error;
}

export interface Failure {
  readonly actor: Ref;
  readonly error: unknown;
  /** The method that threw, unless the actor failed to start or lost its thread. */
  readonly method: string | undefined;
}

/** A mailbox or a pool's queue has filled to 70% of its capacity; or its memory is large, and has doubled. */
export interface MailboxHighWater {
  readonly actor: Ref;
  readonly size: number;
  /** Infinity if the event is about memory. */
  readonly capacity: number;
}

export interface ThreadEvent {
  /** Such as `default-dispatcher-2`. */
  readonly thread: string;
  readonly dispatcher: string;
}

/** A method or hook that a thread was running. */
export interface Activity {
  readonly actor: string;
  readonly method: string;
}

export interface ThreadLost extends ThreadEvent {
  readonly reason: 'exit' | 'error' | 'out-of-memory' | 'watchdog' | 'failed-to-start';
  /** The `ThreadLostError` that asks and supervisors were given. */
  readonly error: Error;
  /** The handler that was running; or, if none was, those that were awaiting. */
  readonly handlers: readonly Activity[];
}

export interface ThreadBlocked extends ThreadEvent {
  readonly blockedMs: number;
  /** The handler that blocks the thread; or, after an `await`, the handlers in progress. */
  readonly handlers: readonly Activity[];
}

export interface UncaughtError extends ThreadEvent {
  readonly error: unknown;
}

/** A system that is in a cluster. */
export interface Member {
  readonly name: string;
  /** It gets a new one each time that it joins. */
  readonly id: string;
  /** Whether it is handing its entities over, or has. */
  readonly leaving: boolean;
  /** The names of the actor classes that it can host. */
  readonly types: readonly string[];
}

/** The built-in topics. A program can add its own to this interface, or use any other string untyped. */
export interface Topics {
  deadLetter: DeadLetter;
  failure: Failure;
  mailboxHighWater: MailboxHighWater;
  memberJoined: Member;
  memberLeft: Member;
  memberLost: Member;
  threadLost: ThreadLost;
  threadBlocked: ThreadBlocked;
  uncaughtError: UncaughtError;
}

const BUILT_IN_TOPICS: Record<keyof Topics, true> = {
  deadLetter: true,
  failure: true,
  mailboxHighWater: true,
  memberJoined: true,
  memberLeft: true,
  memberLost: true,
  threadLost: true,
  threadBlocked: true,
  uncaughtError: true,
};

/** Whether the topic is one of corecast's, whose events are not sent to other members of a cluster. */
export function isOwnTopic(topic: string): boolean {
  return Object.hasOwn(BUILT_IN_TOPICS, topic) || isInternalTopic(topic);
}

/** Whether corecast uses the topic internally. Its events are never dropped. */
export function isInternalTopic(topic: string): boolean {
  return topic.startsWith('corecast.');
}

export type EventOf<Topic> = Topic extends keyof Topics ? Topics[Topic] : unknown;

export interface EventStream {
  /** Returns the function that unsubscribes. An actor's subscriptions also end when it stops or restarts. */
  subscribe<Topic extends string>(topic: Topic, listener: (event: EventOf<Topic>) => unknown): () => void;
  /** Sends a copy of the value to the topic's subscribers on every thread. */
  publish<Topic extends string, Value extends EventOf<Topic>>(topic: Topic, value: Value & Sendable<Value>): void;
}
