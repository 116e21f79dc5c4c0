import { Actor } from '../actor/actor.js';
import { Address, ROOT } from '../actor/address.js';
import type { Ref } from '../actor/ref.js';

/** The main thread makes it right after the three guardians. */
export const RECEPTIONIST = new Address(ROOT.slot, ROOT.creator, ROOT.serial + 3, '/system/receptionist');

/** Versions count the changes to all services, so that a follower can tell which of them a listing includes. */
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

/** For the gateway: what this member's own actors register and deregister. */
export const OWN_REGISTRATIONS = 'corecast.registrations';

export interface Registration<R = Ref> {
  readonly service: string;
  readonly ref: R;
  readonly registered: boolean;
}

/** The origin of a registration that was made on this member. Any other is a member's id. */
const HERE = '';

interface Entry {
  readonly ref: Ref;
  readonly origins: Set<string>;
}

export class ReceptionistActor extends Actor {
  readonly #entriesByService = new Map<string, Map<string, Entry>>();
  readonly #servicesByActor = new Map<string, Set<string>>();
  #version = 0;

  register(service: string, ref: Ref, origin = HERE): void {
    const entries = this.#entriesByService.get(service) ?? new Map<string, Entry>();
    const entry = entries.get(ref.id);
    if (origin === HERE && !entry?.origins.has(HERE)) this.#report(service, ref, true);
    if (entry?.origins.add(origin)) return;
    this.#entriesByService.set(service, entries.set(ref.id, { ref, origins: new Set([origin]) }));
    this.#servicesByActor.set(ref.id, (this.#servicesByActor.get(ref.id) ?? new Set<string>()).add(service));
    this.ctx.watch(ref);
    this.#announce(service, ref, true);
  }

  deregister(service: string, ref: Ref, origin = HERE): void {
    const [entries, services] = [this.#entriesByService.get(service), this.#servicesByActor.get(ref.id)];
    const origins = entries?.get(ref.id)?.origins;
    if (!origins?.delete(origin)) return;
    if (origin === HERE) this.#report(service, ref, false);
    if (origins.size > 0 || !entries?.delete(ref.id) || !services?.delete(service)) return;
    if (entries.size === 0) this.#entriesByService.delete(service);
    if (services.size === 0) {
      this.#servicesByActor.delete(ref.id);
      this.ctx.unwatch(ref);
    }
    this.#announce(service, ref, false);
  }

  list(service: string): Listing {
    const refs = Array.from(this.#entriesByService.get(service)?.values() ?? [], ({ ref }) => ref);
    return { version: this.#version, refs };
  }

  /** For a gateway that has just begun to listen. */
  reportAll(): void {
    for (const [service, { ref, origins }] of this.#entries()) if (origins.has(HERE)) this.#report(service, ref, true);
  }

  /** That member has gone. */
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

  #report(service: string, ref: Ref, registered: boolean): void {
    this.ctx.events.publish(OWN_REGISTRATIONS, { service, ref, registered } satisfies Registration);
  }

  #announce(service: string, ref: Ref, registered: boolean): void {
    this.ctx.events.publish(topicOf(service), { version: ++this.#version, ref, registered } satisfies Change);
  }
}
