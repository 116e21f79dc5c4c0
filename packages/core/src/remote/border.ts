/**
 * What one thread does for refs that lead off the member. The gateway encodes their messages, but too late to throw at
 * the sender; so the sender first tries an encoding by the same rules.
 */
import { type Class, Codec, type CodecHost, keepingMarks, Packet, type RefForm, Unsendable } from '@corecast/wire';
import { ActorRef, type Courier, type Router } from '../actor/actor-ref.js';
import { type Address, ENTITY, MAIN_SLOT } from '../actor/address.js';
import { foreignAddress } from '../actor/entity-address.js';
import type { Terms } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import type { Venue } from '../actor/venue.js';
import { OWN_CLASSES, ownKeyOf } from '../class-values.js';
import { USER_ENTITIES } from '../path.js';
import { messageRefusal } from '../refusals.js';

interface BorderVenue extends Venue {
  readonly courier: Courier;
}

const OWN = 'corecast:';
const REMOTE = { kind: 'remote' };

/** Whether the router only leads to one actor, which is or may be on another member. */
export function leadsOffMember(router: Router): boolean {
  return router.plan === REMOTE;
}

export function typeKey(typeName: string): string {
  return `type:${typeName}`;
}

export function ownClassAt(key: string): Class | undefined {
  return key.startsWith(OWN) ? OWN_CLASSES.get(key.slice(OWN.length)) : undefined;
}

/** The rules for values between members: a class goes by its `typeName`, and never by where it is. */
export class NetworkValues implements CodecHost {
  readonly #venue: BorderVenue;

  constructor(venue: BorderVenue) {
    this.#venue = venue;
  }

  isRef(value: object): boolean {
    return value instanceof ActorRef;
  }

  flattenRef(ref: object): RefForm {
    const { courier, address } = ref as ActorRef;
    if (courier.system !== this.#venue.courier.system) {
      throw new Unsendable(`the ref to ${address.path} belongs to another actor system`);
    }
    if (address.creator !== ENTITY) return [];
    throw new Unsendable(`${address.path} is corecast's own, and cannot be sent to another member`);
  }

  keyOf(type: Class): string | undefined {
    if (ownKeyOf(type) !== undefined) return OWN + type.name;
    if (!Object.hasOwn(type, 'module')) return undefined;
    const { typeName } = type as { typeName?: unknown };
    if (Object.hasOwn(type, 'typeName') && typeof typeName === 'string') return typeKey(typeName);
    throw new Unsendable(
      `an instance of ${type.name} cannot be sent to another member; give the class its own \`static typeName\`, ` +
        'and list it in the types of Cluster.join',
    );
  }

  // Only the gateway reads.

  reviveRef(_form: RefForm): object {
    throw new TypeError('Only the gateway reads refs');
  }

  classFor(_key: string): Class | undefined {
    return undefined;
  }

  copyRef(ref: object): object {
    return ref;
  }

  async load(): Promise<void> {}
}

export class Border {
  readonly #venue: BorderVenue;
  #codec: Codec | undefined;
  /** Gone while in use, since a getter may send while a value is being encoded. */
  #spare: Packet | undefined;

  constructor(venue: BorderVenue) {
    this.#venue = venue;
  }

  /** For a foreign address, a deputy's, or that of an entity on this member, which may not stay here. */
  refTo(address: Address): ActorRef {
    const { courier } = this.#venue;
    if (address.creator === ENTITY && !address.stem.startsWith(USER_ENTITIES)) return new ActorRef(courier, address);
    const to = address.creator === ENTITY ? foreignAddress(address.stem) : address;
    return new ActorRef(courier, to, { router: new RemoteRouter(this.#venue, this, to) });
  }

  /** @throws Unsendable */
  check(values: unknown[]): void {
    if (values.length > 1 || typeof (values[0] ?? 0) !== 'number') this.#tryEncoding(values);
  }

  #tryEncoding(values: unknown[]): void {
    const { cluster, wire } = this.#venue.settings;
    const limits = { maxBytes: cluster.maxMessageBytes, maxDepth: wire.maxMessageDepth };
    this.#codec ??= new Codec(new NetworkValues(this.#venue), limits);
    const [codec, packet] = [this.#codec, this.#spare ?? Object.assign(new Packet(), { leavesProcess: true })];
    this.#spare = undefined;
    keepingMarks(() => codec.encode(values, packet));
    packet.reset(0);
    this.#spare = packet;
  }
}

class RemoteRouter implements Router {
  readonly plan = REMOTE;
  readonly routees: readonly [Address];
  readonly #venue: Venue;
  readonly #border: Border;

  constructor(venue: Venue, border: Border, address: Address) {
    this.routees = [address];
    this.#venue = venue;
    this.#border = border;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    try {
      this.#border.check(args);
    } catch (error) {
      throw messageRefusal(to, method.name, error);
    }
    this.#venue.peers.at(MAIN_SLOT).deliver(to, method, args, askId, terms);
  }

  cancel(askId: number): void {
    this.#venue.peers.at(MAIN_SLOT).cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.#venue.peers.at(MAIN_SLOT).credit(askId, items);
  }

  /** It holds nothing: the actor is drained as a plain one is. */
  async flush(): Promise<void> {}

  close(): readonly Address[] {
    return [];
  }
}
