/** Detects actors that keep failing, cannot start, or are gone while others still send to them. The thresholds are estimates. */
import type { FailingActor, RecentDeadLetter } from '@corecast/core';
import type { Readings } from '../stats/readings.js';
import { formatCount } from '../view/format.js';
import type { Problem } from '../view/update.js';

/** Failures within a minute. An occasional failure is what supervision is for. */
const MIN_FAILURES = 5;
const LAST_FAILURE_WITHIN_MS = 15_000;
/** A stop leaves dead letters once. These keep coming, at this many of the kept readings. */
const MIN_READINGS_WITH_LETTERS = 4;

export function failureProblems(readings: Readings): Problem[] {
  const { at, failing, recentDeadLetters } = readings.at(-1)!;
  const problems = failing.flatMap((each) => failureProblem(each, at) ?? []);
  const unexplained = recentDeadLetters.filter(({ actor }) => !problems.some((each) => each.actorPaths[0] === actor));
  return [...problems, ...unexplained.flatMap((letter) => stoppedRecipient(letter, readings) ?? [])];
}

function failureProblem(failing: FailingActor, now: number): Problem | undefined {
  const { actor, failures, restarts, failedToStart, at, error } = failing;
  // The next message activates an entity again.
  const stopped = failing.stopped && !/^\/user\/entities\/[^/]+\/[^/]+$/.test(actor);
  const count = `It has failed ${formatCount(failures, 'time')} in the last minute`;
  const detail = `${error}\n(${count}${stopped ? ', and has been stopped' : ''}.)`;
  // A backoff spaces the attempts out, so their number and their dates say little.
  if (failedToStart) return { kind: 'failures', actorPaths: [actor], summary: 'cannot start', detail };
  if (failures < MIN_FAILURES || now - at >= LAST_FAILURE_WITHIN_MS) return undefined;
  const summary = stopped ? 'has failed and stopped' : 2 * restarts > failures ? 'keeps restarting' : 'keeps failing';
  return { kind: 'failures', actorPaths: [actor], summary, detail };
}

function stoppedRecipient(letter: RecentDeadLetter, readings: Readings): Problem | undefined {
  const { actor, method, reason, sender, count } = letter;
  if (reason !== 'stopped') return undefined;
  const isSame = (each: RecentDeadLetter): boolean =>
    each.actor === actor && each.method === method && each.reason === reason && each.sender === sender;
  const counts = readings.flatMap(({ recentDeadLetters }) => recentDeadLetters.find(isSame)?.count ?? []);
  if (new Set(counts).size < MIN_READINGS_WITH_LETTERS) return undefined;
  const detail = `${method}() has become a dead letter ${formatCount(count, 'time')}.`;
  return { kind: 'failures', actorPaths: [actor], summary: 'has stopped, and still gets messages', detail };
}
