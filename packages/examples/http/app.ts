import Fastify from 'fastify';

export type CountPrimes = (below: number, clientLeft: AbortSignal) => Promise<number>;

// Running code is never killed, so the size of one job needs a limit.
const body = { type: 'object', required: ['below'], properties: { below: { type: 'integer', maximum: 10_000_000 } } };

/** A cheap route, and a costly one whose work is done elsewhere. */
export function createApp(countPrimes: CountPrimes) {
  const app = Fastify();

  app.get('/health', () => 'ok');

  app.post<{ Body: { below: number } }>('/primes', { schema: { body } }, async (request, reply) => {
    // Listen to the response, which closes when the client leaves. The request closes once its body is read.
    const client = new AbortController();
    reply.raw.once('close', () => client.abort());
    try {
      return { primes: await countPrimes(request.body.below, client.signal) };
    } catch (error) {
      if ((error as { code?: string }).code !== 'MAILBOX_FULL') throw error;
      return reply.code(503).header('retry-after', 1).send({ error: 'Too busy' });
    }
  });

  // A connection that was busy when the server began to close would be kept alive, and hold up the shutdown.
  app.addHook('onSend', async (_, reply) => {
    if (!app.server.listening) reply.header('connection', 'close');
  });

  return app;
}
