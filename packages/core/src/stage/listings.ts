import type { ActorRef } from '../actor/actor-ref.js';
import { methodNamed } from '../actor/method.js';
import { serviceOf } from '../actor/service-key.js';
import type { Venue } from '../actor/venue.js';
import { type Change, type Listing, RECEPTIONIST, topicOf } from '../routing/receptionist.js';
import type { EventBus, Listener } from './event-bus.js';

interface ListingsVenue extends Venue {
  readonly events: EventBus;
  own(ref: unknown, use: string): ActorRef;
}

/** One thread's dealings with the receptionist. */
export class Listings {
  readonly #venue: ListingsVenue;

  constructor(venue: ListingsVenue) {
    this.#venue = venue;
  }

  register(key: unknown, ref: unknown): Promise<void> {
    return this.#change('register', key, ref);
  }

  deregister(key: unknown, ref: unknown): Promise<void> {
    return this.#change('deregister', key, ref);
  }

  async find(key: unknown): Promise<ActorRef[]> {
    return (await this.#list(serviceOf(key, 'find'))).refs;
  }

  subscribe(key: unknown, listener: Listener): () => void {
    if (typeof listener !== 'function') throw new TypeError('A listener must be a function');
    const service = serviceOf(key, 'subscribe');
    return this.follow(service, (refs) => void this.#venue.events.call(listener, service, refs));
  }

  /** It listens first and then asks, so no change is missed; those that come before the answer wait for it. */
  follow(service: string, onChange: (refs: ActorRef[]) => void): () => void {
    const refs = new Map<string, ActorRef>();
    const changes: Change<ActorRef>[] = [];
    let version: number | undefined;
    let following = true;
    const applyChanges = (): void => {
      for (const { ref, registered, version: changed } of version === undefined ? [] : changes.splice(0)) {
        if (changed <= version! || !following) continue;
        if (registered) refs.set(ref.id, ref);
        else refs.delete(ref.id);
        onChange([...refs.values()]);
      }
    };
    const unsubscribe = this.#venue.events.subscribe(topicOf(service), (change) => {
      changes.push(change as Change<ActorRef>);
      applyChanges();
    });
    const begin = (listing: Listing<ActorRef>): void => {
      version = listing.version;
      for (const ref of listing.refs) refs.set(ref.id, ref);
      if (following) onChange(listing.refs);
      applyChanges();
    };
    // It fails only when the system has ended.
    this.#list(service).then(begin, () => begin({ version: 0, refs: [] }));
    return () => {
      following = false;
      unsubscribe();
    };
  }

  async #change(method: string, key: unknown, ref: unknown): Promise<void> {
    await this.#ask(method, [serviceOf(key, method), this.#venue.own(ref, method)]);
    // The event came before the answer, and waits its turn.
    await new Promise<void>((resolve) => this.#venue.queue.defer(resolve));
  }

  #list(service: string): Promise<Listing<ActorRef>> {
    return this.#ask('list', [service]) as Promise<Listing<ActorRef>>;
  }

  #ask(method: string, args: unknown[]): Promise<unknown> {
    return this.#venue.asks.send(RECEPTIONIST, methodNamed(method), args, { timeout: Infinity });
  }
}
