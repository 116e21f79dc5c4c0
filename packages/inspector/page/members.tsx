import { useState } from 'preact/hooks';
import { formatBytes, formatCompact, formatCount, formatInteger } from '../src/view/format.js';
import type { ClusterView, MemberRow, ShardDistribution } from '../src/view/update.js';
import { printable } from './actor-link.js';
import { Bar, Empty, NumberCell, Section, useCollapsedList } from './layout.js';

const SHOWN = 12;
/** The number of shard columns that fit beside the other columns. */
const SHOWN_DISTRIBUTIONS = 4;

export function Members({ cluster }: { cluster: ClusterView }) {
  const [filter, setFilter] = useState('');
  // The other members stay oldest first, so that rows do not jump.
  const rank = ({ name, leaving }: MemberRow): number => (name === cluster.member ? 0 : leaving ? 1 : 2);
  const [shown, more] = useCollapsedList(
    [...cluster.members.entries()].sort(([, a], [, b]) => rank(a) - rank(b)),
    SHOWN,
  );
  const matching = distributionsMatching(cluster.distributions, filter);
  const [distributions, hidden] = [
    matching.slice(0, SHOWN_DISTRIBUTIONS),
    typesIn(matching.slice(SHOWN_DISTRIBUTIONS)),
  ];
  const searchBox = (typesIn(cluster.distributions) > SHOWN_DISTRIBUTIONS || filter !== '') && (
    <input
      type="search"
      aria-label="Find a type"
      placeholder="Find a type"
      spellcheck={false}
      value={filter}
      onInput={({ currentTarget }) => setFilter(currentTarget.value)}
    />
  );
  return (
    <Section id="members" title="Members" aside={<>Each one's share of a type's shards {searchBox}</>}>
      <ClusterSummary cluster={cluster} />
      {shown.length === 0 ? (
        <Empty>It knows of no members.</Empty>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div class="scrolls" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <th class="label">Member</th>
                {distributions.map((distribution) => (
                  <ShardHeading key={distribution.types[0]} distribution={distribution} />
                ))}
                <td />
                <th class="number">Msg/s to it</th>
                <th class="number">From it</th>
                <th class="number">Backlog</th>
              </tr>
            </thead>
            <tbody>
              {shown.map(([index, member]) => (
                <tr key={member.name}>
                  <Label member={member} isOwn={member.name === cluster.member} />
                  {distributions.map((distribution) => (
                    <ShardCell key={distribution.types[0]} distribution={distribution} index={index} />
                  ))}
                  <td />
                  {member.name === cluster.member ? <td colSpan={3} /> : <LinkCells member={member} />}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      <footer>
        {more}
        <p class="note">
          {hidden > 0 && `Not shown: ${formatCount(hidden, 'type')}. Find one by its name.`}
          {filter !== '' && matching.length === 0 && 'No type matches.'}
        </p>
      </footer>
    </Section>
  );
}

function ClusterSummary({
  cluster: { name, member, state, members, rebalancing, held, malformed },
}: {
  cluster: ClusterView;
}) {
  return (
    <dl>
      <div>
        <dt>Cluster {printable(name)}</dt>
        <dd>{formatCount(members.length, 'member')}</dd>
      </div>
      <div>
        <dt>This member, {printable(member)}</dt>
        <dd data-state={state}>{printable(state.replaceAll('-', ' '))}</dd>
      </div>
      <div>
        <dt>Shards</dt>
        <dd data-state={rebalancing ? 'rebalancing' : undefined}>{rebalancing ? 'rebalancing' : 'at rest'}</dd>
      </div>
      <div title="Messages to entities that wait here for a hand-over or for the lease">
        <dt>Held messages</dt>
        <dd class={held === 0 ? 'zero' : undefined}>{formatInteger(held)}</dd>
      </div>
      <div title="What has arrived from NATS, and was dropped for making no sense">
        <dt>Malformed</dt>
        <dd class={malformed === 0 ? 'zero' : 'danger'}>{formatInteger(malformed)}</dd>
      </div>
    </dl>
  );
}

function Label({ member: { name, leaving }, isOwn }: { member: MemberRow; isOwn: boolean }) {
  return (
    <th scope="row">
      <div>
        <span title={printable(name)}>{printable(name)}</span>
        {isOwn && <small class="own"> this member</small>}
        {leaving && <small data-state="leaving"> leaving</small>}
      </div>
    </th>
  );
}

function LinkCells({ member }: { member: MemberRow }) {
  return (
    <>
      <NumberCell of={member.sentPerSecond} as={formatCompact} />
      <NumberCell of={member.receivedPerSecond} as={formatCompact} />
      <NumberCell of={member.backlogBytes} as={formatBytes} />
    </>
  );
}

function typesIn(distributions: readonly ShardDistribution[]): number {
  return distributions.reduce((sum, { types }) => sum + types.length, 0);
}

const MAX_TYPES_IN_HEADING = 2;
/** A tooltip does not scroll. */
const MAX_TYPES_IN_TOOLTIP = 40;

/** An exact match comes first, or longer names could push it out of view. */
export function distributionsMatching(
  distributions: readonly ShardDistribution[],
  filter: string,
): ShardDistribution[] {
  const text = filter.trim().toLowerCase();
  const isExact = ({ types }: ShardDistribution): number => Number(types.some((type) => type.toLowerCase() === text));
  return distributions
    .map((distribution) => ({
      ...distribution,
      types: distribution.types.filter((type) => type.toLowerCase().includes(text)),
    }))
    .filter(({ types }) => types.length > 0)
    .sort((a, b) => isExact(b) - isExact(a));
}

export function ShardHeading({ distribution: { types } }: { distribution: ShardDistribution }) {
  const first = (count: number): string =>
    printable(types.slice(0, count).join(', ')) + (types.length > count ? ` and ${types.length - count} more` : '');
  return (
    <th class="shard-heading" title={first(MAX_TYPES_IN_TOOLTIP)}>
      {first(types.length > MAX_TYPES_IN_HEADING ? 1 : MAX_TYPES_IN_HEADING)}
    </th>
  );
}

export function ShardCell({
  distribution: { counts, total },
  index,
}: {
  distribution: ShardDistribution;
  index: number;
}) {
  const count = counts[index] ?? null;
  if (count === null) return <td class="share faint">not hosted</td>;
  if (total === 1)
    return <td class={count === 0 ? 'share faint' : 'share'}>{count === 0 ? 'stands by' : 'singleton'}</td>;
  // The bar is relative to the largest share, since shares of one sixty-fourth would all look alike.
  const most = Math.max(1, ...counts.map((each) => each ?? 0));
  return (
    <td class="share" title={`${formatInteger(count)} of ${formatInteger(total)} shards`}>
      <div>
        <span class={count === 0 ? 'number zero' : 'number'}>{count === 0 ? '0' : percent(count / total)}</span>
        <Bar share={count / most} />
      </div>
    </td>
  );
}

function percent(share: number): string {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}
