import { Actor } from '@corecast/core';
import { CellContext, SERVICE, type SqliteSettings } from '@corecast/core/internal';
import { JOURNAL_MODULE } from '../journal-module.js';
import { querySqliteFile } from '../store/open-store.js';
import { sqliteLabel } from '../store/sqlite-statements.js';
import type { Statement } from '../store/store.js';
import { Journal } from './journal.js';
import { asPersistenceError } from './store-connection.js';

/**
 * Queries within this interval share one request to the journal, which may be busy with a commit. The write-ahead log
 * cannot grow much in this time.
 */
const PREPARE_EVERY_MS = 20;

/**
 * Runs a program's queries on a SQLite file. A query blocks its thread, so on the journal's thread it would delay
 * commits.
 */
export class QueryRunner extends Actor {
  static module = JOURNAL_MODULE;
  static typeName = 'journal-queries';
  static [SERVICE] = 'default-blocking-io-dispatcher';

  #preparedAt = -Infinity;

  async query(file: SqliteSettings, statement: Statement): Promise<unknown[]> {
    const { clock, settings } = CellContext.runtimeOf(this.ctx);
    if (clock.now() >= this.#preparedAt + PREPARE_EVERY_MS) {
      await this.ctx.entity(Journal, '').ask.prepareForQuery();
      this.#preparedAt = clock.now();
    }
    return querySqliteFile(file, settings.persistence.timeoutMs, statement).catch((cause) => {
      throw asPersistenceError(sqliteLabel(file.path), cause);
    });
  }
}
