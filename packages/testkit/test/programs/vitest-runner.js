import { TestKit } from '@corecast/testkit';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';

async function use(seed) {
  const kit = await TestKit.start({ seed });
  await kit[Symbol.asyncDispose]();
  return kit.seed;
}

test('passes', async () => expect(await use(11)).toBe(11));

test('fails', async () => expect(await use(12)).toBe(0));

test('fails in a loop', async () => {
  for (const seed of [13, 14, 15, 16]) expect(await use(seed)).not.toBe(15);
});

describe('with a kit from beforeEach', () => {
  beforeEach(async () => void (await use(17)));
  test('fails', () => expect.fail());
});

describe('with a kit from beforeAll', () => {
  let kit;
  beforeAll(async () => {
    kit = await TestKit.start({ seed: 18 });
    return () => kit[Symbol.asyncDispose]();
  });
  test('passes', () => expect(kit.probe().expectNone()).resolves.toBeUndefined());
  test('fails', async () => expect(await kit.system.expose({ one: () => 1 }).ask.one()).toBe(0));
});
