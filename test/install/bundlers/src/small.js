/** One actor, and none of corecast's optional parts. */
import { ActorSystem } from 'corecast';
import { Order } from './actors/order.js';

async function main() {
  const system = await ActorSystem.start({ config: { corecast: { cores: 1, loglevel: 'off' } } });
  console.log(await system.spawn(Order, { name: 'order' }).ask.path());
  await system.terminate();
}

main();
