/** Everything that threads say to each other, apart from messages and their replies. */
import type { ContextValues } from '../base/context-values.js';
import type { ThreadId } from './address.js';
import type { ExtensionData } from './extension-data.js';

/** Is sent to an actor, and acts on arrival whatever its mailbox holds. An error travels beside it, as the payload. */
export type Signal =
  | { kind: 'stop' }
  | ({ kind: 'restart' } & RestartDelay)
  /** The parent has decided that the failed instance goes on. */
  | { kind: 'resume' }
  /** The parent has escalated the failure. `ready` is rejected now, since the parent may be awaiting it. */
  | { kind: 'escalated' }
  /** An ancestor has failed, so the actor takes no messages; or the ancestor has recovered. */
  | { kind: 'suspend'; suspended: boolean }
  /** The ancestor at `path` waits for this actor to stop, so an ask to it would deadlock. */
  | { kind: 'ancestorStopping'; path: string }
  /** The sending thread wants a `terminated` control message. */
  | { kind: 'watch' };

/** Is sent to a thread. An error, an event or a log record's fields travel beside it, as the payload. */
export type ControlMessage =
  /** To the parent's thread. `restarts` counts the restart signals that the child has seen. */
  | { kind: 'failed'; creator: ThreadId; serial: number; restarts: number; origin?: FailureOrigin | undefined }
  /** To the parent's thread: someone else has stopped the child, so it must not be recreated if its thread dies now. */
  | { kind: 'stopping'; creator: ThreadId; serial: number }
  | { kind: 'terminated'; creator: ThreadId; serial: number }
  /** To the parent's thread: the actor's thread is being recycled, and the next one needs it created. */
  | { kind: 'moved'; creator: ThreadId; serial: number }
  /** The answer to a watch that found no actor. It says nothing of an actor that has reused the address since. */
  | { kind: 'absent'; creator: ThreadId; serial: number }
  /** To a creator: messages have arrived for this actor, but the actor has not. The only answer is `gone`. */
  | { kind: 'locate'; serial: number }
  | { kind: 'gone'; creator: ThreadId; serial: number }
  | { kind: 'event'; topic: string }
  /** To the main thread. Lines with a `summaryKind` are summarised when they repeat. */
  | {
      kind: 'log';
      level: LogLevel;
      message: string;
      summaryKind: string | undefined;
      contextValues: ContextValues | undefined;
    }
  /** To the main thread: the thread table asks for a thread to be started or ended. */
  | { kind: 'reconcile' }
  | ({ kind: 'extension' } & ExtensionData);

export type LogLevel = 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal';

/** Wraps an error, since `undefined` can be thrown too. */
export interface Cause {
  readonly error: unknown;
}

/**
 * Why an actor is created at an address that has had one before. With a cause, its thread was lost and it starts as
 * after a restart. A `replacement` starts as a new actor.
 */
export type RecreateCause = Cause | 'replacement';

/** The time between the end of one instance and the start of the next. */
export interface RestartDelay {
  readonly delayMs: number;
  /** In place of `delayMs`: a delay that ends when a message arrives, and so holds up no caller. */
  readonly untilMessageMs?: number;
}

/**
 * What brought a failure about.
 *
 * - `start`: the instance could not start.
 * - `self`: work that follows from the start has failed.
 * - `self-after-success`: likewise, but a caller's message or the failing method has succeeded since the last failure.
 * - `unknown`: a caller's message, with none waiting before the start. It may be another actor's answer to that start.
 * - `caller`: any other message.
 */
export const FAILURE_ORIGINS = ['start', 'self', 'self-after-success', 'unknown', 'caller'] as const;
export type FailureOrigin = (typeof FAILURE_ORIGINS)[number];
