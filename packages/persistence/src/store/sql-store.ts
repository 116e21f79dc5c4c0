import { checkForeign } from './foreign-sql.js';
import type * as store from './store.js';
import { BEFORE_ALL, PAGE_EVENTS, type SqlValue, type Statement } from './store.js';
import { idColumns, storedKey, withFullId } from './stored-key.js';

export interface Step extends Statement {
  /** If it changes no row, the whole transaction is given up. */
  readonly mustChange?: true;
  /** It is the program's, not corecast's. */
  readonly foreign?: true;
}

type WithFullId<Row> = Row & { readonly full_id: string | null };

export const LAST_POSITION = 'SELECT coalesce(max(position), 0) AS last FROM corecast_events';
export const SNAPSHOT = `INSERT INTO corecast_snapshots VALUES ($1, $2, $3, $4, $5) ON CONFLICT (type, id)
  DO UPDATE SET sequence = excluded.sequence, version = excluded.version, data = excluded.data`;
/** Tokens are snapshots of the empty type, which no class can have. */
const TOKEN = "FROM corecast_snapshots WHERE type = '' AND id = $1";
export const READ_TOKEN = `SELECT data ${TOKEN}`;

/** The parameters of `SNAPSHOT`. */
export function tokenRow(key: string, token: string): SqlValue[] {
  return ['', storedKey(key), 0, 1, token];
}

/** What SQLite and PostgreSQL do with the same SQL. */
export abstract class SqlStore implements store.Store {
  abstract readonly label: string;
  abstract readonly shared: boolean;
  abstract commit(commits: readonly store.Commit[]): Promise<boolean[]>;
  abstract revisions(streams: readonly store.Stream[]): Promise<number[]>;
  abstract foreignChanges(): Promise<readonly store.Storage[]>;
  abstract close(): Promise<void>;
  /** Runs a program's statement, which must write nothing. */
  protected abstract read(statement: Statement): Promise<unknown[]>;
  protected abstract rows<Row>(sql: string, params: readonly SqlValue[]): Promise<Row[]>;
  /** The same, but no more than a page, without fetching the rest. The rows are in the order of `column`. */
  protected abstract page<Row extends store.Stored>(sql: string, params: SqlValue[], column: string): Promise<Row[]>;
  protected abstract atomically(steps: readonly Step[]): Promise<boolean>;

  async head({ type, id }: store.Stream): Promise<store.Head> {
    const [row] = await this.rows<{ revision: number; sequence: number; at: number | null } & store.Stored>(
      `SELECT s.revision, s.sequence, p.sequence AS at, p.version, p.data
       FROM corecast_streams s LEFT JOIN corecast_snapshots p ON p.type = s.type AND p.id = s.id
       WHERE s.type = $1 AND s.id = $2`,
      [type, storedKey(id)],
    );
    if (row === undefined) return { revision: 0, sequence: 0, snapshot: undefined };
    const { revision, sequence, at, version, data } = row;
    return { revision, sequence, snapshot: at === null ? undefined : { sequence: at, version, data } };
  }

  events({ type, id }: store.Stream, afterSequence: number): Promise<store.StoredEvent[]> {
    return this.page(
      `SELECT sequence, version, data FROM corecast_events
       WHERE type = $1 AND id = $2 AND sequence > $3 ORDER BY sequence LIMIT ${PAGE_EVENTS}`,
      [type, storedKey(id), afterSequence],
      'sequence',
    );
  }

  async lastPosition(): Promise<number> {
    return (await this.rows<{ last: number }>(LAST_POSITION, []))[0]!.last;
  }

  async eventsBetween(types: readonly string[], after: number, through: number): Promise<store.ProjectedEvent[]> {
    // `|| ''` keeps the planner from going by type, and so through all of a type's events.
    const rows = await this.page<WithFullId<store.ProjectedEvent>>(
      `SELECT position, type, id, full_id, sequence, time, version, data FROM corecast_events
       WHERE position > $1 AND position <= $2 AND type || '' IN (${placeholders(types, 3)})
       ORDER BY position LIMIT ${PAGE_EVENTS}`,
      [after, through, ...types],
      'position',
    );
    return rows.map(withFullId<store.ProjectedEvent>);
  }

  async offsets(name: string, types: readonly string[]): Promise<number[]> {
    const sql = 'INSERT INTO corecast_offsets VALUES ($1, $2, 0) ON CONFLICT DO NOTHING';
    await this.atomically(types.map((type) => ({ sql, params: [name, type] })));
    const rows = await this.rows<{ type: string; position: number }>(
      'SELECT type, position FROM corecast_offsets WHERE name = $1',
      [name],
    );
    return types.map((type) => rows.find((row) => row.type === type)!.position);
  }

  async advance({ name, offsets, statements }: store.Advance): Promise<boolean> {
    for (const { sql } of statements) checkForeign(this.label, sql);
    const sql = 'UPDATE corecast_offsets SET position = $4 WHERE name = $1 AND type = $2 AND position = $3';
    return this.atomically([
      ...offsets.map(({ type, from, to }): Step => ({ sql, params: [name, type, from, to], mustChange: true })),
      ...statements.map((statement): Step => ({ ...statement, foreign: true })),
    ]);
  }

  async query(statement: Statement): Promise<unknown[]> {
    checkForeign(this.label, statement.sql);
    return this.read(statement);
  }

  async dueMessages(types: readonly string[], limit: number, after = BEFORE_ALL): Promise<store.DueMessage[]> {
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

  async postpone(number: number, due: number): Promise<void> {
    const sql = 'UPDATE corecast_messages SET due = $2, attempts = attempts + 1 WHERE number = $1';
    await this.atomically([{ sql, params: [number, due] }]);
  }

  async token(key: string): Promise<string | undefined> {
    return (await this.rows<{ data: string }>(READ_TOKEN, [storedKey(key)]))[0]?.data;
  }

  async setToken(key: string, token: string | undefined): Promise<void> {
    const deletion = { sql: `DELETE ${TOKEN}`, params: [storedKey(key)] };
    await this.atomically([token === undefined ? deletion : { sql: SNAPSHOT, params: tokenRow(key, token) }]);
  }
}

function placeholders(values: readonly unknown[], first: number): string {
  return values.map((_, index) => `$${first + index}`).join(', ');
}

/** What a commit does besides moving its stream on and adding its events. */
export function* restOf(commit: store.Commit): Generator<Statement> {
  const { type, sequence, events, version, snapshot, deleteThrough, messages = [] } = commit;
  const id = storedKey(commit.id);
  if (snapshot !== undefined) {
    yield { sql: SNAPSHOT, params: [type, id, sequence + events.length, version, snapshot] };
  }
  if (deleteThrough !== undefined) {
    yield {
      sql: `DELETE FROM corecast_events WHERE type = $1 AND id = $2 AND sequence <= $3
            AND position <= coalesce((SELECT min(o.position) FROM corecast_offsets o WHERE o.type = $1), position)`,
      params: [type, id, deleteThrough],
    };
  }
  for (const change of messages) yield* changeMessages(change, [type, id, change.lane], commit.time);
}

const IN_LANE = 'FROM corecast_messages WHERE type = $1 AND id = $2 AND lane = $3';

function* changeMessages(change: store.MessageChange, ownLane: string[], time: number): Generator<Statement> {
  if (change.kind === 'clear') {
    yield { sql: `DELETE ${IN_LANE}`, params: ownLane };
  } else if (change.kind === 'remove') {
    yield { sql: 'DELETE FROM corecast_messages WHERE number = $1', params: [change.number] };
    yield {
      sql: `UPDATE corecast_messages SET due = $4 WHERE due IS NULL AND number = (SELECT min(number) ${IN_LANE})`,
      params: [...ownLane, time],
    };
  } else {
    const { to, lane, message } = change;
    const [id, fullId] = idColumns(to.id);
    yield {
      sql: `INSERT INTO corecast_messages (type, id, lane, full_id, method, data, due) VALUES ($1, $2, $3, $4, $5, $6,
            CASE WHEN EXISTS (SELECT 1 ${IN_LANE}) THEN NULL ELSE CAST($7 AS BIGINT) END)`,
      params: [to.type, id, lane, fullId, message.method, message.data, message.due],
    };
  }
}

/** A number where that is exact. */
export function narrow(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}
