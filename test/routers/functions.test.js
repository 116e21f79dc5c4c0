import { ActorInitError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { range } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { listen, ownSystem, rejectionOf } from '../fixtures/system.js';
import { createTimeline } from '../fixtures/timeline.js';

const FUNCTIONS = new URL('../fixtures/actors/functions.js', import.meta.url);

describe.each([
  ['on real threads', ownSystem],
  ['in the test kit', ownKit],
])('a pool of functions %s', (_, start) => {
  test('calls the exports, and streams from a generator', async () => {
    const jobs = (await start()).system.pool(FUNCTIONS);
    expect([await jobs.ask.default(1), await jobs.ask.add(2, 3), await jobs.ask.later('x')]).toEqual([2, 5, 'x']);
    const items = [];
    for await (const item of jobs.stream.numbers(3)) items.push(item);
    expect(items).toEqual([0, 1, 2]);
    for (const name of ['missing', 'notAFunction'])
      expect((await rejectionOf(jobs.ask[name]())).code).toBe('UNKNOWN_METHOD');
  });

  test('a throw only rejects its call, and ends no stream beside it', async () => {
    const { system, logs } = await start('corecast.actor.stream-window = 2');
    const jobs = system.pool(FUNCTIONS, { size: 1 });
    const stream = jobs.stream.numbers(50);
    const items = [(await stream.next()).value];
    expect(await rejectionOf(jobs.ask.fail(new RangeError('bad input')))).toEqual(new RangeError('bad input'));
    expect(await rejectionOf(jobs.ask.fail('text'))).toBe('text');
    for await (const item of stream) items.push(item);
    expect(items).toEqual(range(50));
    expect(logs.items.filter(({ level }) => level === 'error')).toEqual([]);
    const { classes } = await system.stats();
    expect(classes.find(({ className }) => className === 'functions.js').restarts).toBe(0);
  });

  test('a throw from a tell is a dead letter with an error', async () => {
    const { system } = await start();
    const letters = listen(system, 'deadLetter');
    system.pool(FUNCTIONS).tell.fail('text');
    const { reason, error } = await letters.find();
    expect([reason, error.message, error.cause]).toEqual(['rejected', 'text', 'text']);
  });

  test.each([
    [undefined, []],
    ['restart', []],
    ['reject', ['kept']],
  ])('with onError %s, the routee of a class is left with %j', async (onError, items) => {
    const pool = (await start()).system.pool(TestActor, { size: 1, onError });
    await pool.ask.add('kept');
    await rejectionOf(pool.ask.fail(new Error('bad input')));
    expect(await pool.ask.items()).toEqual(items);
  });
});

test('the functions run on several threads at once', async () => {
  const jobs = (await ownSystem('pair.thread-pool-executor.fixed-pool-size = 2')).system.pool(FUNCTIONS, {
    dispatcher: 'pair',
    router: 'round-robin',
  });
  const timeline = createTimeline();
  const meetings = [
    jobs.ask.meet({ timeline, says: 'a', awaits: 'b' }),
    jobs.ask.meet({ timeline, says: 'b', awaits: 'a' }),
  ];
  expect(await Promise.all(meetings)).toEqual(['a', 'b']);
});

test.each([
  ['is missing', new URL('missing.js', FUNCTIONS), 'missing.js'],
  ['has no function', 'data:text/javascript,export const one = 1', 'exports no function'],
])('a module that %s fails the asks with the cause', async (_, module, text) => {
  const error = await rejectionOf((await ownSystem()).system.pool(module).ask.echo());
  expect(error.cause).toBeInstanceOf(ActorInitError);
  expect(error.message).toContain(text);
});

test('wrong arguments are refused at once', async () => {
  const { system } = await ownKit();
  expect(() => system.pool('./jobs.js')).toThrow('must be a URL or an absolute path');
  expect(() => system.pool(FUNCTIONS, { args: [1] })).toThrow('no constructor to take args');
  expect(() => system.pool(FUNCTIONS, { onError: 'ignore' })).toThrow('onError must be restart or reject');
});

test("piscina's options in the place of the module get advice", async () => {
  const { system } = await ownKit();
  expect(() => system.pool({ filename: FUNCTIONS.href })).toThrow("pool takes a module's URL first");
});
