/** The members' columns of shards. */
import { whole } from '../src/figures.js';
import type { Spread } from '../src/frame.js';
import { Bar } from './layout.js';
import { plain } from './name.js';

const NAMED = 2;
/** A tooltip does not scroll. */
const NAMED_IN_TITLE = 40;

/** A type of exactly that name comes first, or longer names could keep it out of sight. */
export function spreadsMatching(spreads: readonly Spread[], filter: string): Spread[] {
  const text = filter.trim().toLowerCase();
  const isExact = ({ types }: Spread): number => Number(types.some((type) => type.toLowerCase() === text));
  return spreads
    .map((spread) => ({ ...spread, types: spread.types.filter((type) => type.toLowerCase().includes(text)) }))
    .filter(({ types }) => types.length > 0)
    .sort((a, b) => isExact(b) - isExact(a));
}

export function SpreadHeading({ spread: { types } }: { spread: Spread }) {
  const first = (count: number): string =>
    plain(types.slice(0, count).join(', ')) + (types.length > count ? ` and ${types.length - count} more` : '');
  return (
    <th class="spread" title={first(NAMED_IN_TITLE)}>
      {first(types.length > NAMED ? 1 : NAMED)}
    </th>
  );
}

export function Share({ spread: { counts, total }, index }: { spread: Spread; index: number }) {
  const count = counts[index] ?? null;
  if (count === null) return <td class="share faint">not hosted</td>;
  if (total === 1)
    return <td class={count === 0 ? 'share faint' : 'share'}>{count === 0 ? 'stands by' : 'singleton'}</td>;
  // Against the largest share, since a sixty-fourth of the bar would show no difference.
  const most = Math.max(1, ...counts.map((each) => each ?? 0));
  return (
    <td class="share" title={`${whole(count)} of ${whole(total)} shards`}>
      <div>
        <span class={count === 0 ? 'figure zero' : 'figure'}>{count === 0 ? '0' : percent(count / total)}</span>
        <Bar share={count / most} />
      </div>
    </td>
  );
}

function percent(share: number): string {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}
