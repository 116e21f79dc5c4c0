import { type CodecHost, type RefForm, Unsendable } from '@corecast/wire';
import { ActorRef, type Courier } from '../actor/actor-ref.js';
import { Address } from '../actor/address.js';
import type { Catalog } from '../actor/venue.js';
import { ClassValues } from '../class-values.js';
import type { Plan } from '../routing/plan.js';

interface RefMaker {
  readonly courier: Courier;
  routedRef(address: Address, plan: Plan | undefined): ActorRef;
}

/** Tells the codec of refs as well. */
export class Values extends ClassValues implements CodecHost {
  readonly #refs: RefMaker;

  constructor(refs: RefMaker, catalog: Catalog) {
    super(catalog);
    this.#refs = refs;
  }

  isRef(value: object): boolean {
    return value instanceof ActorRef;
  }

  isImmutable(value: unknown): boolean {
    return value instanceof ActorRef && value.isBare(this.#refs.courier);
  }

  flattenRef(ref: object): RefForm {
    const { address, router } = this.#own(ref);
    const { slot, creator, serial, stem } = address;
    return router === undefined ? [slot, creator, serial, stem] : [slot, creator, serial, stem, router.plan];
  }

  reviveRef(form: RefForm): ActorRef {
    const address = new Address(form[0] as number, form[1] as number, form[2] as number, form[3] as string);
    return this.#refs.routedRef(address, form[4] as Plan | undefined);
  }

  copyRef(ref: object): ActorRef {
    const own = this.#own(ref);
    if (own.courier === this.#refs.courier) return own.withoutOptions();
    // Only in the test kit, where a closure can carry a ref from one thread to another.
    const plan = own.router?.plan as Plan | undefined;
    if (plan?.kind !== 'group' || !('refs' in plan.members)) return this.#refs.routedRef(own.address, plan);
    return this.#refs.routedRef(own.address, {
      ...plan,
      members: { refs: plan.members.refs.map((each) => this.copyRef(each)) },
    });
  }

  #own(value: object): ActorRef {
    const ref = value as ActorRef;
    if (ref.courier.system === this.#refs.courier.system) return ref;
    throw new Unsendable(`the ref to ${ref.path} belongs to another actor system`);
  }
}
