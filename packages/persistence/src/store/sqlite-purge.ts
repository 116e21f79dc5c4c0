/**
 * Removes the bytes of erased data from SQLite's files. A deleted row can survive in three places:
 *
 * - Where it was stored. `secure_delete` overwrites that with zeros.
 * - In the unused part of a page from which SQLite once moved it, and in pages that were freed without `secure_delete`.
 *   Only VACUUM reaches those. It rewrites the whole file while commits wait, so a config may limit it to small files.
 * - In the write-ahead log, until a checkpoint has copied the log to the file and truncated it.
 *
 * None of this can be part of the erasing transaction. So that transaction stores a random token, which a purge deletes
 * when it is done. After a crash the next process finds the token and purges. An erase that commits during a purge
 * replaces the token, and so gets a purge of its own.
 */
import { randomUUID } from 'node:crypto';
import { FROM_TOKEN, READ_TOKEN, tokenParams, UPSERT_SNAPSHOT } from './sql-store.js';
import type { SqliteConnection } from './sqlite-driver.js';
import { codeOf, firstValue, numberedParams } from './sqlite-statements.js';
import type { Statement, Warn } from './store.js';

const PURGE_TOKEN = 'purge';
/** Commits wait while a checkpoint waits for readers, so a purge rather gives up and is tried again. */
const READER_WAIT_MS = 20;
const READ_SIZE = 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size';

export function markForPurge(): Statement {
  return { sql: UPSERT_SNAPSHOT, params: tokenParams(PURGE_TOKEN, randomUUID()) };
}

export class SqlitePurge {
  readonly #label: string;
  readonly #vacuumUpToBytes: number;
  readonly #timeoutMs: number;
  readonly #warn: Warn;
  /** The token for which the file has been rewritten, so that a purge that waits for readers does that only once. */
  #vacuumedFor: string | undefined;
  #hasWarned = false;

  constructor(label: string, vacuumUpToBytes: number, timeoutMs: number, warn: Warn) {
    this.#label = label;
    this.#vacuumUpToBytes = vacuumUpToBytes;
    this.#timeoutMs = timeoutMs;
    this.#warn = warn;
  }

  /** Returns false if another connection keeps the log from being emptied. */
  run(database: SqliteConnection): boolean {
    const token = firstValue<string>(database.prepare(READ_TOKEN), PURGE_TOKEN);
    if (token === undefined) return true;
    // Emptying the log first keeps each erase from adding a copy of the file to a log that a reader holds.
    if (!this.#truncateLogUnlessBusy(database)) return false;
    if (token !== this.#vacuumedFor) {
      this.#vacuumIfSmall(database);
      this.#vacuumedFor = token;
      if (!this.#truncateLogUnlessBusy(database)) return false;
    }
    database.prepare(`DELETE ${FROM_TOKEN} AND data = $2`).run(numberedParams([PURGE_TOKEN, token]));
    return true;
  }

  #vacuumIfSmall(database: SqliteConnection): void {
    if (firstValue<number>(database.prepare(READ_SIZE))! <= this.#vacuumUpToBytes) {
      this.#vacuum(database);
    } else {
      this.#warnOnce(
        `${this.#label} is larger than sqlite.vacuum-up-to, so an erase overwrites its rows without rewriting the file. ` +
          'Fragments of them can remain until you run `corecast vacuum`',
      );
    }
  }

  /** After a restart no erase waits for the purge, and so none would report its failure. */
  #vacuum(database: SqliteConnection): void {
    try {
      database.exec('VACUUM');
    } catch (error) {
      if (codeOf(error) === 'SQLITE_FULL')
        this.#warnOnce(
          `${this.#label} may hold fragments of erased data until its disk and the temporary directory have room for a copy`,
        );
      throw error;
    }
  }

  #warnOnce(message: string): void {
    if (!this.#hasWarned) this.#warn(message);
    this.#hasWarned = true;
  }

  #truncateLogUnlessBusy(database: SqliteConnection): boolean {
    database.exec(`PRAGMA busy_timeout = ${Math.min(READER_WAIT_MS, this.#timeoutMs)}`);
    try {
      return truncateLog(database);
    } finally {
      database.exec(`PRAGMA busy_timeout = ${this.#timeoutMs}`);
    }
  }
}

/** Rewrites the file. Returns false if another connection keeps the log from being emptied. */
export function vacuum(database: SqliteConnection): boolean {
  database.exec('VACUUM');
  return truncateLog(database);
}

function truncateLog(database: SqliteConnection): boolean {
  const busy = firstValue(database.prepare('PRAGMA wal_checkpoint(TRUNCATE)'));
  return busy === 0;
}
