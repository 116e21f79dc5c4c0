import type { Frame, Lane } from '../src/frame.js';

/** How far back the charts go. */
export const SPAN_MS = 60_000;

export type Load = Pick<Lane, 'utilization' | 'perSecond' | 'queued' | 'actors' | 'heapBytes' | 'overflowBytes'>;

/** What the charts need of a frame. */
export interface Moment {
  readonly at: number;
  readonly total: Load;
  readonly threads: ReadonlyMap<string, Load>;
  readonly dispatchers: ReadonlyMap<string, Load>;
}

/** The oldest first. */
export type History = readonly Moment[];

export function extended(history: History, { at, threads }: Frame): History {
  const moment = {
    at,
    total: totalOf(threads),
    threads: new Map(threads.map((lane) => [lane.thread, lane])),
    dispatchers: new Map(byDispatcher(threads).map(([dispatcher, lanes]) => [dispatcher, totalOf(lanes)])),
  };
  // A little more than is shown, so that a line reaches the chart's edge.
  return [...history.filter((each) => each.at < at && at - each.at < SPAN_MS + 2000), moment];
}

export function byDispatcher(threads: readonly Lane[]): [string, Lane[]][] {
  return [...Map.groupBy(threads, ({ dispatcher }) => dispatcher)];
}

export function totalOf(lanes: readonly Lane[]): Load {
  const sum = (key: keyof Load): number => lanes.reduce((total, lane) => total + lane[key], 0);
  return {
    utilization: sum('utilization') / lanes.length,
    perSecond: sum('perSecond'),
    queued: sum('queued'),
    actors: sum('actors'),
    heapBytes: sum('heapBytes'),
    overflowBytes: sum('overflowBytes'),
  };
}
