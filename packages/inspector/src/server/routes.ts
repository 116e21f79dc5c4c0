import type { IncomingMessage, OutgoingHttpHeaders, RequestListener, ServerResponse } from 'node:http';
import { messageOf } from '@corecast/core/internal';
import type { AccessPolicy } from './access.js';
import { type Content, HttpError } from './http.js';
import type { TreeQueryQueue } from './tree-query-queue.js';
import type { UpdateStream } from './update-stream.js';

export interface Endpoints {
  readonly access: AccessPolicy;
  readonly files: ReadonlyMap<string, Content>;
  readonly updates: UpdateStream;
  readonly tree: TreeQueryQueue;
  scrape(): Promise<Content>;
}

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  // The browser then refuses to parse any string as markup.
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': CONTENT_SECURITY_POLICY.join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

export function routes(endpoints: Endpoints): RequestListener {
  return (request, response) => {
    handle(endpoints, request, response).catch((error: unknown) => {
      const { status, message, headers } = error instanceof HttpError ? error : new HttpError(500, messageOf(error));
      send(response, { type: 'text/plain; charset=utf-8', body: `${message}\n` }, status, headers);
    });
  };
}

async function handle(endpoints: Endpoints, request: IncomingMessage, response: ServerResponse): Promise<void> {
  endpoints.access.check(request);
  const [, path = '', query] = /^([^?]*)(.*)$/s.exec(request.url!)!;
  const file = endpoints.files.get(path);
  if (file !== undefined) return send(response, file);
  switch (path) {
    case '/metrics':
      return send(response, await endpoints.scrape());
    case '/tree': {
      const page = await endpoints.tree.query(new URLSearchParams(query));
      return send(response, { type: 'application/json', body: JSON.stringify(page) });
    }
    case '/events': {
      const after = Number(new URLSearchParams(query).get('after') ?? Infinity);
      // `x-accel-buffering` stops nginx from buffering the events.
      response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
      return request.method === 'HEAD' ? void response.end() : endpoints.updates.add(response, after);
    }
    default:
      throw new HttpError(404, 'There is no such page');
  }
}

function send(response: ServerResponse, { type, body }: Content, status = 200, headers?: OutgoingHttpHeaders): void {
  const length = Buffer.byteLength(body);
  response.writeHead(status, { ...HEADERS, ...headers, 'content-type': type, 'content-length': length }).end(body);
}
