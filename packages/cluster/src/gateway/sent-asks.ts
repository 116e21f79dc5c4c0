/**
 * The asks to one other member that it has yet to answer.
 *
 * The recipient's member times a push out, and knows whether an ask gets on; but only while it can be reached. So while
 * asks are open the link is never left idle, and the time of its last confirmation says since when it has been cut.
 */
import { type Cancel, ChurnMap, type Envelope, fullError, NO_ASK, type Stage } from '@corecast/core/remote';
import * as frames from '../transport/frames.js';
import type { Link } from '../transport/link.js';
import type { Chunk } from '../transport/send-queue.js';
import { pushTimeoutMs } from './push-timeout.js';

const MAX_ASK_ID = 2 ** 30;
/** A quarter of the shortest time that a push gets. */
const CHECK_MS = 250;

export interface Recipient {
  readonly member: { readonly name: string };
  readonly link: Link;
  readonly answersInquiries: boolean;
  write(kind: number, askId: number, values: readonly unknown[]): void;
}

export interface SentAsk {
  readonly id: number;
  readonly envelope: Envelope;
  /** Its frames, if it found the link congested. */
  chunk: Chunk | undefined;
  /** Takes the answers to the last inquiry. */
  report: ((at: number) => void) | undefined;
}

export class SentAsks {
  readonly #stage: Stage;
  readonly #recipient: Recipient;
  readonly #asks = new ChurnMap<number, SentAsk>();
  /** The pushes among them, with their timeouts. */
  readonly #pushes = new ChurnMap<SentAsk, number>();
  #lastId = 0;
  #cancelCheck: Cancel | undefined;

  constructor(stage: Stage, recipient: Recipient) {
    this.#stage = stage;
    this.#recipient = recipient;
  }

  get envelopes(): Envelope[] {
    return Array.from(this.#asks, ([, { envelope }]) => envelope);
  }

  /**
   * For one whose arguments have been encoded.
   * @param mailboxId the recipient's, if that is known and no entity
   */
  open(envelope: Envelope, mailboxId: string | undefined): SentAsk {
    do this.#lastId = (this.#lastId % MAX_ASK_ID) + 1;
    while (this.#asks.has(this.#lastId));
    const { terms } = envelope;
    const ask: SentAsk = { id: this.#lastId, envelope, chunk: undefined, report: undefined };
    this.#asks.set(ask.id, ask);
    envelope.args = [];
    envelope.passOn(
      () => this.withdraw(ask.id),
      (report) => this.#inquire(ask, report),
    );
    if (terms?.window) terms.onCredit = (items) => this.#recipient.write(frames.CREDIT, ask.id, [items]);
    if (terms?.push) {
      envelope.since ??= this.#stage.clock.now();
      this.#pushes.set(ask, pushTimeoutMs(this.#stage, envelope.to, mailboxId));
    }
    this.#cancelCheck ??= this.#checkLater();
    return ask;
  }

  get(id: number): SentAsk | undefined {
    return this.#asks.get(id);
  }

  delete(ask: SentAsk): void {
    this.#asks.delete(ask.id);
    if (ask.envelope.terms?.push) this.#pushes.delete(ask);
  }

  /** @param error what a push that has timed out rejects with */
  withdraw(id: number, error?: Error): void {
    const ask = this.#asks.get(id);
    if (ask === undefined) return;
    this.delete(ask);
    if (ask.chunk !== undefined && this.#recipient.link.withdraw(ask.chunk)) {
      this.#stage.reports.deadLetter(ask.envelope, error === undefined ? 'asker-gave-up' : 'mailbox-full', error);
    } else {
      this.#recipient.write(frames.CANCEL, id, []);
      ask.envelope.reject(error);
    }
  }

  close(errorFor: (envelope: Envelope) => Error): void {
    this.#cancelCheck?.();
    for (const envelope of this.envelopes) envelope.reject(errorFor(envelope));
  }

  #inquire(ask: SentAsk, report: (at: number) => void): number {
    const { link, answersInquiries } = this.#recipient;
    if (ask.chunk !== undefined && link.isQueued(ask.chunk)) return link.movedAt;
    if (!answersInquiries) return -Infinity;
    ask.report = report;
    this.#recipient.write(frames.INQUIRY, ask.id, []);
    return link.movedAt;
  }

  #checkLater(): Cancel {
    const { clock, settings } = this.#stage;
    return clock.after(Math.min(CHECK_MS, settings.askTimeoutMs / 4), this.#check);
  }

  readonly #check = (): void => {
    const { link, member } = this.#recipient;
    const now = this.#stage.clock.now();
    for (const [{ id, envelope }, timeoutMs] of this.#pushes) {
      if (now < Math.max(envelope.since!, link.movedAt) + timeoutMs) continue;
      this.withdraw(id, fullError(envelope, `the member ${member.name} has been out of reach for ${timeoutMs} ms`));
    }
    this.#cancelCheck = this.#asks.size === 0 ? undefined : this.#checkLater();
    // It cancels nothing, and is confirmed like any frame.
    if (this.#asks.size > 0 && link.backlogBytes === 0) this.#recipient.write(frames.CANCEL, NO_ASK, []);
  };
}
