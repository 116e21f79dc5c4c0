/** Reports the ids of its child and of a process that the child has started, and runs on. The arguments keep the child busy. */
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { Crasher } from '../fixtures/crasher.js';

const [method, ...args] = process.argv.slice(2);
const log = (_, message) => console.log(message);
const system = await ActorSystem.start({
  config: parseString(`
    isolated { type = PinnedDispatcher, isolation = process }
    corecast.shutdown.signals = [SIGINT, SIGTERM]
  `),
  logger: { debug() {}, info: log, warn: log, error: log },
});
// The signals by which a test says how to end.
process.on('SIGUSR2', () => system.terminate({ timeout: 200 }));
process.on('SIGALRM', () => process.exit(5));

const crasher = system.spawn(Crasher, { name: 'crasher', dispatcher: 'isolated' });
const pids = await Promise.all([crasher.ask.pid(), crasher.ask.startProcess()]);
console.log('REPORT', JSON.stringify(pids));
if (method === 'flood') crasher.tell.announce(method, system.expose({ take() {} }));
else if (method !== undefined) crasher.tell.announce(method, ...args);

await system.whenTerminated;
console.log('terminated');
