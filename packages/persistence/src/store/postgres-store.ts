import type pg from 'pg';
import { PostgresPool, type TransactionBody } from './postgres-pool.js';
import { LOCK_FORMAT, openTables } from './postgres-schema.js';
import { checkWritableFormat, idColumns, READ_FORMAT, type SchemaChanges, storedKey } from './schema.js';
import { READ_LAST_POSITION, SqlStore, secondaryStatements, type TransactionStep } from './sql-store.js';
import {
  type Commit,
  PAGE_CHARS,
  type Sized,
  type SqlValue,
  type Statement,
  type StorageKind,
  type Stream,
  streamKey,
  type Warn,
} from './store.js';
import { badSqlError } from './user-sql.js';

/** Whatever the server's defaults, each statement sees all earlier commits, and a commit waits for the disk. */
const WRITE_ISOLATION = 'ISOLATION LEVEL READ COMMITTED';
const FORCE_SYNC_COMMIT =
  "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
/**
 * Serializes commits across processes. Otherwise a writer could commit a lower position after a projection has read a
 * higher one, and the projection would skip that event. The lock does not block readers.
 */
const LOCK_FOR_COMMIT = `${FORCE_SYNC_COMMIT}; ${LOCK_FORMAT}`;
/** The lock's number is "corecast" in ASCII. */
const LOCK_FOR_DDL = `${FORCE_SYNC_COMMIT}; SELECT pg_advisory_xact_lock(x'636f726563617374'::bigint)`;

/**
 * Each kind of work has its own pool, so that a program's slow statements delay no commit or recovery. Commits never
 * overlap, so they need one connection. The other sizes are estimates.
 */
const POOL_SIZES = { commits: 1, journal: 8, projections: 3, queries: 5 };
type Pools = Record<keyof typeof POOL_SIZES, PostgresPool>;

const READ_REVISIONS = `SELECT type, id, revision FROM corecast_streams
  JOIN unnest($1::text[], $2::text[]) AS wanted (type, id) USING (type, id)`;
const UPSERT_STREAMS = `INSERT INTO corecast_streams
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[])
  ON CONFLICT (type, id) DO UPDATE SET revision = excluded.revision, sequence = excluded.sequence`;
const INSERT_EVENTS = `WITH added AS (INSERT INTO corecast_events (type, id, full_id, sequence, time, version, data)
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::text[])
  RETURNING position) SELECT min(position) AS first, max(position) AS last FROM added`;

/** The SQLSTATE classes that mean a fault in the statement rather than in the database. */
const BAD_SQL_CODES = /^(0A|2[01235-7BDF]|3[489BF]|4[24]|54|P0|08P01)/;

interface PositionRange {
  readonly first: number;
  readonly last: number;
}

export class PostgresStore extends SqlStore {
  readonly label: string;
  readonly shared = true;
  readonly #pools: Pools;
  readonly #schemaChanges: SchemaChanges;
  readonly #warn: Warn;
  /** Events up to this position were either written by this store or already reported by `externalChanges`. */
  #knownThrough = 0;
  #opened: Promise<void> | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(driver: typeof pg, url: string, timeoutMs: number, schemaChanges: SchemaChanges, warn: Warn) {
    super();
    this.label = `The PostgreSQL database ${addressOf(url)}`;
    const pools = Object.entries(POOL_SIZES).map(([purpose, max]) => [
      purpose,
      new PostgresPool(driver, url, timeoutMs, max),
    ]);
    this.#pools = Object.fromEntries(pools);
    this.#schemaChanges = schemaChanges;
    this.#warn = warn;
  }

  async commit(commits: readonly Commit[]): Promise<boolean[]> {
    if (commits.length === 0) return [];
    const { outcomes, added } = await this.#write(this.#pools.commits, LOCK_FOR_COMMIT, async (client) => {
      const revisions = revisionsByKey((await client.query(READ_REVISIONS, keyColumnsOf(commits))).rows);
      const outcomes = commits.map((commit) => {
        const key = storedKeyOf(commit);
        if ((revisions.get(key) ?? 0) !== commit.revision) return false;
        // Refuses a second commit to this stream: an upsert cannot change a row twice, and no writer sends two at once.
        revisions.set(key, Number.NaN);
        return true;
      });
      const accepted = commits.filter((_, index) => outcomes[index]);
      return { outcomes, added: await this.#insert(client, accepted) };
    });
    if (added?.first === this.#knownThrough + 1) this.#knownThrough = added.last;
    return outcomes;
  }

  async revisions(streams: readonly Stream[]): Promise<number[]> {
    await this.#open();
    const revisions = revisionsByKey(await this.#pools.journal.rows(READ_REVISIONS, keyColumnsOf(streams)));
    return streams.map((stream) => revisions.get(storedKeyOf(stream)) ?? 0);
  }

  /** There is no cheap way to detect a changed `Durable` state, so the result always includes it. */
  async externalChanges(): Promise<StorageKind[]> {
    await this.#open();
    const before = this.#knownThrough;
    const last = await this.lastPosition();
    if (last >= before && last <= this.#knownThrough) return ['state'];
    this.#knownThrough = last;
    return ['events', 'state'];
  }

  /** The server reclaims deleted rows by itself. */
  async purge(): Promise<void> {}

  async close(): Promise<void> {
    this.#closed ??= Promise.all(Object.values(this.#pools).map((pool) => pool.end()));
    await this.#closed;
  }

  protected async readOnlyQuery(statement: Statement): Promise<unknown[]> {
    await this.#open();
    let rows: unknown[] = [];
    await this.#pools.queries.transact('READ ONLY', '', async (client) => {
      rows = (await this.#runUserSql(client, statement)).rows;
      // Rolling back also undoes any set_config in the statement.
      return false;
    });
    return rows;
  }

  protected async rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    await this.#open();
    return this.#pools.journal.rows(sql, params);
  }

  protected async page<Row extends Sized>(sql: string, params: SqlValue[], column: string): Promise<Row[]> {
    const sized = `SELECT *, sum(octet_length(data)) OVER (ORDER BY ${column}) - octet_length(data) AS before`;
    const rows = await this.rows<Row & { before: number }>(
      `SELECT * FROM (${sized} FROM (${sql}) AS events) AS sized WHERE before < ${PAGE_CHARS} ORDER BY ${column}`,
      params,
    );
    return rows.map(({ before: _, ...row }) => row as object as Row);
  }

  protected transact(steps: readonly TransactionStep[]): Promise<boolean> {
    const runSteps = async (client: pg.PoolClient): Promise<boolean> => {
      for (const step of steps) {
        const { rowCount } = await (step.fromUser ? this.#runUserSql(client, step) : run(client, step));
        if (step.mustChangeRow && rowCount === 0) return false;
      }
      return true;
    };
    if (steps.some(({ changesLane }) => changesLane))
      return this.#write(this.#pools.journal, LOCK_FOR_COMMIT, runSteps);
    const pool = steps.some(({ fromUser }) => fromUser) ? this.#pools.projections : this.#pools.journal;
    // A projection's `preStart` statements lock no offset row, and one of two concurrent CREATE TABLE IF NOT EXISTS
    // would fail.
    return this.#write(pool, steps[0]?.fromUser ? LOCK_FOR_DDL : FORCE_SYNC_COMMIT, runSteps);
  }

  async #insert(client: pg.PoolClient, commits: readonly Commit[]): Promise<PositionRange | undefined> {
    const streams = commits.map(({ type, id, revision, sequence, events }) => {
      return [type, ...idColumns(id), revision + 1, sequence + events.length];
    });
    const events = commits.flatMap(({ type, id, sequence, time, version, events }) =>
      events.map((data, index) => [type, ...idColumns(id), sequence + 1 + index, time, version, data]),
    );
    if (streams.length > 0) await client.query(UPSERT_STREAMS, columnsOf(streams));
    const added = events.length > 0 ? await client.query(INSERT_EVENTS, columnsOf(events)) : undefined;
    for (const commit of commits) for (const statement of secondaryStatements(commit)) await run(client, statement);
    return added?.rows[0];
  }

  async #runUserSql(client: pg.PoolClient, statement: Statement): Promise<pg.QueryResult> {
    try {
      return await run(client, statement);
    } catch (error) {
      const { code = '' } = error as { code?: string };
      throw BAD_SQL_CODES.test(code) ? badSqlError(this.label, statement.sql, error) : error;
    }
  }

  async #write<T>(pool: PostgresPool, preamble: string, body: TransactionBody<T>): Promise<T> {
    await this.#open();
    return pool.transact(WRITE_ISOLATION, `${preamble}; ${READ_FORMAT}`, async (client, preambleResult) => {
      checkWritableFormat(this.label, preambleResult.rows[0].version);
      return body(client, preambleResult);
    });
  }

  #open(): Promise<void> {
    this.#opened ??= this.#pools.journal
      .transact(WRITE_ISOLATION, LOCK_FOR_DDL, async (client) => {
        await openTables(client, this.label, this.#schemaChanges, this.#warn);
        this.#knownThrough = (await client.query(READ_LAST_POSITION)).rows[0].last;
      })
      .catch((error) => {
        this.#opened = undefined;
        throw error;
      });
    return this.#opened;
  }
}

/** Uses the extended protocol, which accepts only a single statement. */
function run(client: pg.PoolClient, { sql, params }: Statement): Promise<pg.QueryResult> {
  return client.query({ text: sql, values: [...params], queryMode: 'extended' } as pg.QueryConfig);
}

function keyColumnsOf(streams: readonly Stream[]): SqlValue[][] {
  return [streams.map(({ type }) => type), streams.map(({ id }) => storedKey(id))];
}

function storedKeyOf({ type, id }: Stream): string {
  return streamKey({ type, id: storedKey(id) });
}

function revisionsByKey(rows: readonly (Stream & { readonly revision: number })[]): Map<string, number> {
  return new Map(rows.map((row) => [streamKey(row), row.revision]));
}

function columnsOf(rows: readonly (readonly SqlValue[])[]): SqlValue[][] {
  return rows[0]!.map((_, column) => rows.map((row) => row[column] as SqlValue));
}

/**
 * An unescaped `/`, `?` or `#` in a password makes parts of the password parse as the host, port or database, which
 * errors show. Such a URL has an `@` after the authority, so it does not match.
 */
const URL_PARTS =
  /^postgres(?:ql)?:\/\/(?:[^/?#]*@)?((?:\[[^\]@]*\]|[^/?#@:=]*)(?::\d*)?(?:\/[^?#@=]*)?)(?:\?[^#@]*)?$/;

/** Returns the host, port and database: the only parts of the URL that an error may show. */
function addressOf(url: string): string {
  const address = URL_PARTS.exec(url)?.[1];
  if (address !== undefined && URL.canParse(`postgres://${address}`)) return address;
  throw new Error(
    'corecast.persistence.postgres.url is not a valid URL. In a name, a password or a parameter, ' +
      'write / as %2F, ? as %3F, # as %23 and @ as %40',
  );
}
