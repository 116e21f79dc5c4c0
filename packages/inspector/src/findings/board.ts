import type { Finding } from '../frame.js';
import type { Trend } from '../trend.js';
import { clusterTroubles } from './cluster.js';
import { messageLoops } from './loops.js';
import { troubledMailboxes } from './mailboxes.js';
import { restartLoops } from './restarts.js';
import { blockedThreads } from './threads.js';

/** How long a finding stays after it has passed, so that it can be read and does not flicker. */
const LINGER_MS = 20_000;

/** Follows the findings from one reading to the next. */
export class Board {
  readonly #warningMs: (dispatcher: string) => number;
  readonly #handOverMs: number;
  readonly #seen = new Map<string, { readonly finding: Finding; readonly at: number }>();
  /** A hand-over may take longer than a trend is. */
  #rebalancingSince: number | undefined;

  /** @param handOverMs the longest that a sound hand-over takes */
  constructor(warningMs: (dispatcher: string) => number, handOverMs: number) {
    this.#warningMs = warningMs;
    this.#handOverMs = handOverMs;
  }

  /** The oldest first, so that none moves while it is being read. */
  review(trend: Trend): Finding[] {
    const { at, cluster } = trend.at(-1)!;
    this.#rebalancingSince = cluster?.rebalancing ? (this.#rebalancingSince ?? at) : undefined;
    const movingMs = at - (this.#rebalancingSince ?? at);
    const symptoms = [
      ...clusterTroubles(trend, movingMs > this.#handOverMs ? movingMs : undefined),
      ...blockedThreads(trend, this.#warningMs),
      ...troubledMailboxes(trend),
      ...restartLoops(trend),
      ...messageLoops(trend),
    ];
    for (const symptom of symptoms) {
      const key = `${symptom.kind} ${symptom.culprits.join(' ') || symptom.says}`;
      const since = this.#seen.get(key)?.finding.since ?? at;
      this.#seen.set(key, { finding: { ...symptom, key, since, until: undefined }, at });
    }
    for (const [key, seen] of this.#seen) if (at - seen.at > LINGER_MS) this.#seen.delete(key);
    return Array.from(this.#seen.values(), (seen) => ({
      ...seen.finding,
      until: seen.at === at ? undefined : seen.at,
    }));
  }
}
