/** The rankings and the recent troubles. */
import type { ComponentChildren } from 'preact';
import { compact, counted, whole } from '../src/figures.js';
import type { Frame } from '../src/frame.js';
import { Bar, Empty, Section, timeOf, useFirst } from './layout.js';
import { Name, plain } from './name.js';

const SHOWN = 5;

export function Mailboxes({ frame: { mailboxes } }: { frame: Frame }) {
  return (
    <Section id="mailboxes" title="Fullest mailboxes" aside="Messages">
      <List items={mailboxes} empty="Every mailbox is empty.">
        {({ actor, className, thread, handling, queued, capacity }) => (
          <li key={actor}>
            <p>
              <Name path={actor} />
            </p>
            <span class="figure">
              {whole(queued)}
              {capacity !== undefined && <span class="faint"> of {whole(capacity)}</span>}
            </span>
            <p class="note">{plain(`${className} on ${thread}${handling ? `, awaiting in ${handling}()` : ''}`)}</p>
            <Bar share={queued / (capacity ?? mailboxes[0]!.queued)} />
          </li>
        )}
      </List>
    </Section>
  );
}

export function Conversations({ frame: { conversations } }: { frame: Frame }) {
  return (
    <Section id="conversations" title="Busiest conversations" aside="Messages a second">
      <List items={conversations} empty="No message has been handled lately.">
        {({ sender, actor, method, perSecond, hops }) => (
          <li key={`${sender} ${actor} ${method}`}>
            <p>
              <Call actor={actor} method={method} />
            </p>
            <span class="figure">{compact(perSecond)}</span>
            <p class="note">
              {sender === undefined ? 'sender unknown' : ['from ', <Name key="sender" path={sender} />]}
              {hops !== undefined && `, ${counted(hops, 'hop')}`}
            </p>
            <Bar share={perSecond / conversations[0]!.perSecond} />
          </li>
        )}
      </List>
    </Section>
  );
}

export function Failures({ frame: { recentFailures } }: { frame: Frame }) {
  const alike = Map.groupBy(recentFailures, ({ actor, method, error }) => `${actor} ${method} ${error}`);
  return (
    <Section id="failures" title="Recent failures">
      <List items={[...alike]} empty="No actor has failed.">
        {([key, failures]) => {
          const { at, actor, method, error } = failures[0]!;
          return (
            <li key={key}>
              <p>
                <Call actor={actor} method={method} />
              </p>
              <time>{timeOf(at)}</time>
              <p class="note error">{plain(error)}</p>
              <Times count={failures.length} />
            </li>
          );
        }}
      </List>
    </Section>
  );
}

export function DeadLetters({ frame: { recentDeadLetters } }: { frame: Frame }) {
  return (
    <Section id="dead-letters" title="Recent dead letters">
      <List items={recentDeadLetters} empty="No message has gone unhandled.">
        {({ at, actor, method, reason, sender, count }) => (
          <li key={`${sender} ${actor} ${method} ${reason}`}>
            <p>
              <Call actor={actor} method={method} />
            </p>
            <time>{timeOf(at)}</time>
            <p class="note">
              {reason}
              {sender !== undefined && [', from ', <Name key="sender" path={sender} />]}
            </p>
            <Times count={count} />
          </li>
        )}
      </List>
    </Section>
  );
}

function List<T>(props: { items: readonly T[]; empty: string; children: (item: T) => ComponentChildren }) {
  const [shown, more] = useFirst(props.items, SHOWN);
  return (
    <div class="list">
      {shown.length === 0 ? <Empty>{props.empty}</Empty> : <ol>{shown.map(props.children)}</ol>}
      {more}
    </div>
  );
}

function Call({ actor, method }: { actor: string; method: string | undefined }) {
  return (
    <>
      <Name path={actor} /> {method !== undefined && <code class="faint">{plain(method)}()</code>}
    </>
  );
}

function Times({ count }: { count: number }) {
  return <span class="figure note">{count > 1 && `× ${whole(count)}`}</span>;
}
