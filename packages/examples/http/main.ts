/**
 * A service that counts primes and remembers its answers. It stays responsive while every core computes.
 *
 *   npm run example:http
 *   curl localhost:3000/primes --json '{ "below": 5000000, "priority": "urgent" }' -H 'x-request-id: mine'
 *   curl localhost:3000/primes/progress --json '{ "below": 10000000 }'    # Ctrl-C stops the job
 *   curl localhost:3000/health
 */
import { ActorSystem } from 'corecast';
import { parseFile } from 'corecast/hocon';
import { createApp, type JobOptions } from './app.js';
import { genReqId, trackRequestIds } from './request-ids.js';
import { Results } from './results.js';

// This file runs from dist/http, and the config stays beside its source.
const config = parseFile(process.env.CORECAST_CONFIG ?? new URL('../../http/service.conf', import.meta.url));
const app = createApp(countPrimes, { logger: true, genReqId, maxBelow: config.getNumber('service.max-below') });
const logger = trackRequestIds(app);

await using system = await ActorSystem.start({ config, logger });

// The config finds each pool by its name. A disk error fails only its own call, since a restart would mend nothing.
const primes = system.pool<typeof import('./primes.js')>(new URL('./primes.js', import.meta.url), { name: 'primes' });
const directory = config.getString('service.results-directory');
const results = system.pool(Results, { name: 'results', args: [directory], onError: 'reject' });
await Promise.all([system.ready(primes), system.ready(results)]);

/** The signal takes a waiting call out of its queue, and makes a running one throw at its next `throwIfCancelled`. */
async function countPrimes(below: number, signal: AbortSignal, { priority, onProgress }: JobOptions): Promise<number> {
  const stored = await results.with({ signal, priority }).ask.read(below);
  if (stored !== undefined) return stored;

  logger.info({ below, priority }, 'Counting');
  const found = await primes.with({ signal, priority, onProgress }).ask.count(below);
  logger.info({ below, found }, 'Counted');

  // This has no signal, since the answer is worth keeping even if its client has left.
  await results.with({ priority }).ask.write(below, found);
  return found;
}

// The pools work on until the requests in progress have been answered.
system.onShutdown('service-unbind', () => {
  logger.info('Draining');
  return app.close();
});

await app.listen({ host: '127.0.0.1', port: config.getNumber('service.port') });
await system.whenTerminated;
