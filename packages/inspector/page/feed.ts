import { useEffect, useState } from 'preact/hooks';
import type { Ending, Frame } from '../src/frame.js';
import { extended, type History } from './history.js';

/** `silent` is a connection that is open, and brings nothing. */
export type Status = 'connecting' | 'live' | 'silent' | 'lost' | Ending;

export interface Feed {
  readonly status: Status;
  readonly frame: Frame | undefined;
  readonly history: History;
}

/** Frames come each second. */
const SILENCE_MS = 4000;
const RETRY_MS = 2000;

/** Relative, so that a proxy can serve the page under a path. Unlike the document's base, `location` holds no password. */
export function addressOf(path: string): URL {
  return new URL(path, location.href);
}

/** Follows the server's frames. After any loss it tries again, so it finds a program that has been started anew. */
export function useFeed(): Feed {
  const [feed, setFeed] = useState<Feed>({ status: 'connecting', frame: undefined, history: [] });
  useEffect(() => {
    let timer: number | undefined;
    const after = (ms: number, task: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(task, ms);
    };
    const report = (status: Status): void => {
      setFeed((last) => (last.status === 'terminated' || last.status === 'closed' ? last : { ...last, status }));
    };
    const connect = (): void => {
      const source = new EventSource(addressOf('events'));
      const expectFrame = (): void => after(SILENCE_MS, () => report('silent'));
      const drop = (status: Status): void => {
        source.close();
        report(status);
        after(RETRY_MS, connect);
      };
      source.addEventListener('message', ({ data }) => {
        const frame: Frame = JSON.parse(data);
        setFeed(({ history }) => ({ status: 'live', frame, history: extended(history, frame) }));
        expectFrame();
      });
      source.addEventListener('end', ({ data }) => drop(data));
      source.addEventListener('error', () => drop('lost'));
      expectFrame();
    };
    connect();
  }, []);
  return feed;
}
