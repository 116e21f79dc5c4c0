import { createRequire } from 'node:module';
import { isMissingModule } from '@corecast/core/internal';
import type Sqlite from 'better-sqlite3';
import type { SqliteConnection, SqliteDriver, SqliteStatement } from './sqlite-driver.js';

export async function loadBetterSqlite3(): Promise<SqliteDriver> {
  const Database = await importDriver();
  checkNodeVersion();
  return {
    name: 'better-sqlite3',
    connect: (path, { timeoutMs, mode }) =>
      connectionOf(
        new Database(path, { timeout: timeoutMs, readonly: mode === 'read', fileMustExist: mode !== 'create' }),
      ),
  };
}

/** A bundler accepts a missing package only if its import is in a `try`. */
async function importDriver(): Promise<typeof Sqlite> {
  try {
    return (await import('better-sqlite3')).default;
  } catch (cause) {
    throw isMissingModule(cause) ? new Error('it is not installed', { cause }) : cause;
  }
}

/** Must run before the first connection, which loads the addon. That of version 13 crashes Node 20. */
function checkNodeVersion(): void {
  if (Number.parseInt(process.versions.node, 10) >= 22) return;
  const { version } = createRequire(import.meta.url)('better-sqlite3/package.json');
  if (Number.parseInt(version, 10) >= 13) throw new Error(`its version ${version} needs Node 22 or later`);
}

function connectionOf(database: Sqlite.Database): SqliteConnection {
  return {
    get inTransaction() {
      return database.inTransaction;
    },
    exec: (sql) => void database.exec(sql),
    prepare: (sql) => statementOf(database.prepare(sql)),
    close: () => void database.close(),
  };
}

function statementOf(statement: Sqlite.Statement): SqliteStatement {
  return {
    returnsRows: statement.reader,
    run: (params) => statement.run(params).changes,
    runPositional: (...values) => statement.run(...values).changes,
    all: <Row>(params: object) => statement.all(params) as Row[],
    iterate: <Row>(params: object) => statement.iterate(params) as Iterable<Row>,
    readBigInts: () => void statement.safeIntegers(),
  };
}
