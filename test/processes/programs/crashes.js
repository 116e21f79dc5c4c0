/** Has an actor in a child process announce and call a method. The arguments are that method, and more config. */
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { Crasher } from '../fixtures/crasher.js';

const [method, more = ''] = process.argv.slice(2);
const log = (_, message) => console.log(message);
const system = await ActorSystem.start({
  config: parseString(`isolated { type = PinnedDispatcher, isolation = process, ${more} }`),
  logger: { debug() {}, info: log, warn: log, error: log },
});
const crasher = system.spawn(Crasher, { name: 'crasher', dispatcher: 'isolated' });
const { code, signal, exitCode, message } = await crasher.ask.announce(method).catch((error) => error);
const isBack = await crasher.ask.pid().then(Boolean, () => false);
console.log('REPORT', JSON.stringify({ code, signal, exitCode, message, isBack }));
await system.terminate();
