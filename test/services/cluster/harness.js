/** Members that are systems in the test's own process. */
import { Cluster } from 'corecast/cluster';
import { afterAll, beforeAll } from 'vitest';
import { ownSystem } from '../../runtime/harness.js';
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
