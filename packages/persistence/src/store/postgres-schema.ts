/**
 * Finds, creates or upgrades the tables in a connection's current schema.
 *
 * Tables further along the search path belong to another program, except in two cases where the path has merely grown
 * in front of this program's tables:
 * - The tables have no owner. The first schema to use a set of tables stores its name in them as a token. Tables that
 *   were created before this rule have no token, and may have been used through any path.
 * - The current schema comes from `"$user"` in the path, and the tables belong to that user.
 */
import { PersistenceError } from '@corecast/core/internal';
import type pg from 'pg';
import {
  createTablesSql,
  FORMAT,
  noTablesError,
  READ_FORMAT,
  readableFormat,
  type SchemaChanges,
  upgradeSql,
} from './schema.js';
import { READ_TOKEN, tokenParams, UPSERT_SNAPSHOT } from './sql-store.js';
import type { Warn } from './store.js';

const IDENTITY = 'BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY';
const DIALECT = { integer: 'BIGINT', key: 'TEXT COLLATE "C"', serial: IDENTITY };

/** Keeps out every commit, and no reader. */
export const LOCK_FORMAT = 'LOCK TABLE corecast_format IN EXCLUSIVE MODE';

const OWNER_TOKEN = 'postgres schema';

const FIND_TABLES = `SELECT current_setting('server_encoding') AS encoding, current_schema() AS current, nspname AS found,
    current_schema() = current_user AND current_setting('search_path') LIKE '"$user"%'
      AND pg_get_userbyid(relowner) = current_user AS "ownedByUser"
  FROM (SELECT to_regclass('corecast_format') AS oid) AS wanted
  LEFT JOIN pg_class USING (oid) LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace`;
/** A program that only queries may be connected to a replica, or have a read-only role. */
const MAY_WRITE = `SELECT 1 WHERE current_setting('transaction_read_only') = 'off'
  AND has_table_privilege('corecast_snapshots', 'INSERT') AND has_table_privilege('corecast_snapshots', 'UPDATE')`;
const MAY_ALTER = `SELECT 1 FROM pg_class WHERE oid = 'corecast_streams'::regclass AND pg_has_role(relowner, 'USAGE')
  AND current_setting('transaction_read_only') = 'off'`;

/** The caller must hold the advisory lock that serializes changes to the tables. */
export async function openTables(
  client: pg.PoolClient,
  label: string,
  changes: SchemaChanges,
  warn: Warn,
): Promise<void> {
  const [{ encoding, current, found, ownedByUser }] = (await client.query(FIND_TABLES)).rows;
  // In another encoding, one unsupported character would fail a whole batch of commits. SQL_ASCII stores any bytes.
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new PersistenceError('STORE_UNREADABLE', `${label} has the encoding ${encoding}, and needs UTF8`);
  }
  const format = found === null ? FORMAT : readableFormat(label, (await client.query(READ_FORMAT)).rows[0].version);
  const owner = found === null ? undefined : (await client.query(READ_TOKEN, [OWNER_TOKEN])).rows[0]?.data;
  const foundElsewhere = found !== null && found !== current;
  const mustCreate = found === null || (foundElsewhere && !ownedByUser && owner !== undefined && owner !== current);
  const [currentName, foundName] = [JSON.stringify(current), JSON.stringify(found)];
  if (mustCreate && changes !== 'create') throw noTablesError(label);
  if (changes === 'none') return;
  if (mustCreate) {
    await client.query(createTablesSql(DIALECT));
  } else if (format < FORMAT && (await client.query(MAY_ALTER)).rowCount === 1) {
    // A commit takes this lock before any other too, so the two cannot deadlock.
    await client.query(`${LOCK_FORMAT}; ${upgradeSql(DIALECT, format)}`);
  }
  if (mustCreate || (owner === undefined && (await client.query(MAY_WRITE)).rowCount === 1)) {
    await client.query(UPSERT_SNAPSHOT, tokenParams(OWNER_TOKEN, current));
  }
  if (!foundElsewhere) return;
  warn(
    mustCreate
      ? `${label} has new, empty tables in the schema ${currentName}. To use those in ${foundName}, put that first in the search_path`
      : `${label} has no tables in its current schema ${currentName}, so those in ${foundName} are used. If they are this ` +
          `program's, put ${foundName} first in the search_path. If not, leave it out for one start`,
  );
}
