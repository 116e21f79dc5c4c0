/** The functions by which a program or an actor talks to the journal. */

import { type ActorScope, AskTimeoutError, type Ref } from '@corecast/core';
import { checkOptions, checkTypeName } from '@corecast/core/internal';
import { checkPersistent, type PersistentClass } from './actors/persistent.js';
import { Projection } from './actors/projection.js';
import { Journal, JournalWatchdog } from './journal/journal.js';
import { QueryRunner } from './journal/query-runner.js';
import type { SqlValue } from './store/store.js';
import { userStatement } from './store/user-sql.js';

export interface OpenJournalOptions {
  /**
   * The classes that receive reminders or reliable messages. Stored messages for them are sent now, and new ones are
   * accepted.
   */
  readonly types?: readonly PersistentClass[] | undefined;
}

/** Opens the store now, so that a program which cannot use it fails at its start. */
export async function openJournal(scope: ActorScope, options: OpenJournalOptions = {}): Promise<void> {
  const journal = journalRef(scope, 'openJournal');
  checkOptions('openJournal', options, ['types']);
  const { types = [] } = options;
  if (!Array.isArray(types)) throw new TypeError('openJournal takes a list of classes as its types');
  // Making a ref registers the class with every thread. It activates no entity.
  for (const type of types) scope.entity(checkPersistent(type, 'openJournal'), '');
  await scope.entity(JournalWatchdog, '').ask.addRecipientTypes(types.map(({ typeName }) => typeName));
  await journal.ask.open();
}

/** Runs one read-only statement in the journal's database. Its parameters are `$1`, `$2` and so on. */
export async function query<Row = Record<string, unknown>>(
  scope: ActorScope,
  sql: string,
  ...params: SqlValue[]
): Promise<Row[]> {
  const journal = journalRef(scope, 'query');
  const statement = userStatement('query', sql, params);
  const answer = await journal.ask.query(statement);
  if (Array.isArray(answer)) return answer as Row[];
  return (await scope.entity(QueryRunner, '').ask.query(answer.file, statement)) as Row[];
}

/** Resolves once a projection that runs in this system has handled every event that was stored before the call. */
export async function caughtUp(
  scope: ActorScope,
  projection: (new (...args: never[]) => Projection<unknown>) & { readonly typeName: string },
): Promise<void> {
  const journal = journalRef(scope, 'caughtUp');
  if (!(projection?.prototype instanceof Projection))
    throw new TypeError('caughtUp takes a class that extends Projection');
  checkTypeName(projection, projection.typeName);
  await journal.ask.caughtUp(projection.typeName).catch((cause) => {
    if (!(cause instanceof AskTimeoutError)) throw cause;
    const why = 'It has not been spawned, is failing, or is far behind';
    throw new AskTimeoutError(`${projection.name} did not catch up within ask-timeout. ${why}`, { cause });
  });
}

function journalRef(scope: ActorScope, caller: string): Ref<Journal> {
  if (typeof scope?.entity !== 'function')
    throw new TypeError(`${caller} takes a system or a ctx as its first argument`);
  return scope.entity(Journal, '');
}

/**
 * Stores a token under the key, replacing any earlier one. The members of a cluster use tokens to check that they share
 * a store: each must be able to read the random token that another has just written.
 */
export function writeToken(scope: ActorScope, key: string, token: string): Promise<void> {
  return journalRef(scope, 'writeToken').ask.setToken(key, token);
}

export function readToken(scope: ActorScope, key: string): Promise<string | undefined> {
  return journalRef(scope, 'readToken').ask.token(key);
}

export function deleteToken(scope: ActorScope, key: string): Promise<void> {
  return journalRef(scope, 'deleteToken').ask.setToken(key, undefined);
}
