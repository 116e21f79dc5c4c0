import { ActorSystem, AskTimeoutError } from 'corecast';
import { parseString } from 'corecast/hocon';
import { registerMetrics } from 'corecast/inspector';
import { Echo, Money } from './actors';
import { testMessages } from './messages';

// A guard against hangs, on a machine that may be busy.
jest.setTimeout(60_000);

describe.each(['real', 'fake'])('with %s timers', (timers) => {
  let system: ActorSystem;

  beforeAll(async () => {
    if (timers === 'fake') jest.useFakeTimers();
    system = await ActorSystem.start({ config: { corecast: { cores: 1, loglevel: 'off' } } });
  });

  afterAll(async () => {
    await system.terminate();
    jest.useRealTimers();
  });

  testMessages(() => system);

  test('an actor runs on a worker, with the same classes', async () => {
    const { ask } = system.spawn(Echo);
    expect(await ask.isOnWorker()).toBe(true);
    expect(await ask.convert(new Money(5))).toStrictEqual(new Money(10));
  });

  test('an ask times out', async () => {
    await expect(system.spawn(Echo).with({ timeout: 1 }).ask.waitForCancel()).rejects.toThrow(AskTimeoutError);
  });

  test('a task runs', async () => {
    const jobs = system.tasks<typeof import('./jobs')>(require.resolve('./jobs'));
    expect(await jobs.ask.wrap(1)).toStrictEqual({ n: [1] });
  });

  test('the stats cover the worker', async () => {
    expect((await system.stats()).threads.length).toBeGreaterThan(1);
  });
});

test('a missing optional package is passed over, or named', async () => {
  await using system = await ActorSystem.start({ config: parseString('corecast.context-propagation = on') });
  await expect(registerMetrics(system)).rejects.toThrow('npm install prom-client');
});

test("a worker has the process's environment, and not the test's copy", async () => {
  process.env.SET_BY_TEST = 'yes';
  await using system = await ActorSystem.start();
  expect(await system.pool<typeof import('./jobs')>(require.resolve('./jobs')).ask.env('SET_BY_TEST')).toBeUndefined();
});

test('an actor runs in a child process', async () => {
  await using system = await ActorSystem.start({ config: parseString('isolated.isolation = process') });
  const { ask } = system.spawn(Echo, { dispatcher: 'isolated' });
  expect(await ask.pid()).not.toBe(process.pid);
  expect(await ask.convert(new Money(5))).toStrictEqual(new Money(10));
});
