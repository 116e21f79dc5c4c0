/**
 * How refs cross between members. An entity goes by its path. Any other actor goes by a stem that its own member makes:
 *
 *   /remote/<member's name><path>#<member's id>:<slot>:<creator>:<serial>:<signature>
 *
 * To every other member that is opaque. The signature means that no table of the refs that have left need be kept, and
 * yet nothing from the network can reach an actor, such as the journal, whose ref was never sent.
 */
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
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
  USER_ENTITIES,
  type Watcher,
} from '@corecast/core/remote';
import type { Types } from '../types.js';

const STEM = /^\/remote\/[\w.-]+(\/[^#]*)#([0-9a-f]{16}\.\d+):(\d+):(\d+):(\d+):([\w-]{16})$/;
/** A guess at how many refs are in use at a time. A miss costs a few microseconds. */
const REMEMBERED = 16_384;
/** Bounds a cache whose keys come from the network. */
const MAX_REMEMBERED_LENGTH = 1024;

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
  /** The living pools, groups, tasks and deputies whose refs have left, by id. Their routers cannot travel. */
  readonly #routed = new Map<string, ActorRef>();
  /** Other members' children that run here go by their deputies' stems, and so have one id wherever they are seen. */
  readonly #aliases = new Map<string, string>();
  readonly #guests = new Map<string, ActorRef>();
  readonly #watcher: Watcher = { notifyTerminated: ({ id }) => this.#routed.delete(id) };
  #closed = false;

  constructor(stage: Stage, types: Types, self: { readonly id: string; readonly name: string }) {
    super(stage);
    this.#stage = stage;
    this.#types = types;
    this.#self = self;
  }

  stemOf(ref: ActorRef): string {
    if (ref.address.creator === FOREIGN) return ref.address.stem;
    return this.#aliases.get(ref.id) ?? this.issue(ref);
  }

  /** For an actor on this member, whatever else it goes by. It has one stem, whether or not the ref has its router. */
  issue(ref: ActorRef): string {
    const { address, router, id } = ref;
    if (router !== undefined && !this.#routed.has(id) && !this.#closed) {
      this.#routed.set(id, ref.withoutOptions());
      this.#stage.watches.add(address, this.#watcher);
    }
    return this.#stems.get(id) ?? remember(this.#stems, id, this.#stemAt(address));
  }

  /** @throws if no member can have made the stem */
  refAt(stem: unknown): ActorRef {
    if (typeof stem !== 'string') throw new Error('a ref is ill-formed');
    const ref = this.#guests.get(stem) ?? this.#refs.get(stem) ?? remember(this.#refs, stem, this.#examine(stem));
    return (this.#routed.size > 0 && this.#routed.get(ref.id)) || ref;
  }

  close(): void {
    this.#closed = true;
    for (const { address } of this.#routed.values()) this.#stage.watches.remove(address, this.#watcher);
    this.#routed.clear();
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
    const [, path, member, slot, creator, serial, signature] = STEM.exec(stem) ?? [];
    if (signature === undefined) throw new Error('a ref is ill-formed');
    if (member !== this.#self.id) return stage.refTo(foreignAddress(stem));
    const expected = this.#sign(stem.slice(0, -signature.length));
    if (!timingSafeEqual(Buffer.from(signature), Buffer.from(expected))) throw new Error('a ref is forged');
    return stage.refTo(new Address(Number(slot), Number(creator), Number(serial), path!));
  }

  #stemAt({ path, slot, creator, serial }: Address): string {
    const unsigned = `${prefixOf(this.#self.name)}${path}#${[this.#self.id, slot, creator, serial].join(':')}:`;
    return unsigned + this.#sign(unsigned);
  }

  #sign(text: string): string {
    return createHmac('sha256', this.#secret).update(text).digest('base64url').slice(0, 16);
  }
}

export function remember<V>(cache: Map<string, V>, key: string, value: V): V {
  if (key.length > MAX_REMEMBERED_LENGTH) return value;
  if (cache.size >= REMEMBERED) cache.clear();
  cache.set(key, value);
  return value;
}
