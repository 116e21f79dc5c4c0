import type { Log } from '@corecast/core';
import type { Backstage } from '@corecast/core/seams';
import type { Store } from '../store/store.js';

/** A program may have yet to name the class, and another process may be about to send the message. */
const GRACE_INTERVALS = 2;

/** Logs each type whose stored messages are overdue because this system knows no class for it. */
export class UnknownTypes {
  readonly #backstage: Backstage;
  readonly #log: Log;
  readonly #startedAt: number;
  readonly #reported = new Set<string>();

  constructor(backstage: Backstage, log: Log) {
    this.#backstage = backstage;
    this.#log = log;
    this.#startedAt = backstage.clock.now();
  }

  /** It passes over all that is overdue, and so goes with the polls that do too. */
  async report(store: Store): Promise<void> {
    const { clock, entities, settings } = this.#backstage;
    const { pollMs } = settings.persistence;
    if (clock.now() < this.#startedAt + GRACE_INTERVALS * pollMs) return;
    const overdueSince = Math.floor(clock.date() - GRACE_INTERVALS * pollMs);
    for (const type of await store.otherTypesDue([...entities.refs.typeNames, ...this.#reported], overdueSince)) {
      this.#reported.add(type);
      this.#log.warn(
        { type },
        `Reminders or reliable messages for ${JSON.stringify(type)} are due, and this program knows no class with that ` +
          'typeName. They wait until it is named: await openJournal(system, { types: [...] })',
      );
    }
  }
}
