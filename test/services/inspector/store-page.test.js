import { caughtUp, openJournal, storedMessages } from 'corecast/persistence';
import { expect, test } from 'vitest';
import { sqliteDatabase } from '../../durability/fixtures/sqlite-database.js';
import { startInspector } from '../../inspector/fixtures/inspector.js';
import { sharedBrowser, textOf } from './fixtures/browser.js';
import { Order, Totals } from './fixtures/persistent-actors.js';

const open = sharedBrowser();
const expectCells = (page, section) =>
  expect.poll(() => page.locator(`${section} tbody tr > *`).allTextContents(), { timeout: 50_000 });

test("shows a SQLite store's backlog, parked message and projection lag, and follows their repair", async () => {
  const persistence = { ...sqliteDatabase().settings, 'park-after': 1 };
  const { system, url } = await startInspector(`corecast.persistence ${JSON.stringify(persistence)}`);
  await openJournal(system, { types: [Order] });
  const order = system.entity(Order, 'a');
  const totals = system.spawn(Totals);
  await order.ask.add('handled');
  await caughtUp(system, Totals);
  await system.stop(totals);
  await order.ask.add('one', 'two', 'three');
  for (const key of ['pay', 'ship']) await order.ask.remindTomorrow(key);
  await order.ask.sendFailingMessage('b');

  const page = await open(url);
  const headings = page.locator('#stored-messages thead th');
  await expectCells(page, '#stored-messages').toEqual(['order', '2', '0', '0', '0', '1']);
  expect(await headings.allTextContents()).toEqual(['To', 'Waiting', 'Due', 'Overdue', 'Failing', 'Parked']);
  await expectCells(page, '#projections').toEqual(['totals', '3', expect.stringMatching(/^[\d.]+ m?s$/)]);
  expect(await textOf(page, '.finding', 'Stored messages to order are parked')).toContain('Parked: 1 message.');

  for await (const message of storedMessages(system, { state: 'parked' })) await message.drop();
  system.spawn(Totals);
  await expectCells(page, '#stored-messages').toEqual(['order', '2', '0', '0', '0', '0']);
  await expectCells(page, '#projections').toEqual(['totals', '0', '0']);
});
