/**
 * An actor that blocks holds up all others on its thread. A dispatcher of its own keeps it away from them.
 *
 *   npm run example:bulkhead
 */
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { Archive, FrontDesk } from './actors.js';

const WITHOUT = 'corecast.cores = 2';
const WITH = `
  ${WITHOUT}
  corecast.actor.deployment { /archives { dispatcher = default-blocking-io-dispatcher } }
`;

/** The code is the same both times. Only the config differs. */
async function measure(config: string): Promise<string> {
  await using system = await ActorSystem.start({ config: parseString(config) });
  const archives = system.pool(Archive, { name: 'archives', size: 2, router: 'round-robin' });
  const desk = system.spawn(FrontDesk, { name: 'desk' });
  await Promise.all([system.ready(archives), system.ready(desk)]);

  const searches = [archives.ask.search(500), archives.ask.search(500)];
  const start = performance.now();
  const thread = await desk.ask.greet();
  const ms = (performance.now() - start).toFixed(1);

  const shared = (await Promise.all(searches)).includes(thread);
  return `the desk answered in ${ms} ms, ${shared ? "on an archive's thread" : 'on a thread of its own'}`;
}

console.log(`Without the bulkhead, ${await measure(WITHOUT)}`);
console.log(`With the bulkhead, ${await measure(WITH)}`);
