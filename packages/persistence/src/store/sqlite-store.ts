import { statSync } from 'node:fs';
import { PersistenceError } from '@corecast/core/seams';
import type Sqlite from 'better-sqlite3';
import { checkFormat, READ_FORMAT, schemaIn } from './schema.js';
import { restOf, SqlStore, type Step } from './sql-store.js';
import { SqliteFiles } from './sqlite-files.js';
import { blaming, codeOf, named, runQuery, sqliteLabel } from './sqlite-statements.js';
import {
  type Commit,
  firstPage,
  type SqlValue,
  type Statement,
  type Storage,
  type Stored,
  type Stream,
  type Warn,
} from './store.js';
import { idColumns, storedKey } from './stored-key.js';

const SCHEMA = schemaIn({ integer: 'INTEGER', key: 'TEXT', serial: 'INTEGER PRIMARY KEY AUTOINCREMENT' });

const CREATE_STREAM = 'INSERT INTO corecast_streams VALUES (?, ?, ?, 1, ?) ON CONFLICT DO NOTHING';
const MOVE_STREAM =
  'UPDATE corecast_streams SET revision = revision + 1, sequence = ? WHERE type = ? AND id = ? AND revision = ?';
const ADD_EVENT = 'INSERT INTO corecast_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)';
const REVISION = 'SELECT revision FROM corecast_streams WHERE type = ? AND id = ?';

/** Earlier ones can corrupt a database when two connections write and checkpoint at once ("the WAL-reset bug"). */
const MIN_SQLITE = '3.51.3';
/** Twice the size at which SQLite checkpoints by itself. */
const LONG_LOG_BYTES = 8 * 1024 * 1024;
/** A look at the files costs several reads, so those in a burst share one. */
const READ_CHECK_MS = 2;
const WHY_LOCKS_ARE_LOST =
  'That happens when the program opens the files other than through SQLite, as in copying them';
/** A program's statements may be without number, if it writes its values into them. */
const MAX_PREPARED = 256;
/** A guess, at about the time that another process takes to switch a new file to WAL. */
const SWITCH_PAUSE_MS = 5;

class GivenUp {}

/** Every call blocks its thread until it is done, and so no two overlap. */
export class SqliteStore extends SqlStore {
  readonly label: string;
  readonly shared: boolean;
  readonly path: string;
  readonly #connect: (options: Sqlite.Options) => Sqlite.Database;
  readonly #timeoutMs: number;
  readonly #warn: Warn;
  readonly #prepared = new Map<string, Sqlite.Statement>();
  #database: Sqlite.Database | undefined;
  /** The last connection to close checkpoints and deletes the log, unless it is read-only, as this one is. */
  #readOnly: Sqlite.Database | undefined;
  #files: SqliteFiles | undefined;
  #checkedAt = 0;
  #hasOpened = false;
  #hasFoundLocks = false;
  /** It changes with each commit of another connection. Undefined after a reconnection, when it starts anew. */
  #dataVersion: unknown;
  /** A write that waits for a lock holds up all else. So for a while after one has waited in vain, none does. */
  #impatientUntil = 0;
  #closed = false;

  constructor(Database: typeof Sqlite, path: string, timeoutMs: number, warn: Warn) {
    super();
    this.label = sqliteLabel(path);
    this.path = path;
    this.shared = path !== ':memory:';
    if (this.shared) checkVersion(Database);
    this.#connect = (options) => new Database(path, { timeout: timeoutMs, ...options });
    this.#timeoutMs = timeoutMs;
    this.#warn = warn;
  }

  commit(commits: readonly Commit[]): Promise<boolean[]> {
    return this.#useChecked((database) => this.#write(database, () => commits.map((each) => this.#store(each))));
  }

  revisions(streams: readonly Stream[]): Promise<number[]> {
    return this.#use(() => {
      const revision = this.#prepare(REVISION).pluck();
      return streams.map(({ type, id }) => (revision.get(type, storedKey(id)) as number | undefined) ?? 0);
    });
  }

  foreignChanges(): Promise<Storage[]> {
    return this.#useChecked(() => {
      const before = this.#dataVersion;
      this.#dataVersion = this.#readDataVersion();
      return this.#dataVersion === before ? [] : ['events', 'state'];
    });
  }

  /**
   * To be called between the queries of another connection. A checkpoint cannot finish while one runs, so under an
   * unbroken series the log would grow without end.
   */
  prepareForQuery(): Promise<void> {
    return this.#useChecked((database) => {
      if (statSync(`${pathOf(database)}-wal`).size > LONG_LOG_BYTES) database.pragma('wal_checkpoint(PASSIVE)');
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#disconnect();
  }

  protected read(statement: Statement): Promise<unknown[]> {
    return this.#use((database) => runQuery(database, statement));
  }

  protected rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    return this.#use(() => this.#prepare(sql).all(named(params)) as Row[]);
  }

  protected page<Row extends Stored>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    return this.#use(() => firstPage(this.#prepare(sql).iterate(named(params)) as Iterable<Row>));
  }

  protected atomically(steps: readonly Step[]): Promise<boolean> {
    return this.#useChecked((database) => {
      const take = (step: Step): void => {
        const changes = step.foreign ? blaming(database, step.sql, () => this.#run(step)) : this.#run(step);
        if (step.mustChange && changes === 0) throw new GivenUp();
      };
      try {
        this.#write(database, () => steps.forEach(take));
        return true;
      } catch (error) {
        if (error instanceof GivenUp) return false;
        throw error;
      }
    });
  }

  #write<T>(database: Sqlite.Database, work: () => T): T {
    const checked = (): T => {
      this.#checkFormat();
      return work();
    };
    const patient = performance.now() >= this.#impatientUntil;
    if (!patient) database.pragma('busy_timeout = 0');
    try {
      const result = database.transaction(checked).immediate();
      this.#impatientUntil = 0;
      if (this.#files?.mayMissCommit)
        throw new Error(`its locks or its log were lost during a write. ${WHY_LOCKS_ARE_LOST}`);
      return result;
    } catch (error) {
      if (patient && isBusy(error)) this.#impatientUntil = performance.now() + this.#timeoutMs;
      throw error;
    } finally {
      if (!patient) database.pragma(`busy_timeout = ${this.#timeoutMs}`);
    }
  }

  #checkIsDue(): boolean {
    return performance.now() >= this.#checkedAt + READ_CHECK_MS;
  }

  #filesAreUnsafe(): boolean {
    const files = this.#files;
    this.#checkedAt = performance.now();
    // SQLite would go on writing to a file that nobody can open again.
    if (files?.databaseGone) throw new Error('its file has been removed or replaced');
    return files !== undefined && (files.locksLost || files.logGone);
  }

  #readDataVersion(): unknown {
    return this.#prepare('PRAGMA data_version').pluck().get();
  }

  #checkFormat(): void {
    checkFormat(this.label, (this.#prepare(READ_FORMAT).get() as { version: unknown }).version);
  }

  #store(commit: Commit): boolean {
    const { type, revision, sequence, time, version, events } = commit;
    const [id, fullId] = idColumns(commit.id);
    const last = sequence + events.length;
    const { changes } =
      revision === 0
        ? this.#prepare(CREATE_STREAM).run(type, id, fullId, last)
        : this.#prepare(MOVE_STREAM).run(last, type, id, revision);
    if (changes === 0) return false;
    const add = this.#prepare(ADD_EVENT);
    for (let i = 0; i < events.length; i++) add.run(type, id, fullId, sequence + 1 + i, time, version, events[i]);
    for (const statement of restOf(commit)) this.#run(statement);
    return true;
  }

  #run({ sql, params }: Statement): number {
    return this.#prepare(sql).run(named(params)).changes;
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#prepared.get(sql);
    if (statement === undefined) {
      if (this.#prepared.size === MAX_PREPARED) this.#prepared.clear();
      statement = this.#database!.prepare(sql);
      this.#prepared.set(sql, statement);
    }
    return statement;
  }

  /** With a look at the files, however recent the last one is. */
  #useChecked<T>(work: (database: Sqlite.Database) => T): Promise<T> {
    return this.#use(work, true);
  }

  /** After a failure it connects anew, and so sees a file that has been repaired or put back. */
  async #use<T>(work: (database: Sqlite.Database) => T, checked = false): Promise<T> {
    try {
      if ((checked || this.#checkIsDue()) && this.#filesAreUnsafe()) {
        this.#warn(
          `${this.label} is opened anew, since its locks or its log were lost. ${WHY_LOCKS_ARE_LOST}. Such a copy is no safe backup`,
        );
        this.#disconnect();
      }
      return work(this.#database ?? this.#open());
    } catch (error) {
      if (this.shared && codeOf(error) !== 'STORE_BAD_SQL') this.#disconnect();
      throw error;
    }
  }

  #open(): Sqlite.Database {
    if (this.#closed) throw new Error('it has been closed');
    const first = !this.#hasOpened;
    // A file that has gone missing is not to be taken for a new database.
    const database = this.#connect({ fileMustExist: !first });
    this.#database = database;
    this.#hasOpened = true;
    const exists = database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'corecast_format'");
    // First, so that a newer database is left as it is.
    const existed = exists.get() !== undefined;
    if (existed) this.#checkFormat();
    switchToWal(database, this.#timeoutMs);
    database.exec(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = ${LONG_LOG_BYTES}`);
    // Another process may be creating the tables too.
    if (!existed) database.transaction(() => (exists.get() ? this.#checkFormat() : database.exec(SCHEMA))).immediate();
    if (this.shared) this.#watchFiles(database);
    this.#dataVersion = first ? this.#readDataVersion() : undefined;
    return database;
  }

  #watchFiles(database: Sqlite.Database): void {
    this.#readOnly = this.#connect({ readonly: true });
    // A connection takes its lock at its first read.
    for (const each of [database, this.#readOnly]) each.prepare(READ_FORMAT).get();
    const files = new SqliteFiles(pathOf(database));
    this.#files = files;
    // The connections of a process share their locks, and take them anew only once all have closed.
    if (files.logGone || (this.#hasFoundLocks && !files.locksFound)) {
      const remedy = 'They come back once the process has closed its other connections to the database';
      throw new Error(`its locks were lost. ${WHY_LOCKS_ARE_LOST}. ${remedy}`);
    }
    this.#hasFoundLocks = files.locksFound;
  }

  #disconnect(): void {
    const [database, readOnly, files] = [this.#database, this.#readOnly, this.#files];
    this.#database = this.#readOnly = this.#files = undefined;
    this.#prepared.clear();
    try {
      // A checkpoint would write old pages over the other process's, and then delete its log.
      if (files?.mayBeOvertaken) database?.close();
    } finally {
      readOnly?.close();
      database?.close();
      files?.close();
    }
  }
}

function checkVersion(Database: typeof Sqlite): void {
  const probe = new Database(':memory:');
  const version = probe.prepare('SELECT sqlite_version()').pluck().get() as string;
  probe.close();
  if (version.localeCompare(MIN_SQLITE, 'en', { numeric: true }) >= 0) return;
  throw new PersistenceError(
    'STORE_FAILED',
    `The installed better-sqlite3 has SQLite ${version}, which can corrupt a database that has several writers. ` +
      `corecast needs SQLite ${MIN_SQLITE} or later. Run \`npm install better-sqlite3@^12.8.0\``,
  );
}

/** With symbolic links resolved, since the log lies beside the real file. */
function pathOf(database: Sqlite.Database): string {
  return database.prepare("SELECT file FROM pragma_database_list WHERE name = 'main'").pluck().get() as string;
}

/** The switch reads and then writes, and for fear of a deadlock SQLite does not wait for the second lock itself. */
function switchToWal(database: Sqlite.Database, timeoutMs: number): void {
  for (const deadline = performance.now() + timeoutMs; ; ) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (!isBusy(error) || performance.now() >= deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SWITCH_PAUSE_MS);
    }
  }
}

function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith('SQLITE_BUSY');
}
