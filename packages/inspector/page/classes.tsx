import { compact, duration } from '../src/figures.js';
import type { ClassRow, Quantiles } from '../src/frame.js';
import { Empty, Figure, Section, useFirst } from './layout.js';
import { plain } from './name.js';

const SHOWN = 12;

export function Classes({ classes }: { classes: readonly ClassRow[] }) {
  // By the total, which seldom changes the order, so that a row stays under the eye.
  const [shown, more] = useFirst(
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
                <th key={index} class="figure">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={row.className}>
                <th scope="row">{plain(row.className)}</th>
                <Figure of={row.actors} as={compact} />
                <Figure of={row.perSecond} as={compact} />
                <Times of={row.waiting} />
                <Times of={row.handling} />
                <Figure of={row.failures} as={compact} kind="alarming" />
                <Figure of={row.restarts} as={compact} kind="alarming" />
                <Figure of={row.deadLetters} as={compact} kind="alarming" />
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

function Times({ of }: { of: Quantiles | undefined }) {
  const kind = of?.recent ? 'figure' : 'figure faint';
  return (
    <>
      <td class={kind}>{of ? duration(of.p50Ms) : '–'}</td>
      <td class={kind}>{of ? duration(of.p99Ms) : '–'}</td>
    </>
  );
}
