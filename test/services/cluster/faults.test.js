/** Each test injects a fault into three member processes under load, and ends with an audit of the store. */
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startNats, startNatsCluster, startProxy } from '../nats.js';
import { startPostgres } from '../postgres.js';
import { LONG_WAIT, LoadedCluster, NAMES } from './fixtures/faults/loaded-cluster.js';

vi.setConfig({ testTimeout: 300_000 });

let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.dispose());

async function own(starting) {
  const started = await starting;
  onTestFinished(() => Promise.all([started].flat().map((each) => each.close())));
  return started;
}

const using = (...servers) => `corecast.cluster.nats.servers = ${JSON.stringify(servers.map(({ url }) => url))}`;
const others = (name) => NAMES.filter((each) => each !== name);
const failures = ({ acknowledged: _, ...rest }) => Object.values(rest).reduce((sum, count) => sum + count, 0);
const singletonsHosts = (events) => new Set(events.filter(({ id }) => id === 'singleton').map(({ member }) => member));

/** Resolves once the others have removed the member, and serve all its entities. */
async function removed(setup, name, injectFault) {
  const news = others(name).map((other) => setup.members[other].nextEvent(`memberLost ${name}`));
  await injectFault();
  await Promise.race(news);
  await setup.untilSettled(others(name));
}

test('a member is killed', async () => {
  const nats = await own(startNats());
  const setup = await LoadedCluster.start(postgres, () => using(nats));
  const victim = await setup.singletonHost();
  await removed(setup, victim, () => setup.members[victim].kill());
  await setup.add(victim);
  await setup.untilSettled();

  const { tally, events } = await setup.finish();
  expect(failures(tally)).toBeGreaterThan(0);
  expect(singletonsHosts(events).size).toBeGreaterThan(1);
});

test('a member is paused past its lease, and resumed', async () => {
  const nats = await own(startNats());
  const setup = await LoadedCluster.start(postgres, () => using(nats));
  const victim = setup.members[await setup.singletonHost()];
  await removed(setup, victim.name, () => victim.signal('SIGSTOP'));
  victim.signal('SIGCONT');
  await victim.logs.find((line) => line.includes(`lease of ${victim.name} has run out`));
  await victim.events.find((event) => event === `memberLost ${victim.name}`);
  await setup.untilSettled();

  const { tally, events } = await setup.finish();
  expect(failures(tally)).toBeGreaterThan(0);
  expect(singletonsHosts(events).size).toBeGreaterThan(1);
});

test('a member is cut off from NATS, and still reaches the database', async () => {
  const nats = await own(startNats());
  const proxies = {};
  for (const name of NAMES) proxies[name] = await own(startProxy(nats));
  const setup = await LoadedCluster.start(postgres, (name) => using(proxies[name]));
  const victim = setup.members[await setup.singletonHost()];
  await removed(setup, victim.name, () => proxies[victim.name].cut());
  expect((await victim.call('stats')).value.state).not.toBe('up');
  expect(await victim.call('ask', 'singleton', 'where')).toEqual({ code: 'ASK_TIMEOUT' });
  proxies[victim.name].restore();
  await setup.untilSettled();

  const { tally, events } = await setup.finish();
  expect(failures(tally)).toBeGreaterThan(0);
  expect(singletonsHosts(events).size).toBeGreaterThan(1);
});

test('NATS is restarted, at once and then after the leases have run out', async () => {
  const nats = await own(startNats());
  const setup = await LoadedCluster.start(postgres, () => using(nats));
  for (const notices of [(member) => member.nextLogLine(/connection to .* is lost/), (member) => member.losesLease()]) {
    await Promise.all([...Object.values(setup.members).map(notices), nats.stop()]);
    await nats.start();
    await setup.untilSettled();
  }
  await setup.finish();
});

test('a NATS cluster loses the server that leads the leases', async () => {
  const servers = await own(startNatsCluster(3));
  const setup = await LoadedCluster.start(postgres, () => using(...servers));
  const client = await own(connect({ servers: servers.map(({ url }) => url), maxReconnectAttempts: -1 }));
  const leader = () =>
    vi.waitFor(async () => {
      const { config, cluster } = await (await jetstreamManager(client)).streams.info('KV_corecast_corecast');
      expect(config.num_replicas).toBe(3);
      expect(cluster.leader).toBeTruthy();
      return servers.find(({ port }) => cluster.leader === `n${port}`);
    }, LONG_WAIT);
  const first = await leader();
  await first.stop();
  await vi.waitUntil(async () => (await leader()) !== first, LONG_WAIT);
  await setup.untilSettled();
  // Entities can move only if the table can still be written.
  await setup.load.stop([setup.members.c]);
  await setup.members.c.terminate();
  await setup.untilSettled(['a', 'b']);
  await setup.finish();
});

test('all members are replaced in turn, and no ask fails', async () => {
  const nats = await own(startNats());
  // Nothing here waits for any of these, so a slow machine need not run into them.
  const patience =
    'corecast { ask-timeout = 120s, persistence.timeout = 60s, cluster { lease = 60s, hand-over-timeout = 60s } }';
  const setup = await LoadedCluster.start(postgres, () => `${using(nats)}\n${patience}`);
  for (const name of NAMES) {
    const news = others(name).map((other) => setup.members[other].nextEvent(`memberLeft ${name}`));
    // Its last asks are still open when it begins to go.
    await Promise.all([setup.load.stop([setup.members[name]]), setup.members[name].terminate(), ...news]);
    await setup.untilSettled(others(name));
    await setup.add(name);
    await setup.untilSettled();
  }

  const { tally, events } = await setup.finish();
  expect(Object.keys(tally)).toEqual(['acknowledged']);
  expect(singletonsHosts(events)).toEqual(new Set(NAMES));
});
