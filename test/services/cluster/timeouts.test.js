/** `ask-timeout` and deadlines, for asks that pass through gateways. */
import { describe, expect, test } from 'vitest';
import { listen, rejectionOf } from '../../fixtures/system.js';
import { cuttableProxy, newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { entityOn, gate, members, TYPES } from './fixtures/members.js';
import { Scripted } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const CONFIG = 'corecast { ask-timeout = 3s, cluster.lease = 60s }';
const TIMED_OUT = { code: 'ASK_TIMEOUT' };

/** By name. They start under a timeout that a slow machine keeps to. */
async function recipients(a, b) {
  const patient = { entity: (...args) => a.system.entity(...args).with({ timeout: 50_000 }) };
  const entity = async (member) => a.system.entity(Scripted, (await entityOn(patient, member)).path.split('/').at(-1));
  const refs = {
    'an entity here': await entity('a'),
    'an entity there': await entity('b'),
    'an actor': await sendRefTo(b.system.spawn(Scripted), b, a),
    'an actor on the main thread': await sendRefTo(b.system.spawn(Scripted, { dispatcher: 'main' }), b, a),
    'a pool': await sendRefTo(b.system.pool(Scripted, { size: 1 }), b, a),
    'a child': a.system.spawn(Scripted, { member: 'b' }),
  };
  await Promise.all(Object.values(refs).map((ref) => ref.with({ timeout: 50_000 }).ask.where()));
  return refs;
}

async function expectOfEach(refs, outcomeOf, expected) {
  const outcomes = await Promise.all(Object.entries(refs).map(async ([name, ref]) => [name, await outcomeOf(ref)]));
  expect(outcomes).toMatchObject(Object.keys(refs).map((name) => [name, expected]));
}

describe.each(['main', 'left'])('from the dispatcher %s', (dispatcher) => {
  const askerOn = ({ system }) => system.spawn(Scripted, { dispatcher }).with({ timeout: 50_000 });

  test('a batch that takes longer than ask-timeout is answered in full', async () => {
    const [a, b] = await members(nats, 'ab', CONFIG);
    await expectOfEach(await recipients(a, b), (ref) => askerOn(a).ask.askBatch(ref, 70, 100), 0);
  });

  test('an ask behind a handler that takes too long times out', async () => {
    const [a, b] = await members(nats, 'ab', CONFIG);
    const outcomeOf = (ref) => {
      ref.tell.work(7000);
      return rejectionOf(askerOn(a).ask.send(ref, 'ask', 'where'));
    };
    await expectOfEach(await recipients(a, b), outcomeOf, TIMED_OUT);
  });
});

test('an ask to a thread that is blocked times out', async () => {
  const [a, b] = await members(nats, 'ab', CONFIG);
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  await ref.with({ timeout: 50_000 }).ask.where();
  expect(await rejectionOf(ref.ask.block(6000))).toMatchObject(TIMED_OUT);
});

test('a batch times out once its member is out of reach', async () => {
  const [join, line] = [newCluster(nats, TYPES, CONFIG), await cuttableProxy(nats)];
  const [a, b] = [await join('a', { config: line.config }), await join('b')];
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  await ref.with({ timeout: 50_000 }).ask.where();
  const asks = Array.from({ length: 200 }, () => ref.ask.work(100));
  const outcomes = Promise.allSettled(asks);
  await asks[40];
  line.cut();
  expect((await outcomes).at(-1).reason).toMatchObject(TIMED_OUT);
  line.restore();
});

test('an actor on another member does not begin on an ask whose deadline has passed', async () => {
  const [join, line] = [newCluster(nats, TYPES, CONFIG), await cuttableProxy(nats)];
  const [a, b] = [await join('a', { config: line.config }), await join('b')];
  const [local, door] = [b.system.spawn(Scripted), gate(b.system)];
  const [ref, letters] = [await sendRefTo(local, b, a), listen(b.system, 'deadLetter')];
  local.tell.hold(door.ref);
  await door.reached();
  const asked = rejectionOf(ref.with({ timeout: 2000 }).ask.note('late'));
  await sendRefTo(ref, a, b);
  // So that only the deadline that came with the ask can tell the actor.
  line.cut();
  await asked;
  await rejectionOf(local.with({ timeout: 1000 }).ask.where());
  door.open();
  expect(await local.ask.notes()).toEqual([]);
  await letters.find(({ method }) => method === 'note');
  line.restore();
});
