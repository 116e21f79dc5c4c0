/** What the store needs of a SQLite driver. Each driver must give a statement the same meaning. */
import type { SqlValue } from './store.js';

export interface SqliteDriver {
  readonly name: string;
  connect(path: string, options: ConnectOptions): SqliteConnection;
}

export interface ConnectOptions {
  /** How long to wait for a lock. */
  readonly timeoutMs: number;
  /** Only `create` makes a file that is missing. */
  readonly mode: 'create' | 'write' | 'read';
}

/** An error from SQLite has the name of its result code as its `code`. An error in the use of a statement has none. */
export interface SqliteConnection {
  readonly inTransaction: boolean;
  exec(sql: string): void;
  /** Refuses a text that holds more than one statement. */
  prepare(sql: string): SqliteStatement;
  /** May be called more than once. */
  close(): void;
}

/** The values of `$1`, `$2` and so on. A statement may leave some unused, and throws if one that it uses is missing. */
export type NumberedParams = Readonly<Record<number, SqlValue>>;

export interface SqliteStatement {
  readonly returnsRows: boolean;
  /** Returns the number of changed rows. */
  run(params: NumberedParams): number;
  /** Like `run`, for a statement whose parameters are all `?`. It is faster. */
  runPositional(...values: SqlValue[]): number;
  all<Row>(params: NumberedParams): Row[];
  iterate<Row>(params: NumberedParams): Iterable<Row>;
  /** Makes the rows hold each integer as a bigint. */
  readBigInts(): void;
}
