import { formatCompact } from '../src/view/format.js';
import type { PageUpdate, ThreadRow } from '../src/view/update.js';
import { printable } from './actor-link.js';
import { byDispatcher } from './history.js';
import { hueOf } from './hues.js';
import { Empty, NumberCell, Section } from './layout.js';

const RADIUS = 100;
const LISTED_ROWS = 3;
/** With more threads, their labels would overlap. */
const MAX_NUMBERED = 32;

/** Draws the threads in a ring, and the traffic between two as a stroke that narrows towards the receiver. */
export function Traffic({ update }: { update: PageUpdate }) {
  const { traffic } = update;
  // A task thread has no link to the others.
  const threads = update.threads.filter(({ runsTasks }) => !runsTasks);
  const positions = ringPositions(threads);
  const widest = Math.min(0.085, Math.PI / threads.length);
  return (
    <Section id="traffic" title="Traffic" aside="Strokes narrow towards the receiver">
      <svg viewBox="-135 -126 270 252" role="img" aria-label="The threads in a ring, and the messages between them">
        {traffic.toReversed().map(({ from, to, perSecond }) => {
          const [sender, receiver] = [positions.get(from)!, positions.get(to)!];
          const weight = Math.sqrt(perSecond / traffic[0]!.perSecond);
          return (
            <path
              key={`${from} ${to}`}
              class={hueOf(sender.row.dispatcher)}
              d={stroke(sender.angle, receiver.angle, widest * Math.max(0.12, weight))}
            >
              <title>{printable(`${from} → ${to}: ${formatCompact(perSecond)} a second`)}</title>
            </path>
          );
        })}
        {Array.from(positions.values(), ({ row, angle }) => (
          <ThreadDot key={row.thread} row={row} angle={angle} isCrowded={threads.length > MAX_NUMBERED} />
        ))}
      </svg>
      {traffic.length === 0 && <Empty>No message passes between threads.</Empty>}
      <table>
        <tbody>
          {traffic.slice(0, LISTED_ROWS).map(({ from, to, perSecond }) => (
            <tr key={`${from} ${to}`}>
              <td title={printable(`${from} → ${to}`)}>
                <Thread row={positions.get(from)!.row} /> → <Thread row={positions.get(to)!.row} />
              </td>
              <NumberCell of={perSecond} as={(rate) => `${formatCompact(rate)}/s`} />
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}

function ThreadDot({ row, angle, isCrowded }: { row: ThreadRow; angle: number; isCrowded: boolean }) {
  const [cx, cy] = pointAt(angle, RADIUS);
  const [x, y] = pointAt(angle, RADIUS + 17);
  return (
    <g class={hueOf(row.dispatcher)}>
      <title>{printable(row.thread)}</title>
      <circle cx={cx} cy={cy} r={isCrowded ? 3 : 5.5} />
      {(!isCrowded || row.thread === 'main') && (
        <text x={x} y={y}>
          {row.thread.slice(row.thread.lastIndexOf('-') + 1)}
        </text>
      )}
    </g>
  );
}

function Thread({ row }: { row: ThreadRow }) {
  return <span class={`thread ${hueOf(row.dispatcher)}`}>{printable(row.thread.replace('-dispatcher-', '-'))}</span>;
}

/** Clockwise from the top, with a gap after each dispatcher. */
function ringPositions(threads: readonly ThreadRow[]): Map<string, { row: ThreadRow; angle: number }> {
  const slots = byDispatcher(threads).flatMap(([, rows]) => [...rows, undefined]);
  return new Map(
    slots.flatMap((row, index) => (row ? [[row.thread, { row, angle: (2 * Math.PI * index) / slots.length }]] : [])),
  );
}

/** The stroke bends towards the centre, and a little to one side, so that a pair's two directions do not overlap. */
function stroke(from: number, to: number, halfWidth: number): string {
  const [[fromX, fromY], [toX, toY]] = [pointAt(from, RADIUS), pointAt(to, RADIUS)];
  const bend = [0.2 * (fromX + toX) + 0.07 * (toY - fromY), 0.2 * (fromY + toY) - 0.07 * (toX - fromX)];
  const [left, right] = [pointAt(from - halfWidth, RADIUS - 9), pointAt(from + halfWidth, RADIUS - 9)];
  return `M${left}Q${bend} ${pointAt(to, RADIUS - 7)}Q${bend} ${right}Z`;
}

function pointAt(angle: number, radius: number): [x: number, y: number] {
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}
