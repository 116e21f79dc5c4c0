import { statSync } from 'node:fs';
import { RecentMap, type SqliteSettings } from '@corecast/core/internal';
import {
  checkWritableFormat,
  createTablesSql,
  FORMAT,
  idColumns,
  noTablesError,
  READ_FORMAT,
  readableFormat,
  type SchemaChanges,
  storedKey,
  upgradeSql,
} from './schema.js';
import { SqlStore, secondaryStatements, type TransactionStep } from './sql-store.js';
import type { ConnectOptions, SqliteConnection, SqliteDriver, SqliteStatement } from './sqlite-driver.js';
import { SqliteFiles } from './sqlite-files.js';
import { markForPurge, SqlitePurge, vacuum } from './sqlite-purge.js';
import {
  asBadSql,
  codeOf,
  firstValue,
  inWriteTransaction,
  numberedParams,
  runQuery,
  sqliteLabel,
} from './sqlite-statements.js';
import {
  type Commit,
  firstPage,
  type Sized,
  type SqlValue,
  type Statement,
  type StorageKind,
  type Stream,
  type Warn,
} from './store.js';

const DIALECT = { integer: 'INTEGER', key: 'TEXT', serial: 'INTEGER PRIMARY KEY AUTOINCREMENT' };

const INSERT_STREAM =
  'INSERT INTO corecast_streams (type, id, full_id, revision, sequence) VALUES (?, ?, ?, 1, ?) ON CONFLICT DO NOTHING';
const UPDATE_STREAM =
  'UPDATE corecast_streams SET revision = revision + 1, sequence = ? WHERE type = ? AND id = ? AND revision = ?';
const INSERT_EVENT = 'INSERT INTO corecast_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)';
const READ_REVISION = 'SELECT revision FROM corecast_streams WHERE type = $1 AND id = $2';

/** The drivers have different defaults. */
const CACHE_KIB = 16_000;
/** Twice the size at which SQLite checkpoints by itself. */
const LONG_LOG_BYTES = 8 * 1024 * 1024;
/** Checking the files takes several system calls, so a burst of reads shares one check. */
const FILE_CHECK_INTERVAL_MS = 2;
const WHY_LOCKS_ARE_LOST =
  'That happens when the program opens the files other than through SQLite, as in copying them';
/** A program that writes values into its SQL makes an unbounded number of distinct statements. */
const MAX_PREPARED = 256;
/** An estimate of the time that another process takes to switch a new file to WAL. */
const WAL_SWITCH_RETRY_MS = 5;

const LOG_IN_USE = 'its log cannot be emptied while another connection uses it';

/** Thrown to roll a transaction back. */
class Rollback {}

/** Every call blocks the thread until it is done, so calls never overlap. */
export class SqliteStore extends SqlStore {
  readonly label: string;
  readonly shared: boolean;
  readonly settings: SqliteSettings;
  readonly #connect: (mode: ConnectOptions['mode']) => SqliteConnection;
  readonly #timeoutMs: number;
  readonly #schemaChanges: SchemaChanges;
  readonly #warn: Warn;
  readonly #purge: SqlitePurge;
  readonly #prepared = new RecentMap<string, SqliteStatement>(MAX_PREPARED);
  #database: SqliteConnection | undefined;
  /**
   * The last connection to close checkpoints and deletes the log, unless it is read-only. Closing this one last
   * prevents that.
   */
  #readOnlyConnection: SqliteConnection | undefined;
  #files: SqliteFiles | undefined;
  #filesCheckedAt = 0;
  #hasOpened = false;
  #hasFoundLocks = false;
  /**
   * SQLite's `data_version`, which changes when another connection commits. Undefined after a reconnect, which resets
   * it.
   */
  #dataVersion: unknown;
  /**
   * A write that waits for a lock blocks the whole journal. So after one has timed out, writes do not wait until this
   * time.
   */
  #noBusyWaitUntil = 0;
  #closed = false;

  constructor(
    driver: SqliteDriver,
    settings: SqliteSettings,
    timeoutMs: number,
    schemaChanges: SchemaChanges,
    warn: Warn,
  ) {
    super();
    const { path } = settings;
    this.label = sqliteLabel(path);
    this.settings = settings;
    this.shared = path !== ':memory:';
    this.#connect = (mode) => driver.connect(path, { timeoutMs, mode });
    this.#timeoutMs = timeoutMs;
    this.#schemaChanges = schemaChanges;
    this.#warn = warn;
    this.#purge = new SqlitePurge(this.label, settings.vacuumUpToBytes, timeoutMs, warn);
  }

  commit(commits: readonly Commit[]): Promise<boolean[]> {
    return this.#useChecked((database) => this.#write(database, () => commits.map((each) => this.#insert(each))));
  }

  revisions(streams: readonly Stream[]): Promise<number[]> {
    return this.#use(() => {
      const revision = this.#prepare(READ_REVISION);
      return streams.map(({ type, id }) => firstValue<number>(revision, type, storedKey(id)) ?? 0);
    });
  }

  externalChanges(): Promise<StorageKind[]> {
    return this.#useChecked(() => {
      const before = this.#dataVersion;
      this.#dataVersion = this.#readDataVersion();
      return this.#dataVersion === before ? [] : ['events', 'state'];
    });
  }

  /**
   * Called between the queries of another connection. A checkpoint cannot finish during a query, so back-to-back
   * queries would let the log grow without limit.
   */
  prepareForQuery(): Promise<void> {
    return this.#useChecked((database) => {
      if (statSync(`${pathOf(database)}-wal`).size > LONG_LOG_BYTES) database.exec('PRAGMA wal_checkpoint(PASSIVE)');
    });
  }

  async purge(): Promise<void> {
    if (!(await this.#useChecked((database) => this.#purge.run(database)))) throw new Error(LOG_IN_USE);
  }

  /** Rewrites the whole file, whatever its size, with nothing but the rows that it has now. */
  async vacuum(): Promise<void> {
    if (!(await this.#useChecked(vacuum))) throw new Error(LOG_IN_USE);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#disconnect();
  }

  protected override afterErase(): Statement[] {
    return this.shared ? [markForPurge()] : [];
  }

  protected readOnlyQuery(statement: Statement): Promise<unknown[]> {
    return this.#use((database) => runQuery(database, this.label, statement));
  }

  protected rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    return this.#use(() => this.#prepare(sql).all<Row>(numberedParams(params)));
  }

  protected page<Row extends Sized>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    return this.#use(() => firstPage(this.#prepare(sql).iterate<Row>(numberedParams(params))));
  }

  protected transact(steps: readonly TransactionStep[]): Promise<boolean> {
    return this.#useChecked((database) => {
      const runStep = (step: TransactionStep): void => {
        const changes = step.fromUser ? this.#runUserSql(step) : this.#run(step);
        if (step.mustChangeRow && changes === 0) throw new Rollback();
      };
      try {
        this.#write(database, () => steps.forEach(runStep));
        return true;
      } catch (error) {
        if (error instanceof Rollback) return false;
        throw error;
      }
    });
  }

  #write<T>(database: SqliteConnection, work: () => T): T {
    const body = (): T => {
      checkWritableFormat(this.label, firstValue(this.#prepare(READ_FORMAT)));
      return work();
    };
    const waitsForLock = performance.now() >= this.#noBusyWaitUntil;
    if (!waitsForLock) database.exec('PRAGMA busy_timeout = 0');
    try {
      const result = inWriteTransaction(database, body);
      this.#noBusyWaitUntil = 0;
      if (this.#files?.mayLoseCommit)
        throw new Error(`its locks or its log were lost during a write. ${WHY_LOCKS_ARE_LOST}`);
      return result;
    } catch (error) {
      if (waitsForLock && isBusy(error)) this.#noBusyWaitUntil = performance.now() + this.#timeoutMs;
      throw error;
    } finally {
      if (!waitsForLock) database.exec(`PRAGMA busy_timeout = ${this.#timeoutMs}`);
    }
  }

  #fileCheckIsDue(): boolean {
    return performance.now() >= this.#filesCheckedAt + FILE_CHECK_INTERVAL_MS;
  }

  #filesAreUnsafe(): boolean {
    const files = this.#files;
    this.#filesCheckedAt = performance.now();
    // SQLite would go on writing to a file that nobody can open again.
    if (files?.databaseGone) throw new Error('its file has been removed or replaced');
    return files !== undefined && (files.locksLost || files.logGone);
  }

  #readDataVersion(): unknown {
    return firstValue(this.#prepare('PRAGMA data_version'));
  }

  /** Returns undefined if the database has no tables of corecast. */
  #readFormat(): number | undefined {
    const exists = firstValue(this.#prepare("SELECT 1 FROM sqlite_master WHERE name = 'corecast_format'"));
    return exists === undefined ? undefined : readableFormat(this.label, firstValue(this.#prepare(READ_FORMAT)));
  }

  /** Reads the format again, since another process may have done this while this one waited for the lock. */
  #createOrUpgradeTables(database: SqliteConnection): void {
    const format = this.#readFormat();
    if (format !== FORMAT) database.exec(format === undefined ? createTablesSql(DIALECT) : upgradeSql(DIALECT, format));
  }

  #insert(commit: Commit): boolean {
    const { type, revision, sequence, time, version, events } = commit;
    const [id, fullId] = idColumns(commit.id);
    const last = sequence + events.length;
    const changes =
      revision === 0
        ? this.#prepare(INSERT_STREAM).runPositional(type, id, fullId, last)
        : this.#prepare(UPDATE_STREAM).runPositional(last, type, id, revision);
    if (changes === 0) return false;
    const add = this.#prepare(INSERT_EVENT);
    for (let i = 0; i < events.length; i++)
      add.runPositional(type, id, fullId, sequence + 1 + i, time, version, events[i]!);
    for (const statement of secondaryStatements(commit)) this.#run(statement);
    if (commit.erase !== undefined) for (const statement of this.afterErase()) this.#run(statement);
    return true;
  }

  #run({ sql, params }: Statement): number {
    return this.#prepare(sql).run(numberedParams(params));
  }

  #runUserSql(statement: Statement): number {
    try {
      return this.#run(statement);
    } catch (error) {
      throw asBadSql(this.label, statement.sql, error);
    }
  }

  #prepare(sql: string): SqliteStatement {
    let statement = this.#prepared.get(sql);
    if (statement === undefined) {
      statement = this.#database!.prepare(sql);
      this.#prepared.set(sql, statement);
    }
    return statement;
  }

  /** Like `#use`, but checks the files however recent the last check was. */
  #useChecked<T>(work: (database: SqliteConnection) => T): Promise<T> {
    return this.#use(work, true);
  }

  /** Reconnects after a failure, so that a repaired or restored file is picked up. */
  async #use<T>(work: (database: SqliteConnection) => T, alwaysCheckFiles = false): Promise<T> {
    try {
      if ((alwaysCheckFiles || this.#fileCheckIsDue()) && this.#filesAreUnsafe()) {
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

  #open(): SqliteConnection {
    if (this.#closed) throw new Error('it has been closed');
    const first = !this.#hasOpened;
    // A file that has gone missing must not be replaced with an empty database.
    const database = this.#connect(first && this.#schemaChanges === 'create' ? 'create' : 'write');
    this.#database = database;
    this.#hasOpened = true;
    // The format is checked before any write, so that a newer database is left untouched.
    const format = this.#readFormat();
    if (format === undefined && this.#schemaChanges !== 'create') throw noTablesError(this.label);
    // The switch would change a backup that is only being read.
    if (this.#schemaChanges !== 'none') switchToWal(database, this.#timeoutMs);
    database.exec(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = ${LONG_LOG_BYTES}`);
    database.exec(`PRAGMA cache_size = -${CACHE_KIB}; PRAGMA secure_delete = ON`);
    if (format !== FORMAT && this.#schemaChanges !== 'none')
      inWriteTransaction(database, () => this.#createOrUpgradeTables(database));
    if (firstValue(this.#prepare('PRAGMA journal_mode')) === 'wal') this.#watchFiles(database);
    this.#dataVersion = first ? this.#readDataVersion() : undefined;
    return database;
  }

  #watchFiles(database: SqliteConnection): void {
    this.#readOnlyConnection = this.#connect('read');
    // A connection takes its lock at its first read.
    for (const each of [database, this.#readOnlyConnection]) each.exec(READ_FORMAT);
    const files = new SqliteFiles(pathOf(database));
    this.#files = files;
    // The connections of a process share their locks, and regain them only after all have closed.
    if (files.logGone || (this.#hasFoundLocks && !files.locksFound)) {
      const remedy = 'They come back once the process has closed its other connections to the database';
      throw new Error(`its locks were lost. ${WHY_LOCKS_ARE_LOST}. ${remedy}`);
    }
    this.#hasFoundLocks = files.locksFound;
  }

  #disconnect(): void {
    const [database, readOnly, files] = [this.#database, this.#readOnlyConnection, this.#files];
    this.#database = this.#readOnlyConnection = this.#files = undefined;
    this.#prepared.clear();
    try {
      // Closes the writer first, so that it does not checkpoint. That would overwrite the other process's pages and
      // delete its log.
      if (files?.mayHaveNewerLog) database?.close();
    } finally {
      readOnly?.close();
      database?.close();
      files?.close();
    }
  }
}

/** The path with symbolic links resolved, since the log is next to the real file. */
function pathOf(database: SqliteConnection): string {
  return firstValue<string>(database.prepare("SELECT file FROM pragma_database_list WHERE name = 'main'"))!;
}

/**
 * The switch upgrades a read lock to a write lock. To avoid deadlock SQLite does not wait for that, so this retries.
 */
function switchToWal(database: SqliteConnection, timeoutMs: number): void {
  for (const deadline = performance.now() + timeoutMs; ; ) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (!isBusy(error) || performance.now() >= deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, WAL_SWITCH_RETRY_MS);
    }
  }
}

function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith('SQLITE_BUSY');
}
