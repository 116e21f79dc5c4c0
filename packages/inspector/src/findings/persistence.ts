/** Detects stored messages and events that are not being handled. The thresholds are estimates. */
import type { PersistenceStats, ProjectionStats, StoredMessageStats } from '@corecast/core';
import type { Readings } from '../stats/readings.js';
import { formatCount, formatDuration } from '../view/format.js';
import type { Problem } from '../view/update.js';

/** A retry that succeeds, or a backlog that is being worked off, shows within this many readings. */
const READINGS = 6;
const LATE_MS = 10_000;
const STALE_MS = 30_000;

export function persistenceProblems(readings: Readings): Problem[] {
  const { at, persistence } = readings.at(-1)!;
  if (persistence === undefined) return [];
  if (at - persistence.at > STALE_MS) {
    const detail = `It was last read ${formatDuration(at - persistence.at)} ago, so it is down or very busy.`;
    return [{ kind: 'store', actorPaths: [], summary: 'The store does not answer', detail }];
  }
  const past = readings.slice(-READINGS).flatMap((each) => each.persistence ?? []);
  return [
    ...persistence.messages.flatMap((row) => storedMessageProblem(row, past) ?? []),
    ...persistence.projections.flatMap((row) => projectionProblem(row, past) ?? []),
  ];
}

function storedMessageProblem(now: StoredMessageStats, past: readonly PersistenceStats[]): Problem | undefined {
  const rows = past.flatMap(({ messages }) => messages.find(({ type }) => type === now.type) ?? []);
  const problem = (what: string, detail: string): Problem => {
    return { kind: 'store', actorPaths: [], summary: `Stored messages to ${now.type} ${what}`, detail };
  };
  if (now.parked > 0)
    return problem('are parked', `Parked: ${formatCount(now.parked, 'message')}. Run: corecast messages --parked`);
  if (rows.length < READINGS) return undefined;
  if (rows.every(({ failing }) => failing > 0))
    return problem('keep failing', `Failing: ${formatCount(now.failing, 'message')}. Run: corecast messages --failed`);
  if (now.overdueMs < LATE_MS || now.overdueMs <= rows[0]!.overdueMs || now.due < rows[0]!.due) return undefined;
  return problem(
    'are overdue',
    `Due: ${formatCount(now.due, 'message')}, the oldest for ${formatDuration(now.overdueMs)}.`,
  );
}

function projectionProblem(now: ProjectionStats, past: readonly PersistenceStats[]): Problem | undefined {
  const rows = past.flatMap(({ projections }) => projections.find(({ name }) => name === now.name) ?? []);
  if (rows.length < READINGS || now.lagMs < LATE_MS) return undefined;
  if (now.lagMs <= rows[0]!.lagMs || now.lag < rows[0]!.lag) return undefined;
  const waiting = `It has yet to handle ${formatCount(now.lag, 'event')}, the oldest from ${formatDuration(now.lagMs)} ago.`;
  const detail = `${waiting} It is too slow, keeps failing, or is not running.`;
  return { kind: 'projection', actorPaths: [], summary: `The projection ${now.name} is falling behind`, detail };
}
