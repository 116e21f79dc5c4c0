/**
 * The driver for Node's own SQLite. Left to itself, `node:sqlite` ignores all but the first statement of a text, takes
 * a missing parameter for NULL, and refuses an unused one. This file makes it do as better-sqlite3 does.
 */
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { NumberedParams, SqliteConnection, SqliteDriver, SqliteStatement } from './sqlite-driver.js';
import type { SqlValue } from './store.js';

/** The part of `node:sqlite` that is used here. The types of Node 20 lack the module. */
interface NodeSqlite {
  readonly DatabaseSync: new (location: string, options: { readOnly: boolean }) => NodeDatabase;
}

interface NodeDatabase {
  readonly isOpen: boolean;
  readonly isTransaction: boolean;
  exec(sql: string): void;
  prepare(sql: string): NodeStatement;
  close(): void;
}

interface NodeStatement {
  readonly sourceSQL: string;
  columns(): unknown[];
  setAllowUnknownNamedParameters(enabled: boolean): void;
  setReadBigInts(enabled: boolean): void;
  run(...params: unknown[]): { readonly changes: number };
  all(params: object): object[];
  iterate(params: object): Iterable<object>;
}

/** SQLite's primary result codes, from 1. */
const RESULT_CODES = `
  ERROR INTERNAL PERM ABORT BUSY LOCKED NOMEM READONLY INTERRUPT IOERR CORRUPT NOTFOUND FULL CANTOPEN PROTOCOL EMPTY
  SCHEMA TOOBIG CONSTRAINT MISMATCH MISUSE NOLFS AUTH FORMAT RANGE NOTADB`
  .trim()
  .split(/\s+/);

const COMMENT = /--[^\n]*|\/\*.*?(?:\*\/|$)/gs;
const QUOTED = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]/;
const WORD = /[\w\P{ASCII}][\w$\P{ASCII}]*/u;
/** Captures a parameter. It also matches the tokens within which a parameter's sign has no meaning. */
const TOKEN = new RegExp(`${COMMENT.source}|${QUOTED.source}|${WORD.source}|([?:@$](?:${WORD.source})?)`, 'gsu');

export function loadNodeSqlite(): SqliteDriver {
  const sqlite = withoutExperimentalWarning(() => process.getBuiltinModule('node:sqlite')) as NodeSqlite | undefined;
  if (sqlite === undefined) throw new Error(`Node ${process.versions.node} does not have it`);
  return {
    name: 'node:sqlite',
    connect(path, { timeoutMs, mode }) {
      if (!existsSync(dirname(path))) throw new Error('Cannot open database because the directory does not exist');
      // Only a URI can ask for a writable file that must exist.
      const location = mode === 'write' ? `${pathToFileURL(path)}?mode=rw` : path;
      const database = translatingErrors(() => new sqlite.DatabaseSync(location, { readOnly: mode === 'read' }));
      database.exec(`PRAGMA busy_timeout = ${timeoutMs}`);
      return connectionOf(database);
    },
  };
}

/**
 * Node 22 warns, on each thread, that the module's API may change. That concerns this file and not the program, whose
 * data is in SQLite's own format.
 */
function withoutExperimentalWarning<T>(load: () => T): T {
  const { emitWarning } = process;
  process.emitWarning = (...args: unknown[]) => {
    if (args[1] !== 'ExperimentalWarning') Reflect.apply(emitWarning, process, args);
  };
  try {
    return load();
  } finally {
    process.emitWarning = emitWarning;
  }
}

function connectionOf(database: NodeDatabase): SqliteConnection {
  return {
    get inTransaction() {
      return database.isTransaction;
    },
    exec: (sql) => translatingErrors(() => database.exec(sql)),
    prepare: (sql) => translatingErrors(() => statementOf(database.prepare(sql), sql)),
    close() {
      if (database.isOpen) database.close();
    },
  };
}

function statementOf(statement: NodeStatement, sql: string): SqliteStatement {
  const rest = sql.slice(statement.sourceSQL.length).replace(COMMENT, '');
  if (/[^\s;]/.test(rest)) throw new RangeError('The supplied SQL string contains more than one statement');
  const names = [...new Set(Array.from(sql.matchAll(TOKEN), (match) => match[1]))].filter((name) => name !== undefined);
  // SQLite knows a parameter by its first name only, and `?1` may be a second one.
  statement.setAllowUnknownNamedParameters(true);
  return {
    returnsRows: statement.columns().length > 0,
    run: (params) => translatingErrors(() => statement.run(bind(names, params)).changes),
    runPositional: (...values) => translatingErrors(() => statement.run(...values).changes),
    // Node's rows have no prototype.
    all: <Row>(params: NumberedParams) =>
      translatingErrors(() => statement.all(bind(names, params)).map((row) => ({ ...row }) as Row)),
    *iterate<Row>(params: NumberedParams) {
      try {
        for (const row of statement.iterate(bind(names, params))) yield { ...row } as Row;
      } catch (error) {
        throw translated(error);
      }
    },
    readBigInts: () => statement.setReadBigInts(true),
  };
}

function bind(names: readonly string[], params: NumberedParams): Record<string, SqlValue> {
  const values: Record<string, SqlValue> = {};
  for (const name of names) {
    const value = params[Number(name.slice(1))];
    if (value === undefined) throw new RangeError(`Missing named parameter "${name.slice(1)}"`);
    values[name] = value;
  }
  return values;
}

function translatingErrors<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw translated(error);
  }
}

function translated(error: unknown): unknown {
  const { errcode } = error as { errcode?: number };
  // The low byte of an extended result code is its primary one.
  const code = errcode === undefined ? undefined : `SQLITE_${RESULT_CODES[(errcode & 0xff) - 1]}`;
  return Object.assign(error as Error, { code });
}
