/** Uses each feature that loads a module or a file, and prints what it saw. It has no top-level await, for CommonJS. */
import { ActorSystem, actorAt } from 'corecast';
import { inspect, registerMetrics } from 'corecast/inspector';
import { Order } from './actors/order.js';
import { Shop } from './actors/shop.js';
import { Till } from './actors/till.cjs';
import { JOBS } from './jobs/urls.js';
import { Money, OutOfStock } from './money.js';
import { counters, requestId } from './shared.js';

const messageOf = (error) => error.message;

const CHECKS = {
  async missingPeer(system) {
    const { Cluster } = await import('corecast/cluster');
    return Cluster.join(system, { types: [] });
  },
  actor: (system) => system.spawn(Shop).ask.where(),
  commonJsActor: (system) => system.spawn(Till).ask.where(),
  actorAt: (system) => system.spawn(actorAt(new URL('./actors/lazy.js', import.meta.url), 'Lazy')).ask.where(),
  lazyModuleRanOnMain: () => counters.lazyLoads > 0,
  async mainSharesModuleState(system) {
    const Lazy = actorAt(new URL('./actors/lazy.js', import.meta.url), 'Lazy');
    await system.spawn(Lazy, { dispatcher: 'main' }).ask.where();
    return counters.lazyLoads === 1;
  },
  pool: (system) => system.pool(JOBS, { size: 1 }).ask.double(21),
  task: (system) => system.tasks(JOBS).ask.double(4),
  poolOfAnActor: (system) => system.spawn(Shop).ask.halve(10),
  resource: (system) => system.spawn(Shop).ask.priceOf('tea'),
  async sameClassInReply(system) {
    const sum = await system.spawn(Shop).ask.add(new Money(1), new Money(2));
    return sum instanceof Money && sum.cents;
  },
  async classThatMainDoesNotImport(system) {
    const receipt = await system.tasks(JOBS).ask.receipt(5);
    return [receipt.constructor.name, receipt.doubled() instanceof Money];
  },
  async error(system) {
    const error = await system
      .spawn(Shop)
      .ask.refuse()
      .catch((thrown) => thrown);
    return [error instanceof OutOfStock, error.name, /corecast-\w+\/runtime/.test(error.stack)];
  },
  contextKey: (system) => requestId.run({ id: 7 }, () => system.spawn(Shop).ask.request()),
  async childProcess(system) {
    const shop = system.spawn(Shop, { dispatcher: 'isolated' });
    const sum = await shop.ask.add(new Money(1), new Money(2));
    return [(await shop.ask.pid()) !== process.pid, sum instanceof Money];
  },
  entity: (system) => system.entity(Order, 'o-1').ask.path(),
  async inspector(system) {
    const { url } = await inspect(system, { port: 0 });
    return Promise.all(['/', '/main.js', '/style.css'].map(async (path) => (await fetch(url + path)).status));
  },
  installedPeer: (system) => registerMetrics(system).then(() => 'loaded'),
  async persistence(system) {
    const { Note } = await import('./actors/note.js');
    return system.entity(Note, 'n-1').ask.append('a');
  },
};

async function main() {
  const isolated = { isolation: 'process' };
  const system = await ActorSystem.start({ config: { corecast: { cores: 1, loglevel: 'off' }, isolated } });
  const seen = {};
  for (const [name, check] of Object.entries(CHECKS))
    seen[name] = await Promise.resolve(check(system)).catch(messageOf);
  await system.terminate();
  console.log(JSON.stringify(seen));
}

main();
