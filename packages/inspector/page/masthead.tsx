import type { Feed, Status } from './feed.js';
import { timeOf } from './layout.js';
import { plain } from './name.js';

type Props = Pick<Feed, 'frame' | 'status'>;

const WORDS: Record<Status, readonly [label: string, explanation?: string]> = {
  connecting: ['Connecting'],
  live: ['Live'],
  silent: ['No answer', 'The inspector does not answer. It runs on the main thread, which may be blocked.'],
  lost: ['Disconnected', 'The connection is lost. The page keeps trying.'],
  closed: ['Closed', 'The program has closed the inspector.'],
  terminated: ['Ended', 'The system has ended.'],
};

export function Masthead({ frame, status }: Props) {
  return (
    <header class="masthead">
      <img src="icon.svg" alt="" width="20" height="20" />
      <h1>
        {frame && plain(frame.system)} <span class="faint">corecast inspector</span>
      </h1>
      <p class={`status ${status}`}>
        {WORDS[status][0]} {frame && status === 'live' && <time class="faint">{timeOf(frame.at)}</time>}
      </p>
    </header>
  );
}

export function Outage({ frame, status }: Props) {
  const [, explanation] = WORDS[status];
  return (
    <div class="outage" role="alert">
      {explanation && (
        <p>
          <strong>{explanation}</strong> {frame && `What you see is from ${timeOf(frame.at)}.`}
        </p>
      )}
    </div>
  );
}
