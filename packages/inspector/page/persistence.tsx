import type { PersistenceStats } from '@corecast/core';
import { formatCompact, formatDuration } from '../src/view/format.js';
import { printable } from './actor-link.js';
import { Empty, formatTime, NumberCell, Section, Table } from './layout.js';

export function Persistence({ persistence: { at, messages, projections } }: { persistence: PersistenceStats }) {
  const aside = `In the store at ${formatTime(at)}`;
  return (
    <div class="columns">
      <Section id="stored-messages" title="Stored messages" aside={aside}>
        <Table label="To" headings={['Waiting', 'Due', 'Overdue', 'Failing', 'Parked']}>
          {messages.map((row) => (
            <tr key={row.type}>
              <th scope="row">{printable(row.type)}</th>
              <NumberCell of={row.waiting} as={formatCompact} />
              <NumberCell of={row.due} as={formatCompact} />
              <NumberCell of={row.overdueMs} as={formatDuration} />
              <NumberCell of={row.failing} as={formatCompact} kind="danger" />
              <NumberCell of={row.parked} as={formatCompact} kind="danger" />
            </tr>
          ))}
        </Table>
        {messages.length === 0 && <Empty>No reminder or reliable message is stored.</Empty>}
      </Section>
      <Section id="projections" title="Projections" aside={aside}>
        <Table label="Projection" headings={['Events behind', 'Oldest']}>
          {projections.map((row) => (
            <tr key={row.name}>
              <th scope="row">{printable(row.name)}</th>
              <NumberCell of={row.lag} as={formatCompact} />
              <NumberCell of={row.lagMs} as={formatDuration} />
            </tr>
          ))}
        </Table>
        {projections.length === 0 && <Empty>No projection has run.</Empty>}
      </Section>
    </div>
  );
}
