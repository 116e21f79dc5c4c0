/** What both stores must come through. A `database` has `settings`, a `label` and `run(sql)`. */
import { expect, it, vi } from 'vitest';
import { rejectionOf } from '../fixtures/system.js';
import { audit, drained } from './audit.js';
import { ACCOUNTS, Client } from './client.js';
import { partsOf } from './commands.js';
import { Service } from './service.js';

const [ACCOUNT, OTHER] = ACCOUNTS;

/** An entity that cannot recover stops, and its callers get the reason as a cause. */
export async function expectRefusal(promise, code, ...texts) {
  const error = await rejectionOf(promise);
  let reason = error;
  while (reason?.code?.startsWith('ACTOR_')) reason = reason.cause;
  expect(reason?.code, error.message).toBe(code);
  for (const text of texts) expect(error.message).toMatch(text);
}

/** The same process works again; and what it says is stored, a new one finds too. */
export async function expectRecovery(service, client, settings) {
  await client.bookEach(service);
  const stored = await audit(service, client);
  await service.kill();
  expect(await audit(await Service.start(settings), client)).toEqual(stored);
}

/** Brings about a fault under load, and later ends it. */
export async function outlastsFault({ settings, label }, { begin, end, says }) {
  const [service, client] = [await Service.start(settings), new Client()];
  const unload = client.load(service);
  await client.acknowledges(40);
  await begin(service);
  await client.fails(1);
  await unload();
  await expectRefusal(client.book(service), 'STORE_FAILED', label, says);
  await end(service);
  await expectRecovery(service, client, settings);
}

export function testSharedFaults(createDatabase) {
  const spoil = (database, sql) =>
    database.run(`UPDATE corecast_events SET data = ${sql} WHERE id = '${ACCOUNT}' AND sequence = 2`);

  it('names an event that no longer decodes, and recovers its entity once it is repaired', async () => {
    const [database, client] = [await createDatabase(), new Client()];
    const writer = await Service.start(database.settings);
    await client.book(writer, OTHER);
    await client.book(writer, ACCOUNT);
    await audit(writer, client);
    await writer.stop();
    await spoil(database, "'{' || data");

    const service = await Service.start(database.settings);
    const says = `Event 2 of account "${ACCOUNT}" cannot be read`;
    await expectRefusal(client.book(service, ACCOUNT), 'STORE_UNREADABLE', says);
    await expectRefusal(service.call('events', ACCOUNT), 'STORE_UNREADABLE', says);
    await client.book(service, OTHER);
    await spoil(database, 'substr(data, 2)');
    await expectRecovery(service, client, database.settings);
  });

  it('holds a projection before an event that no longer decodes, until it is repaired', async () => {
    const [database, client] = [await createDatabase(), new Client()];
    const service = new Service(database.settings);
    await service.call('open');
    for (const account of [OTHER, ACCOUNT, OTHER]) await client.book(service, account);
    await drained(service);
    await spoil(database, "'{' || data");

    await service.call('project');
    await service.logged(new RegExp(`projection ledger tries again.*Event 2 of account "${ACCOUNT}" cannot be read`));
    await client.book(service, OTHER);
    const last = await service.call('query', 'SELECT id, sequence FROM ledger ORDER BY position DESC LIMIT 1');
    expect(last).toEqual([{ id: ACCOUNT, sequence: 1 }]);
    await spoil(database, 'substr(data, 2)');
    await expectRecovery(service, client, database.settings);
  });

  it('refuses a write from a process that has missed one of another', async () => {
    const [{ settings }, client] = [await createDatabase(), new Client()];
    const [first, second] = [await Service.start(settings), new Service({ ...settings, 'poll-interval': '1h' })];
    // Command 0 has a reminder, which either process might handle.
    await client.book(first, OTHER);
    await drained(first);
    await second.call('open');
    expect(await second.call('events', ACCOUNT)).toEqual([]);
    await client.book(first, ACCOUNT);

    await expectRefusal(client.book(second, ACCOUNT), 'STORE_CONFLICT', ACCOUNT, 'another writer');
    expect(await second.call('events', ACCOUNT)).toEqual(['booked 1 0', 'booked 1 1']);
    await client.book(second, ACCOUNT);
    await Promise.all([first.stop(), second.stop()]);
    expect(await audit(await Service.start(settings), client)).toEqual(new Set([0, 1, 3]));
  });

  it('answers with what another process has written', async () => {
    const [{ settings }, client] = [await createDatabase(), new Client()];
    const [writer, reader] = [await Service.start(settings), new Service(settings)];
    expect(await reader.call('events', ACCOUNT)).toEqual([]);
    // The reader may handle the reminder, so the writer's first command goes to another account.
    for (const account of [OTHER, ACCOUNT, ACCOUNT]) await client.book(writer, account);
    const written = [1, 2].flatMap(partsOf);
    await vi.waitFor(async () => expect(await reader.call('events', ACCOUNT)).toEqual(written), { timeout: 20_000 });
  });

  it('merges nothing and skips nothing when two processes race on the same ids', async () => {
    const [{ settings }, client] = [await createDatabase(), new Client()];
    // They also race to create the tables, to deliver, and to project.
    const services = await Promise.all([Service.start(settings), Service.start(settings)]);
    const unloads = services.map((service) => client.load(service));
    await client.until(() => client.acknowledged >= 200 && client.errors.length >= 20);
    await Promise.all(unloads.map((unload) => unload()));
    await Promise.all(services.map((service) => service.stop()));

    expect(client.errors.filter(({ code }) => code !== 'STORE_CONFLICT')).toEqual([]);
    const stored = await audit(await Service.start(settings), client);
    expect(stored.size).toBe(client.acknowledged);
  });
}
