import { statSync } from 'node:fs';
import type Sqlite from 'better-sqlite3';
import { badSql } from './foreign-sql.js';
import { checkFormat, READ_FORMAT, schemaIn } from './schema.js';
import { narrow, restOf, SqlStore, type Step } from './sql-store.js';
import { type Commit, firstPage, type SqlValue, type Statement, type Stored } from './store.js';
import { idColumns } from './stored-key.js';

const SCHEMA = schemaIn({ integer: 'INTEGER', key: 'TEXT', serial: 'INTEGER PRIMARY KEY AUTOINCREMENT' });

const CREATE_STREAM = 'INSERT INTO corecast_streams VALUES (?, ?, ?, 1, ?) ON CONFLICT DO NOTHING';
const MOVE_STREAM =
  'UPDATE corecast_streams SET revision = revision + 1, sequence = ? WHERE type = ? AND id = ? AND revision = ?';
const ADD_EVENT = 'INSERT INTO corecast_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)';

/** What a statement itself can be blamed for. The driver's own refusals have no code. */
const STATEMENTS_FAULT = /^(SQLITE_(ERROR|CONSTRAINT|MISMATCH|RANGE|TOOBIG).*)?$/;
/** A program's statements may be without number, if it writes its values into them. */
const MAX_PREPARED = 256;
/** A guess, at about the time that another process takes to switch a new file to WAL. */
const SWITCH_PAUSE_MS = 5;

class GivenUp {}

/** Every call blocks its thread until it is done, and so no two overlap. */
export class SqliteStore extends SqlStore {
  readonly label: string;
  readonly shared: boolean;
  readonly #connect: () => Sqlite.Database;
  readonly #timeoutMs: number;
  readonly #prepared = new Map<string, Sqlite.Statement>();
  #database: Sqlite.Database | undefined;
  /** Of the file that was opened last. */
  #inode: bigint | undefined;
  /** A write that waits for a lock holds up all else. So for a while after one has waited in vain, none does. */
  #impatientUntil = 0;
  #closed = false;

  constructor(Database: typeof Sqlite, path: string, timeoutMs: number) {
    super();
    this.label = `The SQLite database ${path}`;
    this.shared = path !== ':memory:';
    // A file that has gone missing is not to be taken for a new database.
    this.#connect = () => new Database(path, { timeout: timeoutMs, fileMustExist: this.#inode !== undefined });
    this.#timeoutMs = timeoutMs;
  }

  commit(commits: readonly Commit[]): Promise<boolean[]> {
    return this.#use((database) => this.#write(database, () => commits.map((each) => this.#store(each))));
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#disconnect();
  }

  protected read({ sql, params }: Statement): Promise<unknown[]> {
    return this.#use((database) =>
      this.#blaming(sql, () => {
        const statement = database.prepare(sql);
        if (!statement.readonly || !statement.reader) throw new Error('query only reads. Write from a projection');
        const rows = statement.safeIntegers().all(named(params)) as object[];
        const narrowed = ([key, value]: [string, unknown]) => [key, typeof value === 'bigint' ? narrow(value) : value];
        return rows.map((row) => Object.fromEntries(Object.entries(row).map(narrowed)));
      }),
    );
  }

  protected rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    return this.#use(() => this.#prepare(sql).all(named(params)) as Row[]);
  }

  protected page<Row extends Stored>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    return this.#use(() => firstPage(this.#prepare(sql).iterate(named(params)) as Iterable<Row>));
  }

  protected atomically(steps: readonly Step[]): Promise<boolean> {
    return this.#use((database) => {
      const take = (step: Step): void => {
        const changes = step.foreign ? this.#blaming(step.sql, () => this.#run(step)) : this.#run(step);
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
      const result = work();
      // SQLite would go on writing to a file that nobody can open again.
      if (this.#inodeOf(database) !== this.#inode) throw new Error('its file has been removed or replaced');
      return result;
    };
    const patient = performance.now() >= this.#impatientUntil;
    if (!patient) database.pragma('busy_timeout = 0');
    try {
      const result = database.transaction(checked).immediate();
      this.#impatientUntil = 0;
      return result;
    } catch (error) {
      if (patient && isBusy(error)) this.#impatientUntil = performance.now() + this.#timeoutMs;
      throw error;
    } finally {
      if (!patient) database.pragma(`busy_timeout = ${this.#timeoutMs}`);
    }
  }

  #inodeOf({ memory, name }: Sqlite.Database): bigint | undefined {
    return memory ? undefined : statSync(name, { bigint: true, throwIfNoEntry: false })?.ino;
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

  #blaming<T>(sql: string, run: () => T): T {
    try {
      return run();
    } catch (error) {
      throw STATEMENTS_FAULT.test(codeOf(error)) ? badSql(this.label, sql, error) : error;
    }
  }

  /** After a failure it connects anew, and so sees a file that has been repaired or put back. */
  async #use<T>(work: (database: Sqlite.Database) => T): Promise<T> {
    try {
      return work(this.#database ?? this.#open());
    } catch (error) {
      if (this.shared && codeOf(error) !== 'STORE_BAD_SQL') this.#disconnect();
      throw error;
    }
  }

  #open(): Sqlite.Database {
    if (this.#closed) throw new Error('it has been closed');
    const database = this.#connect();
    this.#database = database;
    this.#inode = this.#inodeOf(database);
    const exists = database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'corecast_format'");
    // First, so that a newer database is left as it is.
    const existed = exists.get() !== undefined;
    if (existed) this.#checkFormat();
    switchToWal(database, this.#timeoutMs);
    database.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
    // Another process may be creating the tables too.
    if (!existed) database.transaction(() => (exists.get() ? this.#checkFormat() : database.exec(SCHEMA))).immediate();
    return database;
  }

  #disconnect(): void {
    const database = this.#database;
    this.#database = undefined;
    this.#prepared.clear();
    database?.close();
  }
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

/** To SQLite `$1` is a name. The driver binds every number as a real, which a text column would store as `1.0`. */
function named(params: readonly SqlValue[]): Record<number, SqlValue> {
  const values: Record<number, SqlValue> = {};
  for (const [index, value] of params.entries()) {
    values[index + 1] = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  }
  return values;
}

function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith('SQLITE_BUSY');
}

function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? '';
}
