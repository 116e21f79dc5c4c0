import type { ActorContext, Ref } from '@corecast/core';
import { CellContext, messageOf, PersistenceError } from '@corecast/core/seams';
import { Journal } from '../journal/journal.js';

const byThread = new WeakMap<object, Ref<Journal>>();

/**
 * The store has timeouts of its own, and an ask that gave up first would only hide the outcome.
 * @throws ActorStoppedError if the instance has been stopped or replaced
 */
export function journalOf(ctx: ActorContext): Ref<Journal> {
  const thread = CellContext.backstage(ctx);
  let journal = byThread.get(thread);
  if (journal === undefined) {
    journal = ctx.entity(Journal, '').with({ timeout: Infinity });
    byThread.set(thread, journal);
  }
  return journal;
}

/** @param what a sentence that says what could not be done */
export function storeFailure(what: string, cause: unknown): PersistenceError {
  const code = cause instanceof PersistenceError ? cause.code : 'STORE_FAILED';
  return new PersistenceError(code, `${what}. ${messageOf(cause)}`, { cause });
}
