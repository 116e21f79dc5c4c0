import { SerializationError, transfer } from 'corecast';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Spawner } from '../fixtures/actors/lifecycle.js';
import {
  deadLettersTo,
  ownSystem,
  PLACES,
  rejectionOf,
  sharedSystem,
  threadsOnly,
  thrownBy,
} from '../fixtures/system.js';
import { createTimeline, note, notes } from '../fixtures/timeline.js';
import { SlowToLoad } from './fixtures/slow-to-load.js';
import { Declined, Point, Undecodable, ValueActor } from './fixtures/values.js';

const shared = sharedSystem('corecast.wire { max-message-size = 1MiB, max-message-depth = 20 }');

const nested = (depth) => (depth === 0 ? 0 : [nested(depth - 1)]);

describe.each(PLACES)('an actor $place', ({ dispatcher }) => {
  const spawn = (options) => shared.system.spawn(ValueActor, { dispatcher, ...options });

  test('gets a date that fake timers have made', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: 5 });
    onTestFinished(() => vi.useRealTimers());
    const actor = spawn();
    actor.tell.add(new Date());
    expect(await actor.ask.items()).toEqual([new Date(5)]);
  });

  describe('shares nothing with its senders', () => {
    test('arguments are copied at the send', async () => {
      const [actor, value] = [spawn(), { list: [1] }];
      actor.tell.add(value);
      value.list.push(2);
      await actor.ask.mutate(value);
      expect(await actor.ask.items()).toEqual([{ list: [1] }]);
      expect(value).toEqual({ list: [1, 2] });
    });

    test('replies are copied', async () => {
      const actor = spawn();
      (await actor.ask.items()).push('from outside');
      expect(await actor.ask.items()).toEqual([]);
    });

    test('spawn arguments are captured at spawn, and each restart gets a fresh copy', async () => {
      const items = ['given'];
      const actor = spawn({ args: [items] });
      items.push('added by the spawner');
      for (let restart = 0; restart < 2; restart++) {
        expect(await actor.ask.add('added by the actor')).toBe(2);
        await rejectionOf(actor.ask.fail(new Error('restart')));
        expect(await actor.ask.items()).toEqual(['given']);
      }
    });

    test('transfer detaches at the send, in arguments and in replies', async () => {
      const [actor, bytes] = [spawn(), Uint8Array.of(4, 5)];
      const echoed = actor.ask.echo(transfer({ bytes }, [bytes.buffer]));
      expect(bytes.length).toBe(0);
      expect(await echoed).toEqual({ bytes: Uint8Array.of(4, 5) });
      expect([...new Uint8Array(await actor.ask.giveBuffer())]).toEqual([1, 2, 3]);
      expect(await actor.ask.keptBytes()).toBe(0);
    });

    test('transfer refuses what it cannot move', () => {
      const pooled = Buffer.from('small');
      expect(() => spawn().tell.echo(transfer({ pooled }, [pooled.buffer]))).toThrow(SerializationError);
      expect(pooled.toString()).toBe('small');
    });

    threadsOnly.test('but for a SharedArrayBuffer', async () => {
      const view = new Int32Array(new SharedArrayBuffer(4));
      await spawn().ask.store(view, 42);
      expect(view[0]).toBe(42);
    });
  });

  describe('gets values equal', () => {
    test.each(
      Object.entries({
        primitives: [undefined, null, true, -0, Number.NaN, 2 ** 53, -(10n ** 40n), '', 'é😀', '\ud800'],
        'odd keys': JSON.parse('{ "__proto__": 1, "constructor": 2, "": 3 }'),
        'built-in objects': [new Date(5), /a/giu, new URL('file:///a?b'), new Map([[{}, 1]]), new Set([1n])],
        bytes: [Buffer.from('abc'), Float64Array.of(-0, 1.5), BigInt64Array.of(-1n), Uint8Array.of(1, 2).buffer],
        'an instance of a class with a module': new Point(1, new Point(2, 3)),
      }),
    )('%s', async (_, value) => {
      expect(await spawn().ask.echo(value)).toEqual(value);
    });

    test('an object with an empty prototype of its own', async () => {
      const query = Object.assign(Object.create(Object.create(null)), { page: '2' });
      expect({ ...(await spawn().ask.echo(query)) }).toEqual({ page: '2' });
    });

    test('an instance keeps its class both ways', async () => {
      const actor = spawn();
      expect(await actor.ask.classOf(new Point(1, 2))).toBe('Point');
      expect(await actor.ask.echo(new Point(1, 2))).toBeInstanceOf(Point);
    });

    test('a cycle', async () => {
      const ring = { name: 'ring' };
      ring.next = ring;
      const echoed = await spawn().ask.echo(ring);
      expect(echoed.next).toBe(echoed);
    });

    test('a ref, without its options', async () => {
      const actor = spawn();
      const { ref } = await actor.ask.echo({ ref: actor.with({ signal: AbortSignal.abort() }) });
      expect([ref.id, ref.path]).toEqual([actor.id, actor.path]);
      expect(await ref.ask.echo('works')).toBe('works');
    });
  });

  describe('is not sent what cannot arrive equal', () => {
    test.each([
      ['a function', () => {}],
      ['a symbol', Symbol('s')],
      ['a promise', Promise.resolve()],
      ['an instance of a class with no module', new (class Cart {})()],
    ])('%s is refused by actor, method and field, and the link stays sound', async (_, bad) => {
      const actor = spawn();
      actor.tell.add('before');
      const error = thrownBy(() => actor.tell.add({ user: { tags: ['fine', bad] } }));
      expect(error).toBeInstanceOf(SerializationError);
      expect(error.message).toContain(`add() to ${actor.path}: args[0].user.tags[1]`);
      await expect(actor.ask.add(bad)).rejects.toMatchObject({ code: 'SERIALIZATION' });
      actor.tell.add('after');
      expect(await actor.ask.items()).toEqual(['before', 'after']);
    });

    test('spawn refuses such arguments, and takes no name', () => {
      const name = `refused-${dispatcher}`;
      expect(() => spawn({ name, args: [[() => {}]] })).toThrow(`Cannot spawn /user/${name}: args[0][0]`);
      expect(spawn({ name }).path).toBe(`/user/${name}`);
    });

    test('a refused reply rejects the ask, and the actor keeps its state', async () => {
      const actor = spawn({ args: [['kept']] });
      actor.tell.add('too');
      const error = await rejectionOf(actor.ask.replyWithFunction());
      expect(error).toBeInstanceOf(SerializationError);
      expect(error.message).toContain(`${actor.path} cannot send its reply to replyWithFunction(): reply.list[1]`);
      expect(await actor.ask.items()).toEqual(['kept', 'too']);
    });

    test('a failure to decode rejects the ask, either way', async () => {
      const actor = spawn();
      for (const asked of [() => actor.ask.add(new Undecodable()), () => actor.ask.replyUndecodable()]) {
        const error = await rejectionOf(asked());
        expect(error).toBeInstanceOf(SerializationError);
        expect(error.message).toContain('cannot be rebuilt');
      }
      expect(await actor.ask.items()).toEqual([]);
    });

    test('max-message-size bounds arguments and replies', async () => {
      const actor = spawn();
      expect(await actor.ask.echo('x'.repeat(1_000_000))).toHaveLength(1_000_000);
      expect(() => actor.tell.echo('x'.repeat(1_100_000))).toThrow(SerializationError);
      await expect(actor.ask.replyWithText(1_100_000)).rejects.toThrow(SerializationError);
    });

    test('max-message-depth bounds nesting', async () => {
      const actor = spawn();
      expect(await actor.ask.echo(nested(20))).toEqual(nested(20));
      expect(() => actor.tell.echo(nested(21))).toThrow(SerializationError);
    });
  });

  describe('throws errors that keep', () => {
    test('class, name, message, stack, cause and fields', async () => {
      const error = await rejectionOf(spawn().ask.throwBuiltIn());
      expect(error).toBeInstanceOf(TypeError);
      expect(error).toMatchObject({ name: 'TypeError', message: 'outer', code: 'E_OUTER', status: 400 });
      expect(error.stack).toContain('throwBuiltIn');
      expect(error.cause).toEqual(new SyntaxError('inner'));
    });

    test('a class with a module, or else the nearest ancestor that has one', async () => {
      const actor = spawn();
      // The test runner has its own copy of each module, which a send makes known.
      await actor.ask.echo(new Declined());
      expect((await rejectionOf(actor.ask.throwDeclined())).constructor).toBe(Declined);
      const unexported = await rejectionOf(actor.ask.throwUnexported());
      expect([unexported.constructor, unexported.name]).toEqual([Declined, 'Unexported']);
    });

    test('a description of a part that cannot be sent', async () => {
      const error = await rejectionOf(spawn().ask.throwUnsendable());
      expect(error).toMatchObject({ message: 'partly unsendable', attempt: 2, retry: '[Function: retry]' });
    });
  });
});

test('a message that its thread cannot decode is a dead letter', async () => {
  const actor = shared.system.spawn(ValueActor, { dispatcher: 'left' });
  const deadLetters = deadLettersTo(shared.system, actor);
  actor.tell.add(new Undecodable());
  expect(await deadLetters.find()).toMatchObject({ method: 'add', args: [], reason: 'undecodable' });
});

test("only the target's mailbox waits while the class of an argument loads", async () => {
  const [target, neighbour] = [1, 2].map(() => shared.system.spawn(Spawner, { dispatcher: 'left' }));
  const timeline = createTimeline();
  await target.ask.delayLoading(timeline);
  target.tell.add(new SlowToLoad());
  const behind = target.ask.note(timeline, 'behind');
  await neighbour.ask.note(timeline, 'neighbour');
  note(timeline, 'finish loading');
  await behind;
  expect(notes(timeline)).toEqual(['neighbour', 'finish loading', 'behind']);
  expect(await target.ask.items()).toEqual([expect.any(SlowToLoad)]);
});

test('serialize-messages = off passes by reference on one thread only, and transfer still detaches', async () => {
  const { system } = await ownSystem('corecast.actor.serialize-messages = off');
  const [here, there] = PLACES.map(({ dispatcher }) => system.spawn(ValueActor, { dispatcher }));
  const value = { callback() {} };
  expect(await here.ask.echo(value)).toBe(value);
  await expect(there.ask.echo(value)).rejects.toThrow(SerializationError);
  const buffer = new ArrayBuffer(8);
  expect((await here.ask.echo(transfer(buffer, [buffer]))).byteLength).toBe(8);
  expect(buffer.byteLength).toBe(0);
});
