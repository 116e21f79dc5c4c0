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
import type { Association } from './association.js';
import type { Sequencer } from './sequencer.js';

/** Replicates the receptionist: each member tells the others what has been registered with its own. */
export class ReceptionistReplicator {
  readonly #stage: Stage;
  readonly #local = new Map<string, Registration<ActorRef>>();
  readonly close: () => void;

  constructor(stage: Stage, sequencer: Sequencer, associations: () => Iterable<Association>) {
    this.#stage = stage;
    this.close = stage.events.subscribe(OWN_REGISTRATIONS, (event) => {
      const registration = event as Registration<ActorRef>;
      // A ref to one of corecast's own entities cannot leave the member.
      if (registration.ref.address.creator === ENTITY) return;
      const key = JSON.stringify([registration.service, registration.ref.id]);
      if (registration.registered) this.#local.set(key, registration);
      else this.#local.delete(key);
      sequencer.inOrder([], () => {
        for (const association of associations()) send(association, registration);
      });
    });
    this.#tellReceptionist('reportAll');
  }

  sendAllTo(association: Association): void {
    for (const registration of this.#local.values()) send(association, registration);
  }

  receive(from: Association, verb: 'register' | 'deregister', service: string, ref: unknown): void {
    this.#tellReceptionist(verb, service, this.#stage.own(ref, verb), from.member.id);
  }

  forget(association: Association): void {
    this.#tellReceptionist('forget', association.member.id);
  }

  #tellReceptionist(method: string, ...args: unknown[]): void {
    this.#stage.peers.local.deliver(RECEPTIONIST, methodNamed(method), args, NO_ASK);
  }
}

function send(association: Association, { service, ref, registered }: Registration<ActorRef>): void {
  association.notify({ kind: registered ? 'register' : 'deregister', service }, ref);
}
