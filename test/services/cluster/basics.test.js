import { serviceKey } from 'corecast';
import { singleton } from 'corecast/cluster';
import { expect, test } from 'vitest';
import { Collector, inbox, listen } from '../../fixtures/system.js';
import { Basic, BasicSingleton, Money, Watcher } from './fixtures/basic-actors.js';
import { newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';

const nats = sharedNats();
const TYPES = { types: [Basic, Money] };
const IDS = Array.from({ length: 40 }, (_, index) => `id-${index}`);

async function twoMembers(options = TYPES) {
  const join = newCluster(nats, options);
  return [await join('a'), await join('b'), join];
}

test('two systems in one process form a cluster, and each hears of the other', async () => {
  const join = newCluster(nats, TYPES);
  const a = await join('a');
  const [joined, left] = [listen(a.system, 'memberJoined', ({ name }) => name === 'b'), listen(a.system, 'memberLeft')];
  const b = await join('b');
  expect(await joined.find()).toMatchObject({ name: 'b', types: ['basic'] });
  for (const { cluster } of [a, b]) expect(cluster.members.map(({ name }) => name)).toEqual(['a', 'b']);
  await b.cluster.leave();
  expect(await left.find()).toMatchObject({ name: 'b' });
  expect(a.cluster.members.map(({ name }) => name)).toEqual(['a']);
});

test('a ref works on another member, with every verb', async () => {
  const [a, b] = await twoMembers();
  const own = a.system.spawn(Basic, { name: 'basic' });
  const basic = await sendRefTo(own, a, b);
  expect(basic.path).toBe('/remote/a/user/basic');
  basic.tell.note(1);
  await basic.push.note(2);
  expect(await basic.ask.notes()).toEqual([1, 2]);
  expect(await basic.ask.echo(new Money(5))).toStrictEqual(new Money(5));
  await expect(basic.ask.refuse()).rejects.toMatchObject({ code: 'NO' });
  const counted = [];
  for await (const number of basic.stream.count(100)) counted.push(number);
  expect(counted).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
  expect((await sendRefTo(basic, b, a)).id).toBe(own.id);
});

test('a value above the payload limit travels in parts', async () => {
  const [a, b] = await twoMembers();
  const basic = await sendRefTo(a.system.spawn(Basic), a, b);
  const bytes = Buffer.alloc(5 * 1024 * 1024, 'corecast');
  expect((await basic.ask.echo(bytes)).equals(bytes)).toBe(true);
});

test('a watcher hears of a stop, and of a member that has gone', async () => {
  const [a, b] = await twoMembers();
  const [first, second] = [await sendRefTo(a.system.spawn(Basic), a, b), await sendRefTo(a.system.spawn(Basic), a, b)];
  const heard = inbox(b.system);
  for (const ref of [first, second]) await b.system.ready(b.system.spawn(Watcher, { args: [ref, heard.ref] }));
  await b.system.stop(first);
  await a.cluster.leave();
  const notices = await heard.first(2);
  expect(notices.find(({ ref }) => ref.id === first.id).cause).toBeUndefined();
  expect(notices.find(({ ref }) => ref.id === second.id).cause).toMatchObject({ code: 'MEMBER_LOST' });
});

test('the receptionist lists the actors of every member', async () => {
  const join = newCluster(nats, TYPES);
  const a = await join('a');
  const key = serviceKey('basics');
  await a.system.receptionist.register(key, a.system.pool(Basic, { size: 2 }));
  const b = await join('b');
  const listings = new Collector();
  b.system.receptionist.subscribe(key, listings.add);
  const [pool] = await listings.find((refs) => refs.length === 1);
  expect(await pool.ask.where()).toBe('a');
  listings.items.length = 0;
  await a.cluster.leave();
  expect(await listings.find()).toEqual([]);
});

test('a child on another member is supervised, and stops with its parent', async () => {
  const [a, b] = await twoMembers();
  const child = a.system.spawn(Basic, { name: 'child', member: 'b' });
  child.tell.note(1);
  expect([await child.ask.where(), await child.ask.notes()]).toEqual(['b', [1]]);
  expect((await child.ask.self()).id).toBe(child.id);
  await expect(child.ask.fail()).rejects.toThrow(RangeError);
  expect(await child.ask.notes()).toEqual([]);
  await a.system.stop(child);
  expect((await b.system.stats()).classes.find(({ className }) => className === 'Basic')).toMatchObject({
    actors: 0,
    restarts: 1,
  });
});

test('entities spread over the members, and move in order when one joins or leaves', async () => {
  const [a, b, join] = await twoMembers();
  const places = () => Promise.all(IDS.map((id) => a.system.entity(Basic, id).ask.where()));
  expect(new Set(await places())).toEqual(new Set(['a', 'b']));

  const reports = inbox(a.system);
  let rounds = 0;
  let sending = true;
  const sender = (async () => {
    for (; sending; rounds++) {
      for (const id of IDS) a.system.entity(Basic, id).tell.report(reports.ref, rounds);
      await new Promise(setImmediate);
    }
  })();
  await join('c');
  expect(new Set(await places())).toEqual(new Set(['a', 'b', 'c']));
  await b.cluster.leave();
  expect(new Set(await places())).toEqual(new Set(['a', 'c']));
  sending = false;
  await sender;

  const all = await reports.first(rounds * IDS.length);
  for (const id of IDS) {
    // Reports from two members may cross, so the order is each member's.
    const own = all.filter((report) => report.id === id);
    const sorted = own.toSorted((x, y) => x.value - y.value);
    expect(sorted.map(({ value }) => value)).toEqual(Array.from({ length: rounds }, (_, round) => round));
    for (const member of 'abc') {
      const there = (report) => report.member === member;
      expect(own.filter(there)).toEqual(sorted.filter(there));
    }
  }
});

test('a singleton runs on the oldest member, and moves when that leaves', async () => {
  const [a, b] = await twoMembers({ singletons: [BasicSingleton] });
  expect(await singleton(b.system, BasicSingleton).ask.where()).toBe('a');
  await a.system.terminate();
  expect(await singleton(b.system, BasicSingleton).ask.where()).toBe('b');
});
