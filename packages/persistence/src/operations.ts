/** What a program, or any actor, can ask of the journal. */
import type { ActorScope } from '@corecast/core';
import { checkOptions, checkTypeName } from '@corecast/core/seams';
import { checkPersistent, type PersistentClass } from './actors/persistent.js';
import { Journal } from './journal/journal.js';
import type { SqlValue } from './store/store.js';

export interface OpenJournalOptions {
  /** The classes whose stored reminders and deliveries are to go out now, rather than from their first use. */
  readonly types?: readonly PersistentClass[] | undefined;
}

/** Opens the store now, so that a program which cannot use it fails at its start. */
export async function openJournal(scope: ActorScope, options: OpenJournalOptions = {}): Promise<void> {
  checkOptions('openJournal', options, ['types']);
  // A ref makes its class known to every thread, and activates nothing.
  for (const type of options.types ?? []) scope.entity(checkPersistent(type, 'openJournal'), '');
  await scope.entity(Journal, '').ask.open();
}

/** Runs one read-only statement in the journal's database. Its parameters are `$1`, `$2` and so on. */
export async function query<Row = Record<string, unknown>>(
  scope: ActorScope,
  sql: string,
  ...params: SqlValue[]
): Promise<Row[]> {
  if (typeof sql !== 'string') throw new TypeError('query takes a system or a ctx, a statement, and its parameters');
  return (await scope.entity(Journal, '').ask.query({ sql, params })) as Row[];
}

/** Resolves once a projection that runs in this system has handled every event that was stored before the call. */
export async function caughtUp(
  scope: ActorScope,
  projection: { readonly name: string; readonly typeName: string },
): Promise<void> {
  checkTypeName(projection, projection.typeName);
  await scope.entity(Journal, '').ask.caughtUp(projection.typeName);
}
