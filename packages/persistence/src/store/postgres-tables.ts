/**
 * Finds or creates the tables of a connection's current schema.
 *
 * Tables further along the search path are another program's, with two exceptions, in which the path has merely grown
 * in front of this program's tables:
 * - Nobody else has claimed them. The first schema to use a set of tables writes its name there. Tables from before that
 *   rule have no name, and may have been used through any path.
 * - The current schema is only what `"$user"` has come to stand for, and the tables belong to that user.
 */
import { PersistenceError } from '@corecast/core/seams';
import type pg from 'pg';
import { checkFormat, READ_FORMAT, schemaIn } from './schema.js';
import { READ_TOKEN, SNAPSHOT, tokenRow } from './sql-store.js';
import type { Warn } from './store.js';

const IDENTITY = 'BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY';
const TABLES = schemaIn({ integer: 'BIGINT', key: 'TEXT COLLATE "C"', serial: IDENTITY });

const CLAIM = 'postgres schema';

const SURVEY = `SELECT current_setting('server_encoding') AS encoding, current_schema() AS current, nspname AS found,
    current_schema() = current_user AND current_setting('search_path') LIKE '"$user"%'
      AND pg_get_userbyid(relowner) = current_user AS owned
  FROM (SELECT to_regclass('corecast_format') AS oid) AS wanted
  LEFT JOIN pg_class USING (oid) LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace`;
/** A program that only queries may have a replica, or a role that cannot write. */
const MAY_WRITE = `SELECT 1 WHERE current_setting('transaction_read_only') = 'off'
  AND has_table_privilege('corecast_snapshots', 'INSERT') AND has_table_privilege('corecast_snapshots', 'UPDATE')`;

/** To be called in a transaction that no other runs beside. */
export async function openTables(client: pg.PoolClient, label: string, warn: Warn): Promise<void> {
  const [{ encoding, current, found, owned }] = (await client.query(SURVEY)).rows;
  // Otherwise one character that it lacks would fail a whole group of commits. SQL_ASCII keeps any bytes.
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new PersistenceError('STORE_UNREADABLE', `${label} has the encoding ${encoding}, and needs UTF8`);
  }
  const readClaim = async (): Promise<string | undefined> => {
    checkFormat(label, (await client.query(READ_FORMAT)).rows[0].version);
    return (await client.query(READ_TOKEN, [CLAIM])).rows[0]?.data;
  };
  const claim = found === null ? undefined : await readClaim();
  const elsewhere = found !== null && found !== current;
  const creates = found === null || (elsewhere && !owned && claim !== undefined && claim !== current);
  const [ours, theirs] = [JSON.stringify(current), JSON.stringify(found)];
  if (creates) await client.query(TABLES);
  if (creates || (claim === undefined && (await client.query(MAY_WRITE)).rowCount === 1)) {
    await client.query(SNAPSHOT, tokenRow(CLAIM, current));
  }
  if (!elsewhere) return;
  warn(
    creates
      ? `${label} has new, empty tables in the schema ${ours}. To use those in ${theirs}, put that first in the search_path`
      : `${label} has no tables in its current schema ${ours}, so those in ${theirs} are used. If they are this ` +
          `program's, put ${theirs} first in the search_path. If not, leave it out for one start`,
  );
}
