import { PassThrough } from 'node:stream';
import Fastify, { type FastifyError, type FastifyReply, type FastifyServerOptions } from 'fastify';

/** The lower number goes first. */
const PRIORITIES = { urgent: 0, bulk: 1 };

export interface JobOptions {
  priority: number;
  onProgress?: (progress: unknown) => void;
}

type CountPrimes = (below: number, clientLeft: AbortSignal, options: JobOptions) => Promise<number>;
type Job = { Body: { below: number; priority: keyof typeof PRIORITIES } };
type AppOptions = FastifyServerOptions & { maxBelow?: number };

/** A cheap route, and two costly ones whose work is done elsewhere. */
export function createApp(countPrimes: CountPrimes, { maxBelow = 10_000_000, ...options }: AppOptions = {}) {
  const app = Fastify(options);
  const properties = {
    below: { type: 'integer', minimum: 0, maximum: maxBelow },
    priority: { enum: Object.keys(PRIORITIES), default: 'bulk' },
  };
  const schema = { body: { type: 'object', required: ['below'], properties } };

  app.get('/health', () => 'ok');

  app.post<Job>('/primes', { schema }, async ({ body }, reply) => ({
    primes: await countPrimes(body.below, clientLeft(reply), { priority: PRIORITIES[body.priority] }),
  }));

  // The status goes out with the first line, so a job that is refused still gets its 503.
  app.post<Job>('/primes/progress', { schema }, ({ body }, reply) => {
    const lines = new PassThrough();
    const onProgress = (progress: unknown) => lines.write(toLine(progress));
    countPrimes(body.below, clientLeft(reply), { priority: PRIORITIES[body.priority], onProgress }).then(
      (primes) => lines.end(toLine({ primes })),
      (error) => lines.destroy(error),
    );
    reply.type('application/x-ndjson').header('connection', 'close').send(lines);
  });

  app.setErrorHandler<FastifyError>((error, request, reply) => {
    if (reply.raw.destroyed) return request.log.info('The client left');
    reply.type('application/json');
    if (error.statusCode) return reply.send(error);
    if (error.code === 'MAILBOX_FULL') return reply.code(503).header('retry-after', 1).send({ error: 'Too busy' });
    // The message may name a file, so only the log gets it.
    request.log.error(error);
    return reply.code(500).send({ error: 'Internal error' });
  });

  // A connection that was busy when the server began to close would be kept alive, and hold up the shutdown.
  // A stream's headers may have gone by then, so it always closes its connection.
  app.addHook('onSend', async (_, reply) => {
    if (!app.server.listening) reply.header('connection', 'close');
  });

  return app;
}

/** Listens to the response, which closes when the client leaves. The request closes once its body is read. */
function clientLeft(reply: FastifyReply): AbortSignal {
  const client = new AbortController();
  reply.raw.once('close', () => client.abort());
  return client.signal;
}

const toLine = (value: unknown) => `${JSON.stringify(value)}\n`;
