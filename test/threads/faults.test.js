import { ActorInitError, ActorStoppedError, ThreadLostError } from 'corecast';
import { describe, expect, onTestFinished, test } from 'vitest';
import { FailsToStart, Traced } from '../fixtures/actors/lifecycle.js';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { ThreadActor } from '../fixtures/actors/threads.js';
import { listen, ownSystem, rejectionOf, runProgram, sharedSystem, threadsOnly } from '../fixtures/system.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';

describe('a thread that dies', () => {
  test.each([
    ['exit', 'exit', ''],
    ['exhaustHeap', 'out-of-memory', 'left.resource-limits.max-old-generation-size = 32MiB'],
    ['loopForEver', 'watchdog', 'left.max-handler-time = 1s'],
  ])('in %s() is reported as %s and replaced, and old refs work again', async (method, reason, config) => {
    const { system, logs } = await ownSystem(config);
    const [killer, bystander] = [1, 2].map(() => system.spawn(ThreadActor, { dispatcher: 'left', args: [['given']] }));
    const [losses, failures, timeline] = [listen(system, 'threadLost'), listen(system, 'failure'), createTimeline()];
    const thread = await bystander.ask.thread();
    bystander.tell.add('lost');
    const held = rejectionOf(bystander.ask.hold(timeline));
    await until(timeline, 'holding');

    const error = await rejectionOf(killer.ask[method]());
    expect(error).toBeInstanceOf(ThreadLostError);
    expect([error.code, (await held).code]).toEqual(['THREAD_LOST', 'THREAD_LOST']);
    expect(await bystander.ask.items()).toEqual(['given']);
    expect(await killer.ask.thread()).not.toBe(thread);

    expect(losses.items).toMatchObject([
      { thread: 'left-1', dispatcher: 'left', reason, handlers: [{ actor: killer.path, method }] },
    ]);
    expect(failures.items).toMatchObject([
      { actor: killer, error: expect.any(ThreadLostError) },
      { actor: bystander, error: expect.any(ThreadLostError) },
    ]);
    expect(logs.items[0].message).toContain(`while in ${method}() of ${killer.path}`);
  });

  test("rejects other workers' asks, and leaves their actors alone", async () => {
    const { system } = await ownSystem();
    const [victim, asker] = ['left', 'right'].map((dispatcher) => system.spawn(ThreadActor, { dispatcher }));
    asker.tell.add('kept');
    expect(await asker.ask.rejectionFrom(victim, 'exit')).toBeInstanceOf(ThreadLostError);
    expect(await asker.ask.relay(victim, 'ask', 'echo', 'back')).toBe('back');
    expect(await asker.ask.items()).toEqual(['kept']);
  });

  test('has the descendants of its actors stopped, on any thread, before they are built anew', async () => {
    const { system } = await ownSystem();
    const timeline = createTimeline();
    const parent = system.spawn(Traced, { name: 'parent', dispatcher: 'left', args: [timeline] });
    const near = await parent.ask.spawnTraced({ name: 'near', dispatcher: 'left' });
    const far = await near.ask.spawnTraced({ name: 'far', dispatcher: 'right' });
    const failures = listen(system, 'failure');
    far.tell.hold(timeline);
    await until(timeline, 'holding');

    await rejectionOf(parent.ask.exit());
    const later = parent.ask.relatives();
    await expect(near.ask.echo()).rejects.toThrow(ActorStoppedError);
    note(timeline, 'release');
    expect(await later).toMatchObject({ children: [] });
    expect(notes(timeline).slice(-4)).toEqual(['released', 'far stopped', 'parent constructed', 'parent started']);
    expect(failures.items).toMatchObject([{ actor: parent }]);
  });

  test('leaves its actors stopped if their parent so decides', async () => {
    const { system } = await ownSystem('corecast.actor.guardian-supervisor-strategy = stop');
    const actor = system.spawn(TestActor, { dispatcher: 'left' });
    await rejectionOf(actor.ask.exit());
    await expect(actor.ask.echo()).rejects.toMatchObject({ code: 'ACTOR_STOPPED', cause: { code: 'THREAD_LOST' } });
  });

  test('has its actors built anew if their parent resumes them', async () => {
    const { system } = await ownSystem('corecast.actor.guardian-supervisor-strategy = resume');
    const actor = system.spawn(TestActor, { dispatcher: 'pinned' });
    actor.tell.add('lost');
    await rejectionOf(actor.ask.exit());
    expect(await actor.ask.items()).toEqual([]);
  });

  test("in an actor's start gives that actor ActorInitError, and the others a restart", async () => {
    const { system } = await ownSystem();
    const bystander = system.spawn(TestActor, { dispatcher: 'left' });
    await system.ready(bystander);
    const killer = system.spawn(FailsToStart, { dispatcher: 'left', args: ['exit'] });
    await expect(system.ready(killer)).rejects.toThrow(ActorInitError);
    expect(await bystander.ask.echo('restarted')).toBe('restarted');
  });

  test('again and again waits for its replacement, and messages wait with it', async () => {
    const { system } = await ownSystem('corecast.thread-restart-backoff { min = 1h, max = 1h }');
    const actor = system.spawn(TestActor, { dispatcher: 'left' });
    const hasThread = async () => (await system.stats()).threads.length === 2;
    // A loaded machine can stretch a life past the point where it counts as settled.
    for (let deaths = 0; deaths < 20 && (await hasThread()); deaths++) await rejectionOf(actor.ask.exit());
    expect(await hasThread()).toBe(false);
    await expect(actor.with({ timeout: 10 }).ask.echo()).rejects.toMatchObject({ code: 'ASK_TIMEOUT' });
    await system.terminate({ timeout: 1000 });
  });
});

test("resource-limits reach a dispatcher's threads and no others", async () => {
  const { system } = await ownSystem(`left.resource-limits {
    max-old-generation-size = 64MiB, max-young-generation-size = 8MiB, code-range-size = 32MiB, stack-size = 2MiB
  }`);
  const [limited, free] = ['left', 'right'].map((dispatcher) => system.spawn(ThreadActor, { dispatcher }));
  expect(await limited.ask.limits()).toEqual({
    maxOldGenerationSizeMb: 64,
    maxYoungGenerationSizeMb: 8,
    codeRangeSizeMb: 32,
    stackSizeMb: 2,
  });
  expect((await free.ask.limits()).maxOldGenerationSizeMb).toBeGreaterThan(64);
});

describe.each([
  ['throwInTimer', 'thrown in a timer'],
  ['floatRejection', 'floating'],
])('a stray error from %s() on a worker', (method, message) => {
  test('is logged with its stack and published, and the actors go on', async () => {
    const { system, logs } = await ownSystem();
    const [actor, strays] = [system.spawn(ThreadActor, { dispatcher: 'left' }), listen(system, 'uncaughtError')];
    actor.tell.add('kept');
    actor.tell[method]();
    expect(await strays.find()).toMatchObject({ thread: 'left-1', dispatcher: 'left', error: { message } });
    expect(await actor.ask.items()).toEqual(['kept']);
    expect(logs.items).toMatchObject([
      { level: 'error', fields: { err: { stack: expect.stringMatching('threads.js') } } },
    ]);
    expect(strays.items).toHaveLength(1);
  });

  test('replaces the thread with on-uncaught-error = restart-thread', async () => {
    const { system } = await ownSystem('corecast.on-uncaught-error = restart-thread');
    const actor = system.spawn(ThreadActor, { dispatcher: 'left' });
    const [strays, losses] = [listen(system, 'uncaughtError'), listen(system, 'threadLost')];
    actor.tell.add('lost');
    actor.tell[method]();
    expect(await losses.find()).toMatchObject({ reason: 'error', error: { cause: { message } } });
    expect(strays.items).toMatchObject([{ error: { message } }]);
    expect(await actor.ask.items()).toEqual([]);
  });
});

threadsOnly.test("a stray error on the main thread is left to Node's own handling", async () => {
  const { code, stderr } = await runProgram('threads/programs/stray-error-on-main.js').ended;
  expect(code).toBe(1);
  expect(stderr).toContain('Error: thrown in a timer');
  expect(stderr).not.toContain('Uncaught error on thread');
});

threadsOnly.test.each([
  ['open', ['loopForEver']],
  ['closed', expect.arrayContaining(['loopForEver'])],
])(
  'with the inspector %s, the watchdog spares a thread at a breakpoint and kills one that loops',
  async (state, warned) => {
    const { stdout } = await runProgram('threads/programs/debugged.js', state).ended;
    expect(JSON.parse(stdout)).toEqual({ answer: 'resumed', loops: ['THREAD_LOST', 'THREAD_LOST'], warned });
  },
);

threadsOnly.test('all threads share process.env, whenever they started', async () => {
  const { system } = await ownSystem();
  const refs = ['left', 'right'].map((dispatcher) => system.spawn(ThreadActor, { dispatcher }));
  refs.push(system.tasks(new URL('../fixtures/tasks.js', import.meta.url)));
  onTestFinished(() => void delete process.env.CORECAST_TEST_TURN);
  await Promise.all(refs.map((ref) => ref.ask.swapEnv('CORECAST_TEST_TURN', 'early')));
  process.env.CORECAST_TEST_TURN = 'main';
  const found = [];
  for (const [index, ref] of refs.entries()) found.push(await ref.ask.swapEnv('CORECAST_TEST_TURN', `${index}`));
  expect([...found, process.env.CORECAST_TEST_TURN]).toEqual(['main', '0', '1', '2']);
});

describe('the watchdog', () => {
  const shared = sharedSystem(`
    corecast.actor.default-dispatcher { blocked-thread-warning = 50ms, fork-join-executor.parallelism-max = 1 }
    right.blocked-thread-warning = 50ms
  `);
  const spawn = (dispatcher) => shared.system.spawn(ThreadActor, { dispatcher });
  const naming = (ref, method) => {
    return listen(shared.system, 'threadBlocked', ({ handlers }) => {
      return handlers.some((each) => each.actor === ref.path && each.method === method);
    });
  };

  test.each(['default-dispatcher', 'right'])('names the handler that holds a thread of %s', async (dispatcher) => {
    const [actor, timeline] = [spawn(dispatcher), createTimeline()];
    const reports = naming(actor, 'block');
    const blocked = actor.ask.block(timeline);
    const report = await reports.find();
    note(timeline, 'unblock');
    expect(report).toMatchObject({ dispatcher, handlers: [{ actor: actor.path, method: 'block' }] });
    expect(report.blockedMs).toBeGreaterThanOrEqual(50);
    expect(await blocked).toBe('blocked');
    const record = await shared.logs.find(({ message }) => message.includes(`block() of ${actor.path}`));
    expect(record.level).toBe('warn');
  });

  test('names the handlers in progress when the thread is held after an await', async () => {
    const [waiter, blocker, timeline] = [spawn(), spawn(), createTimeline()];
    const reports = listen(shared.system, 'threadBlocked', ({ handlers }) => handlers.length > 1);
    waiter.tell.hold(timeline);
    // Messages to two actors may be handled in either order.
    await until(timeline, 'holding');
    blocker.tell.blockLater(timeline);
    const { handlers } = await reports.find();
    for (const text of ['unblock', 'release']) note(timeline, text);
    expect(handlers.map(({ actor, method }) => `${actor} ${method}`).sort()).toEqual(
      [`${waiter.path} hold`, `${blocker.path} blockLater`].sort(),
    );
  });

  test('is silent about thread-pool and pinned dispatchers, and reports one hold once', async () => {
    const quiet = ['left', 'pinned'].map((dispatcher) => [spawn(dispatcher), createTimeline()]);
    const [first, second, timeline] = [spawn(), spawn('right'), createTimeline()];
    const all = listen(shared.system, 'threadBlocked', ({ handlers }) => handlers[0]?.method === 'block');
    for (const [actor, own] of quiet) actor.tell.block(own);
    await Promise.all(quiet.map(([, own]) => until(own, 'blocking')));
    // Two reports in a row show that every earlier hold has outlasted the limit twice.
    for (const actor of [first, second]) {
      const reports = naming(actor, 'block');
      actor.tell.block(timeline);
      await reports.find();
    }
    for (const each of [timeline, ...quiet.map(([, own]) => own)]) note(each, 'unblock');
    expect(all.items.map(({ handlers }) => handlers[0].actor)).toEqual([first.path, second.path]);
  });
});

test('max-handler-time spares a handler that awaits, a thread under endless messages, and the main thread', async () => {
  const { system } = await ownSystem(`
    corecast.actor.default-dispatcher { max-handler-time = 500ms, fork-join-executor.parallelism-max = 2 }
    left.max-handler-time = 1s
  `);
  const [waiter, churner, reference] = [undefined, undefined, 'left'].map((dispatcher) => {
    return system.spawn(ThreadActor, { dispatcher });
  });
  const [losses, timeline] = [listen(system, 'threadLost'), createTimeline()];
  await Promise.all([waiter, churner, reference].map((ref) => system.ready(ref)));
  const held = waiter.ask.hold(timeline);
  await churner.ask.startChurning();
  const killed = rejectionOf(reference.ask.block(timeline));
  await system.spawn(ThreadActor, { dispatcher: 'main' }).ask.work(timeline, 'main worked', 600);
  await killed;
  note(timeline, 'release');
  expect(await held).toBe('held');
  await system.stop(churner);
  expect(losses.items).toMatchObject([{ dispatcher: 'left', reason: 'watchdog' }]);
});
