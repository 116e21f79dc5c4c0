/**
 * A deep mailbox alone is not a problem: a burst drains, and callers that await their replies keep a queue level. The
 * rules detect a queue that keeps growing, one that is stalled, and one that drops messages. The thresholds are estimates.
 */
import type { ActorStats, PoolStats, SystemStats, ThreadStats } from '@corecast/core';
import { endsRising, perSecond, READINGS_KEPT, type Readings } from '../stats/readings.js';
import { formatCompact, formatCount, formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

const MIN_DEPTH = 20;
const RISING_READINGS = 4;
/** A thread that answers late shows its mailboxes in steps, which are seconds apart. */
const RISING_STEPS = 3;
const STALLED_READINGS = 6;
/** How long one `await` may hold up a deep mailbox, and how long it may hold up any message. */
const DEEP_AWAIT_MS = 5000;
const LONG_AWAIT_MS = 30_000;
const DROPPED_WITHIN_MS = 5000;

export function mailboxProblems(readings: Readings): Problem[] {
  const now = readings.at(-1)!;
  const found = now.mailboxes.flatMap((mailbox) => {
    const problem = hanging(mailbox, now) ?? growing(mailbox, readings) ?? stalled(mailbox, readings);
    return problem === undefined ? [] : [{ problem, thread: mailbox.thread }];
  });
  const otherThreads = now.threads.filter(({ thread }) => !found.some((each) => each.thread === thread));
  return [
    ...found.map(({ problem }) => problem),
    ...otherThreads.flatMap((thread) => growingThread(thread, readings) ?? []),
    ...overflowing(now),
  ];
}

function hanging(mailbox: ActorStats, now: SystemStats): Problem | undefined {
  const { actor, queued, handling, state } = mailbox;
  const pool = poolAt(mailbox, now);
  const { awaitingMs } = pool ?? mailbox;
  if (!(awaitingMs >= (queued >= MIN_DEPTH ? DEEP_AWAIT_MS : LONG_AWAIT_MS))) return undefined;
  const time = `for ${formatInteger(awaitingMs / 1000)} s`;
  const what = pool ? `Every routee has been awaiting ${time}` : `It has been awaiting in ${handling}() ${time}`;
  const summary = state === 'starting' ? 'does not finish starting' : 'takes no messages';
  return { kind: 'mailbox', actorPaths: [actor], summary, detail: `${holds(mailbox)}. ${what}.` };
}

function growing(mailbox: ActorStats, readings: Readings): Problem | undefined {
  const isLate = readings.some(({ threads }) =>
    threads.some((each) => each.thread === mailbox.thread && each.ageMs > 0),
  );
  const drain = drainRate(mailbox, readings.slice(-RISING_READINGS));
  const growth = growthOf(depthsOf(mailbox, readings), readings, drain, isLate);
  if (growth === undefined) return undefined;
  const awaiting = mailbox.handling === undefined ? '' : ` It is awaiting in ${mailbox.handling}().`;
  const detail = `${holds(mailbox)}, and grows by ${formatCompact(growth)} a second.${awaiting}`;
  return { kind: 'mailbox', actorPaths: [mailbox.actor], summary: 'is falling behind', detail };
}

/** The messages may be spread over many mailboxes, or wait for the thread to read them. */
function growingThread({ thread, blocked }: ThreadStats, readings: Readings): Problem | undefined {
  const past = readings.map(({ threads }) => threads.find((each) => each.thread === thread));
  const first = Math.max(0, readings.length - RISING_READINGS);
  const drain = perSecond(past[first]?.messages, past.at(-1)!.messages, readings.at(-1)!.at - readings[first]!.at);
  const depths = past.map((each, index) => (each?.queued ?? 0) - queuedInPools(thread, readings[index]!));
  const queued = depths.at(-1)!;
  const growth = queued > drain ? growthOf(depths, readings, drain, false) : undefined;
  if (growth === undefined) return undefined;
  const [handler, another] = blocked?.handlers ?? [];
  const running = handler && !another ? ` It is running ${handler.method}() of ${handler.actor}.` : '';
  const detail = `Its queue holds ${formatCount(queued, 'message')}, and grows by ${formatCompact(growth)} a second.`;
  return { kind: 'mailbox', actorPaths: [], summary: `${thread} is falling behind`, detail: detail + running };
}

/** A pool's queue counts towards the thread that spawned the pool, but other threads take its messages. */
function queuedInPools(thread: string, stats: SystemStats): number {
  const pools = stats.mailboxes.filter((mailbox) => mailbox.thread === thread && poolAt(mailbox, stats));
  return pools.reduce((sum, { queued }) => sum + queued, 0);
}

/** By how many messages a second a queue grows, or undefined if it does not keep growing. */
function growthOf(depths: readonly number[], readings: Readings, drain: number, isLate: boolean): number | undefined {
  const depth = depths.at(-1)!;
  if (depth < MIN_DEPTH) return undefined;
  const steps = depths.filter((each, index) => each !== depths[index - 1]);
  const rising = endsRising(depths, RISING_READINGS);
  const risingOverall = risesOverall(depths);
  // A short queue's length is noisy, and can rise a few times in a row by chance. So it must show both signs.
  const holdsOverASecond = depth > drain;
  const risingInSteps = isLate && endsRising(steps, RISING_STEPS) && depth > depths[0]!;
  if (!(holdsOverASecond ? rising || risingOverall || risingInSteps : rising && risingOverall)) return undefined;
  const first = rising ? -RISING_READINGS : 0;
  return perSecond(depths.at(first), depth, readings.at(-1)!.at - readings.at(first)!.at);
}

function stalled(mailbox: ActorStats, readings: Readings): Problem | undefined {
  const last = readings.slice(-STALLED_READINGS);
  const past = last.flatMap(({ mailboxes }) => mailboxes.find(({ actor }) => actor === mailbox.actor) ?? []);
  if (past.length < STALLED_READINGS) return undefined;
  // A blocked thread has a finding of its own.
  if (last.at(-1)!.threads.some(({ thread, blocked }) => thread === mailbox.thread && blocked)) return undefined;
  const problem = (why: string): Problem => {
    return {
      kind: 'mailbox',
      actorPaths: [mailbox.actor],
      summary: 'takes no messages',
      detail: `${holds(mailbox)}.${why}`,
    };
  };
  const neverFalls = past.every(({ queued }, index) => queued >= (past[index - 1]?.queued ?? 0));
  if (neverFalls && past.every(({ state }) => state === 'failed' || state === 'restarting' || state === 'held'))
    return problem(' It waits for a restart, or for a supervisor to decide.');
  if (past.some(({ queued }) => queued < MIN_DEPTH)) return undefined;
  if (poolAt(mailbox, last.at(-1)!))
    return last.every((each) => poolAt(mailbox, each)?.busy === 0) && drainRate(mailbox, last) === 0
      ? problem(' No routee is working.')
      : undefined;
  if (neverFalls && past.every(({ state }) => state === 'idle')) return problem(' It has stashed them.');
  return drainRate(mailbox, last) > 0 ? undefined : problem('');
}

function overflowing({ at, recentDeadLetters }: SystemStats): Problem[] {
  return recentDeadLetters
    .filter((letter) => letter.reason === 'mailbox-full' && at - letter.at < DROPPED_WITHIN_MS)
    .map(({ actor, method, count }) => {
      const detail = `Its mailbox is full, and has refused ${method}() ${formatCount(count, 'time')}.`;
      return { kind: 'mailbox', actorPaths: [actor], summary: 'drops messages', detail };
    });
}

function depthsOf({ actor }: ActorStats, readings: Readings): number[] {
  return readings.map(({ mailboxes }) => mailboxes.find((each) => each.actor === actor)?.queued ?? 0);
}

/** Detects growth in bursts: every depth in the later half of the readings is above all in the earlier half. */
function risesOverall(depths: readonly number[]): boolean {
  const [earlier, later] = [depths.slice(0, READINGS_KEPT / 2), depths.slice(READINGS_KEPT / 2)];
  return depths.length === READINGS_KEPT && Math.min(...later) > Math.max(...earlier) && earlier[0]! > 0;
}

/** Messages a second that leave the mailbox. It is the rate of the class, or of a pool's routees' class, so it is an upper bound. */
function drainRate(mailbox: ActorStats, readings: Readings): number {
  const [first, last] = [readings[0]!, readings.at(-1)!];
  const { className } = poolAt(mailbox, last) ?? mailbox;
  const handled = ({ classes }: SystemStats) => classes.find((each) => each.className === className)?.messages ?? 0;
  return perSecond(handled(first), handled(last), last.at - first.at);
}

function poolAt({ actor }: ActorStats, { pools }: SystemStats): PoolStats | undefined {
  return pools.find(({ pool }) => pool === actor);
}

function holds({ queued }: ActorStats): string {
  return `Its mailbox holds ${formatCount(queued, 'message')}`;
}
