import { setTimeout as sleep } from 'node:timers/promises';
import type { TreePage, TreeQuery } from '@corecast/core/seams';
import { Refusal } from './refusal.js';

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 200;
/** A little over the longest path that is ever shown. */
const MAX_TEXT_LENGTH = 2048;
/** A page has one query open at a time, so this serves as many people. */
const MAX_OPEN = 16;
const MAX_REST_MS = 1000;

/**
 * Every query has each thread walk all its actors. So they run one at a time, like ones share an answer, and the threads
 * get as long a rest as the last one took.
 */
export class TreeDesk {
  readonly #ask: (query: TreeQuery) => Promise<TreePage>;
  readonly #open = new Map<string, Promise<TreePage>>();
  #free: Promise<unknown> = Promise.resolve();

  constructor(ask: (query: TreeQuery) => Promise<TreePage>) {
    this.#ask = ask;
  }

  answer(parameters: URLSearchParams): Promise<TreePage> {
    const query = parseQuery(parameters);
    const key = JSON.stringify(query);
    if (!this.#open.has(key)) {
      if (this.#open.size >= MAX_OPEN) throw new Refusal(429, 'Too many queries are waiting', { 'retry-after': '1' });
      this.#open.set(
        key,
        this.#inTurn(query).finally(() => this.#open.delete(key)),
      );
    }
    return this.#open.get(key)!;
  }

  #inTurn(query: TreeQuery): Promise<TreePage> {
    let beganAt = 0;
    const answer = this.#free.then(() => {
      beganAt = performance.now();
      return this.#ask(query);
    });
    const rest = () => sleep(Math.min(performance.now() - beganAt, MAX_REST_MS), undefined, { ref: false });
    this.#free = answer.then(rest, rest);
    return answer;
  }
}

function parseQuery(parameters: URLSearchParams): TreeQuery {
  const { parent, search, after, limit, ...unknown } = Object.fromEntries(parameters);
  const text = parent ?? search;
  if (text === undefined || (parent !== undefined && search !== undefined) || Object.keys(unknown).length > 0) {
    throw new Refusal(400, 'Give either parent or search, and optionally after and limit');
  }
  if (text === '' || text.length > MAX_TEXT_LENGTH || parent?.startsWith('/') === false) {
    throw new Refusal(400, `Give a parent's path or a text to search for, of 1 to ${MAX_TEXT_LENGTH} characters`);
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
  throw new Refusal(400, `${name} must be a whole number from ${min} to ${max}`);
}
