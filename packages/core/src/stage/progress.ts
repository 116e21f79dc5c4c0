/** One thread's part in the `HangDetector`s of all: it shows that it gets on, and finds out whether the others do. */
import { ENTITY } from '../actor/address.js';
import type { AskInquiries, Asks } from '../actor/asks.js';
import type { Envelope } from '../actor/envelope.js';
import type { Progress } from '../actor/venue.js';
import type { Clock } from '../clock.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { Inbox } from './inbox.js';
import type { Network } from './network.js';
import { Outbound } from './outbound.js';

interface ProgressVenue {
  readonly slot: number;
  readonly asks: Asks;
  readonly clock: Clock;
  readonly table: ThreadTable;
  readonly peers: Network;
  readonly directory: Inbox['directory'];
}

export class ThreadProgress implements Progress, AskInquiries {
  #notedAt = -Infinity;
  readonly #venue: ProgressVenue;
  /** By slot: when an inquiry last found frames to read or to write. */
  readonly #movedAt = new Map<number, number>();

  constructor(venue: ProgressVenue) {
    this.#venue = venue;
  }

  note(slackMs = 0): number {
    const { clock, table, slot } = this.#venue;
    const now = clock.now();
    if (now - this.#notedAt < slackMs) return now;
    this.#notedAt = now;
    table.setActiveAt(slot, now);
    return now;
  }

  alert(slot: number): void {
    const peer = this.#venue.peers.at(slot);
    if (peer instanceof Outbound) peer.alert();
  }

  inquire(slot: number, askId: number): number {
    const { asks, peers, table, clock } = this.#venue;
    // This thread may have been held, with the answer unread or the ask unsent.
    if (peers.switchboard.pollOne(slot, Infinity)) this.#movedAt.set(slot, clock.now());
    const peer = peers.at(slot);
    if (!(peer instanceof Outbound))
      return this.of(peers.local.openAsks.get(askId), (at) => asks.progressed(askId, at));
    peer.inquire(askId);
    return Math.max(table.activeAt(slot), this.#movedAt.get(slot) ?? -Infinity);
  }

  /**
   * When an ask to this thread last made progress. -Infinity if it has made none.
   * @param report gets the true time later, if the ask has been sent on
   */
  of(request: Envelope | undefined, report: (at: number) => void): number {
    if (request?.inquiry !== undefined) return request.inquiry(report);
    const { directory, clock } = this.#venue;
    const envelope = request?.terms?.step ?? request;
    if (envelope?.status !== 'queued') return envelope?.since ?? -Infinity;
    const cell = directory.find(envelope.to);
    if (cell !== undefined) return cell.lastProgress(envelope);
    // An entity is between two activations, which `stop-timeout` bounds.
    return envelope.to.creator === ENTITY ? clock.now() : -Infinity;
  }
}
