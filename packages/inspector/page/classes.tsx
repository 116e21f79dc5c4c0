import { formatCompact, formatDuration } from '../src/view/format.js';
import type { ClassRow, CpuView, Quantiles } from '../src/view/update.js';
import { printable } from './actor-link.js';
import { formatPercent } from './cpu.js';
import { Empty, NumberCell, Section, Table, useCollapsedList } from './layout.js';

const SHOWN = 12;
const HEADINGS = [
  'Actors',
  'CPU',
  'Msg/s',
  'Waiting p50',
  'p99',
  'Handling p50',
  'p99',
  'Failures',
  'Restarts',
  'Dead letters',
];

export function Classes({ classes, cpu }: { classes: readonly ClassRow[]; cpu: CpuView }) {
  const coresOf = ({ className }: ClassRow): number =>
    cpu.methods.reduce((sum, each) => sum + (each.className === className ? each.cores : 0), 0);
  // Sorting by the total rather than the rate keeps the rows from jumping.
  const [shown, more] = useCollapsedList(
    classes.toSorted((a, b) => b.messages - a.messages),
    SHOWN,
  );
  return (
    <Section id="classes" title="Actor classes" aside="Times are of the last ten seconds; faint ones, since the start">
      <Table label="Class" headings={HEADINGS}>
        {shown.map((row) => (
          <tr key={row.className}>
            <th scope="row">{printable(row.className)}</th>
            <NumberCell of={row.actors} as={formatCompact} />
            <NumberCell of={coresOf(row)} as={formatPercent} />
            <NumberCell of={row.perSecond} as={formatCompact} />
            <QuantileCells of={row.waiting} />
            <QuantileCells of={row.handling} />
            <NumberCell of={row.failures} as={formatCompact} kind="danger" />
            <NumberCell of={row.restarts} as={formatCompact} kind="danger" />
            <NumberCell of={row.deadLetters} as={formatCompact} kind="danger" />
          </tr>
        ))}
      </Table>
      {classes.length === 0 && <Empty>No actor has been spawned.</Empty>}
      {more}
    </Section>
  );
}

function QuantileCells({ of }: { of: Quantiles | undefined }) {
  const kind = of?.recent ? 'number' : 'number faint';
  return (
    <>
      <td class={kind}>{of ? formatDuration(of.p50Ms) : '–'}</td>
      <td class={kind}>{of ? formatDuration(of.p99Ms) : '–'}</td>
    </>
  );
}
