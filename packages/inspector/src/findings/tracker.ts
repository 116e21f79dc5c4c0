import type { MainBlock } from '../stats/block-watch.js';
import type { Readings } from '../stats/readings.js';
import type { Finding } from '../view/update.js';
import { clusterProblems } from './cluster.js';
import { failureProblems } from './failures.js';
import { messageLoops } from './loops.js';
import { mailboxProblems } from './mailboxes.js';
import { persistenceProblems } from './persistence.js';
import { blockedMain, blockedThreads, lostThreads } from './threads.js';

/** A problem has passed once no rule has seen it for this long. One that comes in waves is then one lasting finding. */
const PASSED_AFTER_MS = 3500;
/** How long a finding stays after it was last seen, so that it can be read. */
const LINGER_MS = 20_000;

/** Runs the rules on each new reading, and tracks when each problem began and ended. */
export class FindingTracker {
  readonly #warningMs: (dispatcher: string) => number;
  readonly #handOverMs: number;
  readonly #seen = new Map<string, { readonly finding: Finding; readonly at: number }>();
  /** Tracked here, because a hand-over may take longer than the kept readings cover. */
  #rebalancingSince: number | undefined;

  /** @param handOverMs the longest time that a healthy hand-over takes */
  constructor(warningMs: (dispatcher: string) => number, handOverMs: number) {
    this.#warningMs = warningMs;
    this.#handOverMs = handOverMs;
  }

  /** Returns the findings oldest first, so that none moves on the page while someone reads it. */
  update(readings: Readings, mainBlocks: readonly MainBlock[] = []): Finding[] {
    const { at, cluster } = readings.at(-1)!;
    this.#rebalancingSince = cluster?.rebalancing ? (this.#rebalancingSince ?? at) : undefined;
    const movingMs = at - (this.#rebalancingSince ?? at);
    const problems = [
      ...clusterProblems(readings, movingMs > this.#handOverMs ? movingMs : undefined),
      ...blockedThreads(readings, this.#warningMs),
      ...blockedMain(mainBlocks, at),
      ...mailboxProblems(readings),
      ...lostThreads(readings),
      ...failureProblems(readings),
      ...persistenceProblems(readings),
      ...messageLoops(readings),
    ];
    for (const problem of problems) {
      const key = `${problem.kind} ${problem.actorPaths.join(' ') || problem.summary}`;
      const since = this.#seen.get(key)?.finding.since ?? at;
      this.#seen.set(key, { finding: { ...problem, key, since, until: undefined }, at });
    }
    for (const [key, seen] of this.#seen) if (at - seen.at > LINGER_MS) this.#seen.delete(key);
    return Array.from(this.#seen.values(), (seen) => ({
      ...seen.finding,
      until: at - seen.at < PASSED_AFTER_MS ? undefined : seen.at,
    }));
  }
}
