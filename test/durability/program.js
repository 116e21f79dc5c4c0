/** The process under test. Its argument is `corecast.persistence` as JSON, and it serves its parent's calls. */
import { copyFileSync } from 'node:fs';
import { ActorSystem } from 'corecast';
import { caughtUp, openJournal, query } from 'corecast/persistence';
import { Account, Auditor, Ledger } from './actors.js';
import { AUDITORS } from './commands.js';

const logger = Object.fromEntries(
  ['trace', 'debug', 'info', 'warn', 'error', 'fatal'].map((level, rank) => [
    level,
    (_, log) => rank >= 3 && process.send({ log }),
  ]),
);
const system = await ActorSystem.start({
  config: { corecast: { cores: 1, persistence: JSON.parse(process.argv[2]) } },
  logger,
});

const calls = {
  ping() {},
  open: () => openJournal(system, { types: [Account, Auditor] }),
  project: async () => void (await system.ready(system.spawn(Ledger))),
  book: (id, command) => system.entity(Account, id).ask.book(command),
  events: (id) => system.entity(AUDITORS.includes(id) ? Auditor : Account, id).ask.events(),
  caughtUp: () => caughtUp(system, Ledger),
  query: (sql) => query(system, sql),
  copyFiles(path) {
    for (const suffix of ['', '-wal', '-shm']) copyFileSync(path + suffix, `${path}.copy${suffix}`);
  },
  async backUp(path, to) {
    const { default: Database } = await import('better-sqlite3');
    const database = new Database(path, { readonly: true });
    database.prepare('VACUUM INTO ?').run(to);
    database.close();
  },
  terminate: async () => void (await system.terminate()),
};

function describe(error) {
  return error instanceof Error
    ? { code: error.code, message: error.message, cause: describe(error.cause) }
    : undefined;
}

process.on('disconnect', () => process.exit());
process.on('message', async ({ number, name, args }) => {
  try {
    process.send({ number, value: await calls[name](...args) });
  } catch (error) {
    process.send({ number, error: describe(error) });
  }
});
