/**
 * Runs the orders on three members, each a process, and stops two of them while orders are open: one gracefully,
 * and one by `kill -9`. This process is the shop. It joins with no types, and so hosts nothing.
 *
 *   npm run example:orders-cluster
 */
import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { ActorSystem } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { Order, Payment } from '../orders/actors.js';
import { startNatsServer } from './nats-server.js';

const ORDERS = 30;
const config = fileURLToPath(new URL('../../orders-cluster/cluster.conf', import.meta.url));

await using nats = await startNatsServer();
Object.assign(process.env, { NATS_URL: nats.url, MEMBER: 'shop' });

async function startMember(name: string): Promise<ChildProcess> {
  const member = fork(new URL('./member.js', import.meta.url), [config], { env: { ...process.env, MEMBER: name } });
  const [said] = await Promise.race([once(member, 'message'), once(member, 'exit')]);
  if (said !== 'joined') throw new Error(`The member ${name} did not start`);
  return member;
}

const [one, two, three] = await Promise.all([startMember('one'), startMember('two'), startMember('three')]);
await using system = await ActorSystem.start({ config });
await Cluster.join(system);

async function report(what: string): Promise<void> {
  const { members } = (await system.stats()).cluster!;
  const shares = members.flatMap(({ name, shards }) => {
    return shards.filter(({ type }) => type === Order.typeName).map(({ count }) => `${name} ${count}`);
  });
  console.log(`${what}. Shards: ${shares.sort().join(', ')}`);
}

const ids = Array.from({ length: ORDERS }, () => randomUUID());
await Promise.all(ids.map((id) => system.entity(Order, id).ask.create('kettle', 3900)));
await report(`${ORDERS} orders are created`);

one.kill('SIGTERM');
await Promise.all([once(one, 'exit'), ...ids.map((id) => system.entity(Payment, id).ask.callback())]);
await report('They are paid while member one leaves');

const lost = new Promise((resolve) => system.events.subscribe('memberLost', resolve));
two.kill('SIGKILL');
await lost;
for (const id of ids) while ((await system.entity(Order, id).ask.status()) !== 'shipped') await sleep(20);
await report('All are shipped, though member two was killed');

three.kill('SIGTERM');
await once(three, 'exit');
