/**
 * A deep mailbox alone is not a problem: a burst drains, and callers that await their replies keep a queue level. The
 * rules detect a mailbox that keeps growing, one that is stalled, and one that drops messages. The thresholds are
 * estimates.
 */
import type { ActorStats, SystemStats } from '@corecast/core';
import { endsRising, perSecond, READINGS_KEPT, type Readings } from '../stats/readings.js';
import { formatCompact, formatCount, formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

const MIN_DEPTH = 20;
const RISING_READINGS = 4;
const STALLED_READINGS = 6;
const DROPPED_WITHIN_MS = 5000;

export function mailboxProblems(readings: Readings): Problem[] {
  const now = readings.at(-1)!;
  const deep = now.mailboxes.filter(({ queued }) => queued >= MIN_DEPTH);
  return [
    ...deep.flatMap((mailbox) => growing(mailbox, readings) ?? stalled(mailbox, readings) ?? []),
    ...overflowing(now),
  ];
}

function growing(mailbox: ActorStats, readings: Readings): Problem | undefined {
  const depths = depthsOf(mailbox, readings);
  const [rising, risingOverall] = [endsRising(depths, RISING_READINGS), risesOverall(depths)];
  // A short queue's length is noisy, and can rise a few times in a row by chance. So it must show both signs.
  const holdsOverASecond = mailbox.queued > drainRate(mailbox, readings.slice(-RISING_READINGS));
  if (!(holdsOverASecond ? rising || risingOverall : rising && risingOverall)) return undefined;
  const first = rising ? -RISING_READINGS : 0;
  const growth = perSecond(depths.at(first), mailbox.queued, readings.at(-1)!.at - readings.at(first)!.at);
  const detail = `Its mailbox holds ${formatInteger(mailbox.queued)} messages, and grows by ${formatCompact(growth)} a second.`;
  return {
    kind: 'mailbox',
    actorPaths: [mailbox.actor],
    summary: 'is falling behind',
    detail: detail + awaitingNote(mailbox),
  };
}

function stalled(mailbox: ActorStats, readings: Readings): Problem | undefined {
  const last = readings.slice(-STALLED_READINGS);
  if (last.length < STALLED_READINGS || Math.min(...depthsOf(mailbox, last)) < MIN_DEPTH) return undefined;
  // A blocked thread has a finding of its own.
  if (last.at(-1)!.threads.some(({ thread, blocked }) => thread === mailbox.thread && blocked)) return undefined;
  // A router's routees may be working even if they are not among the busiest conversations.
  if (isRouter(mailbox) || drainRate(mailbox, last) > 0) return undefined;
  const detail = `Its mailbox holds ${formatInteger(mailbox.queued)} messages.${awaitingNote(mailbox)}`;
  return { kind: 'mailbox', actorPaths: [mailbox.actor], summary: 'takes no messages', detail };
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

/** Messages a second that leave the mailbox: for a router its routees' rate, and otherwise at most its class's rate. */
function drainRate(mailbox: ActorStats, readings: Readings): number {
  const { actor, className } = mailbox;
  if (isRouter(mailbox)) {
    const ofRoutees = readings.at(-1)!.conversations.filter((each) => each.actor.startsWith(`${actor}/`));
    return ofRoutees.reduce((sum, each) => sum + each.perSecond, 0);
  }
  const handled = ({ classes }: SystemStats) => classes.find((each) => each.className === className)?.messages ?? 0;
  const [first, last] = [readings[0]!, readings.at(-1)!];
  return perSecond(handled(first), handled(last), last.at - first.at);
}

function isRouter({ className }: ActorStats): boolean {
  return className === 'Pool' || className === 'Group';
}

function awaitingNote({ handling }: ActorStats): string {
  return handling === undefined ? '' : ` It is awaiting in ${handling}().`;
}
