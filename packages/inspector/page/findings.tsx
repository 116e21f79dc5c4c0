import { Fragment } from 'preact';
import type { Finding, Frame } from '../src/frame.js';
import { timeOf, useFirst } from './layout.js';
import { Name, plain } from './name.js';

const KINDS: Record<Finding['kind'], string> = {
  thread: 'Blocked thread',
  mailbox: 'Mailbox',
  restarts: 'Restart loop',
  loop: 'Message loop',
  lease: 'Lease',
  'hand-over': 'Hand-over',
  backlog: 'Backlog',
};
const SHOWN = 5;
const NAMED = 4;

export function Findings({ frame, isLive }: { frame: Frame; isLive: boolean }) {
  const [shown, more] = useFirst(inOrder(frame.findings), SHOWN);
  const open = frame.findings.filter(({ until }) => until === undefined);
  return (
    <section id="findings" aria-label="Findings">
      {/* The details change each second, and would have a screen reader talk without end. */}
      <p class="unseen" role="status">
        {open.slice(0, SHOWN).map(({ culprits, says }) => plain(`${culprits.slice(0, NAMED).join(', ')} ${says}. `))}
      </p>
      {open.length === 0 && isLive && (
        <p class="calm">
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

/** The first of each kind comes before any second, so that a storm of one kind hides no other. */
function inOrder(findings: readonly Finding[]): Finding[] {
  const hasPassed = ({ until }: Finding): number => Number(until !== undefined);
  const groups = Map.groupBy(findings, (finding) => `${finding.kind} ${hasPassed(finding)}`);
  return [...groups.values()]
    .flatMap((group) => group.map((finding, rank) => ({ finding, rank })))
    .sort((a, b) => hasPassed(a.finding) - hasPassed(b.finding) || a.rank - b.rank)
    .map(({ finding }) => finding);
}

function Item({ finding: { kind, culprits, says, detail, since, until } }: { finding: Finding }) {
  const named = culprits.slice(0, NAMED);
  return (
    <li class={until === undefined ? 'finding open' : 'finding passed'} data-kind={kind}>
      <span class="kind">{KINDS[kind]}</span>
      <div>
        <p class="headline">
          {named.map((path, index) => (
            <Fragment key={path}>
              {index > 0 && (index === culprits.length - 1 ? ' and ' : ', ')}
              <Name path={path} />
            </Fragment>
          ))}
          {culprits.length > NAMED && ` and ${culprits.length - NAMED} more`} {plain(says)}
        </p>
        <p class="detail">{plain(detail)}</p>
      </div>
      <time>{until === undefined ? `since ${timeOf(since)}` : `passed at ${timeOf(until)}`}</time>
    </li>
  );
}
