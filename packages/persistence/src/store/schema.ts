/** The tables and their keys, as docs/stored-format.md describes them. Any change to them is a new format. */

import { createHash } from 'node:crypto';
import { PersistenceError } from '@corecast/core/internal';

export const FORMAT = 2;

export interface Dialect {
  readonly integer: string;
  /** The type of indexed text. It must compare byte by byte, whatever the server's locale. */
  readonly key: string;
  /** The type of a primary key that rises with each new row and is never reused. */
  readonly serial: string;
}

/** A new database gets the tables of format 1 and is then upgraded, so it cannot differ from an old one. */
export function createTablesSql(dialect: Dialect): string {
  return format1Sql(dialect) + upgradeSql(dialect, 1);
}

/** The statements that bring a database to the current format. They must run in one transaction. */
export function upgradeSql({ integer }: Dialect, from: number): string {
  const toFormat2 = `
    ALTER TABLE corecast_streams ADD COLUMN erased_at ${integer};
    ALTER TABLE corecast_messages ADD COLUMN last_error TEXT;`;
  return `${[toFormat2].slice(from - 1).join('')} UPDATE corecast_format SET version = ${FORMAT};`;
}

function format1Sql({ integer, key, serial }: Dialect): string {
  return `
    CREATE TABLE corecast_format (version ${integer} NOT NULL);
    INSERT INTO corecast_format VALUES (1);

    CREATE TABLE corecast_streams (
      type ${key} NOT NULL, id ${key} NOT NULL, full_id TEXT,
      revision ${integer} NOT NULL, sequence ${integer} NOT NULL,
      PRIMARY KEY (type, id)
    );

    CREATE TABLE corecast_events (
      position ${serial},
      type ${key} NOT NULL, id ${key} NOT NULL, full_id TEXT,
      sequence ${integer} NOT NULL, time ${integer} NOT NULL, version ${integer} NOT NULL, data TEXT NOT NULL,
      UNIQUE (type, id, sequence)
    );

    CREATE TABLE corecast_snapshots (
      type ${key} NOT NULL, id ${key} NOT NULL,
      sequence ${integer} NOT NULL, version ${integer} NOT NULL, data TEXT NOT NULL,
      PRIMARY KEY (type, id)
    );

    CREATE TABLE corecast_messages (
      number ${serial},
      type ${key} NOT NULL, id ${key} NOT NULL, full_id TEXT, lane ${key} NOT NULL,
      due ${integer}, attempts ${integer} NOT NULL DEFAULT 0, method TEXT NOT NULL, data TEXT NOT NULL
    );
    CREATE INDEX corecast_messages_by_lane ON corecast_messages (type, id, lane, number);
    CREATE INDEX corecast_messages_by_due ON corecast_messages (due, number) WHERE due IS NOT NULL;

    CREATE TABLE corecast_offsets (
      name ${key} NOT NULL, type ${key} NOT NULL, position ${integer} NOT NULL,
      PRIMARY KEY (name, type)
    );`;
}

export const READ_FORMAT = 'SELECT max(version) AS version FROM corecast_format';

/**
 * A store can read an earlier format as it is. So its reads select the columns that were added later with `*`, and
 * never by name.
 */
export function readableFormat(label: string, version: unknown): number {
  if (typeof version === 'number' && version >= 1 && version <= FORMAT) return version;
  const problem =
    typeof version === 'number' && version > FORMAT
      ? `has format ${version}, and this release of corecast reads up to format ${FORMAT}. Upgrade corecast`
      : 'has no valid version in its table corecast_format';
  throw new PersistenceError('STORE_UNREADABLE', `${label} ${problem}`);
}

/** Called in each write, since a later release may upgrade a database that this one has open. */
export function checkWritableFormat(label: string, version: unknown): void {
  if (readableFormat(label, version) === FORMAT) return;
  throw new PersistenceError(
    'STORE_UNREADABLE',
    `${label} has format ${version}, and this release writes format ${FORMAT}. Run \`corecast migrate\` as the tables' owner`,
  );
}

export function noTablesError(label: string): PersistenceError {
  return new PersistenceError('STORE_UNREADABLE', `${label} has no tables of corecast`);
}

/** What a store may do to the tables when it opens a database: create or upgrade them, only upgrade them, or neither. */
export type SchemaChanges = 'create' | 'upgrade' | 'none';

const MAX_PLAIN_LENGTH = 200;

/**
 * The key for an id or a lane: the text itself, or `#` and its hash. Any string is a valid id, but a text column cannot
 * hold a NUL or a lone surrogate, and an index cannot hold a long text.
 */
export function storedKey(text: string): string {
  const plain = text.length <= MAX_PLAIN_LENGTH && !text.startsWith('#') && !text.includes('\0') && text.isWellFormed();
  return plain ? text : `#${createHash('sha256').update(text, 'utf16le').digest('hex')}`;
}

/** The values of the columns `id` and `full_id`. */
export function idColumns(id: string): [key: string, full: string | null] {
  const key = storedKey(id);
  return [key, key === id ? null : JSON.stringify(id)];
}

/** Restores the original id of a row whose `id` column holds a hash. */
export function withFullId<Row extends { readonly id: string }>(row: Row & { readonly full_id: string | null }): Row {
  const { full_id, ...rest } = row;
  return (full_id === null ? rest : { ...rest, id: JSON.parse(full_id) }) as object as Row;
}
