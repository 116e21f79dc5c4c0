import { openJournal, query } from 'corecast/persistence';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Collector, rejectionOf } from '../../fixtures/system.js';
import { startProxy } from '../nats.js';
import { startPostgres } from '../postgres.js';
import { hostsSeenBy, IDS, LONG_WAIT } from './fixtures/assertions.js';
import { newCluster, sharedNats } from './fixtures/cluster.js';
import { EventLog } from './fixtures/entities.js';

const nats = sharedNats();
let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.dispose());

test('reminders and reliable messages take effect once and in order, while every member sends them and entities move', async () => {
  const join = newCluster(
    nats,
    { types: [EventLog] },
    `corecast.cluster { lease = 60s, hand-over-timeout = 50s }
     corecast.persistence { journal = postgres, postgres.url = "${await postgres.createDatabase()}", poll-interval = 50ms }`,
  );
  const member = async (name) => {
    const joined = await join(name);
    await openJournal(joined.system, { types: [EventLog] });
    return joined;
  };
  const [a, b] = [await member('a'), await member('b')];
  expect(await hostsSeenBy(b, EventLog)).toEqual(['a', 'b']);
  const eventLogs = IDS.map((id) => b.system.entity(EventLog, id));
  const post = (round) =>
    Promise.all(
      eventLogs.flatMap((eventLog, index) => [
        eventLog.ask.send(IDS.at(index - 1), `letter ${round}`),
        eventLog.ask.remind(`reminder ${round}`, 20 * index),
      ]),
    );

  await Promise.all([post(0), post(1)]);
  await Promise.all([member('c'), post(2), post(3)]);
  await Promise.all([a.system.terminate(), post(4), post(5)]);
  await vi.waitFor(async () => {
    expect(await query(b.system, 'SELECT number FROM corecast_messages')).toEqual([]);
  }, LONG_WAIT);

  expect(await hostsSeenBy(b, EventLog)).toEqual(['b', 'c']);
  const six = (kind) => [0, 1, 2, 3, 4, 5].map((round) => `${kind} ${round}`);
  for (const entries of await Promise.all(eventLogs.map((eventLog) => eventLog.ask.entries()))) {
    expect(entries.filter((entry) => entry.startsWith('letter'))).toEqual(six('letter'));
    expect(entries.filter((entry) => entry.startsWith('reminder')).sort()).toEqual(six('reminder'));
  }
});

test('a handler that outlasts the lease cannot write, though its successor has only read', async () => {
  const proxy = await startProxy(nats);
  onTestFinished(proxy.close);
  const join = newCluster(
    nats,
    { types: [EventLog] },
    `corecast { cluster.lease = 6s, actor.stop-timeout = 50s, ask-timeout = 50s }
     corecast.persistence { journal = postgres, postgres.url = "${await postgres.createDatabase()}" }`,
  );
  const b = await join('b');
  const a = await join('a', { config: `corecast.cluster.nats.servers = ["${proxy.url}"]` });
  const [arrivals, openings] = [new Collector(), new Collector()];
  onTestFinished(openings.add);
  const gate = a.system.expose({ pass: () => Promise.all([arrivals.add(), openings.first(1)]) });
  const id = await vi.waitUntil(async () => {
    const places = await Promise.allSettled(IDS.map((each) => a.system.entity(EventLog, each).ask.where()));
    return IDS[places.findIndex(({ value }) => value === 'a')];
  }, LONG_WAIT);
  const writing = rejectionOf(a.system.entity(EventLog, id).ask.writeAt(gate, 'late'));
  await arrivals.first(1);

  proxy.cut();
  await vi.waitFor(async () => expect(await b.system.entity(EventLog, id).ask.where()).toBe('b'), LONG_WAIT);
  openings.add();
  expect(await writing).toMatchObject({ code: 'MEMBER_LOST' });
  expect(await query(b.system, 'SELECT data FROM corecast_events')).toEqual([]);
});
