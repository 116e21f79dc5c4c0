import { MAIN_SLOT } from '../actor/address.js';
import { isOwnTopic } from '../actor/events.js';
import type { Venue } from '../actor/venue.js';
import { inEmptyContext } from '../async-context.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import { backlogError, messageOf } from '../errors.js';
import { refusal } from '../refusals.js';

interface BusVenue extends Venue {
  readonly slot: number;
  readonly table: ThreadTable;
  readonly border: { check(values: unknown[]): void };
  readonly peers: Venue['peers'] & { readonly switchboard: { readonly backlogBytes: number } };
}

export type Listener = (event: unknown) => unknown;

/**
 * One thread's share of the event stream. The table has a bit for each topic that a thread listens to, so a
 * subscription counts at once on every thread, and an event goes straight to the threads that may want it.
 */
export class EventBus {
  readonly #venue: BusVenue;
  /** Each listener is wrapped, so that one function can subscribe twice. */
  readonly #topics = new Map<string, Set<{ readonly listener: Listener }>>();

  constructor(venue: BusVenue) {
    this.#venue = venue;
  }

  get size(): number {
    return this.#topics.size;
  }

  subscribe(topic: string, listener: Listener): () => void {
    checkTopic(topic);
    if (typeof listener !== 'function') throw new TypeError('A listener must be a function');
    const { table, slot } = this.#venue;
    const subscription = { listener };
    const subscriptions = (this.#topics.get(topic) ?? new Set()).add(subscription);
    this.#topics.set(topic, subscriptions);
    table.setTopics(slot, table.topics(slot) | topicBit(topic));
    return () => {
      if (!subscriptions.delete(subscription) || subscriptions.size > 0) return;
      this.#topics.delete(topic);
      table.setTopics(
        slot,
        [...this.#topics.keys()].reduce((bits, each) => bits | topicBit(each), 0),
      );
    };
  }

  /** For the program's events, which arrive equal or are refused. */
  publish(topic: string, value: unknown): void {
    checkTopic(topic);
    try {
      const { table, border, codec, peers, settings } = this.#venue;
      const limit = settings.wire.overflowLimitBytes;
      if (!isOwnTopic(topic) && peers.switchboard.backlogBytes > limit)
        throw backlogError(`the subscribers of ${JSON.stringify(topic)}`, limit);
      const travels = table.clustered && !isOwnTopic(topic);
      if (travels) border.check([value]);
      const [event] = codec.keep([value]);
      this.announce(topic, event);
      if (travels) peers.note(MAIN_SLOT, { kind: 'broadcast', topic }, event);
    } catch (error) {
      throw refusal(`Cannot publish on ${JSON.stringify(topic)}`, 'event', error);
    }
  }

  /** For corecast's events, in which a part that cannot travel is described. */
  announce(topic: string, event: unknown): void {
    const { table, peers } = this.#venue;
    const bit = topicBit(topic);
    for (let slot = 0; slot <= table.topSlot; slot++) {
      if ((table.topics(slot) & bit) !== 0) peers.note(slot, { kind: 'event', topic }, event);
    }
  }

  receive(topic: string, event: unknown): void {
    const { queue, codec } = this.#venue;
    const subscriptions = this.#topics.get(topic) ?? new Set();
    for (const subscription of subscriptions) {
      const own = subscriptions.size === 1 ? event : codec.copy([codec.thrown(event)])[0];
      queue.defer(() => {
        if (subscriptions.has(subscription)) void this.call(subscription.listener, topic, own);
      });
    }
  }

  /** Logs what the listener throws. */
  async call(listener: Listener, topic: string, event: unknown): Promise<void> {
    try {
      await inEmptyContext(() => listener(event));
    } catch (err) {
      this.#venue.reports.log(
        'error',
        { topic, err },
        `A listener for ${JSON.stringify(topic)} threw: ${messageOf(err)}`,
      );
    }
  }
}

function checkTopic(topic: string): void {
  if (typeof topic !== 'string') throw new TypeError('A topic must be a string');
}

function topicBit(topic: string): number {
  let hash = 0;
  for (let i = 0; i < topic.length; i++) hash = (Math.imul(hash, 33) + topic.charCodeAt(i)) | 0;
  return 1 << ((hash >>> 0) % 31);
}
