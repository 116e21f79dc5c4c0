import { Actor } from '@corecast/core';
import { CellContext, SERVICE } from '@corecast/core/seams';
import { JOURNAL_MODULE } from '../journal-module.js';
import { querySqliteFile } from '../store/open-store.js';
import { sqliteLabel } from '../store/sqlite-statements.js';
import type { Statement } from '../store/store.js';
import { asPersistenceError } from './gateway.js';
import { Journal } from './journal.js';

/** Short queries share one wait for the journal, which may be in a commit. The log cannot grow much in this time. A guess. */
const PREPARE_EVERY_MS = 20;

/** Runs a program's queries on a SQLite file. They block their thread, and on the journal's they would hold up commits. */
export class QueryRunner extends Actor {
  static module = JOURNAL_MODULE;
  static typeName = 'journal-queries';
  static [SERVICE] = 'default-blocking-io-dispatcher';

  #preparedAt = -Infinity;

  async query(path: string, statement: Statement): Promise<unknown[]> {
    const { clock, settings } = CellContext.backstage(this.ctx);
    if (clock.now() >= this.#preparedAt + PREPARE_EVERY_MS) {
      await this.ctx.entity(Journal, '').ask.prepareForQuery();
      this.#preparedAt = clock.now();
    }
    return querySqliteFile(path, settings.persistence.timeoutMs, statement).catch((cause) => {
      throw asPersistenceError(sqliteLabel(path), cause);
    });
  }
}
