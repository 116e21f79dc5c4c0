import type { ActorRef, Router } from '../actor/actor-ref.js';
import type { Address } from '../actor/address.js';
import type { Terms } from '../actor/envelope.js';
import { FLUSH, type Method } from '../actor/method.js';
import type { Watcher } from '../actor/watches.js';
import { isAlive } from './intake.js';
import { envelopeFor, giveUp, type Letter, sendLate, snapshot } from './letter.js';
import type { GroupPlan } from './plan.js';
import type { PoolRegistry } from './pool-router.js';
import type { Engaged, RoutingVenue } from './routing-venue.js';
import type { Following } from './service-view.js';
import { Spread } from './spread.js';

/** A group, as one thread sends to it. It finds out the members at its first message, and keeps that waiting meanwhile. */
export class GroupRouter implements Router, Engaged, Watcher {
  readonly plan: GroupPlan;
  readonly routees: readonly Address[];
  readonly #venue: RoutingVenue;
  readonly #registry: Pick<PoolRegistry, 'engage'>;
  readonly #address: Address;
  readonly #spread: Spread;
  readonly #stopped: Int32Array;
  #state: 'unused' | 'open' | 'stopped' = 'unused';
  /** Undefined while they are being looked up. */
  #members: readonly ActorRef[] | undefined;
  #waiting: Letter[] = [];
  #resolving: Promise<void> | undefined;
  /** For a group by service key, in place of `#members`. */
  #following: Following | undefined;

  constructor(venue: RoutingVenue, registry: Pick<PoolRegistry, 'engage'>, address: Address, plan: GroupPlan) {
    const refs = 'refs' in plan.members ? plan.members.refs : undefined;
    this.plan = plan;
    this.routees = [address, ...(refs ?? []).flatMap((ref) => ref.router?.routees ?? [ref.address])];
    this.#venue = venue;
    this.#registry = registry;
    this.#address = address;
    this.#spread = new Spread(venue, plan.router, refs);
    this.#members = refs;
    this.#stopped = new Int32Array(plan.stopped);
  }

  get drained(): boolean {
    return this.#waiting.length === 0;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    const { members } = this.plan;
    if (this.#state !== 'stopped' && Atomics.load(this.#stopped, 0) === 1) this.close();
    if (this.#state === 'unused') this.#open();
    if (this.#state === 'open' && 'paths' in members && this.#members?.length !== members.paths.length) {
      if (this.#members?.length === 0) this.#members = undefined;
      this.#resolving ??= this.#resolve(members.paths);
    }
    this.#send({ to, method, args, askId, terms });
  }

  cancel(askId: number): void {
    const index = this.#waiting.findIndex((letter) => letter.askId === askId);
    this.#venue.queue.wake();
    if (index < 0) this.#spread.cancel(askId);
    else giveUp(this.#venue, envelopeFor(this.#venue, this.#waiting.splice(index, 1)[0]!));
  }

  /** A stream earns credit only from a member, to which its ask has been passed by then. */
  credit(): void {}

  /** The members live on, so it is enough that they have been sent all. */
  flush(): Promise<unknown> {
    const options = { timeout: Infinity, route: this };
    return this.drained ? Promise.resolve() : this.#venue.asks.send(this.#address, FLUSH, [], options).catch(() => {});
  }

  close(): readonly Address[] {
    Atomics.store(this.#stopped, 0, 1);
    this.#state = 'stopped';
    this.#following?.stop();
    this.#watchMembers([]);
    this.#update([]);
    return [];
  }

  threadLost(slot: number): void {
    if (slot === this.#address.slot) this.close();
  }

  /** A member has stopped. If it was found by its path, the next message looks for another there. */
  notifyTerminated({ id }: Address): void {
    this.#members = this.#members?.filter((member) => member.id !== id);
  }

  #send(letter: Letter): void {
    const venue = this.#venue;
    const view = this.#following?.view;
    const members = view === undefined || view.pending ? this.#members : view.refs;
    if (this.#state === 'stopped') venue.reports.undeliverable(envelopeFor(venue, letter), undefined);
    else if (members === undefined) this.#waiting.push(snapshot(venue, letter));
    else if (letter.method === FLUSH) venue.asks.take(letter.askId)?.resolve(undefined);
    else this.#spread.send(letter, members);
  }

  #open(): void {
    const { members } = this.plan;
    // A group ends with the thread that made it, which had no chance to say so.
    if (!isAlive(this.#venue, this.#address.creator)) {
      this.close();
      return;
    }
    this.#state = 'open';
    // A routee's address outlasts it.
    if ('refs' in members) this.#watchMembers(members.refs.filter(({ address }) => !address.isRoutee));
    if ('service' in members) this.#following = this.#venue.listings.follow(members.service, () => this.#sendWaiting());
    this.#registry.engage(this.#address, this, () => this.close());
  }

  async #resolve(paths: readonly string[]): Promise<void> {
    const found = await Promise.all(paths.map((path) => this.#venue.resolve(path).catch(() => undefined)));
    this.#resolving = undefined;
    if (this.#state === 'stopped') return;
    const members = found.filter((ref) => ref !== undefined);
    this.#watchMembers(members);
    this.#update(members);
  }

  #watchMembers(members: readonly ActorRef[]): void {
    const { watches } = this.#venue;
    for (const { address } of this.#members ?? []) watches.remove(address, this);
    for (const { address } of members) watches.add(address, this);
  }

  #update(members: readonly ActorRef[]): void {
    this.#members = members;
    this.#sendWaiting();
  }

  #sendWaiting(): void {
    if (this.#state === 'open' && this.#following?.view.pending) return;
    this.#venue.queue.wake();
    for (const letter of this.#waiting.splice(0)) sendLate(this.#venue, letter, () => this.#send(letter));
  }
}
