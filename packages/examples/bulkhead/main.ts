/**
 * An actor that blocks holds up all others on its thread. A dispatcher of its own keeps it away from them.
 * An actor that crashes ends all others in its process. A process of its own keeps that away from them too.
 *
 *   npm run example:bulkhead
 */
import { ActorSystem, type ThreadLostError } from 'corecast';
import { parseString } from 'corecast/hocon';
import { Archive, Decoder, FrontDesk } from './actors.js';

const WITHOUT = 'corecast.cores = 2';
const WITH = `
  ${WITHOUT}
  corecast.actor.deployment { /archives { dispatcher = default-blocking-io-dispatcher } }
`;
const ISOLATED = `
  decoders { type = PinnedDispatcher, isolation = process }
  # The program prints the loss itself.
  corecast.loglevel = off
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

async function crash(): Promise<void> {
  await using system = await ActorSystem.start({ config: parseString(ISOLATED) });
  const decoder = system.spawn(Decoder, { name: 'decoder', dispatcher: 'decoders' });
  const desk = system.spawn(FrontDesk, { name: 'desk' });

  for (const file of ['first.png', 'corrupt.png', 'last.png']) {
    desk.tell.greet();
    const outcome = await decoder.ask.decode(file).catch(({ signal }: ThreadLostError) => `died of ${signal}`);
    console.log(`In a process of its own, the decoder ${outcome}; the desk is at guest ${await desk.ask.guests()}`);
  }
}

console.log(`Without the bulkhead, ${await measure(WITHOUT)}`);
console.log(`With the bulkhead, ${await measure(WITH)}`);
await crash();
