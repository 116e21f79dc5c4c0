import { Actor, Rejection } from '@corecast/core';
import { TestKit } from '@corecast/testkit';
import { expect, test } from 'vitest';

class Parser extends Actor {
  constructor(broken) {
    super();
    if (broken) throw new Error('no grammar');
  }

  parse(text) {
    throw new SyntaxError(`cannot parse ${text}`);
  }

  refuse() {
    throw new Rejection('no');
  }
}

const config = { corecast: { loglevel: 'off' } };
const start = (failOnUnexpected = true) => TestKit.start({ config, failOnUnexpected });
const dispose = (kit) => kit[Symbol.asyncDispose]();

test('disposal throws once, with the actor, the method and the cause, even for a tell sent just before', async () => {
  const kit = await start();
  kit.system.spawn(Parser, { name: 'parser' }).tell.parse('x');
  await expect(dispose(kit)).rejects.toMatchObject({
    message: expect.stringMatching(
      /^The test did not expect a failure: \/user\/parser failed in parse\(\): cannot parse x \(seed/,
    ),
    cause: expect.any(SyntaxError),
  });
  await dispose(kit);
});

test('a failed start counts, and a long list is cut short', async () => {
  const kit = await start();
  kit.system.spawn(Parser, { name: 'broken', args: [true], dispatcher: 'main' });
  await kit.settle();
  const parser = kit.system.spawn(Parser);
  for (let count = 0; count < 6; count++) await parser.ask.parse(count).catch(() => {});
  await expect(dispose(kit)).rejects.toThrow(/7 failures: .*\/user\/broken.*no grammar.*cannot parse 3; and 2 more/);
});

test('without the option a failure fails nothing, and can still be expected', async () => {
  const kit = await start(false);
  const parser = kit.system.spawn(Parser);
  parser.tell.parse('x');
  parser.tell.parse('y');
  expect(await kit.expectFailure()).toEqual({
    actor: parser.path,
    method: 'parse',
    error: new SyntaxError('cannot parse x'),
  });
  await dispose(kit);
});

test("expectFailure takes one past or coming failure, of that actor or of a pool's routee", async () => {
  const kit = await start();
  const [first, second] = ['a', 'ab'].map((name) => kit.system.spawn(Parser, { name }));
  const pool = kit.system.pool(Parser);
  await second.ask.parse('past').catch(() => {});
  await expect(kit.expectFailure(first, 50)).rejects.toThrow(
    'Expected /user/a to fail, but there was no failure within 50 ms',
  );
  expect((await kit.expectFailure(second)).error.message).toBe('cannot parse past');
  pool.tell.parse('coming');
  expect((await kit.expectFailure(pool)).error.message).toBe('cannot parse coming');
  await dispose(kit);
});

test('a Rejection, a restart and a killed thread need not be expected', async () => {
  const kit = await start();
  const parser = kit.system.spawn(Parser);
  parser.tell.refuse();
  await kit.restart(parser);
  await kit.killThreadOf(parser);
  await dispose(kit);
});

test('refuses bad arguments', async () => {
  await expect(start('yes')).rejects.toThrow('failOnUnexpected must be true or false');
  const kit = await start();
  await expect(kit.expectFailure('parse')).rejects.toThrow('expectFailure takes a ref');
  await dispose(kit);
});
