import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { caughtUp, query } from 'corecast/persistence';
import { TestKit } from 'corecast/testkit';
import { expect, onTestFinished, test } from 'vitest';
import { Order, Payment } from '../../packages/examples/dist/orders/actors.js';
import { OrderBook } from '../../packages/examples/dist/orders/order-book.js';
import { runExample } from './fixtures/run-example.js';

const HOUR = 3_600_000;

async function created(options) {
  const kit = await TestKit.start(options);
  onTestFinished(() => kit[Symbol.asyncDispose]());
  const [order, payment] = [Order, Payment].map((type) => kit.system.entity(type, "o'1"));
  await order.ask.create('kettle', 3900);
  return { kit, order, payment };
}

test('a second run adds to the orders of the first', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-orders-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const config = join(directory, 'orders.conf');
  writeFileSync(config, `corecast.persistence.sqlite.path = ${JSON.stringify(join(directory, 'orders.db'))}`);
  for (const runs of [1, 2]) {
    const { lines, ended } = runExample('orders/main.js', { args: [config] });
    expect(await ended).toEqual({ code: 0, stderr: '' });
    expect(lines.items).toEqual([
      "The kettle's payment callback is accepted",
      "The kettle's payment callback is repeated",
      `cancelled: ${runs}, worth ${54 * runs}.00`,
      `created: ${runs}, worth ${120 * runs}.00`,
      `received: ${runs}, worth ${39 * runs}.00`,
    ]);
  }
});

test('a repeated callback has no second effect', async () => {
  const config = { corecast: { persistence: { sqlite: { path: ':memory:' } } } };
  const { kit, order, payment } = await created({ config, store: 'configured' });
  kit.system.spawn(OrderBook);
  expect(await Promise.all([payment.ask.callback(), payment.ask.callback()])).toEqual(['accepted', 'repeated']);
  await kit.advance(HOUR);
  expect(await payment.ask.callback()).toBe('repeated');
  await order.ask.receive();
  await caughtUp(kit.system, OrderBook);

  const events = await query(kit.system, 'SELECT data FROM corecast_events ORDER BY position');
  expect(events.map(({ data }) => JSON.parse(data).type)).toEqual(['created', 'paid', 'shipped', 'received']);
  expect(await payment.ask.status()).toBe('captured');
  expect(await query(kit.system, 'SELECT * FROM orders')).toEqual([
    { id: "o'1", item: 'kettle', cents: 3900, status: 'received' },
  ]);
});

test('an unpaid order is cancelled, and a late payment is refunded', async () => {
  const { kit, order, payment } = await created();
  await kit.advance(HOUR);
  expect(await order.ask.status()).toBe('cancelled');
  await payment.ask.callback();
  await kit.advance(HOUR);
  expect([await order.ask.status(), await payment.ask.status()]).toEqual(['cancelled', 'refunded']);
});

test('a step out of turn is rejected', async () => {
  const { kit, order, payment } = await created();
  await expect(order.ask.receive()).rejects.toMatchObject({ code: 'WRONG_STATUS', message: 'The order is created' });
  await payment.ask.callback();
  await kit.settle();
  await expect(order.ask.cancel('too late')).rejects.toMatchObject({ message: 'The order is paid' });
});
