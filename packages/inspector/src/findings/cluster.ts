/** Detects problems between members, as far as this member can see them. The thresholds are estimates. */
import type { ClusterStats, MemberStats } from '@corecast/core';
import type { Readings } from '../stats/readings.js';
import { formatBytes, formatCount, formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

/** Joining normally takes only a few round trips. */
const JOINING_READINGS = 6;
/** Enough readings that a busy link's backlog does not rise by chance, yet shorter than the default lease. */
const BACKLOG_READINGS = 8;
/** More than a link ever has in flight, so the rest must be queued. */
const DEEP_BYTES = 2 * 1024 * 1024;

/** @param overdueMs how long entities have been moving, if that is longer than it should take */
export function clusterProblems(readings: Readings, overdueMs: number | undefined): Problem[] {
  const { cluster } = readings.at(-1)!;
  if (cluster === undefined) return [];
  // Without a lease, this member's view of the others is out of date.
  if (isWithoutLease(readings)) return [leaseProblem(cluster)];
  const backlogs = cluster.members.flatMap((member) => backlogProblem(member, readings) ?? []);
  return overdueMs === undefined ? backlogs : [handOverProblem(cluster, overdueMs), ...backlogs];
}

function isWithoutLease(readings: Readings): boolean {
  const states = readings.slice(-JOINING_READINGS).map(({ cluster }) => cluster?.state);
  if (states.at(-1) !== 'joining') return states.at(-1) === 'no-lease';
  return states.includes('no-lease') || states.filter((state) => state === 'joining').length === JOINING_READINGS;
}

function leaseProblem(cluster: ClusterStats): Problem {
  const why =
    cluster.state === 'joining'
      ? 'It is waiting to be let into the cluster'
      : 'It has not been able to renew it through NATS';
  const detail = `${why}, and runs no entities meanwhile.${heldMessagesNote(cluster)}`;
  return { kind: 'lease', actorPaths: [], summary: `This member, ${cluster.member}, has no lease`, detail };
}

function handOverProblem(cluster: ClusterStats, ms: number): Problem {
  const moving = `Entities have been moving for at least ${formatInteger(ms / 1000)} s.`;
  const detail = `${moving} Every member must do its part, so look for a blocked thread on each.${heldMessagesNote(cluster)}`;
  return { kind: 'hand-over', actorPaths: [], summary: 'A hand-over does not end', detail };
}

function backlogProblem({ id, name, backlogBytes }: MemberStats, readings: Readings): Problem | undefined {
  const past = readings
    .slice(-BACKLOG_READINGS)
    .flatMap(({ cluster }) => cluster?.members.find((each) => each.id === id) ?? []);
  if (past.length < BACKLOG_READINGS) return undefined;
  const isBehind = past.every((each) => each.backlogBytes > DEEP_BYTES) && backlogBytes >= past[0]!.backlogBytes;
  const isSilent = acknowledgesNothing(past);
  if (!isSilent && !isBehind) return undefined;
  const why = isSilent
    ? 'Its main thread may be blocked, or one of the two may be cut off from NATS.'
    : 'This member sends at least as fast as it reads.';
  const detail = `That member has yet to confirm ${formatBytes(backlogBytes)}. ${why}`;
  return { kind: 'backlog', actorPaths: [], summary: `The backlog to ${name} does not drain`, detail };
}

/** A healthy link may show the same backlog at each reading. On a dead link, every message adds to the backlog. */
function acknowledgesNothing(past: readonly MemberStats[]): boolean {
  return past.every(({ backlogBytes, sent }, index) => {
    const before = past[index - 1];
    return before === undefined ? backlogBytes > 0 : backlogBytes - before.backlogBytes >= sent - before.sent;
  });
}

function heldMessagesNote({ held }: ClusterStats): string {
  return held === 0 ? '' : ` Held here: ${formatCount(held, 'message')}.`;
}
