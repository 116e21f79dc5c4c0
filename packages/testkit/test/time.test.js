import { once } from 'node:events';
import { Actor } from '@corecast/core';
import { TestKit } from '@corecast/testkit';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Counter, startKit } from './fixtures/kit.js';

const HOUR_MS = 3_600_000;

/** Notes the timeout of each ask that has timed out. */
function timeouts(kit) {
  const [silent, fired] = [kit.probe().ref, []];
  const set = (ms) =>
    kit.system
      .spawn(Counter)
      .with({ timeout: Infinity })
      .ask.relay(silent, ms)
      .then(
        () => fired.push(ms),
        () => {},
      );
  return { fired, set };
}

describe('virtual time', () => {
  test('stands still until it is advanced, and fires each timer at its own time, on any thread', async () => {
    const kit = await startKit();
    const { fired, set } = timeouts(kit);
    for (const ms of [HOUR_MS, 3, 1, 2]) set(ms);
    await kit.settle();
    expect(fired).toEqual([]);
    await kit.advance(HOUR_MS - 1);
    expect(fired).toEqual([1, 2, 3]);
    await kit.advance(1);
    expect(fired).toEqual([1, 2, 3, HOUR_MS]);
  });

  test('fires a timer that is set on the way', async () => {
    const kit = await startKit();
    const { fired, set } = timeouts(kit);
    set(10).then(() => set(20).then(() => set(30)));
    await kit.advance(59);
    expect(fired).toEqual([10, 20]);
    await kit.advance(1);
    expect(fired).toEqual([10, 20, 30]);
  });

  test('is shared by waits that overlap', async () => {
    const kit = await startKit();
    const { fired, set } = timeouts(kit);
    for (const ms of [100, 101]) set(ms);
    await Promise.all([kit.advance(100), kit.advance(60)]);
    expect(fired).toEqual([100]);
  });

  test("is each kit's own", async () => {
    const [kit, other] = [await startKit(), await startKit()];
    const { fired, set } = timeouts(kit);
    set(10);
    await Promise.all([other.advance(100), kit.settle()]);
    expect(fired).toEqual([]);
  });

  test("goes on under the test runner's fake timers", async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const kit = await startKit();
    const { fired, set } = timeouts(kit);
    set(10);
    await kit.advance(10);
    expect(fired).toEqual([10]);
  });

  test.each([-1, Number.NaN, Infinity, '5', undefined])('cannot be advanced by %s', async (ms) => {
    await expect((await startKit()).advance(ms)).rejects.toThrow(/milliseconds/);
  });
});

describe('settle', () => {
  class Pinger extends Actor {
    ping(other, left, log) {
      if (left > 0) other.tell.ping(this.ctx.self, left - 1, log);
      else log.tell.done();
    }
  }

  test('waits for a long exchange between threads', async () => {
    const [kit, done] = [await startKit(), vi.fn()];
    kit.system.spawn(Pinger).tell.ping(kit.system.spawn(Pinger), 1000, kit.system.expose({ done }));
    await kit.settle();
    expect(done).toHaveBeenCalledOnce();
  });

  test('fails, with the seed, if the exchange never ends', async () => {
    const kit = await startKit({ seed: 5 });
    const pinger = kit.system.spawn(Pinger);
    pinger.tell.ping(kit.system.spawn(Pinger), Infinity);
    await expect(kit.settle()).rejects.toThrow(/still busy.*seed 5/);
    await kit.system.stop(pinger);
  });
});

describe('disposal', () => {
  const options = { config: { corecast: { loglevel: 'off' } } };

  test('stops the actors and ends the system', async () => {
    const postStop = vi.fn();
    class WithPostStop extends Actor {
      postStop = postStop;
    }
    const kit = await TestKit.start(options);
    kit.system.spawn(WithPostStop);
    await kit[Symbol.asyncDispose]();
    await kit.system.whenTerminated;
    expect(postStop).toHaveBeenCalledOnce();
  });

  test('moves time past a handler that never settles', async () => {
    const kit = await TestKit.start(options);
    const answer = kit.system.spawn(Counter).with({ timeout: Infinity }).ask.relay(kit.probe().ref, Infinity);
    await Promise.all([kit[Symbol.asyncDispose](), expect(answer).rejects.toMatchObject({ code: 'ACTOR_STOPPED' })]);
  });

  test('ends actors that never pause', async () => {
    class Spinner extends Actor {
      spin() {
        this.ctx.self.tell.spin();
      }
    }
    const kit = await TestKit.start(options);
    kit.system.spawn(Spinner).tell.spin();
    await kit[Symbol.asyncDispose]();
    await expect(kit.system.whenTerminated).resolves.toBeUndefined();
  });
});

test('an ask that waits for a pool that hangs times out, whatever the seed', async () => {
  class Hanging extends Actor {
    hang() {
      return once(this.ctx.signal, 'abort').then(() => {});
    }
  }
  for (let seed = 1; seed <= 30; seed++) {
    const kit = await TestKit.start({ seed, config: { corecast: { 'ask-timeout': '1s', loglevel: 'off' } } });
    const pool = kit.system.pool(Hanging, { size: 1 });
    pool.tell.hang();
    await kit.settle();
    const codes = [];
    pool.ask.hang().catch(({ code }) => codes.push(code));
    await kit.advance(5000);
    expect(codes).toEqual(['ASK_TIMEOUT']);
    await kit[Symbol.asyncDispose]();
  }
});
