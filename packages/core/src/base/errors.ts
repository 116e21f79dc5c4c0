import { ConfigError } from '@corecast/hocon';
import type { Class } from '@corecast/wire';
import { shareClass } from './copies.js';

/** The base of corecast's errors. Messages may be reworded; `code` never changes. */
export class CorecastError extends Error {
  override name = 'CorecastError';
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export interface RejectionOptions<Details> extends ErrorOptions {
  code?: string;
  details?: Details;
}

/** V8's own value of `Error.stackTraceLimit`. */
const DEFAULT_STACK_FRAMES = 10;

/**
 * A business answer such as "insufficient funds". It rejects the ask, and the actor has not failed. Its stack names only
 * the line that made it, unless the program has changed `Error.stackTraceLimit`.
 */
export class Rejection<Details = unknown> extends CorecastError {
  declare readonly details: Details | undefined;

  constructor(message: string, options: RejectionOptions<Details> = {}) {
    // The other frames are mostly corecast's, and to capture and print them takes as long as thirty asks.
    const shortens = Error.stackTraceLimit === DEFAULT_STACK_FRAMES && Reflect.set(Error, 'stackTraceLimit', 1);
    try {
      super(options.code ?? 'REJECTED', message, options);
    } finally {
      if (shortens) Error.stackTraceLimit = DEFAULT_STACK_FRAMES;
    }
    this.name = 'Rejection';
    this.details = options.details;
  }
}

/** An error whose code is declared by its class. */
abstract class FixedCodeError extends CorecastError {
  constructor(message: string, options?: ErrorOptions) {
    super('', message, options);
  }
}

export class AskTimeoutError extends FixedCodeError {
  override name = 'AskTimeoutError';
  override readonly code: string = 'ASK_TIMEOUT';
}

/** The actor, or its whole system, has stopped. If a failure stopped it, that is the `cause`. */
export class ActorStoppedError extends FixedCodeError {
  override name = 'ActorStoppedError';
  override readonly code: string = 'ACTOR_STOPPED';
}

/** The actor could not be loaded, constructed or started. What went wrong is the `cause`. */
export class ActorInitError extends FixedCodeError {
  override name = 'ActorInitError';
  override readonly code: string = 'ACTOR_INIT';
}

/** How a thread or a dispatcher's child process ended, as far as that is known. */
export interface ExitStatus {
  readonly exitCode?: number;
  readonly signal?: NodeJS.Signals;
}

/** The actor's thread died. A message that was on its way may or may not have been handled. */
export class ThreadLostError extends FixedCodeError implements ExitStatus {
  /** The code that the thread or its process exited with, or the signal that ended the process. */
  declare readonly exitCode?: number;
  declare readonly signal?: NodeJS.Signals;
  override name = 'ThreadLostError';
  override readonly code: string = 'THREAD_LOST';

  constructor(message: string, options: ErrorOptions & ExitStatus = {}) {
    super(message, options);
    if (options.exitCode !== undefined) this.exitCode = options.exitCode;
    if (options.signal !== undefined) this.signal = options.signal;
  }
}

/** The actor's member of the cluster has left or is lost. To a supervisor that is as if its thread had died. */
export class MemberLostError extends ThreadLostError {
  override name = 'MemberLostError';
  override readonly code = 'MEMBER_LOST';
}

/** A mailbox, a stash or a pool's queue had no room for the message. */
export class MailboxFullError extends FixedCodeError {
  override name = 'MailboxFullError';
  override readonly code: string = 'MAILBOX_FULL';
}

/** A configured limit, on threads or on unsent messages, has been reached. */
export class OverloadedError extends FixedCodeError {
  override name = 'OverloadedError';
  override readonly code: string = 'OVERLOADED';
}

/** A value cannot travel between actors. */
export class SerializationError extends FixedCodeError {
  override name = 'SerializationError';
  override readonly code: string = 'SERIALIZATION';
}

/**
 * The store could not do what a persistent actor asked. Its `code` is one of
 * - `STORE_FAILED`: it could not be reached, read or written. A write may or may not have been stored
 * - `STORE_CONFLICT`: another writer has changed the same actor's state, and nothing was stored
 * - `STORE_UNREADABLE`: what is stored cannot be decoded, or comes from a newer program
 * - `STORE_BAD_SQL`: it refused a statement of the program's own
 */
export class PersistenceError extends CorecastError {
  override name = 'PersistenceError';
}

/** The classes that every thread has without loading a module. */
export const OWN_CLASSES = new Map<string, Class>(
  Object.entries({
    ActorInitError,
    ActorStoppedError,
    AskTimeoutError,
    ConfigError,
    CorecastError,
    MailboxFullError,
    MemberLostError,
    OverloadedError,
    PersistenceError,
    Rejection,
    SerializationError,
    ThreadLostError,
  }),
);
for (const [key, type] of OWN_CLASSES) shareClass(type, key);

/** What a thrown value says, for use in another error's message. Anything can be thrown, so this never throws. */
export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown);
  } catch {
    return 'a value that cannot be printed';
  }
}

/** The code depends on whether `import()` has been compiled to `require`, as it is for Jest. */
export function isMissingModule(error: unknown): boolean {
  return /^(ERR_)?MODULE_NOT_FOUND$/.test((error as NodeJS.ErrnoException).code ?? '');
}

export function stoppedError(path: string, method: string, cause: unknown): ActorStoppedError {
  const what = `${path} has stopped, and cannot answer ${method}()`;
  if (cause === undefined) return new ActorStoppedError(what);
  return new ActorStoppedError(`${what}: ${messageOf(cause)}`, { cause });
}

export function startFailure(path: string, cause: unknown): ActorInitError {
  return new ActorInitError(`${path} could not start: ${messageOf(cause)}`, { cause });
}

export function decodeFailure(what: string, cause: unknown): SerializationError {
  return new SerializationError(`${what} could not be decoded: ${messageOf(cause)}`, { cause });
}

export function backlogError(path: string, limitBytes: number): OverloadedError {
  return new OverloadedError(
    `Cannot send to ${path}: this thread holds over ${limitBytes} bytes that other threads have yet to take. ` +
      'Send with push, or raise corecast.wire.overflow-limit',
  );
}
