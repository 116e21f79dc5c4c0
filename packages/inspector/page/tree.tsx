import type { ActorStats } from '@corecast/core';
import type { ComponentChildren } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { formatInteger } from '../src/view/format.js';
import { Path, printable, REMOTE_PREFIX, type Search, SearchContext } from './actor-link.js';
import { formatTime, Section } from './layout.js';
import { PAGE_SIZE, type TreeScope, useTreePage } from './tree-query.js';

/** Each open branch makes every thread scan its actors. So a larger tree is read again only if its size has changed much. */
const MAX_REFRESHED_ACTORS = 10_000;
const MUCH_CHANGE = 0.1;
const MAX_SHORT_NAME = 16;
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
  const [read, setRead] = useState(() => ({ at: Date.now(), actors }));
  const refresh = (): void => setRead({ at: Date.now(), actors });
  const isLarge = actors > MAX_REFRESHED_ACTORS;
  const hasChanged = Math.abs(actors - read.actors) > MUCH_CHANGE * actors;
  const isDue = isLive && !document.hidden && Date.now() - read.at >= REFRESH_MS && (!isLarge || hasChanged);

  useEffect(() => {
    if (isDue) refresh();
  }, [isDue]);

  useEffect(() => {
    input.current!.value = search.text;
    if (search.text === '') return;
    refresh();
    input.current!.focus({ preventScroll: true });
    input.current!.scrollIntoView({ block: 'center' });
  }, [search]);

  const submit = (event: Event): void => {
    event.preventDefault();
    searchFor({ text: input.current!.value.trim() });
  };
  const controls = (
    <form onSubmit={submit}>
      <input
        ref={input}
        type="search"
        aria-label="Search by path, id or class"
        placeholder="Path, id or class, then Enter"
        maxLength={2000}
        spellcheck={false}
        onInput={({ currentTarget }) => currentTarget.value === '' && searchFor({ text: '' })}
      />
      <button type="button" class="control" onClick={refresh}>
        Refresh
      </button>
      <time>
        as of {formatTime(read.at)}
        {isLarge && ', not live'}
      </time>
    </form>
  );
  return (
    <Section id="tree" title="Supervision tree" aside={controls}>
      <Branch
        key={`${search.isPath} ${search.text}`}
        scope={search.text ? { search: search.text } : { parent: '/' }}
        isPath={search.isPath}
        refreshKey={read.at}
      />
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
  /** Whether to show only the actor whose path was searched for. */
  readonly isPath?: boolean | undefined;
  /** A new value fetches the branch again. */
  readonly refreshKey: number;
  /** The unresponsive threads that a branch above has already reported. */
  readonly reportedThreads?: readonly string[];
}

/** One page of an actor's children, or of search results. The document never holds more than that page. */
export function Branch({ scope, isPath = false, refreshKey, reportedThreads = [] }: BranchProps) {
  const [starts, setStarts] = useState<readonly PageStart[]>([{ after: undefined, skipped: 0 }]);
  const { after, skipped } = starts.at(-1)!;
  const { page, problem, isLoading } = useTreePage(scope, after, refreshKey);
  const isSearchResult = 'search' in scope;
  if (page === undefined) return <p class="notice">{problem ?? 'Looking…'}</p>;

  const { total, next, silent } = page;
  const actors = page.actors.filter(({ actor }) => !(isPath && isSearchResult) || actor === scope.search);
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
          <TreeNode key={actor.actor} actor={actor} isSearchResult={isSearchResult} startsOpen={isPath}>
            <Branch scope={{ parent: actor.actor }} refreshKey={refreshKey} reportedThreads={silent} />
          </TreeNode>
        ))}
      </ul>
      {actors.length === 0 && <p class="notice">{emptyText(scope)}</p>}
      {!isPath && (total > PAGE_SIZE || skipped > 0) && (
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

interface NodeProps {
  readonly actor: ActorStats;
  readonly isSearchResult: boolean;
  readonly startsOpen: boolean;
  readonly children: ComponentChildren;
}

/** Opening a node shows its children, and all that its row may have cut or left out. */
function TreeNode({ actor, isSearchResult, startsOpen, children: branch }: NodeProps) {
  const { actor: path, className, thread, state, handling, queued, children } = actor;
  const [isOpen, setOpen] = useState(startsOpen || (path === '/user' && !isSearchResult));
  const name = isSearchResult ? path : path.slice(path.lastIndexOf('/'));
  const isGroup = state === 'group';
  // Entities and their groups are in no actor's count of children.
  const hasBranch = children > 0 || isGroup || path === '/user';
  const hasDetails = !hasBranch || isSearchResult || name.length > MAX_SHORT_NAME;
  const activity = isGroup ? '' : handling === undefined ? state : printable(`in ${handling}()`);
  // A remote child's thread is only that of its local proxy.
  const place = state === 'remote' ? 'on another member' : printable(thread);
  const waiting = queued > 0 ? `${formatInteger(queued)} queued` : '';
  return (
    <li>
      <div class="node">
        <p>
          <button
            type="button"
            class={hasBranch ? 'expander' : 'expander leaf'}
            title={printable(path)}
            aria-label={printable(name)}
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          >
            <Path path={name} />
          </button>
          {children > 0 && !isGroup && <span class="count">{formatInteger(children)}</span>}
          {isSearchResult && path.startsWith(REMOTE_PREFIX) && (
            <span class="count"> runs here for {printable(path.split('/')[2]!)}</span>
          )}
        </p>
        <span class="minor">{printable(className)}</span>
        <span class="wide">{place}</span>
        <span class="state" data-state={state}>
          {activity}
        </span>
        <span class="number minor">{waiting}</span>
      </div>
      {isOpen && hasDetails && (
        <p class="notice details">
          <code>{printable(path)}</code>
          {[printable(className), place, activity, waiting].filter(Boolean).join(', ')}
        </p>
      )}
      {isOpen && hasBranch && branch}
    </li>
  );
}
