import { Actor } from '../../api/actor.js';
import type { Ref } from '../../api/ref.js';
import { Address, BUILT_IN_ACTORS, ROOT } from '../../protocol/address.js';

/** The main thread creates the receptionist right after the three guardians. */
export const RECEPTIONIST = new Address(ROOT.slot, ROOT.creator, BUILT_IN_ACTORS, '/system/receptionist');

/** Versions count the changes to all services, so that a subscriber can tell which of them a listing includes. */
export interface Listing<R = Ref> {
  readonly version: number;
  readonly refs: R[];
}

export interface Change<R = Ref> {
  readonly version: number;
  readonly ref: R;
  readonly registered: boolean;
}

export function topicOf(service: string): string {
  return `corecast.service:${service}`;
}

/** The topic on which the cluster learns what is registered and deregistered on this member. */
export const OWN_REGISTRATIONS = 'corecast.registrations';

export interface Registration<R = Ref> {
  readonly service: string;
  readonly ref: R;
  readonly registered: boolean;
}

/** The origin of a registration that was made on this member. Any other origin is a member's id. */
const LOCAL = '';

interface Entry {
  readonly ref: Ref;
  readonly origins: Set<string>;
}

export class ReceptionistActor extends Actor {
  readonly #entriesByService = new Map<string, Map<string, Entry>>();
  readonly #servicesByActor = new Map<string, Set<string>>();
  #version = 0;

  register(service: string, ref: Ref, origin = LOCAL): void {
    const entries = this.#entriesByService.get(service) ?? new Map<string, Entry>();
    const entry = entries.get(ref.id);
    if (origin === LOCAL && !entry?.origins.has(LOCAL)) this.#publishLocal(service, ref, true);
    if (entry?.origins.add(origin)) return;
    this.#entriesByService.set(service, entries.set(ref.id, { ref, origins: new Set([origin]) }));
    this.#servicesByActor.set(ref.id, (this.#servicesByActor.get(ref.id) ?? new Set<string>()).add(service));
    this.ctx.watch(ref);
    this.#publishChange(service, ref, true);
  }

  deregister(service: string, ref: Ref, origin = LOCAL): void {
    const [entries, services] = [this.#entriesByService.get(service), this.#servicesByActor.get(ref.id)];
    const origins = entries?.get(ref.id)?.origins;
    if (!origins?.delete(origin)) return;
    if (origin === LOCAL) this.#publishLocal(service, ref, false);
    if (origins.size > 0 || !entries?.delete(ref.id) || !services?.delete(service)) return;
    if (entries.size === 0) this.#entriesByService.delete(service);
    if (services.size === 0) {
      this.#servicesByActor.delete(ref.id);
      this.ctx.unwatch(ref);
    }
    this.#publishChange(service, ref, false);
  }

  list(service: string): Listing {
    const refs = Array.from(this.#entriesByService.get(service)?.values() ?? [], ({ ref }) => ref);
    return { version: this.#version, refs };
  }

  /** Publishes all local registrations again, for a gateway that has just subscribed. */
  reportAll(): void {
    for (const [service, { ref, origins }] of this.#entries())
      if (origins.has(LOCAL)) this.#publishLocal(service, ref, true);
  }

  /** Removes the registrations of a member that has left the cluster. */
  forget(origin: string): void {
    for (const [service, { ref }] of this.#entries()) this.deregister(service, ref, origin);
  }

  protected override onTerminated(ref: Ref): void {
    for (const service of this.#servicesByActor.get(ref.id) ?? []) {
      const { origins } = this.#entriesByService.get(service)!.get(ref.id)!;
      for (const origin of origins) this.deregister(service, ref, origin);
    }
  }

  *#entries(): Generator<[string, Entry]> {
    for (const [service, entries] of this.#entriesByService)
      for (const entry of entries.values()) yield [service, entry];
  }

  #publishLocal(service: string, ref: Ref, registered: boolean): void {
    this.ctx.events.publish(OWN_REGISTRATIONS, { service, ref, registered } satisfies Registration);
  }

  #publishChange(service: string, ref: Ref, registered: boolean): void {
    this.ctx.events.publish(topicOf(service), { version: ++this.#version, ref, registered } satisfies Change);
  }
}
