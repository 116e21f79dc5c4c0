import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { type History, type HistoryPoint, SPAN_MS } from './history.js';

interface Props {
  readonly history: History;
  readonly value: (entry: HistoryPoint) => number | undefined;
  /** The top of the y axis. By default the chart fits its values. */
  readonly max?: number;
}

/** Points further apart than this are not joined, since nothing is known about the time between them. */
const GAP_MS = 3500;
/** Without headroom, a constant value would look as if it were at its limit. */
const HEADROOM = 1.25;

/** A sparkline of one value over the last minute, in the current text colour. */
export function Chart({ history, value, max }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();

  useEffect(() => {
    const element = host.current!;
    const chart = new uPlot(optionsFor(element, max), [[], []], element);
    const resizing = new ResizeObserver(() => chart.setSize(sizeOf(element)));
    resizing.observe(element);
    plot.current = chart;
    return () => {
      resizing.disconnect();
      chart.destroy();
    };
  }, [max]);

  useEffect(() => {
    const points = history.flatMap((entry, index): [number, number | null][] => {
      const point: [number, number | null] = [entry.at, value(entry) ?? null];
      return entry.at - (history[index - 1] ?? entry).at > GAP_MS ? [[entry.at - 1, null], point] : [point];
    });
    plot.current!.setData([points.map(([at]) => at), points.map(([, y]) => y)]);
  });

  return <div class="chart" ref={host} aria-hidden="true" />;
}

function sizeOf({ clientWidth, clientHeight }: HTMLElement) {
  return { width: clientWidth, height: clientHeight };
}

function optionsFor(element: HTMLElement, max: number | undefined): uPlot.Options {
  // The colour is read at each draw, so that it follows the colour scheme.
  const colour = (): string => getComputedStyle(element).color;
  const last = ({ data }: uPlot): number => data[0].at(-1) ?? 0;
  return {
    ...sizeOf(element),
    padding: [2, 0, 1, 0],
    pxAlign: false,
    legend: { show: false },
    cursor: { show: false },
    axes: [{ show: false }, { show: false }],
    scales: {
      x: { time: false, range: (chart) => [last(chart) - SPAN_MS, last(chart)] },
      y: { range: (_chart, _least, most) => [0, max ?? Math.max(1, HEADROOM * most)] },
    },
    series: [
      {},
      {
        width: 1.25,
        stroke: colour,
        fill: () => `color-mix(in srgb, ${colour()} 18%, transparent)`,
        points: { show: false },
      },
    ],
  };
}
