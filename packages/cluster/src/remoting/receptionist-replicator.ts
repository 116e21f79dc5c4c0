import {
  type ActorRef,
  Envelope,
  methodNamed,
  OWN_REGISTRATIONS,
  RECEPTIONIST,
  REMOTE,
  type Registration,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { Association } from './association.js';

/** Replicates the receptionist: each member tells the others what has been registered with its own. */
export class ReceptionistReplicator {
  readonly #runtime: ThreadRuntime;
  readonly #local = new Map<string, Registration<ActorRef>>();
  readonly close: () => void;

  constructor(runtime: ThreadRuntime, associations: () => Iterable<Association>) {
    this.#runtime = runtime;
    this.close = runtime.events.subscribe(OWN_REGISTRATIONS, (event) => {
      const registration = event as Registration<ActorRef>;
      // A ref to one of corecast's own entities cannot leave the member.
      const { address } = registration.ref;
      if (address.isVirtual && address.creator !== REMOTE) return;
      const key = JSON.stringify([registration.service, registration.ref.id]);
      if (registration.registered) this.#local.set(key, registration);
      else this.#local.delete(key);
      for (const association of associations()) send(association, registration);
    });
    this.#tellReceptionist('reportAll');
  }

  sendAllTo(association: Association): void {
    for (const registration of this.#local.values()) send(association, registration);
  }

  receive(from: Association, verb: 'register' | 'deregister', service: string, ref: unknown): void {
    this.#tellReceptionist(verb, service, this.#runtime.checkRef(ref, verb), from.member.id);
  }

  forget(association: Association): void {
    this.#tellReceptionist('forget', association.member.id);
  }

  #tellReceptionist(method: string, ...args: unknown[]): void {
    this.#runtime.peers.local.send(new Envelope(RECEPTIONIST, methodNamed(method), args));
  }
}

function send(association: Association, { service, ref, registered }: Registration<ActorRef>): void {
  association.notify({ kind: registered ? 'register' : 'deregister', service }, ref);
}
