import type { TreePage } from '@corecast/core/seams';
import { useEffect, useState } from 'preact/hooks';
import { addressOf } from './feed.js';

export const PAGE_SIZE = 25;

export type Subject = { readonly parent: string } | { readonly search: string };

interface Answer {
  /** The last that came, which is kept while the next is fetched. */
  readonly page?: TreePage | undefined;
  readonly address?: string;
  readonly problem?: string;
}

/** Each query has every thread walk its actors, so the page has one open at a time. */
let turn: Promise<unknown> = Promise.resolve();

/** @param edition a new one has the page fetched again */
export function useTreePage(subject: Subject, after: number | undefined, edition: number) {
  const query = new URLSearchParams({
    ...subject,
    limit: `${PAGE_SIZE}`,
    ...(after !== undefined && { after: `${after}` }),
  });
  const address = `tree?${query}`;
  const [answer, setAnswer] = useState<Answer>({});
  useEffect(() => {
    let isWanted = true;
    turn = turn.then(async () => {
      if (!isWanted) return;
      const outcome = await fetchPage(address).catch(() => ({ problem: 'The inspector does not answer.' }));
      if (isWanted) setAnswer(({ page }) => ({ page, ...outcome, address }));
    });
    return () => {
      isWanted = false;
    };
  }, [address, edition]);
  return { page: answer.page, problem: answer.problem, isLoading: answer.address !== address };
}

async function fetchPage(address: string): Promise<Answer> {
  const response = await fetch(addressOf(address));
  return response.ok ? { page: await response.json() } : { problem: await response.text() };
}
