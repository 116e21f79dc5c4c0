import { bytes, compact } from '../src/figures.js';
import { Chart } from './chart.js';
import type { History } from './history.js';

const VITALS = [
  { label: 'messages/s', key: 'perSecond', as: compact },
  { label: 'queued', key: 'queued', as: compact },
  { label: 'actors', key: 'actors', as: compact },
  { label: 'heap', key: 'heapBytes', as: bytes },
] as const;

export function Vitals({ history }: { history: History }) {
  return (
    <section id="vitals" aria-label="The whole system">
      {VITALS.map(({ label, key, as }) => (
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
