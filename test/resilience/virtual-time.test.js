import { Actor, circuitBreaker, resource, retry } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { beforeEach, describe, expect, test } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem } from '../fixtures/system.js';

const HOUR = 3_600_000;
const backoff = { min: HOUR, max: 4 * HOUR, jitter: 0 };
const down = () => raise('down');
const succeedsSecondTime = (options = { backoff }) => retry((attempt) => (attempt < 2 ? down() : attempt), options);
const codeOf = (breaker, action) => breaker.run(action).catch((error) => error.code ?? error.message);

const connection = resource(import.meta.url, 'connection', { create: () => succeedsSecondTime() });

class Client extends Actor {
  #breaker = circuitBreaker({ maxFailures: 1, backoff });

  async fetch() {
    await new Promise(queueMicrotask);
    return succeedsSecondTime();
  }

  connect() {
    return this.ctx.use(connection);
  }

  call(fails) {
    return codeOf(this.#breaker, fails ? down : () => 'fine');
  }
}

async function expectTakesAnHour(kit, promise) {
  const outcome = outcomeOf(promise);
  await kit.advance(HOUR - 1);
  expect(outcome.state).toBe('pending');
  await kit.advance(1);
  expect(outcome.value).toBe(2);
}

const startKit = () => ownKit('corecast.ask-timeout = infinite').then(({ kit }) => kit);

test.each(['fetch', 'connect'])("retry waits in the kit's time, in an actor's %s()", async (method) => {
  const kit = await startKit();
  await expectTakesAnHour(kit, kit.system.spawn(Client).ask[method]());
});

test("an actor's breaker allows a trial in the kit's time", async () => {
  const kit = await startKit();
  const client = kit.system.spawn(Client);
  await client.ask.call(true);
  await kit.advance(HOUR - 1);
  expect(await client.ask.call(false)).toBe('CIRCUIT_OPEN');
  await kit.advance(1);
  expect(await client.ask.call(false)).toBe('fine');
});

describe("the test's own code, with a kit from a hook", () => {
  let kit;
  beforeEach(async () => {
    await new Promise(setImmediate);
    kit = await TestKit.start();
    return () => kit[Symbol.asyncDispose]();
  });

  test('retries in virtual time', () => expectTakesAnHour(kit, succeedsSecondTime()));

  test('has real time once the kit has ended, and a breaker does not stay open for good', async () => {
    const breaker = circuitBreaker({ maxFailures: 1, backoff });
    await codeOf(breaker, down);
    expect(await codeOf(breaker, down)).toBe('CIRCUIT_OPEN');
    await kit[Symbol.asyncDispose]();
    expect(await succeedsSecondTime({ backoff: { min: 1, max: 1 } })).toBe(2);
    expect(await codeOf(breaker, () => 'fine')).toBe('fine');
  });
});

test('the actors of two kits each follow their own', async () => {
  const kits = [await startKit(), await startKit()];
  const [first, second] = kits.map(({ system }) => system.spawn(Client).ask.fetch());
  await kits[1].settle();
  await expectTakesAnHour(kits[0], first);
  await expectTakesAnHour(kits[1], second);
});

test('tests that run at once each follow the kit that they have started', async () => {
  const starts = [];
  const run = async () => {
    starts.push(startKit());
    const kit = await starts.at(-1);
    await Promise.all(starts);
    return { kit, retried: succeedsSecondTime() };
  };
  for (const { kit, retried } of await Promise.all([run(), run()])) await expectTakesAnHour(kit, retried);
});

test("a real system's actor on the same thread keeps real time", async () => {
  await startKit();
  const { system } = await ownSystem();
  const client = system.expose({
    async fetch() {
      await new Promise(setImmediate);
      return succeedsSecondTime({ backoff: { min: 1, max: 1 } });
    },
  });
  expect(await client.ask.fetch()).toBe(2);
});

test('the jitter follows from the seed', async () => {
  const waitWith = async (seed) => {
    const { kit, system } = await ownKit('', { seed });
    const outcome = outcomeOf(succeedsSecondTime({ backoff: { min: 100, max: 1000, jitter: 1 } }));
    let ms = 0;
    for (; outcome.state === 'pending'; ms++) await kit.advance(1);
    await system.terminate();
    return ms;
  };
  const [first, again, other] = [await waitWith(1), await waitWith(1), await waitWith(2)];
  expect(again).toBe(first);
  expect(other).not.toBe(first);
});
