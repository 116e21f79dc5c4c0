import { Deferred } from '@corecast/wire';
import { type Address, MAIN_SLOT } from '../actor/address.js';
import { lastingAddress } from '../actor/entity-address.js';
import { type Envelope, isUnanswered } from '../actor/envelope.js';
import type { DeadLetter, Failure, MailboxHighWater } from '../actor/events.js';
import { LOG_LEVELS, type Logger } from '../actor/log.js';
import { isSystemMethod, READY } from '../actor/method.js';
import type { LogLevel } from '../actor/protocol.js';
import type { DeadLetterReason, Metered, Reports, Venue } from '../actor/venue.js';
import { inEmptyContext } from '../async-context.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import { ActorInitError, messageOf, stoppedError } from '../errors.js';
import type { Monitor } from '../observe/monitor.js';
import type { EventBus } from './event-bus.js';
import { LogSummary } from './log-summary.js';

interface ReporterVenue extends Venue {
  readonly table: ThreadTable;
  readonly events: EventBus;
  readonly monitor: Monitor;
}

/**
 * Logs and publishes. Records go to the main thread through the rings, so they outlive the thread that wrote them. For
 * the same reason it is the main thread that summarises those that repeat.
 */
export class Reporter implements Reports {
  readonly #venue: ReporterVenue;
  readonly #levels: readonly LogLevel[];
  readonly #logger: Logger | undefined;
  readonly #summary: LogSummary;
  readonly #loggerErrors: LogSummary;

  /** @param logger given on the main thread only */
  constructor(venue: ReporterVenue, lowestLevel: LogLevel | 'off', logger: Logger | undefined) {
    this.#venue = venue;
    this.#levels = lowestLevel === 'off' ? [] : LOG_LEVELS.slice(LOG_LEVELS.indexOf(lowestLevel));
    this.#logger = logger;
    this.#summary = new LogSummary(venue.clock, (level, fields, message) => this.#callLogger(level, fields, message));
    this.#loggerErrors = new LogSummary(venue.clock, (_level, _fields, message) => process.emitWarning(message));
  }

  wants(level: LogLevel): boolean {
    return this.#levels.includes(level);
  }

  /** For corecast's own lines. Warnings and errors are summarised when they repeat. */
  log(level: LogLevel, fields: object, message: string): void {
    this.write(level, fields, message, level === 'warn' || level === 'error' ? kindOf(message) : undefined);
  }

  /** @param summaryKind left out, the line is always written */
  write(level: LogLevel, fields: object, message: string, summaryKind?: string): void {
    if (!this.wants(level)) return;
    if (this.#logger === undefined)
      this.#venue.peers.note(MAIN_SLOT, { kind: 'log', level, message, summaryKind }, fields);
    else if (summaryKind === undefined) this.#callLogger(level, fields, message);
    else this.#summary.log(level, fields, message, summaryKind);
  }

  /** Writes the counts of the lines that have been left out. */
  flush(): void {
    this.#summary.flush();
    this.#loggerErrors.flush();
  }

  failure({ address, meter }: Metered, error: unknown, method?: string): void {
    const actor = address.path;
    this.#venue.monitor.failed(actor, meter, method, error);
    const where = method === undefined ? '' : ` in ${method}()`;
    const ownStart = method === undefined && error instanceof ActorInitError;
    const message = ownStart ? error.message : `${actor} failed${where}: ${messageOf(error)}`;
    const fields = method === undefined ? { actor, err: error } : { actor, method, err: error };
    this.write('error', fields, message, `${meter.className}${where}`);
    const ref = this.#venue.refTo(lastingAddress(address));
    this.#venue.events.announce('failure', { actor: ref, error, method } satisfies Failure);
  }

  highWater(address: Address, size: number, capacity: number): void {
    const actor = this.#venue.refTo(lastingAddress(address));
    this.#venue.events.announce('mailboxHighWater', { actor, size, capacity } satisfies MailboxHighWater);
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
    // First, so that an asker who hears of it finds the event published.
    const accounted = envelope.terms?.errand?.accounted ?? !isSystemMethod(envelope.method);
    if (accounted) {
      this.#venue.monitor.deadLetter(envelope, reason);
      this.#publishDeadLetter(envelope, envelope.args, reason);
    }
    envelope.reject(error);
  }

  rejection(envelope: Envelope, error: Error): void {
    if (!isUnanswered(envelope)) return;
    this.#venue.monitor.deadLetter(envelope, 'rejected');
    this.#publishDeadLetter(envelope, envelope.args, 'rejected', error);
  }

  #publishDeadLetter(envelope: Envelope, args: unknown[] | Deferred, reason: DeadLetterReason, error?: Error): void {
    const { events, queue, table, settings } = this.#venue;
    if (args instanceof Deferred) {
      queue.begin();
      void args.values
        .catch(() => [])
        .then((values) => this.#publishDeadLetter(envelope, values, reason))
        .finally(() => queue.end());
      return;
    }
    const [recipient, method] = [this.#venue.refTo(lastingAddress(envelope.to)), envelope.method.name];
    events.announce('deadLetter', { recipient, method, args, reason, ...(error && { error }) } satisfies DeadLetter);
    const number = table.countDeadLetter(settings.logDeadLetters);
    if (number === 0) return;
    const last = number === settings.logDeadLetters ? '. No more are logged; see corecast.log-dead-letters' : '';
    const why = error === undefined ? reason : `${reason}: ${messageOf(error)}`;
    this.write(
      'info',
      { actor: recipient.path, method, reason },
      `Dead letter: ${method}() to ${recipient.path} (${why})${last}`,
      settings.logDeadLetters === Infinity ? `dead letter ${reason} ${method}` : undefined,
    );
  }

  #callLogger(level: LogLevel, fields: object, message: string): void {
    const logger = this.#logger!;
    try {
      const method = logger[level] ?? (level === 'trace' ? logger.debug : logger.error);
      // A logger may stamp the line with the current request, which need not be the one that the line is about.
      inEmptyContext(() => method.call(logger, fields, message));
    } catch (error) {
      this.#loggerErrors.log(
        'warn',
        {},
        `corecast's logger threw on ${JSON.stringify(message)}: ${messageOf(error)}`,
        '',
      );
    }
  }
}

/** What is left of a line without its paths, its numbers and the cause at its end. */
function kindOf(message: string): string {
  return message.split(/[:.] /, 1)[0]!.replace(/\/\S*|\d+/g, '');
}
