import type { IncomingMessage, OutgoingHttpHeaders, RequestListener, ServerResponse } from 'node:http';
import { messageOf } from '@corecast/core/seams';
import type { Content } from '../page-files.js';
import type { Access } from './access.js';
import type { Feed } from './feed.js';
import { Refusal } from './refusal.js';
import type { TreeDesk } from './tree-desk.js';

export interface Site {
  readonly access: Access;
  readonly files: ReadonlyMap<string, Content>;
  readonly feed: Feed;
  readonly tree: TreeDesk;
  scrape(): Promise<Content>;
}

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  // The browser then refuses to parse any string as markup.
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': POLICY.join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

export function routes(site: Site): RequestListener {
  return (request, response) => {
    answer(site, request, response).catch((error: unknown) => {
      const { status, message, headers } = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
      send(response, { type: 'text/plain; charset=utf-8', body: `${message}\n` }, status, headers);
    });
  };
}

async function answer(site: Site, request: IncomingMessage, response: ServerResponse): Promise<void> {
  site.access.check(request);
  const [, path = '', query] = /^([^?]*)(.*)$/s.exec(request.url!)!;
  const file = site.files.get(path);
  if (file !== undefined) return send(response, file);
  switch (path) {
    case '/metrics':
      return send(response, await site.scrape());
    case '/tree': {
      const page = await site.tree.answer(new URLSearchParams(query));
      return send(response, { type: 'application/json', body: JSON.stringify(page) });
    }
    case '/events':
      // The second header keeps nginx from holding the events back.
      response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
      return request.method === 'HEAD' ? void response.end() : site.feed.add(response);
    default:
      throw new Refusal(404, 'There is no such page');
  }
}

function send(response: ServerResponse, { type, body }: Content, status = 200, headers?: OutgoingHttpHeaders): void {
  const length = Buffer.byteLength(body);
  response.writeHead(status, { ...HEADERS, ...headers, 'content-type': type, 'content-length': length }).end(body);
}
