import { RecentMap } from '../../base/recent-map.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import type { Address } from '../../protocol/address.js';
import { methodNamed } from '../../protocol/method.js';
import type { Listener } from '../../runtime/event-bus.js';
import type { Extension } from '../../runtime/extension.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { serviceOf } from './api.js';
import { type Change, type Listing, RECEPTIONIST, topicOf } from './receptionist-actor.js';
import { FIND_ABSENT, isRemotePath, type ServiceSubscription, ServiceView, type ViewListener } from './service-view.js';

/** A guess, far above the number of stops that a thread sees while a registration is in flight. */
const REMEMBERED_STOPS = 1024;

/** One thread's access to the receptionist, as an extension of its kernel. */
export class ReceptionistClient implements Extension {
  readonly id = 'receptionist';
  readonly #runtime: ThreadRuntime;
  /** The open views, each with the name of its service. */
  readonly #views = new Map<ServiceView, string>();
  readonly #stoppedPaths = new RecentMap<string, true>(REMEMBERED_STOPS);

  constructor(runtime: ThreadRuntime) {
    this.#runtime = runtime;
    runtime.directory.serve(FIND_ABSENT, (request) =>
      request.resolve(findAbsent(runtime, request.args[0] as number[])),
    );
  }

  register(key: unknown, ref: unknown): Promise<void> {
    return this.#update('register', key, ref);
  }

  deregister(key: unknown, ref: unknown): Promise<void> {
    return this.#update('deregister', key, ref);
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
    const { events, queue } = this.#runtime;
    let notifiedRevision: number | undefined;
    const notify = (): void => {
      if (notifiedRevision === view.revision || !this.#views.has(view)) return;
      notifiedRevision = view.revision;
      void events.call(listener, service, [...view.refs]);
    };
    const { view, stop } = this.follow(service, (duringStop) => {
      if (!duringStop) {
        notify();
      } else if (notifiedRevision !== undefined) {
        // The listener runs on a fresh stack, yet before `onTerminated` runs and before an awaited stop resolves.
        queue.defer(notify);
        queueMicrotask(notify);
      }
    });
    return stop;
  }

  /** Subscribes to changes before it asks for the listing, so that no change is missed. */
  follow(service: string, onChange: ViewListener): ServiceSubscription {
    const view = new ServiceView(this.#runtime, this.#stoppedPaths, onChange);
    const unsubscribe = this.#runtime.events.subscribe(topicOf(service), (change) =>
      view.apply(change as Change<ActorRef>),
    );
    this.#views.set(view, service);
    this.#ask('list', [service]).then(
      (listing) => view.initialize(listing as Listing<ActorRef>),
      // The request fails only when the system has ended.
      () => view.initialize({ version: 0, refs: [] }),
    );
    const stop = (): void => {
      this.#views.delete(view);
      unsubscribe();
    };
    return { view, stop };
  }

  actorStopped(address: Address): void {
    // A view that is made later checks this member's actors in any case.
    if (this.#views.size === 0 && !isRemotePath(address.basePath)) return;
    this.#stoppedPaths.set(this.#runtime.canonicalPath(address.path), true);
    for (const view of this.#views.keys()) view.actorStopped(address);
  }

  async #update(method: string, key: unknown, ref: unknown): Promise<void> {
    const service = serviceOf(key, method);
    await this.#ask(method, [service, this.#runtime.checkRef(ref, method)]);
    // The event came before the answer, and is still in the run queue.
    await new Promise<void>((resolve) => this.#runtime.queue.defer(resolve));
    await Promise.all([...this.#views].map(([view, each]) => each === service && view.whenSettled()));
  }

  #ask(method: string, args: unknown[]): Promise<unknown> {
    return this.#runtime.asks.request(RECEPTIONIST, methodNamed(method), args);
  }
}

function findAbsent({ directory }: ThreadRuntime, actors: readonly number[]): number[] {
  const absent: number[] = [];
  for (let index = 0; index < actors.length; index += 2)
    if (directory.findBySerial(actors[index]!, actors[index + 1]!) === undefined) absent.push(index / 2);
  return absent;
}
