import type { PageUpdate, ThreadRow } from '../src/view/update.js';

/** How far back the charts go. */
export const SPAN_MS = 60_000;

export type Load = Pick<ThreadRow, 'utilization' | 'perSecond' | 'queued' | 'actors' | 'heapBytes' | 'overflowBytes'>;

/** The part of an update that the charts need. */
export interface HistoryPoint {
  readonly at: number;
  readonly total: Load;
  readonly threads: ReadonlyMap<string, Load>;
  readonly dispatchers: ReadonlyMap<string, Load>;
}

/** The points of the last minute, oldest first. */
export type History = readonly HistoryPoint[];

export function withUpdate(history: History, { at, threads }: PageUpdate): History {
  const entry = {
    at,
    total: totalOf(threads),
    threads: new Map(threads.map((row) => [row.thread, row])),
    dispatchers: new Map(byDispatcher(threads).map(([dispatcher, rows]) => [dispatcher, totalOf(rows)])),
  };
  // Keeps a little more than is shown, so that a line reaches the chart's edge.
  return [...history.filter((each) => each.at < at && at - each.at < SPAN_MS + 2000), entry];
}

export function byDispatcher(threads: readonly ThreadRow[]): [string, ThreadRow[]][] {
  return [...Map.groupBy(threads, ({ dispatcher }) => dispatcher)];
}

export function totalOf(rows: readonly ThreadRow[]): Load {
  const sum = (key: keyof Load): number => rows.reduce((total, row) => total + row[key], 0);
  return {
    utilization: sum('utilization') / rows.length,
    perSecond: sum('perSecond'),
    queued: sum('queued'),
    actors: sum('actors'),
    heapBytes: sum('heapBytes'),
    overflowBytes: sum('overflowBytes'),
  };
}
