import { currentCall } from 'corecast';
import { describe, expect, test } from 'vitest';
import { countOf } from '../fixtures/counters.js';
import { range } from '../fixtures/helpers.js';
import { onThreads } from '../fixtures/isolation.js';
import { inbox, listen, ownSystem, rejectionOf, threadsOnly } from '../fixtures/system.js';
import { createFlags, JOBS, raised } from './fixtures/flags.js';
import { raise } from './fixtures/jobs.js';
import { Worker } from './fixtures/worker.js';

/** The watchdog and ask-timeout set a busy thread's alarm sooner or later, which would hide a missing one. */
const NO_OTHER_ALARMS = `
  corecast.ask-timeout = 1h
  corecast.actor.default-dispatcher.blocked-thread-warning = 1h
`;

/** Starts the call, and gives it up once it has raised its first flag. */
async function cancelWhenRunning(ref, method) {
  const [controller, flags] = [new AbortController(), createFlags()];
  const outcome = rejectionOf(ref.with({ signal: controller.signal }).ask[method](flags));
  await raised(flags, 0);
  controller.abort('enough');
  expect(await outcome).toBe('enough');
  return flags;
}

/** Gives the call up at its first progress. */
function cancelAtProgress(ref, method, ...args) {
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort('enough') };
  return rejectionOf(ref.with(options).ask[method](...args));
}

describe('ctx.throwIfCancelled', () => {
  test.each(['spin', 'pollAsync'])('ends %s when the asker gives up, and is no failure', async (method) => {
    const { system, logs } = await ownSystem();
    const worker = system.spawn(Worker);
    await worker.ask.handled();
    for (const round of range(3)) {
      await cancelWhenRunning(worker, method);
      expect(await worker.ask.handled()).toBe(2 + round);
    }
    expect(logs.items).toEqual([]);
  });

  test.each(['left', 'main'])('ends a loop on %s at the timeout of its ask', async (dispatcher) => {
    const worker = (await ownSystem()).system.spawn(Worker, { dispatcher });
    await worker.ask.handled();
    expect((await rejectionOf(worker.with({ timeout: 50 }).ask.spin())).code).toBe('ASK_TIMEOUT');
    expect(await worker.ask.handled()).toBe(2);
  });

  test('ends a loop at ask-timeout', async () => {
    const worker = (await ownSystem('corecast.ask-timeout = 200ms')).system.spawn(Worker);
    await worker.with({ timeout: Infinity }).ask.handled();
    expect((await rejectionOf(worker.ask.spin())).code).toBe('ASK_TIMEOUT');
    expect(await worker.with({ timeout: Infinity }).ask.handled()).toBe(2);
  });

  test.each(['spawn', 'pool'])("goes on throwing after a timeout on the asker's thread, with %s", async (kind) => {
    const { system } = await ownSystem();
    const [worker, seen] = [system[kind](Worker, { dispatcher: 'main' }), inbox(system)];
    await worker.ask.handled();
    expect((await rejectionOf(worker.with({ timeout: 100 }).ask.spinTwice(seen.ref))).code).toBe('ASK_TIMEOUT');
    expect(await seen.find()).toEqual(['CANCELLED', 'CANCELLED']);
  });

  test('does not hide from ask-timeout that the loop holds up its thread', async () => {
    const { system } = await ownSystem('corecast.ask-timeout = 200ms');
    const [worker, neighbour] = range(2).map(() => system.spawn(Worker, { dispatcher: 'left' }));
    await system.ready(neighbour);
    const flags = createFlags();
    worker.tell.spin(flags);
    await raised(flags, 0);
    expect((await rejectionOf(neighbour.ask.handled())).code).toBe('ASK_TIMEOUT');
  });

  test('ends a loop whose cancel waits behind more messages than the ring holds', async () => {
    const worker = (await ownSystem(NO_OTHER_ALARMS)).system.spawn(Worker);
    const [flags, controller] = [createFlags(), new AbortController()];
    const outcome = rejectionOf(worker.with({ signal: controller.signal }).ask.spin(flags));
    await raised(flags, 0);
    for (const _ of range(5000)) worker.tell.handled('x'.repeat(1000));
    controller.abort();
    await outcome;
    expect(await worker.ask.handled()).toBe(5001);
  });

  test("ends an entity's loop at a cancel, and at a stop", async () => {
    const { system } = await ownSystem(NO_OTHER_ALARMS);
    const [entity, flags] = [system.entity(Worker, 'one'), createFlags()];
    await cancelWhenRunning(entity, 'spin');
    expect(await entity.ask.handled()).toBe(1);
    const outcome = rejectionOf(entity.ask.spin(flags));
    await raised(flags, 0);
    await system.stop(entity);
    expect((await outcome).code).toBe('ACTOR_STOPPED');
  });

  test("in work that is no message's is not set off by an ask's cancel", async () => {
    const flags = createFlags();
    const worker = (await ownSystem()).system.spawn(Worker, { args: [flags] });
    await raised(flags, 0);
    await cancelWhenRunning(worker, 'linger');
    await worker.ask.handled();
    raise(flags, 1);
    expect(await worker.ask.pumped()).toBe('done');
  });

  test("in detached work is not set off by a neighbour's failure", async () => {
    const [worker, flags] = [(await ownSystem()).system.spawn(Worker), createFlags()];
    // The actor's calls are told apart only from its first look.
    await cancelWhenRunning(worker, 'spin');
    const detached = worker.ask.pollDetached(flags).catch(({ code }) => code);
    await raised(flags, 0);
    await rejectionOf(worker.ask.failInHandler());
    await worker.ask.countDetached('turns', 2);
    raise(flags, 1);
    expect(await detached).toBe('done');
  });

  test.each(['ask', 'tell'])('ends the loop of an %s when the actor is stopped', async (verb) => {
    const { system, logs } = await ownSystem();
    const [worker, flags] = [system.spawn(Worker), createFlags()];
    const outcome = worker[verb].spin(flags)?.catch(({ code }) => code);
    await raised(flags, 0);
    await system.stop(worker);
    expect(await outcome).toBe(verb === 'ask' ? 'ACTOR_STOPPED' : undefined);
    expect(logs.items).toEqual([]);
  });

  test("is not set off by another ask's cancel, which takes effect meanwhile", async () => {
    const { system } = await ownSystem();
    const letters = listen(system, 'deadLetter');
    const [worker, flags, controller] = [system.spawn(Worker), createFlags(), new AbortController()];
    const running = worker.ask.spinUntil(flags);
    await raised(flags, 0);
    const queued = rejectionOf(worker.with({ signal: controller.signal }).ask.handled());
    const last = worker.ask.handled();
    controller.abort();
    await queued;
    expect((await letters.find()).reason).toBe('asker-gave-up');
    raise(flags, 1);
    expect([await running, await last]).toEqual(['done', 1]);
  });

  test('in detached work follows its own ask, and not the message that is being handled', async () => {
    const worker = (await ownSystem()).system.spawn(Worker);
    const first = createFlags();
    const untouched = worker.ask.pollDetached(first);
    await raised(first, 0);
    await cancelWhenRunning(worker, 'pollAsync');
    await raised(await cancelWhenRunning(worker, 'pollDetached'), 2);
    raise(first, 1);
    expect(await untouched).toBe('done');
  });
});

describe('currentCall', () => {
  test.each([{}, { router: 'round-robin' }, { concurrency: 4 }, { onError: 'restart' }])(
    'frees the routee of a function pool with %o',
    async (options) => {
      const { system, logs } = await ownSystem();
      const jobs = system.pool(JOBS, { size: 1, ...options });
      expect(await cancelAtProgress(jobs, 'spin')).toBe('enough');
      await cancelWhenRunning(jobs, 'spinAfterAwait');
      expect(await jobs.ask.echo(1)).toBe(1);
      expect(logs.items).toEqual([]);
    },
  );

  test('frees the routee when a map is left in the middle of a batch', async () => {
    const jobs = (await ownSystem()).system.pool(JOBS, { size: 1 });
    const inputs = [...range(5000), 'spin', ...range(100)];
    const signal = AbortSignal.timeout(300);
    await expect(async () => {
      for await (const _ of jobs.with({ signal }).map.spinIf(inputs));
    }).rejects.toThrow('timeout');
    expect(await jobs.ask.echo(1)).toBe(1);
  });

  test.each(['pool', ...onThreads('tasks')])(
    'has a signal in %s, which aborts when the asker gives up',
    async (kind) => {
      const jobs = (await ownSystem()).system[kind](JOBS);
      const flags = await cancelWhenRunning(jobs, 'awaitSignal');
      await raised(flags, 1);
      expect(countOf(flags, 1)).toBe(1);
    },
  );

  test.each(['pool', ...onThreads('tasks')])('stays cancelled in %s, for work that outlasts the call', async (kind) => {
    const jobs = (await ownSystem()).system[kind](JOBS);
    const flags = await cancelWhenRunning(jobs, 'pollTwice');
    await raised(flags, 1);
    expect(countOf(flags, 1)).toBe(1);
  });

  test('has a signal that aborts when the pool is stopped', async () => {
    const { system, logs } = await ownSystem();
    const [jobs, flags] = [system.pool(JOBS), createFlags()];
    const outcome = rejectionOf(jobs.ask.awaitSignal(flags));
    await raised(flags, 0);
    await system.stop(jobs);
    expect((await outcome).cause.code).toBe('ACTOR_STOPPED');
    expect(logs.items).toEqual([]);
  });

  threadsOnly.test('lets a task that looks run its finally, and kills one that goes on', async () => {
    const jobs = (await ownSystem()).system.tasks(JOBS, { dispatcher: 'left' });
    const flags = createFlags();
    await cancelAtProgress(jobs, 'spin', flags);
    const thread = await jobs.ask.thread();
    expect(countOf(flags, 1)).toBe(1);
    await cancelAtProgress(jobs, 'stubborn');
    expect(await jobs.ask.thread()).not.toBe(thread);
  });

  test('outside any call is never cancelled', () => {
    const call = currentCall();
    expect([call.throwIfCancelled(), call.progress(1), call.signal.aborted]).toEqual([undefined, undefined, false]);
  });
});
