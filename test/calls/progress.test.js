import { AsyncLocalStorage } from 'node:async_hooks';
import { once } from 'node:events';
import { Actor, currentCall } from 'corecast';
import { describe, expect, test } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { onThreads } from '../fixtures/isolation.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem, rejectionOf } from '../fixtures/system.js';
import { createFlags, JOBS } from './fixtures/flags.js';
import * as jobs from './fixtures/jobs.js';
import { Worker } from './fixtures/worker.js';

/** The progress values of a call, and last its reply. */
async function reportsOf(ref, method, ...args) {
  const seen = [];
  seen.push(await ref.with({ onProgress: (value) => seen.push(value) }).ask[method](...args));
  return seen;
}

const RECIPIENTS = [
  ['an actor', (system) => system.spawn(Worker)],
  ["an actor on the asker's thread", (system) => system.spawn(Worker, { dispatcher: 'main' })],
  ['an actor with a timeout', (system) => system.spawn(Worker).with({ timeout: 60_000 })],
  ['an entity', (system) => system.entity(Worker, 'one')],
  ['a pool', (system) => system.pool(JOBS)],
  ['a group', (system) => system.group([system.spawn(Worker)])],
  ['a broadcast', (system) => system.pool(Worker, { size: 1, router: 'broadcast' })],
  ['an exposed object', (system) => system.expose({ count: jobs.count })],
  ...onThreads(['a task', (system) => system.tasks(JOBS)]),
];

describe.each([['on real threads', ownSystem], ...onThreads(['in the test kit', ownKit])])(
  'progress %s',
  (_, start) => {
    test.each(RECIPIENTS)('of %s comes in order, before the reply', async (_, create) => {
      const ref = create((await start()).system);
      expect(await reportsOf(ref, 'count', 3000)).toEqual([...range(3000), 'done']);
      expect(await ref.ask.count(3)).toBe('done');
    });

    test.each([
      ['concurrent calls', (system) => system.pool(JOBS, { size: 1, concurrency: 2 }), 'countSlowly'],
      ['detached work', (system) => system.spawn(Worker), 'countDetached'],
    ])('of %s reaches each its own asker', async (_, create, method) => {
      const ref = create((await start()).system);
      const unheard = ref.ask[method]('unheard', 5);
      expect(await Promise.all(['a', 'b'].map((name) => reportsOf(ref, method, name, 2)))).toEqual([
        ['a 0', 'a 1', undefined],
        ['b 0', 'b 1', undefined],
      ]);
      await unheard;
    });

    test('of each input of a map reaches the callback', async () => {
      const seen = [];
      const pool = (await start()).system.pool(JOBS).with({ onProgress: (value) => seen.push(value) });
      for await (const _ of pool.map.count(range(500).fill(1)));
      expect(seen).toEqual(range(500).fill(0));
    });

    test("runs the callback in the asker's async context, and a throw there fails the ask", async () => {
      const storage = new AsyncLocalStorage();
      const seen = [];
      const onProgress = (value) => {
        seen.push([value, storage.getStore()]);
        throw new Error('bad callback');
      };
      const worker = (await start()).system.spawn(Worker).with({ onProgress });
      expect((await rejectionOf(storage.run('asker', () => worker.ask.count(3)))).message).toBe('bad callback');
      expect(seen).toEqual([[0, 'asker']]);
    });
  },
);

test.each(['pool', ...onThreads('tasks')])(
  'progress in %s arrives while the handler still holds its thread',
  async (kind) => {
    const [flags, seen] = [createFlags(), []];
    const onProgress = (value) => {
      seen.push(value);
      jobs.raise(flags, 0);
    };
    expect(await (await ownSystem()).system[kind](JOBS).with({ onProgress }).ask.reportAndBlock(flags)).toBe('done');
    expect(seen).toEqual([{ at: new Date(5) }]);
  },
);

test.each(['pool', ...onThreads('tasks')])('a progress value in %s that cannot travel is refused', async (kind) => {
  const ref = (await ownSystem()).system[kind](JOBS);
  expect(await rejectionOf(reportsOf(ref, 'reportFunction'))).toMatchObject({ code: 'SERIALIZATION' });
});

test.each([
  ['an actor', (system, type) => system.spawn(type)],
  ['an actor whose asker listens', (system, type) => system.spawn(type).with({ onProgress() {} })],
  ['a pool', (system, type) => system.pool(type, { size: 1 })],
  ['a concurrent pool', (system, type) => system.pool(type, { size: 1, concurrency: 2, router: 'round-robin' })],
])('progress in %s restarts ask-timeout, also for the asks behind it', async (_, create) => {
  const { kit, system } = await ownKit('corecast.ask-timeout = 1s');
  const calls = [];
  class Slow extends Actor {
    work() {
      calls.push(currentCall());
      return new Promise(() => {});
    }
  }
  const ref = create(system, Slow);
  const outcomes = range(3).map(() => outcomeOf(ref.ask.work()));
  for (const _ of range(5)) {
    await kit.advance(800);
    for (const call of calls) call.progress('alive');
  }
  expect(states(outcomes)).toEqual(['pending', 'pending', 'pending']);
  await kit.advance(1100);
  expect(outcomes[0].error.message).toMatch(/did not answer work\(\) within 1000 ms/);
});

test('onProgress must be a function', async () => {
  const worker = (await ownKit()).system.spawn(Worker);
  expect(() => worker.with({ onProgress: true })).toThrow('onProgress must be a function');
});

test('an async callback that rejects fails the ask', async () => {
  const pool = (await ownSystem()).system.pool(JOBS);
  const onProgress = () => Promise.reject(new Error('bad callback'));
  expect((await rejectionOf(pool.with({ onProgress }).ask.spin())).message).toBe('bad callback');
});

test("a generator's progress restarts ask-timeout in its later steps too", async () => {
  const { kit, system } = await ownKit('corecast.ask-timeout = 1s');
  let call;
  class Slow extends Actor {
    async *items() {
      call = currentCall();
      yield 1;
      await once(this.ctx.signal, 'abort');
    }
  }
  const stream = system.spawn(Slow).stream.items();
  await stream.next();
  const second = outcomeOf(stream.next());
  for (const _ of range(5)) {
    await kit.advance(800);
    call.progress('alive');
  }
  expect(second.state).toBe('pending');
});
