import { PersistenceError } from '@corecast/core/seams';
import type pg from 'pg';
import { badSql } from './foreign-sql.js';
import { addressOf } from './postgres-url.js';
import { checkFormat, READ_FORMAT, schemaIn } from './schema.js';
import { narrow, restOf, SqlStore, type Step } from './sql-store.js';
import { type Commit, PAGE_CHARS, type SqlValue, type Statement, type Stored } from './store.js';
import { idColumns, storedKey } from './stored-key.js';

const IDENTITY = 'BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY';
const SCHEMA = schemaIn({ integer: 'BIGINT', key: 'TEXT COLLATE "C"', serial: IDENTITY });

/** Whatever the server's defaults, each statement sees all earlier commits, and a commit waits for the disk. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;
/**
 * Writers take turns. Otherwise one could commit a lower position after a projection has read a higher one, and that
 * event would be skipped. Readers are not held up.
 */
const BEGIN_IN_TURN = `${BEGIN}; LOCK TABLE corecast_format IN EXCLUSIVE MODE`;
/** The number is "corecast" in ASCII. */
const BEGIN_CREATING = `${BEGIN}; SELECT pg_advisory_xact_lock(x'636f726563617374'::bigint)`;

const SURVEY = "SELECT to_regclass('corecast_format') AS found, current_setting('server_encoding') AS encoding";
const REVISIONS = `SELECT type, id, revision FROM corecast_streams
  JOIN unnest($1::text[], $2::text[]) AS wanted (type, id) USING (type, id)`;
const MOVE_STREAMS = `INSERT INTO corecast_streams
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[])
  ON CONFLICT (type, id) DO UPDATE SET revision = excluded.revision, sequence = excluded.sequence`;
const ADD_EVENTS = `INSERT INTO corecast_events (type, id, full_id, sequence, time, version, data)
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::text[])`;

/** The classes of SQLSTATE that a statement itself can be blamed for. */
const STATEMENTS_FAULT = /^(0A|2[01235-7BDF]|3[489BF]|4[24]|54|P0|08P01)/;
const INT8 = 20;

export class PostgresStore extends SqlStore {
  readonly label: string;
  readonly shared = true;
  readonly #pool: pg.Pool;
  #opened: Promise<void> | undefined;
  #closed: Promise<void> | undefined;

  constructor(driver: typeof pg, url: string, timeout: number) {
    super();
    this.label = `The PostgreSQL database ${addressOf(url)}`;
    this.#pool = new driver.Pool({
      connectionString: url,
      connectionTimeoutMillis: timeout,
      statement_timeout: timeout,
      // For a server that has gone silent, after the server's own timeout has had its chance.
      query_timeout: 2 * timeout,
      // Or a paused process would keep the writers' lock.
      idle_in_transaction_session_timeout: timeout,
      types: {
        getTypeParser: (oid: number) =>
          oid === INT8 ? (text: string) => narrow(BigInt(text)) : driver.types.getTypeParser(oid),
      } as pg.CustomTypesConfig,
    });
    // A connection that breaks while it is unused is just dropped, and one in use fails its next statement.
    const ignore = (): void => {};
    this.#pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  }

  async commit(commits: readonly Commit[]): Promise<boolean[]> {
    if (commits.length === 0) return [];
    return this.#write(BEGIN_IN_TURN, async (client) => {
      const { rows } = await client.query(REVISIONS, columnsOf(commits.map(({ type, id }) => [type, storedKey(id)])));
      const revisions = new Map<string, number>(rows.map(({ type, id, revision }) => [`${type}\n${id}`, revision]));
      const outcomes = commits.map(({ type, id, revision }) => {
        const key = `${type}\n${storedKey(id)}`;
        if ((revisions.get(key) ?? 0) !== revision) return false;
        // One statement cannot move a stream twice, and no writer has a second commit under way.
        revisions.set(key, Number.NaN);
        return true;
      });
      const accepted = commits.filter((_, index) => outcomes[index]);
      await this.#store(client, accepted);
      return outcomes;
    });
  }

  close(): Promise<void> {
    this.#closed ??= this.#pool.end();
    return this.#closed;
  }

  protected async read(statement: Statement): Promise<unknown[]> {
    await this.#open();
    let rows: unknown[] = [];
    await this.#transact('BEGIN READ ONLY', async (client) => {
      rows = (await this.#runForeign(client, statement)).rows;
      // A rollback also takes back what the statement has set with set_config.
      return false;
    });
    return rows;
  }

  protected async rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    await this.#open();
    return (await this.#pool.query(sql, [...params])).rows;
  }

  protected async page<Row extends Stored>(sql: string, params: SqlValue[], column: string): Promise<Row[]> {
    const sized = `SELECT *, sum(octet_length(data)) OVER (ORDER BY ${column}) - octet_length(data) AS before`;
    const rows = await this.rows<Row & { before: number }>(
      `SELECT * FROM (${sized} FROM (${sql}) AS events) AS sized WHERE before < ${PAGE_CHARS} ORDER BY ${column}`,
      params,
    );
    return rows.map(({ before: _, ...row }) => row as object as Row);
  }

  protected atomically(steps: readonly Step[]): Promise<boolean> {
    const takeAll = async (client: pg.PoolClient): Promise<boolean> => {
      for (const step of steps) {
        const { rowCount } = await (step.foreign ? this.#runForeign(client, step) : run(client, step));
        if (step.mustChange && rowCount === 0) return false;
      }
      return true;
    };
    // A projection's set-up has no offset to wait at, and of two CREATE TABLE IF NOT EXISTS at once, one would fail.
    return this.#write(steps[0]?.foreign ? BEGIN_CREATING : BEGIN, takeAll);
  }

  async #store(client: pg.PoolClient, commits: readonly Commit[]): Promise<void> {
    const streams = commits.map(({ type, id, revision, sequence, events }) => {
      return [type, ...idColumns(id), revision + 1, sequence + events.length];
    });
    const events = commits.flatMap(({ type, id, sequence, time, version, events }) =>
      events.map((data, index) => [type, ...idColumns(id), sequence + 1 + index, time, version, data]),
    );
    if (streams.length > 0) await client.query(MOVE_STREAMS, columnsOf(streams));
    if (events.length > 0) await client.query(ADD_EVENTS, columnsOf(events));
    for (const commit of commits) for (const statement of restOf(commit)) await run(client, statement);
  }

  async #runForeign(client: pg.PoolClient, statement: Statement): Promise<pg.QueryResult> {
    try {
      return await run(client, statement);
    } catch (error) {
      const { code = '' } = error as { code?: string };
      throw STATEMENTS_FAULT.test(code) ? badSql(this.label, statement.sql, error) : error;
    }
  }

  async #write<T>(begin: string, work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    await this.#open();
    return this.#transact(`${begin}; ${READ_FORMAT}`, async (client, begun) => {
      checkFormat(this.label, begun.rows[0].version);
      return work(client);
    });
  }

  /** Commits unless the work gives false. The work is given the result of the last statement of `begin`. */
  async #transact<T>(begin: string, work: (client: pg.PoolClient, begun: pg.QueryResult) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    try {
      const results = [await client.query(begin)].flat();
      const result = await work(client, results.at(-1)!);
      await client.query(result === false ? 'ROLLBACK' : 'COMMIT');
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, in whatever state it is.
      client.release(true);
      throw error;
    }
  }

  #open(): Promise<void> {
    this.#opened ??= this.#transact(BEGIN_CREATING, async (client) => {
      const [{ found, encoding }] = (await client.query(SURVEY)).rows;
      // Otherwise one character that it lacks would fail a whole group of commits. SQL_ASCII keeps any bytes.
      if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
        throw new PersistenceError('STORE_UNREADABLE', `${this.label} has the encoding ${encoding}, and needs UTF8`);
      }
      if (found === null) await client.query(SCHEMA);
      checkFormat(this.label, (await client.query(READ_FORMAT)).rows[0].version);
    }).catch((error) => {
      this.#opened = undefined;
      throw error;
    });
    return this.#opened;
  }
}

/** By the extended protocol, which takes one statement and no more. */
function run(client: pg.PoolClient, { sql, params }: Statement): Promise<pg.QueryResult> {
  return client.query({ text: sql, values: [...params], queryMode: 'extended' } as pg.QueryConfig);
}

function columnsOf(rows: readonly (readonly SqlValue[])[]): SqlValue[][] {
  return rows[0]!.map((_, column) => rows.map((row) => row[column] as SqlValue));
}
