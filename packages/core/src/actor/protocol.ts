/** Everything that one thread's actors say to another's, apart from messages and their answers. */
import type { Address, ThreadId } from './address.js';
import type { Blueprint } from './blueprint.js';
import type { RestartWait } from './default-backoff.js';
import type { Terms } from './envelope.js';
import type { FailureOrigin } from './failure-origin.js';
import type { Method } from './method.js';

/** To an actor. It acts on arrival, whatever the mailbox holds. An error travels beside it, as the payload. */
export type Signal =
  | { kind: 'stop' }
  | ({ kind: 'restart' } & RestartWait)
  | { kind: 'resume' }
  /** The parent will pass the actor's failure on once its own handler settles, which may be awaiting `ready`. */
  | { kind: 'escalated' }
  /** An ancestor has failed, or has recovered. */
  | { kind: 'hold'; held: boolean }
  /** The ancestor at `path` waits for this actor to stop, so this actor must not wait for it. */
  | { kind: 'bar'; path: string }
  /** The sending thread wants a `terminated` note. */
  | { kind: 'watch' };

/** To a thread. An error, an event or a log record's fields travel beside it, as the payload. */
export type Note =
  | { kind: 'terminated'; creator: ThreadId; serial: number }
  /** The answer to a watch that found no actor. It says nothing of a routee that has taken the address since. */
  | { kind: 'absent'; creator: ThreadId; serial: number }
  /** From the gateway: a watched actor of another member has stopped, or is lost with it. */
  | { kind: 'ended'; id: string }
  /** To the gateway: an event for the other members. */
  | { kind: 'broadcast'; topic: string }
  /** To the parent's thread. `restarts` counts the restart signals that the child has seen. */
  | { kind: 'failed'; creator: ThreadId; serial: number; restarts: number; origin?: FailureOrigin }
  /** To the parent's thread: another has stopped the child, which must not be built anew if its thread dies now. */
  | { kind: 'stopping'; creator: ThreadId; serial: number }
  /** To a creator: there is mail here for this actor, but no actor. It answers only if the actor is `gone`. */
  | { kind: 'locate'; serial: number }
  | { kind: 'gone'; creator: ThreadId; serial: number }
  | { kind: 'event'; topic: string }
  /** To main. Lines with a `summaryKind` are summarised when they repeat. */
  | { kind: 'log'; level: LogLevel; message: string; summaryKind: string | undefined }
  /** To main: the thread table asks for a thread to be started or ended. */
  | { kind: 'reconcile' };

export type LogLevel = 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal';

/** Wraps the error, since `undefined` can be thrown too. */
export interface Cause {
  readonly error: unknown;
}

/** An address has had an actor before. After a lost thread the new one starts as after a restart; a routee, afresh. */
export type Rebirth = Cause | 'afresh';

/** Takes a message on its way. */
export interface Route {
  /** @throws SerializationError, OverloadedError */
  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void;
  cancel(askId: number): void;
  /** Lets a stream send that many more items. */
  credit(askId: number, items: number): void;
}

/** Another thread, or this one. What one thread gives a peer arrives in the order given. */
export interface Peer extends Route {
  readonly slot: number;
  create(serial: number, blueprint: Blueprint, reborn?: Rebirth): void;
  signal(to: Address, signal: Signal, payload?: unknown): void;
  note(note: Note, payload?: unknown): void;
}

export interface Peers {
  /** For a slot with no thread, this thread: it finds no actor, and so makes the dead letter. */
  at(slot: number): Peer;
  /** Dropped if the slot has no thread. */
  note(slot: number, note: Note, payload?: unknown): void;
}
