/** Members must share their store. */
import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join as joinPath } from 'node:path';
import { Cluster } from 'corecast/cluster';
import { openJournal, query } from 'corecast/persistence';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { listen, rejectionOf } from '../../fixtures/system.js';
import { startPostgres } from '../postgres.js';
import { clusterStatsOf, hostsSeenBy, IDS, LONG_WAIT } from './fixtures/assertions.js';
import { cuttableProxy, newCluster, sharedNats } from './fixtures/cluster.js';
import { EventLog, Sharded } from './fixtures/entities.js';

const nats = sharedNats();
const folder = mkdtempSync(joinPath(tmpdir(), 'corecast-stores-'));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;
const newFile = () => joinPath(folder, `${++files}.db`);
const sqlite = (path = newFile()) => `corecast.persistence.sqlite.path = ${JSON.stringify(path)}`;
const OTHER_STORE = expect.stringMatching(/its store, .* is not the one that \w uses/);
const REFUSED = { code: 'CLUSTER_JOIN', message: OTHER_STORE };

const namesIn = ({ cluster }) => cluster.members.map(({ name }) => name);
const writeEventLogs = ({ system }) => Promise.all(IDS.map((id) => system.entity(EventLog, id).ask.write(id)));

async function expectEventLogsIntact({ system }) {
  const eventLogs = await Promise.all(IDS.map((id) => system.entity(EventLog, id).ask.entries()));
  expect(eventLogs).toEqual(IDS.map((id) => [id]));
}

test('a member with its own file is refused before it is given any entity', async () => {
  const join = newCluster(nats, { types: [EventLog] });
  const a = await join('a', { config: sqlite() });
  const joined = listen(a.system, 'memberJoined');
  await writeEventLogs(a);
  const file = newFile();
  const error = await rejectionOf(join('b', { config: sqlite(file) }));
  expect(error).toMatchObject(REFUSED);
  expect(error.message).toContain(file);
  expect(joined.items).toEqual([]);
  await expectEventLogsIntact(a);
});

test('members with one file share their entities, also once the first has gone', async () => {
  const join = newCluster(nats, { types: [EventLog] }, sqlite());
  const a = await join('a');
  await writeEventLogs(a);
  const [b, c] = await Promise.all([join('b'), join('c')]);
  await a.system.terminate();
  expect(await hostsSeenBy(b, EventLog)).toEqual(['b', 'c']);
  await expectEventLogsIntact(c);
  expect(await rejectionOf(join('d', { config: sqlite() }))).toMatchObject(REFUSED);
});

test("a copy of the cluster's file is another store", async () => {
  const join = newCluster(nats, { types: [EventLog] });
  const [file, copy] = [newFile(), newFile()];
  const [a, b] = [await join('a', { config: sqlite(file) }), await join('b', { config: sqlite(file) })];
  await writeEventLogs(a);
  await Promise.all([a, b].map(({ system }) => system.terminate()));
  copyFileSync(file, copy);
  const again = await join('a', { config: sqlite(file) });
  expect(await rejectionOf(join('b', { config: sqlite(copy) }))).toMatchObject(REFUSED);
  await expectEventLogsIntact(again);
});

test('of members with two stores that join at once, those of one store get in', async () => {
  const join = newCluster(nats, { types: [EventLog] });
  const [one, other] = [sqlite(), sqlite()];
  const stores = { a: one, b: other, c: one, d: other };
  const started = await Promise.all(Object.entries(stores).map((member) => join.start(...member)));
  const outcomes = await Promise.allSettled(started.map(({ system }) => Cluster.join(system, { types: [EventLog] })));
  expect(outcomes.flatMap(({ value }) => value?.member ?? []).join()).toMatch(/^(a,c|b,d)$/);
  expect(outcomes.flatMap(({ reason }) => reason ?? [])).toMatchObject([REFUSED, REFUSED]);
});

test.each(['before', 'during'])('a member that opens another store %s its join is refused', async (when) => {
  const join = newCluster(nats, { types: [EventLog] });
  await join('a', { config: sqlite() });
  const { system } = await join.start('b', sqlite());
  if (when === 'before') await openJournal(system);
  const joining = rejectionOf(Cluster.join(system));
  await Promise.allSettled([openJournal(system)]);
  expect(await joining).toMatchObject(REFUSED);
});

test('a member that opens another store after its join cannot use it, and leaves in good order', async () => {
  const join = newCluster(nats, { types: [Sharded] });
  const [a, b] = [await join('a', { config: sqlite() }), await join('b', { config: sqlite() })];
  const left = listen(a.system, 'memberLeft');
  await openJournal(a.system);
  expect(await rejectionOf(openJournal(b.system))).toMatchObject({ code: 'STORE_FAILED', message: OTHER_STORE });
  expect(await left.find()).toMatchObject({ name: 'b' });
  await vi.waitFor(async () => expect(await clusterStatsOf(b)).toMatchObject({ state: 'left' }), LONG_WAIT);
  expect(await rejectionOf(query(b.system, 'SELECT 1'))).toMatchObject({ message: OTHER_STORE });
  expect(b.logs.items).toContainEqual(expect.objectContaining({ level: 'error', message: OTHER_STORE }));
  expect(await hostsSeenBy(a)).toEqual(['a']);
});

test('of members that open their stores at once after their joins, those of one store stay', async () => {
  const join = newCluster(nats, { types: [Sharded] });
  const [one, other] = [sqlite(), sqlite()];
  const members = [];
  for (const [name, config] of Object.entries({ a: one, b: other, c: one, d: other })) {
    members.push(await join(name, { config }));
  }
  const outcomes = await Promise.allSettled(members.map(({ system }) => openJournal(system)));
  const staying = members.filter((_, index) => outcomes[index].status === 'fulfilled');
  const names = staying.map(({ cluster }) => cluster.member);
  expect(names.join()).toMatch(/^(a,c|b,d)$/);
  await vi.waitFor(() => expect(namesIn(staying[0])).toEqual(names), LONG_WAIT);
});

test('members that store nothing open no store, also beside one that does', async () => {
  const join = newCluster(nats, { types: [Sharded] });
  const [first, second] = [newFile(), newFile()];
  const a = await join('a', { config: sqlite(first) });
  await join('b', { config: sqlite(), types: [EventLog] });
  const c = await join('c', { config: sqlite(second) });
  await writeEventLogs(a);
  await expectEventLogsIntact(c);
  expect([first, second].filter(existsSync)).toEqual([]);
});

test('a member that was removed stays out of a cluster that has another store by then', async () => {
  const way = await cuttableProxy(nats);
  const join = newCluster(nats, { types: [EventLog] }, 'corecast.cluster.lease = 2s');
  const a = await join('a', { config: `${sqlite()}\n${way.config}` });
  way.cut();
  const b = await join('b', { config: sqlite() });
  way.restore();
  await a.logs.find(({ message }) => OTHER_STORE.asymmetricMatch(message));
  expect(namesIn(b)).toEqual(['b']);
});

test('a member whose store cannot be opened is told why it stays out', async () => {
  const join = newCluster(nats, { types: [EventLog] });
  await join('a', { config: sqlite() });
  const config = `${sqlite(folder)}\ncorecast.cluster.join-timeout = 4s`;
  expect(await rejectionOf(join('b', { config }))).toMatchObject({
    code: 'CLUSTER_JOIN',
    message: expect.stringContaining(folder),
  });
});

test('another database of the same PostgreSQL server is another store', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.dispose());
  const database = async () =>
    `corecast.persistence { journal = postgres, postgres.url = "${await postgres.createDatabase()}" }`;
  const join = newCluster(nats, { types: [EventLog] }, await database());
  const [a] = [await join('a'), await join('b')];
  expect(await rejectionOf(join('c', { config: await database() }))).toMatchObject(REFUSED);
  expect(namesIn(a)).toEqual(['a', 'b']);
});

test.each([
  ['that uses the store', 'b'],
  ['of the same name', 'a'],
])('a member outwaits a dead one %s, also if the lease is longer than join-timeout', async (_, name) => {
  const way = await cuttableProxy(nats);
  const join = newCluster(nats, { types: [EventLog] }, `${sqlite()}\ncorecast.cluster.lease = 5s`);
  await writeEventLogs(await join('a', { config: way.config }));
  way.cut();
  const next = await join(name, { config: 'corecast.cluster.join-timeout = 4s' });
  expect(namesIn(next)).toEqual([name]);
  await expectEventLogsIntact(next);
});

test('a first use of the store outwaits a dead member, also if the lease is longer than join-timeout', async () => {
  const way = await cuttableProxy(nats);
  const join = newCluster(nats, { types: [Sharded] }, `${sqlite()}\ncorecast.cluster.lease = 8s`);
  await openJournal((await join('a', { config: way.config })).system);
  const b = await join('b', { config: 'corecast.cluster.join-timeout = 4s' });
  way.cut();
  await openJournal(b.system);
  expect(namesIn(b)).toEqual(['b']);
});
