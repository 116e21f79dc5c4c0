/** The tables, which docs/stored-format.md describes. A change to them is a new format. */
import { PersistenceError } from '@corecast/core/seams';

export const FORMAT = 1;

interface Dialect {
  readonly integer: string;
  /** Text in an index, which is compared byte by byte, whatever the server's locale is or becomes. */
  readonly key: string;
  /** A primary key that each new row gets above all that the table has ever had. */
  readonly serial: string;
}

export function schemaIn({ integer, key, serial }: Dialect): string {
  return `
    CREATE TABLE corecast_format (version ${integer} NOT NULL);
    INSERT INTO corecast_format VALUES (${FORMAT});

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

/** At the opening, and in each write, since a later release may upgrade a database that this one has open. */
export function checkFormat(label: string, version: unknown): void {
  if (version === FORMAT) return;
  const problem =
    typeof version === 'number' && version > FORMAT
      ? `has format ${version}, and this release of corecast reads up to format ${FORMAT}. Upgrade corecast`
      : 'has no valid version in its table corecast_format';
  throw new PersistenceError('STORE_UNREADABLE', `${label} ${problem}`);
}
