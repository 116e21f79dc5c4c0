import { getEventListeners, once } from 'node:events';
import { createInterface } from 'node:readline';
import { compose, PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Actor, retry, SerializationError, serviceKey, transfer } from 'corecast';
import { describe, expect, test } from 'vitest';
import { countOf, createCounters } from '../fixtures/counters.js';
import { range } from '../fixtures/helpers.js';
import { onThreads } from '../fixtures/isolation.js';
import { ownKit, seeds } from '../fixtures/simulation.js';
import { ownSystem, rejectionOf, threadsOnly } from '../fixtures/system.js';

const FUNCTIONS = new URL('../fixtures/actors/functions.js', import.meta.url);

async function all(replies) {
  const items = [];
  for await (const item of replies) items.push(item);
  return items;
}

/** An endless input that counts how much of it has been read. */
function endless() {
  const input = { read: 0, closed: false };
  input[Symbol.iterator] = function* () {
    try {
      for (;;) yield input.read++;
    } finally {
      input.closed = true;
    }
  };
  return input;
}

/** Starts a kit with a class whose method `run` calls `handle`. In the kit, a closure reaches every thread. */
async function setUp(handle, { seed = 1, config = '' } = {}) {
  class Worker extends Actor {
    run(...args) {
      return handle.apply(this, args);
    }
  }
  const { kit, system, logs } = await ownKit(config, { seed });
  return { kit, system, logs, Worker, pool: (options) => system.pool(Worker, { size: 2, ...options }) };
}

const TARGETS = {
  'a balancing pool': ({ pool }) => pool(),
  'a pool on the same thread': ({ pool }) => pool({ dispatcher: 'main' }),
  'a pool with maxQueue': ({ pool }) => pool({ maxQueue: 1 }),
  'a round-robin pool': ({ pool }) => pool({ router: 'round-robin' }),
  'a group': ({ system, Worker }) => system.group([system.spawn(Worker), system.spawn(Worker)]),
  'an actor': ({ system, Worker }) => system.spawn(Worker),
};

describe.each(Object.keys(TARGETS))('a map over %s', (target) => {
  const refFor = async (handle, options) => TARGETS[target](await setUp(handle, options));

  test('gives the replies in order, for each kind of input', async () => {
    const ref = await refFor((number, factor = 2) => (number % 7 ? number * factor : Promise.resolve(number * factor)));
    const doubles = range(600).map((number) => 2 * number);
    expect(await all(ref.map.run(range(600)))).toEqual(doubles);
    expect(await all(ref.map.run(Readable.from(range(600))))).toEqual(doubles);
    expect(await all(ref.map.run(ref.map.run(new Set(range(600)), { args: [0.5] }), { args: [4] }))).toEqual(doubles);
    expect(await all(ref.map.run([]))).toEqual([]);
  });

  test.each(seeds(3))('settles each input once, and in order unless told otherwise (seed %i)', async (seed) => {
    let calls = 0;
    const fails = (number) => number % 97 === 50;
    const handle = (number) => {
      calls++;
      if (fails(number)) throw new RangeError(`${number}`);
      return number;
    };
    const ref = await refFor(handle, { seed });
    const texts = async (ordered) =>
      (await all(ref.map.run(range(600), { settle: true, ordered }))).map(
        ({ status, value, reason }) => `${status} ${value ?? reason}`,
      );
    const expected = range(600).map((number) =>
      fails(number) ? `rejected RangeError: ${number}` : `fulfilled ${number}`,
    );
    expect(await texts(true)).toEqual(expected);
    expect((await texts(false)).sort()).toEqual(expected.sort());
    expect(calls).toBe(1200);
  });

  test('throws the first failure after the replies before it, and closes the input', async () => {
    const ref = await refFor((number) => (number >= 500 ? Promise.reject(new Error(`${number}`)) : number));
    const [input, replies] = [endless(), []];
    const reading = async () => {
      for await (const reply of ref.map.run(input)) replies.push(reply);
    };
    await expect(reading()).rejects.toThrow(/^500$/);
    expect([replies, input.closed]).toEqual([range(500), true]);
  });

  test('takes each input and each reply as it is at the time', async () => {
    const state = { last: 0 };
    const ref = await refFor(({ number }, list) => Object.assign(state, { last: number + list.push(0) }));
    function* reused() {
      for (const input = { number: 0 }; input.number < 600; input.number++) yield input;
    }
    const replies = await all(ref.map.run(reused(), { args: [[]] }));
    expect(replies.map(({ last }) => last)).toEqual(range(600).map((number) => number + 1));
  });

  test('makes no dead letters of the calls that it gives up', async () => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const setup = await setUp((number) => (number === 0 ? number : held));
    const letters = [];
    setup.system.events.subscribe('deadLetter', (letter) => letters.push(letter));
    for await (const _ of TARGETS[target](setup).map.run(range(100))) break;
    await setup.kit.advance(0);
    release();
    expect(letters).toEqual([]);
  });

  test.each(['timeout', 'ttl'])('spends no %s on inputs that wait behind its own', async (option) => {
    const setup = await setUp((number) => new Promise((resolve) => waiting.push(() => resolve(number))));
    const waiting = [];
    const reading = all(
      TARGETS[target](setup)
        .with({ [option]: 150 })
        .map.run(range(24)),
    );
    for (const _ of range(24)) {
      await setup.kit.advance(100);
      for (const answer of waiting.splice(0)) answer();
      await setup.kit.advance(0);
    }
    expect(await reading).toEqual(range(24));
  });

  test('names the part of an input or a reply that cannot be sent', async () => {
    const ref = await refFor(() => ({ bad: Symbol() }));
    const [input, reply] = await all(ref.map.run([{ bad: Symbol() }, 1], { settle: true }));
    expect(input.reason.message).toContain(': args[0].bad: ');
    expect(reply.reason.message).toContain(': reply.bad: ');
  });

  test('fails only the input or the reply that cannot be sent', async () => {
    const ref = await refFor((number) => (number === 400 ? () => {} : number));
    const outcomes = await all(ref.map.run(range(600).with(500, Symbol()), { settle: true }));
    expect(outcomes.map(({ value, reason }) => value ?? reason.constructor)).toEqual(
      range(600).with(400, SerializationError).with(500, SerializationError),
    );
  });
});

/** Each gives one input, and then nothing. */
const SILENT_STREAMS = {
  'Node stream': (onClose) => {
    const stream = new Readable({ objectMode: true, read() {} }).on('close', onClose);
    stream.push(1);
    return stream;
  },
  'web stream': (cancel) => new ReadableStream({ start: (stream) => stream.enqueue(1), cancel }),
};

const ENDINGS = {
  'a return before the first read': (replies) => replies.return(),
  'a return between reads': (replies) => replies.next().then(() => replies.return()),
  async 'a return during a read'(replies) {
    await replies.next();
    expect(await Promise.all([rejectionOf(replies.next()), replies.return()])).toMatchObject([
      { name: 'AbortError' },
      { done: true },
    ]);
  },
  async 'a throw during a read'(replies) {
    await replies.next();
    const failures = await Promise.all([replies.next(), replies.throw('enough')].map(rejectionOf));
    expect(failures).toMatchObject([{ name: 'AbortError' }, 'enough']);
  },
  async 'an abort before the first read'(replies, controller) {
    controller.abort('enough');
    await expect(replies.next()).rejects.toBe('enough');
  },
  'an abort between reads': (replies, controller) => replies.next().then(() => controller.abort()),
};

describe('a map', () => {
  test('reads no further ahead of a reader that has stopped, however long the input', async () => {
    const { kit, pool } = await setUp((number) => number);
    const input = endless();
    const replies = pool().map.run(input);
    expect(input.read).toBe(0);
    for (const _ of range(5000)) await replies.next();
    await kit.advance(60_000);
    // Batches have grown to their largest size, of which a few for each routee are under way.
    expect(input.read - 5000).toBeGreaterThan(256);
    expect(input.read - 5000).toBeLessThanOrEqual(64 * 256);
    await replies.return();
    expect(input.closed).toBe(true);
  });

  test.each([1, 3, 100])('has no more than %i inputs under way, if that is its concurrency', async (concurrency) => {
    const ref = (await setUp((number) => number)).pool();
    const input = endless();
    let most = 0;
    for await (const number of ref.map.run(input, { concurrency })) {
      most = Math.max(most, input.read - number);
      if (number === 1000) break;
    }
    expect(most).toBe(concurrency);
  });

  test('has four calls in flight for each core if a group finds its routees by key', async () => {
    const { system, Worker } = await setUp((number) => number, { config: 'corecast.cores = 3' });
    const input = endless();
    const key = serviceKey('workers');
    await system.receptionist.register(key, system.spawn(Worker));
    const replies = system.group(key).map.run(input);
    const first = replies.next();
    expect(input.read).toBe(12);
    await first.then(() => replies.return());
  });

  test.each([
    ['a pool that hashes', ({ pool }) => pool({ size: 4, router: 'consistent-hashing' }), 1],
    ['a pool that broadcasts', ({ pool }) => pool({ size: 4, router: 'broadcast', concurrency: 3 }), 3],
    ['a group of unequal pools', ({ system, pool }) => system.group([pool({ size: 2 }), pool({ size: 5 })]), 4],
  ])('with a timeout, sends %s no more than it can run', async (_, create, calls) => {
    const ref = create(await setUp((number) => number));
    const input = endless();
    const replies = ref.with({ timeout: 1000, hashKey: 'key' }).map.run(input);
    const first = replies.next();
    expect(input.read).toBe(calls);
    await first.then(() => replies.return());
  });

  test('goes on past a slow input, and unordered gives the others first', async () => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const ref = (await setUp((number) => (number === 0 ? held : number))).pool();
    const replies = [];
    for await (const reply of ref.map.run(range(100), { ordered: false })) if (replies.push(reply) === 99) release(0);
    expect([replies.at(-1), replies.toSorted((a, b) => a - b)]).toEqual([0, range(100)]);
  });

  test('answers an input without waiting for the next', async () => {
    const ref = (await setUp((number) => number)).pool();
    const input = new Readable({ objectMode: true, read() {} });
    for (const number of range(1000)) input.push(number);
    let last;
    for await (last of ref.map.run(input)) if (last >= 999) input.push(last < 1005 ? last + 1 : null);
    expect(last).toBe(1005);
  });

  test('gives the replies that are due, and then throws what its input throws', async () => {
    const ref = (await setUp((number) => number)).pool();
    async function* failing() {
      yield* range(300);
      throw new Error('unreadable');
    }
    const replies = [];
    const reading = async () => {
      for await (const { value } of ref.map.run(failing(), { settle: true })) replies.push(value);
    };
    await expect(reading()).rejects.toThrow('unreadable');
    expect(replies).toEqual(range(300));
  });

  test.each(['break', 'abort'])('cancels what runs and what waits at a %s', async (how) => {
    const [begun, aborted] = [[], []];
    const { kit, pool } = await setUp(function (number) {
      if (number === 0) return number;
      begun.push(number);
      const { messageSignal } = this.ctx;
      return new Promise((resolve) => messageSignal.addEventListener('abort', () => resolve(aborted.push(number))));
    });
    const [input, controller] = [endless(), new AbortController()];
    const replies = pool().with({ signal: controller.signal }).map.run(input, { settle: true });
    await replies.next();
    await kit.advance(0);
    if (how === 'abort') controller.abort();
    await (how === 'abort' ? rejectionOf(replies.next()) : replies.return());
    await kit.advance(1000);
    expect([begun.toSorted(), aborted.toSorted(), input.closed]).toEqual([[1, 2], [1, 2], true]);
  });

  test('ends at an abort while its input is silent', async () => {
    const ref = (await setUp((number) => number)).pool();
    const controller = new AbortController();
    const reading = all(ref.with({ signal: controller.signal }).map.run(new Readable({ read() {} })));
    controller.abort(new Error('enough'));
    await expect(reading).rejects.toThrow('enough');
  });

  test.each([1, 2])('destroys a silent stream when a chain of %i is left', async (stages) => {
    const ref = (await setUp((number) => number)).pool();
    const input = new Readable({ objectMode: true, read() {} });
    input.push(1);
    const closed = new Promise((resolve) => input.on('close', resolve));
    for await (const _ of range(stages).reduce((inputs) => ref.map.run(inputs), input)) break;
    await closed;
  });

  test('cancels what runs when a stream that reads it is destroyed', async () => {
    const aborted = [];
    const { kit, pool } = await setUp(async function (number) {
      await once(this.ctx.messageSignal, 'abort');
      aborted.push(number);
    });
    const replies = Readable.from(pool().map.run(range(10)));
    const failure = rejectionOf(pipeline(replies, new PassThrough({ objectMode: true }).resume()));
    await once(replies, 'resume');
    await kit.advance(0);
    replies.destroy();
    expect(await failure).toMatchObject({ code: 'ERR_STREAM_PREMATURE_CLOSE' });
    await kit.advance(0);
    expect(aborted.toSorted()).toEqual([0, 1]);
  });

  describe.each(Object.keys(SILENT_STREAMS))('closes a silent %s', (kind) => {
    test.each(Object.keys(ENDINGS))('at %s', async (ending) => {
      const ref = (await setUp((number) => number)).pool();
      const controller = new AbortController();
      let input;
      const closed = new Promise((resolve) => (input = SILENT_STREAMS[kind](resolve)));
      await ENDINGS[ending](ref.with({ signal: controller.signal }).map.run(input), controller);
      await closed;
      await expect.poll(() => input.destroyed ?? !input.locked).toBe(true);
    });
  });

  test('raises no error from an unread stream that emits one when it is destroyed', async () => {
    const ref = (await setUp((number) => number)).pool();
    const input = compose(new PassThrough(), new PassThrough());
    const closed = new Promise((resolve) => input.on('close', resolve));
    await ref.map.run(input).return();
    await closed;
    expect(input.errored).toMatchObject({ name: 'AbortError' });
  });

  test('unlocks a web stream that ends or fails', async () => {
    const ref = (await setUp((number) => number)).pool();
    const ending = ReadableStream.from(range(600));
    const failing = new ReadableStream({ pull: (stream) => stream.error(new Error('unreadable')) });
    expect(await all(ref.map.run(ending))).toEqual(range(600));
    await expect(all(ref.map.run(failing))).rejects.toThrow('unreadable');
    expect([ending.locked, failing.locked]).toEqual([false, false]);
  });

  test('can be aborted by its own input', async () => {
    const ref = (await setUp((number) => number)).pool();
    const [input, controller] = [endless(), new AbortController()];
    function* aborting() {
      for (const number of input) yield number === 3 ? controller.abort('enough') : number;
    }
    await expect(all(ref.with({ signal: controller.signal }).map.run(aborting()))).rejects.toBe('enough');
    expect(input.closed).toBe(true);
  });

  test('shares one listener on a signal with other maps, asks and retries', async () => {
    const { kit, pool } = await setUp(function () {
      return once(this.ctx.messageSignal, 'abort');
    });
    const controller = new AbortController();
    const { signal } = controller;
    const ref = pool().with({ signal });
    const failing = () => Promise.reject(new Error('down'));
    const calls = range(12).flatMap(() => [all(ref.map.run([1])), ref.ask.run(), retry(failing, { signal })]);
    const failures = Promise.all(calls.map(rejectionOf));
    await kit.advance(0);
    expect(getEventListeners(signal, 'abort')).toHaveLength(1);
    controller.abort('enough');
    expect([await failures, getEventListeners(signal, 'abort')]).toEqual([range(36).fill('enough'), []]);
  });

  test("gives up an actor's silent stream when it is left", async () => {
    let aborted = false;
    const { kit, system, Worker, pool } = await setUp(function (number) {
      if (number !== undefined) return number;
      const { messageSignal } = this.ctx;
      return (async function* () {
        yield 1;
        await once(messageSignal, 'abort');
        aborted = true;
      })();
    });
    for await (const _ of pool().map.run(system.spawn(Worker).stream.run())) break;
    await kit.advance(0);
    expect(aborted).toBe(true);
  });

  test.each(seeds(5))('loses no input to a routee that stops between two (seed %i)', async (seed) => {
    const handle = function (number) {
      const reply = Promise.resolve(number);
      // The second step comes just after the routee has answered.
      if (number % 250 === 100) reply.then(() => {}).then(() => this.ctx.stop());
      return reply;
    };
    const { kit, pool } = await setUp(handle, { seed });
    const reading = all(pool().map.run(range(1000), { settle: true }));
    await kit.advance(60_000);
    expect((await reading).map(({ value, reason }) => value ?? reason)).toEqual(range(1000));
  });

  test('loses no lines that come before it is read', async () => {
    const ref = (await setUp((line) => line)).pool();
    const lines = createInterface({ input: Readable.from(['a\nb\n']) });
    const replies = ref.map.run(lines);
    await once(lines, 'close');
    expect(await all(replies)).toEqual(['a', 'b']);
  });

  test('holds few large inputs, even after many small ones', async () => {
    const ref = (await setUp(({ length }) => length)).pool();
    const large = 'x'.repeat(100_000);
    let [held, most] = [0, 0];
    function* inputs() {
      yield* range(5000).fill('');
      for (const _ of range(500)) {
        most = Math.max(most, ++held);
        yield large;
      }
    }
    for await (const length of ref.map.run(inputs())) if (length > 0) held--;
    expect(most).toBeLessThanOrEqual(64);
  });

  test.each([true, false])('holds few large replies, even after many small ones (ordered: %s)', async (ordered) => {
    const large = 'x'.repeat(300_000);
    let [made, read, most] = [0, 0, 0];
    const { kit, pool } = await setUp((number) => {
      if (number < 5000) return '';
      most = Math.max(most, ++made - read);
      return large;
    });
    for await (const { length } of pool().map.run(range(5300), { ordered }))
      if (length > 0 && read++ === 0) await kit.advance(1000);
    expect([made, read]).toEqual([300, 300]);
    expect(most).toBeLessThanOrEqual(2 * 64);
  });

  test("applies the ref's timeout to each input", async () => {
    const { kit, pool } = await setUp((number) => (number === 500 ? new Promise(() => {}) : number));
    const reading = all(pool().with({ timeout: 1000 }).map.run(range(520), { settle: true }));
    await kit.advance(2000);
    expect((await reading).map(({ value, reason }) => value ?? reason.code)).toEqual(
      range(520).with(500, 'ASK_TIMEOUT'),
    );
  });

  test('refuses wrong arguments at once', async () => {
    const ref = (await setUp(() => {})).pool();
    for (const inputs of ['text', undefined, {}, Promise.resolve([])])
      expect(() => ref.map.run(inputs)).toThrow('an iterable or an async iterable');
    expect(() => ref.map.run([], { order: false })).toThrow('no option "order"');
    expect(() => ref.map.run([], { concurrency: 0 })).toThrow(RangeError);
    expect(() => ref.map.run([], { args: 1 })).toThrow('args must be an array');
  });

  test('refuses a transfer in args, and moves nothing', async () => {
    const ref = (await setUp(() => {})).pool();
    const buffer = new ArrayBuffer(8);
    const args = [{ table: transfer({ buffer }, [buffer]) }];
    expect(() => ref.map.run([1, 2], { args })).toThrow('args cannot hold a transfer()');
    expect(buffer.byteLength).toBe(8);
  });
});

describe.each([
  ['a balancing pool', ({ pool }) => pool({ size: 1, maxQueue: 2 })],
  ['a round-robin pool', ({ pool }) => pool({ size: 1, maxQueue: 2, router: 'round-robin' })],
  ['a bounded mailbox', ({ system, Worker }) => system.spawn(Worker, { mailbox: 'two' })],
])('a map that finds %s full', (_, create) => {
  const config = 'two { mailbox-type = bounded, mailbox-capacity = 2 }';

  /** Asks hold the recipient and fill its queue, until `release`. */
  async function setUpFull() {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const [handled, letters] = [[], []];
    const setup = await setUp((input) => (input === 'hold' ? held : handled.push(input) && input), { config });
    setup.system.events.subscribe('deadLetter', (letter) => letters.push(letter));
    const ref = create(setup);
    for (const _ of range(3)) {
      void ref.ask.run('hold');
      await setup.kit.advance(0);
    }
    return { kit: setup.kit, ref, release, handled, letters };
  }

  test('waits for room, beside other maps', async () => {
    const { kit, ref, release, handled, letters } = await setUpFull();
    const reading = Promise.all(range(3).map(() => all(ref.map.run(range(50)))));
    await kit.advance(9000);
    release();
    expect(await reading).toEqual(range(3).fill(range(50)));
    expect([handled.length, letters]).toEqual([150, []]);
  });

  test('fails once no room has been made for the push timeout', async () => {
    const { kit, ref, release } = await setUpFull();
    const failure = rejectionOf(all(ref.map.run([1])));
    await kit.advance(11_000);
    release();
    expect(await failure).toMatchObject({ code: 'MAILBOX_FULL', message: expect.stringContaining('stayed full') });
  });

  test('withdraws the inputs that wait when it is aborted', async () => {
    const { kit, ref, release, handled, letters } = await setUpFull();
    const controller = new AbortController();
    const failure = rejectionOf(all(ref.with({ signal: controller.signal }).map.run(endless())));
    await kit.advance(1000);
    controller.abort();
    await kit.advance(0);
    release();
    await kit.advance(20_000);
    expect([(await failure).name, handled, letters]).toEqual(['AbortError', [], []]);
  });
});

describe('a map on real threads', () => {
  const pair = async () => {
    const { system } = await ownSystem('pair.thread-pool-executor.fixed-pool-size = 2');
    return system.pool(FUNCTIONS, { dispatcher: 'pair' });
  };

  test('spreads long inputs that follow many short ones', async () => {
    const inputs = [...range(20_000).fill(0), ...range(40).fill(5)];
    const threads = await all((await pair()).map.threadAfter(inputs));
    expect([threads.length, new Set(threads.slice(20_000)).size]).toEqual([inputs.length, 2]);
  });

  test('lets the event loop run while every input is refused', async () => {
    const { system } = await ownSystem();
    const jobs = system.pool(FUNCTIONS);
    await system.stop(jobs);
    let turned = false;
    setImmediate(() => (turned = true));
    for await (const _ of jobs.map.echo(range(10_000), { settle: true })) if (turned) break;
    expect(turned).toBe(true);
  });

  test('moves what is marked for transfer, among small inputs', async () => {
    const buffer = new ArrayBuffer(8);
    const replies = await all((await pair()).map.echo([...range(2000), transfer({ buffer }, [buffer]), 1]));
    expect([buffer.byteLength, replies[2000].buffer.byteLength, replies[2001]]).toEqual([0, 8, 1]);
  });

  test.each(['pool', ...onThreads('tasks')])('shares the maxQueue of %s with other maps', async (kind) => {
    const { system } = await ownSystem();
    const jobs = system[kind](FUNCTIONS, { maxQueue: 1 });
    expect(await Promise.all(range(3).map(() => all(jobs.map.echo(range(200)))))).toEqual(range(3).fill(range(200)));
  });

  threadsOnly.test('with a timeout, has as many tasks under way as there are threads', async () => {
    const { system } = await ownSystem('three.thread-pool-executor.fixed-pool-size = 3');
    const input = endless();
    const replies = system.tasks(FUNCTIONS, { dispatcher: 'three' }).with({ timeout: 50_000 }).map.echo(input);
    const first = replies.next();
    expect(input.read).toBe(3);
    await first.then(() => replies.return());
  });

  threadsOnly.test('works on tasks, and reads from a stream', async () => {
    const { system } = await ownSystem();
    const replies = system.tasks(FUNCTIONS).map.add(system.pool(FUNCTIONS).stream.numbers(20), { args: [1] });
    expect(await all(replies)).toEqual(range(21).slice(1));
  });
});

test('an urgent call cuts a long batch short', async () => {
  const jobs = (await ownSystem()).system.pool(new URL('./fixtures/counted-jobs.js', import.meta.url), { size: 1 });
  const counter = createCounters();
  await jobs.ask.share(counter);
  let read = 0;
  // By then the routee has worked for 0.6 s, and a batch has about 60 inputs.
  for await (const _ of jobs.map.work(endless())) {
    if (++read % 6000 !== 0) continue;
    const answer = jobs.with({ priority: -1 }).ask.count();
    const atSend = countOf(counter);
    expect((await answer) - atSend).toBeLessThanOrEqual(4);
    if (read === 18_000) break;
  }
});
