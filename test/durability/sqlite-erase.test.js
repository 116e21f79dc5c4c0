import { expect, it } from 'vitest';
import { connect } from '../../packages/persistence/test/fixtures/sqlite-drivers.js';
import { textInFiles } from '../../packages/persistence/test/fixtures/store-helpers.js';
import { runProgram } from '../fixtures/system.js';
import { eventsOf } from './fixtures/commands.js';
import { Service } from './fixtures/service.js';
import { sqliteDatabase } from './fixtures/sqlite-database.js';

const [SECRET, PUBLIC] = [1001, 1002];
const POLL = { timeout: 50_000, interval: 100 };

/** The connections are read-only, since one that can write would empty the log when it closes. */
async function eraseAndKillBeforePurge({ path, settings }, id) {
  const [reader, observer] = [connect({ path }, 'read'), connect({ path }, 'read')];
  try {
    // No purge can finish while this transaction is open.
    reader.exec('BEGIN; SELECT * FROM corecast_events');
    const { child, ended } = runProgram('durability/fixtures/erase-program.js', JSON.stringify(settings), id);
    const erased = observer.prepare('SELECT id FROM corecast_streams WHERE erased_at IS NOT NULL');
    await expect.poll(() => erased.all({}), POLL).toEqual([{ id }]);
    child.kill('SIGKILL');
    expect(await ended).toMatchObject({ signal: 'SIGKILL' });
  } finally {
    reader.close();
    observer.close();
  }
}

it('SQLite purges erased data after a kill between the erase and its purge', async () => {
  const database = sqliteDatabase();
  const inFiles = () => {
    const text = textInFiles(database.path);
    return [...eventsOf(SECRET), ...eventsOf(PUBLIC)].filter((event) => text.includes(event));
  };
  const first = new Service(database.settings);
  await first.call('open');
  await first.call('book', 'erased', SECRET);
  await first.call('book', 'kept', PUBLIC);
  await first.stop();

  await eraseAndKillBeforePurge(database, 'erased');
  expect(inFiles()).toEqual([...eventsOf(SECRET), ...eventsOf(PUBLIC)]);

  const restarted = new Service(database.settings);
  expect(await restarted.call('events', 'erased')).toEqual([]);
  // The service is still running, so it is not the closing of the database that empties the log.
  await expect.poll(inFiles, POLL).toEqual(eventsOf(PUBLIC));
  expect(await restarted.call('events', 'kept')).toEqual(eventsOf(PUBLIC));
});
