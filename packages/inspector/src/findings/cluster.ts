/** What goes wrong between members, as far as this one can see. The thresholds are guesses. */
import type { ClusterStats, MemberStats } from '@corecast/core';
import { bytes, counted, whole } from '../figures.js';
import type { Symptom } from '../frame.js';
import type { Trend } from '../trend.js';

/** Joining takes a few round trips. */
const JOINING_READINGS = 6;
/** So many that a busy link's backlog does not rise by chance, and fewer seconds than the default lease has. */
const BACKLOG_READINGS = 8;
/** More than a link ever has under way, so the rest is waiting. */
const DEEP_BYTES = 2 * 1024 * 1024;

/** @param overdueMs how long entities have been moving, if that is longer than it should take */
export function clusterTroubles(trend: Trend, overdueMs: number | undefined): Symptom[] {
  const { cluster } = trend.at(-1)!;
  if (cluster === undefined) return [];
  // Without a lease, what it knows of the others is out of date.
  if (isWithoutLease(trend)) return [lease(cluster)];
  const backlogs = cluster.members.flatMap((member) => backlog(member, trend) ?? []);
  return overdueMs === undefined ? backlogs : [handOver(cluster, overdueMs), ...backlogs];
}

function isWithoutLease(trend: Trend): boolean {
  const states = trend.slice(-JOINING_READINGS).map(({ cluster }) => cluster?.state);
  if (states.at(-1) !== 'joining') return states.at(-1) === 'no-lease';
  return states.includes('no-lease') || states.filter((state) => state === 'joining').length === JOINING_READINGS;
}

function lease(cluster: ClusterStats): Symptom {
  const why =
    cluster.state === 'joining'
      ? 'It is waiting to be let into the cluster'
      : 'It has not been able to renew it through NATS';
  const detail = `${why}, and runs no entities meanwhile.${waiting(cluster)}`;
  return { kind: 'lease', culprits: [], says: `This member, ${cluster.member}, has no lease`, detail };
}

function handOver(cluster: ClusterStats, ms: number): Symptom {
  const moving = `Entities have been moving for at least ${whole(ms / 1000)} s.`;
  const detail = `${moving} Every member must do its part, so look for a blocked thread on each.${waiting(cluster)}`;
  return { kind: 'hand-over', culprits: [], says: 'A hand-over does not end', detail };
}

function backlog({ id, name, backlogBytes }: MemberStats, trend: Trend): Symptom | undefined {
  const past = trend
    .slice(-BACKLOG_READINGS)
    .flatMap(({ cluster }) => cluster?.members.find((each) => each.id === id) ?? []);
  if (past.length < BACKLOG_READINGS) return undefined;
  const isBehind = past.every((each) => each.backlogBytes > DEEP_BYTES) && backlogBytes >= past[0]!.backlogBytes;
  const isSilent = confirmsNothing(past);
  if (!isSilent && !isBehind) return undefined;
  const why = isSilent
    ? 'Its main thread may be blocked, or one of the two may be cut off from NATS.'
    : 'This member sends at least as fast as it reads.';
  const detail = `That member has yet to confirm ${bytes(backlogBytes)}. ${why}`;
  return { kind: 'backlog', culprits: [], says: `The backlog to ${name} does not drain`, detail };
}

/** A sound link may have as much under way at each reading. On a dead one, every message adds to it. */
function confirmsNothing(past: readonly MemberStats[]): boolean {
  return past.every(({ backlogBytes, sent }, index) => {
    const before = past[index - 1];
    return before === undefined ? backlogBytes > 0 : backlogBytes - before.backlogBytes >= sent - before.sent;
  });
}

function waiting({ held }: ClusterStats): string {
  return held === 0 ? '' : ` Held here: ${counted(held, 'message')}.`;
}
