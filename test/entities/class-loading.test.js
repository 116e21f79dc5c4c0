import { describe, expect, test } from 'vitest';
import { outcomeOf } from '../fixtures/helpers.js';
import { inbox, rejectionOf } from '../fixtures/system.js';
import { note, until } from '../fixtures/timeline.js';
import { startLoading } from '../values/fixtures/loading.js';
import { RecipientEntity, ShortLivedEntity } from '../values/fixtures/recipient.js';
import { SlowToLoad } from '../values/fixtures/slow-to-load.js';

describe('while a message to an entity waits for a class', { timeout: 15_000 }, () => {
  test('its ask times out, though the entity has no activation', async () => {
    const { system } = await startLoading('corecast.ask-timeout = 2s');
    const rejection = rejectionOf(system.entity(RecipientEntity, 'a').ask.record(new SlowToLoad()));
    expect(await rejection).toMatchObject({ code: 'ASK_TIMEOUT' });
  });

  test('the entity can be stopped, and the next activation gets the message', async () => {
    const { system, caughtUp, finishLoading } = await startLoading();
    const entity = system.entity(RecipientEntity, 'a');
    await entity.ask.record('forgotten');
    entity.tell.record(new SlowToLoad());
    const stopped = outcomeOf(system.stop(entity));
    await caughtUp();
    expect(stopped.state).toBe('resolved');
    finishLoading();
    expect(await entity.ask.recorded()).toEqual(['SlowToLoad']);
  });

  test('its ticks do not make the entity idle', async () => {
    const { system, timeline, caughtUp } = await startLoading();
    const [entity, listener] = [system.entity(ShortLivedEntity, 'a'), inbox(system)];
    entity.tell.holdBeforeTicks(listener.ref, timeline);
    await until(timeline, 'holding');
    entity.tell.record(new SlowToLoad());
    await caughtUp();
    note(timeline, 'release');
    expect(await listener.find()).toBe('ticked twice');
  });

  test("what its child sends to `ctx.parent` is kept for the next activation, as in the entity's mailbox", async () => {
    const { system, timeline, caughtUp, finishLoading } = await startLoading();
    const entity = system.entity(RecipientEntity, 'a');
    const child = await entity.ask.spawnChild({ dispatcher: 'left' });
    await system.ready(child);
    entity.tell.hold(timeline);
    entity.tell.fail(new Error('boom'));
    entity.tell.record(new SlowToLoad());
    await child.ask.tellParent('from the child');
    note(timeline, 'release');
    await until(timeline, 'released');
    await caughtUp();
    finishLoading();
    expect(await entity.ask.recorded()).toEqual(['SlowToLoad', 'from the child']);
  });
});

test('an entity is passivated after a watch of it has waited behind an event whose class loads', {
  timeout: 15_000,
}, async () => {
  const { system, spawn, neighbour, timeline, caughtUp, finishLoading } = await startLoading();
  const [entity, listener] = [system.entity(ShortLivedEntity, 'a'), inbox(system)];
  await neighbour.ask.recordEvents('news');
  const held = entity.ask.holdFor(listener.ref, timeline);
  await until(timeline, 'holding');

  system.events.publish('news', new SlowToLoad());
  await spawn({ dispatcher: 'main' }).ask.viaContext('watch', entity);
  await caughtUp();
  note(timeline, 'release');
  await held;
  await caughtUp();
  finishLoading();
  expect(await listener.find()).toBe('stopped');
});
