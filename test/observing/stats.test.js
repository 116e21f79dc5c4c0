/** Stats in the simulator, where counts and times are exact. */
import { Actor } from 'corecast';
import { describe, expect, test } from 'vitest';
import { Observed } from '../fixtures/actors/observed.js';
import { times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { classOf, dispatcherOf, PROPAGATION, settledStats, threadOf } from './fixtures/stats.js';

const LEFT = { dispatcher: 'left' };

describe('counts', () => {
  test('a new system has one thread and nothing else', async () => {
    const { kit } = await ownKit();
    const { at, threads, dispatchers, cluster, persistence, ...lists } = await settledStats(kit);
    expect([cluster, persistence]).toEqual([undefined, undefined]);
    expect(at).toBe(Date.UTC(2000, 0, 1));
    expect(threads).toMatchObject([{ thread: 'main', actors: 0, messages: 0, queued: 0, ageMs: 0 }]);
    expect(dispatchers).toMatchObject([{ dispatcher: 'main', threads: 1, threadsLost: 0 }]);
    expect(Object.values(lists).flat()).toEqual([]);
  });

  test('actors and messages add up by thread, dispatcher and class', async () => {
    const { kit, system } = await ownKit('two.thread-pool-executor.fixed-pool-size = 2');
    const [a, b] = times(2, () => system.spawn(Observed, { dispatcher: 'two' }));
    times(3, () => a.tell.echo());
    times(4, () => a.tell.send(b, 'echo'));
    const stats = await settledStats(kit);
    expect(stats.threads.map(({ thread, actors, messages }) => [thread, actors, messages])).toEqual([
      ['main', 0, 0],
      ['two-1', 1, 7],
      ['two-2', 1, 4],
    ]);
    expect(dispatcherOf(stats, 'two')).toMatchObject({ threads: 2, actors: 2, messages: 11, queued: 0 });
    expect(stats.classes).toMatchObject([{ className: 'Observed', actors: 2, messages: 11 }]);
    expect(stats.traffic).toEqual([
      { from: 'main', to: 'two-1', messages: 7 },
      { from: 'two-1', to: 'two-2', messages: 4 },
    ]);
    expect(JSON.parse(JSON.stringify(stats))).toEqual(stats);
  });

  test('a failure counts, and a Rejection does not', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed, { name: 'observed' });
    observed.tell.fail('first');
    observed.tell.refuse();
    await kit.advance(5);
    observed.tell.fail('second');
    const stats = await settledStats(kit);
    const [who, at] = [{ actor: '/user/observed', className: 'Observed' }, stats.at];
    expect(classOf(stats, 'Observed')).toMatchObject({ messages: 3, failures: 2, restarts: 2, deadLetters: 1 });
    expect(stats.failing).toEqual([
      { ...who, failures: 2, restarts: 2, failedToStart: false, stopped: false, at, error: 'RangeError: second' },
    ]);
    expect(stats.recentFailures).toEqual([
      { ...who, at, method: 'fail', error: 'RangeError: second' },
      { ...who, at: at - 5, method: 'fail', error: 'RangeError: first' },
    ]);
    await kit.advance(60_000);
    expect(await settledStats(kit)).toMatchObject({ failing: [], recentFailures: { length: 2 } });
  });

  test('a class that has only restarted stays listed', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed);
    await kit.restart(observed);
    await system.stop(observed);
    expect(classOf(await settledStats(kit), 'Observed')).toMatchObject({ actors: 0, restarts: 1 });
  });

  test('dead letters are charged to the class of a stopped actor, and like ones are listed once', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed, { name: 'observed' });
    await observed.ask.nonsense().catch(() => {});
    await system.stop(observed);
    times(300, () => observed.tell.echo());
    const stats = await settledStats(kit);
    expect(classOf(stats, 'Observed')).toMatchObject({ actors: 0, messages: 0, deadLetters: 301 });
    expect(stats.recentDeadLetters).toMatchObject([
      {
        actor: '/user/observed',
        className: 'Observed',
        method: 'echo',
        reason: 'stopped',
        sender: undefined,
        count: 300,
      },
      { method: 'nonsense', reason: 'unknown-method', count: 1 },
    ]);
  });

  test('with context-propagation a dead letter names its sender', async () => {
    const { kit, system } = await ownKit(PROPAGATION);
    system.spawn(Observed, { name: 'sender' }).tell.send(system.spawn(Observed), 'nonsense');
    expect((await settledStats(kit)).recentDeadLetters).toMatchObject([{ sender: '/user/sender' }]);
  });

  test('a caller that changes its stats changes no later ones', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed);
    observed.tell.fail();
    await settledStats(kit);
    await kit.killThreadOf(observed);
    for (const failure of (await settledStats(kit)).recentFailures) failure.error = 'changed';
    expect((await settledStats(kit)).recentFailures.map(({ error }) => error)).toContain('RangeError: boom');
  });
});

describe('times', () => {
  test('waiting runs from the send, and handling until the handler has settled', async () => {
    const { kit, system } = await ownKit();
    const [observed, gate] = [system.spawn(Observed), kit.probe()];
    observed.tell.wait(gate.ref);
    observed.tell.echo();
    const pass = await gate.expect('pass');
    await kit.advance(40);
    pass.reply();
    const { waiting, handling } = classOf(await settledStats(kit), 'Observed');
    for (const histogram of [waiting, handling]) {
      const upTo = (ms) => histogram.buckets.find(({ upToMs }) => upToMs === ms).count;
      expect(histogram).toMatchObject({ samples: 2, count: 2, sumMs: 40, p50Ms: 0.001, p99Ms: 49.5 });
      expect([0.001, 25, 50, 60_000].map(upTo)).toEqual([1, 1, 2, 2]);
    }
  });

  test('a time past the last bound is in the count and the sum', async () => {
    const { kit, system } = await ownKit();
    const gate = kit.probe();
    system.spawn(Observed).tell.wait(gate.ref);
    const pass = await gate.expect('pass');
    await kit.advance(100_000);
    pass.reply();
    const { handling } = classOf(await settledStats(kit), 'Observed');
    expect(handling).toMatchObject({ count: 1, sumMs: 100_000, p99Ms: 60_000 });
    expect(handling.buckets.at(-1).count).toBe(0);
  });
});

describe('the sampler', () => {
  test('takes every message of a method that is seldom sent', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed);
    for (let sent = 0; sent < 30; sent++) {
      observed.tell.echo();
      await kit.advance(50);
    }
    expect(classOf(await settledStats(kit), 'Observed').handling).toMatchObject({ samples: 30, count: 30 });
  });

  test('takes few of a flood, whose weights add up to it', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed);
    times(20_000, () => observed.tell.echo());
    const { messages, handling } = classOf(await settledStats(kit), 'Observed');
    expect(messages).toBe(20_000);
    expect(handling.samples).toBeLessThan(50);
    expect(handling.count).toBeGreaterThan(20_000 / 4);
    // The call of stats has made the next one a sample, which stands for the rest.
    observed.tell.echo();
    expect(classOf(await settledStats(kit), 'Observed').handling).toMatchObject({
      samples: handling.samples + 1,
      count: 20_001,
    });
  });

  test('does not charge the end of an old flood to the next message', async () => {
    const { kit, system } = await ownKit();
    const [flooded, quiet] = times(2, () => system.spawn(Observed));
    times(20_000, () => flooded.tell.echo());
    const before = classOf(await settledStats(kit), 'Observed').handling;
    await kit.advance(60_000);
    quiet.tell.echo();
    const stats = await settledStats(kit);
    expect(classOf(stats, 'Observed').handling.count).toBe(before.count + 1);
    expect(stats.conversations.map(({ perSecond }) => perSecond <= 1)).toEqual([true]);
  });

  test('does not lose a rare method in a flood', async () => {
    class Rare extends Actor {
      seldom() {}
    }
    const { kit, system } = await ownKit();
    const [observed, rare] = [system.spawn(Observed), system.spawn(Rare)];
    times(5000, (index) => (index === 4000 ? rare.tell.seldom() : observed.tell.echo()));
    expect(classOf(await settledStats(kit), 'Rare').waiting).toMatchObject({ samples: 1, count: 1 });
  });

  test('reaches each of a round of recipients', async () => {
    const { kit, system } = await ownKit();
    const observedActors = times(4, () => system.spawn(Observed, LEFT));
    // An even stride would be 200, and reach only one of them.
    for (let tick = 0; tick < 390; tick++) {
      times(40, (index) => observedActors[index % 4].tell.echo());
      await kit.advance(10);
    }
    const { conversations } = await settledStats(kit);
    expect(conversations.filter(({ perSecond }) => perSecond > 500)).toHaveLength(4);
  });

  test('takes every message with context-propagation', async () => {
    const { kit, system } = await ownKit(PROPAGATION);
    const observed = system.spawn(Observed);
    times(500, () => observed.tell.echo());
    expect(classOf(await settledStats(kit), 'Observed').waiting).toMatchObject({ samples: 500, count: 500 });
  });
});

describe('conversations', () => {
  test('have the rate of the last seconds, and are forgotten when they end', async () => {
    const { kit, system } = await ownKit();
    const [a, b] = ['a', 'b'].map((name) => system.spawn(Observed, { name }));
    await kit.advance(10);
    a.tell.every(20, 'send', b, 'echo');
    await kit.advance(8990);
    expect((await settledStats(kit)).conversations).toEqual(
      expect.arrayContaining([
        { sender: '/user/a', actor: '/user/b', method: 'echo', perSecond: 50, hops: undefined },
        { sender: '/user/a', actor: '/user/a', method: 'send', perSecond: 50, hops: undefined },
      ]),
    );
    await system.stop(a);
    await kit.advance(4000);
    expect((await settledStats(kit)).conversations).toEqual([]);
  });
});

describe('mailboxes', () => {
  test('the twenty deepest are listed, with what each actor is doing', async () => {
    const { kit, system } = await ownKit('small { mailbox-type = bounded, mailbox-capacity = 99 }');
    const gate = kit.probe();
    times(60, (index) => {
      const observed = system.spawn(Observed, { name: `observed-${index}`, mailbox: 'small' });
      observed.tell.wait(gate.ref);
      times(index, () => observed.tell.echo());
    });
    const stats = await settledStats(kit);
    expect(stats.mailboxes.map(({ queued }) => queued)).toEqual(times(20, (index) => 59 - index));
    expect(stats.mailboxes[0]).toEqual({
      actor: '/user/observed-59',
      className: 'Observed',
      thread: expect.stringMatching(/^default-dispatcher-\d$/),
      state: 'busy',
      handling: 'wait',
      awaitingMs: expect.any(Number),
      queued: 59,
      capacity: 99,
      children: 0,
    });
    expect(dispatcherOf(stats, 'default-dispatcher').queued).toBe((59 * 60) / 2);
  });

  test('a stashed message is queued, counts once, and has waited since its send', async () => {
    const { kit, system } = await ownKit();
    const observed = system.spawn(Observed, LEFT);
    observed.tell.stashEchoes(true);
    observed.tell.echo();
    await kit.advance(30);
    const held = await settledStats(kit);
    expect(held.mailboxes).toMatchObject([{ state: 'idle', queued: 1, capacity: undefined }]);
    expect(threadOf(held, 'left')).toMatchObject({ messages: 1, queued: 1 });
    observed.tell.stashEchoes(false);
    const stats = await settledStats(kit);
    expect(stats.mailboxes).toEqual([]);
    expect(classOf(stats, 'Observed')).toMatchObject({ messages: 3, waiting: { sumMs: 30 } });
  });

  test('a push that waits for room is queued', async () => {
    const { kit, system } = await ownKit('small { mailbox-type = bounded, mailbox-capacity = 2 }');
    const observed = system.spawn(Observed, { mailbox: 'small' });
    observed.tell.wait(kit.probe().ref);
    await kit.settle();
    times(5, () => observed.push.echo().catch(() => {}));
    expect((await settledStats(kit)).mailboxes).toMatchObject([{ queued: 5, capacity: 2 }]);
  });
});

describe('the tables are bounded', () => {
  test('classes past 255 are counted together', async () => {
    const { kit, system } = await ownKit();
    times(600, (index) => {
      const type = Object.defineProperty(class extends Observed {}, 'name', { value: `Made${index}` });
      system.spawn(type, { dispatcher: index < 400 ? 'left' : 'right' }).tell.echo();
    });
    const { classes } = await settledStats(kit);
    const sum = (key) => classes.reduce((total, each) => total + each[key], 0);
    expect(classes.length).toBeLessThanOrEqual(256);
    expect(classOf({ classes }, '(other)').messages).toBeGreaterThanOrEqual(600 - 255);
    expect([sum('actors'), sum('messages')]).toEqual([600, 600]);
  });

  test('long names, ids and errors are cut', async () => {
    const { kit, system } = await ownKit();
    const type = Object.defineProperty(class extends Observed {}, 'name', { value: 'é'.repeat(500) });
    system.spawn(type).tell.echo();
    const entity = system.entity(Observed, 'x'.repeat(60_000));
    entity.tell.fail('y'.repeat(1_000_000));
    entity.tell['z'.repeat(50_000)]();
    const stats = await settledStats(kit);
    expect(classOf(stats, 'é'.repeat(63))).toMatchObject({ actors: 1, messages: 1 });
    expect(stats.recentFailures[0].error).toMatch(/^RangeError: y{1988}…$/);
    expect(stats.recentDeadLetters[0].method).toMatch(/^z{2000}…$/);
    expect(stats.failing[0].actor).toHaveLength(2001);
    expect(JSON.stringify(stats).length).toBeLessThan(30_000);
  });

  test('the lists keep the worst and the newest', async () => {
    const { kit, system } = await ownKit('corecast.loglevel = off');
    const worst = system.spawn(Observed, { name: 'worst', ...LEFT });
    for (let index = 0; index < 1200; index++) {
      const observed = system.spawn(Observed, { name: `observed-${index}`, ...LEFT });
      observed.tell.fail();
      observed.tell.nonsense();
      if (index % 100 === 0) worst.tell.fail();
      await kit.advance(1);
    }
    const { failing, recentFailures, recentDeadLetters, conversations } = await settledStats(kit);
    expect([failing, recentFailures, recentDeadLetters, conversations].map(({ length }) => length)).toEqual([
      20, 50, 50, 20,
    ]);
    expect(failing[0]).toMatchObject({ actor: '/user/worst', failures: 12 });
    expect([recentFailures[0].actor, recentDeadLetters[49].actor]).toEqual([
      '/user/observed-1199',
      '/user/observed-1150',
    ]);
  });
});
