import { type Address, generationOf } from '../actor/address.js';
import type { Cell } from '../actor/cell.js';
import { entityAddress } from '../actor/entity-address.js';
import type { Envelope } from '../actor/envelope.js';
import { LIST_ENTITIES, type Method, STOP_ENTITIES } from '../actor/method.js';
import { USER_ENTITIES } from '../path.js';
import { Colony } from './colony.js';
import { EntityRefs } from './entity-refs.js';
import { type CLOSES, type EntityType, EntityTypes } from './entity-types.js';
import type { EntityVenue } from './entity-venue.js';

type Whose = keyof typeof CLOSES;

/** The entities that have their place on one thread. */
export class Entities {
  readonly refs: EntityRefs;
  readonly #venue: EntityVenue;
  readonly #types: EntityTypes;
  /** By their types' paths. */
  readonly #colonies = new Map<string, Colony>();
  /** On a thread that replaces another: what waits until the children of that one's entities have stopped. */
  #held: Envelope[] | undefined;
  /** On a member's main thread: the slots that it has given entities. */
  readonly #lodgings = new Set<number>();

  constructor(venue: EntityVenue, types: SharedArrayBuffer) {
    this.#venue = venue;
    this.#types = new EntityTypes(types);
    this.refs = new EntityRefs(venue, this.#types);
    if (generationOf(venue.thread) > 1) this.#held = [];
  }

  get size(): number {
    return [...this.#colonies.values()].reduce((sum, { size }) => sum + size, 0);
  }

  /** Of the whole system. */
  get types(): EntityType[] {
    return this.#types.all;
  }

  /** Undefined unless the path is an entity's. */
  typeOf(path: string): EntityType | undefined {
    return this.#types.find(typePathOf(path));
  }

  /** The entity's cell, if it has one that takes messages. */
  find({ stem }: Address): Cell | undefined {
    return this.#colonies.get(typePathOf(stem))?.find(stem);
  }

  deliver(envelope: Envelope): void {
    const venue = this.#venue;
    // Mail for another thread comes here once that thread has ended, and mail for this one once it has.
    if (envelope.to.slot !== venue.slot || !venue.isAlive(venue.thread))
      venue.reports.undeliverable(envelope, undefined);
    else if (envelope.method === STOP_ENTITIES) void this.#passivateAll(envelope);
    else if (this.#held !== undefined) this.#hold(envelope);
    else if (envelope.method === LIST_ENTITIES) envelope.resolve(this.#ofProgram.flatMap((colony) => colony.paths));
    else this.#colonyAt(typePathOf(envelope.to.stem)).deliver(envelope);
  }

  /** For a cluster's gateway: where an entity is to live on this member. */
  lodge(type: EntityType, id: string, path: string): Address {
    const home = this.refs.homeOf(type, id, path);
    this.#lodgings.add(home.slot);
    return home;
  }

  /**
   * The paths of the lodged entities that are live, once their threads have read what this one has sent them so far.
   * No other thread is asked, since it may be blocked for as long as it likes.
   */
  async listLodged(): Promise<string[]> {
    const lists = await this.#askEach([...this.#lodgings], LIST_ENTITIES, []);
    return lists.flatMap((list) => (list.status === 'fulfilled' ? (list.value as string[]) : []));
  }

  /** For the shutdown. Resolves when they have stopped on every thread, and none can be activated again. */
  async stopEverywhere(whose: Whose): Promise<void> {
    const { table } = this.#venue;
    this.#types.close(whose);
    const slots = Array.from({ length: table.topSlot + 1 }, (_, slot) => slot).filter((slot) => !table.isPinned(slot));
    if (this.#types.all.length > 0) await this.#askEach(slots, STOP_ENTITIES, [whose]);
  }

  #askEach(slots: number[], method: Method, args: unknown[]): Promise<PromiseSettledResult<unknown>[]> {
    const { asks } = this.#venue;
    const ask = (slot: number): Promise<unknown> =>
      asks.send(entityAddress(slot, USER_ENTITIES), method, args, { timeout: Infinity });
    return Promise.allSettled(slots.map(ask));
  }

  get #ofProgram(): Colony[] {
    return [...this.#colonies.values()].filter(({ whose }) => whose === 'user');
  }

  #hold(envelope: Envelope): void {
    if (this.#held!.push(envelope) === 1) void this.#release();
  }

  async #passivateAll(request: Envelope): Promise<void> {
    const [whose] = request.args as [Whose];
    const colonies = [...this.#colonies.values()].filter((colony) => colony.whose === whose);
    await Promise.all(colonies.map((colony) => colony.passivateAll()));
    request.resolve(undefined);
  }

  async #release(): Promise<void> {
    const { queue } = this.#venue;
    queue.begin();
    await this.#venue.orphansStopped(USER_ENTITIES);
    const held = this.#held!;
    this.#held = undefined;
    for (const envelope of held) this.deliver(envelope);
    queue.end();
  }

  #colonyAt(path: string): Colony {
    let colony = this.#colonies.get(path);
    if (colony === undefined) {
      // Whoever made the ref had entered the type.
      colony = new Colony(this.#venue, this.#types, this.#types.find(path)!);
      this.#colonies.set(path, colony);
    }
    return colony;
  }
}

function typePathOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/'));
}
