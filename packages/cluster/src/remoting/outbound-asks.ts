/**
 * The asks to one other member that it has yet to answer.
 *
 * The recipient's member times pushes out and reports an ask's progress, but only while it can be reached. So while
 * asks are open the link is never left idle, and the time of its last acknowledgement shows how long it has been down.
 */
import { type Cancel, ChurnMap, type Envelope, fullError, type Stage } from '@corecast/core/remote';
import type { Frame } from '../transport/frames.js';
import type { Link } from '../transport/link.js';
import { pushTimeoutMs } from './push-timeout.js';

const MAX_ASK_ID = 2 ** 30;
/** A quarter of the shortest push timeout. */
const CHECK_MS = 250;

export interface OutboundAsk {
  readonly id: number;
  readonly envelope: Envelope;
  /** The ask's frame in the link's queue, if the link was congested when it was sent. */
  queued: Frame | undefined;
  /** Receives the answers to the last progress inquiry. */
  report: ((at: number) => void) | undefined;
}

export class OutboundAsks {
  readonly #stage: Stage;
  readonly #memberName: string;
  readonly #link: Link;
  readonly #asks = new ChurnMap<number, OutboundAsk>();
  /** The asks that are pushes, with their timeouts. */
  readonly #pushes = new ChurnMap<OutboundAsk, number>();
  #lastId = 0;
  #cancelCheck: Cancel | undefined;

  constructor(stage: Stage, memberName: string, link: Link) {
    this.#stage = stage;
    this.#memberName = memberName;
    this.#link = link;
  }

  get envelopes(): Envelope[] {
    return Array.from(this.#asks, ([, { envelope }]) => envelope);
  }

  /**
   * Registers an ask whose arguments have been encoded.
   * @param mailboxId the recipient's mailbox, if that is known and the recipient is not an entity
   */
  open(envelope: Envelope, mailboxId: string | undefined): OutboundAsk {
    do this.#lastId = (this.#lastId % MAX_ASK_ID) + 1;
    while (this.#asks.has(this.#lastId));
    const { terms } = envelope;
    const ask: OutboundAsk = { id: this.#lastId, envelope, queued: undefined, report: undefined };
    this.#asks.set(ask.id, ask);
    envelope.args = [];
    envelope.passOn(
      () => this.withdraw(ask.id),
      (report) => this.#inquire(ask, report),
    );
    if (terms?.window) terms.onCredit = (items) => this.#link.write({ kind: 'credit', askId: ask.id, items });
    if (terms?.push) {
      envelope.since ??= this.#stage.clock.now();
      this.#pushes.set(ask, pushTimeoutMs(this.#stage, envelope.to, mailboxId));
    }
    this.#cancelCheck ??= this.#checkLater();
    return ask;
  }

  get(id: number): OutboundAsk | undefined {
    return this.#asks.get(id);
  }

  delete(ask: OutboundAsk): void {
    this.#asks.delete(ask.id);
    if (ask.envelope.terms?.push) this.#pushes.delete(ask);
  }

  /**
   * Gives an ask up.
   * @param error what a push that has timed out rejects with
   */
  withdraw(id: number, error?: Error): void {
    const ask = this.#asks.get(id);
    if (ask === undefined) return;
    this.delete(ask);
    if (ask.queued !== undefined && this.#link.withdraw(ask.queued)) {
      this.#stage.reports.deadLetter(ask.envelope, error === undefined ? 'asker-gave-up' : 'mailbox-full', error);
    } else {
      this.#link.write({ kind: 'cancel', askId: id });
      ask.envelope.reject(error);
    }
  }

  close(errorFor: (envelope: Envelope) => Error): void {
    this.#cancelCheck?.();
    for (const envelope of this.envelopes) envelope.reject(errorFor(envelope));
  }

  #inquire(ask: OutboundAsk, report: (at: number) => void): number {
    const link = this.#link;
    if (ask.queued !== undefined && link.isQueued(ask.queued)) return link.lastAckAt;
    ask.report = report;
    link.write({ kind: 'inquiry', askId: ask.id });
    return link.lastAckAt;
  }

  #checkLater(): Cancel {
    const { clock, settings } = this.#stage;
    return clock.after(Math.min(CHECK_MS, settings.askTimeoutMs / 4), this.#check);
  }

  readonly #check = (): void => {
    const link = this.#link;
    const now = this.#stage.clock.now();
    for (const [{ id, envelope }, timeoutMs] of this.#pushes) {
      if (now < Math.max(envelope.since!, link.lastAckAt) + timeoutMs) continue;
      this.withdraw(
        id,
        fullError(envelope, `the member ${this.#memberName} has been out of reach for ${timeoutMs} ms`),
      );
    }
    this.#cancelCheck = this.#asks.size === 0 ? undefined : this.#checkLater();
    if (this.#asks.size > 0 && link.backlogBytes === 0) link.write({ kind: 'ping' });
  };
}
