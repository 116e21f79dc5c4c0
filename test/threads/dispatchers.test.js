import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { threadId as mainThread } from 'node:worker_threads';
import { ActorStoppedError, ActorSystem, ConfigError, OverloadedError } from 'corecast';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { ThreadActor } from '../fixtures/actors/threads.js';
import { deadLettersTo, ownSystem, rejectionOf, sharedSystem, thrownBy } from '../fixtures/system.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';

const threadsOf = (refs) => Promise.all(refs.map((ref) => ref.ask.thread()));

async function workers(system) {
  return (await system.stats()).threads.slice(1);
}

describe('the number of threads', () => {
  test.each([
    ['fork-join-executor.parallelism-factor = 1.1', 3],
    ['fork-join-executor { parallelism-factor = 0.1, parallelism-min = 2 }', 2],
    ['fork-join-executor { parallelism-factor = 9, parallelism-min = 4, parallelism-max = 3 }', 3],
    ['fork-join-executor.parallelism-factor = 0.1', 1],
    ['executor = affinity-pool-executor, affinity-pool-executor.parallelism-factor = 1.5', 3],
    ['executor = thread-pool-executor, thread-pool-executor.fixed-pool-size = 3', 3],
    ['thread-pool-executor { fixed-pool-size = off, core-pool-size-factor = 0.5 }', 1],
    ['throughput = 1', 2],
  ])('on two cores, with { %s }, is %i', async (block, threads) => {
    const { system } = await ownSystem(`sized { ${block} }`);
    const refs = Array.from({ length: 2 * threads }, () => system.spawn(TestActor, { dispatcher: 'sized' }));
    expect(new Set(await threadsOf(refs)).size).toBe(threads);
    expect((await workers(system)).map(({ actors }) => actors)).toEqual(Array(threads).fill(2));
  });

  test('grows only as actors need them', async () => {
    const { system } = await ownSystem();
    expect(await workers(system)).toEqual([]);
    await system.ready(system.spawn(TestActor, { dispatcher: 'default-blocking-io-dispatcher' }));
    expect(await workers(system)).toMatchObject([
      { thread: 'default-blocking-io-dispatcher-1', dispatcher: 'default-blocking-io-dispatcher', actors: 1 },
    ]);
  });
});

describe('placement', () => {
  const shared = sharedSystem(`
    app.pools.one = { thread-pool-executor.fixed-pool-size = 1 }
    corecast.inner.fork-join-executor.parallelism-max = 1
    other-name = left
    corecast.actor.deployment {
      /fixed { dispatcher = right }
      "/tree/*" { dispatcher = left }
      "/tree/job*" { dispatcher = right }
      /tree/job-main { dispatcher = main }
      "/deep/**" { dispatcher = right }
    }
  `);
  const spawn = (options) => shared.system.spawn(TestActor, options);
  const threadOn = (dispatcher) => spawn({ dispatcher }).ask.thread();

  test('an id is any config path, or an alias, and no two dispatchers share a thread', async () => {
    const ids = ['main', 'left', 'right', 'app.pools.one', 'inner', 'default-dispatcher'];
    const threads = await Promise.all(ids.map(threadOn));
    expect(new Set(threads).size).toBe(ids.length);
    expect(threads[0]).toBe(mainThread);
    expect(await threadOn('other-name')).toBe(threads[1]);
    expect(await threadOn('corecast.inner')).toBe(threads[4]);
  });

  test('a deployment wins over code', async () => {
    expect(await spawn({ name: 'fixed', dispatcher: 'left' }).ask.thread()).toBe(await threadOn('right'));
  });

  test('the most specific deployment wins, and * matches one segment', async () => {
    const tree = spawn({ name: 'tree', dispatcher: 'inner' });
    const children = await Promise.all(['any', 'job-1', 'job-main'].map((name) => tree.ask.spawn({ name })));
    const grandchild = await children[0].ask.spawn({ dispatcher: 'inner' });
    expect(await threadsOf([...children, grandchild])).toEqual(
      await Promise.all(['left', 'right', 'main', 'inner'].map(threadOn)),
    );
  });

  test('a final ** matches every descendant', async () => {
    const deep = spawn({ name: 'deep', dispatcher: 'left' });
    const child = await deep.ask.spawn();
    const refs = [deep, child, await child.ask.spawn()];
    expect(await threadsOf(refs)).toEqual(await Promise.all(['left', 'right', 'right'].map(threadOn)));
  });

  test("a child does not inherit its parent's dispatcher", async () => {
    const child = await spawn({ dispatcher: 'left' }).ask.spawn();
    expect(await threadsOf([spawn({ near: child, dispatcher: 'default-dispatcher' })])).toEqual(
      await threadsOf([child]),
    );
    expect(await child.ask.thread()).not.toBe(await threadOn('left'));
  });

  test.each(['main', 'left', 'default-dispatcher'])('near takes the thread of an actor on %s', async (dispatcher) => {
    const anchor = spawn({ dispatcher });
    const fromOtherThread = await spawn({ dispatcher: 'right' }).ask.spawn({ near: anchor });
    const refs = [anchor, spawn({ near: anchor }), spawn({ near: anchor, dispatcher }), fromOtherThread];
    expect(new Set(await threadsOf(refs)).size).toBe(1);
  });

  test('near throws on a conflict with a dispatcher, a deployment, a pool or a pinned actor', () => {
    const near = spawn({ dispatcher: 'left' });
    for (const options of [
      { near, dispatcher: 'right' },
      { near, name: 'fixed' },
      { near: shared.system.pool(TestActor, { dispatcher: 'left' }) },
      { near: spawn({ dispatcher: 'pinned' }) },
    ]) {
      expect(thrownBy(() => spawn(options))).toMatchObject({ code: 'PLACEMENT' });
    }
  });

  test('an actor stays where it is, also through a restart', async () => {
    const actor = spawn();
    const thread = await actor.ask.thread();
    for (let more = 0; more < 5; more++) spawn({ near: actor });
    await rejectionOf(actor.ask.fail(new Error('restart')));
    expect(await actor.ask.thread()).toBe(thread);
  });

  test('a blocked dispatcher holds up its own actors and no others', async () => {
    const [blocker, neighbour, outsider] = ['left', 'left', 'right'].map((dispatcher) => spawn({ dispatcher }));
    const timeline = createTimeline();
    blocker.tell.block(timeline);
    await until(timeline, 'blocking');
    const delayed = neighbour.ask.note(timeline, 'neighbour');
    await outsider.ask.note(timeline, 'outsider');
    note(timeline, 'unblock');
    await delayed;
    expect(notes(timeline)).toEqual(['blocking', 'outsider', 'unblock', 'neighbour']);
  });
});

test('a new actor takes the emptiest thread, whichever thread spawns it', async () => {
  const { system } = await ownSystem();
  const first = system.spawn(TestActor);
  const colocated = [first, system.spawn(TestActor, { near: first }), system.spawn(TestActor, { near: first })];
  const others = [await first.ask.spawn(), system.spawn(TestActor)];
  const [fullThread, empty] = await threadsOf([first, others[0]]);
  expect(empty).not.toBe(fullThread);
  expect(await others[1].ask.thread()).toBe(empty);

  await Promise.all(colocated.slice(1).map((ref) => system.stop(ref)));
  expect(await system.spawn(TestActor).ask.thread()).toBe(fullThread);
});

describe('a turn', () => {
  const shared = sharedSystem(`
    corecast.actor.default-dispatcher.throughput = 3
    right.throughput = 1
    timed { fork-join-executor.parallelism-max = 1, throughput = 100, throughput-deadline-time = 1ms }
  `);

  test.each([
    ['main', 0, 'aaabbbaaabbbab'],
    ['left', 0, 'aaabbbaaabbbab'],
    ['right', 0, 'ababababababab'],
    ['timed', 2, 'ababababababab'],
  ])('on %s, with messages of %i ms, runs two full mailboxes as %s', async (dispatcher, busyMs, order) => {
    const [sender, ...refs] = [1, 2, 3].map(() => shared.system.spawn(ThreadActor, { dispatcher }));
    const timeline = createTimeline();
    await Promise.all(refs.map((ref) => shared.system.ready(ref)));
    await sender.ask.burst(refs, 7, timeline, busyMs);
    expect(notes(timeline).join('')).toBe(order);
  });

  test.each(['main', 'left'])('on %s leaves room for timers and I/O under endless messages', async (dispatcher) => {
    expect(await shared.system.spawn(ThreadActor, { dispatcher }).ask.churnThroughTimerAndIo()).toEqual([
      'timer',
      'file',
    ]);
  });
});

describe('PinnedDispatcher', () => {
  test('gives each actor a thread, which ends with it', async () => {
    const { system } = await ownSystem();
    const [one, other] = [1, 2].map(() => system.spawn(TestActor, { dispatcher: 'pinned' }));
    expect(new Set([mainThread, ...(await threadsOf([one, other]))]).size).toBe(3);
    const deadLetters = deadLettersTo(system, one);
    await system.stop(one);
    await expect(one.ask.echo('as it ends')).rejects.toThrow(ActorStoppedError);
    // No event marks the orderly end of a thread.
    await vi.waitFor(async () => expect(await workers(system)).toHaveLength(1), { timeout: 30_000 });
    await expect(one.ask.echo('after its end')).rejects.toThrow(ActorStoppedError);
    expect((await deadLetters.first(2)).map(({ args }) => args[0])).toEqual(['as it ends', 'after its end']);

    const next = system.spawn(TestActor, { dispatcher: 'pinned' });
    await expect(one.ask.add('for the old one')).rejects.toThrow(ActorStoppedError);
    expect([await next.ask.items(), await other.ask.items()]).toEqual([[], []]);
  });

  test('makes spawn throw at max-threads, on any thread, until an actor stops', async () => {
    const { system } = await ownSystem('corecast.max-threads = 2');
    const [parent, pinned] = ['left', 'pinned'].map((dispatcher) => system.spawn(TestActor, { dispatcher }));
    for (const dispatcher of ['pinned', 'right']) {
      expect(() => system.spawn(TestActor, { dispatcher })).toThrow(OverloadedError);
      await expect(parent.ask.spawn({ dispatcher })).rejects.toThrow('raise corecast.max-threads');
    }
    await system.stop(pinned);
    expect(() => system.pool(TestActor, { dispatcher: 'pinned', size: 2 })).toThrow(OverloadedError);
    const child = await parent.ask.spawn({ dispatcher: 'pinned' });
    expect(await child.ask.echo('fits')).toBe('fits');
  });
});

describe('CallingThreadDispatcher', () => {
  const shared = sharedSystem('calling.type = CallingThreadDispatcher');

  test.each(['main', 'left'])('stays on %s with its spawner, and runs a tell before it returns', async (dispatcher) => {
    const [parent, timeline] = [shared.system.spawn(ThreadActor, { dispatcher }), createTimeline()];
    const child = await parent.ask.tellInline('calling', timeline);
    expect(notes(timeline)).toEqual(['handled', 'tell returned']);
    expect(await child.ask.thread()).toBe(await parent.ask.thread());
  });

  test('queues a tell while the actor is busy', async () => {
    const [actor, timeline] = [shared.system.spawn(TestActor, { dispatcher: 'calling' }), createTimeline()];
    actor.tell.hold(timeline);
    const queued = actor.ask.note(timeline, 'queued');
    expect(notes(timeline)).toEqual(['holding']);
    note(timeline, 'release');
    await queued;
    expect(notes(timeline)).toEqual(['holding', 'release', 'released', 'queued']);
  });
});

describe('a config file', () => {
  function configFile(text) {
    const folder = mkdtempSync(join(tmpdir(), 'corecast-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'app.conf'), text);
    return join(folder, 'app.conf');
  }

  async function startFrom(text) {
    const system = await ActorSystem.start({ config: configFile(text) });
    onTestFinished(() => system.terminate());
    return system;
  }

  test.each([
    ['corecast {\n  ask-timeout = soon\n}', /app\.conf:2:\d+: corecast\.ask-timeout: .*duration/],
    ['corecast {\n\n  ask-timout = 1s\n}', /app\.conf:3:\d+: corecast\.ask-timout: .*did you mean ask-timeout/],
  ])('with a mistake in a corecast block fails start: %j', async (text, message) => {
    const error = await rejectionOf(ActorSystem.start({ config: configFile(text) }));
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
  });

  test('has its other blocks checked when they are used, on any thread', async () => {
    const system = await startFrom(
      'typo {\n  througput = 1\n}\njvm.type = "com.example.MyDispatcher"\ncorecast.loglevel = off',
    );
    const message = /app\.conf:2:\d+: typo\.througput: .*did you mean throughput/;
    expect(() => system.spawn(TestActor, { dispatcher: 'typo' })).toThrow(message);
    await expect(system.spawn(TestActor).ask.spawn({ dispatcher: 'typo' })).rejects.toThrow(message);
    expect(() => system.spawn(TestActor, { dispatcher: 'jvm' })).toThrow(/app\.conf:4:.*com\.example\.MyDispatcher/);
  });

  test("of Akka's runs as it is, and actors read the application's keys", async () => {
    const system = await startFrom(`
      akka {
        loggers = ["akka.event.slf4j.Slf4jLogger"]
        loglevel = "OFF"
        actor.guardian-supervisor-strategy = "akka.actor.StoppingSupervisorStrategy"
        actor.deployment./worker { dispatcher = own, mailbox = plain }
      }
      own { type = PinnedDispatcher, executor = "thread-pool-executor", thread-pool-executor.keep-alive-time = 60s }
      plain.mailbox-type = "akka.dispatch.UnboundedMailbox"
      app.greeting = hello
    `);
    const worker = system.spawn(TestActor, { name: 'worker' });
    expect([await worker.ask.setting('app.greeting'), system.config.getString('app.greeting')]).toEqual([
      'hello',
      'hello',
    ]);
    expect(await workers(system)).toMatchObject([{ dispatcher: 'own' }]);
    worker.tell.fail(new Error('stop'));
    await expect(worker.ask.echo()).rejects.toThrow(ActorStoppedError);
  });

  test('is found through CORECAST_CONFIG', async () => {
    vi.stubEnv('CORECAST_CONFIG', configFile('app.from = environment'));
    onTestFinished(() => vi.unstubAllEnvs());
    const system = await ActorSystem.start();
    onTestFinished(() => system.terminate());
    expect(system.config.getString('app.from')).toBe('environment');
  });
});

test('stats count actors and busy time, and do not wait for a blocked thread', async () => {
  const { system } = await ownSystem();
  const [actor, timeline] = [system.spawn(ThreadActor, { dispatcher: 'left' }), createTimeline()];
  system.spawn(TestActor, { dispatcher: 'main' });
  await system.ready(actor);
  const [before] = await workers(system);
  actor.tell.work(timeline, 'worked', 5);
  actor.tell.block(timeline);
  await until(timeline, 'blocking');
  const { threads } = await system.stats();
  note(timeline, 'unblock');
  expect(threads).toMatchObject([
    { thread: 'main', dispatcher: 'main', actors: 1 },
    { thread: 'left-1', dispatcher: 'left', actors: 1 },
  ]);
  expect(threads[1].busyMs).toBeGreaterThan(before.busyMs);
  expect(threads.every(({ utilization }) => utilization >= 0 && utilization <= 1)).toBe(true);
});
