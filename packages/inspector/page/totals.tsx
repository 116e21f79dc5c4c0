import { formatBytes, formatCompact } from '../src/view/format.js';
import { Chart } from './chart.js';
import type { History } from './history.js';

const TOTALS = [
  { label: 'messages/s', key: 'perSecond', as: formatCompact },
  { label: 'queued', key: 'queued', as: formatCompact },
  { label: 'actors', key: 'actors', as: formatCompact },
  { label: 'heap', key: 'heapBytes', as: formatBytes },
] as const;

export function Totals({ history }: { history: History }) {
  return (
    <section id="totals" aria-label="The whole system">
      {TOTALS.map(({ label, key, as }) => (
        <div key={key}>
          <p>
            <strong>{as(history.at(-1)!.total[key])}</strong> {label}
          </p>
          <Chart history={history} value={({ total }) => total[key]} />
        </div>
      ))}
    </section>
  );
}
