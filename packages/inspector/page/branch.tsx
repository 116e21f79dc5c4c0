import type { ActorStats } from '@corecast/core';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { whole } from '../src/figures.js';
import { plain, REMOTE } from './name.js';
import { PAGE_SIZE, type Subject, useTreePage } from './tree-query.js';

/** Where a page begins: the server's cursor, and how many actors come before it. */
interface Start {
  readonly after: number | undefined;
  readonly skipped: number;
}

interface Props {
  readonly subject: Subject;
  /** A new one has the branch read again. */
  readonly edition: number;
  /** The silent threads that a branch above has named already. */
  readonly excused?: readonly string[];
}

/** One page of an actor's children, or of what a search finds. No more than that is ever in the document. */
export function Branch({ subject, edition, excused = [] }: Props) {
  const [starts, setStarts] = useState<readonly Start[]>([{ after: undefined, skipped: 0 }]);
  const { after, skipped } = starts.at(-1)!;
  const { page, problem, isLoading } = useTreePage(subject, after, edition);
  const isFound = 'search' in subject;
  if (page === undefined) return <p class="remark">{problem ?? 'Looking…'}</p>;

  const { actors, total, next, silent } = page;
  // A disabled button would lose the focus.
  const turner = (label: string, to: readonly Start[] | false) => (
    <button type="button" class="control" aria-disabled={!to} onClick={() => to && !isLoading && setStarts(to)}>
      {label}
    </button>
  );
  return (
    <div class="branch" aria-busy={isLoading}>
      <ul>
        {actors.map((actor) => (
          <Twig key={actor.actor} actor={actor} isFound={isFound}>
            <Branch subject={{ parent: actor.actor }} edition={edition} excused={silent} />
          </Twig>
        ))}
      </ul>
      {actors.length === 0 && <p class="remark">{absenceOf(subject)}</p>}
      {(total > PAGE_SIZE || skipped > 0) && (
        <p class="remark pager">
          {turner('Previous', skipped > 0 && starts.slice(0, -1))}
          {turner('Next', next !== undefined && [...starts, { after: next, skipped: skipped + actors.length }])}
          {`${whole(skipped + 1)} to ${whole(skipped + actors.length)} of ${whole(total)}`}
        </p>
      )}
      {silent.some((thread) => !excused.includes(thread)) && (
        <p class="remark alarming">No answer from {plain(silent.join(', '))}: actors are missing.</p>
      )}
      {problem !== undefined && <p class="remark alarming">{problem}</p>}
    </div>
  );
}

function absenceOf(subject: Subject): string {
  if (!('search' in subject)) return 'No actor lives here now.';
  return subject.search.startsWith(REMOTE) ? 'No actor that runs on this member matches.' : 'No live actor matches.';
}

function Twig({
  actor,
  isFound,
  children: branch,
}: {
  actor: ActorStats;
  isFound: boolean;
  children: ComponentChildren;
}) {
  const { actor: path, className, thread, state, handling, queued, children } = actor;
  const [isOpen, setOpen] = useState(path === '/user' && !isFound);
  const name = plain(isFound ? path : path.slice(path.lastIndexOf('/')));
  const isGroup = state === 'group';
  // Entities have no parent that counts them.
  const opens = children > 0 || isGroup || isOpen;
  return (
    <li>
      <div class="twig">
        <p title={plain(path)}>
          {opens ? (
            <button type="button" class="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              <code>{name}</code>
            </button>
          ) : (
            <code class="leaf">{name}</code>
          )}
          {children > 0 && !isGroup && <span class="count">{whole(children)}</span>}
          {isFound && path.startsWith(REMOTE) && <span class="count"> runs here for {plain(path.split('/')[2]!)}</span>}
        </p>
        <span>{plain(className)}</span>
        {/* The thread is only that of its stand-in. */}
        <span class="minor">{state === 'remote' ? 'on another member' : plain(thread)}</span>
        <span class="state" data-state={state}>
          {isGroup ? '' : handling === undefined ? state : plain(`in ${handling}()`)}
        </span>
        <span class="figure minor">{queued > 0 && `${whole(queued)} queued`}</span>
      </div>
      {isOpen && branch}
    </li>
  );
}
