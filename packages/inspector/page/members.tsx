import { useState } from 'preact/hooks';
import { bytes, compact, counted, whole } from '../src/figures.js';
import type { ClusterView, MemberRow, Spread } from '../src/frame.js';
import { Empty, Figure, Section, useFirst } from './layout.js';
import { plain } from './name.js';
import { Share, SpreadHeading, spreadsMatching } from './shards.js';

const SHOWN = 12;
/** As many columns as fit beside the rest. */
const SHOWN_SPREADS = 4;

export function Members({ cluster }: { cluster: ClusterView }) {
  const [filter, setFilter] = useState('');
  // The rest stay oldest first, so that a row stays under the eye.
  const rank = ({ name, leaving }: MemberRow): number => (name === cluster.member ? 0 : leaving ? 1 : 2);
  const [shown, more] = useFirst(
    [...cluster.members.entries()].sort(([, a], [, b]) => rank(a) - rank(b)),
    SHOWN,
  );
  const matching = spreadsMatching(cluster.spreads, filter);
  const [spreads, hidden] = [matching.slice(0, SHOWN_SPREADS), typesIn(matching.slice(SHOWN_SPREADS))];
  const finder = (typesIn(cluster.spreads) > SHOWN_SPREADS || filter !== '') && (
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
    <Section id="members" title="Members" aside={<>Each one's share of a type's shards {finder}</>}>
      <Standing cluster={cluster} />
      {shown.length === 0 ? (
        <Empty>It knows of no members.</Empty>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div class="scrolls" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <th class="label">Member</th>
                {spreads.map((spread) => (
                  <SpreadHeading key={spread.types[0]} spread={spread} />
                ))}
                <td />
                <th class="figure">Msg/s to it</th>
                <th class="figure">From it</th>
                <th class="figure">Backlog</th>
              </tr>
            </thead>
            <tbody>
              {shown.map(([index, member]) => (
                <tr key={member.name}>
                  <Label member={member} isOwn={member.name === cluster.member} />
                  {spreads.map((spread) => (
                    <Share key={spread.types[0]} spread={spread} index={index} />
                  ))}
                  <td />
                  {member.name === cluster.member ? <td colSpan={3} /> : <Link member={member} />}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      <footer>
        {more}
        <p class="note">
          {hidden > 0 && `Not shown: ${counted(hidden, 'type')}. Find one by its name.`}
          {filter !== '' && matching.length === 0 && 'No type matches.'}
        </p>
      </footer>
    </Section>
  );
}

function Standing({
  cluster: { name, member, state, members, rebalancing, held, malformed },
}: {
  cluster: ClusterView;
}) {
  return (
    <dl>
      <div>
        <dt>Cluster {plain(name)}</dt>
        <dd>{counted(members.length, 'member')}</dd>
      </div>
      <div>
        <dt>This member, {plain(member)}</dt>
        <dd data-state={state}>{plain(state.replaceAll('-', ' '))}</dd>
      </div>
      <div>
        <dt>Shards</dt>
        <dd data-state={rebalancing ? 'rebalancing' : undefined}>{rebalancing ? 'rebalancing' : 'at rest'}</dd>
      </div>
      <div title="Messages to entities that wait here for a hand-over or for the lease">
        <dt>Held messages</dt>
        <dd class={held === 0 ? 'zero' : undefined}>{whole(held)}</dd>
      </div>
      <div title="What has arrived from NATS, and was dropped for making no sense">
        <dt>Malformed</dt>
        <dd class={malformed === 0 ? 'zero' : 'alarming'}>{whole(malformed)}</dd>
      </div>
    </dl>
  );
}

function Label({ member: { name, leaving }, isOwn }: { member: MemberRow; isOwn: boolean }) {
  return (
    <th scope="row">
      <div>
        <span title={plain(name)}>{plain(name)}</span>
        {isOwn && <small class="own"> this member</small>}
        {leaving && <small data-state="leaving"> leaving</small>}
      </div>
    </th>
  );
}

function Link({ member }: { member: MemberRow }) {
  return (
    <>
      <Figure of={member.sentPerSecond} as={compact} />
      <Figure of={member.receivedPerSecond} as={compact} />
      <Figure of={member.backlogBytes} as={bytes} />
    </>
  );
}

function typesIn(spreads: readonly Spread[]): number {
  return spreads.reduce((sum, { types }) => sum + types.length, 0);
}
