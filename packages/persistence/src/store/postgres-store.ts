import type pg from 'pg';
import { badSql } from './foreign-sql.js';
import { PostgresPool, type Work } from './postgres-pool.js';
import { openTables } from './postgres-tables.js';
import { addressOf } from './postgres-url.js';
import { checkFormat, READ_FORMAT } from './schema.js';
import { LAST_POSITION, restOf, SqlStore, type Step } from './sql-store.js';
import {
  type Commit,
  keyOf,
  PAGE_CHARS,
  type SqlValue,
  type Statement,
  type Storage,
  type Stored,
  type Stream,
  type Warn,
} from './store.js';
import { idColumns, storedKey } from './stored-key.js';

/** Whatever the server's defaults, each statement sees all earlier commits, and a commit waits for the disk. */
const WRITING = 'ISOLATION LEVEL READ COMMITTED';
const DURABLY =
  "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
/**
 * Writers take turns. Otherwise one could commit a lower position after a projection has read a higher one, and that
 * event would be skipped. Readers are not held up.
 */
const IN_TURN = `${DURABLY}; LOCK TABLE corecast_format IN EXCLUSIVE MODE`;
/** The number is "corecast" in ASCII. */
const CREATING = `${DURABLY}; SELECT pg_advisory_xact_lock(x'636f726563617374'::bigint)`;

/**
 * Each kind of work has connections of its own, so that a program's slow statements hold up no commit or recovery.
 * Commits do not overlap. The other numbers are guesses.
 */
const CONNECTIONS = { commits: 1, journal: 8, projections: 3, queries: 5 };
type Pools = Record<keyof typeof CONNECTIONS, PostgresPool>;

const REVISIONS = `SELECT type, id, revision FROM corecast_streams
  JOIN unnest($1::text[], $2::text[]) AS wanted (type, id) USING (type, id)`;
const MOVE_STREAMS = `INSERT INTO corecast_streams
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[])
  ON CONFLICT (type, id) DO UPDATE SET revision = excluded.revision, sequence = excluded.sequence`;
const ADD_EVENTS = `WITH added AS (INSERT INTO corecast_events (type, id, full_id, sequence, time, version, data)
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::text[])
  RETURNING position) SELECT min(position) AS first, max(position) AS last FROM added`;

/** The classes of SQLSTATE that a statement itself can be blamed for. */
const STATEMENTS_FAULT = /^(0A|2[01235-7BDF]|3[489BF]|4[24]|54|P0|08P01)/;

interface Positions {
  readonly first: number;
  readonly last: number;
}

export class PostgresStore extends SqlStore {
  readonly label: string;
  readonly shared = true;
  readonly #pools: Pools;
  readonly #warn: Warn;
  /** The events up to here are this store's own, or `foreignChanges` has reported them. */
  #knownThrough = 0;
  #opened: Promise<void> | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(driver: typeof pg, url: string, timeoutMs: number, warn: Warn) {
    super();
    this.label = `The PostgreSQL database ${addressOf(url)}`;
    const pools = Object.entries(CONNECTIONS).map(([use, max]) => [use, new PostgresPool(driver, url, timeoutMs, max)]);
    this.#pools = Object.fromEntries(pools);
    this.#warn = warn;
  }

  async commit(commits: readonly Commit[]): Promise<boolean[]> {
    if (commits.length === 0) return [];
    const { outcomes, added } = await this.#write(this.#pools.commits, IN_TURN, async (client) => {
      const revisions = revisionsIn((await client.query(REVISIONS, keyColumnsOf(commits))).rows);
      const outcomes = commits.map((commit) => {
        const key = storedKeyOf(commit);
        if ((revisions.get(key) ?? 0) !== commit.revision) return false;
        // One statement cannot move a stream twice, and no writer has a second commit under way.
        revisions.set(key, Number.NaN);
        return true;
      });
      const accepted = commits.filter((_, index) => outcomes[index]);
      return { outcomes, added: await this.#store(client, accepted) };
    });
    if (added?.first === this.#knownThrough + 1) this.#knownThrough = added.last;
    return outcomes;
  }

  async revisions(streams: readonly Stream[]): Promise<number[]> {
    await this.#open();
    const revisions = revisionsIn(await this.#pools.journal.rows(REVISIONS, keyColumnsOf(streams)));
    return streams.map((stream) => revisions.get(storedKeyOf(stream)) ?? 0);
  }

  /** A saved state leaves no trace that is cheap to find, and so may always have changed. */
  async foreignChanges(): Promise<Storage[]> {
    await this.#open();
    const before = this.#knownThrough;
    const last = await this.lastPosition();
    if (last >= before && last <= this.#knownThrough) return ['state'];
    this.#knownThrough = last;
    return ['events', 'state'];
  }

  async close(): Promise<void> {
    this.#closed ??= Promise.all(Object.values(this.#pools).map((pool) => pool.end()));
    await this.#closed;
  }

  protected async read(statement: Statement): Promise<unknown[]> {
    await this.#open();
    let rows: unknown[] = [];
    await this.#pools.queries.transact('READ ONLY', '', async (client) => {
      rows = (await this.#runForeign(client, statement)).rows;
      // A rollback also takes back what the statement has set with set_config.
      return false;
    });
    return rows;
  }

  protected async rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]> {
    await this.#open();
    return this.#pools.journal.rows(sql, params);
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
    const pool = steps.some(({ foreign }) => foreign) ? this.#pools.projections : this.#pools.journal;
    // A projection's set-up has no offset to wait at, and of two CREATE TABLE IF NOT EXISTS at once, one would fail.
    return this.#write(pool, steps[0]?.foreign ? CREATING : DURABLY, takeAll);
  }

  async #store(client: pg.PoolClient, commits: readonly Commit[]): Promise<Positions | undefined> {
    const streams = commits.map(({ type, id, revision, sequence, events }) => {
      return [type, ...idColumns(id), revision + 1, sequence + events.length];
    });
    const events = commits.flatMap(({ type, id, sequence, time, version, events }) =>
      events.map((data, index) => [type, ...idColumns(id), sequence + 1 + index, time, version, data]),
    );
    if (streams.length > 0) await client.query(MOVE_STREAMS, columnsOf(streams));
    const added = events.length > 0 ? await client.query(ADD_EVENTS, columnsOf(events)) : undefined;
    for (const commit of commits) for (const statement of restOf(commit)) await run(client, statement);
    return added?.rows[0];
  }

  async #runForeign(client: pg.PoolClient, statement: Statement): Promise<pg.QueryResult> {
    try {
      return await run(client, statement);
    } catch (error) {
      const { code = '' } = error as { code?: string };
      throw STATEMENTS_FAULT.test(code) ? badSql(this.label, statement.sql, error) : error;
    }
  }

  async #write<T>(pool: PostgresPool, first: string, work: Work<T>): Promise<T> {
    await this.#open();
    return pool.transact(WRITING, `${first}; ${READ_FORMAT}`, async (client, begun) => {
      checkFormat(this.label, begun.rows[0].version);
      return work(client, begun);
    });
  }

  #open(): Promise<void> {
    this.#opened ??= this.#pools.journal
      .transact(WRITING, CREATING, async (client) => {
        await openTables(client, this.label, this.#warn);
        this.#knownThrough = (await client.query(LAST_POSITION)).rows[0].last;
      })
      .catch((error) => {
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

function keyColumnsOf(streams: readonly Stream[]): SqlValue[][] {
  return [streams.map(({ type }) => type), streams.map(({ id }) => storedKey(id))];
}

function storedKeyOf({ type, id }: Stream): string {
  return keyOf({ type, id: storedKey(id) });
}

function revisionsIn(rows: readonly (Stream & { readonly revision: number })[]): Map<string, number> {
  return new Map(rows.map((row) => [keyOf(row), row.revision]));
}

function columnsOf(rows: readonly (readonly SqlValue[])[]): SqlValue[][] {
  return rows[0]!.map((_, column) => rows.map((row) => row[column] as SqlValue));
}
