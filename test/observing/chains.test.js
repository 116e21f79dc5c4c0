/** The hop limit and the log of messages. */
import { caughtUp, Projection } from 'corecast/persistence';
import { describe, expect, test } from 'vitest';
import { Observed, Wallet } from '../fixtures/actors/observed.js';
import { times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { inbox, listen, ownSystem, PAIRS, rejectionOf } from '../fixtures/system.js';
import { classOf, freshStats, PROPAGATION } from './fixtures/stats.js';

const limitOf = (hops) => `${PROPAGATION} corecast.hop-limit = ${hops}`;

describe('the hop limit', () => {
  describe.each(PAIRS)('$pair', ({ first, second }) => {
    test.each(['bounce', 'bounceLater'])('ends a loop of %s()', async (method) => {
      const { system } = await ownSystem(limitOf(10));
      const letters = listen(system, 'deadLetter');
      const a = system.spawn(Observed, { name: 'a', dispatcher: first });
      a.tell[method](system.spawn(Observed, { name: 'b', dispatcher: second }), Infinity);
      expect(await letters.find()).toMatchObject({ reason: 'hop-limit', method, recipient: { path: '/user/a' } });
      const stats = await freshStats(system);
      expect(classOf(stats, 'Observed')).toMatchObject({ messages: 10, deadLetters: 1, failures: 0 });
      expect(stats.recentDeadLetters).toMatchObject([{ sender: '/user/b', actor: '/user/a', reason: 'hop-limit' }]);
    });
  });

  test('lets a chain of its length through, and rejects the ask that is one more', async () => {
    const { system } = await ownKit(limitOf(3));
    const [first, ...rest] = ['a', 'b', 'c', 'd'].map((name) => system.spawn(Observed, { name }));
    expect(await first.ask.relay(rest.slice(1))).toBe('end');
    expect(await rejectionOf(first.ask.relay(rest))).toMatchObject({
      code: 'HOP_LIMIT',
      message: expect.stringMatching(/^relay\(\) from \/user\/c to \/user\/d .*corecast.hop-limit/),
    });
  });

  test('counts through a pool, and leaves its routees at work', async () => {
    const { kit, system } = await ownKit(limitOf(1));
    const [letters, pool] = [listen(system, 'deadLetter'), system.pool(Observed, { size: 1 })];
    system.spawn(Observed).tell.send(pool, 'echo');
    await kit.settle();
    expect(letters.items).toMatchObject([{ reason: 'hop-limit' }]);
    expect(await pool.ask.echo(1)).toBe(1);
  });

  test("is not reached by one caller's asks in a row, nor by timers", async () => {
    const { system } = await ownSystem(limitOf(2));
    const [observed, done, letters] = [system.spawn(Observed), inbox(system), listen(system, 'deadLetter')];
    for (let sent = 0; sent < 20; sent++) await observed.ask.echo();
    observed.tell.countDown(20, done.ref);
    expect(await done.find()).toBe('done');
    expect(letters.items).toEqual([]);
  });

  test("is not reached by a pipe or a stream's steps, which go on with their handler's count", async () => {
    const { kit, system } = await ownKit(limitOf(2));
    const [letters, [a, b, c]] = [listen(system, 'deadLetter'), times(3, () => system.spawn(Observed))];
    a.tell.pipeTo(b);
    for await (const _ of a.stream.count(50, b));
    await kit.settle();
    expect(letters.items).toEqual([]);
    c.tell.send(a, 'pipeTo', b);
    await kit.settle();
    expect(letters.items).toMatchObject([{ method: 'echo', reason: 'hop-limit' }]);
  });

  test('leaves writes, reminders, reliable messages and projections alone', async () => {
    const seen = [];
    class Deposits extends Projection {
      static typeName = 'deposits';
      static sources = [Wallet];
      handle(cents) {
        seen.push(cents);
      }
    }
    const { kit, system } = await ownKit(limitOf(1));
    const [letters, wallet] = [listen(system, 'deadLetter'), system.entity(Wallet, 'a')];
    system.spawn(Deposits);
    await wallet.ask.deposit(10);
    await wallet.ask.pay('b', 3);
    await wallet.ask.depositLater(100, 5);
    await kit.advance(100);
    await caughtUp(system, Deposits);
    expect([await wallet.ask.balance(), await system.entity(Wallet, 'b').ask.balance()]).toEqual([12, 3]);
    expect([seen, letters.items]).toEqual([[10, -3, 3, 5], []]);
  });

  test('is off by default', async () => {
    const { system } = await ownKit(PROPAGATION);
    const done = inbox(system);
    system.spawn(Observed).tell.bounce(system.spawn(Observed), 2000, done.ref);
    expect(await done.find()).toBe('done');
  });
});

describe('log-messages', () => {
  const ID = expect.stringMatching(/^\d+-\d+$/);

  async function linesOf(config, count, act) {
    const { system, logs } = await ownSystem(`corecast.log-messages = on\n${config}`);
    await act(...['left', 'right'].map((name) => system.spawn(Observed, { name, dispatcher: name })));
    await system.terminate();
    expect(logs.items).toHaveLength(count);
    return logs.items.sort((a, b) => a.fields.receiver.localeCompare(b.fields.receiver));
  }

  test('writes a line for each message, without its arguments', async () => {
    expect(await linesOf('', 2, (left, right) => left.ask.send(right, 'echo', 'secret'))).toStrictEqual([
      { level: 'info', message: 'send() to /user/left', fields: { id: ID, receiver: '/user/left', method: 'send' } },
      {
        level: 'info',
        message: 'echo() to /user/right',
        fields: { id: ID, sender: '/user/left', receiver: '/user/right', method: 'echo' },
      },
    ]);
  });

  test('with context-propagation has the sender past an await, the cause and the hops', async () => {
    const [first, second] = await linesOf(PROPAGATION, 2, (left, right) => left.ask.relay([right]));
    expect(first.fields).toStrictEqual({ id: ID, receiver: '/user/left', method: 'relay', hops: 1 });
    expect(second.fields).toMatchObject({ sender: '/user/left', cause: first.fields.id, hops: 2 });
  });

  test('leaves out none of a flood, and gives each its own id', async () => {
    const lines = await linesOf('', 4000, (left, right) => times(2000, () => left.tell.send(right, 'echo')));
    expect(new Set(lines.map(({ fields }) => fields.id)).size).toBe(4000);
  });

  test("leaves out corecast's own messages", async () => {
    const { kit, system, logs } = await ownKit('corecast.log-messages = on');
    await system.entity(Wallet, 'w').ask.deposit(1);
    await kit.settle();
    expect(logs.items).toMatchObject([{ receiver: '/user/entities/wallet/w', method: 'deposit' }]);
  });

  test('is off by default', async () => {
    const { kit, system, logs } = await ownKit(PROPAGATION);
    await system.spawn(Observed).ask.echo();
    await kit.settle();
    expect(logs.items).toEqual([]);
  });
});
