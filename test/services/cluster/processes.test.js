/** Entities and remote refs on dispatchers of child processes, and on those that are recycled. */
import { openJournal } from 'corecast/persistence';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { range } from '../../fixtures/helpers.js';
import { inbox } from '../../fixtures/system.js';
import { Agent } from '../../processes/fixtures/agent.js';
import { startPostgres } from '../postgres.js';
import { IDS, untilSettled } from './fixtures/assertions.js';
import { newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { EventLog, Sharded } from './fixtures/entities.js';

const nats = sharedNats();
let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.dispose());

const CONFIG = `
  corecast.cluster { lease = 60s, hand-over-timeout = 50s }
  corecast.actor.deployment { "/entities/sharded" { dispatcher = left }, "/entities/event-log" { dispatcher = left } }`;

test('actors and entities in the processes of two members reach each other, and the entities move', async () => {
  const join = newCluster(nats, { types: [Sharded] }, `${CONFIG}\nleft.isolation = process`);
  const [a, b] = [await join('a'), await join('b')];
  await untilSettled(a, b);
  const sender = a.system.spawn(Agent, { dispatcher: 'left' });
  const recipient = await sendRefTo(b.system.spawn(Agent, { dispatcher: 'left' }), b, a);
  const pool = await sendRefTo(b.system.pool(Agent, { dispatcher: 'left' }), b, a);

  expect(await sender.ask.tellMany(recipient, 100)).toEqual(range(100));
  expect(await sender.ask.askMany(pool, 100)).toEqual(range(100));
  expect(await sender.ask.take(recipient, inbox(a.system).ref, 100)).toEqual(range(100));

  const noteAll = () => Promise.all(IDS.map((id) => sender.ask.relay(a.system.entity(Sharded, id), 'ask', 'note')));
  expect(new Set(await noteAll())).toEqual(new Set(['a', 'b']));
  await Promise.all([noteAll(), b.cluster.leave()]);
  expect(new Set(await noteAll())).toEqual(new Set(['a']));
});

test.each(['thread', 'process'])(
  "a %s is recycled under another member's calls, and while its entities move",
  async (isolation) => {
    const join = newCluster(
      nats,
      { types: [EventLog] },
      `${CONFIG}
       corecast.persistence { journal = postgres, postgres.url = "${await postgres.createDatabase()}" }`,
    );
    const member = async (name, config) => {
      const joined = await join(name, { config });
      await openJournal(joined.system, { types: [EventLog] });
      return joined;
    };
    const a = await member('a', `left { isolation = ${isolation}, recycle.after-messages = 60 }`);
    const b = await member('b');
    const pool = await sendRefTo(a.system.pool(Agent, { dispatcher: 'left', router: 'round-robin' }), a, b);
    const eventLogs = IDS.map((id) => b.system.entity(EventLog, id));
    // Objects, since those travel in an encoding of their own.
    const entries = range(12).map((number) => ({ number }));
    const write = (some) => Promise.all(some.flatMap((entry) => eventLogs.map((each) => each.ask.write(entry))));

    const many = range(100).map((number) => ({ number, pool }));
    const [echoes] = await Promise.all([
      Promise.all(many.map((each) => pool.ask.echo(each))),
      write(entries.slice(0, 4)),
    ]);
    expect(echoes.map(({ number, pool }) => [number, pool.id])).toEqual(many.map(({ number }) => [number, pool.id]));
    await Promise.all([write(entries.slice(4)), a.cluster.leave()]);

    for (const each of eventLogs) expect(await each.ask.entries()).toEqual(entries);
    const { dispatchers } = await a.system.stats();
    expect(dispatchers.find(({ dispatcher }) => dispatcher === 'left').threadsRecycled).toBeGreaterThan(0);
  },
);
