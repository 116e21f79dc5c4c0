import { ActorStoppedError, AskTimeoutError, MailboxFullError, ThreadLostError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { requestId, user } from '../../calls/fixtures/keys.js';
import { deadLettersTo, inbox, listen, rejectionOf } from '../../fixtures/system.js';
import { cuttableProxy, newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { entityOn, gate, members, said, TYPES } from './fixtures/members.js';
import { Overdrawn, Scripted, Supervisor } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** Each gives a's ref to something that runs on b, and has one instance. */
const RECIPIENTS = {
  'an actor on a worker': (a, b) => sendRefTo(b.system.spawn(Scripted), b, a),
  'an actor on the main thread': (a, b) => sendRefTo(b.system.spawn(Scripted, { dispatcher: 'main' }), b, a),
  'a balancing pool': (a, b) => sendRefTo(b.system.pool(Scripted, { size: 1 }), b, a),
  'a round-robin pool': (a, b) => sendRefTo(b.system.pool(Scripted, { size: 1, router: 'round-robin' }), b, a),
  'a group': (a, b) => sendRefTo(b.system.group([b.system.spawn(Scripted)]), b, a),
  "a group of the sender's": async (a, b) => a.system.group([await sendRefTo(b.system.spawn(Scripted), b, a)]),
  'an entity': (a) => entityOn(a.system, 'b'),
  'a child': (a) => a.system.spawn(Scripted, { member: 'b' }),
};

describe.each(Object.entries(RECIPIENTS))('%s on another member', (_, make) => {
  test('takes every verb in order, from the main thread and from a worker', async () => {
    const [a, b] = await members(nats, 'ab');
    const ref = await make(a, b);
    await a.system.ready(ref);
    const senders = ['main', 'left'].map((dispatcher) => a.system.spawn(Scripted, { dispatcher }));
    for (const [turn, sender] of senders.entries()) {
      expect(await sender.ask.send(ref, 'ask', 'where')).toBe('b');
      expect((await sender.ask.flood(ref, 100)).slice(turn * 101)).toEqual(upTo(100));
      await sender.ask.send(ref, 'push', 'note', [['pushed']]);
      expect((await ref.ask.notes()).at(-1)).toEqual(['pushed']);
      expect(await sender.ask.read(ref, 'count', [100])).toEqual(upTo(101).slice(1));
    }
  });

  test('rejects with its errors, refuses all but its methods, and hears when the asker gives up', async () => {
    const [a, b] = await members(nats, 'ab');
    const [ref, log] = [await make(a, b), inbox(a.system)];
    ref.tell.note('kept');
    const overdrawn = new Overdrawn('Too much', { details: { by: 5n } });
    const rejection = await rejectionOf(ref.ask.raise(overdrawn));
    const [handlerStack, askerFrame] = rejection.stack.split('\n    at async ');
    expect([rejection.constructor, rejection.details, handlerStack]).toEqual([Overdrawn, { by: 5n }, overdrawn.stack]);
    expect(askerFrame).toContain('delivery.test.js');
    for (const name of ['preStart', 'postStop', 'onTerminated', 'balance', 'ready', 'stop', 'missing']) {
      await expect(ref.ask[name]()).rejects.toMatchObject({ code: 'UNKNOWN_METHOD' });
    }
    expect(await ref.ask.notes()).toEqual(['kept']);

    const interest = new AbortController();
    const abandoned = rejectionOf(ref.with({ signal: interest.signal }).ask.awaitAbort(log.ref));
    await said(log, 'begun');
    interest.abort('enough');
    expect(await abandoned).toBe('enough');
    await said(log, 'aborted');

    await expect(ref.ask.fail()).rejects.toThrow(RangeError);
    expect(await ref.ask.notes()).toEqual([]);
  });
});

test('tasks and exposed objects answer another member', async () => {
  const [a, b] = await members(nats, 'ab');
  const tasks = await sendRefTo(b.system.tasks(new URL('fixtures/tasks.js', import.meta.url)), b, a);
  const exposed = await sendRefTo(b.system.expose({ double: (number) => number * 2 }), b, a);
  const worker = a.system.spawn(Scripted);
  expect([await tasks.ask.echo(1), await worker.ask.send(tasks, 'ask', 'echo', [2])]).toEqual([1, 2]);
  expect([await exposed.ask.double(1), await worker.ask.send(exposed, 'ask', 'double', [2])]).toEqual([2, 4]);
  const last = tasks.ask.echo('last');
  await a.system.stop(tasks, { drain: true });
  expect(await last).toBe('last');
  await expect(tasks.ask.echo(1)).rejects.toThrow(ActorStoppedError);
});

test('a ref goes through a third member and comes home as itself', async () => {
  const [a, b, c] = await members(nats, 'abc');
  for (const own of [a.system.spawn(Scripted), a.system.pool(Scripted), a.system.spawn(Scripted, { member: 'b' })]) {
    const [onB, onC] = [await sendRefTo(own, a, b), await sendRefTo(own, a, c)];
    const throughB = await sendRefTo(onB, b, c);
    expect(throughB.id).toBe(onC.id);
    expect(await throughB.ask.echo(1)).toBe(1);
    const home = await sendRefTo(throughB, c, a);
    expect([home.id, home.path, await home.ask.echo(2)]).toEqual([own.id, own.path, 2]);
    expect([onC.then, onC.ask.then]).toEqual([undefined, undefined]);
  }
});

test("a pool's ref routes, also after a routee has sent its parent's", async () => {
  const [a, b] = await members(nats, 'ab');
  const own = b.system.pool(Scripted, { size: 2 });
  const asParent = await sendRefTo(await own.ask.parent(), b, a);
  const pool = await sendRefTo(own, b, a);
  expect(await pool.ask.echo(1)).toBe(1);
  expect(pool.id).toBe(asParent.id);
});

test('an async handler holds the mailbox, and a detached one frees it', async () => {
  const [a, b] = await members(nats, 'ab');
  const [ref, door] = [await sendRefTo(b.system.spawn(Scripted), b, a), gate(a.system)];
  const settled = [];
  const asks = ['holdDetached', 'echo', 'hold', 'where'].map((name) => {
    return ref.ask[name](door.ref).then(() => settled.push(name));
  });
  await asks[1];
  expect(settled).toEqual(['echo']);
  door.open();
  await Promise.all(asks);
  expect(settled.indexOf('hold')).toBeLessThan(settled.indexOf('where'));
});

test('an ask that times out names its target, and is a dead letter where it waited', async () => {
  const [a, b] = await members(nats, 'ab');
  const own = b.system.spawn(Scripted, { name: 'slow' });
  const [ref, door, letters] = [await sendRefTo(own, b, a), gate(a.system), deadLettersTo(b.system, own)];
  ref.tell.hold(door.ref);
  await door.reached();
  const error = await rejectionOf(ref.with({ timeout: 20 }).ask.note(1));
  expect(error).toBeInstanceOf(AskTimeoutError);
  expect(error.message).toBe('/remote/b/user/slow did not answer note() within 20 ms');
  expect(await letters.find()).toMatchObject({ method: 'note', args: [1], reason: 'asker-gave-up' });
});

test('an ask rejects when its target stops, its thread dies or its member has gone', async () => {
  const [a, b] = await members(nats, 'ab');
  const own = b.system.spawn(Scripted);
  const [ref, letters] = [await sendRefTo(own, b, a), deadLettersTo(b.system, own)];
  await expect(ref.ask.exit()).rejects.toThrow(ThreadLostError);
  expect(await ref.ask.echo('again')).toBe('again');
  await a.system.stop(ref);
  await expect(ref.ask.echo(1)).rejects.toThrow(ActorStoppedError);
  expect(await letters.find()).toMatchObject({ reason: 'stopped' });

  const [left, lost] = [listen(a.system, 'memberLeft'), deadLettersTo(a.system, ref)];
  await b.cluster.leave();
  await left.find();
  ref.tell.note('late');
  expect(await lost.find()).toMatchObject({ args: ['late'], reason: 'stopped' });
  await expect(ref.ask.echo(1)).rejects.toMatchObject({ code: 'ACTOR_STOPPED', cause: { code: 'MEMBER_LOST' } });
});

test('an actor that asks itself is refused, whichever member its ref came from', async () => {
  const [a, b] = await members(nats, 'ab');
  for (const make of [RECIPIENTS['an actor on a worker'], RECIPIENTS['an entity'], RECIPIENTS['a child']]) {
    const ref = await make(a, b);
    await expect(ref.ask.send(ref, 'ask', 'where')).rejects.toMatchObject({ code: 'SELF_ASK' });
  }
});

test('priority, ttl and hashKey travel', async () => {
  const [a, b] = await members(nats, 'ab', 'urgent.mailbox-type = priority');
  const own = b.system.spawn(Scripted, { mailbox: 'urgent' });
  const [ref, door, letters] = [await sendRefTo(own, b, a), gate(a.system), deadLettersTo(b.system, own)];
  ref.tell.hold(door.ref);
  await door.reached();
  for (const priority of [2, -1.5, 1]) ref.with({ priority }).tell.note(priority);
  ref.with({ ttl: 0 }).tell.note('stale');
  await ref.with({ ttl: 600_000, priority: 3 }).push.note('fresh');
  door.open();
  expect(await ref.with({ priority: 9 }).ask.notes()).toEqual([-1.5, 1, 2, 'fresh']);
  expect(await letters.find()).toMatchObject({ args: ['stale'], reason: 'expired' });

  const ownPool = b.system.pool(Scripted, { size: 4, router: 'consistent-hashing' });
  const pool = await sendRefTo(ownPool, b, a);
  const routees = (each) =>
    Promise.all(upTo(12).map(async (hashKey) => (await each.with({ hashKey }).ask.self()).path));
  expect(await routees(pool)).toEqual((await routees(ownPool)).map((path) => `/remote/b${path}`));
  await expect(pool.ask.self()).rejects.toMatchObject({ code: 'NO_ROUTEE' });
});

test.each(['an actor on a worker', 'a balancing pool', 'an entity', 'a child'])(
  'context keys, progress and cancellation reach %s',
  async (kind) => {
    const [a, b] = await members(nats, 'ab');
    const ref = await RECIPIENTS[kind](a, b);
    const [seen, controller] = [[], new AbortController()];
    const spinning = ref.with({ signal: controller.signal, onProgress: (values) => controller.abort(values) });
    const ask = () => user.run({ since: new Date(7) }, spinning.ask.reportAndSpin);
    expect(await rejectionOf(requestId.run('r1', ask))).toEqual(['r1', { since: new Date(7) }]);
    seen.push(await ref.with({ onProgress: (n) => seen.push(n) }).ask.reportUpTo(500));
    expect(seen).toEqual([...upTo(500), 'done']);
  },
);

test('a full mailbox refuses an ask, and makes a push wait', async () => {
  const [a, b] = await members(nats, 'ab', 'tight { mailbox-type = bounded, mailbox-capacity = 1 }');
  const [ref, door] = [await sendRefTo(b.system.spawn(Scripted, { mailbox: 'tight' }), b, a), gate(a.system)];
  await a.system.ready(ref);
  ref.tell.hold(door.ref);
  await door.reached();
  await ref.push.note(1);
  let taken = false;
  const waiting = ref.push.note(2).then(() => {
    taken = true;
  });
  await expect(ref.ask.note(3)).rejects.toThrow(MailboxFullError);
  expect(taken).toBe(false);
  door.open();
  await waiting;
  const log = inbox(a.system);
  await ref.push.report(log.ref);
  await log.find();
  expect(await ref.ask.notes()).toEqual([1, 2]);
});

test('a stream runs only its window ahead, and ends with its reader', async () => {
  const [a, b] = await members(nats, 'ab', 'corecast.actor.stream-window = 4');
  const [ref, log] = [await sendRefTo(b.system.spawn(Scripted), b, a), inbox(a.system)];
  for await (const number of ref.stream.endless(log.ref)) {
    expect(await ref.ask.progress()).toBeLessThanOrEqual(number + 4);
    if (number === 20) break;
  }
  await said(log, 'finally');

  const items = [];
  const reading = async () => {
    for await (const item of ref.stream.oneThen('error')) items.push(item);
  };
  await expect(reading()).rejects.toThrow(RangeError);
  expect(items).toEqual([1]);

  const reader = a.system.spawn(Scripted, { dispatcher: 'left' });
  await reader.ask.readOneItem(ref, log.ref);
  reader.tell.exit();
  expect(await log.first(2)).toEqual(['finally', 'finally']);
});

test('ready waits for the start, and tells why it failed', async () => {
  const [a, b] = await members(nats, 'ab');
  for (const verb of ['spawn', 'pool']) {
    const broken = await sendRefTo(b.system[verb](Supervisor, { args: [{ broken: true }] }), b, a);
    await expect(a.system.ready(broken)).rejects.toMatchObject({ code: 'ACTOR_INIT', cause: expect.any(RangeError) });
  }
});

test.each(['an actor on a worker', 'a child'])(
  'a drain of %s waits behind what was sent, and ahead of the rest',
  async (kind) => {
    const [a, b] = await members(nats, 'ab');
    const [ref, door] = [await RECIPIENTS[kind](a, b), gate(a.system)];
    ref.tell.hold(door.ref);
    const before = ref.ask.echo('before');
    const stopped = a.system.stop(ref, { drain: true });
    const after = rejectionOf(ref.ask.echo('after'));
    door.open();
    await stopped;
    expect([await before, (await after).code]).toEqual(['before', 'ACTOR_STOPPED']);
  },
);

test.each(['a balancing pool', 'an entity'])('a drain of %s waits for its messages', async (kind) => {
  const [a, b] = await members(nats, 'ab');
  const [ref, log] = [await RECIPIENTS[kind](a, b), inbox(a.system)];
  for (const number of upTo(50)) ref.tell.report(log.ref, number);
  ref.tell.note('old');
  await a.system.stop(ref, { drain: true });
  expect((await log.first(50)).map(({ value }) => value)).toEqual(upTo(50));
  expect(await ref.ask.notes().catch(({ code }) => code)).toEqual(kind === 'an entity' ? [] : 'ACTOR_STOPPED');
});

test('a stop overtakes the messages that wait', async () => {
  const [a, b] = await members(nats, 'ab');
  const [ref, door] = [await sendRefTo(b.system.spawn(Scripted), b, a), gate(a.system)];
  const current = ref.ask.hold(door.ref);
  await door.reached();
  const queued = rejectionOf(ref.ask.echo(1));
  const stopped = a.system.stop(ref);
  expect(await queued).toBeInstanceOf(ActorStoppedError);
  door.open();
  await Promise.all([current, stopped]);
});

test('a watcher hears once, after all that the actor sent it, and also of one that had stopped', async () => {
  const [a, b] = await members(nats, 'ab');
  const log = inbox(a.system);
  const watcher = a.system.spawn(Supervisor, { args: [{ log: log.ref, name: 'w' }] });
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  await watcher.ask.viaContext('watch', ref);
  await expect(ref.ask.fail()).rejects.toThrow(RangeError);
  ref.tell.tellAndStop(watcher, 50);
  await log.first(52);
  await watcher.ask.viaContext('watch', ref);
  const end = 'w hears of an end: undefined';
  expect(await log.first(53)).toEqual(['w starts', ...upTo(50).map((number) => `w ${number}`), end, end]);
});

test('many tells make few NATS messages', async () => {
  const [join, line] = [newCluster(nats, TYPES), await cuttableProxy(nats)];
  const [a, b] = [await join('a', { config: line.config }), await join('b')];
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  const before = line.batches();
  for (const number of upTo(10_000)) ref.tell.note(number);
  expect(await ref.ask.notes()).toEqual(upTo(10_000));
  expect(line.batches() - before).toBeGreaterThan(0);
  expect(line.batches() - before).toBeLessThan(200);
});

test('the hop limit ends a loop between members', async () => {
  const [a, b] = await members(nats, 'ab', 'corecast { context-propagation = on, hop-limit = 7, log-messages = on }');
  const [here, there] = [
    a.system.spawn(Scripted, { name: 'here' }),
    a.system.spawn(Scripted, { name: 'there', member: 'b' }),
  ];
  const letters = listen(b.system, 'deadLetter');
  here.tell.bounce(there);
  expect(await letters.find()).toMatchObject({ method: 'bounce', reason: 'hop-limit' });
  const handled = b.logs.items.filter(({ fields }) => fields.method === 'bounce' && 'hops' in fields);
  expect(handled.map(({ fields }) => [fields.hops, fields.sender])).toEqual(
    [2, 4, 6].map((hops) => [hops, '/remote/a/user/here']),
  );
});

test('a trace goes on across members', async () => {
  const setup = JSON.stringify(new URL('fixtures/tracer.js', import.meta.url).href);
  const config = `corecast { context-propagation = on, log-messages = on, tracing.setup = ${setup} }`;
  const [a, b] = await members(nats, 'ab', config);
  const there = await sendRefTo(b.system.spawn(Scripted), b, a);
  await a.system.spawn(Scripted).ask.send(there, 'ask', 'where');
  const traceOf = async ({ logs }, method) =>
    (await logs.find(({ fields }) => fields.method === method)).fields.traceId;
  expect(await traceOf(a, 'send')).toMatch(/^[0-9a-f]{32}$/);
  expect(await traceOf(b, 'where')).toBe(await traceOf(a, 'send'));
});
