import { AskTimeoutError, type Log, type Ref } from '@corecast/core';
import { type Cancel, Entities, messageOf, PersistenceError, type ThreadRuntime } from '@corecast/core/internal';
import {
  type Commit,
  compareDue,
  type DueMessage,
  type DuePosition,
  EARLIEST_POSITION,
  type Store,
} from '../store/store.js';
import { HANDLED, Receipt } from './receipt.js';
import { retryDelayMs, sleep } from './retry.js';
import { SendWindows } from './send-windows.js';
import type { StoreConnection } from './store-connection.js';

/** Most scans find one or two messages. The page size grows while pages come back full. */
const MIN_PAGE_SIZE = 8;
const MAX_PAGE_SIZE = 256;
/** How many messages a poll may read again, on average. An estimate, at one or two milliseconds. */
const REREADS_PER_POLL = 1000;

const MAX_ERROR_LENGTH = 2000;

type RecipientRef = Ref<Record<string, (receipt: Receipt) => unknown>>;

/**
 * Sends stored reminders and deliveries when they are due, and retries each until its recipient has removed it or it is parked.
 *
 * Scans continue from a cursor, so the cost of a message does not depend on how many others are waiting. Anything that
 * may put a message behind the cursor rewinds it: a commit or a postponement rewinds to the message's due time, and a
 * poll to before the previous poll. Another process's clock may be arbitrarily wrong, so some polls also rewind to the
 * very start. The more messages there are to read, the less often they do.
 */
export class OutboxRelay {
  readonly #connection: StoreConnection;
  readonly #runtime: ThreadRuntime;
  readonly #log: Log;
  readonly #unknownTypes: UnknownTypeReporter;
  readonly #windows = new SendWindows((skipped) => this.#rewind({ ...skipped, number: skipped.number - 1 }));
  /** All due messages up to this position have been offered to the send windows. */
  #cursor = EARLIEST_POSITION;
  /** A rewind is applied before the next read, since a read may be in progress. */
  #rewindTo: DuePosition | undefined;
  /** Messages that finish during a read may still be in its result, and must not be sent again. */
  readonly #finishedDuringRead = new Set<number>();
  #pageSize = MIN_PAGE_SIZE;
  #polledAt = -Infinity;
  /** The messages read since the cursor was at the start, less an allowance for each poll. */
  #readSinceStart = 0;
  #state: 'idle' | 'scanning' | 'scan-again' | 'stopped' = 'idle';
  #cancelTimer: Cancel | undefined;
  #failedScans = 0;

  constructor(connection: StoreConnection, runtime: ThreadRuntime, log: Log) {
    this.#connection = connection;
    this.#runtime = runtime;
    this.#log = log;
    this.#unknownTypes = new UnknownTypeReporter(runtime, log);
  }

  /** Scans from the start, because any message may have become due. */
  readonly rescan = (): void => {
    this.#rewind(EARLIEST_POSITION);
    this.#wake();
  };

  onCommitted(commits: readonly Commit[]): void {
    let due = Infinity;
    for (const { time, messages = [] } of commits) {
      for (const change of messages) due = Math.min(due, change.kind === 'add' ? change.message.due : time);
    }
    if (due === Infinity) return;
    this.#rewind({ due, number: 0 });
    this.#wake();
  }

  /** Called when the recipient starts to handle the message. */
  started(number: number): void {
    this.#windows.started(number, this.#runtime.clock.now());
    this.#sendReady();
  }

  stop(): void {
    this.#state = 'stopped';
    this.#cancelTimer?.();
  }

  #rewind(position: DuePosition): void {
    if (compareDue(position, this.#rewindTo ?? position) <= 0) this.#rewindTo = position;
  }

  readonly #wake = (): void => {
    if (this.#state === 'scanning') this.#state = 'scan-again';
    else if (this.#state === 'idle' && this.#isActive()) void this.#runScan();
  };

  /** Messages that remain at shutdown are sent after the next start. */
  #isActive(): boolean {
    return this.#state !== 'stopped' && !this.#runtime.table.timersOff;
  }

  async #runScan(): Promise<void> {
    this.#state = 'scanning';
    this.#cancelTimer?.();
    const waitMs = await this.#sendDue().catch((err) => {
      if (this.#failedScans === 0) this.#log.error({ err }, `Reminders and deliveries must wait. ${messageOf(err)}`);
      return retryDelayMs(this.#runtime, this.#failedScans++);
    });
    const state = this.#state as string;
    if (state === 'stopped') return;
    this.#state = 'idle';
    if (state === 'scan-again' || this.#rewindTo !== undefined) this.#wake();
    else this.#cancelTimer = this.#runtime.clock.after(waitMs, this.#wake);
  }

  /** Returns the delay until the next scan. */
  async #sendDue(): Promise<number> {
    const { clock, extensions, settings } = this.#runtime;
    this.#sendReady();
    this.#applyRewind();
    if (this.#windows.full) return this.#windows.waitMs;
    const limit = this.#pageSize;
    this.#finishedDuringRead.clear();
    const [messages, pollMs] = await this.#connection.use(async (store) => {
      if (store.shared && this.#pollIfDue()) await this.#unknownTypes.report(store);
      const due = await store.dueMessages(extensions.get(Entities).refs.typeNames, limit, this.#cursor);
      return [due, store.shared ? settings.persistence.pollMs : Infinity] as const;
    });
    this.#failedScans = 0;
    const now = clock.date();
    const due = messages.filter((message) => message.due <= now);
    for (const message of due)
      if (!this.#finishedDuringRead.has(message.number)) this.#windows.offer(message, clock.now());
    this.#cursor = due.at(-1) ?? this.#cursor;
    this.#readSinceStart += due.length;
    this.#sendReady();
    const more = due.length === limit;
    this.#pageSize = more ? Math.min(MAX_PAGE_SIZE, 4 * limit) : MIN_PAGE_SIZE;
    if (more) this.#wake();
    const untilPollMs = pollMs === Infinity ? pollMs : Math.max(0, this.#polledAt + pollMs - clock.now());
    return Math.min(untilPollMs, this.#windows.waitMs, (messages[due.length]?.due ?? Infinity) - now);
  }

  /**
   * If a poll is due, rewinds the cursor to pick up other processes' writes. Returns true if it rewound to the start.
   */
  #pollIfDue(): boolean {
    const { clock, settings } = this.#runtime;
    const sinceMs = clock.now() - this.#polledAt;
    if (sinceMs < settings.persistence.pollMs) return false;
    this.#polledAt = clock.now();
    this.#readSinceStart -= REREADS_PER_POLL;
    const fromStart = this.#readSinceStart <= 0 || sinceMs === Infinity;
    this.#rewind(fromStart ? EARLIEST_POSITION : { due: Math.floor(clock.date() - 2 * sinceMs), number: 0 });
    this.#applyRewind();
    return fromStart;
  }

  #applyRewind(): void {
    if (this.#rewindTo === EARLIEST_POSITION) this.#readSinceStart = 0;
    if (compareDue(this.#rewindTo ?? this.#cursor, this.#cursor) < 0) this.#cursor = this.#rewindTo!;
    this.#rewindTo = undefined;
  }

  #sendReady(): void {
    while (this.#isActive()) {
      const message = this.#windows.next(this.#runtime.clock.now());
      if (message === undefined) return;
      void this.#send(message);
    }
  }

  async #send(message: DueMessage): Promise<void> {
    const { number, type, id, method } = message;
    let retryAt: number | undefined;
    try {
      const recipient = this.#runtime.extensions.get(Entities).refs.named(type, id) as object as RecipientRef;
      const answer = await recipient.ask[method]!(new Receipt(number, method));
      if (answer !== HANDLED) throw new TypeError('Its class is not a persistent one');
    } catch (error) {
      if (!this.#runtime.table.timersOff) retryAt = await this.#postpone(message, error);
    }
    // The rewind and `finished` share a synchronous step, so the scan that follows does not skip the message as in
    // flight.
    if (retryAt !== undefined) this.#rewind({ due: retryAt, number: 0 });
    this.#windows.finished(message, this.#runtime.clock.now());
    this.#finishedDuringRead.add(number);
    this.#wake();
  }

  /** Schedules a retry, or parks the message. Returns the earliest due time that it may now have in the store. */
  async #postpone(message: DueMessage, err: unknown): Promise<number | undefined> {
    const { number, type, id, due, method } = message;
    const { clock, settings } = this.#runtime;
    const attempts = message.attempts + 1;
    const delayMs = Math.ceil(retryDelayMs(this.#runtime, message.attempts));
    // The recipient was waiting for the store, or busy with other messages.
    const wasNotTried = err instanceof AskTimeoutError && this.#windows.isInMailbox(number);
    const parks = attempts >= settings.persistence.parkAfter && !wasNotTried && !isStoreFailure(err);
    const fields = { type, id, method, number, attempts };
    const what = `${method}() for ${type} ${JSON.stringify(id)}`;
    if (!parks) this.#log.warn(fields, `${what} is tried again in ${delayMs} ms: ${messageOf(err)}`);
    const later = clock.date() + delayMs;
    try {
      const changed = await this.#connection.use((store) =>
        store.postpone(message, parks ? null : later, errorText(err)),
      );
      // A retry may have made the message due again during this attempt.
      if (!changed) return due;
      if (!parks) return later;
      const remedy = `It waits, with any messages behind it, for \`corecast retry ${number}\` or \`corecast drop ${number}\``;
      this.#log.error({ ...fields, err }, `${what} is parked after ${attempts} attempts: ${messageOf(err)}. ${remedy}`);
      return undefined;
    } catch {
      await sleep(clock, delayMs);
      return Math.min(due, later);
    }
  }
}

/** Such a failure says nothing about the message, and passes by itself. An entity's failure to start has it as a cause. */
function isStoreFailure(error: unknown): boolean {
  const code = withCauses(error).find((each) => each instanceof PersistenceError)?.code;
  return code === 'STORE_FAILED' || code === 'STORE_CONFLICT';
}

/** The messages of the error and its causes, as a text column can hold them. A wrapper often repeats its cause's. */
function errorText(error: unknown): string {
  const text = withCauses(error)
    .map(messageOf)
    .reduce((outer, cause) => (outer.includes(cause) ? outer : `${outer}: ${cause}`));
  return text.slice(0, MAX_ERROR_LENGTH).replaceAll('\0', ' ').toWellFormed();
}

function withCauses(error: unknown): unknown[] {
  const errors = new Set([error]);
  for (const each of errors) if (each instanceof Error && each.cause !== undefined) errors.add(each.cause);
  return [...errors];
}

/**
 * Poll intervals before a warning. The program may be about to register the class, or another process to send the
 * message.
 */
const GRACE_INTERVALS = 2;

/** Logs each type whose stored messages are overdue because this system knows no class for it. */
class UnknownTypeReporter {
  readonly #runtime: ThreadRuntime;
  readonly #log: Log;
  readonly #startedAt: number;
  readonly #reported = new Set<string>();

  constructor(runtime: ThreadRuntime, log: Log) {
    this.#runtime = runtime;
    this.#log = log;
    this.#startedAt = runtime.clock.now();
  }

  /** Reads every overdue message, so it runs only with the polls that rewind to the start. */
  async report(store: Store): Promise<void> {
    const { clock, extensions, settings } = this.#runtime;
    const { pollMs } = settings.persistence;
    if (clock.now() < this.#startedAt + GRACE_INTERVALS * pollMs) return;
    const overdueSince = Math.floor(clock.date() - GRACE_INTERVALS * pollMs);
    for (const type of await store.otherTypesDue(
      [...extensions.get(Entities).refs.typeNames, ...this.#reported],
      overdueSince,
    )) {
      this.#reported.add(type);
      this.#log.warn(
        { type },
        `Reminders or reliable messages for ${JSON.stringify(type)} are due, and this program knows no class with that ` +
          'typeName. They wait until it is named: await openJournal(system, { types: [...] })',
      );
    }
  }
}
