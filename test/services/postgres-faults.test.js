import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, it, onTestFinished } from 'vitest';
import { Client } from '../durability/client.js';
import { expectRecovery, expectRefusal, outlastsFault, testSharedFaults } from '../durability/faults.js';
import { Service } from '../durability/service.js';
import { startPostgres } from './postgres.js';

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
    /** On a connection of the test's own. */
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
  ])('outlasts a report of a full disk at $when', async ({ timing }) => {
    const database = await createDatabase();
    await outlastsFault(database, {
      begin: () =>
        database.run(`
          CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
          CREATE CONSTRAINT TRIGGER no_space AFTER INSERT ON corecast_events INITIALLY ${timing}
            FOR EACH ROW EXECUTE FUNCTION no_space()`),
      end: () => database.run('DROP TRIGGER no_space ON corecast_events'),
      says: 'No space left on device',
    });
  });

  it('outlasts a lock that another connection holds', async () => {
    const database = await createDatabase();
    database.settings.timeout = '2s';
    await outlastsFault(database, {
      begin: () => database.run('BEGIN; LOCK TABLE corecast_events IN EXCLUSIVE MODE'),
      end: () => database.run('ROLLBACK'),
      says: 'timeout',
    });
  });

  describe.each(['fast', 'immediate'])('stopped in %s mode', (mode) => {
    it('refuses commands while the server is down', async () => {
      await outlastsFault(await createDatabase(), {
        begin: () => server.stop(mode),
        end: () => server.start(),
        says: 'ECONNREFUSED',
      });
    });

    it('loses nothing over restarts under load', async () => {
      const [{ settings }, client] = [await createDatabase(), new Client()];
      const service = await Service.start(settings);
      const unload = client.load(service);
      for (let restarts = 0; restarts < 3; restarts++) {
        await client.acknowledges(40);
        await Promise.all([client.fails(1), server.restart(mode)]);
      }
      await client.acknowledges(40);
      await unload();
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
