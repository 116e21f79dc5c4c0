import { useEffect, useState } from 'preact/hooks';
import type { EndReason, PageUpdate } from '../src/view/update.js';
import { type History, withUpdate } from './history.js';

/** `silent` means that the connection is open but no updates arrive. */
export type Status = 'connecting' | 'live' | 'silent' | 'lost' | EndReason;

export interface Connection {
  readonly status: Status;
  readonly update: PageUpdate | undefined;
  readonly history: History;
}

/** Updates normally arrive each second. */
const SILENCE_MS = 4000;
const RETRY_MS = 2000;

/**
 * Resolves relative to the page, so that a proxy can serve it under a path. Unlike the document's base URL, `location`
 * contains no password.
 */
export function urlOf(path: string): URL {
  return new URL(path, location.href);
}

/** Receives the server's updates. It reconnects after any loss, and so finds a program that has been restarted. */
export function useConnection(): Connection {
  const [connection, setConnection] = useState<Connection>({ status: 'connecting', update: undefined, history: [] });
  useEffect(() => {
    let timer: number | undefined;
    const after = (ms: number, task: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(task, ms);
    };
    const report = (status: Status): void => {
      setConnection((last) => (last.status === 'terminated' || last.status === 'closed' ? last : { ...last, status }));
    };
    const connect = (): void => {
      const source = new EventSource(urlOf('events'));
      const expectUpdate = (): void => after(SILENCE_MS, () => report('silent'));
      const drop = (status: Status): void => {
        source.close();
        report(status);
        after(RETRY_MS, connect);
      };
      source.addEventListener('message', ({ data }) => {
        const update: PageUpdate = JSON.parse(data);
        setConnection(({ history }) => ({ status: 'live', update, history: withUpdate(history, update) }));
        expectUpdate();
      });
      source.addEventListener('end', ({ data }) => drop(data));
      source.addEventListener('error', () => drop('lost'));
      expectUpdate();
    };
    connect();
  }, []);
  return connection;
}
