/** Stays open after its system has ended. The arguments are what holds it, and the value of `shutdown.exit`. */
import { ActorSystem } from 'corecast';
import { createTimeline, until } from '../../fixtures/timeline.js';
import { Hasher } from '../fixtures/hasher.js';

const [holder, exit] = process.argv.slice(2);
const shutdown = { signals: ['SIGTERM', 'SIGINT'], timeout: '300ms', ...(exit !== 'default' && { exit }) };
const system = await ActorSystem.start({ config: { corecast: { shutdown } } });
process.on('exit', () => console.log('exit'));

if (holder === 'native-call') {
  const timeline = createTimeline();
  system.spawn(Hasher).tell.hashForMinutes(timeline);
  await until(timeline, 'hashing');
}
console.log('serving');
await system.whenTerminated;
console.log('terminated');
// Timers fire in the order in which they are due, and this one is due long after the forced exit.
if (holder === 'timer') setTimeout(() => console.log('released'), exit === 'off' ? 1500 : 60_000);
