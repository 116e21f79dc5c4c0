import { Fragment } from 'preact';
import type { Finding, PageUpdate } from '../src/view/update.js';
import { ActorLink, printable } from './actor-link.js';
import { formatTime, useCollapsedList } from './layout.js';

const KIND_LABELS: Record<Finding['kind'], string> = {
  thread: 'Blocked thread',
  mailbox: 'Mailbox',
  restarts: 'Restart loop',
  loop: 'Message loop',
  lease: 'Lease',
  'hand-over': 'Hand-over',
  backlog: 'Backlog',
};
const SHOWN = 5;
const MAX_PATHS_SHOWN = 4;

export function Findings({ update, isLive }: { update: PageUpdate; isLive: boolean }) {
  const [shown, more] = useCollapsedList(interleaveKinds(update.findings), SHOWN);
  const open = update.findings.filter(({ until }) => until === undefined);
  return (
    <section id="findings" aria-label="Findings">
      {/* Only headlines are announced. The details change each second, and a screen reader would never stop. */}
      <p class="visually-hidden" role="status">
        {open
          .slice(0, SHOWN)
          .map(({ actorPaths, summary }) =>
            printable(`${actorPaths.slice(0, MAX_PATHS_SHOWN).join(', ')} ${summary}. `),
          )}
      </p>
      {open.length === 0 && isLive && (
        <p class="healthy">
          <strong>All is calm.</strong> No growing mailbox, blocked thread, restart loop or message loop is in sight.
        </p>
      )}
      <ul>
        {shown.map((finding) => (
          <Item key={finding.key} finding={finding} />
        ))}
      </ul>
      {more}
    </section>
  );
}

/** Orders the findings round-robin by kind, so that many of one kind hide no other kind. */
function interleaveKinds(findings: readonly Finding[]): Finding[] {
  const hasPassed = ({ until }: Finding): number => Number(until !== undefined);
  const groups = Map.groupBy(findings, (finding) => `${finding.kind} ${hasPassed(finding)}`);
  return [...groups.values()]
    .flatMap((group) => group.map((finding, rank) => ({ finding, rank })))
    .sort((a, b) => hasPassed(a.finding) - hasPassed(b.finding) || a.rank - b.rank)
    .map(({ finding }) => finding);
}

function Item({ finding: { kind, actorPaths, summary, detail, since, until } }: { finding: Finding }) {
  const named = actorPaths.slice(0, MAX_PATHS_SHOWN);
  return (
    <li class={until === undefined ? 'finding open' : 'finding passed'} data-kind={kind}>
      <span class="kind">{KIND_LABELS[kind]}</span>
      <div>
        <p class="headline">
          {named.map((path, index) => (
            <Fragment key={path}>
              {index > 0 && (index === actorPaths.length - 1 ? ' and ' : ', ')}
              <ActorLink path={path} />
            </Fragment>
          ))}
          {actorPaths.length > MAX_PATHS_SHOWN && ` and ${actorPaths.length - MAX_PATHS_SHOWN} more`}{' '}
          {printable(summary)}
        </p>
        <p class="detail">{printable(detail)}</p>
      </div>
      <time>{until === undefined ? `since ${formatTime(since)}` : `passed at ${formatTime(until)}`}</time>
    </li>
  );
}
