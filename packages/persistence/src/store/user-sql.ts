/**
 * Checks on the SQL that a program passes to `query` and `sql`. It runs on the journal's connections and in its
 * transactions.
 */
import { messageOf, PersistenceError } from '@corecast/core/internal';
import type { SqlValue, Statement } from './store.js';

/**
 * No statement that begins with one of these can end a transaction, or is meant to change the connection's settings.
 */
const ALLOWED_KEYWORDS = `
  ALTER ANALYZE CALL COMMENT CREATE DELETE DO DROP EXPLAIN GRANT INSERT MERGE REFRESH REINDEX REPLACE REVOKE SELECT SHOW
  TABLE TRUNCATE UPDATE VALUES WITH`
  .trim()
  .split(/\s+/);

/** Skips only the comments that both databases parse alike: none that is nested or contains a lone carriage return. */
const FIRST_KEYWORD = /^(?:[\s(]|--[^\r\n]*\r?\n|\/\*(?:(?!\/\*|\*\/).)*\*\/)*([a-z]+)/is;

/** Must run before the database sees the text, since SQLite executes a PRAGMA while parsing it, even under EXPLAIN. */
export function checkUserSql(label: string, sql: string): void {
  const keyword = FIRST_KEYWORD.exec(sql)?.[1]?.toUpperCase() ?? '';
  if (sql.includes('\0')) throw badSqlError(label, sql, new Error('a statement cannot hold a NUL'));
  if (ALLOWED_KEYWORDS.includes(keyword) && !(keyword === 'EXPLAIN' && /\bPRAGMA\b/i.test(sql))) return;
  const why = `corecast keeps transactions and settings to itself. A statement begins with one of ${ALLOWED_KEYWORDS.join(', ')}`;
  throw badSqlError(label, sql, new Error(why));
}

export function badSqlError(label: string, sql: string, cause: unknown): PersistenceError {
  return new PersistenceError('STORE_BAD_SQL', `${label} refused ${JSON.stringify(sql)}: ${messageOf(cause)}`, {
    cause,
  });
}

/** Validates the arguments of `query` or `sql`. The drivers would each treat other parameter types differently. */
export function userStatement(caller: string, sql: string, params: readonly SqlValue[]): Statement {
  if (typeof sql !== 'string') throw new TypeError(`${caller} takes a statement, and its parameters`);
  const invalid = params.findIndex((param) => !isSqlValue(param));
  if (invalid >= 0) throw new TypeError(`$${invalid + 1} must be a string, a number, a bigint, a Uint8Array or null`);
  // The drivers would each write a lone surrogate in their own way.
  return { sql, params: params.map((param) => (typeof param === 'string' ? param.toWellFormed() : param)) };
}

function isSqlValue(value: unknown): boolean {
  return value === null || ['string', 'number', 'bigint'].includes(typeof value) || value instanceof Uint8Array;
}
