import { idColumns, storedKey, withFullId } from './schema.js';
import type * as store from './store.js';
import { EARLIEST_POSITION, ERASURE, PAGE_EVENTS, type SqlValue, type Statement } from './store.js';
import { checkUserSql } from './user-sql.js';

export interface TransactionStep extends Statement {
  /** If the statement changes no row, the transaction is rolled back. */
  readonly mustChangeRow?: true;
  /** The statement comes from the program rather than from corecast. */
  readonly fromUser?: true;
  /** The statement changes which message is the first of a lane, so the transaction must not overlap a commit. */
  readonly changesLane?: true;
}

type WithFullId<Row> = Row & { readonly full_id: string | null };

export const READ_LAST_POSITION = 'SELECT coalesce(max(position), 0) AS last FROM corecast_events';
export const UPSERT_SNAPSHOT = `INSERT INTO corecast_snapshots VALUES ($1, $2, $3, $4, $5) ON CONFLICT (type, id)
  DO UPDATE SET sequence = excluded.sequence, version = excluded.version, data = excluded.data`;
/** Tokens are stored as snapshots with an empty type, which no class can have. */
export const FROM_TOKEN = "FROM corecast_snapshots WHERE type = '' AND id = $1";
export const READ_TOKEN = `SELECT data ${FROM_TOKEN}`;

/** The parameters of `UPSERT_SNAPSHOT` that store a token. */
export function tokenParams(key: string, token: string): SqlValue[] {
  return ['', storedKey(key), 0, 1, token];
}

/** The part of a store that is the same SQL on SQLite and PostgreSQL. */
export abstract class SqlStore implements store.Store {
  abstract readonly label: string;
  abstract readonly shared: boolean;
  abstract commit(commits: readonly store.Commit[]): Promise<boolean[]>;
  abstract revisions(streams: readonly store.Stream[]): Promise<number[]>;
  abstract externalChanges(): Promise<readonly store.StorageKind[]>;
  abstract purge(): Promise<void>;
  abstract close(): Promise<void>;
  /** Runs a program's statement, which must write nothing. */
  protected abstract readOnlyQuery(statement: Statement): Promise<unknown[]>;
  protected abstract rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]>;
  /** Like `rows`, but fetches at most one page. The rows are ordered by `column`. */
  protected abstract page<Row extends store.Sized>(sql: string, params: SqlValue[], column: string): Promise<Row[]>;
  /** Runs the steps in one transaction. Resolves with false if a `mustChangeRow` step rolled it back. */
  protected abstract transact(steps: readonly TransactionStep[]): Promise<boolean>;

  /** Statements for each transaction that erases data. */
  protected afterErase(): Statement[] {
    return [];
  }

  /** Opens the database, and rejects unless its tables have the current format. */
  async checkWritable(): Promise<void> {
    await this.transact([]);
  }

  async head({ type, id }: store.Stream): Promise<store.StreamHead> {
    type Row = { revision: number; sequence: number; erased_at?: number | null; at: number | null } & store.StoredValue;
    const [row] = await this.rows<Row>(
      `SELECT s.*, p.sequence AS at, p.version, p.data
       FROM corecast_streams s LEFT JOIN corecast_snapshots p ON p.type = s.type AND p.id = s.id
       WHERE s.type = $1 AND s.id = $2`,
      [type, storedKey(id)],
    );
    if (row === undefined) return { revision: 0, sequence: 0, snapshot: undefined };
    const { revision, sequence, at, version, data } = row;
    const snapshot = at === null ? undefined : { sequence: at, version, data };
    return { revision, sequence, snapshot, erasedAt: row.erased_at ?? undefined };
  }

  events(stream: store.Stream, afterSequence: number): Promise<store.StoredEvent[]> {
    return this.#eventPage('sequence, version, data', stream, afterSequence);
  }

  /** Like `events`, with each event's position and time. */
  history(stream: store.Stream, afterSequence: number): Promise<Omit<store.ProjectedEvent, 'type' | 'id'>[]> {
    return this.#eventPage('sequence, position, time, version, data', stream, afterSequence);
  }

  async ids(type: string, after: string | undefined): Promise<string[]> {
    // The empty id is the first of all.
    const inPage = `type = $1 AND id ${after === undefined ? '>=' : '>'} $2`;
    const firstIds = `ORDER BY id LIMIT ${PAGE_EVENTS}`;
    const ofStream = 'WHERE type = s.type AND id = s.id';
    const rows = await this.rows<WithFullId<{ id: string }>>(
      `SELECT * FROM (SELECT id, full_id FROM corecast_streams s WHERE ${inPage} AND (
         EXISTS (SELECT 1 FROM corecast_snapshots ${ofStream}) OR
         EXISTS (SELECT 1 FROM corecast_events ${ofStream} AND version <> ${ERASURE.version})
       ) ${firstIds}) AS written
       UNION SELECT * FROM (SELECT DISTINCT id, full_id FROM corecast_messages WHERE ${inPage} ${firstIds}) AS addressed
       ${firstIds}`,
      [type, storedKey(after ?? '')],
    );
    return rows.map((row) => withFullId(row).id);
  }

  /** The types that have ever been written or have messages. */
  async types(): Promise<string[]> {
    const sql = 'SELECT type FROM corecast_streams UNION SELECT type FROM corecast_messages ORDER BY type';
    return (await this.rows<{ type: string }>(sql, [])).map(({ type }) => type);
  }

  async lastPosition(): Promise<number> {
    return (await this.rows<{ last: number }>(READ_LAST_POSITION, []))[0]!.last;
  }

  async eventsBetween(types: readonly string[], after: number, through: number): Promise<store.ProjectedEvent[]> {
    // `|| ''` stops the planner from using the index on type, which would scan all events of the type.
    const rows = await this.page<WithFullId<store.ProjectedEvent>>(
      `SELECT position, type, id, full_id, sequence, time, version, data FROM corecast_events
       WHERE position > $1 AND position <= $2 AND type || '' IN (${placeholders(types, 3)})
       ORDER BY position LIMIT ${PAGE_EVENTS}`,
      [after, through, ...types],
      'position',
    );
    return rows.map(withFullId<store.ProjectedEvent>);
  }

  async countEvents(type: string, after: number, through: number): Promise<store.EventCount> {
    const sql = `SELECT count(*) AS count, min(time) AS "earliestTime" FROM corecast_events
      WHERE position > $1 AND position <= $2 AND type || '' = $3`;
    return (await this.rows<store.EventCount>(sql, [after, through, type]))[0]!;
  }

  allOffsets(): Promise<store.Offset[]> {
    return this.rows('SELECT name, type, position FROM corecast_offsets', []);
  }

  async offsets(name: string, types: readonly string[]): Promise<number[]> {
    const sql = 'INSERT INTO corecast_offsets VALUES ($1, $2, 0) ON CONFLICT DO NOTHING';
    await this.transact(types.map((type) => ({ sql, params: [name, type] })));
    const rows = await this.rows<{ type: string; position: number }>(
      'SELECT type, position FROM corecast_offsets WHERE name = $1',
      [name],
    );
    return types.map((type) => rows.find((row) => row.type === type)!.position);
  }

  async commitOffsets({ name, offsets, statements, erases }: store.OffsetCommit): Promise<boolean> {
    for (const { sql } of statements) checkUserSql(this.label, sql);
    const sql = 'UPDATE corecast_offsets SET position = $4 WHERE name = $1 AND type = $2 AND position = $3';
    return this.transact([
      ...offsets.map(
        ({ type, from, to }): TransactionStep => ({ sql, params: [name, type, from, to], mustChangeRow: true }),
      ),
      ...statements.map((statement): TransactionStep => ({ ...statement, fromUser: true })),
      ...(erases ? this.afterErase() : []),
    ]);
  }

  async query(statement: Statement): Promise<unknown[]> {
    checkUserSql(this.label, statement.sql);
    return this.readOnlyQuery(statement);
  }

  async dueMessages(types: readonly string[], limit: number, after = EARLIEST_POSITION): Promise<store.DueMessage[]> {
    if (types.length === 0) return [];
    const rows = await this.rows<WithFullId<store.DueMessage>>(
      `SELECT number, type, id, full_id, due, method, attempts FROM corecast_messages
       WHERE due IS NOT NULL AND (due, number) > ($1, $2) AND type || '' IN (${placeholders(types, 4)})
       ORDER BY due, number LIMIT $3`,
      [after.due, after.number, limit, ...types],
    );
    return rows.map(withFullId<store.DueMessage>);
  }

  async otherTypesDue(types: readonly string[], time: number): Promise<string[]> {
    const sql = "SELECT DISTINCT type || '' AS type FROM corecast_messages WHERE due IS NOT NULL AND due <= $1";
    const rows = await this.rows<{ type: string }>(sql, [time]);
    return rows.map(({ type }) => type).filter((type) => !types.includes(type));
  }

  async message(number: number): Promise<store.MessageBody | undefined> {
    const sql = 'SELECT lane, data FROM corecast_messages WHERE number = $1';
    return (await this.rows<store.MessageBody>(sql, [number]))[0];
  }

  postpone({ number, attempts }: store.Attempt, due: number | null, error: string): Promise<boolean> {
    const sql = `UPDATE corecast_messages SET due = $2, attempts = attempts + 1, last_error = $3
      WHERE number = $1 AND attempts = $4 AND due IS NOT NULL`;
    return this.transact([{ sql, params: [number, due, error, attempts], mustChangeRow: true }]);
  }

  async listMessages({ type, id, failed }: store.MessageQuery, afterNumber: number): Promise<store.ListedMessage[]> {
    const params: SqlValue[] = [afterNumber];
    const conditions = ['number > $1'];
    // The index by lane helps with one recipient. With a whole type, it would have each page sort all its messages.
    if (type !== undefined) conditions.push(`${id === undefined ? "type || ''" : 'type'} = $${params.push(type)}`);
    if (id !== undefined) conditions.push(`id = $${params.push(storedKey(id))}`);
    if (failed) conditions.push('attempts > 0');
    const rows = await this.page<WithFullId<Omit<store.ListedMessage, 'lastError'>> & { last_error?: string | null }>(
      `SELECT * FROM corecast_messages WHERE ${conditions.join(' AND ')} ORDER BY number LIMIT ${PAGE_EVENTS}`,
      params,
      'number',
    );
    return rows.map(({ last_error = null, ...row }) =>
      withFullId<store.ListedMessage>({ ...row, lastError: last_error }),
    );
  }

  countMessages(time: number): Promise<store.MessageCounts[]> {
    return this.rows(
      `SELECT type, count(*) AS total, min(due) AS "earliestDue",
         count(*) FILTER (WHERE due <= $1) AS due,
         count(*) FILTER (WHERE attempts > 0 AND due IS NULL) AS parked,
         count(*) FILTER (WHERE attempts > 0) AS failed
       FROM corecast_messages GROUP BY type`,
      [time],
    );
  }

  retryMessage(number: number, time: number): Promise<boolean> {
    const sql = 'UPDATE corecast_messages SET due = $2, attempts = 0 WHERE number = $1 AND attempts > 0';
    return this.transact([{ sql, params: [number, time], mustChangeRow: true }]);
  }

  async dropMessage(number: number, time: number): Promise<boolean> {
    const sql = 'SELECT type, id, lane FROM corecast_messages WHERE number = $1';
    const [row] = await this.rows<store.Stream & { lane: string }>(sql, [number]);
    if (row === undefined) return false;
    const [deletion, promotion] = removalStatements(number, [row.type, row.id, row.lane], time);
    return this.transact([{ ...deletion, mustChangeRow: true, changesLane: true }, promotion]);
  }

  async token(key: string): Promise<string | undefined> {
    return (await this.rows<{ data: string }>(READ_TOKEN, [storedKey(key)]))[0]?.data;
  }

  async setToken(key: string, token: string | undefined): Promise<void> {
    const deletion = { sql: `DELETE ${FROM_TOKEN}`, params: [storedKey(key)] };
    await this.transact([token === undefined ? deletion : { sql: UPSERT_SNAPSHOT, params: tokenParams(key, token) }]);
  }

  #eventPage<Row extends store.Sized>(columns: string, { type, id }: store.Stream, after: number): Promise<Row[]> {
    return this.page(
      `SELECT ${columns} FROM corecast_events
       WHERE type = $1 AND id = $2 AND sequence > $3 ORDER BY sequence LIMIT ${PAGE_EVENTS}`,
      [type, storedKey(id), after],
      'sequence',
    );
  }
}

function placeholders(values: readonly unknown[], first: number): string {
  return values.map((_, index) => `$${first + index}`).join(', ');
}

/**
 * The statements for a commit's snapshot, retention, outbox changes and erase. Each store writes the stream and its events
 * itself.
 */
export function* secondaryStatements(commit: store.Commit): Generator<Statement> {
  const { type, sequence, events, version, snapshot, deleteThrough, messages = [], erase } = commit;
  const id = storedKey(commit.id);
  if (snapshot !== undefined) {
    yield { sql: UPSERT_SNAPSHOT, params: [type, id, sequence + events.length, version, snapshot] };
  }
  if (deleteThrough !== undefined) {
    yield {
      sql: `DELETE FROM corecast_events WHERE type = $1 AND id = $2 AND sequence <= $3
            AND position <= coalesce((SELECT min(o.position) FROM corecast_offsets o WHERE o.type = $1), position)`,
      params: [type, id, deleteThrough],
    };
  }
  for (const change of messages) yield* messageStatements(change, [type, id, change.lane], commit.time);
  if (erase !== undefined) yield* eraseStatements([type, id], sequence + events.length, erase);
}

/** No lane has the empty key, so that keeps none. */
function eraseStatements(stream: string[], erasedAt: number, { keepLane = '' }: store.Erase): Statement[] {
  const ofStream = 'WHERE type = $1 AND id = $2';
  return [
    { sql: `UPDATE corecast_streams SET erased_at = $3 ${ofStream}`, params: [...stream, erasedAt] },
    { sql: `DELETE FROM corecast_events ${ofStream} AND sequence < $3`, params: [...stream, erasedAt] },
    { sql: `DELETE FROM corecast_snapshots ${ofStream}`, params: stream },
    { sql: `DELETE FROM corecast_messages ${ofStream} AND lane <> $3`, params: [...stream, keepLane] },
  ];
}

const FROM_LANE = 'FROM corecast_messages WHERE type = $1 AND id = $2 AND lane = $3';
const COPY_MESSAGE = `INSERT INTO corecast_messages (type, id, lane, full_id, method, data, due)
  SELECT type, id, lane, full_id, method, data, CAST($2 AS BIGINT) FROM corecast_messages WHERE number = $1`;

function* messageStatements(change: store.MessageChange, ownLane: string[], time: number): Generator<Statement> {
  if (change.kind === 'clear') {
    yield { sql: `DELETE ${FROM_LANE}`, params: ownLane };
  } else if (change.kind === 'remove') {
    if (change.repeatAt !== undefined) yield { sql: COPY_MESSAGE, params: [change.number, change.repeatAt] };
    yield* removalStatements(change.number, ownLane, time);
  } else {
    const { to, lane, message } = change;
    const [id, fullId] = idColumns(to.id);
    yield {
      sql: `INSERT INTO corecast_messages (type, id, lane, full_id, method, data, due) VALUES ($1, $2, $3, $4, $5, $6,
            CASE WHEN EXISTS (SELECT 1 ${FROM_LANE}) THEN NULL ELSE CAST($7 AS BIGINT) END)`,
      params: [to.type, id, lane, fullId, message.method, message.data, message.due],
    };
  }
}

/** Deletes a message, and makes the first of its lane due unless that has a due time or is parked. */
function removalStatements(number: number, lane: string[], time: number): [Statement, Statement] {
  return [
    { sql: 'DELETE FROM corecast_messages WHERE number = $1', params: [number] },
    {
      sql: `UPDATE corecast_messages SET due = $4
            WHERE due IS NULL AND attempts = 0 AND number = (SELECT min(number) ${FROM_LANE})`,
      params: [...lane, time],
    },
  ];
}

/** Converts to a number if that is exact. */
export function narrowInteger(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}
