import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { contextKey } from 'corecast';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';

const requestId = contextKey<string>('requestId');

/** Takes the client's id only if it is short and plain, since it goes into the log. */
export function genReqId({ headers }: IncomingMessage): string {
  const id = headers['x-request-id'];
  return typeof id === 'string' && /^[\w-]{1,64}$/.test(id) ? id : randomUUID();
}

/** Makes each request's id go with the messages that it causes, and returns a logger that adds the id to each line. */
export function trackRequestIds(app: FastifyInstance): FastifyBaseLogger {
  app.addHook('onRequest', (request, reply, done) => {
    reply.header('x-request-id', request.id);
    requestId.run(request.id, done);
  });
  // A mixin on the root logger would give Fastify's own lines the field twice.
  return app.log.child({}, { formatters: { log: (fields) => ({ reqId: requestId.get(), ...fields }) } });
}
