/** What becomes of an entity's work when it moves. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { Collector, inbox, listen, rejectionOf } from '../../fixtures/system.js';
import { clusterStatsOf, IDS, LONG_WAIT, untilSettled } from './fixtures/assertions.js';
import { newCluster, sharedNats } from './fixtures/cluster.js';
import { Sharded, ThreadBlocker } from './fixtures/entities.js';

const nats = sharedNats();
const CONFIG = `
  corecast.cluster { lease = 60s, hand-over-timeout = 50s }
  corecast.actor.deployment { "/entities/sharded" { dispatcher = left } }`;

/** An entity on `a`, as `b` sees it, and a gate on `b` at which it can wait. */
async function setup(config = '') {
  const join = newCluster(nats, { types: [Sharded] }, `${CONFIG}\n${config}`);
  const [a, b] = [await join('a'), await join('b')];
  const places = await Promise.all(IDS.map((id) => b.system.entity(Sharded, id).ask.where()));
  const id = IDS[places.indexOf('a')];
  const [arrivals, openings] = [new Collector(), new Collector()];
  const pass = () => {
    arrivals.add(true);
    return openings.find();
  };
  const gate = { ref: b.system.expose({ pass }), reached: () => arrivals.find(), open: () => openings.add(true) };
  onTestFinished(gate.open);
  const sharded = b.system.entity(Sharded, id);

  /** Resolves once `a` keeps back the entity's new messages. */
  async function beginMove() {
    const left = a.cluster.leave();
    await vi.waitUntil(() => a.cluster.members.some(({ leaving }) => leaving), LONG_WAIT);
    sharded.tell.note('later');
    await vi.waitUntil(async () => (await clusterStatsOf(a)).held > 0, LONG_WAIT);
    return { left };
  }
  return { a, b, id, join, sharded, gate, beginMove };
}

async function block({ system }, dispatcher) {
  const [words, witness] = [new Int32Array(new SharedArrayBuffer(4)), inbox(system)];
  const release = () => {
    Atomics.store(words, 0, 1);
    Atomics.notify(words, 0);
  };
  onTestFinished(release);
  system.spawn(ThreadBlocker, { dispatcher }).tell.block(words, witness.ref);
  await witness.find();
  return release;
}

test('the mailbox is handled before the move, and what comes later after it', async () => {
  const { sharded, gate, beginMove } = await setup();
  const earlier = [sharded.ask.waitAt(gate.ref), sharded.ask.note('earlier')];
  await gate.reached();
  const { left } = await beginMove();
  gate.open();
  expect(await Promise.all(earlier)).toEqual(['a', 'a']);
  await left;
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('the stash follows, with its asks, ahead of later messages', async () => {
  const { sharded, gate, beginMove } = await setup();
  sharded.tell.stashNotes();
  const stashed = [sharded.ask.note(1), sharded.ask.note(2)];
  sharded.tell.waitAt(gate.ref);
  await gate.reached();
  await beginMove();
  gate.open();
  expect(await Promise.all(stashed)).toEqual(['b', 'b']);
  expect(await sharded.ask.notes()).toEqual([1, 2, 'later']);
});

test('a stuck entity is stopped after the timeout, and its mailbox follows in order', async () => {
  const { a, sharded, gate } = await setup(
    'corecast { cluster.hand-over-timeout = 200ms, actor.stop-timeout = 200ms }',
  );
  const stuck = rejectionOf(sharded.ask.waitAt(gate.ref));
  let sent = 0;
  const send = () => sharded.tell.note(sent++);
  send();
  await gate.reached();
  const sender = setInterval(send, 5);
  await a.cluster.leave().finally(() => clearInterval(sender));
  expect(await stuck).toMatchObject({ name: 'ActorStoppedError' });
  expect(await sharded.ask.notes()).toEqual(Array.from({ length: sent }, (_, number) => number));
  await a.logs.find(({ message }) => message.includes('hand-over-timeout (200 ms)'));
});

test('detached work ends before the move', async () => {
  const { sharded, gate, beginMove } = await setup();
  const answer = sharded.ask.detachAt(gate.ref);
  await gate.reached();
  await beginMove();
  gate.open();
  expect(await answer).toBe('a');
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('a pipe ends before the move, and a timer does not hold that up', async () => {
  const { b, sharded, gate, beginMove } = await setup();
  const piped = inbox(b.system);
  sharded.tell.keepBusy('a timer');
  sharded.tell.pipeAt(gate.ref, piped.ref);
  await gate.reached();
  await beginMove();
  gate.open();
  expect(await piped.find()).toBe('a');
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('a stream ends before the move', async () => {
  const { sharded, gate, beginMove } = await setup();
  const items = [];
  const reading = (async () => {
    for await (const item of sharded.stream.countAt(gate.ref, 500)) items.push(item);
  })();
  await gate.reached();
  await beginMove();
  gate.open();
  await reading;
  expect(items).toEqual(Array.from({ length: 500 }, (_, number) => number));
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('pushes that wait for room are neither lost nor repeated', async () => {
  const { b, sharded, gate, beginMove } = await setup(`
    narrow { push-window = 2, mailbox-push-timeout-time = 50s }
    corecast.actor.deployment { "/entities/sharded" { mailbox = narrow } }`);
  const reports = inbox(b.system);
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
  const push = (number) => sharded.push.report(reports.ref, number);
  sharded.tell.waitAt(gate.ref);
  await gate.reached();
  const pushes = numbers.slice(0, 6).map(push);
  await Promise.all(pushes.slice(0, 2));
  const { left } = await beginMove();
  pushes.push(...numbers.slice(6).map(push));
  gate.open();
  await Promise.all([...pushes, left]);
  await sharded.ask.report(reports.ref, 'end');
  await reports.find((report) => report === 'end');
  expect(reports.items).toEqual([...numbers, 'end']);
});

test('an entity that fails during its move loses only that message', async () => {
  const { sharded, gate, beginMove } = await setup();
  const [failing, earlier] = [rejectionOf(sharded.ask.failAt(gate.ref)), sharded.ask.note('earlier')];
  await gate.reached();
  await beginMove();
  gate.open();
  expect(await failing).toBeInstanceOf(RangeError);
  expect(await earlier).toBe('a');
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('a thread that dies during a move loses what was on it, and the move goes on', async () => {
  const { a, sharded, gate, beginMove } = await setup();
  const losses = listen(a.system, 'threadLost');
  const asks = [sharded.ask.exitAt(gate.ref), sharded.ask.note('earlier')].map(rejectionOf);
  await gate.reached();
  const { left } = await beginMove();
  gate.open();
  for (const error of await Promise.all(asks)) expect(error).toMatchObject({ name: 'ThreadLostError' });
  await Promise.all([left, losses.find()]);
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('an entity on a blocked thread does not start elsewhere until it has stopped', async () => {
  const { a, b, sharded, beginMove } = await setup();
  const release = await block(a, 'left');
  const { left } = await beginMove();
  expect(await clusterStatsOf(b)).toMatchObject({ rebalancing: true });
  release();
  await left;
  expect(await sharded.ask.notes()).toEqual(['later']);
});

test('a blocked thread that has no entities holds up no move', async () => {
  const { a, b, join } = await setup();
  await block(a, 'right');
  await untilSettled(a, b, await join('c'));
  expect(a.cluster.members).toHaveLength(3);
});
