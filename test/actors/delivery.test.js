import { ActorStoppedError, AskTimeoutError, Rejection } from 'corecast';
import { describe, expect, test } from 'vitest';
import { DeliveryActor, Flooder, OutOfStock, WithNonMethods } from '../fixtures/actors/delivery.js';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { deadLettersTo, listen, ownSystem, PAIRS, PLACES, rejectionOf, sharedSystem } from '../fixtures/system.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';

const shared = sharedSystem();

describe.each(PLACES)('an actor $place', ({ dispatcher }) => {
  const spawn = (type = DeliveryActor) => shared.system.spawn(type, { dispatcher });

  describe('handles one message at a time', () => {
    test('an async method holds the mailbox, while the thread serves other actors', async () => {
      const [actor, neighbour, timeline] = [spawn(), spawn(), createTimeline()];
      const held = actor.ask.hold(timeline);
      const next = actor.ask.note(timeline, 'next message');
      await until(timeline, 'holding');
      await neighbour.ask.note(timeline, 'neighbour');
      note(timeline, 'release');
      await next;
      expect(await held).toBe('held');
      expect(notes(timeline)).toEqual(['holding', 'neighbour', 'release', 'released', 'next message']);
    });

    test('detach frees the mailbox, and answers when its promise resolves', async () => {
      const [actor, timeline] = [spawn(), createTimeline()];
      const detached = actor.ask.detach(timeline);
      expect(await Promise.race([detached, actor.ask.echo('next message')])).toBe('next message');
      note(timeline, 'release');
      expect(await detached).toBe('done');
    });

    test('a detached promise that rejects rejects the ask, and the actor keeps its state', async () => {
      const [actor, timeline] = [spawn(), createTimeline()];
      actor.tell.add('kept');
      note(timeline, 'release');
      await expect(actor.ask.detach(timeline, new RangeError('too far'))).rejects.toThrow(RangeError);
      expect(await actor.ask.items()).toEqual(['kept']);
    });

    test('a detached promise that rejects with nobody asking is logged', async () => {
      const [actor, timeline] = [spawn(), createTimeline()];
      note(timeline, 'release');
      actor.tell.detach(timeline, new Error('unheard'));
      const record = await shared.logs.find(({ fields }) => fields.actor === actor.path);
      expect(record).toMatchObject({ level: 'error', fields: { method: 'detach', err: { message: 'unheard' } } });
    });
  });

  describe('gets each message once', () => {
    test('tell returns nothing, and does not wait for a busy actor', async () => {
      const [actor, timeline] = [spawn(), createTimeline()];
      actor.tell.hold(timeline);
      expect(actor.tell.add(1)).toBeUndefined();
      note(timeline, 'release');
      expect(await actor.ask.items()).toEqual([1]);
    });

    test('tells and asks of any size keep their order', async () => {
      const actor = spawn();
      const sizes = [1, 300_000, 2, 2_000_000, 3, 70_000, 4];
      const sends = sizes.map((size, index) => actor[index % 2 ? 'ask' : 'tell'].add(Buffer.alloc(size)));
      await Promise.all(sends);
      expect((await actor.ask.items()).map((item) => item.length)).toEqual(sizes);
    });

    test('each message around a stop is either handled or a dead letter', async () => {
      const [actor, timeline] = [spawn(), createTimeline()];
      const deadLetters = deadLettersTo(shared.system, actor);
      const numbers = Array.from({ length: 200 }, (_, number) => String(number));
      for (const number of numbers) {
        if (number === '30') await actor.ask.echo();
        if (number === '120') void shared.system.stop(actor);
        actor.tell.note(timeline, number);
      }
      await shared.system.stop(actor);
      const handled = notes(timeline);
      const dead = await deadLetters.first(numbers.length - handled.length);
      expect([...handled, ...dead.map(({ args }) => args[1])]).toEqual(numbers);
      expect(new Set(dead.map(({ reason }) => reason))).toEqual(new Set(['stopped']));
    });
  });

  describe('settles every ask', () => {
    test('a timeout names the actor, the method and the time, and counts the wait in the mailbox', async () => {
      const [actor, timeline] = [spawn(), createTimeline()];
      actor.tell.hold(timeline);
      const error = await rejectionOf(actor.with({ timeout: 20 }).ask.echo(1));
      note(timeline, 'release');
      expect(error).toBeInstanceOf(AskTimeoutError);
      expect(error).toMatchObject({ code: 'ASK_TIMEOUT', message: `${actor.path} did not answer echo() within 20 ms` });
    });

    test.each(['timeout', 'signal'])('a message still queued when its %s ends the ask is a dead letter', async (by) => {
      const [actor, timeline, controller] = [spawn(), createTimeline(), new AbortController()];
      const deadLetters = deadLettersTo(shared.system, actor);
      actor.tell.hold(timeline);
      const options = by === 'timeout' ? { timeout: 1 } : { signal: controller.signal };
      const gaveUp = rejectionOf(actor.with(options).ask.add('unwanted'));
      controller.abort('changed my mind');
      expect(await gaveUp).toEqual(by === 'timeout' ? expect.any(AskTimeoutError) : 'changed my mind');
      expect(await deadLetters.find()).toMatchObject({ method: 'add', args: ['unwanted'], reason: 'asker-gave-up' });
      note(timeline, 'release');
      expect(await actor.ask.items()).toEqual([]);
    });

    test('a signal that has aborted already sends nothing', async () => {
      const actor = spawn();
      await expect(actor.with({ signal: AbortSignal.abort('no') }).ask.add(1)).rejects.toBe('no');
      expect(await actor.ask.items()).toEqual([]);
    });

    test('giving up aborts the messageSignal of a running handler, which runs to its end', async () => {
      const [actor, timeline, controller] = [spawn(), createTimeline(), new AbortController()];
      const gaveUp = rejectionOf(actor.with({ signal: controller.signal }).ask.awaitAbort(timeline));
      await until(timeline, 'waiting');
      controller.abort();
      expect(await gaveUp).toBe(controller.signal.reason);
      await until(timeline, 'aborted');
      note(timeline, 'release');
      expect(await actor.ask.items()).toEqual(['ran to its end']);
    });

    test('queued, detached and later asks reject when the actor stops', async () => {
      const [actor, timeline] = [spawn().with({ timeout: Infinity }), createTimeline()];
      const detached = rejectionOf(actor.ask.detach(createTimeline()));
      actor.tell.hold(timeline);
      const queued = rejectionOf(actor.ask.echo(1));
      await until(timeline, 'holding');
      const stopped = shared.system.stop(actor);
      expect(await queued).toBeInstanceOf(ActorStoppedError);
      note(timeline, 'release');
      await stopped;
      expect(await detached).toBeInstanceOf(ActorStoppedError);
      await expect(actor.ask.echo(1)).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
    });

    test('an ask to itself is refused at once, and after an await it times out', async () => {
      const actor = spawn();
      expect(await actor.ask.askSelf()).toMatchObject({ code: 'SELF_ASK' });
      expect(await actor.ask.askSelfLater(10)).toBeInstanceOf(AskTimeoutError);
    });
  });

  describe('that throws', () => {
    test.each(['fail', 'failLater'])('a Rejection in %s() keeps its state, and has not failed', async (method) => {
      const actor = spawn();
      const failures = listen(shared.system, 'failure');
      actor.tell.add('kept');
      const error = await rejectionOf(actor.ask[method](new Rejection('no funds', { code: 'FUNDS', details: [5] })));
      expect(error).toBeInstanceOf(Rejection);
      expect(error).toMatchObject({ message: 'no funds', code: 'FUNDS', details: [5] });
      expect(await actor.ask.items()).toEqual(['kept']);
      expect(failures.items).toEqual([]);
    });

    test('a subclass of Rejection keeps its state too', async () => {
      const actor = spawn();
      await actor.ask.add(new OutOfStock('makes the class known to the test runner'));
      const error = await rejectionOf(actor.ask.sellOut());
      expect(error).toBeInstanceOf(OutOfStock);
      expect(error).toMatchObject({ code: 'OUT_OF_STOCK', details: { sku: 7 } });
      expect(await actor.ask.items()).toHaveLength(1);
    });

    test.each([
      ['fail', new Error('broken')],
      ['failLater', new Error('broken')],
      ['fail', 'a string'],
      ['fail', undefined],
    ])('anything else, in %s() with %s, rejects the ask and is restarted', async (method, thrown) => {
      const actor = spawn();
      const failures = listen(shared.system, 'failure');
      actor.tell.add('lost');
      expect(await rejectionOf(actor.ask[method](thrown))).toEqual(thrown);
      expect(await actor.ask.items()).toEqual([]);
      expect(await failures.find()).toEqual({ actor, method, error: thrown });
    });
  });

  describe('answers only to the methods that its classes declare', () => {
    test('an inherited method is one', async () => {
      expect(await spawn(WithNonMethods).ask.inherited()).toBe('inherited');
    });

    test.each([
      ...['preStart', 'postStop', 'preRestart', 'postRestart', 'onTerminated', 'ctx'],
      ...['getter', 'field', 'statically', '#touch', 'missing'],
    ])('%s is a dead letter, and rejects the ask', async (name) => {
      const actor = spawn(WithNonMethods);
      const deadLetters = deadLettersTo(shared.system, actor);
      await expect(actor.ask[name](1)).rejects.toMatchObject({ code: 'UNKNOWN_METHOD' });
      expect(await deadLetters.find()).toMatchObject({ method: name, args: [1], reason: 'unknown-method' });
      expect(await actor.ask.calls()).toEqual([]);
    });
  });
});

describe.each(PAIRS)('two actors $pair', ({ first, second }) => {
  const spawnBoth = (type) => [first, second].map((dispatcher) => shared.system.spawn(type, { dispatcher }));

  test('keep the order of messages of every size', async () => {
    const [sender, receiver] = spawnBoth(Flooder);
    expect(await sender.ask.flood(receiver, 5000)).toEqual({ received: 5000, faults: [] });
  });

  test('time out when each asks the other', async () => {
    const [one, other] = spawnBoth(DeliveryActor);
    const error = await one.ask.askWithin(20, other, 'relay', one, 'ask', 'echo');
    expect(error).toBeInstanceOf(AskTimeoutError);
    expect(await other.ask.echo('free again')).toBe('free again');
  });
});

describe('a ref', () => {
  test('and its verbs are not thenable', async () => {
    const ref = shared.system.spawn(TestActor, { dispatcher: 'main' });
    for (const each of [ref, ref.tell, ref.ask]) expect((await each) === each).toBe(true);
  });

  test('has stubs that work apart from it', async () => {
    const ref = shared.system.spawn(TestActor, { dispatcher: 'left' });
    const { add } = ref.tell;
    add('loose');
    expect(await ref.ask.items()).toEqual(['loose']);
  });

  test.each([
    [{ timout: 1 }, TypeError],
    [{ timeout: -1 }, RangeError],
    [{ timeout: Number.NaN }, RangeError],
    [{ signal: {} }, TypeError],
  ])('refuses the options %o', (options, type) => {
    expect(() => shared.system.spawn(TestActor, { dispatcher: 'main' }).with(options)).toThrow(type);
  });
});

test('ask-timeout is the default, which a ref can lift', async () => {
  const { system } = await ownSystem('corecast.ask-timeout = 30ms');
  const [actor, timeline] = [system.spawn(TestActor, { dispatcher: 'main' }), createTimeline()];
  const patient = actor.with({ timeout: Infinity }).ask.hold(timeline);
  await expect(actor.ask.echo(1)).rejects.toThrow('did not answer echo() within 30 ms');
  note(timeline, 'release');
  expect(await patient).toBe('held');
});
