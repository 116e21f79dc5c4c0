import { Fragment } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../src/view/format.js';
import type { Finding, PageUpdate } from '../src/view/update.js';
import { ActorLink, printable } from './actor-link.js';
import { formatTime } from './layout.js';
import { useSteadyList } from './steady-list.js';
import { isBlocked } from './threads.js';

const KIND_LABELS: Record<Finding['kind'], string> = {
  thread: 'Blocked thread',
  mailbox: 'Mailbox',
  failures: 'Failures',
  store: 'Store',
  projection: 'Projection',
  loop: 'Message loop',
  lease: 'Lease',
  'hand-over': 'Hand-over',
  backlog: 'Backlog',
};
const MAX_ANNOUNCED = 5;
const MAX_PATHS_SHOWN = 4;

/** It has a fixed height unless the reader enlarges it, so that the page does not move when a finding comes or goes. */
export function Findings({ update, isLive }: { update: PageUpdate; isLive: boolean }) {
  const { ref, rows } = useSteadyList<Finding, HTMLUListElement>(interleaveKinds(update.findings), ({ key }) => key);
  const [isEnlarged, setEnlarged] = useState(false);
  const open = update.findings.filter(({ until }) => until === undefined);
  return (
    <section id="findings" aria-label="Findings" class={isEnlarged ? 'enlarged' : undefined}>
      {/* Only headlines are announced. The details change each second, and a screen reader would never stop. */}
      <p class="visually-hidden" role="status">
        {open
          .slice(0, MAX_ANNOUNCED)
          .map(({ actorPaths, summary }) =>
            printable(`${actorPaths.slice(0, MAX_PATHS_SHOWN).join(', ')} ${summary}. `),
          )}
      </p>
      <div class="verdict">
        <Verdict update={update} open={open.length} isLive={isLive} />
        {(rows.length > 0 || isEnlarged) && (
          <button type="button" class="more" aria-expanded={isEnlarged} onClick={() => setEnlarged(!isEnlarged)}>
            {isEnlarged ? 'Show less' : 'Show all'}
          </button>
        )}
      </div>
      <ul ref={ref}>
        {rows.map(({ key, item, isGone }) => (
          <Item key={key} finding={isGone ? { ...item, until: item.until ?? update.at } : item} />
        ))}
      </ul>
      {rows.length === 0 && (
        <p class="note">
          Growing queues, blocked threads, failing actors, message loops and stuck stored messages are named here.
        </p>
      )}
    </section>
  );
}

/** Says that all is calm only when it can tell. */
function Verdict({ update, open, isLive }: { update: PageUpdate; open: number; isLive: boolean }) {
  if (!isLive) return <strong>Nothing is known of the present.</strong>;
  if (open > 0) return <strong class="danger">{formatCount(open, 'finding')}</strong>;
  if (!update.hasTrends || update.threads.some(isBlocked)) return <strong>Watching…</strong>;
  return <strong class="healthy">All is calm.</strong>;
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
