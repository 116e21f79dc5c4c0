import type { SharedQueue } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import type { Feeder } from '../actor/affairs.js';
import type { Cell } from '../actor/cell.js';
import type { Envelope } from '../actor/envelope.js';
import type { DispatcherSettings } from '../config/index.js';
import type { Runnable } from '../dispatch/run-queue.js';
import { isAlive } from './intake.js';
import type { QueueFrames } from './queue-frames.js';
import type { Engaged, RoutingVenue } from './routing-venue.js';

/** A guess: soon enough that few messages are refused for a count that is too high, and rare enough to cost nothing. */
const RECHECK_MS = 5;

export interface FeedVenue extends RoutingVenue {
  /** Whether all that was sent to this thread so far has been read. */
  readonly linksDrained: boolean;
}

/**
 * Takes a pool's messages for its routees on one thread. It takes turns like an actor, and takes a message only at the
 * moment when a routee can begin on it, so that none waits here that another thread could be handling.
 */
export class Feed implements Runnable, Feeder<Cell>, Engaged {
  scheduled = false;
  readonly drained = true;
  readonly dispatcher: DispatcherSettings;
  readonly #venue: FeedVenue;
  readonly #pool: Address;
  readonly #queue: SharedQueue;
  readonly #frames: QueueFrames;
  readonly #host: number;
  readonly #onEmpty: () => void;
  /** The longest idle first. One that has been restarted since is found out when its turn comes. */
  readonly #idle = new Set<Cell>();
  #routees = 0;
  #recheckDue = false;

  constructor(venue: FeedVenue, firstRoutee: Cell, queue: SharedQueue, frames: QueueFrames, onEmpty: () => void) {
    this.dispatcher = firstRoutee.dispatcher;
    this.#pool = firstRoutee.parent!;
    this.#venue = venue;
    this.#queue = queue;
    this.#frames = frames;
    this.#host = queue.hostSlots.indexOf(venue.slot);
    this.#onEmpty = onEmpty;
    // Bulletins cannot be read in the middle of a frame.
    venue.queue.defer(() => queue.forgetDeadProducers((thread) => isAlive(venue, thread)));
    queue.setIdle(this.#host, 0);
  }

  add(routee: Cell): void {
    routee.ownAffairs.feeder = this;
    this.#routees++;
  }

  remove(routee: Cell): void {
    this.#occupy(routee);
    routee.ownAffairs.feeder = undefined;
    if (--this.#routees === 0) this.#onEmpty();
  }

  offer(routee: Cell): void {
    if (!routee.free) {
      this.#occupy(routee);
    } else if (!this.#idle.has(routee)) {
      this.#queue.setIdle(this.#host, this.#idle.add(routee).size);
      this.#queue.offerRoom();
      this.look();
    }
  }

  begins(routee: Cell, envelope: Envelope): void {
    this.#occupy(routee);
    this.uncount(envelope);
    // Senders read beside the thread's note, so writing it each time would cost them a cache miss.
    this.#queue.recordStart(this.#host, this.#venue.progress.note(1));
  }

  get hasWork(): boolean {
    return this.#queue.hasWork;
  }

  uncount({ terms }: Envelope): void {
    if (!terms?.counted) return;
    terms.counted = false;
    this.#release(1);
  }

  look(): void {
    this.#venue.queue.schedule(this);
  }

  threadLost(slot: number): void {
    const host = this.#queue.hostSlots.indexOf(slot);
    if (host >= 0) this.#queue.setIdle(host, 0);
    // The replacement may have counted its idle routees already, and must do so again.
    this.#queue.alarmHost(slot);
    this.#venue.queue.defer(() => this.#queue.forgetDeadProducers((thread) => isAlive(this.#venue, thread)));
    if (slot !== this.#pool.slot) return;
    // The pool has gone with its thread, and so may those who sent what waits.
    this.#queue.close();
    this.#venue.queue.defer(() => this.#frames.refuseAll(this.#queue, this.#pool, undefined));
  }

  get runnable(): boolean {
    return this.#idle.size > 0 && this.#queue.hasWork && !this.#queue.closed;
  }

  step(): void {
    const routee = this.#idle.values().next().value!;
    const frame = routee.free ? this.#frames.take(this.#queue) : undefined;
    if (frame !== undefined || !routee.free) this.#occupy(routee);
    this.#queue.offerRoom();
    if (frame === undefined) return;
    routee.deliver(this.#frames.unpack(frame, routee.address));
    routee.runNow();
  }

  rest(): void {
    if (this.#idle.size === 0) return;
    // A thread that was slow to hear of the predecessor's death may have cleared it.
    this.#queue.setIdle(this.#host, this.#idle.size);
    if (this.#idle.size === this.#routees) this.#writeOff();
    this.#queue.wantWork(this.#host, true);
    if (this.runnable) this.look();
  }

  /** What is still counted while every routee is idle was dropped on its way, or lost with this thread's predecessor. */
  #writeOff(): void {
    const bound = this.#queue.assigned(this.#host);
    if (bound === 0 || ![...this.#idle].every((routee) => routee.free)) return;
    if (this.#venue.linksDrained) {
      this.#release(bound);
      return;
    }
    if (this.#recheckDue) return;
    // What is unread may be for other actors, and then nothing else would bring this feed another turn.
    this.#recheckDue = true;
    this.#venue.clock.after(RECHECK_MS, () => {
      this.#recheckDue = false;
      this.look();
    });
  }

  /** This thread may be about to compute for long, so what is left is for the others. */
  #occupy(routee: Cell): void {
    if (!this.#idle.delete(routee)) return;
    this.#queue.setIdle(this.#host, this.#idle.size);
    if (this.#idle.size === 0) this.#queue.wantWork(this.#host, false);
    if (this.#queue.hasWork) this.#queue.offerWork();
  }

  #release(messages: number): void {
    this.#queue.unassign(this.#host, messages);
    this.#queue.offerRoom();
  }
}
