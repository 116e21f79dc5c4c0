import { closeMoved } from '@corecast/wire';
import type { RuntimeContext } from '../actor/runtime-context.js';
import type { DeadLetter, Failure, MailboxHighWater } from '../api/events.js';
import { LOG_LEVELS, type Logger } from '../api/log.js';
import { inEmptyContext } from '../base/async-context.js';
import { currentContextValues, withContextValues } from '../base/context-values.js';
import { ActorInitError, messageOf, stoppedError } from '../base/errors.js';
import type { ActorRef } from '../messaging/actor-ref.js';
import { type Address, MAIN_SLOT } from '../protocol/address.js';
import type { LogLevel } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import { encodedIn } from '../protocol/extension-data.js';
import { READY } from '../protocol/method.js';
import type { DeadLetterReason, ReportedActor, Reporter } from '../protocol/reporter.js';
import type { EventBus } from './event-bus.js';
import { LogSummary } from './log-summary.js';

/**
 * Logs and publishes failures and dead letters. Log lines go to the main thread through the rings, so they outlive the
 * thread that wrote them. For the same reason, repeated lines are summarised on the main thread.
 */
export class ThreadReporter implements Reporter {
  readonly #runtime: RuntimeContext;
  readonly #events: EventBus;
  readonly #levels: readonly LogLevel[];
  readonly #logger: Logger | undefined;
  readonly #summary: LogSummary;
  readonly #loggerErrors: LogSummary;

  /** @param logger given on the main thread only */
  constructor(runtime: RuntimeContext, events: EventBus, lowestLevel: LogLevel | 'off', logger: Logger | undefined) {
    this.#runtime = runtime;
    this.#events = events;
    this.#levels = lowestLevel === 'off' ? [] : LOG_LEVELS.slice(LOG_LEVELS.indexOf(lowestLevel));
    this.#logger = logger;
    this.#summary = new LogSummary(runtime.clock, (level, fields, message) => this.#callLogger(level, fields, message));
    this.#loggerErrors = new LogSummary(runtime.clock, (_level, _fields, message) => process.emitWarning(message));
  }

  wants(level: LogLevel): boolean {
    return this.#levels.includes(level);
  }

  /** Writes one of corecast's own lines. Warnings and errors are summarised when they repeat. */
  log(level: LogLevel, fields: object, message: string): void {
    this.write(level, fields, message, level === 'warn' || level === 'error' ? kindOf(message) : undefined);
  }

  /** A line without a `summaryKind` is never summarised. */
  write(level: LogLevel, fields: object, message: string, summaryKind?: string): void {
    if (!this.wants(level)) return;
    if (this.#logger === undefined)
      this.#runtime.peers.control(
        MAIN_SLOT,
        { kind: 'log', level, message, summaryKind, contextValues: currentContextValues() },
        fields,
      );
    else if (summaryKind === undefined) this.#callLogger(level, fields, message);
    else this.#summary.log(level, fields, message, summaryKind);
  }

  /** Writes the counts of the lines that have been left out. */
  flush(): void {
    this.#summary.flush();
    this.#loggerErrors.flush();
  }

  failure({ address, metrics }: ReportedActor, error: unknown, method?: string): void {
    const actor = address.path;
    this.#runtime.instrumentation.failed(actor, metrics, method, error);
    const where = method === undefined ? '' : ` in ${method}()`;
    const failedToStart = method === undefined && error instanceof ActorInitError;
    const message = failedToStart ? error.message : `${actor} failed${where}: ${messageOf(error)}`;
    const fields = method === undefined ? { actor, err: error } : { actor, method, err: error };
    this.write('error', fields, message, `${metrics.className}${where}`);
    this.#events.announce('failure', { actor: this.#refTo(address), error, method } satisfies Failure);
  }

  highWater(address: Address, size: number, capacity: number): void {
    const actor = this.#refTo(address);
    this.#events.announce('mailboxHighWater', { actor, size, capacity } satisfies MailboxHighWater);
  }

  undeliverable(envelope: Envelope, cause: unknown): void {
    const { to, method, awaited } = envelope;
    const neverStarted = method === READY && cause instanceof ActorInitError;
    // An error costs a stack trace, and a tell has no use for one.
    this.deadLetter(envelope, 'stopped', neverStarted ? cause : awaited && stoppedError(to.path, method.name, cause));
  }

  deadLetter(envelope: Envelope, reason: DeadLetterReason, error?: unknown): void {
    if (envelope.status === 'dead') return;
    envelope.status = 'dead';
    // The event comes first, so that it has been published by the time the asker is rejected.
    if (envelope.self?.reportable ?? !envelope.method.isSystem) this.#publishDeadLetter(envelope, reason);
    // The handler that could not stash a message still has its arguments, and those of a message to self have not moved.
    if (reason !== 'stash-full' && envelope.self === undefined) closeArgs(envelope);
    envelope.reject(error);
  }

  rejection(envelope: Envelope, error: unknown): void {
    if (!envelope.isOneWay) return;
    const asError = error instanceof Error ? error : new Error(messageOf(error), { cause: error });
    this.#publishDeadLetter(envelope, 'rejected', asError);
  }

  #publishDeadLetter(envelope: Envelope, reason: DeadLetterReason, error?: Error): void {
    if (envelope.pendingArgs !== undefined) {
      void envelope.pendingArgs.then(() => this.#publishDeadLetter(envelope, reason, error));
      return;
    }
    const { table, settings, instrumentation } = this.#runtime;
    instrumentation.deadLetter(envelope, reason);
    const args = encodedIn(envelope.args)?.preview() ?? envelope.args;
    const [recipient, method] = [this.#refTo(envelope.to), envelope.method.name];

    const event: DeadLetter = { recipient, method, args, reason, ...(error && { error }) };
    this.#events.announce('deadLetter', event);
    const number = table.countDeadLetter(settings.logDeadLetters);
    if (number === 0) return;
    const last = number === settings.logDeadLetters ? '. No more are logged; see corecast.log-dead-letters' : '';
    const why = error === undefined ? reason : `${reason}: ${messageOf(error)}`;
    withContextValues(envelope.headers?.contextValues, () =>
      this.write(
        'info',
        { actor: recipient.path, method, reason },
        `Dead letter: ${method}() to ${recipient.path} (${why})${last}`,
        settings.logDeadLetters === Infinity ? `dead letter ${reason} ${method}` : undefined,
      ),
    );
  }

  #refTo(address: Address): ActorRef {
    return this.#runtime.refTo(this.#runtime.publicAddress(address));
  }

  #callLogger(level: LogLevel, fields: object, message: string): void {
    const logger = this.#logger!;
    try {
      const method = logger[level] ?? (level === 'trace' ? logger.debug : logger.error);
      // A logger may stamp the line from the program's own stores, which need not be those of the line's request.
      const contextValues = currentContextValues();
      inEmptyContext(() => withContextValues(contextValues, () => method.call(logger, fields, message)));
    } catch (error) {
      const warning = `corecast's logger threw on ${JSON.stringify(message)}: ${messageOf(error)}`;
      this.#loggerErrors.log('warn', {}, warning, '');
    }
  }
}

/** Strips a line of its paths, its numbers and the cause at its end. */
function kindOf(message: string): string {
  return message.split(/[:.] /, 1)[0]!.replace(/\/\S*|\d+/g, '');
}

function closeArgs(envelope: Envelope): void {
  if (envelope.pendingArgs === undefined) closeMoved(envelope.args);
  else void envelope.pendingArgs.then(() => closeMoved(envelope.args));
}
