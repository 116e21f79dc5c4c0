import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { connect } from '../../packages/persistence/test/fixtures/sqlite-drivers.js';
import { audit } from './fixtures/audit.js';
import { Client } from './fixtures/client.js';
import { expectRecovery, expectRefusal, expectToSurviveFault, testSharedFaults } from './fixtures/faults.js';
import { Service } from './fixtures/service.js';
import { sqliteDatabase } from './fixtures/sqlite-database.js';

const PAGE_BYTES = 4096;

/** Fills the database, and returns the file's bytes. */
async function fill({ settings, path }, client) {
  const service = await Service.start(settings);
  await client.bookEach(service);
  await audit(service, client);
  await service.stop();
  return readFileSync(path);
}

describe('SQLite', () => {
  testSharedFaults(sqliteDatabase);

  // Only Linux can change the limits of a running process.
  it.runIf(process.platform === 'linux')('survives a disk that takes no more', () => {
    const database = sqliteDatabase();
    const limit = ({ pid }, bytes) => execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]);
    return expectToSurviveFault(database, {
      // First one write is cut short, and then there is no room even for the smallest commit.
      async begin(service) {
        // At 1000 pages the log begins again from its start, and would never get to a higher limit.
        limit(service, Math.min(statSync(`${database.path}-wal`).size + 10.5 * PAGE_BYTES, 900 * PAGE_BYTES));
        await service.logged(/disk I\/O error/);
        limit(service, 0);
      },
      end: (service) => limit(service, 'unlimited'),
      errorText: 'disk I/O error',
    });
  });

  it('survives a lock that another connection holds', () => {
    const database = sqliteDatabase();
    database.settings.timeout = '20ms';
    return expectToSurviveFault(database, {
      begin: () => database.run('BEGIN IMMEDIATE'),
      end: () => database.run('ROLLBACK'),
      errorText: 'database is locked',
    });
  });

  describe('after the program has copied its own files', () => {
    async function copyAndReadElsewhere(service, path) {
      await service.call('copyFiles', path);
      // If this connection takes itself for the last one, it deletes the log.
      const database = connect({ path });
      database.exec('SELECT count(*) FROM corecast_events');
      database.close();
    }

    const followUps = {
      'it writes and crashes': async (service, client) => {
        await client.bookEach(service);
        await service.kill();
      },
      'another process writes and crashes, and then it stops': async (service, client, settings) => {
        const other = await Service.start(settings);
        await client.bookEach(other);
        await other.kill();
        await service.stop();
      },
    };
    it.each(Object.keys(followUps))('loses nothing that was acknowledged if %s', async (followUp) => {
      const [{ settings, path }, client] = [sqliteDatabase(), new Client()];
      const service = await Service.start({ ...settings, 'poll-interval': '1h' });
      await client.bookEach(service);
      await audit(service, client);
      await copyAndReadElsewhere(service, path);
      await followUps[followUp](service, client, settings);
      expect((await audit(await Service.start(settings), client)).size).toBe(client.acknowledged);
    });
  });

  it('can be backed up under load, as the manual says', async () => {
    const [{ settings, path }, backup, client] = [sqliteDatabase(), sqliteDatabase(), new Client()];
    const service = await Service.start(settings);
    const stopLoad = client.startLoad(service);
    await client.waitForAcks(40);
    const acknowledged = client.commands.map(({ length }) => length);
    await service.call('backUp', path, backup.path);
    await client.waitForAcks(40);
    await stopLoad();
    expect([client.errors, service.logs.items]).toEqual([[], []]);
    const commands = client.commands.map(({ account }, index) => ({ account, length: acknowledged[index] }));
    await audit(await Service.start(backup.settings), { commands });
  });

  it('waits for its folder to be made', async () => {
    const [{ settings, path, label }, client] = [sqliteDatabase('missing/test.db'), new Client()];
    const service = new Service(settings);
    await expectRefusal(service.call('open'), 'STORE_FAILED', label, 'directory does not exist');
    await expectRefusal(client.book(service), 'STORE_FAILED', label, 'directory does not exist');
    mkdirSync(dirname(path));
    await service.call('project');
    await expectRecovery(service, client, settings);
  });

  describe.each([
    { damage: 'a header of garbage', from: 0, to: 100, errorText: 'file is not a database' },
    // The first holds the schema and the second the format, so the file still opens.
    { damage: 'pages of garbage', from: 2 * PAGE_BYTES, to: undefined, errorText: 'malformed' },
  ])('with $damage', ({ from, to, errorText }) => {
    it.each([
      // The file is not truncated first, since an empty file counts as a new database.
      { how: 'written over it', restore: (path, bytes) => writeFileSync(path, bytes, { flag: 'r+' }) },
      {
        how: 'moved into its place',
        restore(path, bytes) {
          writeFileSync(`${path}.backup`, bytes);
          renameSync(`${path}.backup`, path);
        },
      },
    ])('leaves the file alone, and goes on once a backup is $how', async ({ restore }) => {
      const [database, client] = [sqliteDatabase(), new Client()];
      const { settings, path, label } = database;
      const backup = await fill(database, client);
      const damaged = Buffer.from(backup).fill('garbage', from, to);
      writeFileSync(path, damaged);

      const service = new Service(settings);
      await expectRefusal(service.call('open'), 'STORE_FAILED', label, errorText);
      await expectRefusal(client.book(service), 'STORE_FAILED', label, errorText);
      expect(readFileSync(path).equals(damaged)).toBe(true);
      restore(path, backup);
      await service.call('project');
      await expectRecovery(service, client, settings);
    });
  });
});
