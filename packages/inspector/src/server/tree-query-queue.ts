import { setTimeout as sleep } from 'node:timers/promises';
import type { TreePage, TreeQuery } from '@corecast/core/internal';
import { HttpError } from './http.js';

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 200;
/** A little over the longest path that is ever shown. */
const MAX_TEXT_LENGTH = 2048;
/** A page has one query pending at a time, so this many pages can be served. */
const MAX_PENDING = 16;
const MAX_PAUSE_MS = 1000;

/**
 * Every query makes each thread scan all its actors. So queries run one at a time, identical ones share a result, and
 * each is followed by a pause as long as the query took.
 */
export class TreeQueryQueue {
  readonly #run: (query: TreeQuery) => Promise<TreePage>;
  readonly #pending = new Map<string, Promise<TreePage>>();
  #idle: Promise<unknown> = Promise.resolve();

  constructor(run: (query: TreeQuery) => Promise<TreePage>) {
    this.#run = run;
  }

  query(parameters: URLSearchParams): Promise<TreePage> {
    const query = parseQuery(parameters);
    const key = JSON.stringify(query);
    if (!this.#pending.has(key)) {
      if (this.#pending.size >= MAX_PENDING) {
        throw new HttpError(429, 'Too many queries are waiting', { 'retry-after': '1' });
      }
      this.#pending.set(
        key,
        this.#enqueue(query).finally(() => this.#pending.delete(key)),
      );
    }
    return this.#pending.get(key)!;
  }

  #enqueue(query: TreeQuery): Promise<TreePage> {
    let startedAt = 0;
    const result = this.#idle.then(() => {
      startedAt = performance.now();
      return this.#run(query);
    });
    const pause = () => sleep(Math.min(performance.now() - startedAt, MAX_PAUSE_MS), undefined, { ref: false });
    this.#idle = result.then(pause, pause);
    return result;
  }
}

function parseQuery(parameters: URLSearchParams): TreeQuery {
  const { parent, search, after, limit, ...unknown } = Object.fromEntries(parameters);
  const text = parent ?? search;
  if (text === undefined || (parent !== undefined && search !== undefined) || Object.keys(unknown).length > 0) {
    throw new HttpError(400, 'Give either parent or search, and optionally after and limit');
  }
  if (text === '' || text.length > MAX_TEXT_LENGTH || parent?.startsWith('/') === false) {
    throw new HttpError(400, `Give a parent's path or a text to search for, of 1 to ${MAX_TEXT_LENGTH} characters`);
  }
  return {
    ...(parent === undefined ? { search: text } : { parent }),
    after: wholeNumber('after', after, 0, Number.MAX_SAFE_INTEGER),
    limit: wholeNumber('limit', limit, 1, MAX_LIMIT) ?? DEFAULT_LIMIT,
  };
}

function wholeNumber(name: string, text: string | undefined, min: number, max: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new HttpError(400, `${name} must be a whole number from ${min} to ${max}`);
}
