import type pg from 'pg';
import { narrowInteger } from './sql-store.js';
import type { SqlValue } from './store.js';

const INT8 = 20;

/**
 * A pooler such as PgBouncer gives its client a fake process id. Behind a pooler this sets nothing and returns no row.
 */
const SET_TIMEOUT_IF_DIRECT = "SELECT set_config('statement_timeout', $1, false) WHERE pg_backend_pid() = $2";

/**
 * A connection pool in which every statement has a timeout. A pooler refuses timeouts as startup parameters, and would
 * leak session settings to its other clients, so each transaction sets its own.
 */
export class PostgresPool {
  readonly #pool: pg.Pool;
  readonly #timeoutMs: number;
  /**
   * Whether a client is connected without a pooler. Its reads then need no transaction, which saves two round trips.
   */
  readonly #direct = new WeakMap<pg.PoolClient, boolean>();

  constructor(driver: typeof pg, url: string, timeoutMs: number, max: number) {
    this.#timeoutMs = timeoutMs;
    this.#pool = new driver.Pool({
      connectionString: url,
      max,
      connectionTimeoutMillis: timeoutMs,
      // Catches a server that stops responding. It is longer than the server's own timeout, so that one fires first.
      query_timeout: 2 * timeoutMs,
      types: {
        getTypeParser: (oid: number) =>
          oid === INT8 ? (text: string) => narrowInteger(BigInt(text)) : driver.types.getTypeParser(oid),
      } as pg.CustomTypesConfig,
    });
    // The pool drops an idle connection that breaks, and a connection in use fails its next statement.
    const ignore = (): void => {};
    this.#pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  }

  rows<Row>(sql: string, params: readonly (SqlValue | SqlValue[])[]): Promise<Row[]> {
    return this.#withClient(async (client) => {
      const read = async (): Promise<Row[]> => (await client.query(sql, [...params])).rows;
      return (await this.#isDirect(client)) ? read() : this.#transact(client, 'READ ONLY', '', read);
    });
  }

  /**
   * Runs `body` in a transaction, and commits unless it returns false.
   * @param mode the transaction mode that follows BEGIN
   * @param preamble statements to send in the same round trip as BEGIN. `body` gets the result of the last one
   */
  transact<T>(mode: string, preamble: string, body: TransactionBody<T>): Promise<T> {
    return this.#withClient((client) => this.#transact(client, mode, preamble, body));
  }

  end(): Promise<void> {
    return this.#pool.end();
  }

  async #transact<T>(client: pg.PoolClient, mode: string, preamble: string, body: TransactionBody<T>): Promise<T> {
    const ms = this.#timeoutMs;
    // Without the idle timeout, a paused process would keep the write lock.
    const timeouts = `SET LOCAL statement_timeout = ${ms}; SET LOCAL idle_in_transaction_session_timeout = ${ms}`;
    const results = [await client.query(`BEGIN ${mode}; ${timeouts}; ${preamble}`)].flat();
    const result = await body(client, results.at(-1)!);
    await client.query(result === false ? 'ROLLBACK' : 'COMMIT');
    return result;
  }

  async #isDirect(client: pg.PoolClient): Promise<boolean> {
    if (!this.#direct.has(client)) {
      const { rowCount } = await client.query(SET_TIMEOUT_IF_DIRECT, [
        this.#timeoutMs,
        Reflect.get(client, 'processID'),
      ]);
      this.#direct.set(client, rowCount === 1);
    }
    return this.#direct.get(client)!;
  }

  async #withClient<T>(body: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    try {
      const result = await body(client);
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls the transaction back, whatever state the connection is in.
      client.release(true);
      throw error;
    }
  }
}

export type TransactionBody<T> = (client: pg.PoolClient, preambleResult: pg.QueryResult) => Promise<T>;
