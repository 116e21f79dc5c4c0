import { whole } from '../figures.js';
import type { Symptom } from '../frame.js';
import type { Trend } from '../trend.js';

/** Within a minute. An occasional failure is what supervision is for. Both are guesses. */
const MIN_FAILURES = 5;
const LAST_WITHIN_MS = 15_000;

export function restartLoops(trend: Trend): Symptom[] {
  const { at, failing, classes } = trend.at(-1)!;
  return failing
    .filter((each) => each.failures >= MIN_FAILURES && at - each.at < LAST_WITHIN_MS)
    .map(({ actor, className, failures, error }) => {
      const restarts = classes.some((each) => each.className === className && each.restarts > 0);
      return {
        kind: 'restarts',
        culprits: [actor],
        says: restarts ? 'keeps restarting' : 'keeps failing',
        detail: `It has failed ${whole(failures)} times in the last minute. ${error}`,
      };
    });
}
