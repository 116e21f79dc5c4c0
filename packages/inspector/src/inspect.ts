import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ActorStoppedError, type ActorSystem, ConfigError } from '@corecast/core';
import { implOf, messageOf } from '@corecast/core/internal';
import { type InspectOptions, resolveOptions } from './options.js';
import { loadPageFiles } from './page-files.js';
import { AccessPolicy, isLoopback } from './server/access.js';
import { MetricsEndpoint } from './server/metrics-endpoint.js';
import { routes } from './server/routes.js';
import { TreeQueryQueue } from './server/tree-query-queue.js';
import { UpdateStream } from './server/update-stream.js';
import type { EndReason } from './view/update.js';

export interface Inspector extends AsyncDisposable {
  /** The page's URL, such as `http://127.0.0.1:8558`. It never contains the token. */
  readonly url: string;
  /** Stops the server. It also stops when the system terminates. */
  close(): Promise<void>;
}

/** Leaves file descriptors for the program. */
const MAX_CONNECTIONS = 256;

/** Serves a live page of the system, and its Prometheus metrics at `/metrics`. */
export async function inspect(system: ActorSystem, options: InspectOptions = {}): Promise<Inspector> {
  const { runtime, statsCollector } = implOf(system);
  const { port, host, token, allowedHosts } = resolveOptions(options, runtime.settings.inspector);
  /** A value that came from the config is reported with its line. */
  const configError = (key: 'host' | 'port', problem: string, cause?: unknown): ConfigError =>
    options[key] === undefined
      ? runtime.settings.errorAt('inspector', key, problem, cause)
      : new ConfigError(problem, { cause });
  if (token === undefined && !isLoopback(host)) {
    throw configError('host', `the inspector needs a token to listen on ${host}, which other machines may reach`);
  }

  let hasEnded = false;
  const ended = Promise.allSettled([system.whenTerminated]).then(() => {
    hasEnded = true;
  });
  const files = await loadPageFiles();
  if (hasEnded) throw new ActorStoppedError('The system has ended, and cannot be inspected');

  const access = new AccessPolicy({ host, token, allowedHosts });
  const updates = new UpdateStream(system);
  const tree = new TreeQueryQueue((query) => statsCollector.tree(query));
  const metrics = new MetricsEndpoint(system, options.registry);
  const server = createServer(routes({ access, files, updates, tree, scrape: () => metrics.scrape() }));
  server.maxConnections = MAX_CONNECTIONS;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    metrics.close();
    const key = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE' ? 'port' : 'host';
    throw configError(key, `the inspector cannot start: ${messageOf(cause)}`, cause);
  }
  server.on('error', (err) => runtime.reporter.log('warn', { err }, `The inspector lost a connection: ${err.message}`));

  let closed: Promise<void> | undefined;
  const end = (reason: EndReason): Promise<void> => {
    closed ??= new Promise((resolve) => {
      metrics.close();
      updates.end(reason);
      server.close(() => resolve()).closeAllConnections();
    });
    return closed;
  };
  // The server closes after the last shutdown phase, so that a shutdown that hangs can be watched.
  void ended.then(() => end('terminated'));
  const close = (): Promise<void> => end('closed');
  return { url: urlOf(server.address() as AddressInfo), close, [Symbol.asyncDispose]: close };
}

function urlOf({ address, family, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://localhost:${port}`;
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
}
