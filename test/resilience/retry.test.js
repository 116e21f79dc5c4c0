import { getEventListeners } from 'node:events';
import { Rejection, retry } from 'corecast';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { ownSystem, rejectionOf } from '../fixtures/system.js';

const SHORT_BACKOFF = { min: 1, max: 1 };
const fail = (attempt) => Promise.reject(new Error(`attempt ${attempt}`));

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test('asks again until the actor answers, and takes a Rejection for an answer', async () => {
  const { system } = await ownSystem();
  const seen = [];
  const shop = system.expose({
    buy(attempt) {
      seen.push(attempt);
      throw attempt < 3 ? new Error('down') : new Rejection('sold out', { code: 'SOLD_OUT' });
    },
  });
  const outcome = retry((attempt) => shop.ask.buy(attempt), { maxAttempts: Infinity, backoff: SHORT_BACKOFF });
  await expect(outcome).rejects.toMatchObject({ code: 'SOLD_OUT' });
  expect(seen).toEqual([1, 2, 3]);
});

test('resolves with the first success, also after a synchronous throw', async () => {
  expect(await retry((attempt) => JSON.parse(attempt < 2 ? '{' : `${attempt}`), { backoff: SHORT_BACKOFF })).toBe(2);
});

test('rejects with the last error, by default the third', async () => {
  await expect(retry(fail, { backoff: SHORT_BACKOFF })).rejects.toThrow('attempt 3');
  await expect(retry(fail, { maxAttempts: 1 })).rejects.toThrow('attempt 1');
});

test('lets `when` choose the errors, Rejections included', async () => {
  const refuse = (attempt) => Promise.reject(new Rejection(`attempt ${attempt}`));
  const when = (error) => error.message === 'attempt 1';
  await expect(retry(refuse, { when, backoff: SHORT_BACKOFF })).rejects.toThrow('attempt 2');
});

test.each([
  [{ min: 100, max: 500, jitter: 0 }, [100, 200, 400, 500]],
  [{ min: 100, max: 500, jitter: 1 }, [150, 300, 375, 375]],
  [{ min: 2 ** 40, max: 2 ** 40 }, Array(4).fill(2 ** 31 - 1)],
  [undefined, [110, 220, 440, 880]],
])('with the backoff %j it waits %j', async (backoff, waits) => {
  vi.useFakeTimers();
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  const times = [];
  const outcome = rejectionOf(retry(() => fail(times.push(Date.now())), { maxAttempts: 5, backoff }));
  await vi.runAllTimersAsync();
  await outcome;
  expect(times.slice(1).map((time, index) => time - times[index])).toEqual(waits);
});

describe('a signal', () => {
  const reason = new Error('enough');

  test('that has aborted allows no attempt', async () => {
    const action = vi.fn();
    await expect(retry(action, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    expect(action).not.toHaveBeenCalled();
  });

  test.each(['an attempt', 'a wait'])('that aborts during %s ends it all, and leaves no timer', async (during) => {
    vi.useFakeTimers();
    const [controller, action] = [new AbortController(), vi.fn(fail)];
    const outcome = rejectionOf(retry(action, { signal: controller.signal }));
    if (during === 'a wait') await vi.advanceTimersByTimeAsync(1);
    controller.abort(reason);
    expect(await outcome).toBe(reason);
    expect([action.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
  });

  test('is left with no listener', async () => {
    const { signal } = new AbortController();
    await rejectionOf(retry(fail, { signal, backoff: SHORT_BACKOFF }));
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });
});

test.each([
  [{ attempts: 3 }, 'retry has no option "attempts"'],
  [{ maxAttempts: 0 }, 'maxAttempts must be a whole number from 1'],
  [{ maxAttempts: 1.5 }, 'maxAttempts must be a whole number from 1'],
  [{ maxAttempts: '3' }, 'maxAttempts must be a whole number from 1'],
  [{ backoff: { min: 2, max: 1 } }, '0 < min <= max'],
  [{ backoff: { min: 1, max: 2, factor: 3 } }, 'backoff has no option "factor"'],
  [{ when: true }, 'when must be a function'],
  [{ signal: {} }, 'signal must be an AbortSignal'],
  [3, 'retry takes an object of options'],
])('refuses %j before any attempt', async (options, message) => {
  const action = vi.fn();
  await expect(retry(action, options)).rejects.toThrow(message);
  expect(action).not.toHaveBeenCalled();
});

test('refuses a promise in place of a function', async () => {
  await expect(retry(Promise.resolve())).rejects.toThrow('must be a function');
});
