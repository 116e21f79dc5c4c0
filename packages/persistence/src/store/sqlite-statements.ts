/** Helpers for running statements, shared by the journal's SQLite connection and those of queries. */
import type Sqlite from 'better-sqlite3';
import { narrowInteger } from './sql-store.js';
import type { SqlValue, Statement } from './store.js';
import { badSqlError } from './user-sql.js';

/** The error codes that mean a fault in the statement. The driver's own validation errors have no code. */
const BAD_SQL_CODES = /^(SQLITE_(ERROR|CONSTRAINT|MISMATCH|RANGE|TOOBIG).*)?$/;

export function sqliteLabel(path: string): string {
  return `The SQLite database ${path}`;
}

/** Runs a program's statement, which must write nothing. */
export function runQuery(database: Sqlite.Database, { sql, params }: Statement): unknown[] {
  return reportingBadSql(database, sql, () => {
    const statement = database.prepare(sql);
    if (!statement.readonly || !statement.reader) throw new Error('query only reads. Write from a projection');
    const rows = statement.safeIntegers().all(namedParams(params)) as object[];
    const narrowed = ([key, value]: [string, unknown]) => [
      key,
      typeof value === 'bigint' ? narrowInteger(value) : value,
    ];
    return rows.map((row) => Object.fromEntries(Object.entries(row).map(narrowed)));
  });
}

export function reportingBadSql<T>({ name }: Sqlite.Database, sql: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw BAD_SQL_CODES.test(codeOf(error)) ? badSqlError(sqliteLabel(name), sql, error) : error;
  }
}

/**
 * SQLite treats `$1` as a named parameter. Integers are bound as bigints, since the driver binds every number as a
 * real, which a text column would store as `1.0`.
 */
export function namedParams(params: readonly SqlValue[]): Record<number, SqlValue> {
  const values: Record<number, SqlValue> = {};
  for (const [index, value] of params.entries()) {
    values[index + 1] = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  }
  return values;
}

export function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? '';
}
