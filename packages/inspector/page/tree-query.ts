import type { TreePage } from '@corecast/core/internal';
import { useEffect, useState } from 'preact/hooks';
import { urlOf } from './connection.js';

export const PAGE_SIZE = 25;

export type TreeScope = { readonly parent: string } | { readonly search: string };

interface QueryState {
  /** The last page that arrived. It stays visible while the next is fetched. */
  readonly page?: TreePage | undefined;
  readonly address?: string;
  readonly problem?: string;
}

/** Each query makes every thread scan its actors, so the page sends one at a time. */
let lastRequest: Promise<unknown> = Promise.resolve();

/** @param refreshKey a new value fetches the page again */
export function useTreePage(scope: TreeScope, after: number | undefined, refreshKey: number) {
  const query = new URLSearchParams({
    ...scope,
    limit: `${PAGE_SIZE}`,
    ...(after !== undefined && { after: `${after}` }),
  });
  const address = `tree?${query}`;
  const [state, setState] = useState<QueryState>({});
  useEffect(() => {
    let isWanted = true;
    lastRequest = lastRequest.then(async () => {
      if (!isWanted) return;
      const outcome = await fetchPage(address).catch(() => ({ problem: 'The inspector does not answer.' }));
      if (isWanted) setState(({ page }) => ({ page, ...outcome, address }));
    });
    return () => {
      isWanted = false;
    };
  }, [address, refreshKey]);
  return { page: state.page, problem: state.problem, isLoading: state.address !== address };
}

async function fetchPage(address: string): Promise<QueryState> {
  const response = await fetch(urlOf(address));
  return response.ok ? { page: await response.json() } : { problem: await response.text() };
}
