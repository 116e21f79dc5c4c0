import { formatDuration, formatInteger } from '../src/view/format.js';
import type { PageUpdate } from '../src/view/update.js';
import { ActorLink, printable } from './actor-link.js';
import { Bar, Section } from './layout.js';
import { List } from './lists.js';

export function Pools({ update: { pools } }: { update: PageUpdate }) {
  const longestFirst = pools.toSorted((a, b) => b.queued - a.queued);
  return (
    <Section id="pools" title="Pools" aside="Queued messages">
      <List items={longestFirst} keyOf={({ pool }) => pool} empty="There is no pool.">
        {({ pool, className, router, size, min, max, busy, queued, waitingMs }) => (
          <>
            <p class="call">
              <ActorLink path={pool} /> <span class="faint">{router === 'tasks' ? router : printable(className)}</span>
            </p>
            <span class="number">{formatInteger(queued)}</span>
            <p class="note">
              {busy} of {size} busy{(min < max || size < max) && `, up to ${max}`}, wait{' '}
              {waitingMs === 0 ? '–' : formatDuration(waitingMs)}
            </p>
            <Bar share={size && busy / size} />
          </>
        )}
      </List>
    </Section>
  );
}
