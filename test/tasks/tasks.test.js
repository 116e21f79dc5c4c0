import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { AskTimeoutError, MailboxFullError, Rejection, SerializationError, ThreadLostError, transfer } from 'corecast';
import { describe, expect, onTestFinished, test } from 'vitest';
import { JOBS } from '../calls/fixtures/flags.js';
import { Routee } from '../fixtures/actors/routee.js';
import { outcomeOf, range } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { deadLettersTo, ownSystem, rejectionOf, sharedSystem } from '../fixtures/system.js';
import { Payload } from '../fixtures/tasks.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';

const TASKS_MODULE = new URL('../fixtures/tasks.js', import.meta.url);
const shared = sharedSystem();

/** Tasks with one thread, unless the options say otherwise. */
function tasks(options) {
  const ref = shared.system.tasks(TASKS_MODULE, { dispatcher: 'left', ...options });
  onTestFinished(() => shared.system.stop(ref));
  return ref;
}

async function busyTasks(options) {
  const [ref, timeline] = [tasks(options), createTimeline()];
  const held = ref.ask.hold(timeline, 'first');
  outcomeOf(held);
  await until(timeline, 'first began');
  return { ref, timeline, held, dead: deadLettersTo(shared.system, ref) };
}

const reasons = async (dead, count) => (await dead.first(count)).map(({ args, reason }) => `${args[1]} ${reason}`);

describe('tasks', () => {
  test('run at the same time, on as many threads as their dispatcher says', async () => {
    const [ref, timeline] = [tasks({ dispatcher: 'default-dispatcher' }), createTimeline()];
    const threads = Promise.all(range(5).map((index) => ref.ask.hold(timeline, `${index}`)));
    await Promise.all([until(timeline, '0 began'), until(timeline, '1 began')]);
    note(timeline, 'release');
    expect(new Set(await threads).size).toBe(2);
  });

  test('are called and made on any thread', async () => {
    const caller = shared.system.spawn(Routee, { dispatcher: 'right' });
    expect(await caller.ask.relay(tasks(), 'echo', 'there')).toBe('there');
    expect(await (await caller.ask.ownTasks(TASKS_MODULE.href)).ask.echo('here')).toBe('here');
    await shared.system.stop(caller);
  });

  test('take and return values as actors do', async () => {
    const ref = tasks();
    const value = { big: 2n ** 70n, zero: -0, map: new Map([[1, Buffer.from('a')]]), parcel: new Payload() };
    const echoed = await ref.ask.echo(value);
    expect(echoed).toEqual(value);
    expect(echoed.parcel.constructor.name).toBe('Payload');
    const moved = new Uint8Array([1, 2]);
    expect([await ref.ask.echo(transfer(moved, [moved.buffer])), moved.length]).toEqual([new Uint8Array([1, 2]), 0]);
    for (const ask of [() => ref.ask.echo(() => {}), () => ref.ask.echo(ref), ref.ask.unsendable]) {
      await expect(ask()).rejects.toThrow(SerializationError);
    }
  });

  test('take and return ports', async () => {
    const { port1, port2 } = new MessageChannel();
    const { port } = await tasks().ask.greet(transfer(port2, [port2]));
    port.postMessage('again');
    expect(await once(port1, 'message')).toEqual(['hello']);
    port.close();
  });

  test('reject with their whole errors, and keep their thread', async () => {
    const ref = tasks();
    const thread = await ref.ask.thread();
    const error = await rejectionOf(ref.ask.fail(false));
    expect(error).toBeInstanceOf(RangeError);
    expect(error).toMatchObject({
      message: 'broken',
      cause: 'why',
      field: 7,
      stack: expect.stringContaining('fixtures/tasks.js'),
    });
    expect(await rejectionOf(ref.ask.fail(true))).toBeInstanceOf(Rejection);
    for (const name of ['missing', 'notATask'])
      expect((await rejectionOf(ref.ask[name]())).code).toBe('UNKNOWN_METHOD');
    expect(await ref.ask.thread()).toBe(thread);
  });

  test('of a module that cannot be loaded reject with the reason', async () => {
    const ref = shared.system.tasks(new URL('./absent.js', import.meta.url));
    await expect(ref.ask.echo()).rejects.toThrow(/absent\.js/);
    await shared.system.stop(ref);
  });

  test('inherit no AsyncLocalStorage store from the task before', async () => {
    const ref = tasks();
    for (const name of ['a', 'b', 'c']) expect(await ref.ask.enterTenant(name)).toEqual([undefined, name]);
  });

  test('that are given up while their thread starts do not hold up the next', async () => {
    const [ref, controller] = [tasks(), new AbortController()];
    await shared.system.ready(ref);
    const first = rejectionOf(ref.with({ signal: controller.signal }).ask.echo());
    await nextTurn();
    controller.abort();
    await first;
    expect(await ref.ask.echo('next')).toBe('next');
  });

  test('have no timeout, whatever ask-timeout says', async () => {
    const [{ system }, timeline] = [await ownSystem('corecast.ask-timeout = 1ms'), createTimeline()];
    const held = system.tasks(TASKS_MODULE).ask.hold(timeline, 'long');
    await until(timeline, 'long began');
    await expect(system.expose({ never: () => until(timeline, 'release') }).ask.never()).rejects.toThrow(
      AskTimeoutError,
    );
    note(timeline, 'release');
    expect(await held).toBeTypeOf('number');
  });
});

describe('a running task', () => {
  test('is killed by its signal, and no other is harmed', async () => {
    const { ref, timeline, held } = await busyTasks({ dispatcher: 'default-dispatcher' });
    const controller = new AbortController();
    const killed = rejectionOf(ref.with({ signal: controller.signal }).ask.spin(timeline));
    const queued = ref.ask.echo('next');
    await until(timeline, 'spinning');
    controller.abort('enough');
    expect([await killed, await queued]).toEqual(['enough', 'next']);
    note(timeline, 'release');
    expect(await held).toBeTypeOf('number');
  });

  test('is killed by its timeout', async () => {
    const ref = tasks();
    await ref.ask.echo();
    await expect(ref.with({ timeout: 100 }).ask.spin(createTimeline())).rejects.toThrow(AskTimeoutError);
    expect(await ref.ask.echo('next')).toBe('next');
  });

  test('that ends its thread rejects, and those behind it run', async () => {
    const ref = tasks();
    const outcomes = await Promise.all([rejectionOf(ref.ask.crash()), rejectionOf(ref.ask.crash()), ref.ask.echo(1)]);
    expect(outcomes).toEqual([expect.any(ThreadLostError), expect.any(ThreadLostError), 1]);
  });

  test('is killed by a stop, and those that wait are dead letters', async () => {
    const { ref, timeline, held, dead } = await busyTasks();
    ref.tell.record(timeline, 'queued');
    await shared.system.stop(ref);
    expect((await rejectionOf(held)).code).toBe('ACTOR_STOPPED');
    expect([await reasons(dead, 1), notes(timeline)]).toEqual([['queued stopped'], ['first began']]);
  });

  test('is awaited by a stop with drain, also through a full queue', async () => {
    const { ref, timeline } = await busyTasks({ maxQueue: 1 });
    ref.tell.record(timeline, 'queued');
    const stopped = shared.system.stop(ref, { drain: true });
    note(timeline, 'release');
    await stopped;
    expect(notes(timeline).slice(-2)).toEqual(['first ended', 'queued']);
  });

  test('is awaited by terminate, with those that wait', async () => {
    const [{ system, logs }, timeline] = [await ownSystem(), createTimeline()];
    const ref = system.tasks(TASKS_MODULE, { dispatcher: 'left' });
    for (const item of range(3)) ref.tell.record(timeline, `${item}`);
    await system.terminate();
    expect([notes(timeline), logs.items]).toEqual([['0', '1', '2'], []]);
  });
});

describe('a waiting task', () => {
  test('is refused beyond maxQueue, which leaves out those that get a thread at once', async () => {
    const [ref, timeline] = [tasks({ maxQueue: 2 }), createTimeline()];
    const dead = deadLettersTo(shared.system, ref);
    const accepted = Promise.all(range(3).map((index) => ref.ask.hold(timeline, `${index}`)));
    await until(timeline, '0 began');
    await expect(ref.ask.record(timeline, 'asked')).rejects.toThrow(MailboxFullError);
    ref.tell.record(timeline, 'told');
    expect(await reasons(dead, 2)).toEqual(['asked mailbox-full', 'told mailbox-full']);
    note(timeline, 'release');
    expect(await accepted).toHaveLength(3);
  });

  test('holds up a push, which is never dropped', async () => {
    const { ref, timeline } = await busyTasks({ maxQueue: 1 });
    const pushes = range(4).map((item) => ref.push.record(timeline, `${item}`));
    const second = outcomeOf(pushes[1]);
    await pushes[0];
    await shared.system.resolve(ref.path);
    expect(second.state).toBe('pending');
    note(timeline, 'release');
    await until(timeline, '3');
    expect(notes(timeline).slice(-4)).toEqual(['0', '1', '2', '3']);
  });

  test('goes by its priority, with a share for the oldest, and before a draining stop', async () => {
    const { ref, timeline } = await busyTasks();
    ref.with({ priority: 5 }).tell.record(timeline, 'low');
    ref.tell.record(timeline, 'plain');
    for (const item of range(9)) ref.with({ priority: -1 }).tell.record(timeline, `${item}`);
    ref.with({ priority: 9 }).tell.record(timeline, 'last');
    const stopped = shared.system.stop(ref, { drain: true });
    note(timeline, 'release');
    await stopped;
    expect(notes(timeline).slice(-12).join(' ')).toBe('0 1 2 3 4 5 6 low 7 8 plain last');
  });

  test('is a dead letter if it is given up or outlives its ttl', async () => {
    const { ref, timeline, dead } = await busyTasks();
    ref.with({ ttl: 1 }).tell.record(timeline, 'stale');
    await expect(ref.with({ timeout: 5 }).ask.record(timeline, 'late')).rejects.toThrow(AskTimeoutError);
    note(timeline, 'release');
    expect(await reasons(dead, 2)).toEqual(['late asker-gave-up', 'stale expired']);
  });
});

test('values arrive equal on both sides of the size at which they stop being posted as text', async () => {
  const ref = tasks();
  const values = range(40, 4070).map((length) => Uint8Array.from({ length }, (_, index) => index + length));
  expect(await Promise.all(values.map((value) => ref.ask.echo(value)))).toEqual(values);
});

test('a thread ends after idle-timeout, and another starts when it is needed', async () => {
  const { kit, system, logs } = await ownKit('left.idle-timeout = 10s');
  const ref = system.tasks(JOBS, { dispatcher: 'left' });
  const first = await ref.ask.thread();
  for (const _ of range(2)) {
    await kit.advance(9000);
    expect(await ref.ask.thread()).toBe(first);
  }
  await kit.advance(10_000);
  expect(await ref.ask.thread()).not.toBe(first);
  expect(logs.items).toEqual([]);
});

test('a stream from a task is refused, with advice', async () => {
  const { code, message } = await rejectionOf(shared.system.tasks(JOBS).stream.echo().next());
  expect([code, message]).toEqual(['NOT_A_STREAM', expect.stringContaining('Use a pool')]);
});
