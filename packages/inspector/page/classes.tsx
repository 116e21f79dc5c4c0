import { formatCompact, formatDuration } from '../src/view/format.js';
import type { ClassRow, Quantiles } from '../src/view/update.js';
import { printable } from './actor-link.js';
import { Empty, NumberCell, Section, useCollapsedList } from './layout.js';

const SHOWN = 12;

export function Classes({ classes }: { classes: readonly ClassRow[] }) {
  // Sorting by the total rather than the rate keeps the rows from jumping.
  const [shown, more] = useCollapsedList(
    classes.toSorted((a, b) => b.messages - a.messages),
    SHOWN,
  );
  return (
    <Section id="classes" title="Actor classes" aside="Times are of the last ten seconds; faint ones, since the start">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div class="scrolls" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th>Class</th>
              {[
                'Actors',
                'Msg/s',
                'Waiting p50',
                'p99',
                'Handling p50',
                'p99',
                'Failures',
                'Restarts',
                'Dead letters',
              ].map((heading, index) => (
                <th key={index} class="number">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={row.className}>
                <th scope="row">{printable(row.className)}</th>
                <NumberCell of={row.actors} as={formatCompact} />
                <NumberCell of={row.perSecond} as={formatCompact} />
                <QuantileCells of={row.waiting} />
                <QuantileCells of={row.handling} />
                <NumberCell of={row.failures} as={formatCompact} kind="danger" />
                <NumberCell of={row.restarts} as={formatCompact} kind="danger" />
                <NumberCell of={row.deadLetters} as={formatCompact} kind="danger" />
              </tr>
            ))}
          </tbody>
        </table>
      </div>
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
