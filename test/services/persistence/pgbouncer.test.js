/** The PostgreSQL store behind PgBouncer, where each transaction may get another session. */
import { afterAll, beforeAll, it } from 'vitest';
import { testStore } from '../../../packages/persistence/test/fixtures/store-conformance.js';
import { openTestStore } from '../../../packages/persistence/test/fixtures/store-helpers.js';
import { Client } from '../../durability/fixtures/client.js';
import { expectRecovery } from '../../durability/fixtures/faults.js';
import { Service } from '../../durability/fixtures/service.js';
import { startPgBouncer } from '../pgbouncer.js';
import { startPostgres } from '../postgres.js';
import { testTimeouts } from './fixtures/postgres-timeouts.js';

let server;
let bouncer;
beforeAll(async () => {
  server = await startPostgres();
  bouncer = await startPgBouncer(await server.createDatabase(), 4);
});
afterAll(async () => {
  await bouncer?.dispose();
  await server?.dispose();
});

const newLocation = async () => ({ kind: 'postgres', url: bouncer.urlOf(await server.createDatabase()) });

testStore(async () => openTestStore(await newLocation()));
testTimeouts(newLocation);

it('events, reminders, deliveries and a projection all take effect once under load', async () => {
  const [settings, client] = [{ journal: 'postgres', postgres: { url: (await newLocation()).url } }, new Client()];
  const service = await Service.start(settings);
  const stopLoad = client.startLoad(service);
  await client.waitForAcks(100);
  await stopLoad();
  await expectRecovery(service, client, settings);
});
