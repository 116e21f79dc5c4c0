import { Deferred } from '@corecast/wire';
import Denque from 'denque';
import type { RunQueue } from '../dispatch/run-queue.js';
import { decodeFailure } from '../errors.js';

type Act = (payload: unknown) => void;

interface Waiting {
  readonly act: Act;
  payload: unknown;
}

/** Keeps one link's creates, signals and notes in order while the class of an error among them loads. */
export class ControlLane {
  readonly #waiting = new Denque<Waiting>();
  readonly #queue: RunQueue;

  constructor(queue: RunQueue) {
    this.#queue = queue;
  }

  add(values: unknown[] | Deferred | undefined, act: Act): void {
    const payload = values instanceof Deferred ? values : values?.[0];
    if (!(payload instanceof Deferred) && this.#waiting.isEmpty()) {
      act(payload);
      return;
    }
    const waiting: Waiting = { act, payload };
    this.#waiting.push(waiting);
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
      const { act, payload } = this.#waiting.shift()!;
      act(payload);
    }
  }
}
