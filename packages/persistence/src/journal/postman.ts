import type { Log, Ref } from '@corecast/core';
import { type Backstage, type Cancel, messageOf } from '@corecast/core/seams';
import type { DueMessage } from '../store/store.js';
import { retryDelayMs, sleep } from '../waiting.js';
import type { Gateway } from './gateway.js';
import { Receipt, SETTLED } from './receipt.js';

/** A guess: enough to fill a group of commits, and few enough that a backlog does not wake all its entities at once. */
const MAX_FRESH = 256;
/** After this long without an answer a message no longer counts, so that stuck recipients do not hold up the rest. A guess. */
const FRESH_MS = 1000;

type Recipient = Ref<Record<string, (receipt: Receipt) => unknown>>;

/** Sends out stored reminders and deliveries when they are due, until their recipients have removed them. */
export class Postman {
  readonly #gateway: Gateway;
  readonly #backstage: Backstage;
  readonly #log: Log;
  readonly #underWay = new Set<number>();
  /** When each was sent, the oldest first. */
  readonly #fresh = new Map<number, number>();
  #state: 'waiting' | 'looking' | 'to-look-again' | 'stopped' = 'waiting';
  #cancelWait: Cancel | undefined;
  #failedLooks = 0;

  constructor(gateway: Gateway, backstage: Backstage, log: Log) {
    this.#gateway = gateway;
    this.#backstage = backstage;
    this.#log = log;
  }

  /** What is due may have changed. */
  readonly look = (): void => {
    if (this.#state === 'looking') this.#state = 'to-look-again';
    // What is left at a shutdown goes out after the next start.
    else if (this.#state === 'waiting' && !this.#backstage.timersOff) void this.#look();
  };

  stop(): void {
    this.#state = 'stopped';
    this.#cancelWait?.();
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
    if (state === 'to-look-again') this.look();
    else this.#cancelWait = this.#backstage.clock.after(waitMs, this.look);
  }

  /** Returns the time until the next look. */
  async #sendDue(): Promise<number> {
    const { clock, entities, settings } = this.#backstage;
    // Those that end during the read may still be in its result.
    const before = new Set(this.#underWay);
    for (const [number, sentAt] of this.#fresh) if (clock.now() >= sentAt + FRESH_MS) this.#fresh.delete(number);
    const limit = before.size + MAX_FRESH - this.#fresh.size + 1;
    const [messages, pollMs] = await this.#gateway.use(async (store) => {
      const due = await store.dueMessages(entities.refs.typeNames, limit);
      return [due, store.shared ? settings.persistence.pollMs : Infinity] as const;
    });
    this.#failedLooks = 0;
    const now = clock.date();
    for (const message of messages) {
      if (message.due > now) return Math.min(pollMs, message.due - now);
      if (this.#state === 'stopped' || this.#backstage.timersOff) break;
      if (before.has(message.number)) continue;
      if (this.#fresh.size === MAX_FRESH) return FRESH_MS;
      void this.#send(message);
    }
    return pollMs;
  }

  async #send(message: DueMessage): Promise<void> {
    const { number, type, id, method } = message;
    this.#underWay.add(number);
    this.#fresh.set(number, this.#backstage.clock.now());
    try {
      const recipient = this.#backstage.entities.refs.named(type, id) as object as Recipient;
      const answer = await recipient.ask[method]!(new Receipt(number, method));
      if (answer !== SETTLED) throw new TypeError('Its class is not a persistent one');
    } catch (error) {
      if (!this.#backstage.timersOff) await this.#postpone(message, error);
    }
    this.#underWay.delete(number);
    this.#fresh.delete(number);
    this.look();
  }

  async #postpone({ number, type, id, method, attempts }: DueMessage, err: unknown): Promise<void> {
    const { clock } = this.#backstage;
    const delayMs = Math.ceil(retryDelayMs(this.#backstage, attempts));
    const what = `${method}() for ${type} ${JSON.stringify(id)} is tried again in ${delayMs} ms: ${messageOf(err)}`;
    this.#log.warn({ type, id, method, attempts: attempts + 1 }, what);
    await this.#gateway
      .use((store) => store.postpone(number, clock.date() + delayMs))
      .catch(() => sleep(clock, delayMs));
  }
}
