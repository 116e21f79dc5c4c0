import { describe, expect, test } from 'vitest';
import { onThreads } from '../fixtures/isolation.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem, rejectionOf } from '../fixtures/system.js';
import { JOBS } from './fixtures/flags.js';
import { Worker } from './fixtures/worker.js';

async function askFromHere(call) {
  await call();
}

/** The functions that the stack names, up to the test's own. */
async function framesOf(call) {
  const { stack } = await rejectionOf(askFromHere(call));
  expect(stack).not.toMatch(/corecast\/dist|node:/);
  const names = [...stack.matchAll(/^ {4}at (?:async )?(?:\w+\.)?(\S+)/gm)].map(([, name]) => name);
  return names.slice(0, names.indexOf('askFromHere') + 1);
}

describe.each([['on real threads', ownSystem], ...onThreads(['in the test kit', ownKit])])(
  "a rejected ask's stack %s",
  (_, start) => {
    test.each([
      ['an actor', (system) => system.spawn(Worker), 'failInHandler'],
      ["an actor on the asker's thread", (system) => system.spawn(Worker, { dispatcher: 'main' }), 'failInHandler'],
      ['an entity', (system) => system.entity(Worker, 'one'), 'failInHandler'],
      ['a pool', (system) => system.pool(JOBS), 'failInHandler'],
      ['a Rejection', (system) => system.pool(JOBS), 'rejectInHandler'],
      ['an ask with progress', (system) => system.pool(JOBS).with({ onProgress() {} }), 'failInHandler'],
      ...onThreads(['a task', (system) => system.tasks(JOBS), 'failInHandler']),
    ])('of %s shows the handler and then the asker', async (_, create, method) => {
      const ref = create((await start()).system);
      expect(await framesOf(() => ref.ask[method]())).toEqual([method, 'askFromHere']);
    });

    test.each([[[1]], [[1, 2, 3]]])('of a map over %o shows the handler and then the reader', async (inputs) => {
      const pool = (await start()).system.pool(JOBS);
      async function read() {
        for await (const _ of pool.map.failInHandler(inputs));
      }
      expect(await framesOf(read)).toEqual(['failInHandler', 'read', 'askFromHere']);
    });

    test('shows each actor that passed the error on', async () => {
      const { system } = await start();
      const [first, second] = ['left', 'right'].map((dispatcher) => system.spawn(Worker, { dispatcher }));
      expect(await framesOf(() => first.ask.passOnFailure(second))).toEqual([
        'failInHandler',
        'passOnFailure',
        'askFromHere',
      ]);
    });

    test("shows the asker of one of corecast's own errors", async () => {
      const { system } = await start();
      const worker = system.spawn(Worker);
      expect(await framesOf(() => worker.ask.missing())).toEqual(['askFromHere']);
    });
  },
);

test("a timeout's stack shows the asker, and an abort's reason is left as it is", async () => {
  const worker = (await ownSystem()).system.spawn(Worker);
  expect(await framesOf(() => worker.with({ timeout: 1 }).ask.hang())).toEqual(['askFromHere']);

  const [controller, reason] = [new AbortController(), new Error('enough')];
  const { stack } = reason;
  const outcome = rejectionOf(askFromHere(() => worker.with({ signal: controller.signal }).ask.hang()));
  controller.abort(reason);
  expect((await outcome).stack).toBe(stack);
});

test.each(['main', 'left'])('rejections and results from %s settle in the order of their asks', async (dispatcher) => {
  const worker = (await ownKit()).system.spawn(Worker, { dispatcher });
  const settled = [];
  const methods = ['missing', 'handled', 'missing', 'missing', 'handled', 'handled'];
  const record = (index) => () => settled.push(index);
  await Promise.all(methods.map((method, index) => worker.ask[method]().then(record(index), record(index))));
  expect(settled).toEqual([0, 1, 2, 3, 4, 5]);
});

test('an error whose stack cannot be read or written still rejects the ask', async () => {
  const { system } = await ownKit('corecast.actor.serialize-messages = off');
  const unreadable = Object.defineProperty(new Error('odd'), 'stack', {
    get() {
      throw new Error('no stack');
    },
  });
  for (const error of [unreadable, Object.freeze(new Error('odd'))]) {
    const ref = system.expose({ fail: () => Promise.reject(error) }, { onError: 'reject' });
    expect((await rejectionOf(ref.ask.fail())).message).toBe('odd');
  }
});

test("a prepareStackTrace that throws does not replace the ask's error", async () => {
  const worker = (await ownSystem()).system.spawn(Worker);
  await worker.ask.handled();
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = () => {
    throw new Error('no stack');
  };
  const { message } = await rejectionOf(worker.ask.failInHandler());
  Error.prepareStackTrace = prepareStackTrace;
  expect(message).toBe('bad input');
});
