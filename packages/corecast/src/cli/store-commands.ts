/** The commands that work on a store. They need none of the program's classes, and only `migrate` changes the tables. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { loadSettings } from '@corecast/core/config';
import { messageOf, type PersistenceSettings } from '@corecast/core/internal';
import {
  allPages,
  asPersistenceError,
  backUpSqlite,
  describeMessages,
  ERASURE,
  encodeValue,
  FORMAT,
  openStore,
  SqliteStore,
} from '@corecast/persistence/internal';
import { CommandError, parseWholeNumber, type StoreCommand, UsageError } from './command-line.js';

type Store = Awaited<ReturnType<typeof openStore>>;
type StoredEvent = Awaited<ReturnType<Store['history']>>[number];
type Lines = AsyncGenerator<string>;

const COMMANDS: Record<StoreCommand['name'], (store: Store, command: StoreCommand, timeoutMs: number) => Lines> = {
  async *types(store) {
    yield* await store.types();
  },

  async *ids(store, { operands: [type = ''], options }) {
    const ids = allPages<string>((last) => store.ids(type, last));
    for await (const id of checkingTypeIfEmpty(store, type, ids)) yield options.json ? JSON.stringify(id) : id;
  },

  async *events(store, { operands: [type = '', id = ''] }) {
    const head = await store.head({ type, id });
    if (head.sequence === 0) {
      await checkType(store, type);
      const hint = head.snapshot === undefined ? '' : ', but a saved state. Print that with `corecast state`';
      throw new CommandError(`${type} ${JSON.stringify(id)} has no events${hint}`);
    }
    const events = allPages<StoredEvent>((last) => store.history({ type, id }, last?.sequence ?? 0));
    for await (const { sequence, position, time, version, data } of events) {
      const common = { sequence, position, time: new Date(time) };
      yield version === ERASURE.version
        ? JSON.stringify({ ...common, erased: true })
        : withStored({ ...common, version }, 'event', data);
    }
  },

  async *state(store, { operands: [type = '', id = ''] }) {
    const { snapshot } = await store.head({ type, id });
    if (snapshot === undefined) {
      await checkType(store, type);
      throw new CommandError(`${type} ${JSON.stringify(id)} has no saved state or snapshot`);
    }
    const { data, ...rest } = snapshot;
    yield withStored(rest, 'state', data);
  },

  async *messages(store, { operands: [type, id], options: { failed, parked } }) {
    const filter = { type, id, failed, state: parked ? ('parked' as const) : undefined };
    const messages = describeMessages(store, filter, Date.now());
    for await (const { args = null, ...rest } of checkingTypeIfEmpty(store, type, messages)) {
      yield withStored(rest, 'args', encodeValue(args, 'args'));
    }
  },

  retry: (store, command) =>
    changeMessages(
      command,
      (number) => store.retryMessage(number, Date.now()),
      'is due now',
      'is gone, or has not failed',
    ),

  drop: (store, command) =>
    changeMessages(command, (number) => store.dropMessage(number, Date.now()), 'has been dropped', 'is not stored'),

  async *backup(store, { operands: [file = ''] }, timeoutMs) {
    const { settings } = sqliteOnly(store, 'Back it up with pg_dump');
    // A copy of some other database must not pass for a backup.
    await store.lastPosition();
    await backUpSqlite(settings, timeoutMs, resolve(file)).catch((cause) => {
      throw new CommandError(`no backup was made: ${messageOf(cause)}`, { cause });
    });
    yield `${store.label} has been copied to ${resolve(file)}`;
  },

  async *vacuum(store) {
    await sqliteOnly(store, 'Run VACUUM FULL in psql').vacuum();
    yield `${store.label} has been rewritten`;
  },

  async *migrate(store) {
    await store.checkWritable();
    yield `${store.label} has format ${FORMAT}`;
  },
};

/** The lines that the command prints. */
export async function* runStoreCommand(command: StoreCommand, warn: (message: string) => void): Lines {
  const settings = settingsOf(command);
  let store: Store | undefined;
  try {
    store = await openStore(settings, warn, command.name === 'migrate' ? 'upgrade' : 'none');
    yield* COMMANDS[command.name](store, command, settings.timeoutMs);
  } catch (cause) {
    if (cause instanceof CommandError || cause instanceof UsageError) throw cause;
    throw new CommandError(asPersistenceError(store?.label ?? 'The store', cause).message, { cause });
  } finally {
    await store?.close();
  }
}

function settingsOf({ options: { config, db } }: StoreCommand): PersistenceSettings {
  let { persistence } = loadSettings(config);
  if (db !== undefined) {
    const location = /^postgres(ql)?:\/\//.test(db)
      ? { journal: 'postgres', postgres: { url: db } }
      : { sqlite: { path: db } };
    persistence = { ...persistence, store: loadSettings({ corecast: { persistence: location } }).persistence.store };
  }
  const { store } = persistence;
  if (store.kind === 'sqlite' && !existsSync(store.path)) {
    throw new CommandError(`there is no database at ${store.path}. Name one with --db or --config`);
  }
  return persistence;
}

/** A misspelt type must not pass for data that is gone. Listing the types is slow, so it follows an empty result only. */
async function checkType(store: Store, type: string): Promise<void> {
  const types = await store.types();
  if (types.includes(type)) return;
  throw new CommandError(
    `no type ${JSON.stringify(type)} is stored. The stored types are: ${types.join(', ') || 'none'}`,
  );
}

async function* checkingTypeIfEmpty<T>(store: Store, type: string | undefined, items: AsyncIterable<T>) {
  let isEmpty = true;
  for await (const item of items) {
    isEmpty = false;
    yield item;
  }
  if (isEmpty && type !== undefined) await checkType(store, type);
}

/** Goes on after a number that has no effect, and fails at the end. */
async function* changeMessages(
  { name, operands }: StoreCommand,
  change: (number: number) => Promise<boolean>,
  done: string,
  whyNot: string,
): Lines {
  const problems: string[] = [];
  for (const number of operands.map((text) => parseWholeNumber(name, text))) {
    if (await change(number)) yield `Message ${number} ${done}`;
    else problems.push(`message ${number} ${whyNot}`);
  }
  if (problems.length > 0) throw new CommandError(problems.join('; '));
}

function sqliteOnly(store: Store, remedy: string): SqliteStore {
  if (store instanceof SqliteStore) return store;
  throw new CommandError(`this command is for SQLite, and the store is PostgreSQL. ${remedy}`);
}

/** A line of JSON whose last field is a value exactly as it is stored. */
function withStored(fields: object, key: string, storedJson: string): string {
  return `${JSON.stringify(fields).slice(0, -1)},"${key}":${storedJson}}`;
}
