import { CorecastError, circuitBreaker, Rejection, retry } from 'corecast';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { ownSystem, rejectionOf } from '../fixtures/system.js';

const DOWN = new Error('down');
const fail = () => Promise.reject(DOWN);
const refuse = () => Promise.reject(new Rejection('no'));
const succeed = () => 'fine';

/** Makes the calls one by one, and lists each one's result, code or message. */
async function callInTurn(breaker, ...actions) {
  const outcomes = [];
  for (const action of actions) outcomes.push(await breaker.run(action).catch((error) => error.code ?? error.message));
  return outcomes;
}

/** Starts a call that ends when the test says so. */
function hold(breaker, options) {
  return new Promise((begun) => {
    const action = () => new Promise((resolve, reject) => begun({ resolve, reject, outcome }));
    const outcome = breaker.run(action, options).catch((error) => error);
  });
}

const pass = (ms) => vi.setSystemTime(Date.now() + ms);

beforeEach(() => vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => vi.useRealTimers());

test('spares an actor that keeps failing, by default after five failures', async () => {
  const { system } = await ownSystem();
  let asked = 0;
  const service = system.expose({ get: () => Promise.reject(new Error(`failure ${++asked}`)) });
  const breaker = circuitBreaker();
  const ask = () => breaker.run(() => service.ask.get());
  const error = await rejectionOf(retry(ask, { maxAttempts: 8, backoff: { min: 1, max: 1 } }));
  expect(error).toBeInstanceOf(CorecastError);
  expect(error).toMatchObject({ code: 'CIRCUIT_OPEN', cause: { message: 'failure 5' } });
  expect([asked, breaker.state]).toEqual([5, 'open']);
});

test('counts only failures in a row, and a Rejection is an answer', async () => {
  const breaker = circuitBreaker({ maxFailures: 2 });
  await callInTurn(breaker, fail, succeed, fail, refuse, refuse, fail);
  expect(breaker.state).toBe('closed');
  expect(await callInTurn(breaker, fail, succeed)).toEqual(['down', 'CIRCUIT_OPEN']);
});

test('lets `when` choose the failures', async () => {
  const breaker = circuitBreaker({ maxFailures: 1, when: (error) => error instanceof Rejection });
  expect(await callInTurn(breaker, fail, refuse, succeed)).toEqual(['down', 'REJECTED', 'CIRCUIT_OPEN']);
});

test('begins calls in the order made', async () => {
  const [breaker, order] = [circuitBreaker(), []];
  await Promise.all([1, 2, 3].map((number) => breaker.run(() => order.push(number))));
  expect(order).toEqual([1, 2, 3]);
});

test('neither begins nor counts a call that its caller has given up', async () => {
  const [breaker, controller] = [circuitBreaker({ maxFailures: 2 }), new AbortController()];
  const { signal } = controller;
  await callInTurn(breaker, fail);
  const call = await hold(breaker, { signal });
  controller.abort();
  call.reject(signal.reason);
  expect(await call.outcome).toBe(signal.reason);
  await expect(breaker.run(succeed, { signal })).rejects.toBe(signal.reason);
  expect(await callInTurn(breaker, fail, succeed)).toEqual(['down', 'CIRCUIT_OPEN']);
});

test('a call from before it opened neither closes it nor lengthens the wait', async () => {
  const breaker = circuitBreaker({ maxFailures: 1, backoff: { min: 100, max: 300, jitter: 0 } });
  const [succeeding, failing] = [await hold(breaker), await hold(breaker)];
  await callInTurn(breaker, fail);
  pass(99);
  succeeding.resolve();
  failing.reject(DOWN);
  await Promise.all([succeeding.outcome, failing.outcome]);
  expect(await callInTurn(breaker, succeed)).toEqual(['CIRCUIT_OPEN']);
  pass(1);
  expect(await callInTurn(breaker, succeed)).toEqual(['fine']);
});

describe('once open', () => {
  let breaker;
  beforeEach(async () => {
    breaker = circuitBreaker({ maxFailures: 2, backoff: { min: 100, max: 300, jitter: 0 } });
    await callInTurn(breaker, fail, fail);
  });

  test('waits longer after each failed trial, and starts over once it has closed', async () => {
    for (const ms of [100, 200, 300, 300]) {
      pass(ms - 1);
      expect(await callInTurn(breaker, succeed)).toEqual(['CIRCUIT_OPEN']);
      pass(1);
      expect(await callInTurn(breaker, fail)).toEqual(['down']);
    }
    pass(300);
    expect(await callInTurn(breaker, succeed, fail, fail, succeed)).toEqual(['fine', 'down', 'down', 'CIRCUIT_OPEN']);
    pass(100);
    expect(await callInTurn(breaker, succeed)).toEqual(['fine']);
  });

  test('refuses other calls while the trial runs', async () => {
    pass(100);
    const trial = await hold(breaker);
    expect([breaker.state, await callInTurn(breaker, succeed)]).toEqual(['half-open', ['CIRCUIT_OPEN']]);
    trial.resolve('back');
    expect([await trial.outcome, breaker.state]).toEqual(['back', 'closed']);
  });

  test('is closed by a Rejection, and counts from zero', async () => {
    pass(100);
    expect(await callInTurn(breaker, refuse, fail, succeed)).toEqual(['REJECTED', 'down', 'fine']);
  });

  test('is not closed by a trial that its caller gives up', async () => {
    pass(100);
    const controller = new AbortController();
    const trial = await hold(breaker, { signal: controller.signal });
    controller.abort();
    trial.reject(controller.signal.reason);
    expect(await trial.outcome).toBe(controller.signal.reason);
    await expect(breaker.run(succeed)).rejects.toMatchObject({ code: 'CIRCUIT_OPEN', cause: DOWN });
  });
});

test.each([
  [{ failures: 3 }, 'circuitBreaker has no option "failures"'],
  [{ maxFailures: 0 }, 'maxFailures must be a whole number from 1'],
  [{ backoff: 1000 }, 'backoff takes an object of options'],
  [{ when: 'always' }, 'when must be a function'],
])('refuses %j', (options, message) => {
  expect(() => circuitBreaker(options)).toThrow(message);
});

test('refuses a mistaken call, and does not count it', async () => {
  const breaker = circuitBreaker({ maxFailures: 1 });
  await expect(breaker.run(Promise.resolve())).rejects.toThrow('must be a function');
  await expect(breaker.run(succeed, { timeout: 1 })).rejects.toThrow('run has no option "timeout"');
  await expect(breaker.run(succeed, { signal: 1 })).rejects.toThrow('signal must be an AbortSignal');
  expect(breaker.state).toBe('closed');
});
