import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { formatBytes, formatCompact, formatInteger } from '../src/view/format.js';
import type { ThreadRow } from '../src/view/update.js';
import { printable } from './actor-link.js';
import { Chart } from './chart.js';
import { byDispatcher, type History, type HistoryPoint, type Load, totalOf } from './history.js';
import { hueOf } from './hues.js';
import { NumberCell, Section } from './layout.js';

/** A dispatcher with more threads starts collapsed. */
const MAX_EXPANDED = 8;
/** A shorter block is ordinary work, and showing it would only cause flicker. */
const MIN_BLOCKED_MS = 1000;

export function Threads({ threads, history }: { threads: readonly ThreadRow[]; history: History }) {
  return (
    <Section id="threads" title="Threads" aside="How busy each was in the last minute">
      <table>
        <thead>
          <tr>
            <th class="label">Thread</th>
            <td />
            <th class="number">Busy</th>
            <th class="number">Msg/s</th>
            <th class="number">Queued</th>
            <th class="number minor">Actors</th>
            <th class="number minor">Heap</th>
            <th class="number minor">Overflow</th>
          </tr>
        </thead>
        {byDispatcher(threads).map(([dispatcher, rows]) => (
          <Dispatcher key={dispatcher} dispatcher={dispatcher} rows={rows} history={history} />
        ))}
      </table>
    </Section>
  );
}

function Dispatcher({ dispatcher, rows, history }: { dispatcher: string; rows: ThreadRow[]; history: History }) {
  const [expanded, setExpanded] = useState<boolean>();
  const isOpen = expanded ?? rows.length <= MAX_EXPANDED;
  const isOnlyThread = rows.length === 1;
  const shown = isOpen || isOnlyThread ? rows : rows.filter(isBlocked);
  return (
    <tbody class={hueOf(dispatcher)}>
      {!isOnlyThread && (
        <Row
          kind="dispatcher"
          load={totalOf(rows)}
          label={
            <button type="button" class="expander" aria-expanded={isOpen} onClick={() => setExpanded(!isOpen)}>
              {printable(dispatcher)}
            </button>
          }
        >
          {!isOpen && <UtilizationChart history={history} of={({ dispatchers }) => dispatchers.get(dispatcher)} />}
        </Row>
      )}
      {!isOpen && !isOnlyThread && <Overview rows={rows} />}
      {shown.map((row) => (
        <Row
          key={row.thread}
          kind={`thread-row ${isOnlyThread ? 'only-thread' : ''} ${isBlocked(row) ? 'blocked' : ''}`}
          load={row}
          label={<Label row={row} isOnlyThread={isOnlyThread} />}
        >
          <UtilizationChart history={history} of={({ threads }) => threads.get(row.thread)} />
        </Row>
      ))}
    </tbody>
  );
}

function Row(props: { kind: string; load: Load; label: ComponentChildren; children: ComponentChildren }) {
  const { kind, load, label, children } = props;
  return (
    <tr class={kind}>
      <th scope="row">{label}</th>
      <td class="chart-cell">{children}</td>
      <NumberCell of={Math.round(100 * load.utilization)} as={(percent) => `${percent}%`} />
      <NumberCell of={load.perSecond} as={formatCompact} />
      <NumberCell of={load.queued} as={formatCompact} />
      <NumberCell of={load.actors} as={formatCompact} kind="minor" />
      <NumberCell of={load.heapBytes} as={formatBytes} kind="minor" />
      <NumberCell of={load.overflowBytes} as={formatBytes} kind="minor" />
    </tr>
  );
}

function Label({ row, isOnlyThread }: { row: ThreadRow; isOnlyThread: boolean }) {
  return (
    <span title={printable(row.thread)}>
      {printable(isOnlyThread ? row.thread : row.thread.replace(`${row.dispatcher}-`, 'thread '))}
      {isBlocked(row) && <span class="blocked-for"> held {formatInteger(row.blocked!.ms / 1000)} s</span>}
      {row.pid !== undefined && (
        <span class="process">
          pid {row.pid}, {formatBytes(row.residentBytes ?? 0)}
        </span>
      )}
    </span>
  );
}

function UtilizationChart({ history, of }: { history: History; of: (entry: HistoryPoint) => Load | undefined }) {
  return <Chart history={history} value={(entry) => of(entry)?.utilization} max={1} />;
}

/** A bar for each thread of a collapsed dispatcher, so that an unusually busy thread is still visible. */
function Overview({ rows }: { rows: readonly ThreadRow[] }) {
  return (
    <tr class="overview">
      <th scope="row">{rows.length} threads, now</th>
      <td>
        <div aria-hidden="true">
          {rows.map((row) => (
            <span key={row.thread} class={isBlocked(row) ? 'blocked' : undefined} title={printable(row.thread)}>
              <span style={{ height: `${100 * row.utilization}%` }} />
            </span>
          ))}
        </div>
      </td>
    </tr>
  );
}

export function isBlocked({ blocked }: ThreadRow): boolean {
  return blocked !== undefined && blocked.ms >= MIN_BLOCKED_MS;
}
