/** The table's bucket, on the ways that NATS is set up. */
import { jetstreamManager } from '@nats-io/jetstream';
import { Kvm } from '@nats-io/kv';
import { connect } from '@nats-io/transport-node';
import { Cluster } from 'corecast/cluster';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { listen, rejectionOf } from '../../fixtures/system.js';
import { freePort, startNats, startNatsCluster } from '../nats.js';
import { IDS, LONG_WAIT, untilSettled } from './fixtures/assertions.js';
import { newCluster } from './fixtures/cluster.js';
import { Sharded } from './fixtures/entities.js';

const TYPES = { types: [Sharded] };
const using = (...servers) => `corecast.cluster.nats.servers = ${JSON.stringify(servers.map(({ url }) => url))}`;

async function own(starting) {
  const started = await starting;
  onTestFinished(() => Promise.all([started].flat().map((each) => each.close())));
  return started;
}

async function streamOf(server, { clusterName }) {
  const { streams } = await jetstreamManager(await own(connect({ servers: server.url })));
  const name = `KV_corecast_${clusterName}`;
  return { info: () => streams.info(name), purge: () => streams.purge(name) };
}

const replicasOf = async (server, join) => (await (await streamOf(server, join)).info()).config.num_replicas;

describe('on three servers', () => {
  const CONFIG = 'corecast { cores = 1, ask-timeout = 50s, cluster { lease = 60s, join-timeout = 50s } }';
  let servers;
  beforeAll(async () => {
    servers = await startNatsCluster(3);
  });
  afterAll(() => Promise.all(servers.map((server) => server.close())));

  /** Every table that the bucket has held, from now on. */
  async function tablesOf({ clusterName }) {
    const client = await own(connect({ servers: servers[0].url }));
    const options = { history: 64, replicas: 3, allow_direct: false, republish: { src: '>', dest: 'stored.>' } };
    await vi.waitFor(() => new Kvm(client).create(`corecast_${clusterName}`, options), LONG_WAIT);
    const tables = [];
    client.subscribe(`stored.$KV.corecast_${clusterName}.roster`, {
      callback: (_, stored) => tables.push(stored.json()),
    });
    await client.flush();
    return tables;
  }

  /** A write that did not follow from the one before it. */
  function undoes(table, before) {
    const behind = ({ id, beat }) => beat < (before.members.find((member) => member.id === id)?.beat ?? 0);
    return table.epoch !== before.epoch || table.view < before.view || table.members.some(behind);
  }

  test('members that start at once and are then rolled lose no write of the table, no member and no ask', async () => {
    const join = newCluster(servers[0], TYPES, CONFIG);
    const tables = await tablesOf(join);
    const losses = [];
    const add = async (started) => {
      losses.push(listen(started.system, 'memberLost'));
      return { ...started, cluster: await Cluster.join(started.system, TYPES) };
    };
    const start = (index) => join.start(`m${index}`, using(servers[index % 3]));
    const members = await Promise.all((await Promise.all([0, 1, 2, 3].map(start))).map(add));
    await untilSettled(...members);
    for (let turn = 0; turn < 8; turn++) {
      const index = turn % members.length;
      const { system } = members.at(index - 1);
      const ask = () => Promise.all(IDS.map((id) => system.entity(Sharded, id).ask.where()));
      await Promise.all([members[index].system.terminate(), ask()]);
      [members[index]] = await Promise.all([start(index).then(add), ask()]);
    }
    await untilSettled(...members);
    expect(tables.length).toBeGreaterThan(50);
    expect(tables.filter((table, index) => index > 0 && undoes(table, tables[index - 1]))).toEqual([]);
    expect(losses.flatMap(({ items }) => items)).toEqual([]);
  });

  test('members outlast a restart of each server in turn, and can still be joined and left', async () => {
    const join = newCluster(servers[0], TYPES, `${CONFIG}\n${using(...servers)}`);
    const [a, b] = [await join('a'), await join('b')];
    const losses = [a, b].map(({ system }) => listen(system, 'memberLost'));
    for (const server of servers) {
      await server.stop('SIGINT');
      await server.start();
      const c = await join('c');
      await untilSettled(a, b, c);
      await c.system.terminate();
    }
    await untilSettled(a, b);
    expect(losses.flatMap(({ items }) => items)).toEqual([]);
  }, 180_000);

  test('replicas = auto makes three', async () => {
    const join = newCluster(servers[0], TYPES, CONFIG);
    await join('a');
    expect(await replicasOf(servers[0], join)).toBe(3);
  });
});

describe('replicas = auto makes one', () => {
  test('on a leaf server', async () => {
    const address = `127.0.0.1:${await freePort()}`;
    await own(startNats({ config: `leafnodes { listen: "${address}" }` }));
    const leaf = await own(startNats({ config: `leafnodes { remotes: [{ url: "nats://${address}" }] }` }));
    const join = newCluster(leaf, TYPES);
    await untilSettled(await join('a'), await join('b'));
    expect(await replicasOf(leaf, join)).toBe(1);
  });

  test('on two servers, and says so', async () => {
    const servers = await own(startNatsCluster(2));
    const join = newCluster(servers[0], TYPES);
    const a = await join('a');
    await untilSettled(a, await join('b', { config: using(servers[1]) }));
    expect(await replicasOf(servers[0], join)).toBe(1);
    await a.logs.find(({ level, message }) => level === 'warn' && message.includes('so it has one'));
  });
});

test('replicas = auto waits for the third of three listed servers', async () => {
  const servers = await own(startNatsCluster(3));
  await servers[2].stop();
  const join = newCluster(servers[0], TYPES, using(...servers));
  const a = await join.start('a', 'corecast.cluster.join-timeout = 12s');
  expect((await rejectionOf(Cluster.join(a.system))).message).toContain('cannot keep 3 replicas');
  await servers[2].start();
  await Cluster.join(a.system);
  expect(await replicasOf(servers[0], join)).toBe(3);
});

test.each(['another key is written', 'the stream is purged'])('members still join after %s', async (what) => {
  const nats = await own(startNats());
  const join = newCluster(nats, TYPES);
  await (await join('a')).cluster.leave();
  const bucket = await new Kvm(await own(connect({ servers: nats.url }))).open(`corecast_${join.clusterName}`);
  await (what === 'another key is written' ? bucket.put('note', 'x') : (await streamOf(nats, join)).purge());
  await untilSettled(await join('b'), await join('c'));
});
