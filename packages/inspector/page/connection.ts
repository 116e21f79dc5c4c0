import { useEffect, useState } from 'preact/hooks';
import type { EndReason, PageUpdate } from '../src/view/update.js';
import { type History, withUpdate } from './history.js';

/** `silent` means that the connection is open but no updates arrive, and `refused` that the token is wrong. */
export type Status = 'connecting' | 'live' | 'silent' | 'lost' | 'refused' | EndReason;

export interface Connection {
  readonly status: Status;
  readonly update: PageUpdate | undefined;
  readonly history: History;
  /** When the last update came, by the page's own clock. */
  readonly heardAt: number;
}

/** Updates normally arrive each second. */
const SILENCE_MS = 3000;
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
  const [connection, setConnection] = useState<Connection>({
    status: 'connecting',
    update: undefined,
    history: [],
    heardAt: Date.now(),
  });
  useEffect(() => {
    let timer: number | undefined;
    const after = (ms: number, task: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(task, ms);
    };
    const report = (status: Status): void => {
      const hasEnded = (last: Status): boolean => last === 'terminated' || last === 'closed';
      setConnection((last) => (hasEnded(last.status) && status !== 'refused' ? last : { ...last, status }));
    };
    const expectUpdate = (): void => after(SILENCE_MS, () => report('silent'));
    const retry = (status: Status): void => {
      report(status);
      after(RETRY_MS, () => {
        expectUpdate();
        connect();
      });
    };
    const connect = (lastAt = 0): void => {
      const source = new EventSource(urlOf(`events?after=${lastAt}`));
      let latestAt = lastAt;
      source.addEventListener('message', ({ data }) => {
        const update: PageUpdate = JSON.parse(data);
        latestAt = update.at;
        setConnection((last) => {
          const history = withUpdate(last.update?.run === update.run ? last.history : [], update);
          return { status: 'live', update, history, heardAt: Date.now() };
        });
        expectUpdate();
      });
      source.addEventListener('reconnect', () => {
        source.close();
        connect(latestAt);
      });
      source.addEventListener('end', ({ data }) => {
        source.close();
        retry(data);
      });
      source.addEventListener('error', async () => {
        // A source closes itself only if the server has answered with an error.
        const wasAnswered = source.readyState === EventSource.CLOSED;
        source.close();
        clearTimeout(timer);
        // Each further try would make the browser ask for the password again.
        if (wasAnswered && (await isTokenRefused())) report('refused');
        else retry('lost');
      });
    };
    expectUpdate();
    connect();
  }, []);
  return connection;
}

/** An `EventSource` does not give the status of a response. */
async function isTokenRefused(): Promise<boolean> {
  const response = await fetch(urlOf('events'), { method: 'HEAD' }).catch(() => undefined);
  return response?.status === 401;
}
