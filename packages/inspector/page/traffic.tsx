import { compact } from '../src/figures.js';
import type { Frame, Lane } from '../src/frame.js';
import { byDispatcher } from './history.js';
import { hueOf } from './hues.js';
import { Empty, Figure, Section } from './layout.js';
import { plain } from './name.js';

const RADIUS = 100;
const LISTED = 3;
/** With more threads, their numbers would run into each other. */
const MAX_NUMBERED = 32;

/** The threads stand in a ring, and each flow is a stroke that narrows towards its receiver. */
export function Traffic({ frame: { threads, flows } }: { frame: Frame }) {
  const seats = seatsOf(threads);
  const widest = Math.min(0.085, Math.PI / threads.length);
  return (
    <Section id="traffic" title="Traffic" aside="Strokes narrow towards the receiver">
      <svg viewBox="-135 -126 270 252" role="img" aria-label="The threads in a ring, and the messages between them">
        {flows.toReversed().map(({ from, to, perSecond }) => {
          const [sender, receiver] = [seats.get(from)!, seats.get(to)!];
          const weight = Math.sqrt(perSecond / flows[0]!.perSecond);
          return (
            <path
              key={`${from} ${to}`}
              class={hueOf(sender.lane.dispatcher)}
              d={stroke(sender.angle, receiver.angle, widest * Math.max(0.12, weight))}
            >
              <title>{plain(`${from} → ${to}: ${compact(perSecond)} a second`)}</title>
            </path>
          );
        })}
        {Array.from(seats.values(), ({ lane, angle }) => (
          <Seat key={lane.thread} lane={lane} angle={angle} isCrowded={threads.length > MAX_NUMBERED} />
        ))}
      </svg>
      {flows.length === 0 && <Empty>No message passes between threads.</Empty>}
      <table>
        <tbody>
          {flows.slice(0, LISTED).map(({ from, to, perSecond }) => (
            <tr key={`${from} ${to}`}>
              <td title={plain(`${from} → ${to}`)}>
                <Thread lane={seats.get(from)!.lane} /> → <Thread lane={seats.get(to)!.lane} />
              </td>
              <Figure of={perSecond} as={(rate) => `${compact(rate)}/s`} />
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}

function Seat({ lane, angle, isCrowded }: { lane: Lane; angle: number; isCrowded: boolean }) {
  const [cx, cy] = pointAt(angle, RADIUS);
  const [x, y] = pointAt(angle, RADIUS + 17);
  return (
    <g class={hueOf(lane.dispatcher)}>
      <title>{plain(lane.thread)}</title>
      <circle cx={cx} cy={cy} r={isCrowded ? 3 : 5.5} />
      {(!isCrowded || lane.thread === 'main') && (
        <text x={x} y={y}>
          {lane.thread.slice(lane.thread.lastIndexOf('-') + 1)}
        </text>
      )}
    </g>
  );
}

function Thread({ lane }: { lane: Lane }) {
  return <span class={`thread ${hueOf(lane.dispatcher)}`}>{plain(lane.thread.replace('-dispatcher-', '-'))}</span>;
}

/** Clockwise from the top, with a gap after each dispatcher. */
function seatsOf(threads: readonly Lane[]): Map<string, { lane: Lane; angle: number }> {
  const places = byDispatcher(threads).flatMap(([, lanes]) => [...lanes, undefined]);
  return new Map(
    places.flatMap((lane, index) =>
      lane ? [[lane.thread, { lane, angle: (2 * Math.PI * index) / places.length }]] : [],
    ),
  );
}

/** It bends towards the centre, and a little to one side, so that a pair's two directions lie apart. */
function stroke(from: number, to: number, spread: number): string {
  const [[fromX, fromY], [toX, toY]] = [pointAt(from, RADIUS), pointAt(to, RADIUS)];
  const bend = [0.2 * (fromX + toX) + 0.07 * (toY - fromY), 0.2 * (fromY + toY) - 0.07 * (toX - fromX)];
  const [left, right] = [pointAt(from - spread, RADIUS - 9), pointAt(from + spread, RADIUS - 9)];
  return `M${left}Q${bend} ${pointAt(to, RADIUS - 7)}Q${bend} ${right}Z`;
}

function pointAt(angle: number, radius: number): [x: number, y: number] {
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}
