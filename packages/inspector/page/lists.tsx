/** The lists of mailboxes, conversations, failures and dead letters. */
import type { ComponentChildren } from 'preact';
import { formatCompact, formatCount, formatInteger } from '../src/view/format.js';
import type { PageUpdate } from '../src/view/update.js';
import { ActorLink, printable } from './actor-link.js';
import { Bar, Empty, formatTime, Section, useCollapsedList } from './layout.js';
import { useSteadyList } from './steady-list.js';

const SHOWN = 5;

export function Mailboxes({ update: { mailboxes } }: { update: PageUpdate }) {
  return (
    <Section id="mailboxes" title="Fullest mailboxes" aside="Messages">
      <List keyOf={({ actor }) => actor} items={mailboxes} empty="Every mailbox is empty.">
        {({ actor, className, thread, handling, queued, capacity }) => (
          <>
            <p class="call">
              <ActorLink path={actor} />
            </p>
            <span class="number">
              {formatInteger(queued)}
              {capacity !== undefined && <span class="faint"> of {formatInteger(capacity)}</span>}
            </span>
            <p class="note">{printable(`${className} on ${thread}${handling ? `, awaiting in ${handling}()` : ''}`)}</p>
            <Bar share={queued / (capacity ?? mailboxes[0]?.queued ?? queued)} />
          </>
        )}
      </List>
    </Section>
  );
}

export function Conversations({ update: { conversations } }: { update: PageUpdate }) {
  return (
    <Section id="conversations" title="Busiest conversations" aside="Messages a second">
      <List
        keyOf={({ sender, actor, method }) => `${sender} ${actor} ${method}`}
        items={conversations}
        empty="No message has been handled lately."
      >
        {({ sender, actor, method, perSecond, hops }) => (
          <>
            <p class="call">
              <Call actor={actor} method={method} />
            </p>
            <span class="number">{formatCompact(perSecond)}</span>
            <p class="note">
              {sender === undefined ? 'sender unknown' : ['from ', <ActorLink key="sender" path={sender} />]}
              {hops !== undefined && `, ${formatCount(hops, 'hop')}`}
            </p>
            <Bar share={perSecond / (conversations[0]?.perSecond ?? perSecond)} />
          </>
        )}
      </List>
    </Section>
  );
}

export function Failures({ update: { recentFailures } }: { update: PageUpdate }) {
  const groups = Map.groupBy(recentFailures, ({ actor, method, error }) => `${actor} ${method} ${error}`);
  return (
    <Section id="failures" title="Recent failures">
      <List keyOf={([key]) => key} items={[...groups]} empty="No actor has failed.">
        {([, failures]) => {
          const { at, actor, method, error } = failures[0]!;
          return (
            <>
              <p class="call">
                <Call actor={actor} method={method} />
              </p>
              <time>{formatTime(at)}</time>
              <p class="note error">{printable(error)}</p>
              <RepeatCount count={failures.length} />
            </>
          );
        }}
      </List>
    </Section>
  );
}

export function DeadLetters({ update: { recentDeadLetters } }: { update: PageUpdate }) {
  return (
    <Section id="dead-letters" title="Recent dead letters">
      <List
        keyOf={({ sender, actor, method, reason }) => `${sender} ${actor} ${method} ${reason}`}
        items={recentDeadLetters}
        empty="No message has gone unhandled."
      >
        {({ at, actor, method, reason, sender, count }) => (
          <>
            <p class="call">
              <Call actor={actor} method={method} />
            </p>
            <time>{formatTime(at)}</time>
            <p class="note">
              {reason}
              {sender !== undefined && [', from ', <ActorLink key="sender" path={sender} />]}
            </p>
            <RepeatCount count={count} />
          </>
        )}
      </List>
    </Section>
  );
}

interface ListProps<T> {
  readonly items: readonly T[];
  readonly keyOf: (item: T) => string;
  readonly empty: string;
  readonly children: (item: T) => ComponentChildren;
}

export function List<T>({ items, keyOf, empty, children: contentOf }: ListProps<T>) {
  const { ref, rows, isHeld } = useSteadyList<T, HTMLOListElement>(items, keyOf);
  const [shown, more] = useCollapsedList(rows, SHOWN);
  return (
    <div class="list">
      {shown.length === 0 && <Empty>{empty}</Empty>}
      <ol ref={ref}>
        {shown.map(({ key, item, isGone }) => (
          <li key={key} class={isGone ? 'gone' : undefined}>
            {contentOf(item)}
          </li>
        ))}
      </ol>
      <footer>
        {more} <span class="note">{isHeld && 'The order is held while you are in the list'}</span>
      </footer>
    </div>
  );
}

function Call({ actor, method }: { actor: string; method: string | undefined }) {
  return (
    <>
      <ActorLink path={actor} /> {method !== undefined && <code class="faint">{printable(method)}()</code>}
    </>
  );
}

function RepeatCount({ count }: { count: number }) {
  return <span class="number note">{count > 1 && `× ${formatInteger(count)}`}</span>;
}
