/** Members that are systems in the test's own process. */
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Cluster } from 'corecast/cluster';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { ownSystem } from '../../fixtures/system.js';
import { startNats } from '../nats.js';

/** One server for a file. Its fields are there once the tests run. */
export function sharedNats(options) {
  const nats = {};
  beforeAll(async () => void Object.assign(nats, await startNats(options)));
  afterAll(() => nats.close());
  return nats;
}

let clusters = 0;

/** Returns the function that starts a member of a new cluster. The members end with the test. */
export function newCluster(nats, joinOptions, commonConfig = '') {
  const name = `test-${++clusters}`;
  const start = (member, config = '') =>
    ownSystem(`
      corecast.cluster { name = ${name}, member = "${member}", nats.servers = ["${nats.url}"] }
      ${commonConfig}
      ${config}`);
  const join = async (member, { config, ...options } = {}) => {
    const started = await start(member, config);
    return { ...started, cluster: await Cluster.join(started.system, { ...joinOptions, ...options }) };
  };
  return Object.assign(join, { start, clusterName: name });
}

/** A ref of one member's, as it arrives on another. */
export async function carry(ref, from, to) {
  const topic = `carry ${ref.id}`;
  const arrival = new Promise((resolve) => {
    const unsubscribe = to.system.events.subscribe(topic, (arrived) => {
      unsubscribe();
      resolve(arrived);
    });
  });
  from.system.events.publish(topic, ref);
  return arrival;
}

/** A way to NATS that can be cut, and that counts the batches which a member publishes. It ends with the test. */
export async function cable(nats) {
  const sockets = new Set();
  const state = { whole: true, batches: 0 };
  const server = createServer((near) => {
    if (!state.whole) return void near.destroy();
    const far = connect(nats.port, '127.0.0.1');
    near.on('data', (bytes) => {
      state.batches += bytes.toString('latin1').match(/PUB corecast\.[\w-]+\.to\./g)?.length ?? 0;
    });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy());
      from.pipe(to);
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cut = () => {
    state.whole = false;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    config: `corecast.cluster.nats.servers = ["nats://127.0.0.1:${server.address().port}"]`,
    batches: () => state.batches,
    cut,
    mend() {
      state.whole = true;
    },
  };
}
