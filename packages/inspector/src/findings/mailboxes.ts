/**
 * A deep mailbox is no fault: a burst drains, and callers that await their answers keep a queue level. What counts is
 * one that keeps rising, one that does not move, and one that drops messages. The thresholds are guesses.
 */
import type { ActorStats, SystemStats } from '@corecast/core';
import { compact, counted, whole } from '../figures.js';
import type { Symptom } from '../frame.js';
import { perSecond, rises, TREND_LENGTH, type Trend } from '../trend.js';

const MIN_DEPTH = 20;
const RISING_READINGS = 4;
const STALLED_READINGS = 6;
const DROPPED_WITHIN_MS = 5000;

export function troubledMailboxes(trend: Trend): Symptom[] {
  const now = trend.at(-1)!;
  const deep = now.mailboxes.filter(({ queued }) => queued >= MIN_DEPTH);
  return [...deep.flatMap((mailbox) => growing(mailbox, trend) ?? stalled(mailbox, trend) ?? []), ...overflowing(now)];
}

function growing(mailbox: ActorStats, trend: Trend): Symptom | undefined {
  const depths = depthsOf(mailbox, trend);
  const [rising, climbing] = [rises(depths, RISING_READINGS), climbs(depths)];
  // A short queue's length is noise, and rises a few times in a row by chance. It takes both signs to rule that out.
  const isSecondBehind = mailbox.queued > paceOf(mailbox, trend.slice(-RISING_READINGS));
  if (!(isSecondBehind ? rising || climbing : rising && climbing)) return undefined;
  const first = rising ? -RISING_READINGS : 0;
  const growth = perSecond(depths.at(first), mailbox.queued, trend.at(-1)!.at - trend.at(first)!.at);
  const detail = `Its mailbox holds ${whole(mailbox.queued)} messages, and grows by ${compact(growth)} a second.`;
  return { kind: 'mailbox', culprits: [mailbox.actor], says: 'is falling behind', detail: detail + awaits(mailbox) };
}

function stalled(mailbox: ActorStats, trend: Trend): Symptom | undefined {
  const last = trend.slice(-STALLED_READINGS);
  if (last.length < STALLED_READINGS || Math.min(...depthsOf(mailbox, last)) < MIN_DEPTH) return undefined;
  // Then the thread is the finding.
  if (last.at(-1)!.threads.some(({ thread, blocked }) => thread === mailbox.thread && blocked)) return undefined;
  // Routees that are not among the busiest conversations may be at work all the same.
  if (isRouter(mailbox) || paceOf(mailbox, last) > 0) return undefined;
  const detail = `Its mailbox holds ${whole(mailbox.queued)} messages.${awaits(mailbox)}`;
  return { kind: 'mailbox', culprits: [mailbox.actor], says: 'takes no messages', detail };
}

function overflowing({ at, recentDeadLetters }: SystemStats): Symptom[] {
  return recentDeadLetters
    .filter((letter) => letter.reason === 'mailbox-full' && at - letter.at < DROPPED_WITHIN_MS)
    .map(({ actor, method, count }) => {
      const detail = `Its mailbox is full, and has refused ${method}() ${counted(count, 'time')}.`;
      return { kind: 'mailbox', culprits: [actor], says: 'drops messages', detail };
    });
}

function depthsOf({ actor }: ActorStats, trend: Trend): number[] {
  return trend.map(({ mailboxes }) => mailboxes.find((each) => each.actor === actor)?.queued ?? 0);
}

/** Whether it has risen for good, perhaps in bursts: all of the later half is above all of the earlier. */
function climbs(depths: readonly number[]): boolean {
  const [earlier, later] = [depths.slice(0, TREND_LENGTH / 2), depths.slice(TREND_LENGTH / 2)];
  return depths.length === TREND_LENGTH && Math.min(...later) > Math.max(...earlier) && earlier[0]! > 0;
}

/** How many messages a second leave the mailbox: what a pool's routees handle, and at most what an actor's class does. */
function paceOf(mailbox: ActorStats, trend: Trend): number {
  const { actor, className } = mailbox;
  if (isRouter(mailbox)) {
    const ofRoutees = trend.at(-1)!.conversations.filter((each) => each.actor.startsWith(`${actor}/`));
    return ofRoutees.reduce((sum, each) => sum + each.perSecond, 0);
  }
  const handled = ({ classes }: SystemStats) => classes.find((each) => each.className === className)?.messages ?? 0;
  const [first, last] = [trend[0]!, trend.at(-1)!];
  return perSecond(handled(first), handled(last), last.at - first.at);
}

function isRouter({ className }: ActorStats): boolean {
  return className === 'Pool' || className === 'Group';
}

function awaits({ handling }: ActorStats): string {
  return handling === undefined ? '' : ` It is awaiting in ${handling}().`;
}
