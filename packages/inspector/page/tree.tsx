import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { Branch } from './branch.js';
import { Section, timeOf } from './layout.js';
import { REMOTE, type Search, SearchFor } from './name.js';

/** A larger tree is read again only on request, since every open branch has each thread walk its actors. */
const MAX_REFRESHED_ACTORS = 10_000;
const REFRESH_MS = 10_000;

interface Props {
  readonly search: Search;
  readonly actors: number;
  readonly isLive: boolean;
  readonly isClustered: boolean;
}

export function Tree({ search, actors, isLive, isClustered }: Props) {
  const searchFor = useContext(SearchFor);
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
      <time>as of {timeOf(readAt)}</time>
    </form>
  );
  return (
    <Section id="tree" title="Supervision tree" aside={controls}>
      <Branch key={search.text} subject={search.text ? { search: search.text } : { parent: '/' }} edition={readAt} />
      {/* Their parents are elsewhere, so no branch leads to them. */}
      {isClustered && search.text === '' && (
        <button type="button" class="more" onClick={() => searchFor({ text: REMOTE })}>
          Show other members' children that run here
        </button>
      )}
    </Section>
  );
}
