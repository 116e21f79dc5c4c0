import type { ActorRef } from '../actor/actor-ref.js';
import type { Address } from '../actor/address.js';
import { methodNamed } from '../actor/method.js';
import { pathsDownTo } from '../actor/path-index.js';
import { serviceOf } from '../actor/service-key.js';
import type { Venue } from '../actor/venue.js';
import { RecentMap } from '../recent-map.js';
import { type Change, type Listing, RECEPTIONIST, topicOf } from '../routing/receptionist.js';
import { belongsElsewhere, type Following, familyPath, ServiceView } from '../routing/service-view.js';
import type { EventBus, Listener } from './event-bus.js';

interface ListingsVenue extends Venue {
  readonly events: EventBus;
  own(ref: unknown, use: string): ActorRef;
}

/** A guess, far above the ends that a thread sees while a registration is on its way. */
const REMEMBERED_ENDS = 1024;

/** One thread's dealings with the receptionist. */
export class Listings {
  readonly #venue: ListingsVenue;
  /** Each with its service. */
  readonly #views = new Map<ServiceView, string>();
  readonly #endedPaths = new RecentMap<string, true>(REMEMBERED_ENDS);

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
    const { view, stop } = this.follow(serviceOf(key, 'find'), () => {});
    await view.whenSettled();
    stop();
    return [...view.refs];
  }

  subscribe(key: unknown, listener: Listener): () => void {
    if (typeof listener !== 'function') throw new TypeError('A listener must be a function');
    const service = serviceOf(key, 'subscribe');
    const { events, queue } = this.#venue;
    let toldRevision: number | undefined;
    const tell = (): void => {
      if (toldRevision === view.revision || !this.#views.has(view)) return;
      toldRevision = view.revision;
      void events.call(listener, service, [...view.refs]);
    };
    const { view, stop } = this.follow(service, (byEnd) => {
      if (!byEnd) {
        tell();
      } else if (toldRevision !== undefined) {
        // On a stack of its own, yet before `onTerminated` runs and before an awaited stop goes on.
        queue.defer(tell);
        queueMicrotask(tell);
      }
    });
    return stop;
  }

  /** It listens first and then asks, so no change is missed. `changed` is as in `ViewOwner`. */
  follow(service: string, changed: (byEnd: boolean) => void): Following {
    const suspects = (path: string): boolean =>
      this.#endedPaths.size > 0 && pathsDownTo(path).some((each) => this.#endedPaths.has(each));
    const view = new ServiceView(this.#venue, { suspects, changed });
    const unsubscribe = this.#venue.events.subscribe(topicOf(service), (change) =>
      view.apply(change as Change<ActorRef>),
    );
    this.#views.set(view, service);
    this.#ask('list', [service]).then(
      (listing) => view.begin(listing as Listing<ActorRef>),
      // It fails only when the system has ended.
      () => view.begin({ version: 0, refs: [] }),
    );
    const stop = (): void => {
      this.#views.delete(view);
      unsubscribe();
    };
    return { view, stop };
  }

  /** This thread has seen the end of an actor, and so of its descendants. */
  ended(address: Address): void {
    // A view that is made later checks this member's actors in any case.
    if (this.#views.size === 0 && !belongsElsewhere(address.stem)) return;
    this.#endedPaths.set(familyPath(this.#venue, address), true);
    for (const view of this.#views.keys()) view.ended(address);
  }

  async #change(method: string, key: unknown, ref: unknown): Promise<void> {
    const service = serviceOf(key, method);
    await this.#ask(method, [service, this.#venue.own(ref, method)]);
    // The event came before the answer, and waits its turn.
    await new Promise<void>((resolve) => this.#venue.queue.defer(resolve));
    await Promise.all([...this.#views].map(([view, each]) => each === service && view.whenSettled()));
  }

  #ask(method: string, args: unknown[]): Promise<unknown> {
    return this.#venue.asks.send(RECEPTIONIST, methodNamed(method), args, { timeout: Infinity });
  }
}
