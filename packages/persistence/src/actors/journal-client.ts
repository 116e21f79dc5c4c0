import { type ActorContext, CorecastError, type Ref } from '@corecast/core';
import { CellContext, messageOf, PersistenceError, type ThreadRuntime } from '@corecast/core/internal';
import { Journal, JournalWatchdog } from '../journal/journal.js';
import type { PersistentStatics } from './versioning.js';

const journalRefs = new WeakMap<ThreadRuntime, Ref<Journal>>();
/** For each thread, the type names that are known to have been passed to `openJournal`. */
const acceptedTypes = new WeakMap<ThreadRuntime, Set<string>>();

/**
 * Returns the journal's ref, with no ask timeout. The store has its own timeouts, and an ask that gave up first would
 * only hide the outcome.
 * @throws ActorStoppedError if the instance has been stopped or replaced
 */
export function journalOf(ctx: ActorContext): Ref<Journal> {
  const runtime = CellContext.runtimeOf(ctx);
  let journal = journalRefs.get(runtime);
  if (journal === undefined) {
    journal = ctx.entity(Journal, '').with({ timeout: Infinity });
    journalRefs.set(runtime, journal);
  }
  return journal;
}

/** @param what a sentence that says what could not be done */
export function storeError(what: string, cause: unknown): PersistenceError {
  const code = cause instanceof PersistenceError ? cause.code : 'STORE_FAILED';
  return new PersistenceError(code, `${what}. ${messageOf(cause)}`, { cause });
}

/**
 * Rejects if one of the classes was not passed to `openJournal`. After a restart, stored messages are sent only to
 * classes that the program has registered there. Returns undefined if all the classes have passed the check before.
 */
export function checkRecipients(ctx: ActorContext, types: Iterable<PersistentStatics>): Promise<unknown> | undefined {
  const runtime = CellContext.runtimeOf(ctx);
  const names = acceptedTypes.get(runtime) ?? new Set();
  acceptedTypes.set(runtime, names);
  const unchecked = [...types].filter(({ typeName }) => !names.has(typeName));
  if (unchecked.length === 0) return undefined;
  const watchdog = ctx.entity(JournalWatchdog, '').with({ timeout: Infinity });
  const check = async ({ name, typeName }: PersistentStatics): Promise<unknown> => {
    if (await watchdog.ask.acceptsMessagesFor(typeName)) return names.add(typeName);
    throw new CorecastError(
      'CLASS_NOT_NAMED',
      `A reminder or a reliable message for ${name} was refused, since it would not be sent after a restart. ` +
        `Add this where the program starts: await openJournal(system, { types: [${name}] })`,
    );
  };
  return Promise.all(unchecked.map(check));
}
