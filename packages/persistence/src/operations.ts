/** What a program, or any actor, can ask of the journal. */
import { type ActorScope, AskTimeoutError, type Ref } from '@corecast/core';
import { checkOptions, checkTypeName } from '@corecast/core/seams';
import { checkPersistent, type PersistentClass } from './actors/persistent.js';
import { Projection } from './actors/projection.js';
import { statementOf } from './actors/statement.js';
import { Journal, Keeper } from './journal/journal.js';
import { QueryRunner } from './journal/query-runner.js';
import type { SqlValue } from './store/store.js';

export interface OpenJournalOptions {
  /** The classes that get reminders or reliable messages. Those that are stored go out now, and new ones are accepted. */
  readonly types?: readonly PersistentClass[] | undefined;
}

/** Opens the store now, so that a program which cannot use it fails at its start. */
export async function openJournal(scope: ActorScope, options: OpenJournalOptions = {}): Promise<void> {
  const journal = journalIn(scope, 'openJournal');
  checkOptions('openJournal', options, ['types']);
  const { types = [] } = options;
  if (!Array.isArray(types)) throw new TypeError('openJournal takes a list of classes as its types');
  // A ref makes its class known to every thread, and activates nothing.
  for (const type of types) scope.entity(checkPersistent(type, 'openJournal'), '');
  await scope.entity(Keeper, '').ask.addNames(types.map(({ typeName }) => typeName));
  await journal.ask.open();
}

/** Runs one read-only statement in the journal's database. Its parameters are `$1`, `$2` and so on. */
export async function query<Row = Record<string, unknown>>(
  scope: ActorScope,
  sql: string,
  ...params: SqlValue[]
): Promise<Row[]> {
  const [journal, statement] = [journalIn(scope, 'query'), statementOf('query', sql, params)];
  const answer = await journal.ask.query(statement);
  return (
    Array.isArray(answer) ? answer : await scope.entity(QueryRunner, '').ask.query(answer.file, statement)
  ) as Row[];
}

/** Resolves once a projection that runs in this system has handled every event that was stored before the call. */
export async function caughtUp(
  scope: ActorScope,
  projection: (new (...args: never[]) => Projection<unknown>) & { readonly typeName: string },
): Promise<void> {
  const journal = journalIn(scope, 'caughtUp');
  if (!(projection?.prototype instanceof Projection))
    throw new TypeError('caughtUp takes a class that extends Projection');
  checkTypeName(projection, projection.typeName);
  await journal.ask.caughtUp(projection.typeName).catch((cause) => {
    if (!(cause instanceof AskTimeoutError)) throw cause;
    const why = 'It has not been spawned, is failing, or is far behind';
    throw new AskTimeoutError(`${projection.name} did not catch up within ask-timeout. ${why}`, { cause });
  });
}

export function journalIn(scope: ActorScope, use: string): Ref<Journal> {
  if (typeof scope?.entity !== 'function') throw new TypeError(`${use} takes a system or a ctx as its first argument`);
  return scope.entity(Journal, '');
}
