import { Deferred } from '@corecast/wire';
import Denque from 'denque';
import type { Address } from '../actor/address.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import { decodeFailure } from '../errors.js';

type Act = (payload: unknown) => void;

interface Waiting {
  readonly act: Act;
  readonly to: Address | undefined;
  payload: unknown;
}

/** Keeps one link's creates, signals and notes in order while the class of an error among them loads. */
export class ControlLane {
  readonly #waiting = new Denque<Waiting>();
  /** By actor id, the last that waits for that actor. */
  readonly #lastFor = new Map<string, Waiting>();
  readonly #queue: RunQueue;

  constructor(queue: RunQueue) {
    this.#queue = queue;
  }

  /** Whether a message to the actor has to join the lane, so as not to overtake a stop or a restart. */
  holdsUp(to: Address): boolean {
    return this.#lastFor.size > 0 && this.#lastFor.has(to.id);
  }

  /** @param to the actor whose later messages must not overtake this */
  add(values: unknown[] | Deferred | undefined, act: Act, to?: Address): void {
    const payload = values instanceof Deferred ? values : values?.[0];
    if (!(payload instanceof Deferred) && this.#waiting.isEmpty()) {
      act(payload);
      return;
    }
    const waiting: Waiting = { act, to, payload };
    this.#waiting.push(waiting);
    if (to !== undefined) this.#lastFor.set(to.id, waiting);
    if (payload instanceof Deferred) void this.#await(waiting, payload);
  }

  /** The sender has gone, and what it said must take effect before its absence does. */
  flush(): void {
    for (const waiting of this.#waiting.toArray()) {
      if (waiting.payload instanceof Deferred) waiting.payload = decodeFailure('A value', 'its thread ended first');
    }
    this.#advance();
  }

  async #await(waiting: Waiting, { values }: Deferred): Promise<void> {
    this.#queue.begin();
    waiting.payload = await values.then(
      (decoded) => decoded[0],
      (cause) => decodeFailure('A value', cause),
    );
    this.#advance();
    this.#queue.end();
  }

  #advance(): void {
    while (!this.#waiting.isEmpty() && !(this.#waiting.peekFront()!.payload instanceof Deferred)) {
      const waiting = this.#waiting.shift()!;
      const { act, to, payload } = waiting;
      if (to !== undefined && this.#lastFor.get(to.id) === waiting) this.#lastFor.delete(to.id);
      act(payload);
    }
  }
}
