import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, it, onTestFinished } from 'vitest';
import { Client } from '../../durability/fixtures/client.js';
import {
  expectRecovery,
  expectRefusal,
  expectToSurviveFault,
  testSharedFaults,
} from '../../durability/fixtures/faults.js';
import { Service } from '../../durability/fixtures/service.js';
import { startPostgres } from '../postgres.js';

let server;
beforeAll(async () => {
  server = await startPostgres();
});
afterEach(() => server.start());
afterAll(() => server?.dispose());

async function createDatabase() {
  const url = await server.createDatabase();
  let connection;
  return {
    settings: { journal: 'postgres', postgres: { url } },
    label: `The PostgreSQL database ${url.split('@')[1]}`,
    /** Runs SQL on the test's own connection. */
    async run(sql) {
      if (connection === undefined) {
        connection = new pg.Client(url);
        await connection.connect();
        onTestFinished(() => connection.end());
      }
      await connection.query(sql);
    },
  };
}

describe('PostgreSQL', () => {
  testSharedFaults(createDatabase);

  // No disk is filled, since that takes privileges. A trigger has the server raise the error that a full one gives.
  it.each([
    { when: 'an insert', timing: 'IMMEDIATE' },
    { when: 'the commit', timing: 'DEFERRED' },
  ])('survives a report of a full disk at $when', async ({ timing }) => {
    const database = await createDatabase();
    await expectToSurviveFault(database, {
      begin: () =>
        database.run(`
          CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
          CREATE CONSTRAINT TRIGGER no_space AFTER INSERT ON corecast_events INITIALLY ${timing}
            FOR EACH ROW EXECUTE FUNCTION no_space()`),
      end: () => database.run('DROP TRIGGER no_space ON corecast_events'),
      errorText: 'No space left on device',
    });
  });

  it('survives a lock that another connection holds', async () => {
    const database = await createDatabase();
    database.settings.timeout = '2s';
    await expectToSurviveFault(database, {
      begin: () => database.run('BEGIN; LOCK TABLE corecast_events IN EXCLUSIVE MODE'),
      end: () => database.run('ROLLBACK'),
      errorText: 'timeout',
    });
  });

  describe.each(['fast', 'immediate'])('stopped in %s mode', (mode) => {
    it('refuses commands while the server is down', async () => {
      await expectToSurviveFault(await createDatabase(), {
        begin: () => server.stop(mode),
        end: () => server.start(),
        errorText: 'ECONNREFUSED',
      });
    });

    it('loses nothing over restarts under load', async () => {
      const [{ settings }, client] = [await createDatabase(), new Client()];
      const service = await Service.start(settings);
      const stopLoad = client.startLoad(service);
      for (let restarts = 0; restarts < 3; restarts++) {
        await client.waitForAcks(40);
        await Promise.all([client.waitForFailures(1), server.restart(mode)]);
      }
      await client.waitForAcks(40);
      await stopLoad();
      for (const error of client.errors) await expectRefusal(Promise.reject(error), 'STORE_FAILED', 'PostgreSQL');
      await expectRecovery(service, client, settings);
    });
  });

  it('waits for a server that is down at the start', async () => {
    const [{ settings, label }, client] = [await createDatabase(), new Client()];
    await server.stop();
    const service = new Service(settings);
    await expectRefusal(service.call('open'), 'STORE_FAILED', label, 'ECONNREFUSED');
    await expectRefusal(service.call('project'), 'STORE_FAILED', label, 'ECONNREFUSED');
    await expectRefusal(client.book(service), 'STORE_FAILED', label, 'ECONNREFUSED');
    await server.start();
    await service.call('project');
    await expectRecovery(service, client, settings);
  });
});
