/**
 * How refs cross between members. An entity goes by its path. Any other actor goes by a token that its own member signs:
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
  entityAbove,
  REMOTE,
  RecentMap,
  remoteAddress,
  type ThreadRuntime,
  USER_ENTITIES,
  type Watcher,
} from '@corecast/core/internal';

const TOKEN = /^\/remote\/[\w.-]+(\/[^#]*)#([0-9a-f]{16}\.\d+):(\d+):(\d+):(\d+):([\w-]{16})$/;
/** A guess at how many refs or entities are in use at a time. A cache miss costs a few microseconds. */
export const CACHE_CAPACITY = 16_384;
/** Longer keys are not cached, since they come from the network. */
export const MAX_CACHED_LENGTH = 1024;

/** The id of the member that issued the token. */
export function memberOf(token: string): string {
  const start = token.indexOf('#') + 1;
  return token.slice(start, token.indexOf(':', start));
}

/** How other members spell the start of this one's paths. */
export function remotePathPrefix(memberName: string): string {
  return `/remote/${memberName}`;
}

/** Signs and checks ref tokens for one session. Tokens from before a rejoin no longer resolve. */
export class RefSerializer {
  readonly #runtime: ThreadRuntime;
  readonly #self: { readonly id: string; readonly name: string };
  readonly #secret = randomBytes(32);
  readonly #tokens = new RecentMap<string, string>(CACHE_CAPACITY);
  readonly #refs = new RecentMap<string, ActorRef>(CACHE_CAPACITY);
  /** The live pools, groups, tasks and proxies whose refs have been sent, by id. Their routes cannot travel. */
  readonly #routed = new Map<string, ActorRef>();
  /** Another member's child that runs here goes by its proxy's token, so that it has one id wherever it is seen. */
  readonly #aliases = new Map<string, string>();
  readonly #aliased = new Map<string, ActorRef>();
  readonly #watcher: Watcher = { notifyTerminated: ({ id }) => this.#routed.delete(id) };
  #closed = false;

  constructor(runtime: ThreadRuntime, self: { readonly id: string; readonly name: string }) {
    this.#runtime = runtime;
    this.#self = self;
  }

  tokenOf(ref: ActorRef): string {
    if (ref.address.creator === REMOTE) return ref.address.basePath;
    return this.#aliases.get(ref.id) ?? this.issue(ref);
  }

  /** The token of a local actor, ignoring any alias. It is the same whether or not the ref has its route. */
  issue(ref: ActorRef): string {
    const { address, route, id } = ref;
    if (route !== undefined && !this.#routed.has(id) && !this.#closed) {
      this.#routed.set(id, ref.withoutOptions());
      this.#runtime.watches.add(address, this.#watcher);
    }
    const token = this.#tokens.get(id) ?? this.#createToken(address);
    this.#tokens.set(id, token);
    return token;
  }

  /** The token for a message to a remote address, or to the child that the proxy at this address stands for. */
  tokenAt(address: Address): string {
    return address.creator === REMOTE ? address.basePath : this.issue(this.#runtime.refTo(address));
  }

  /** @throws if the token is ill-formed, or names this member without its signature */
  refAt(token: string): ActorRef {
    let ref = this.#aliased.get(token) ?? this.#refs.get(token);
    if (ref === undefined) {
      ref = this.#parse(token);
      if (token.length <= MAX_CACHED_LENGTH) this.#refs.set(token, ref);
    }
    return (this.#routed.size > 0 && this.#routed.get(ref.id)) || ref;
  }

  close(): void {
    this.#closed = true;
    for (const { address } of this.#routed.values()) this.#runtime.watches.remove(address, this.#watcher);
    this.#routed.clear();
  }

  /** Lets the token stand for a local actor. Returns the function that removes the alias. */
  alias(token: string, ref: ActorRef): () => void {
    this.#aliases.set(ref.id, token);
    this.#aliased.set(token, ref);
    return () => {
      this.#aliases.delete(ref.id);
      this.#aliased.delete(token);
    };
  }

  #parse(token: string): ActorRef {
    const runtime = this.#runtime;
    if (token.startsWith(`${USER_ENTITIES}/`) && token.split('/').length === 5 && entityAbove(token)) {
      return runtime.refTo(remoteAddress(token));
    }
    const [, path, member, slot, creator, serial, signature] = TOKEN.exec(token) ?? [];
    if (signature === undefined) throw new Error('a ref is ill-formed');
    if (member !== this.#self.id) return runtime.refTo(remoteAddress(token));
    const expected = this.#sign(token.slice(0, -signature.length));
    if (!timingSafeEqual(Buffer.from(signature), Buffer.from(expected))) throw new Error('a ref is forged');
    return runtime.refTo(new Address(Number(slot), Number(creator), Number(serial), path!));
  }

  #createToken({ path, slot, creator, serial }: Address): string {
    const unsigned = `${remotePathPrefix(this.#self.name)}${path}#${[this.#self.id, slot, creator, serial].join(':')}:`;
    return unsigned + this.#sign(unsigned);
  }

  #sign(text: string): string {
    return createHmac('sha256', this.#secret).update(text).digest('base64url').slice(0, 16);
  }
}
