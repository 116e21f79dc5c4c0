import { ActorStoppedError, OverloadedError, SerializationError } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Flooder, Talker } from '../fixtures/actors/delivery.js';
import { IN_PROCESSES } from '../fixtures/isolation.js';
import { inbox, listen, ownSystem, rejectionOf, sharedSystem, threadsOnly } from '../fixtures/system.js';
import { blockUntil, createTimeline, note, notes, until } from '../fixtures/timeline.js';

/** Two started actors, each on a worker of its own. */
async function spawnApart(system, type) {
  const refs = ['left', 'right'].map((dispatcher) => system.spawn(type, { dispatcher }));
  await Promise.all(refs.map((ref) => system.ready(ref)));
  return refs;
}

describe('linked threads', () => {
  const shared = sharedSystem();

  test('deliver a tell whose sender, a worker, never yields', async () => {
    const [sender, receiver] = await spawnApart(shared.system, Talker);
    const timeline = createTimeline();
    await sender.ask.tellThenBlock(receiver, timeline);
    expect(notes(timeline)).toContain('arrived');
  });

  test('deliver a tell whose sender, the main thread, never yields', async () => {
    const [receiver] = await spawnApart(shared.system, Talker);
    const timeline = createTimeline();
    receiver.tell.note(timeline, 'arrived');
    blockUntil(timeline, 'arrived');
    expect(notes(timeline)).toEqual(['arrived']);
  });

  test('keep talking, and spawning, while the main thread is blocked', async () => {
    const [one, other] = await spawnApart(shared.system, Talker);
    const timeline = createTimeline();
    one.tell.askRepeatedly(other, 2000, timeline);
    note(timeline, 'main is held');
    blockUntil(timeline, 'answered 2001');
    expect(notes(timeline)).toEqual(['main is held', 'answered 2001']);
  });
});

test('two workers exchange their first messages while the main thread is blocked', async () => {
  const [one, other] = await spawnApart((await ownSystem()).system, Talker);
  const timeline = createTimeline();
  one.tell.askRepeatedly(other, 10, timeline);
  note(timeline, 'main is held');
  blockUntil(timeline, 'answered 11');
  expect(notes(timeline)).toEqual(['main is held', 'answered 11']);
});

threadsOnly.test(
  'shared memory grows with the threads and the pairs that talk, and not with the square of the threads',
  async () => {
    const kit = await TestKit.start({ seed: 1, config: { pinned: { type: 'PinnedDispatcher' } } });
    onTestFinished(() => kit.system.terminate());
    let bytes = 0;
    const construct = (type, args) => {
      bytes += args[0];
      return new type(...args);
    };
    vi.stubGlobal('SharedArrayBuffer', new Proxy(SharedArrayBuffer, { construct }));
    onTestFinished(() => void vi.unstubAllGlobals());
    const costs = [];
    let previous = kit.system.spawn(Talker, { dispatcher: 'pinned' });
    await previous.ask.echo();
    for (let thread = 0; thread < 40; thread++) {
      const [before, actor] = [bytes, kit.system.spawn(Talker, { dispatcher: 'pinned' })];
      await actor.ask.relay(previous, 'ask', 'echo');
      costs.push(bytes - before);
      previous = actor;
    }
    expect(new Set(costs).size).toBe(1);
    expect(costs[0]).toBeGreaterThan(0);
    expect(costs[0]).toBeLessThan(512 * 1024);
  },
);

describe('with tiny rings', () => {
  const shared = sharedSystem('corecast.wire.ring-size = 1KiB');

  test('two workers flood each other without loss, reordering or deadlock', async () => {
    const [one, other] = await spawnApart(shared.system, Flooder);
    const timeline = createTimeline();
    const results = await Promise.all([
      one.ask.flood(other, 30_000, timeline, 'one has sent', 'other has sent'),
      other.ask.flood(one, 30_000, timeline, 'other has sent', 'one has sent'),
    ]);
    expect(results).toEqual(Array(2).fill({ received: 30_000, faults: [] }));
  });

  test('so do a worker and the main thread', async () => {
    const [one, other] = ['left', 'main'].map((dispatcher) => shared.system.spawn(Flooder, { dispatcher }));
    const results = await Promise.all([one.ask.flood(other, 30_000), other.ask.flood(one, 30_000)]);
    expect(results).toEqual(Array(2).fill({ received: 30_000, faults: [] }));
  });

  threadsOnly.describe('a ref arrives before its actor is created', () => {
    /** Returns once the thread of the uncreated actor has read a message for it. */
    async function sendBeforeCreation(creatorDies) {
      const [creator, neighbour] = await spawnApart(shared.system, Talker);
      const [timeline, refs] = [createTimeline(), inbox(shared.system)];
      neighbour.tell.block(timeline);
      await until(timeline, 'blocking');
      creator.tell.spawnBehindBacklog(neighbour, refs.ref, timeline, creatorDies);
      const uncreated = await refs.find();
      const early = uncreated.ask.add('early');
      note(timeline, 'unblock');
      expect(await Promise.race([early, neighbour.ask.echo('overtook')])).toBe('overtook');
      note(timeline, 'send the backlog');
      return { uncreated, early };
    }

    test('and its messages wait for the actor', async () => {
      const { uncreated, early } = await sendBeforeCreation(false);
      expect(await early).toBe(1);
      expect(await uncreated.ask.items()).toEqual(['early']);
    });

    test('and its asks reject if the creator dies first', async () => {
      const { early } = await sendBeforeCreation(true);
      expect(await rejectionOf(early)).toBeInstanceOf(ActorStoppedError);
    });
  });
});

describe('past overflow-limit', () => {
  const shared = sharedSystem('corecast.wire { ring-size = 4KiB, overflow-limit = 256KiB }');

  test.each([
    ['main', 200],
    ['left', 200],
    ['main', 20_000],
  ])('a send from %s of %i bytes is refused, and all before it arrive', async (dispatcher, bytes) => {
    const [sender, receiver] = [dispatcher, 'right'].map((each) => shared.system.spawn(Talker, { dispatcher: each }));
    const timeline = createTimeline();
    receiver.tell.block(timeline);
    await until(timeline, 'blocking');
    const { sent, error } = await sender.ask.floodUntilRefused(receiver, bytes);
    note(timeline, 'unblock');
    expect(error).toBeInstanceOf(OverloadedError);
    expect(error).toMatchObject({ code: 'OVERLOADED', message: expect.stringContaining('overflow-limit') });
    expect(sent * bytes).toBeGreaterThan(100 * 1024);
    // A relay and its sockets hold some more.
    expect(sent * bytes).toBeLessThan((IN_PROCESSES ? 2048 : 300) * 1024);

    // A ready is never refused, and is answered only once the backlog has been read.
    await sender.ask.viaContext('ready', receiver);
    expect(await sender.ask.relay(receiver, 'ask', 'add', 'room again')).toBe(sent + 1);
  });
});

describe('two systems in one process', () => {
  test('share no names, threads, events, refs or end', async () => {
    const [{ system: one }, { system: other }] = [await ownSystem(), await ownSystem()];
    const [mine, theirs] = [one, other].map((system) => system.spawn(Talker, { name: 'same' }));
    const [myNews, theirNews] = [one, other].map((system) => listen(system, 'news'));
    expect(await mine.ask.thread()).not.toBe(await theirs.ask.thread());

    await mine.ask.publish('news', 'mine');
    await theirs.ask.publish('news', 'theirs');
    expect([await myNews.find(), await theirNews.find()]).toEqual(['mine', 'theirs']);
    expect([myNews.items.length, theirNews.items.length]).toEqual([1, 1]);

    expect(() => mine.tell.add(theirs)).toThrow(SerializationError);
    expect(() => one.spawn(Talker, { dispatcher: 'main' }).tell.add(theirs)).toThrow('another actor system');
    await expect(one.stop(theirs)).rejects.toThrow('the same system');

    await one.terminate();
    expect(await theirs.ask.echo('alive')).toBe('alive');
  });
});
