import { ActorSystem, contextKey } from 'corecast';
import { EventSourced } from 'corecast/persistence';
import { describe, expect, onTestFinished, test } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { ISOLATION, onThreads } from '../fixtures/isolation.js';
import { ownKit } from '../fixtures/simulation.js';
import { Collector, inbox, ownSystem, thrownBy } from '../fixtures/system.js';
import { JOBS } from './fixtures/flags.js';
import { requestId, user } from './fixtures/keys.js';
import { Worker } from './fixtures/worker.js';

const NONE = [undefined, undefined];
const ALICE = { name: 'Alice', since: new Date(7), roles: new Set(['admin']), team: undefined };

async function toArray(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

describe.each([['on real threads', ownSystem], ...onThreads(['in the test kit', ownKit])])(
  'a context key %s',
  (_, start) => {
    test.each([
      ['an actor', (system) => system.spawn(Worker), 'context'],
      ["an actor on the sender's thread", (system) => system.spawn(Worker, { dispatcher: 'main' }), 'context'],
      ['an entity', (system) => system.entity(Worker, 'one'), 'context'],
      ['a pool', (system) => system.pool(JOBS), 'contextLater'],
      ['a concurrent pool', (system) => system.pool(JOBS, { concurrency: 8 }), 'contextLater'],
      ...onThreads(['a task', (system) => system.tasks(JOBS), 'contextLater']),
    ])('reaches %s, and no other message there', async (_, create, method) => {
      const ref = create((await start()).system);
      const ask = () => ref.ask[method]();
      const asks = range(20).flatMap((n) => [requestId.run(`r${n}`, () => user.run(ALICE, ask)), ask()]);
      expect(await Promise.all(asks)).toEqual(range(20).flatMap((n) => [[`r${n}`, ALICE], NONE]));
    });

    test("goes on through a handler's messages and pipes, but not its timers", async () => {
      const { system } = await start();
      const [first, second] = ['left', 'right'].map((dispatcher) => system.spawn(Worker, { dispatcher }));
      const seen = inbox(system);
      expect(await requestId.run('r', () => first.ask.relay(second))).toEqual(['r', undefined]);
      for (const [index, method] of ['tellContext', 'pipeContext', 'timeContext'].entries()) {
        requestId.run(method, () => first.tell[method](seen.ref));
        if (start === ownKit && method === 'timeContext') return;
        expect((await seen.first(index + 1))[index][0]).toBe(method === 'timeContext' ? undefined : method);
      }
    });

    test('reaches each step of a stream and each input of a map, wherever they are read', async () => {
      const { system } = await start();
      const stream = requestId.run('stream', () => system.spawn(Worker).stream.contexts());
      const map = requestId.run('map', () => system.pool(JOBS).map.context(range(2000)));
      expect(await requestId.run('reader', () => toArray(stream))).toEqual(range(3).fill(['stream', undefined]));
      expect(await requestId.run('reader', () => toArray(map))).toEqual(range(2000).fill(['map', undefined]));
    });
  },
);

test.each(['main', 'default-dispatcher'])("the logger is called with the request's values, from %s", async (place) => {
  const lines = new Collector();
  const write = (_, message) => lines.add([message.split(/[ :]/, 2).join(' '), requestId.get()]);
  const system = await ActorSystem.start({
    config: { corecast: ISOLATION },
    logger: { debug() {}, info: write, warn: write, error: write },
  });
  onTestFinished(() => system.terminate());
  const worker = system.spawn(Worker, { name: 'worker', ...(place === 'main' && { dispatcher: place }) });
  requestId.run('r1', () => worker.tell.log('first'));
  worker.tell.log('second');
  requestId.run('r3', () => worker.tell.missing());
  requestId.run('r4', () => worker.tell.failInHandler());
  expect(await lines.first(4)).toEqual([
    ['first', 'r1'],
    ['second', undefined],
    ['Dead letter', 'r3'],
    ['/user/worker failed', 'r4'],
  ]);
});

test("a persistent actor keeps each request's values past a write, and its stored messages have none", async () => {
  const seen = new Collector();
  class Account extends EventSourced {
    static typeName = 'account';

    initialState() {
      return 0;
    }

    apply(state) {
      return state + 1;
    }

    async pay() {
      this.reliably(Account, 'payee').receive();
      await this.persist({});
      return requestId.get();
    }

    receive() {
      seen.add(requestId.get());
    }
  }
  const { kit, system } = await ownKit();
  const asks = range(4).map((n) => requestId.run(`r${n}`, () => system.entity(Account, `payer-${n % 2}`).ask.pay()));
  expect(await Promise.all(asks)).toEqual(['r0', 'r1', 'r2', 'r3']);
  await requestId.run('driver', () => kit.settle());
  expect(seen.items).toEqual(range(4).fill(undefined));
});

test('run nests, gives back what its function returns, and lasts past an await', async () => {
  const seen = await requestId.run('outer', async () => {
    const inner = requestId.run(7, () => contextKey('requestId').get());
    await null;
    return [inner, requestId.get(), user.get()];
  });
  expect([seen, requestId.get()]).toEqual([[7, 'outer', undefined], undefined]);
});

test.each(['', 'x'.repeat(5000), '\ud800', 0, false, null, undefined, 10n ** 30n])('a key holds %#', (value) => {
  expect(user.run('outer', () => user.run(value, user.get))).toBe(value);
});

test('a value that is not plain data, or is huge, is refused at run', async () => {
  const ref = (await ownKit()).system.spawn(Worker);
  for (const value of [{ done() {} }, new (class Session {})(), ref, 'x'.repeat(100_000)]) {
    expect(thrownBy(() => user.run(value, () => {}))).toMatchObject({
      code: 'SERIALIZATION',
      message: expect.stringContaining('Cannot set the context key "user": value'),
    });
  }
  expect(() => contextKey()).toThrow('contextKey takes a name');
});

test.each(['pool', ...onThreads('tasks')])("currentCall().log in %s writes with the request's values", async (kind) => {
  const lines = new Collector();
  const write = (fields, message) => lines.add([fields, message, requestId.get()]);
  const system = await ActorSystem.start({
    config: { corecast: ISOLATION },
    logger: { debug() {}, info() {}, warn: write, error: write },
  });
  onTestFinished(() => system.terminate());
  const jobs = system[kind](JOBS, { name: 'jobs' });
  await requestId.run('r1', () => jobs.ask.log('first'));
  await jobs.ask.log('second');
  const fields = { actor: expect.stringMatching(/^\/user\/jobs/), since: new Date(5), callback: expect.any(String) };
  expect(await lines.first(2)).toEqual([
    [fields, 'first', 'r1'],
    [fields, 'second', undefined],
  ]);
});
