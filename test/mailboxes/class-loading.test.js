import { describe, expect, test } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { deadLettersTo, rejectionOf } from '../fixtures/system.js';
import { startLoading } from '../values/fixtures/loading.js';
import { SlowToLoad } from '../values/fixtures/slow-to-load.js';

const KiB = (count) => new Uint8Array(count * 1024);

describe('while a message waits for a class', { timeout: 15_000 }, () => {
  test('a bounded mailbox refuses what is over its capacity', async () => {
    const { spawn, caughtUp } = await startLoading('two { mailbox-type = bounded, mailbox-capacity = 2 }');
    const target = spawn({ mailbox: 'two' });
    const outcomes = [new SlowToLoad(), 'fits', 'too many'].map((item) => outcomeOf(target.ask.record(item)));
    await caughtUp();
    expect(states(outcomes)).toEqual(['pending', 'pending', 'MAILBOX_FULL']);
  });

  test('a push that finds no room times out', async () => {
    const { spawn } = await startLoading(
      'one { mailbox-type = bounded, mailbox-capacity = 1, mailbox-push-timeout-time = 100ms }',
    );
    const target = spawn({ mailbox: 'one' });
    target.tell.record(new SlowToLoad());
    expect(await rejectionOf(target.push.record('behind'))).toMatchObject({ code: 'MAILBOX_FULL' });
  });

  test('a priority mailbox serves a more urgent one', async () => {
    const { spawn, caughtUp } = await startLoading('ranked.mailbox-type = priority');
    const target = spawn({ mailbox: 'ranked' });
    target.tell.record(new SlowToLoad());
    const urgent = outcomeOf(target.with({ priority: -1 }).ask.echo());
    await caughtUp();
    expect(urgent.state).toBe('resolved');
  });

  test('the actor can be found, and is ready', async () => {
    const { system, spawn, caughtUp } = await startLoading();
    const target = spawn({ name: 'target' });
    await target.ask.spawnChild({ name: 'child', dispatcher: 'left' });
    target.tell.record(new SlowToLoad());
    const outcomes = [system.ready(target), target.ask.echo(), system.resolve('target/child')].map(outcomeOf);
    for (const _step of range(3)) await caughtUp();
    expect(states(outcomes)).toEqual(['resolved', 'pending', 'resolved']);
  });

  test('a stop rejects the asks behind it', async () => {
    const { system, spawn, caughtUp } = await startLoading();
    const target = spawn();
    target.tell.record(new SlowToLoad());
    const behind = outcomeOf(target.ask.echo());
    await system.stop(target);
    await caughtUp();
    expect(behind.code).toBe('ACTOR_STOPPED');
  });

  test('the stats show the backlog', async () => {
    const { system, spawn, caughtUp } = await startLoading();
    const target = spawn();
    for (const item of [new SlowToLoad(), 'second', 'third']) target.tell.record(item);
    await caughtUp();
    expect((await system.stats()).mailboxes).toMatchObject([{ actor: target.path, queued: 3 }]);
  });

  test("one actor's backlog does not have a neighbour's only message refused", async () => {
    const { spawn, caughtUp, finishLoading } = await startLoading('corecast.actor.mailbox-memory = 2MiB');
    const [flooded, other] = [spawn(), spawn()];
    flooded.tell.record(new SlowToLoad());
    for (const _item of range(100)) flooded.tell.record(KiB(20));
    await caughtUp();
    const answer = other.ask.record(new SlowToLoad(), KiB(100));
    outcomeOf(answer);
    await caughtUp();
    finishLoading();
    await answer;
    expect(await other.ask.recorded()).toEqual(['SlowToLoad']);
  });

  test('its asker gives up, and the dead letter has its arguments', async () => {
    const { system, spawn, caughtUp, finishLoading } = await startLoading();
    const [target, controller] = [spawn(), new AbortController()];
    const deadLetters = deadLettersTo(system, target);
    outcomeOf(target.with({ signal: controller.signal }).ask.record('order 7', new SlowToLoad()));
    controller.abort();
    await caughtUp();
    finishLoading();
    expect(await deadLetters.find()).toMatchObject({
      reason: 'asker-gave-up',
      args: ['order 7', expect.any(SlowToLoad)],
    });
  });

  test('an ask behind it that is given up frees its arguments', async () => {
    const { spawn, neighbour, caughtUp } = await startLoading('corecast.actor.mailbox-memory = 4MiB');
    const target = spawn();
    target.tell.record(new SlowToLoad());
    const before = await neighbour.ask.usedHeapBytes();
    for (const round of range(100)) {
      const controller = new AbortController();
      outcomeOf(target.with({ signal: controller.signal }).ask.record(`${round}`.padEnd(400_000)));
      controller.abort();
      await caughtUp();
    }
    expect((await neighbour.ask.usedHeapBytes()) - before).toBeLessThan(8 * 2 ** 20);
  });
});
