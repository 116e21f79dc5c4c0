/** Each test does its harm to three member processes under load, and ends with an audit of the store. */
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startNats, startNatsCluster, startProxy } from '../nats.js';
import { startPostgres } from '../postgres.js';
import { NAMES, PATIENTLY, Scene } from './faults/scene.js';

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

/** Resolves once the others have struck the member, and serve all its entities. */
async function struck(scene, name, harm) {
  const news = others(name).map((other) => scene.members[other].hears(`memberLost ${name}`));
  await harm();
  await Promise.race(news);
  await scene.whole(others(name));
}

test('a member is killed', async () => {
  const nats = await own(startNats());
  const scene = await Scene.start(postgres, () => using(nats));
  const victim = await scene.keeperOfSingleton();
  await struck(scene, victim, () => scene.members[victim].kill());
  await scene.add(victim);
  await scene.whole();

  const { tally, events } = await scene.finish();
  expect(failures(tally)).toBeGreaterThan(0);
  expect(singletonsHosts(events).size).toBeGreaterThan(1);
});

test('a member is paused past its lease, and resumed', async () => {
  const nats = await own(startNats());
  const scene = await Scene.start(postgres, () => using(nats));
  const victim = scene.members[await scene.keeperOfSingleton()];
  await struck(scene, victim.name, () => victim.signal('SIGSTOP'));
  victim.signal('SIGCONT');
  await victim.logs.find((line) => line.includes(`lease of ${victim.name} has run out`));
  await victim.events.find((event) => event === `memberLost ${victim.name}`);
  await scene.whole();

  const { tally, events } = await scene.finish();
  expect(failures(tally)).toBeGreaterThan(0);
  expect(singletonsHosts(events).size).toBeGreaterThan(1);
});

test('a member is cut off from NATS, and still reaches the database', async () => {
  const nats = await own(startNats());
  const proxies = {};
  for (const name of NAMES) proxies[name] = await own(startProxy(nats));
  const scene = await Scene.start(postgres, (name) => using(proxies[name]));
  const victim = scene.members[await scene.keeperOfSingleton()];
  await struck(scene, victim.name, () => proxies[victim.name].cut());
  expect((await victim.call('standing')).value.state).not.toBe('up');
  expect(await victim.call('ask', 'singleton', 'where')).toEqual({ code: 'ASK_TIMEOUT' });
  proxies[victim.name].mend();
  await scene.whole();

  const { tally, events } = await scene.finish();
  expect(failures(tally)).toBeGreaterThan(0);
  expect(singletonsHosts(events).size).toBeGreaterThan(1);
});

test('NATS is restarted, at once and then after the leases have run out', async () => {
  const nats = await own(startNats());
  const scene = await Scene.start(postgres, () => using(nats));
  for (const notices of [(member) => member.says(/connection to .* is lost/), (member) => member.losesLease()]) {
    await Promise.all([...Object.values(scene.members).map(notices), nats.stop()]);
    await nats.start();
    await scene.whole();
  }
  await scene.finish();
});

test('a NATS cluster loses the server that leads the leases', async () => {
  const servers = await own(startNatsCluster(3));
  const scene = await Scene.start(postgres, () => using(...servers));
  const client = await own(connect({ servers: servers.map(({ url }) => url), maxReconnectAttempts: -1 }));
  const leader = () =>
    vi.waitFor(async () => {
      const { config, cluster } = await (await jetstreamManager(client)).streams.info('KV_corecast_corecast');
      expect(config.num_replicas).toBe(3);
      expect(cluster.leader).toBeTruthy();
      return servers.find(({ port }) => cluster.leader === `n${port}`);
    }, PATIENTLY);
  const first = await leader();
  await first.stop();
  await vi.waitUntil(async () => (await leader()) !== first, PATIENTLY);
  await scene.whole();
  // Entities can move only if the roster can still be written.
  await scene.load.stop([scene.members.c]);
  await scene.members.c.terminate();
  await scene.whole(['a', 'b']);
  await scene.finish();
});

test('all members are replaced in turn, and no ask fails', async () => {
  const nats = await own(startNats());
  // Nothing here waits for any of these, so a slow machine need not run into them.
  const patience =
    'corecast { ask-timeout = 120s, persistence.timeout = 60s, cluster { lease = 60s, hand-over-timeout = 60s } }';
  const scene = await Scene.start(postgres, () => `${using(nats)}\n${patience}`);
  for (const name of NAMES) {
    const news = others(name).map((other) => scene.members[other].hears(`memberLeft ${name}`));
    // Its last asks are still open when it begins to go.
    await Promise.all([scene.load.stop([scene.members[name]]), scene.members[name].terminate(), ...news]);
    await scene.whole(others(name));
    await scene.add(name);
    await scene.whole();
  }

  const { tally, events } = await scene.finish();
  expect(Object.keys(tally)).toEqual(['acknowledged']);
  expect(singletonsHosts(events)).toEqual(new Set(NAMES));
});
