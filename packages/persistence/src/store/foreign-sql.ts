/** A program's own SQL runs on the journal's connections, and inside its transactions. */
import { messageOf, PersistenceError } from '@corecast/core/seams';

/** None of these can end a transaction, or is meant to change the connection's settings. */
const ALLOWED = `
  ALTER ANALYZE CALL COMMENT CREATE DELETE DO DROP EXPLAIN GRANT INSERT MERGE REFRESH REINDEX REPLACE REVOKE SELECT SHOW
  TABLE TRUNCATE UPDATE VALUES WITH`
  .trim()
  .split(/\s+/);

/** It passes only comments that both databases end at the same place: none that nests, or holds a lone return. */
const FIRST_WORD = /^(?:[\s(]|--[^\r\n]*\r?\n|\/\*(?:(?!\/\*|\*\/).)*\*\/)*([a-z]+)/is;

/** To be called before the database sees the text, since SQLite obeys a PRAGMA as it parses it, even under EXPLAIN. */
export function checkForeign(label: string, sql: string): void {
  const word = FIRST_WORD.exec(sql)?.[1]?.toUpperCase() ?? '';
  if (sql.includes('\0')) throw badSql(label, sql, new Error('a statement cannot hold a NUL'));
  if (ALLOWED.includes(word) && !(word === 'EXPLAIN' && /\bPRAGMA\b/i.test(sql))) return;
  const why = `corecast keeps transactions and settings to itself. A statement begins with one of ${ALLOWED.join(', ')}`;
  throw badSql(label, sql, new Error(why));
}

export function badSql(label: string, sql: string, cause: unknown): PersistenceError {
  return new PersistenceError('STORE_BAD_SQL', `${label} refused ${JSON.stringify(sql)}: ${messageOf(cause)}`, {
    cause,
  });
}
