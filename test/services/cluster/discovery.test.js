import { serviceKey } from 'corecast';
import { expect, test } from 'vitest';
import { Collector, inbox, listen } from '../../fixtures/system.js';
import { Money } from './fixtures/basic-actors.js';
import { cuttableProxy, newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { entityOn, gate, members, said, TYPES } from './fixtures/members.js';
import { Scripted, Supervisor } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const KEY = serviceKey('services');

/** Gives the function that waits until the member lists just those paths. */
function follow({ system }) {
  const listings = new Collector();
  system.receptionist.subscribe(KEY, listings.add);
  const latest = () =>
    listings.items
      .at(-1)
      .map(({ path }) => path)
      .sort();
  return async (...paths) => {
    await listings.find(() => latest().join() === paths.join());
    return listings.items.at(-1);
  };
}

test('registrations reach every member, early or late, and end with the actor or a deregistration', async () => {
  const join = newCluster(nats, TYPES);
  const a = await join('a');
  const [first, second] = ['first', 'second'].map((name) => a.system.spawn(Scripted, { name }));
  await a.system.receptionist.register(KEY, first);
  const b = await join('b');
  await a.system.receptionist.register(KEY, second);
  const c = await join('c');
  const followers = [follow(b), follow(c)];
  for (const lists of followers) await lists('/remote/a/user/first', '/remote/a/user/second');
  await a.system.stop(first);
  for (const lists of followers) expect(await (await lists('/remote/a/user/second'))[0].ask.where()).toBe('a');
  await a.system.receptionist.deregister(KEY, second);
  for (const lists of followers) expect(await lists()).toEqual([]);
});

test('a ref that two members register is listed once, until both have let it go', async () => {
  const [a, b] = await members(nats, 'ab');
  const [own, marker] = ['own', 'z'].map((name) => a.system.spawn(Scripted, { name }));
  const [ref, lists] = [await sendRefTo(own, a, b), follow(b)];
  await b.system.receptionist.register(KEY, ref);
  await a.system.receptionist.register(KEY, own);
  await a.system.receptionist.deregister(KEY, own);
  await a.system.receptionist.register(KEY, marker);
  await lists('/remote/a/user/own', '/remote/a/user/z');
  await b.system.receptionist.deregister(KEY, ref);
  expect(await follow(a)('/user/z')).toHaveLength(1);
});

test('a child on another member and an entity are listed as the actors that they are', async () => {
  const [a, b] = await members(nats, 'ab');
  const child = a.system.spawn(Scripted, { name: 'child', member: 'b' });
  const entity = await entityOn(a.system, 'b');
  await child.ask.where();
  await b.system.receptionist.register(KEY, await sendRefTo(child, a, b));
  await b.system.receptionist.register(KEY, await sendRefTo(entity, a, b));
  const lists = follow(a);
  expect((await lists('/user/child', entity.path)).map(({ id }) => id)).toEqual([child.id, entity.id]);
  await a.system.stop(child);
  await lists(entity.path);
  await follow(b)(entity.path);
});

test('a group on a key sends to the actors of every member', async () => {
  const [a, b] = await members(nats, 'ab');
  for (const { system } of [a, b])
    await system.receptionist.register(KEY, system.spawn(Scripted, { name: 'scripted' }));
  await follow(a)('/remote/b/user/scripted', '/user/scripted');
  const group = a.system.group(KEY);
  expect([await group.ask.where(), await group.ask.where()].sort()).toEqual(['a', 'b']);
});

test("a lost member's asks reject, its watchers hear, and its registrations go and come back with it", async () => {
  const [join, line] = [newCluster(nats, TYPES, 'corecast.cluster.lease = 3s'), await cuttableProxy(nats)];
  const [a, b] = [await join('a'), await join('b', { config: line.config })];
  await b.system.receptionist.register(KEY, b.system.spawn(Scripted, { name: 'scripted' }));
  const [lists, log, door] = [follow(a), inbox(a.system), gate(a.system)];
  const [old] = await lists('/remote/b/user/scripted');
  await a.system.spawn(Supervisor, { args: [{ log: log.ref, name: 'w' }] }).ask.viaContext('watch', old);
  const open = old.ask.holdDetached(door.ref);
  await door.reached();
  line.cut();
  await expect(open).rejects.toMatchObject({ code: 'MEMBER_LOST' });
  await said(log, 'w hears of an end: MemberLostError');
  await lists();
  line.restore();
  const [fresh] = await lists('/remote/b/user/scripted');
  expect(await fresh.ask.where()).toBe('b');
  await expect(old.ask.where()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
});

test('an event reaches each subscriber on every member once, in order, from any thread', async () => {
  const [a, b, join] = await members(nats, 'ab');
  const publisher = a.system.spawn(Scripted);
  await publisher.ask.publish('news', 'early');
  const c = await join('c');
  const trays = [a, b, c].map(({ system }) => listen(system, 'news', (event) => event !== 'early'));
  const onWorker = inbox(c.system);
  await c.system.spawn(Scripted).ask.forward('news', onWorker.ref);
  const events = [1, new Money(2), undefined, 'last'];
  for (const event of events) publisher.tell.publish('news', event);
  for (const tray of [...trays, onWorker]) {
    await said(tray, 'last');
    expect(tray.items).toStrictEqual(events);
  }
  expect(onWorker.items).not.toContain('early');
});

test("corecast's own events stay on their member", async () => {
  const [a, b] = await members(nats, 'ab');
  const [failures, letters] = [listen(b.system, 'failure'), listen(b.system, 'deadLetter')];
  const own = a.system.spawn(Scripted);
  await Promise.allSettled([own.ask.fail(), own.ask.missing()]);
  a.system.events.publish('failure', 'made up');
  await sendRefTo(own, a, b);
  expect([...failures.items, ...letters.items]).toEqual([]);
});

test("another member's service is not given once its parent's end is seen, and a namesake here stays", async () => {
  const [a, b] = await members(nats, 'ab');
  const serve = async ({ system }) => {
    const parent = system.spawn(Supervisor, { name: 'p', args: [{}] });
    await system.receptionist.register(KEY, await parent.ask.spawnChild('service', {}));
    return parent;
  };
  const [far, lists] = [await sendRefTo(await serve(a), a, b), follow(b)];
  await serve(b);
  await lists('/remote/a/user/p/service', '/user/p/service');
  const sizes = new Collector();
  b.system.receptionist.subscribe(KEY, (refs) => sizes.add(refs.length));
  await sizes.find();
  await b.system.stop(far);
  expect(sizes.items).toEqual([2, 1]);
  expect((await b.system.receptionist.find(KEY)).map(({ path }) => path)).toEqual(['/user/p/service']);
});
