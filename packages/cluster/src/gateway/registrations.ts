import {
  type ActorRef,
  ENTITY,
  methodNamed,
  NO_ASK,
  OWN_REGISTRATIONS,
  RECEPTIONIST,
  type Registration,
  type Stage,
} from '@corecast/core/remote';
import type { Correspondent } from './correspondent.js';
import type { Lane } from './lane.js';

/** Keeps the receptionists alike: each member tells the others what has been registered with its own. */
export class Registrations {
  readonly #stage: Stage;
  readonly #own = new Map<string, Registration<ActorRef>>();
  readonly close: () => void;

  constructor(stage: Stage, lane: Lane, others: () => Iterable<Correspondent>) {
    this.#stage = stage;
    this.close = stage.events.subscribe(OWN_REGISTRATIONS, (event) => {
      const registration = event as Registration<ActorRef>;
      // One of corecast's own, which cannot leave the member.
      if (registration.ref.address.creator === ENTITY) return;
      const key = JSON.stringify([registration.service, registration.ref.id]);
      if (registration.registered) this.#own.set(key, registration);
      else this.#own.delete(key);
      lane.inOrder([], () => {
        for (const other of others()) tell(other, registration);
      });
    });
    this.#tellReceptionist('reportAll');
  }

  greet(other: Correspondent): void {
    for (const registration of this.#own.values()) tell(other, registration);
  }

  hear(from: Correspondent, verb: 'register' | 'deregister', service: string, ref: unknown): void {
    this.#tellReceptionist(verb, service, this.#stage.own(ref, verb), from.member.id);
  }

  forget(other: Correspondent): void {
    this.#tellReceptionist('forget', other.member.id);
  }

  #tellReceptionist(method: string, ...args: unknown[]): void {
    this.#stage.peers.local.deliver(RECEPTIONIST, methodNamed(method), args, NO_ASK);
  }
}

function tell(other: Correspondent, { service, ref, registered }: Registration<ActorRef>): void {
  other.notify([registered ? 'register' : 'deregister', service], ref);
}
