import { Actor } from '@corecast/core';
import { CellContext, SERVICE } from '@corecast/core/seams';
import { JOURNAL_MODULE } from '../journal-module.js';
import { querySqliteFile } from '../store/open-store.js';
import { sqliteLabel } from '../store/sqlite-statements.js';
import type { Statement } from '../store/store.js';
import { asPersistenceError } from './gateway.js';
import { Journal } from './journal.js';

/** Runs a program's queries on a SQLite file. They block their thread, and on the journal's they would hold up commits. */
export class QueryRunner extends Actor {
  static module = JOURNAL_MODULE;
  static typeName = 'journal-queries';
  static [SERVICE] = 'default-blocking-io-dispatcher';

  async query(path: string, statement: Statement): Promise<unknown[]> {
    await this.ctx.entity(Journal, '').ask.prepareForQuery();
    const { timeoutMs } = CellContext.backstage(this.ctx).settings.persistence;
    return querySqliteFile(path, timeoutMs, statement).catch((cause) => {
      throw asPersistenceError(sqliteLabel(path), cause);
    });
  }
}
