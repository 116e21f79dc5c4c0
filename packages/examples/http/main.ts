/**
 * A server that stays responsive while every core computes.
 *
 *   npm run example:http
 *   curl localhost:3000/primes -H 'content-type: application/json' -d '{ "below": 5000000 }'
 *   curl localhost:3000/health
 */
import { ActorSystem } from 'corecast';
import { createApp } from './app.js';
import { Primes } from './primes.js';

const system = await ActorSystem.start({ config: { corecast: { shutdown: { signals: ['SIGTERM', 'SIGINT'] } } } });

// One actor on each core. With 32 requests waiting for them, the next is refused at once.
const primes = system.pool(Primes, { name: 'primes', maxQueue: 32 });
await system.ready(primes);

// The signal takes a request out of the queue, so nothing is begun for a client that has left.
const app = createApp((below, signal) => primes.with({ signal }).ask.count(below));

// The actors work on until the requests in progress have been answered.
system.onShutdown('service-unbind', () => {
  console.log('Draining');
  return app.close();
});

console.log(`Listening on ${await app.listen({ host: '127.0.0.1', port: Number(process.env.PORT ?? 3000) })}`);
