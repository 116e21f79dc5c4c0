import { formatCompact, formatDuration } from '../src/view/format.js';
import type { CpuView } from '../src/view/update.js';
import { printable } from './actor-link.js';
import { Bar, Section } from './layout.js';
import { List } from './lists.js';

export function Cpu({ cpu: { methods, otherCores } }: { cpu: CpuView }) {
  const total = methods.reduce((sum, { cores }) => sum + cores, otherCores);
  return (
    <Section id="cpu" title="Where the CPU goes" aside="Of one thread, over ten seconds">
      <p class="note caption">
        Not listed: {formatPercent(otherCores)} for code after an await, hooks, messaging and code outside actors.
      </p>
      <List items={methods} keyOf={(row) => `${row.className} ${row.method}`} empty="No method has run lately.">
        {({ className, method, cores, perSecond, meanMs }) => (
          <>
            <p class="call">
              <span>{printable(className)}</span> <code>{printable(method)}()</code>
            </p>
            <span class="number">{formatPercent(cores)}</span>
            <p class="note">
              {formatCompact(perSecond)} a second, {formatDuration(meanMs)} each
            </p>
            <Bar share={cores / total} />
          </>
        )}
      </List>
    </Section>
  );
}

export function formatPercent(cores: number): string {
  return cores > 0 && cores < 0.001 ? '< 0.1%' : `${formatCompact(100 * cores)}%`;
}
