import { SerializationError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { inbox, listen, ownSystem, PLACES, rejectionOf, sharedSystem } from '../fixtures/system.js';

const shared = sharedSystem();

describe.each(PLACES)('an actor $place', ({ dispatcher }) => {
  const spawn = () => shared.system.spawn(TestActor, { dispatcher });

  test('publishes to subscribers on every thread, in order', async () => {
    const topic = `everywhere on ${dispatcher}`;
    const collectors = ['main', 'left', 'right'].map(() => inbox(shared.system));
    for (const [index, each] of ['main', 'left', 'right'].entries()) {
      await shared.system.spawn(TestActor, { dispatcher: each }).ask.forward(topic, collectors[index].ref);
    }
    collectors.push(listen(shared.system, topic));
    const publisher = spawn();
    for (const number of [1, 2, 3]) publisher.tell.publish(topic, { number });
    for (const collector of collectors)
      expect(await collector.first(3)).toEqual([{ number: 1 }, { number: 2 }, { number: 3 }]);
  });

  test('publishes on several topics in turn', async () => {
    const topics = [`odd on ${dispatcher}`, `even on ${dispatcher}`];
    const [odd, even] = topics.map((topic) => listen(shared.system, topic));
    const publisher = spawn();
    for (const number of [1, 3, 2, 5, 4, 6]) publisher.tell.publish(topics[1 - (number % 2)], number);
    expect([await odd.first(3), await even.first(3)]).toEqual([
      [1, 3, 5],
      [2, 4, 6],
    ]);
  });

  test.each(['restart', 'stop'])('loses its subscriptions at a %s', async (end) => {
    const [topic, collector, gone, staying] = [`${end} on ${dispatcher}`, inbox(shared.system), spawn(), spawn()];
    await Promise.all([gone, staying].map((ref) => ref.ask.forward(topic, collector.ref)));
    if (end === 'stop') await shared.system.stop(gone);
    else await rejectionOf(gone.ask.fail(new Error('restart'))).then(() => gone.ask.echo());
    shared.system.events.publish(topic, 'first');
    shared.system.events.publish(topic, 'second');
    expect(await collector.first(2)).toEqual(['first', 'second']);
  });

  test('hears of dead letters on other threads', async () => {
    const [collector, listener] = [inbox(shared.system), spawn()];
    const stopped = shared.system.spawn(TestActor, { dispatcher: 'right' });
    await listener.ask.forward('deadLetter', collector.ref);
    await shared.system.stop(stopped);
    stopped.tell.add({ id: 1 }, 2);
    expect(await collector.find()).toEqual({
      recipient: stopped,
      method: 'add',
      args: [{ id: 1 }, 2],
      reason: 'stopped',
    });
    await shared.system.stop(listener);
  });
});

describe('a subscriber', () => {
  test('gets a copy of its own', async () => {
    const [one, other, event] = [listen(shared.system, 'copy'), listen(shared.system, 'copy'), { list: [1] }];
    shared.system.events.publish('copy', event);
    event.list.push('from the publisher');
    (await one.find()).list.push('from a subscriber');
    expect(await other.find()).toEqual({ list: [1] });
  });

  test('hears nothing once it has unsubscribed, and nothing of other topics', async () => {
    const heard = [];
    const unsubscribe = shared.system.events.subscribe('brief', (event) => heard.push(event));
    const remaining = listen(shared.system, 'brief');
    for (let topic = 0; topic < 100; topic++) shared.system.events.publish(`other ${topic}`, topic);
    shared.system.events.publish('brief', 'heard');
    await remaining.first(1);
    unsubscribe();
    shared.system.events.publish('brief', 'unheard');
    await remaining.first(2);
    expect(heard).toEqual(['heard']);
  });

  test('that throws is logged, and the others still hear', async () => {
    shared.system.events.subscribe('risky', () => Promise.reject(new Error('bad listener')));
    const other = listen(shared.system, 'risky');
    shared.system.events.publish('risky', 1);
    expect(await other.find()).toBe(1);
    expect(await shared.logs.find(({ fields }) => fields.topic === 'risky')).toMatchObject({ level: 'error' });
  });
});

test('publish refuses a value that cannot be sent, even with no subscriber', () => {
  expect(() => shared.system.events.publish('nobody', { callback() {} })).toThrow(SerializationError);
});

test('every dead letter is published, and log-dead-letters of them are logged over all threads', async () => {
  const { system, logs } = await ownSystem('corecast.log-dead-letters = 3');
  const deadLetters = listen(system, 'deadLetter');
  for (const dispatcher of ['main', 'left', 'main', 'left', 'left']) {
    await rejectionOf(system.spawn(TestActor, { dispatcher }).ask.missing());
  }
  await system.terminate();
  expect(deadLetters.items).toHaveLength(5);
  expect(logs.items.map(({ message }) => message.includes('No more are logged'))).toEqual([false, false, true]);
});
