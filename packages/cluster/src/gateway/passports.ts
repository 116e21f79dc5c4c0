/**
 * How refs cross between members. An entity goes by its path. Any other actor goes by a stem that its own member makes:
 *
 *   /remote/<member's name><path>#<member's id>:<kind>:<slot>:<creator>:<serial>:<signature>
 *
 * To every other member that is opaque. The signature means that no table of the refs that have left need be kept, and
 * yet nothing from the network can reach an actor, such as the journal, whose ref was never sent.
 */
import { createHmac, randomBytes } from 'node:crypto';
import {
  type ActorRef,
  Address,
  type Class,
  entityAbove,
  FOREIGN,
  foreignAddress,
  NetworkValues,
  type RefForm,
  type Stage,
  Unsendable,
  USER_ENTITIES,
} from '@corecast/core/remote';
import type { Types } from '../types.js';

const STEM = /^\/remote\/[\w.-]+(\/[^#]*)#([0-9a-f]{16}\.\d+):([apr]):(\d+):(\d+):(\d+):([\w-]{16})$/;
/** A guess at how many refs are in use at a time. A miss costs a few microseconds. */
const REMEMBERED = 16_384;

/** The id of the member that the actor is on. */
export function memberOf(stem: string): string {
  const start = stem.indexOf('#') + 1;
  return stem.slice(start, stem.indexOf(':', start));
}

/** How other members spell the start of this one's paths. */
export function prefixOf(memberName: string): string {
  return `/remote/${memberName}`;
}

/** One tenure's. What an earlier one has issued leads nowhere. */
export class Passports extends NetworkValues {
  readonly #stage: Stage;
  readonly #types: Types;
  readonly #self: { readonly id: string; readonly name: string };
  readonly #secret = randomBytes(32);
  readonly #stems = new Map<string, string>();
  readonly #refs = new Map<string, ActorRef>();
  /** The pools and groups whose refs have left, by id. Their plans cannot travel. */
  readonly #routed = new Map<string, ActorRef>();
  /** Other members' children that run here go by their deputies' stems, and so have one id wherever they are seen. */
  readonly #aliases = new Map<string, string>();
  readonly #guests = new Map<string, ActorRef>();

  constructor(stage: Stage, types: Types, self: { readonly id: string; readonly name: string }) {
    super(stage);
    this.#stage = stage;
    this.#types = types;
    this.#self = self;
  }

  stemOf(ref: ActorRef): string {
    if (ref.address.creator === FOREIGN) return ref.address.stem;
    const { id } = ref;
    return this.#aliases.get(id) ?? this.#stems.get(id) ?? remember(this.#stems, id, this.issue(ref));
  }

  /** For an actor on this member, whatever else it goes by. */
  issue(ref: ActorRef): string {
    const { address, router, path, id } = ref;
    if (address.creator < 0) throw new Unsendable(`${path} is corecast's own, and cannot be sent to another member`);
    const kind = router === undefined ? 'a' : (router.plan as { kind: string }).kind === 'remote' ? 'r' : 'p';
    if (kind === 'p' && !this.#routed.has(id)) {
      this.#routed.set(id, ref.withoutOptions());
      this.#stage.watches.add(address, { notifyTerminated: () => this.#routed.delete(id) });
    }
    const particulars = [this.#self.id, kind, address.slot, address.creator, address.serial].join(':');
    const unsigned = `${prefixOf(this.#self.name)}${path}#${particulars}:`;
    return unsigned + this.#sign(unsigned);
  }

  /** @throws if no member can have made the stem */
  refAt(stem: unknown): ActorRef {
    if (typeof stem !== 'string') throw new Error('a ref is ill-formed');
    return this.#guests.get(stem) ?? this.#refs.get(stem) ?? remember(this.#refs, stem, this.#examine(stem));
  }

  /** Returns the function that ends it. */
  alias(stem: string, ref: ActorRef): () => void {
    this.#aliases.set(ref.id, stem);
    this.#guests.set(stem, ref);
    return () => {
      this.#aliases.delete(ref.id);
      this.#guests.delete(stem);
    };
  }

  // For the codec.

  override flattenRef(ref: object): RefForm {
    super.flattenRef(ref);
    return [this.stemOf(ref as ActorRef)];
  }

  override reviveRef([stem]: RefForm): object {
    return this.refAt(stem);
  }

  override classFor(key: string): Class | undefined {
    return this.#types.valueClass(key);
  }

  #examine(stem: string): ActorRef {
    const stage = this.#stage;
    if (stem.startsWith(`${USER_ENTITIES}/`) && stem.split('/').length === 5 && entityAbove(stem)) {
      return stage.refTo(foreignAddress(stem));
    }
    const [, path, member, kind, slot, creator, serial, signature] = STEM.exec(stem) ?? [];
    if (signature === undefined) throw new Error('a ref is ill-formed');
    if (member !== this.#self.id) return stage.refTo(foreignAddress(stem));
    if (signature !== this.#sign(stem.slice(0, -signature.length))) throw new Error('a ref is forged');
    const address = new Address(Number(slot), Number(creator), Number(serial), path!);
    return kind === 'r' ? stage.border.refTo(address) : (this.#routed.get(address.id) ?? stage.refTo(address));
  }

  #sign(text: string): string {
    return createHmac('sha256', this.#secret).update(text).digest('base64url').slice(0, 16);
  }
}

export function remember<V>(cache: Map<string, V>, key: string, value: V): V {
  if (cache.size >= REMEMBERED) cache.clear();
  cache.set(key, value);
  return value;
}
