/** Helpers for running statements, shared by the journal's SQLite connection and those of queries. */
import { narrowInteger } from './sql-store.js';
import type { NumberedParams, SqliteConnection, SqliteStatement } from './sqlite-driver.js';
import type { SqlValue, Statement } from './store.js';
import { badSqlError } from './user-sql.js';

/** The error codes that mean a fault in the statement. The driver's own validation errors have no code. */
const BAD_SQL_CODES = /^(SQLITE_(ERROR|CONSTRAINT|MISMATCH|RANGE|TOOBIG).*)?$/;
const ONLY_READS = 'query only reads. Write from a projection';

export function sqliteLabel(path: string): string {
  return `The SQLite database ${path}`;
}

/** Runs a program's statement, which must write nothing. */
export function runQuery(database: SqliteConnection, label: string, { sql, params }: Statement): unknown[] {
  database.exec('PRAGMA query_only = ON');
  try {
    const statement = database.prepare(sql);
    if (!statement.returnsRows) throw new Error(ONLY_READS);
    statement.readBigInts();
    return statement
      .all<object>(numberedParams(params))
      .map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, resultValue(value)])));
  } catch (error) {
    throw asBadSql(label, sql, codeOf(error) === 'SQLITE_READONLY' ? new Error(ONLY_READS) : error);
  } finally {
    database.exec('PRAGMA query_only = OFF');
  }
}

function resultValue(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return typeof value === 'bigint' ? narrowInteger(value) : value;
}

/** Returns the error as it is unless the program's statement is at fault. */
export function asBadSql(label: string, sql: string, error: unknown): unknown {
  return BAD_SQL_CODES.test(codeOf(error)) ? badSqlError(label, sql, error) : error;
}

/**
 * SQLite treats `$1` as a named parameter. Integers are bound as bigints, since the drivers bind every number as a
 * real, which a text column would store as `1.0`.
 */
export function numberedParams(params: readonly SqlValue[]): NumberedParams {
  const values: Record<number, SqlValue> = {};
  for (const [index, value] of params.entries()) {
    values[index + 1] = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  }
  return values;
}

/** The first column of the first row. */
export function firstValue<T>(statement: SqliteStatement, ...params: SqlValue[]): T | undefined {
  const [row] = statement.all<Record<string, T>>(numberedParams(params));
  return row && Object.values(row)[0];
}

/** Runs `body` with the write lock, and commits unless it throws. */
export function inWriteTransaction<T>(database: SqliteConnection, body: () => T): T {
  database.exec('BEGIN IMMEDIATE');
  try {
    const result = body();
    database.exec('COMMIT');
    return result;
  } finally {
    // After some failures SQLite has already rolled back.
    if (database.inTransaction) database.exec('ROLLBACK');
  }
}

export function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? '';
}
