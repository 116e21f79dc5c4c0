import { useEffect, useState } from 'preact/hooks';
import { printable } from './actor-link.js';
import type { Connection, Status } from './connection.js';
import { formatTime } from './layout.js';

type Props = Pick<Connection, 'update' | 'status'>;

const STATUS_TEXT: Record<Status, readonly [label: string, explanation?: string]> = {
  connecting: ['Connecting'],
  live: ['Live'],
  silent: ['No answer', 'The inspector does not answer. It runs on the main thread, which may be blocked.'],
  lost: ['Disconnected', 'The connection is lost. The page keeps trying.'],
  refused: ['Token refused', 'The inspector no longer accepts the token. Reload the page, and give the new one.'],
  closed: ['Closed', 'The program has closed the inspector.'],
  terminated: ['Ended', 'The system has ended.'],
};

export function Header({ update, status, heardAt }: Props & Pick<Connection, 'heardAt'>) {
  return (
    <header class="page-header">
      <img src="icon.svg" alt="" width="20" height="20" />
      <h1>
        {update && printable(update.system)} <span class="faint">corecast inspector</span>
      </h1>
      <p class={`status ${status}`}>
        {STATUS_TEXT[status][0]} {update && status === 'live' && <time class="faint">{formatTime(update.at)}</time>}
        {status === 'silent' && <Elapsed since={heardAt} />}
      </p>
    </header>
  );
}

function Elapsed({ since }: { since: number }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span>for {Math.round((now - since) / 1000)} s</span>;
}

export function ConnectionAlert({ update, status }: Props) {
  const [, explanation] = STATUS_TEXT[status];
  return (
    <div class="connection-alert" role="alert">
      {explanation && (
        <p>
          <strong>{explanation}</strong> {update && `What you see is from ${formatTime(update.at)}.`}
        </p>
      )}
    </div>
  );
}
