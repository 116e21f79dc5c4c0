/** The PostgreSQL store behind PgBouncer, where each transaction may get another session. */
import { afterAll, beforeAll, it } from 'vitest';
import { testStore } from '../../packages/persistence/test/store-conformance.js';
import { open } from '../../packages/persistence/test/store-fixture.js';
import { Client } from '../durability/client.js';
import { expectRecovery } from '../durability/faults.js';
import { Service } from '../durability/service.js';
import { startPgBouncer } from './pgbouncer.js';
import { startPostgres } from './postgres.js';
import { testTimeouts } from './postgres-timeouts.js';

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

const newPlace = async () => ({ kind: 'postgres', url: bouncer.urlOf(await server.createDatabase()) });

testStore(async () => open(await newPlace()));
testTimeouts(newPlace);

it('events, reminders, deliveries and a projection all take effect once under load', async () => {
  const [settings, client] = [{ journal: 'postgres', postgres: { url: (await newPlace()).url } }, new Client()];
  const service = await Service.start(settings);
  const unload = client.load(service);
  await client.acknowledges(100);
  await unload();
  await expectRecovery(service, client, settings);
});
