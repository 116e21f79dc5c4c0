import type { Readings } from '../stats/readings.js';
import { formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

/** Failures within a minute. An occasional failure is what supervision is for. Both thresholds are estimates. */
const MIN_FAILURES = 5;
const LAST_FAILURE_WITHIN_MS = 15_000;

export function restartLoops(readings: Readings): Problem[] {
  const { at, failing, classes } = readings.at(-1)!;
  return failing
    .filter((each) => each.failures >= MIN_FAILURES && at - each.at < LAST_FAILURE_WITHIN_MS)
    .map(({ actor, className, failures, error }) => {
      const restarts = classes.some((each) => each.className === className && each.restarts > 0);
      return {
        kind: 'restarts',
        actorPaths: [actor],
        summary: restarts ? 'keeps restarting' : 'keeps failing',
        detail: `It has failed ${formatInteger(failures)} times in the last minute. ${error}`,
      };
    });
}
