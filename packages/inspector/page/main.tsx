import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type Search, SearchContext } from './actor-link.js';
import { Classes } from './classes.js';
import { useConnection } from './connection.js';
import { Cpu } from './cpu.js';
import { Findings } from './findings.js';
import { ConnectionAlert, Header } from './header.js';
import { Conversations, DeadLetters, Failures, Mailboxes } from './lists.js';
import { Members } from './members.js';
import { Persistence } from './persistence.js';
import { Pools } from './pools.js';
import { Threads } from './threads.js';
import { Totals } from './totals.js';
import { Traffic } from './traffic.js';
import { Tree } from './tree.js';

function Page() {
  const { update, history, status, heardAt } = useConnection();
  // The state is an object, so that searching for the same text again counts as a change.
  const [search, setSearch] = useState<Search>({ text: '' });
  const open = update?.findings.filter(({ until }) => until === undefined).length ?? 0;
  const title = `${open > 0 ? `(${open}) ` : ''}${update ? `${update.system} · ` : ''}corecast inspector`;
  useEffect(() => {
    document.title = title;
  }, [title]);

  return (
    <SearchContext.Provider value={setSearch}>
      <Header update={update} status={status} heardAt={heardAt} />
      <ConnectionAlert update={update} status={status} />
      {update && (
        <main class={status === 'live' ? undefined : 'stale'}>
          <Findings update={update} isLive={status === 'live'} />
          <Totals history={history} />
          <div class="columns wide-first">
            <Threads threads={update.threads} history={history} />
            <Traffic update={update} />
          </div>
          <div class="columns">
            <Cpu cpu={update.cpu} />
            <Pools update={update} />
          </div>
          {update.persistence && <Persistence persistence={update.persistence} />}
          {update.cluster && <Members cluster={update.cluster} />}
          <div class="columns">
            <Mailboxes update={update} />
            <Conversations update={update} />
          </div>
          <Classes classes={update.classes} cpu={update.cpu} />
          <Tree
            key={update.run}
            search={search}
            isClustered={update.cluster !== undefined}
            actors={history.at(-1)!.total.actors}
            isLive={status === 'live'}
          />
          <div class="columns">
            <Failures update={update} />
            <DeadLetters update={update} />
          </div>
        </main>
      )}
    </SearchContext.Provider>
  );
}

render(<Page />, document.body);
