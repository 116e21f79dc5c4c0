import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ActorStoppedError, type ActorSystem, ConfigError } from '@corecast/core';
import { engineOf, messageOf } from '@corecast/core/seams';
import type { Ending } from './frame.js';
import { type InspectOptions, settle } from './options.js';
import { loadPageFiles } from './page-files.js';
import { Access, isLoopback } from './server/access.js';
import { Feed } from './server/feed.js';
import { routes } from './server/routes.js';
import { Scraper } from './server/scraper.js';
import { TreeDesk } from './server/tree-desk.js';

export interface Inspector extends AsyncDisposable {
  /** Of the page, such as `http://127.0.0.1:8558`. It never holds the token. */
  readonly url: string;
  /** Stops serving. The system's end does that too. */
  close(): Promise<void>;
}

/** The program needs file descriptors too. */
const MAX_CONNECTIONS = 256;

/** Serves a live page of the system, and its Prometheus metrics at `/metrics`. */
export async function inspect(system: ActorSystem, options: InspectOptions = {}): Promise<Inspector> {
  const { stage, observatory } = engineOf(system);
  const { port, host, token, allowedHosts } = settle(options, stage.settings.inspector);
  /** What came from the config is reported at its line. */
  const mistake = (key: 'host' | 'port', problem: string, cause?: unknown): ConfigError =>
    options[key] === undefined
      ? stage.settings.errorAt('inspector', key, problem, cause)
      : new ConfigError(problem, { cause });
  if (token === undefined && !isLoopback(host)) {
    throw mistake('host', `the inspector needs a token to listen on ${host}, which other machines may reach`);
  }

  let hasEnded = false;
  const ended = Promise.allSettled([system.whenTerminated]).then(() => {
    hasEnded = true;
  });
  const files = await loadPageFiles();
  if (hasEnded) throw new ActorStoppedError('The system has ended, and cannot be inspected');

  const access = new Access({ host, token, allowedHosts });
  const feed = new Feed(system);
  const tree = new TreeDesk((query) => observatory.tree(query));
  const scraper = new Scraper(system, options.registry);
  const server = createServer(routes({ access, files, feed, tree, scrape: () => scraper.scrape() }));
  server.maxConnections = MAX_CONNECTIONS;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    scraper.close();
    const key = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE' ? 'port' : 'host';
    throw mistake(key, `the inspector cannot start: ${messageOf(cause)}`, cause);
  }
  server.on('error', (err) => stage.reports.log('warn', { err }, `The inspector lost a connection: ${err.message}`));

  let closed: Promise<void> | undefined;
  const end = (ending: Ending): Promise<void> => {
    closed ??= new Promise((resolve) => {
      scraper.close();
      feed.end(ending);
      server.close(() => resolve()).closeAllConnections();
    });
    return closed;
  };
  // Not in a phase of the shutdown, so that a shutdown that hangs can be watched to its end.
  void ended.then(() => end('terminated'));
  const close = (): Promise<void> => end('closed');
  return { url: urlOf(server.address() as AddressInfo), close, [Symbol.asyncDispose]: close };
}

function urlOf({ address, family, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://localhost:${port}`;
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
}
