import type { ActorStats } from '@corecast/core';
import type { ComponentChildren } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { formatInteger } from '../src/view/format.js';
import { printable, REMOTE_PREFIX, type Search, SearchContext } from './actor-link.js';
import { formatTime, Section } from './layout.js';
import { PAGE_SIZE, type TreeScope, useTreePage } from './tree-query.js';

/** A larger tree is refreshed only on request, since each open branch makes every thread scan its actors. */
const MAX_REFRESHED_ACTORS = 10_000;
const REFRESH_MS = 10_000;

interface Props {
  readonly search: Search;
  readonly actors: number;
  readonly isLive: boolean;
  readonly isClustered: boolean;
}

export function Tree({ search, actors, isLive, isClustered }: Props) {
  const searchFor = useContext(SearchContext);
  const input = useRef<HTMLInputElement>(null);
  const [readAt, setReadAt] = useState(Date.now);
  const refresh = (): void => setReadAt(Date.now());
  const refreshesItself = isLive && actors <= MAX_REFRESHED_ACTORS;

  useEffect(() => {
    if (!refreshesItself) return;
    const timer = setInterval(() => document.hidden || setReadAt(Date.now()), REFRESH_MS);
    return () => clearInterval(timer);
  }, [refreshesItself]);

  useEffect(() => {
    input.current!.value = search.text;
    if (search.text === '') return;
    input.current!.focus({ preventScroll: true });
    input.current!.scrollIntoView({ block: 'center' });
  }, [search]);

  const submit = (event: Event): void => {
    event.preventDefault();
    searchFor({ text: input.current!.value.trim() });
    refresh();
  };
  const controls = (
    <form onSubmit={submit}>
      <input
        ref={input}
        type="search"
        aria-label="Search by path or class"
        placeholder="Path or class, then Enter"
        maxLength={2000}
        spellcheck={false}
        onInput={({ currentTarget }) => currentTarget.value === '' && searchFor({ text: '' })}
      />
      <button type="button" class="control" onClick={refresh}>
        Refresh
      </button>
      <time>as of {formatTime(readAt)}</time>
    </form>
  );
  return (
    <Section id="tree" title="Supervision tree" aside={controls}>
      <Branch key={search.text} scope={search.text ? { search: search.text } : { parent: '/' }} refreshKey={readAt} />
      {/* These actors' parents are on other members, so no branch leads to them. */}
      {isClustered && search.text === '' && (
        <button type="button" class="more" onClick={() => searchFor({ text: REMOTE_PREFIX })}>
          Show other members' children that run here
        </button>
      )}
    </Section>
  );
}

/** Where a page begins: the server's cursor, and how many actors come before it. */
interface PageStart {
  readonly after: number | undefined;
  readonly skipped: number;
}

interface BranchProps {
  readonly scope: TreeScope;
  /** A new value fetches the branch again. */
  readonly refreshKey: number;
  /** The unresponsive threads that a branch above has already reported. */
  readonly reportedThreads?: readonly string[];
}

/** One page of an actor's children, or of search results. The document never holds more than that page. */
export function Branch({ scope, refreshKey, reportedThreads = [] }: BranchProps) {
  const [starts, setStarts] = useState<readonly PageStart[]>([{ after: undefined, skipped: 0 }]);
  const { after, skipped } = starts.at(-1)!;
  const { page, problem, isLoading } = useTreePage(scope, after, refreshKey);
  const isSearchResult = 'search' in scope;
  if (page === undefined) return <p class="notice">{problem ?? 'Looking…'}</p>;

  const { actors, total, next, silent } = page;
  // A disabled button would lose the focus.
  const pageButton = (label: string, to: readonly PageStart[] | false) => (
    <button type="button" class="control" aria-disabled={!to} onClick={() => to && !isLoading && setStarts(to)}>
      {label}
    </button>
  );
  return (
    <div class="branch" aria-busy={isLoading}>
      <ul>
        {actors.map((actor) => (
          <TreeNode key={actor.actor} actor={actor} isSearchResult={isSearchResult}>
            <Branch scope={{ parent: actor.actor }} refreshKey={refreshKey} reportedThreads={silent} />
          </TreeNode>
        ))}
      </ul>
      {actors.length === 0 && <p class="notice">{emptyText(scope)}</p>}
      {(total > PAGE_SIZE || skipped > 0) && (
        <p class="notice pager">
          {pageButton('Previous', skipped > 0 && starts.slice(0, -1))}
          {pageButton('Next', next !== undefined && [...starts, { after: next, skipped: skipped + actors.length }])}
          {`${formatInteger(skipped + 1)} to ${formatInteger(skipped + actors.length)} of ${formatInteger(total)}`}
        </p>
      )}
      {silent.some((thread) => !reportedThreads.includes(thread)) && (
        <p class="notice danger">No answer from {printable(silent.join(', '))}: actors are missing.</p>
      )}
      {problem !== undefined && <p class="notice danger">{problem}</p>}
    </div>
  );
}

function emptyText(scope: TreeScope): string {
  if (!('search' in scope)) return 'No actor lives here now.';
  return scope.search.startsWith(REMOTE_PREFIX)
    ? 'No actor that runs on this member matches.'
    : 'No live actor matches.';
}

function TreeNode({
  actor,
  isSearchResult,
  children: branch,
}: {
  actor: ActorStats;
  isSearchResult: boolean;
  children: ComponentChildren;
}) {
  const { actor: path, className, thread, state, handling, queued, children } = actor;
  const [isOpen, setOpen] = useState(path === '/user' && !isSearchResult);
  const name = printable(isSearchResult ? path : path.slice(path.lastIndexOf('/')));
  const isGroup = state === 'group';
  // A group of entities has no child count.
  const isExpandable = children > 0 || isGroup || isOpen;
  return (
    <li>
      <div class="node">
        <p title={printable(path)}>
          {isExpandable ? (
            <button type="button" class="expander" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              <code>{name}</code>
            </button>
          ) : (
            <code class="leaf">{name}</code>
          )}
          {children > 0 && !isGroup && <span class="count">{formatInteger(children)}</span>}
          {isSearchResult && path.startsWith(REMOTE_PREFIX) && (
            <span class="count"> runs here for {printable(path.split('/')[2]!)}</span>
          )}
        </p>
        <span>{printable(className)}</span>
        {/* A remote child's thread is only that of its local proxy. */}
        <span class="minor">{state === 'remote' ? 'on another member' : printable(thread)}</span>
        <span class="state" data-state={state}>
          {isGroup ? '' : handling === undefined ? state : printable(`in ${handling}()`)}
        </span>
        <span class="number minor">{queued > 0 && `${formatInteger(queued)} queued`}</span>
      </div>
      {isOpen && branch}
    </li>
  );
}
