import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Classes } from './classes.js';
import { useFeed } from './feed.js';
import { Findings } from './findings.js';
import { Lanes } from './lanes.js';
import { Conversations, DeadLetters, Failures, Mailboxes } from './lists.js';
import { Masthead, Outage } from './masthead.js';
import { Members } from './members.js';
import { type Search, SearchFor } from './name.js';
import { Traffic } from './traffic.js';
import { Tree } from './tree.js';
import { Vitals } from './vitals.js';

function Page() {
  const { frame, history, status } = useFeed();
  // An object, so that searching for the same text again is a change.
  const [search, setSearch] = useState<Search>({ text: '' });
  const open = frame?.findings.filter(({ until }) => until === undefined).length ?? 0;
  const title = `${open > 0 ? `(${open}) ` : ''}${frame ? `${frame.system} · ` : ''}corecast inspector`;
  useEffect(() => {
    document.title = title;
  }, [title]);

  return (
    <SearchFor.Provider value={setSearch}>
      <Masthead frame={frame} status={status} />
      <Outage frame={frame} status={status} />
      {frame && (
        <main class={status === 'live' ? undefined : 'stale'}>
          <Findings frame={frame} isLive={status === 'live'} />
          <Vitals history={history} />
          <div class="columns wide-first">
            <Lanes threads={frame.threads} history={history} />
            <Traffic frame={frame} />
          </div>
          {frame.cluster && <Members cluster={frame.cluster} />}
          <div class="columns">
            <Mailboxes frame={frame} />
            <Conversations frame={frame} />
          </div>
          <Classes classes={frame.classes} />
          <Tree
            search={search}
            isClustered={frame.cluster !== undefined}
            actors={history.at(-1)!.total.actors}
            isLive={status === 'live'}
          />
          <div class="columns">
            <Failures frame={frame} />
            <DeadLetters frame={frame} />
          </div>
        </main>
      )}
    </SearchFor.Provider>
  );
}

render(<Page />, document.body);
