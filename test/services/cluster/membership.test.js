/** Members that come and go. */
import { Cluster, singleton } from 'corecast/cluster';
import { expect, test, vi } from 'vitest';
import { Collector, inbox, listen, rejectionOf } from '../../fixtures/system.js';
import { clusterStatsOf, hostsSeenBy, IDS, LONG_WAIT, untilSettled } from './fixtures/assertions.js';
import { newCluster, sharedNats } from './fixtures/cluster.js';
import { Leader, Sharded } from './fixtures/entities.js';
import { MemberProcess } from './fixtures/faults/member-process.js';

const nats = sharedNats();
const TYPES = { types: [Sharded] };
/** For the tests in which no lease is to run out, however slow the machine. */
const LONG = 'corecast.cluster { lease = 60s, hand-over-timeout = 50s }';
const SHORT = 'corecast.cluster.lease = 3s';

/** Not every warning, since a slow machine has its own. */
const problemsOf = ({ logs }) =>
  logs.items.filter(({ message }) => /member \w is lost|hand-over|Shutdown/.test(message));

test('a member is refused the name of one that lives, and can join once that has left', async () => {
  const join = newCluster(nats, TYPES, 'corecast.cluster.lease = 8s');
  const first = await join('a');
  const { system } = await join.start('a');
  expect(await rejectionOf(Cluster.join(system, TYPES))).toMatchObject({ code: 'DUPLICATE_NAME' });
  await untilSettled(first);
  await first.cluster.leave();
  await untilSettled({ system, cluster: await Cluster.join(system, TYPES) });
});

test('a member waits for the lease of a dead namesake', async () => {
  const join = newCluster(nats, TYPES, SHORT);
  const b = await join('b');
  const [joined, lost] = ['memberJoined', 'memberLost'].map((topic) =>
    listen(b.system, topic, ({ name }) => name === 'a'),
  );
  const dead = await MemberProcess.start(
    'a',
    `corecast { cores = 1, persistence.sqlite.path = ":memory:" }
     corecast.cluster { name = ${join.clusterName}, lease = 3s, nats.servers = ["${nats.url}"] }`,
  );
  await joined.find();
  await dead.kill();
  const a = await join('a');
  await untilSettled(a, b);
  expect(lost.items.map(({ id }) => id)).toContain(joined.items[0].id);
});

test('a member waits for a namesake that is leaving, and gets its entities', async () => {
  const join = newCluster(nats, TYPES, LONG);
  const [old, b] = [await join('a'), await join('b')];
  const places = () => Promise.all(IDS.map((id) => b.system.entity(Sharded, id).ask.where()));
  const before = await places();
  const [arrivals, openings] = [new Collector(), new Collector()];
  const gate = b.system.expose({ pass: () => Promise.all([arrivals.add(), openings.first(1)]) });
  b.system.entity(Sharded, IDS[before.indexOf('a')]).tell.waitAt(gate);
  await arrivals.first(1);
  const left = old.cluster.leave();
  await vi.waitUntil(() => b.cluster.members.some(({ leaving }) => leaving), LONG_WAIT);

  const next = await join.start('a');
  const joining = Cluster.join(next.system, TYPES);
  await vi.waitUntil(async () => (await clusterStatsOf(next))?.state === 'joining', LONG_WAIT);
  openings.add();
  await Promise.all([left, joining]);
  expect(await places()).toEqual(before);
});

test('members join and leave all at once, and no ask fails', async () => {
  const join = newCluster(nats, TYPES, `${LONG}\ncorecast.cores = 1`);
  const [a, b, c] = await Promise.all(['a', 'b', 'c'].map((name) => join(name)));
  let changing = true;
  const asking = (async () => {
    while (changing) await hostsSeenBy(a);
  })();
  const [d, e] = await Promise.all([join('d'), join('e'), b.cluster.leave(), c.system.terminate()]);
  changing = false;
  await asking;
  await untilSettled(a, d, e);
  expect(problemsOf(a)).toEqual([]);
});

test('all members terminate at once, without waiting for a lease or a timeout', async () => {
  const join = newCluster(nats, { ...TYPES, singletons: [Leader] }, LONG);
  const members = [await join('a'), await join('b'), await join('c')];
  await untilSettled(...members);
  await Promise.all(members.map(({ system }) => system.terminate()));
  expect(members.flatMap(problemsOf)).toEqual([]);
  // None is left in the table, or its namesake would have to wait.
  await untilSettled(await join('a'));
});

test('nothing moves back to a member that has handed over, when the last one goes too', async () => {
  const join = newCluster(nats, TYPES, LONG);
  const [a, b] = [await join('a'), await join('b')];
  const [arrivals, openings] = [new Collector(), new Collector()];
  const linger = ({ system }) => {
    system.onShutdown('service-stop', () => Promise.all([arrivals.add(), openings.first(1)]));
    return system.terminate();
  };
  const ends = [linger(a)];
  await arrivals.first(1);
  ends.push(linger(b));
  await arrivals.first(2);
  const hosts = await hostsSeenBy(b).finally(openings.add);
  await Promise.all(ends);
  expect(hosts).toEqual(['b']);
});

test.each([
  { who: 'one of two members', others: ['b'] },
  { who: 'the only member', others: [] },
])('a tell just before terminate is handled, by $who', async ({ others }) => {
  const join = newCluster(nats, TYPES, LONG);
  const a = await join('a');
  const [receiver = a] = await Promise.all(others.map((name) => join(name)));
  const reports = inbox(receiver.system);
  const arrived = listen(a.system, 'inbox');
  receiver.system.events.publish('inbox', reports.ref);
  const to = await arrived.find();
  for (const id of IDS) a.system.entity(Sharded, id).tell.report(to, id);
  await a.system.terminate();
  expect((await reports.first(IDS.length)).sort()).toEqual(IDS.toSorted());
});

test('a member with no types reaches all entities and hosts none, and a type can lack a host', async () => {
  const join = newCluster(nats, TYPES, LONG);
  const client = await join('client', { types: [] });
  const letters = listen(client.system, 'deadLetter');
  const sharded = client.system.entity(Sharded, 'm');
  sharded.tell.note(1);
  expect(await rejectionOf(sharded.ask.where())).toMatchObject({ code: 'NO_HOST' });
  expect(await letters.find()).toMatchObject({ method: 'note', reason: 'no-host' });
  const a = await join('a');
  expect(await hostsSeenBy(client)).toEqual(['a']);
  await a.cluster.leave();
  await vi.waitUntil(() => client.cluster.members.length === 1, LONG_WAIT);
  expect(await rejectionOf(sharded.ask.where())).toMatchObject({ code: 'NO_HOST' });
});

test('a system joins again after it has left, and its old refs to entities work', async () => {
  const join = newCluster(nats, TYPES, LONG);
  const [a, b] = [await join('a'), await join('b')];
  const sharded = b.system.entity(Sharded, 'm');
  await untilSettled(a, b);
  await b.cluster.leave();
  expect(await rejectionOf(sharded.ask.where())).toMatchObject({ name: 'ActorStoppedError' });
  await untilSettled(a, { ...b, cluster: await Cluster.join(b.system, TYPES) });
  expect(await sharded.ask.where()).toBe(await a.system.entity(Sharded, 'm').ask.where());
});

test('a singleton starts unasked, and again after it has failed', async () => {
  const join = newCluster(nats, { singletons: [Leader] }, SHORT);
  const { system } = await join.start('a');
  const starts = listen(system, 'leader started');
  await Cluster.join(system, { singletons: [Leader] });
  await starts.first(1);
  await vi.waitFor(() => expect(singleton(system, Leader).ask.fail()).rejects.toThrow(RangeError), LONG_WAIT);
  const failedAfter = starts.items.length;
  expect((await starts.first(failedAfter + 1)).at(-1)).toBe('a');
});

test('a singleton runs on a member that lists it as one, though an older one can host its class', async () => {
  const join = newCluster(nats, {}, LONG);
  const a = await join('a', { types: [Leader] });
  const starts = listen(a.system, 'leader started');
  await join('b', { singletons: [Leader] });
  expect(await starts.find()).toBe('b');
});
