import { type CodecHost, type RefForm, Unsendable } from '@corecast/wire';
import type { RuntimeContext } from '../actor/runtime-context.js';
import { ActorRef } from '../messaging/actor-ref.js';
import { ClassValues } from '../messaging/class-values.js';
import { Address } from '../protocol/address.js';
import { EncodedValues, type ExtensionData } from '../protocol/extension-data.js';
import type { Extensions } from './extension.js';

/** Tells the codec between threads about refs and `EncodedValues`. Both travel as a short list, and are rebuilt from it. */
export class RefValues extends ClassValues implements CodecHost {
  readonly #runtime: RuntimeContext;
  readonly #extensions: Extensions;

  constructor(runtime: RuntimeContext, extensions: Extensions) {
    super(runtime.loader);
    this.#runtime = runtime;
    this.#extensions = extensions;
  }

  isRef(value: object): boolean {
    return value instanceof ActorRef || value instanceof EncodedValues;
  }

  isImmutable(value: unknown): boolean {
    return value instanceof ActorRef ? value.isBare(this.#runtime.messenger) : value instanceof EncodedValues;
  }

  flattenRef(value: object): RefForm {
    if (value instanceof EncodedValues) return value.toList();
    const { address, route } = this.#ownRef(value);
    const { slot, creator, serial, basePath } = address;
    return route === undefined
      ? [slot, creator, serial, basePath]
      : [slot, creator, serial, basePath, route.descriptor];
  }

  reviveRef(form: RefForm): object {
    if (typeof form[0] === 'string') return this.#extensions.for({ extension: form[0] }).reviveValues!(form);
    const address = new Address(form[0] as number, form[1] as number, form[2] as number, form[3] as string);
    return this.#refWith(address, form[4] as ExtensionData | undefined);
  }

  copyRef(value: object): object {
    if (value instanceof EncodedValues) return value;
    const ref = this.#ownRef(value);
    if (ref.messenger === this.#runtime.messenger) return ref.withoutOptions();
    // This happens only in the test kit, where a closure can carry a ref from one thread to another.
    return this.#refWith(
      ref.address,
      this.#runtime.codec.copy([ref.route?.descriptor])[0] as ExtensionData | undefined,
    );
  }

  #refWith(address: Address, route: ExtensionData | undefined): ActorRef {
    return this.#runtime.refTo(
      address,
      route && this.#extensions.for(route).createRoute!(route.data as never, address),
    );
  }

  #ownRef(value: object): ActorRef {
    const ref = value as ActorRef;
    if (ref.messenger.system === this.#runtime.messenger.system) return ref;
    throw new Unsendable(`the ref to ${ref.path} belongs to another actor system`);
  }
}
