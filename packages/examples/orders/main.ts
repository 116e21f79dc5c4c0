/**
 * Creates and processes three orders, and keeps them in orders.db. Run it again, or kill it halfway: nothing that was
 * answered is lost, and what was under way goes on.
 *
 *   npm run example:orders [-- CONFIG_FILE]
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ActorSystem } from 'corecast';
import { parseFile, parseString } from 'corecast/hocon';
import { caughtUp, openJournal, query } from 'corecast/persistence';
import { Order, Payment, Shipment } from './actors.js';
import { OrderBook } from './order-book.js';

const [file] = process.argv.slice(2);
const config = file ? parseFile(file) : parseString('corecast.persistence.sqlite.path = "orders.db"');

await using system = await ActorSystem.start({ config });
// Sends out the reminders and deliveries that an earlier run has left.
await openJournal(system, { types: [Order, Payment, Shipment] });
await system.ready(system.spawn(OrderBook, { name: 'order-book' }));

async function create(item: string, cents: number) {
  const id = randomUUID();
  const order = system.entity(Order, id);
  await order.ask.create(item, cents);
  return { order, payment: system.entity(Payment, id) };
}

const kettle = await create('kettle', 3900);
console.log(`The kettle's payment callback is ${await kettle.payment.ask.callback()}`);
console.log(`The kettle's payment callback is ${await kettle.payment.ask.callback()}`);
while ((await kettle.order.ask.status()) !== 'shipped') await sleep(20);
await kettle.order.ask.receive();

const lamp = await create('lamp', 5400);
await lamp.order.ask.cancel('found a cheaper one');

await create('rug', 12_000);

await caughtUp(system, OrderBook);
const totals = await query<{ status: string; count: number; cents: number }>(
  system,
  'SELECT status, count(*) AS count, CAST(sum(cents) AS BIGINT) AS cents FROM orders GROUP BY status ORDER BY status',
);
for (const { status, count, cents } of totals) console.log(`${status}: ${count}, worth ${(cents / 100).toFixed(2)}`);
