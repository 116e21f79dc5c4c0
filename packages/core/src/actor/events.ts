import type { Ref } from './ref.js';

/** A message that was not handled. */
export interface DeadLetter {
  readonly recipient: Ref;
  readonly method: string;
  readonly args: readonly unknown[];
  /**
   * `stopped`, `restarted`, `unknown-method`, `asker-gave-up`, `undecodable`, `mailbox-full`, `stash-full`, `expired`,
   * `rejected`, `no-routee` or `hop-limit`. Later releases may add more.
   */
  readonly reason: string;
}

export interface Failure {
  readonly actor: Ref;
  readonly error: unknown;
  /** The method that threw, unless the actor failed to start or lost its thread. */
  readonly method: string | undefined;
}

/** A bounded mailbox, or a pool's queue, has filled to 70%. */
export interface MailboxHighWater {
  readonly actor: Ref;
  readonly size: number;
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
  /** The handler that holds the thread; or, after an `await`, the handlers in progress. */
  readonly handlers: readonly Activity[];
}

export interface UncaughtError extends ThreadEvent {
  readonly error: unknown;
}

/** The built-in topics. A program can add its own to this interface, or use any other string untyped. */
export interface Topics {
  deadLetter: DeadLetter;
  failure: Failure;
  mailboxHighWater: MailboxHighWater;
  threadLost: ThreadLost;
  threadBlocked: ThreadBlocked;
  uncaughtError: UncaughtError;
}

export type EventOf<Topic> = Topic extends keyof Topics ? Topics[Topic] : unknown;

export interface EventStream {
  /** Returns the function that unsubscribes. An actor's subscriptions also end when it stops or restarts. */
  subscribe<Topic extends string>(topic: Topic, listener: (event: EventOf<Topic>) => unknown): () => void;
  /** Sends a copy of the value to the topic's subscribers on every thread. */
  publish<Topic extends string>(topic: Topic, value: EventOf<Topic>): void;
}
