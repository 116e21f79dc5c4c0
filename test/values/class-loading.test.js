import { describe, expect, test } from 'vitest';
import { outcomeOf } from '../fixtures/helpers.js';
import { deadLettersTo, rejectionOf } from '../fixtures/system.js';
import { startLoading } from './fixtures/loading.js';
import { SlowToLoad } from './fixtures/slow-to-load.js';
import { Undecodable } from './fixtures/values.js';

describe('a message that waits for a class', () => {
  test.each(['main', 'left', 'right'])('holds up a later one from a sender on %s', async (dispatcher) => {
    const { spawn, caughtUp, finishLoading } = await startLoading();
    const target = spawn();
    target.tell.record(new SlowToLoad());
    await caughtUp();
    await spawn({ dispatcher }).ask.relay(target, 'tell', 'record', 'later');
    finishLoading();
    await spawn({ dispatcher }).ask.relay(target, 'ask', 'echo');
    expect(await target.ask.recorded()).toEqual(['SlowToLoad', 'later']);
  });

  test('holds up the notice that its sender has stopped', async () => {
    const { system, spawn, caughtUp, finishLoading } = await startLoading();
    const [watcher, sender] = [spawn(), spawn({ dispatcher: 'main' })];
    await watcher.ask.viaContext('watch', sender);
    await sender.ask.relay(watcher, 'tell', 'record', new SlowToLoad());
    await system.stop(sender);
    await caughtUp();
    finishLoading();
    expect(await watcher.ask.recorded()).toEqual(['SlowToLoad', 'terminated']);
  });

  test.each([
    ['an actor', ({ spawn }) => spawn()],
    ['a pool', ({ neighbour }) => neighbour.ask.pool({ size: 1, dispatcher: 'left' })],
  ])('is handled before a stop that drains %s', async (_, start) => {
    const loading = await startLoading();
    const target = await start(loading);
    await loading.system.ready(target);
    const answer = target.ask.echo(new SlowToLoad());
    const stopped = loading.system.stop(target, { drain: true });
    await loading.caughtUp();
    loading.finishLoading();
    expect(await answer).toBeInstanceOf(SlowToLoad);
    await stopped;
  });

  test('does not hold up a stop, and is a dead letter after it', async () => {
    const { system, spawn, finishLoading } = await startLoading();
    const target = spawn();
    const deadLetters = deadLettersTo(system, target);
    const rejection = rejectionOf(target.ask.record(new SlowToLoad()));
    await system.stop(target);
    finishLoading();
    expect(await rejection).toMatchObject({ code: 'ACTOR_STOPPED' });
    expect(await deadLetters.find()).toMatchObject({ method: 'record', reason: 'stopped' });
  });

  test('is not handled once its asker has given up, and is one dead letter', async () => {
    const { system, spawn, caughtUp, finishLoading } = await startLoading();
    const [target, controller] = [spawn(), new AbortController()];
    const deadLetters = deadLettersTo(system, target);
    const rejection = rejectionOf(target.with({ signal: controller.signal }).ask.record(new SlowToLoad()));
    target.tell.record('later');
    controller.abort();
    await Promise.all([rejection, caughtUp()]);
    finishLoading();
    expect(await target.ask.recorded()).toEqual(['later']);
    await deadLetters.find();
    expect(deadLetters.items).toMatchObject([{ reason: 'asker-gave-up' }]);
  });

  test('keeps its place when a later one cannot be decoded', async () => {
    const { spawn, caughtUp, finishLoading } = await startLoading();
    const target = spawn();
    for (const item of [new SlowToLoad(), new Undecodable(), 'last']) target.tell.record(item);
    await caughtUp();
    finishLoading();
    expect(await target.ask.recorded()).toEqual(['SlowToLoad', 'last']);
  });
});

describe('a reply that waits for a class', () => {
  test('holds up neither the reply to another ask nor a message', async () => {
    const { system, spawn, caughtUp, finishLoading } = await startLoading();
    const [asker, source] = [spawn(), system.expose({ slow: () => new SlowToLoad(), plain: () => 'plain' })];
    const slow = asker.ask.recordReply(source, 'slow');
    await asker.ask.recordReply(source, 'plain');
    asker.tell.record('message');
    await caughtUp();
    finishLoading();
    await slow;
    expect(await asker.ask.recorded()).toEqual(['plain', 'message', 'SlowToLoad']);
  });

  test('still arrives if the thread that sent it dies', async () => {
    const { spawn, caughtUp, finishLoading } = await startLoading();
    const [asker, source] = [spawn(), spawn({ dispatcher: 'right' })];
    await source.ask.add(new SlowToLoad());
    const answered = asker.ask.recordReply(source, 'items');
    await asker.ask.relay(source, 'ask', 'echo');
    expect(await asker.ask.endThreadOf(source)).toBe('THREAD_LOST');
    await caughtUp();
    finishLoading();
    await answered;
    expect(await asker.ask.recorded()).toEqual(['Array']);
  });
});

describe("a stream's item that waits for a class", () => {
  async function readUntilSent(last) {
    const { system, spawn, caughtUp, finishLoading } = await startLoading();
    let onSent;
    const sent = new Promise((resolve) => {
      onSent = resolve;
    });
    const source = system.expose({
      async *items() {
        yield* ['first', new SlowToLoad(), 'third'];
        onSent();
        last();
      },
    });
    const reader = spawn();
    const read = reader.ask.recordStream(source, 'items');
    const outcome = outcomeOf(read);
    await sent;
    await caughtUp();
    expect([await reader.ask.recorded(), outcome.state]).toEqual([['first'], 'pending']);
    finishLoading();
    return { reader, read };
  }

  test('holds up later items, and the end', async () => {
    const { reader, read } = await readUntilSent(() => {});
    await read;
    expect(await reader.ask.recorded()).toEqual(['first', 'SlowToLoad', 'third', 'end']);
  });

  test("holds up the generator's error", async () => {
    const { reader, read } = await readUntilSent(() => JSON.parse('{'));
    expect(await rejectionOf(read)).toBeInstanceOf(SyntaxError);
    expect(await reader.ask.recorded()).toEqual(['first', 'SlowToLoad', 'third']);
  });
});

describe('an event that waits for a class', () => {
  test('holds up later events from its thread, but no message and no event from another thread', async () => {
    const { system, spawn, caughtUp, finishLoading } = await startLoading();
    const [subscriber, publisher] = [spawn(), spawn({ dispatcher: 'right' })];
    await subscriber.ask.recordEvents('news');
    system.events.publish('news', new SlowToLoad());
    system.events.publish('news', 'later');
    await subscriber.ask.record('message');
    await publisher.ask.publish('news', 'from elsewhere');
    await publisher.ask.relay(subscriber, 'ask', 'echo');
    await caughtUp();
    expect(await subscriber.ask.recorded()).toEqual(['message', 'from elsewhere']);
    finishLoading();
    // The frame that creates an actor waits behind the events too.
    await system.ready(spawn());
    expect(await subscriber.ask.recorded()).toEqual(['message', 'from elsewhere', 'SlowToLoad', 'later']);
  });

  test('holds up a stop, which no later message overtakes', async () => {
    const { system, spawn, neighbour, caughtUp, finishLoading } = await startLoading();
    const target = spawn();
    await Promise.all([system.ready(target), neighbour.ask.recordEvents('news')]);
    system.events.publish('news', new SlowToLoad());
    const stopped = system.stop(target);
    const rejection = rejectionOf(target.ask.echo());
    await caughtUp();
    finishLoading();
    await stopped;
    expect(await rejection).toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  test("does not hold up the news of its thread's death", async () => {
    const { spawn, neighbour } = await startLoading();
    const publisher = spawn({ dispatcher: 'right' });
    await neighbour.ask.recordEvents('news');
    await publisher.ask.publish('news', new SlowToLoad());
    await publisher.ask.publish('news', 'last words');
    expect(await neighbour.ask.endThreadOf(publisher)).toBe('THREAD_LOST');
    expect(await neighbour.ask.recorded()).toEqual(['SerializationError', 'last words']);
  });
});
