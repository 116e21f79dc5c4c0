import type { ActorCell } from '../../actor/actor-cell.js';
import type { Child } from '../../actor/supervision/child.js';
import type { Address } from '../../protocol/address.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import type { ElasticSize } from './elastic-size.js';
import { routeeSerial } from './plan.js';
import { ABSENT, ENDING, PRESENT, STARTING } from './routee-states.js';
import type { RouterState } from './router-states.js';

/** Creates an elastic pool's routees when they are wanted, on the pool's thread. `elastic-size.ts` has the protocol. */
export class Resizer implements RouterState {
  readonly drained = true;
  readonly #runtime: ThreadRuntime;
  readonly #pool: ActorCell;
  readonly #size: ElasticSize;
  readonly #routees: readonly Address[];
  readonly #create: (routee: Address) => void;

  constructor(
    runtime: ThreadRuntime,
    pool: ActorCell,
    size: ElasticSize,
    routees: readonly Address[],
    create: (routee: Address) => void,
  ) {
    this.#runtime = runtime;
    this.#pool = pool;
    this.#size = size;
    this.#routees = routees;
    this.#create = create;
    for (const [index, { serial }] of routees.entries())
      if (index >= size.min) runtime.childRegistry.onDemand.set(serial, (fromSlot) => this.#locate(index, fromSlot));
  }

  /** Says whether the routee has ended for being idle, and so is not replaced. */
  routeeStopped({ serial }: Child): boolean {
    const size = this.#size;
    const index = serial - routeeSerial(this.#pool.address, 0);
    const hasEnded = size.states.stateOf(index) === ENDING;
    if (hasEnded) size.states.set(index, ABSENT, size.concurrency);
    else size.states.set(index, PRESENT, 0);
    this.#runtime.queue.defer(() => this.#resize());
    return hasEnded;
  }

  threadLost(): void {
    this.#runtime.queue.defer(() => this.#resize());
  }

  /** The pool has stopped. */
  close(): void {
    for (const { serial } of this.#routees) this.#runtime.childRegistry.onDemand.delete(serial);
  }

  /** The routee's own thread asks if it holds mail. Any other has marked it as starting, or only wants to watch it. */
  #locate(index: number, fromSlot: number): boolean {
    const routee = this.#routees[index]!;
    if (this.#size.queue.closed) return this.#runtime.childRegistry.find(routee) !== undefined;
    const isFromHost = fromSlot === routee.slot;
    if (isFromHost) this.#size.states.markStarting(index);
    // An actor cannot be created in the middle of a frame.
    this.#runtime.queue.defer(() => this.#createIfWanted(index));
    return isFromHost;
  }

  #resize(): void {
    if (this.#size.queue.closed) return;
    this.#size.grow();
    for (const index of this.#routees.keys()) this.#createIfWanted(index);
  }

  #createIfWanted(index: number): void {
    const { childRegistry, peers, placement } = this.#runtime;
    const routee = this.#routees[index]!;
    if (this.#size.states.stateOf(index) !== STARTING || childRegistry.find(routee) !== undefined) return;
    if (this.#size.queue.closed) {
      peers.control(routee.slot, { kind: 'gone', creator: routee.creator, serial: routee.serial });
      return;
    }
    placement.placeAt(routee.slot);
    this.#create(routee);
    if (this.#pool.describe().state === 'held') this.#pool.ensureChildren().setSuspended(true);
  }
}
