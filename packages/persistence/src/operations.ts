/** The functions by which a program or an actor talks to the journal. */

import { type ActorScope, AskTimeoutError, type Ref } from '@corecast/core';
import { checkOptions, checkTypeName } from '@corecast/core/internal';
import { checkPersistent, type PersistentClass } from './actors/persistent.js';
import { Projection } from './actors/projection.js';
import { Journal, JournalWatchdog } from './journal/journal.js';
import { QueryRunner } from './journal/query-runner.js';
import { allPages, type SqlValue } from './store/store.js';
import {
  describeMessages,
  MESSAGE_STATES,
  type MessageDescription,
  type MessageFilter,
} from './store/stored-message.js';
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
  // The store has timeouts of its own. But it may first finish an earlier erase, which takes long in a large file.
  const noTimeout = { timeout: Infinity };
  await scope
    .entity(JournalWatchdog, '')
    .with(noTimeout)
    .ask.addRecipientTypes(types.map(({ typeName }) => typeName));
  await journal.with(noTimeout).ask.open();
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

/** The ids of a class that have events, a state or stored messages. It reads them a page at a time. */
export function entityIds(scope: ActorScope, type: PersistentClass): AsyncIterableIterator<string> {
  const journal = journalRef(scope, 'entityIds');
  const { typeName } = checkPersistent(type, 'entityIds');
  return allPages<string>((last) => journal.ask.ids(typeName, last));
}

export interface StoredMessageFilter extends Omit<MessageFilter, 'type'> {
  /** The recipients' class, or its `typeName`. */
  readonly type?: PersistentClass | string | undefined;
}

export interface StoredMessage extends MessageDescription {
  /** Makes a message that has failed due now, and counts its attempts anew. Resolves with false for any other. */
  retry(): Promise<boolean>;
  /** Deletes the message. A handler that has begun goes on. Resolves with false if the message was already gone. */
  drop(): Promise<boolean>;
}

/** The reminders and reliable messages that have yet to be handled, in the order in which they were stored. */
export function storedMessages(
  scope: ActorScope,
  filter: StoredMessageFilter = {},
): AsyncIterableIterator<StoredMessage> {
  const journal = journalRef(scope, 'storedMessages');
  const checked = checkFilter(filter);
  async function* read(): AsyncGenerator<StoredMessage> {
    for await (const message of describeMessages(journal.ask, checked, await journal.ask.date())) {
      const { number } = message;
      yield { ...message, retry: () => journal.ask.retryMessage(number), drop: () => journal.ask.dropMessage(number) };
    }
  }
  return read();
}

function checkFilter(filter: StoredMessageFilter): MessageFilter {
  checkOptions('storedMessages', filter, ['type', 'id', 'state', 'failed']);
  const { type, id, state, failed } = filter;
  if (id !== undefined && typeof id !== 'string') throw new TypeError('storedMessages takes a string as its id');
  if (state !== undefined && !MESSAGE_STATES.includes(state))
    throw new TypeError(`storedMessages takes one of ${MESSAGE_STATES.join(', ')} as its state`);
  const typeName =
    type === undefined || typeof type === 'string' ? type : checkPersistent(type, 'storedMessages').typeName;
  return { type: typeName, id, state, failed };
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
