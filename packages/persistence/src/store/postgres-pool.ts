import type pg from 'pg';
import { narrow } from './sql-store.js';
import type { SqlValue } from './store.js';

const INT8 = 20;

/** A pooler such as PgBouncer gives its client a made-up process id. Behind one, this sets nothing and gives no row. */
const SET_IF_DIRECT = "SELECT set_config('statement_timeout', $1, false) WHERE pg_backend_pid() = $2";

/**
 * Connections on which every statement has a timeout. A pooler refuses timeouts as startup parameters, and would pass a
 * session's settings on to its other clients. So each transaction sets its own.
 */
export class PostgresPool {
  readonly #pool: pg.Pool;
  readonly #timeoutMs: number;
  /** Whether a client has its session to itself. Then a read needs no transaction, which saves two round trips. */
  readonly #direct = new WeakMap<pg.PoolClient, boolean>();

  constructor(driver: typeof pg, url: string, timeoutMs: number, max: number) {
    this.#timeoutMs = timeoutMs;
    this.#pool = new driver.Pool({
      connectionString: url,
      max,
      connectionTimeoutMillis: timeoutMs,
      // For a server that has gone silent, after the server's own timeout has had its chance.
      query_timeout: 2 * timeoutMs,
      types: {
        getTypeParser: (oid: number) =>
          oid === INT8 ? (text: string) => narrow(BigInt(text)) : driver.types.getTypeParser(oid),
      } as pg.CustomTypesConfig,
    });
    // A connection that breaks while it is unused is just dropped, and one in use fails its next statement.
    const ignore = (): void => {};
    this.#pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  }

  rows<Row>(sql: string, params: readonly (SqlValue | SqlValue[])[]): Promise<Row[]> {
    return this.#use(async (client) => {
      const read = async (): Promise<Row[]> => (await client.query(sql, [...params])).rows;
      return (await this.#isDirect(client)) ? read() : this.#transact(client, 'READ ONLY', '', read);
    });
  }

  /**
   * Commits unless the work gives false.
   * @param mode as it follows BEGIN
   * @param first statements that are sent along with that. The work is given the result of the last
   */
  transact<T>(mode: string, first: string, work: Work<T>): Promise<T> {
    return this.#use((client) => this.#transact(client, mode, first, work));
  }

  end(): Promise<void> {
    return this.#pool.end();
  }

  async #transact<T>(client: pg.PoolClient, mode: string, first: string, work: Work<T>): Promise<T> {
    const ms = this.#timeoutMs;
    // Without the second, a paused process would keep the writers' lock.
    const timeouts = `SET LOCAL statement_timeout = ${ms}; SET LOCAL idle_in_transaction_session_timeout = ${ms}`;
    const results = [await client.query(`BEGIN ${mode}; ${timeouts}; ${first}`)].flat();
    const result = await work(client, results.at(-1)!);
    await client.query(result === false ? 'ROLLBACK' : 'COMMIT');
    return result;
  }

  async #isDirect(client: pg.PoolClient): Promise<boolean> {
    if (!this.#direct.has(client)) {
      const { rowCount } = await client.query(SET_IF_DIRECT, [this.#timeoutMs, Reflect.get(client, 'processID')]);
      this.#direct.set(client, rowCount === 1);
    }
    return this.#direct.get(client)!;
  }

  async #use<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, in whatever state it is.
      client.release(true);
      throw error;
    }
  }
}

export type Work<T> = (client: pg.PoolClient, begun: pg.QueryResult) => Promise<T>;
