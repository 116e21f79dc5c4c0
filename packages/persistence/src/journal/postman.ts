import type { Log, Ref } from '@corecast/core';
import { type Backstage, type Cancel, messageOf } from '@corecast/core/seams';
import { BEFORE_ALL, type Commit, compareDue, type DueMessage, type DuePosition } from '../store/store.js';
import { retryDelayMs, sleep } from '../waiting.js';
import type { Gateway } from './gateway.js';
import { Receipt, SETTLED } from './receipt.js';
import { SendWindows } from './send-windows.js';
import { UnknownTypes } from './unknown-types.js';

/** Most looks find a message or two. The page grows while there are more. */
const FIRST_PAGE = 8;
const MAX_PAGE = 256;
/** How many messages a poll may read again, on average. A guess, at a millisecond or two. */
const REREAD_PER_POLL = 1000;

type Recipient = Ref<Record<string, (receipt: Receipt) => unknown>>;

/**
 * Sends out stored reminders and deliveries when they are due, until their recipients have removed them.
 *
 * It reads on from a cursor, so that a message costs the same however many others are waiting. Whatever may put a message
 * behind the cursor moves that back: a commit or a postponement to its own time, and a poll to before the last poll. Since
 * another process may have any clock, polls also begin from the very start, the more rarely the more there is to read.
 */
export class Postman {
  readonly #gateway: Gateway;
  readonly #backstage: Backstage;
  readonly #log: Log;
  readonly #unknownTypes: UnknownTypes;
  readonly #windows = new SendWindows((skipped) => this.#rewind({ ...skipped, number: skipped.number - 1 }));
  /** All due messages up to here have been offered to the windows. */
  #cursor = BEFORE_ALL;
  /** For the next read, since one may be under way. */
  #rewindTo: DuePosition | undefined;
  /** Those that end during a read may still be in its result. */
  readonly #endedDuringRead = new Set<number>();
  #page = FIRST_PAGE;
  #polledAt = -Infinity;
  /** The messages read since the cursor was at the start, less an allowance for each poll. */
  #readSinceStart = 0;
  #state: 'waiting' | 'looking' | 'to-look-again' | 'stopped' = 'waiting';
  #cancelWait: Cancel | undefined;
  #failedLooks = 0;

  constructor(gateway: Gateway, backstage: Backstage, log: Log) {
    this.#gateway = gateway;
    this.#backstage = backstage;
    this.#log = log;
    this.#unknownTypes = new UnknownTypes(backstage, log);
  }

  /** Anything may have become due. */
  readonly look = (): void => {
    this.#rewind(BEFORE_ALL);
    this.#wake();
  };

  committed(commits: readonly Commit[]): void {
    let due = Infinity;
    for (const { time, messages = [] } of commits) {
      for (const change of messages) due = Math.min(due, change.kind === 'post' ? change.message.due : time);
    }
    if (due === Infinity) return;
    this.#rewind({ due, number: 0 });
    this.#wake();
  }

  /** The message's handler begins. */
  taken(number: number): void {
    this.#windows.taken(number, this.#backstage.clock.now());
    this.#sendReady();
  }

  stop(): void {
    this.#state = 'stopped';
    this.#cancelWait?.();
  }

  #rewind(position: DuePosition): void {
    if (compareDue(position, this.#rewindTo ?? position) <= 0) this.#rewindTo = position;
  }

  readonly #wake = (): void => {
    if (this.#state === 'looking') this.#state = 'to-look-again';
    else if (this.#state === 'waiting' && this.#sends) void this.#look();
  };

  /** What is left at a shutdown goes out after the next start. */
  get #sends(): boolean {
    return this.#state !== 'stopped' && !this.#backstage.timersOff;
  }

  async #look(): Promise<void> {
    this.#state = 'looking';
    this.#cancelWait?.();
    const waitMs = await this.#sendDue().catch((err) => {
      if (this.#failedLooks === 0) this.#log.error({ err }, `Reminders and deliveries must wait. ${messageOf(err)}`);
      return retryDelayMs(this.#backstage, this.#failedLooks++);
    });
    const state = this.#state as string;
    if (state === 'stopped') return;
    this.#state = 'waiting';
    if (state === 'to-look-again' || this.#rewindTo !== undefined) this.#wake();
    else this.#cancelWait = this.#backstage.clock.after(waitMs, this.#wake);
  }

  /** Returns the time until the next look. */
  async #sendDue(): Promise<number> {
    const { clock, entities, settings } = this.#backstage;
    this.#sendReady();
    this.#applyRewind();
    if (this.#windows.full) return this.#windows.waitMs;
    const limit = this.#page;
    this.#endedDuringRead.clear();
    const [messages, pollMs] = await this.#gateway.use(async (store) => {
      if (store.shared && this.#poll()) await this.#unknownTypes.report(store);
      const due = await store.dueMessages(entities.refs.typeNames, limit, this.#cursor);
      return [due, store.shared ? settings.persistence.pollMs : Infinity] as const;
    });
    this.#failedLooks = 0;
    const now = clock.date();
    const due = messages.filter((message) => message.due <= now);
    for (const message of due)
      if (!this.#endedDuringRead.has(message.number)) this.#windows.offer(message, clock.now());
    this.#cursor = due.at(-1) ?? this.#cursor;
    this.#readSinceStart += due.length;
    this.#sendReady();
    const more = due.length === limit;
    this.#page = more ? Math.min(MAX_PAGE, 4 * limit) : FIRST_PAGE;
    if (more) this.#wake();
    const untilPollMs = pollMs === Infinity ? pollMs : Math.max(0, this.#polledAt + pollMs - clock.now());
    return Math.min(untilPollMs, this.#windows.waitMs, (messages[due.length]?.due ?? Infinity) - now);
  }

  /** If a poll is due, moves the cursor back for what other processes have written. True if that is to the start. */
  #poll(): boolean {
    const { clock, settings } = this.#backstage;
    const sinceMs = clock.now() - this.#polledAt;
    if (sinceMs < settings.persistence.pollMs) return false;
    this.#polledAt = clock.now();
    this.#readSinceStart -= REREAD_PER_POLL;
    const fromStart = this.#readSinceStart <= 0 || sinceMs === Infinity;
    this.#rewind(fromStart ? BEFORE_ALL : { due: Math.floor(clock.date() - 2 * sinceMs), number: 0 });
    this.#applyRewind();
    return fromStart;
  }

  #applyRewind(): void {
    if (this.#rewindTo === BEFORE_ALL) this.#readSinceStart = 0;
    if (compareDue(this.#rewindTo ?? this.#cursor, this.#cursor) < 0) this.#cursor = this.#rewindTo!;
    this.#rewindTo = undefined;
  }

  #sendReady(): void {
    while (this.#sends) {
      const message = this.#windows.next(this.#backstage.clock.now());
      if (message === undefined) return;
      void this.#send(message);
    }
  }

  async #send(message: DueMessage): Promise<void> {
    const { number, type, id, method } = message;
    let dueAgain: number | undefined;
    try {
      const recipient = this.#backstage.entities.refs.named(type, id) as object as Recipient;
      const answer = await recipient.ask[method]!(new Receipt(number, method));
      if (answer !== SETTLED) throw new TypeError('Its class is not a persistent one');
    } catch (error) {
      if (!this.#backstage.timersOff) dueAgain = await this.#postpone(message, error);
    }
    // In one step with its end, so that the read which this causes does not pass over it.
    if (dueAgain !== undefined) this.#rewind({ due: dueAgain, number: 0 });
    this.#windows.ended(message, this.#backstage.clock.now());
    this.#endedDuringRead.add(number);
    this.#wake();
  }

  /** Returns the earliest time that the store may now have for it. */
  async #postpone({ number, type, id, due, method, attempts }: DueMessage, err: unknown): Promise<number> {
    const { clock } = this.#backstage;
    const delayMs = Math.ceil(retryDelayMs(this.#backstage, attempts));
    const what = `${method}() for ${type} ${JSON.stringify(id)} is tried again in ${delayMs} ms: ${messageOf(err)}`;
    this.#log.warn({ type, id, method, attempts: attempts + 1 }, what);
    const later = clock.date() + delayMs;
    try {
      await this.#gateway.use((store) => store.postpone(number, later));
      return later;
    } catch {
      await sleep(clock, delayMs);
      return Math.min(due, later);
    }
  }
}
