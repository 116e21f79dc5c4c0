import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { type History, type Moment, SPAN_MS } from './history.js';

interface Props {
  readonly history: History;
  readonly value: (moment: Moment) => number | undefined;
  /** Left out, the chart fits its values. */
  readonly max?: number;
}

/** Moments further apart than this are not joined, since nothing is known of the time between. */
const GAP_MS = 3500;
/** Or a level figure would look like one at its limit. */
const HEADROOM = 1.25;

/** The last minute of one figure, in the colour of its text. The figure itself stands beside it. */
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
    const points = history.flatMap((moment, index): [number, number | null][] => {
      const point: [number, number | null] = [moment.at, value(moment) ?? null];
      return moment.at - (history[index - 1] ?? moment).at > GAP_MS ? [[moment.at - 1, null], point] : [point];
    });
    plot.current!.setData([points.map(([at]) => at), points.map(([, y]) => y)]);
  });

  return <div class="chart" ref={host} aria-hidden="true" />;
}

function sizeOf({ clientWidth, clientHeight }: HTMLElement) {
  return { width: clientWidth, height: clientHeight };
}

function optionsFor(element: HTMLElement, max: number | undefined): uPlot.Options {
  // Read at each drawing, so that it follows the colour scheme.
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
