/** What waits in a member for another, or for the cluster to settle. */
import { describe, expect, test, vi } from 'vitest';
import { inbox, listen, rejectionOf } from '../../fixtures/system.js';
import { clusterStatsOf, LONG_WAIT } from './fixtures/assertions.js';
import { cuttableProxy, newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { entityOn, gate, members, TYPES } from './fixtures/members.js';
import { Scripted } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const [KiB, MiB] = [2 ** 10, 2 ** 20];
const CONFIG = `corecast {
  wire.overflow-limit = 4MiB
  actor.default-mailbox.mailbox-push-timeout-time = 1s
  cluster { lease = 60s, hand-over-timeout = 50s }
}`;
const upTo = (count) => Array.from({ length: count }, (_, number) => number);
const backlogOf = async (a) => (await clusterStatsOf(a)).members.find(({ name }) => name === 'b').backlogBytes;

async function withProxy(config = '') {
  const [join, line] = [newCluster(nats, TYPES, `${CONFIG}\n${config}`), await cuttableProxy(nats)];
  return { a: await join('a', { config: line.config }), b: await join('b'), line };
}

/** Each gives a ref on `a` whose messages wait in the gateway until `end`. */
const WAITS = {
  async 'a child whose member is away'() {
    const [a, b, join] = await members(nats, 'ab', CONFIG);
    const [ref, failures] = [a.system.spawn(Scripted, { member: 'b' }), listen(a.system, 'failure')];
    await ref.ask.where();
    await b.system.terminate();
    await failures.find();
    return { a, ref, end: () => join('b') };
  },
  async 'an entity while the member has no lease'() {
    const line = await cuttableProxy(nats);
    const a = await newCluster(nats, TYPES, `${CONFIG}\n${line.config}\ncorecast.cluster.lease = 3s`)('a');
    line.cut();
    await vi.waitUntil(async () => (await clusterStatsOf(a)).state === 'no-lease', LONG_WAIT);
    return { a, ref: a.system.entity(Scripted, 'x'), end: () => line.restore() };
  },
  async 'an entity that is moving'() {
    const [a, b] = await members(nats, 'ab', CONFIG);
    const [ref, door] = [await entityOn(a.system, 'a'), gate(a.system)];
    ref.tell.hold(door.ref);
    await door.reached();
    void a.cluster.leave();
    // An ask with a ttl is only then refused before its turn.
    const held = () =>
      ref
        .with({ ttl: 1, timeout: 200 })
        .ask.where()
        .catch(({ message }) => message.includes('ttl'));
    await vi.waitUntil(held, LONG_WAIT);
    return { a, ref, end: door.open, reader: b.system.entity(Scripted, ref.path.split('/').at(-1)) };
  },
  async 'an actor whose member is out of reach'() {
    const { a, b, line } = await withProxy();
    const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
    line.cut();
    // More than the link's window, which is on its way and cannot be taken back.
    ref.tell.echo(Buffer.alloc(2.25 * MiB));
    return { a, ref, end: () => line.restore(), linked: true };
  },
};

describe.each(Object.keys(WAITS))('the mail for %s', (kind) => {
  const notesOf = async ({ ref, reader = ref }, count) => {
    const enough = async () => (await reader.ask.notes()).length >= count;
    await vi.waitUntil(() => enough().catch(() => false), LONG_WAIT);
    return (await reader.ask.notes()).map(([number]) => number);
  };

  test('is bounded in bytes, and what was taken arrives in order', async () => {
    const wait = await WAITS[kind]();
    const letters = listen(wait.a.system, 'deadLetter', ({ method }) => method === 'note');
    for (const number of upTo(100)) wait.ref.tell.note([number, Buffer.alloc(100 * KiB)]);
    expect(await rejectionOf(wait.ref.ask.where())).toMatchObject({ code: 'OVERLOADED' });
    const [{ reason, args }] = await letters.first(1);
    const taken = args[0][0];
    expect(reason).toBe('mailbox-full');
    expect(taken * 100 * KiB).toBeGreaterThan(MiB);
    expect(taken * 100 * KiB).toBeLessThan(4.2 * MiB);
    await wait.end();
    expect(await notesOf(wait, taken)).toEqual(upTo(taken));
  });

  test('lets go of the asks that are given up, and keeps the rest', async () => {
    const wait = await WAITS[kind]();
    const { a, ref } = wait;
    const letters = listen(a.system, 'deadLetter', ({ method }) => method === 'note');
    // Together they are five times the limit.
    for (const number of upTo(20)) {
      const asker = new AbortController();
      const asked = rejectionOf(ref.with({ signal: asker.signal }).ask.note(['given up', Buffer.alloc(MiB)]));
      ref.tell.note([number]);
      asker.abort('no longer');
      expect(await asked).toBe('no longer');
      await letters.first(number + 1);
    }
    expect(new Set(letters.items.map(({ reason }) => reason))).toEqual(new Set(['asker-gave-up']));
    if (wait.linked) expect(await backlogOf(a)).toBeLessThan(2.5 * MiB);
    await wait.end();
    expect(await notesOf(wait, 20)).toEqual(upTo(20));
  });

  test('refuses a push when its time is over, and never delivers it', async () => {
    const wait = await WAITS[kind]();
    expect(await rejectionOf(wait.ref.push.note(['pushed']))).toMatchObject({ code: 'MAILBOX_FULL' });
    wait.ref.tell.note([0]);
    await wait.end();
    expect(await notesOf(wait, 1)).toEqual([0]);
  });
});

test('a message for a child whose member is away is a dead letter at the end of its ttl', async () => {
  const { a, ref } = await WAITS['a child whose member is away']();
  const letters = listen(a.system, 'deadLetter');
  ref.with({ ttl: 10 }).tell.note(1);
  expect(await letters.find()).toMatchObject({ method: 'note', reason: 'expired' });
});

test.each(['alone', 'behind an ask that is queued'])(
  'a ttl counts the time that its message waits %s for a member that is out of reach',
  async (how) => {
    const { a, b, line } = await withProxy();
    const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
    line.cut();
    if (how !== 'alone') ref.tell.echo(Buffer.alloc(2.25 * MiB));
    const asked = how === 'alone' ? undefined : ref.ask.where();
    ref.with({ ttl: 500 }).tell.note('stale');
    const staleAsk = rejectionOf(ref.with({ ttl: 500 }).ask.note('stale'));
    await rejectionOf(ref.with({ timeout: 1000 }).ask.where());
    ref.with({ ttl: 50_000 }).tell.note('fresh');
    line.restore();
    expect(await ref.ask.notes()).toEqual(['fresh']);
    expect((await staleAsk).message).toContain('within its ttl');
    await asked;
  },
);

test('a drain of such a child ends when the asks before it have been given up', async () => {
  const { a, ref } = await WAITS['a child whose member is away']();
  const asked = rejectionOf(ref.with({ timeout: 50 }).ask.where());
  await a.system.stop(ref, { drain: true });
  expect(await asked).toMatchObject({ code: 'ASK_TIMEOUT' });
});

test('a drain of such a child waits for the last ask before it, in whatever order they are given up', async () => {
  const { a, ref } = await WAITS['a child whose member is away']();
  const letters = listen(a.system, 'deadLetter', ({ method }) => method === 'note');
  const askers = upTo(5).map(() => new AbortController());
  const ask = (number) => rejectionOf(ref.with({ signal: askers[number].signal }).ask.note(number));
  const asks = [0, 1, 2, 3].map(ask);
  askers[3].abort('no longer');
  await letters.first(1);
  asks.push(ask(4));
  const drained = a.system.stop(ref, { drain: true });
  for (const [index, number] of [1, 0, 2, 4].entries()) {
    askers[number].abort('no longer');
    await letters.first(index + 2);
  }
  await Promise.all([drained, ...asks]);
  expect(letters.items).toMatchObject([3, 1, 0, 2, 4].map((number) => ({ args: [number], reason: 'asker-gave-up' })));
});

test("a push that waits in another member's mailbox has that mailbox's time, until the member is out of reach", async () => {
  const { a, b, line } = await withProxy(
    'patient { mailbox-type = bounded, mailbox-capacity = 1, mailbox-push-timeout-time = infinite }',
  );
  const [local, door] = [b.system.spawn(Scripted, { mailbox: 'patient' }), gate(b.system)];
  const ref = await sendRefTo(local, b, a);
  local.tell.hold(door.ref);
  await door.reached();
  local.tell.note('fills it');
  const pushed = rejectionOf(ref.push.note('pushed'));
  const longer = rejectionOf(ref.with({ timeout: 2500 }).push.note('pushed'));
  expect(await longer).toMatchObject({ code: 'ASK_TIMEOUT' });
  line.cut();
  expect(await pushed).toMatchObject({ code: 'MAILBOX_FULL', message: expect.stringContaining('out of reach') });
  line.restore();
});

test('events and large replies for a member that is out of reach stop at the limit', async () => {
  const { a, b, line } = await withProxy();
  const door = gate(a.system);
  const replies = inbox(a.system);
  const maker = a.system.expose({
    make: async () => {
      await door.ref.ask.pass();
      setImmediate(replies.add);
      return Buffer.alloc(MiB);
    },
  });
  const reply = rejectionOf((await sendRefTo(maker, a, b)).ask.make());
  await door.reached();
  line.cut();
  for (const _ of upTo(20)) a.system.events.publish('large', Buffer.alloc(MiB));
  await a.logs.find(({ message }) => message.startsWith('Events are dropped'));
  door.open();
  await replies.first(1);
  expect(await backlogOf(a)).toBeLessThan(5.5 * MiB);
  line.restore();
  expect(await reply).toMatchObject({ code: 'OVERLOADED', message: expect.stringContaining('has handled make()') });
});

test.each(['left', 'main'])(
  "a stream from another member's dispatcher %s keeps to its window's bytes",
  async (dispatcher) => {
    const [a, b] = await members(nats, 'ab', 'corecast.actor { stream-window = 32, stream-window-size = 2MiB }');
    const ref = await sendRefTo(b.system.spawn(Scripted, { dispatcher }), b, a);
    for await (const _ of ref.stream.blobs(MiB)) {
      // Each ask lets the generator take a step, if it may.
      for (const _ of upTo(20)) expect(await ref.ask.progress()).toBeLessThanOrEqual(3);
      break;
    }
  },
);
