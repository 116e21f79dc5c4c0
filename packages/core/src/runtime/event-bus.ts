import type { RuntimeContext } from '../actor/runtime-context.js';
import { isOwnTopic } from '../api/events.js';
import { emptyScope } from '../base/async-context.js';
import { backlogError, messageOf } from '../base/errors.js';
import { hashOf } from '../base/hash.js';
import { checkFunction } from '../base/options.js';
import { isThenable } from '../base/promises.js';
import { sendRefusal } from '../messaging/refusals.js';
import type { Extensions } from './extension.js';

export type Listener = (event: unknown) => unknown;

/**
 * One thread's part of the event stream. The thread table has a bit for each topic that a thread listens to, so a
 * subscription takes effect at once on every thread, and an event goes straight to the threads that may want it.
 */
export class EventBus {
  readonly #runtime: RuntimeContext;
  readonly #extensions: Extensions;
  /** Each listener is wrapped, so that one function can subscribe twice. */
  readonly #topics = new Map<string, Set<{ readonly listener: Listener }>>();

  constructor(runtime: RuntimeContext, extensions: Extensions) {
    this.#extensions = extensions;
    this.#runtime = runtime;
  }

  get size(): number {
    return this.#topics.size;
  }

  subscribe(topic: string, listener: Listener): () => void {
    checkTopic(topic);
    checkFunction('A listener', listener);
    const { table, slot } = this.#runtime;
    const subscription = { listener };
    const subscriptions = (this.#topics.get(topic) ?? new Set()).add(subscription);
    this.#topics.set(topic, subscriptions);
    table.setTopics(slot, table.topics(slot) | topicBit(topic));
    return () => {
      if (!subscriptions.delete(subscription) || subscriptions.size > 0) return;
      this.#topics.delete(topic);
      const bits = [...this.#topics.keys()].reduce((all, each) => all | topicBit(each), 0);
      table.setTopics(slot, bits);
    };
  }

  /** Publishes one of the program's events. Throws if it cannot be sent unchanged. */
  publish(topic: string, value: unknown): void {
    checkTopic(topic);
    try {
      const { codecs, peers, settings } = this.#runtime;
      const limit = settings.wire.overflowLimitBytes;
      if (peers.backlogBytes > limit && !isOwnTopic(topic))
        throw backlogError(`the subscribers of ${JSON.stringify(topic)}`, limit);
      const commits = [];
      for (const extension of this.#extensions) commits.push(extension.preparePublish?.(topic, value));
      const slots = this.#slotsFor(topic);
      const [event] = codecs.forAll(slots).keep([value]);
      this.#send(slots, topic, event);
      for (const commit of commits) commit?.(event);
    } catch (error) {
      throw sendRefusal(`Cannot publish on ${JSON.stringify(topic)}`, 'event', error);
    }
  }

  /** Publishes one of corecast's events. A part that cannot be sent is replaced by its description. */
  announce(topic: string, event: unknown): void {
    this.#send(this.#slotsFor(topic), topic, event);
  }

  #slotsFor(topic: string): number[] {
    return this.#runtime.table.slotsWithTopics(topicBit(topic));
  }

  #send(slots: readonly number[], topic: string, event: unknown): void {
    for (const slot of slots) this.#runtime.peers.control(slot, { kind: 'event', topic }, event);
  }

  receive(topic: string, event: unknown): void {
    const { queue, codec } = this.#runtime;
    const subscriptions = this.#topics.get(topic);
    if (subscriptions === undefined) return;
    for (const subscription of subscriptions) {
      const own = subscriptions.size === 1 ? event : codec.copy([codec.thrown(event)])[0];
      queue.defer(() => {
        if (subscriptions.has(subscription)) this.call(subscription.listener, topic, own);
      });
    }
  }

  /** Calls the listener, and logs what it throws. */
  call(listener: Listener, topic: string, event: unknown): void {
    try {
      const result = emptyScope().runInAsyncScope(listener, undefined, event);
      if (isThenable(result)) Promise.resolve(result).catch((error) => this.#logFailure(topic, error));
    } catch (error) {
      this.#logFailure(topic, error);
    }
  }

  #logFailure(topic: string, err: unknown): void {
    const message = `A listener for ${JSON.stringify(topic)} threw: ${messageOf(err)}`;
    this.#runtime.reporter.log('error', { topic, err }, message);
  }
}

function checkTopic(topic: string): void {
  if (typeof topic !== 'string') throw new TypeError('A topic must be a string');
}

function topicBit(topic: string): number {
  return 1 << (hashOf(topic, 0) % 31);
}
