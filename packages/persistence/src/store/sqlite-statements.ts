/** Runs statements on a SQLite connection, the journal's or that of a query. */
import type Sqlite from 'better-sqlite3';
import { badSql } from './foreign-sql.js';
import { narrow } from './sql-store.js';
import type { SqlValue, Statement } from './store.js';

/** What a statement itself can be blamed for. The driver's own refusals have no code. */
const STATEMENTS_FAULT = /^(SQLITE_(ERROR|CONSTRAINT|MISMATCH|RANGE|TOOBIG).*)?$/;

export function sqliteLabel(path: string): string {
  return `The SQLite database ${path}`;
}

/** Runs a program's statement, which must write nothing. */
export function runQuery(database: Sqlite.Database, { sql, params }: Statement): unknown[] {
  return blaming(database, sql, () => {
    const statement = database.prepare(sql);
    if (!statement.readonly || !statement.reader) throw new Error('query only reads. Write from a projection');
    const rows = statement.safeIntegers().all(named(params)) as object[];
    const narrowed = ([key, value]: [string, unknown]) => [key, typeof value === 'bigint' ? narrow(value) : value];
    return rows.map((row) => Object.fromEntries(Object.entries(row).map(narrowed)));
  });
}

export function blaming<T>({ name }: Sqlite.Database, sql: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw STATEMENTS_FAULT.test(codeOf(error)) ? badSql(sqliteLabel(name), sql, error) : error;
  }
}

/** To SQLite `$1` is a name. The driver binds every number as a real, which a text column would store as `1.0`. */
export function named(params: readonly SqlValue[]): Record<number, SqlValue> {
  const values: Record<number, SqlValue> = {};
  for (const [index, value] of params.entries()) {
    values[index + 1] = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  }
  return values;
}

export function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? '';
}
