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

export class ReceptionistActor extends Actor {
  readonly #refsByService = new Map<string, Map<string, Ref>>();
  readonly #servicesByActor = new Map<string, Set<string>>();
  #version = 0;

  register(service: string, ref: Ref): void {
    const refs = this.#refsByService.get(service) ?? new Map<string, Ref>();
    if (refs.has(ref.id)) return;
    this.#refsByService.set(service, refs.set(ref.id, ref));
    this.#servicesByActor.set(ref.id, (this.#servicesByActor.get(ref.id) ?? new Set<string>()).add(service));
    this.ctx.watch(ref);
    this.#announce(service, ref, true);
  }

  deregister(service: string, ref: Ref): void {
    const [refs, services] = [this.#refsByService.get(service), this.#servicesByActor.get(ref.id)];
    if (!refs?.delete(ref.id) || !services?.delete(service)) return;
    if (refs.size === 0) this.#refsByService.delete(service);
    if (services.size === 0) {
      this.#servicesByActor.delete(ref.id);
      this.ctx.unwatch(ref);
    }
    this.#announce(service, ref, false);
  }

  list(service: string): Listing {
    return { version: this.#version, refs: [...(this.#refsByService.get(service)?.values() ?? [])] };
  }

  protected override onTerminated(ref: Ref): void {
    for (const service of this.#servicesByActor.get(ref.id) ?? []) this.deregister(service, ref);
  }

  #announce(service: string, ref: Ref, registered: boolean): void {
    this.ctx.events.publish(topicOf(service), { version: ++this.#version, ref, registered } satisfies Change);
  }
}
