import { Deferred, type Stage } from '@corecast/core/remote';

/** Keeps what this member's threads send off in order, while the class of a value among it loads on the main thread. */
export class Sequencer {
  readonly #stage: Stage;
  #last: Promise<void> | undefined;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** Whether something with these values can be done at once. */
  isClear(values: unknown[] | Deferred): boolean {
    return this.#last === undefined && !(values instanceof Deferred);
  }

  /** By the time of `act`, an envelope that had these values has them decoded, or is a dead letter. */
  readonly inOrder = (values: unknown[] | Deferred, act: () => void): void => {
    if (this.isClear(values)) {
      act();
      return;
    }
    const turn = Promise.allSettled([this.#last, values instanceof Deferred && values.values]).then(() => {
      if (this.#last === turn) this.#last = undefined;
      act();
    });
    this.#last = turn;
    this.#stage.queue.beginUntil(turn);
  };
}
