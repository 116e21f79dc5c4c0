import { Actor } from 'corecast';
import { EventSourced, openJournal } from 'corecast/persistence';
import { describe, expect, test } from 'vitest';
import { Device } from '../entities/fixtures/device.js';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { outcomeOf, range } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { inbox, listen, ownSystem } from '../fixtures/system.js';
import { Tally } from '../persistence/fixtures/actors.js';

const LEFT = { dispatcher: 'left' };

const statsOf = async (system, id = 'left') =>
  (await system.stats()).dispatchers.find(({ dispatcher }) => dispatcher === id);
const recycled = async (system) => (await statsOf(system)).threadsRecycled;
const problemsIn = (logs) => logs.items.filter(({ level }) => level !== 'debug').map(({ message }) => message);

describe('in the simulator', () => {
  async function start(config = '') {
    const started = await ownKit(`left.recycle.after-messages = 3\n${config}`);
    const events = [];
    const gate = {};
    let instances = 0;
    class Routee extends Actor {
      #number = ++instances;

      preStart() {
        events.push(`start ${this.#number}`);
      }

      postStop() {
        events.push(`stop ${this.#number}`);
      }

      instance() {
        return this.#number;
      }

      wait() {
        return new Promise((resolve) => Object.assign(gate, { open: () => resolve(this.#number) }));
      }

      async *count(to) {
        yield* range(to);
      }

      relay(ref) {
        return ref.ask.instance();
      }

      self() {
        return this.ctx.self;
      }

      spawn() {
        this.ctx.spawn(TestActor, { dispatcher: 'right' });
      }

      defer() {
        this.ctx.become({ instance: 'stash' });
      }
    }
    const pool = (options) => started.system.pool(Routee, { ...LEFT, size: 1, ...options });
    return { ...started, events, gate, pool };
  }

  const instancesOf = (pool, calls) => Promise.all(range(calls).map(() => pool.ask.instance()));

  test.each([{}, { router: 'round-robin' }, { size: { max: 1 } }, { dispatcher: 'pinned' }])(
    'a backlog is shared out over new threads, which is no failure: %o',
    async (options) => {
      const { kit, system, logs, events, pool } = await start('pinned.recycle.after-messages = 3');
      const reports = ['threadLost', 'failure', 'deadLetter'].map((topic) => listen(system, topic));
      expect(await instancesOf(pool(options), 8)).toEqual([1, 1, 1, 2, 2, 2, 3, 3]);
      await kit.settle();
      expect(events).toEqual(['start 1', 'stop 1', 'start 2', 'stop 2', 'start 3']);
      const totals = { threads: 1, threadsRecycled: 2, threadsLost: 0, messages: 8 };
      expect(await statsOf(system, options.dispatcher)).toMatchObject(totals);
      expect([...reports.flatMap(({ items }) => items), ...problemsIn(logs)]).toEqual([]);
    },
  );

  test("a routee's watcher hears nothing until the routee really stops", async () => {
    const { kit, system, pool } = await start();
    const stopped = [];
    class Watcher extends Actor {
      watch(ref) {
        this.ctx.watch(ref);
      }

      onTerminated({ path }) {
        stopped.push(path);
      }
    }
    const routees = pool();
    const routee = await routees.ask.self();
    await system.spawn(Watcher, { dispatcher: 'right' }).ask.watch(routee);
    await instancesOf(routee, 6);
    await kit.settle();
    expect([await recycled(system), stopped]).toEqual([2, []]);
    await system.stop(routees);
    await kit.settle();
    expect(stopped).toEqual([routee.path]);
  });

  test('one thread of a dispatcher is replaced at a time, and the other goes only half past its limit', async () => {
    const { kit, system, gate, pool } = await start('left { thread-pool-executor.fixed-pool-size = 2 }');
    const routees = pool({ size: 2, router: 'round-robin' });
    const [first, second] = await Promise.all([routees.ask.self(), routees.ask.self()]);
    await first.ask.instance();
    first.tell.wait();
    await kit.settle();
    const calls = range(5).map(() => outcomeOf(second.ask.instance()));
    await kit.settle();
    expect(calls.filter(({ state }) => state === 'resolved')).toHaveLength(3);
    expect(await recycled(system)).toBe(0);
    gate.open();
    await kit.settle();
    expect([calls.at(-1).state, await recycled(system)]).toEqual(['resolved', 2]);
  });

  test('a call that outlasts the deadline lets the others go on, and the thread is replaced later', async () => {
    const { kit, system, logs, gate, pool } = await start();
    const routees = pool({ concurrency: 2 });
    await instancesOf(routees, 2);
    const slow = routees.ask.wait();
    const held = outcomeOf(routees.ask.instance());
    await kit.advance(999);
    expect(held.state).toBe('pending');
    await kit.advance(10_000);
    expect([held.value, await recycled(system)]).toEqual([1, 0]);
    gate.open();
    expect(await slow).toBe(1);
    await kit.advance(10_000);
    expect(await routees.ask.instance()).toBe(2);
    expect(problemsIn(logs)).toEqual([expect.stringContaining('its work did not end within 1000 ms')]);
  });

  test('a stream that stays open holds other calls up only once, and loses no item', async () => {
    const { kit, system, pool } = await start();
    const routees = pool();
    const items = routees.stream.count(100)[Symbol.asyncIterator]();
    const read = [(await items.next()).value];
    await kit.advance(1000);
    for (const _ of range(20)) {
      const call = outcomeOf(routees.ask.instance());
      await kit.settle();
      expect(call.value).toBe(1);
      await kit.advance(500);
    }
    for (let next = await items.next(); !next.done; next = await items.next()) read.push(next.value);
    await kit.settle();
    expect([read, await recycled(system)]).toEqual([range(100), 1]);
  });

  test('a call in progress gets its answer from an actor on the same thread', async () => {
    const { kit, system, pool } = await start();
    const [front, back] = [pool(), pool({ router: 'round-robin' })];
    await instancesOf(front, 2);
    const relayed = outcomeOf(front.ask.relay(back));
    await kit.settle();
    expect([relayed.state, await recycled(system)]).toEqual(['resolved', 1]);
  });

  test('stashed messages go to the new instance', async () => {
    const { kit, pool } = await start('left.recycle.after-messages = 2');
    const routees = pool({ router: 'round-robin' });
    routees.tell.defer();
    const stashed = outcomeOf(routees.ask.instance());
    await routees.ask.self();
    await kit.settle();
    expect(stashed.value).toBe(2);
  });

  test('an ask that has been given up does not reach the new thread', async () => {
    const { kit, system, gate, pool } = await start();
    const routees = pool({ router: 'round-robin' });
    await instancesOf(routees, 2);
    routees.tell.wait();
    const call = outcomeOf(routees.with({ timeout: 100 }).ask.instance());
    await kit.advance(100);
    gate.open();
    await kit.settle();
    expect([call.code, await statsOf(system)]).toMatchObject(['ASK_TIMEOUT', { messages: 3, threadsRecycled: 1 }]);
  });

  test('a shutdown handles the messages that are on their way to a new thread', async () => {
    const { kit, pool } = await start();
    const routees = pool({ router: 'round-robin' });
    await routees.ask.instance();
    const calls = range(20).map(() => outcomeOf(routees.ask.instance()));
    await kit[Symbol.asyncDispose]();
    expect(new Set(calls.map(({ state }) => state))).toEqual(new Set(['resolved']));
  });

  const OBSTACLES = {
    'an ordinary actor': async ({ system }) => system.spawn(TestActor, LEFT),
    async 'an entity that is not persistent'({ system }) {
      await system.entity(Device, 'a').ask.count();
      return system.entity(Device, 'a');
    },
    async 'a routee that has a child'({ pool }) {
      const parents = pool();
      await parents.ask.spawn();
      return parents;
    },
  };

  test.each(Object.keys(OBSTACLES))('%s keeps its thread until it stops, and the log says so once', async (name) => {
    const started = await start('corecast.actor.deployment { "/entities/*/*" { dispatcher = left } }');
    const { kit, system, logs, pool } = started;
    const obstacle = await OBSTACLES[name](started);
    const routees = pool();
    for (const _ of range(3)) {
      await instancesOf(routees, 5);
      await kit.advance(10_000);
    }
    expect(await recycled(system)).toBe(0);
    await system.stop(obstacle);
    await kit.settle();
    expect(await recycled(system)).toBe(1);
    expect(problemsIn(logs)).toEqual([expect.stringContaining(`is not recycled while it runs ${obstacle.path}`)]);
  });

  test('persistent entities recover on the new thread, at once if they are never passivated', async () => {
    const { kit, system, logs } = await ownKit(`
      corecast.persistence.sqlite.path = ":memory:"
      corecast.actor.default-dispatcher { fork-join-executor.parallelism-max = 1, recycle.after-messages = 3 }`);
    let residentStarts = 0;
    class Total extends EventSourced {
      static typeName = 'total';

      initialState() {
        return 0;
      }

      apply(total, amount) {
        return total + amount;
      }

      async add(amount) {
        await this.persist(amount);
        return this.state;
      }
    }
    class Resident extends Total {
      static typeName = 'resident';
      static passivation = false;

      preStart() {
        residentStarts++;
      }
    }
    await system.entity(Resident, 'a').ask.add(1);
    expect(await Promise.all(range(7).map(() => system.entity(Total, 'a').ask.add(1)))).toEqual(range(7, 1));
    await kit.settle();
    expect(await statsOf(system, 'default-dispatcher')).toMatchObject({ threadsRecycled: 2 });
    expect(await statsOf(system, 'journal-dispatcher')).toMatchObject({ threadsRecycled: 0 });
    expect([residentStarts, problemsIn(logs)]).toEqual([3, []]);
  });
});

const FUNCTIONS = new URL('./fixtures/leaker.js', import.meta.url);
/** On a busy machine an attempt may run out of time. */
const isUnexpected = (message) => !message.includes('recycled later');
/** There a thread that waits for its turn would give up too, and leak on. */
const PATIENT = 'corecast { actor.stop-timeout = 30s, ask-timeout = 2m }';
const placesOf = (replies) => new Set(replies.map(({ place }) => place)).size;

describe.each([
  { isolation: 'thread', limit: 'recycle.after-memory = 64MiB', mostMiB: 160 },
  { isolation: 'process', limit: 'recycle.after-memory = 160MiB, max-memory = 300MiB', mostMiB: 240 },
])('on a real $isolation', ({ isolation, limit, mostMiB }) => {
  const start = (limits, config = '') =>
    ownSystem(`left { isolation = ${isolation}, thread-pool-executor.fixed-pool-size = 2, ${limits} }\n${config}`);

  test.each(['balancing', 'round-robin'])('a %s pool that leaks stays bounded, and fails no call', async (router) => {
    const { system, logs } = await start(limit, PATIENT);
    const pool = system.pool(FUNCTIONS, { ...LEFT, router });
    const replies = await Promise.all(range(120).map(() => pool.ask.leak(4)));
    expect(Math.max(...replies.map(({ leakedMiB }) => leakedMiB))).toBeLessThanOrEqual(mostMiB);
    expect(await statsOf(system)).toMatchObject({ threadsLost: 0, messages: 120 });
    expect(problemsIn(logs).filter(isUnexpected)).toEqual([]);
  });

  test('memory is measured between any two messages of a burst', async () => {
    const { system } = await start(limit);
    const pool = system.pool(FUNCTIONS, { ...LEFT, size: 1, router: 'round-robin' });
    // A thread handles short messages in batches.
    await Promise.all(range(2000).map(() => pool.ask.echo()));
    const reports = inbox(system);
    const losses = listen(system, 'threadLost');
    pool.tell.startBurst(pool, reports.ref, 16);
    await Promise.race([reports.first(16), losses.first(1)]);
    expect(losses.items).toEqual([]);
    expect(Math.max(...reports.items)).toBeLessThanOrEqual(mostMiB);
  });

  test('a persistent entity takes each reliable message once, and in order', async () => {
    const { system } = await start(
      'recycle.after-messages = 12',
      'corecast { persistence.sqlite.path = ":memory:", actor.deployment."/entities/tally/*".dispatcher = left }',
    );
    await openJournal(system, { types: [Tally] });
    await system.entity(Tally, 'from').ask.pass('to', range(30));
    const recipient = system.entity(Tally, 'to');
    await Promise.all(range(30).map(() => recipient.ask.add(-1)));
    expect((await recipient.ask.whenItHas(60)).filter((number) => number >= 0)).toEqual(range(30));
    expect(await recycled(system)).toBeGreaterThan(0);
  });

  test('large messages, a map and a stream go on in order', async () => {
    const { system, logs } = await start('recycle.after-messages = 40');
    const pool = system.pool(FUNCTIONS, { ...LEFT, router: 'consistent-hashing' }).with({ hashKey: 'one' });
    const values = range(100).map((number) => (number % 10 === 0 ? Buffer.alloc(100_000, number) : number));
    const replies = await Promise.all(values.map((value) => pool.ask.echo(value)));
    expect(replies.every(({ value }, index) => (value.equals ? value.equals(values[index]) : value === index))).toBe(
      true,
    );
    expect(replies.map(({ call }) => call)).toEqual(range(100).map((index) => (index % 40) + 1));

    const mapped = [];
    for await (const { value } of system.pool(FUNCTIONS, LEFT).map.echo(pool.stream.count(100))) mapped.push(value);
    expect([mapped, problemsIn(logs).filter(isUnexpected)]).toEqual([range(100), []]);
  });
});

test('a process that has had to give an attempt up tries again before a fast leak reaches max-memory', async () => {
  const { system, logs } = await ownSystem(`
    left { isolation = process, recycle.after-memory = 160MiB, max-memory = 400MiB }
    corecast.actor.stop-timeout = 500ms`);
  const pool = system.pool(FUNCTIONS, { ...LEFT, concurrency: 2 });
  const slow = pool.ask.untilLeaked(170);
  const replies = await Promise.all(range(100).map(() => pool.ask.leak(4)));
  await slow;
  expect(problemsIn(logs)[0]).toContain('recycled later');
  expect(placesOf(replies)).toBeGreaterThan(1);
});

test('a thread is not replaced for its garbage', async () => {
  const { system } = await ownSystem('left.recycle.after-memory = 32MiB');
  const pool = system.pool(FUNCTIONS, LEFT);
  expect(placesOf(await Promise.all(range(30).map(() => pool.ask.litter(8))))).toBe(1);
});

test.each([
  ['after-messages = 2', 1],
  ['after-memory = 64MiB', 40],
])('a task thread is replaced with %s', async (limit, megabytes) => {
  const { system, logs } = await ownSystem(`left.recycle.${limit}`);
  const tasks = system.tasks(FUNCTIONS, LEFT);
  const replies = await Promise.all(range(3).map(() => tasks.ask.leak(megabytes)));
  expect(replies.map(({ leakedMiB }) => leakedMiB / megabytes)).toEqual([1, 2, 1]);
  expect(logs.items).toEqual([]);
});
