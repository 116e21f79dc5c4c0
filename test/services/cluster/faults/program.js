/** One member, in a process of its own. It does what the test's messages say, and ends when it has terminated. */
import { ActorSystem } from 'corecast';
import { Cluster, singleton } from 'corecast/cluster';
import { parseString } from 'corecast/hocon';
import { openJournal } from 'corecast/persistence';
import { Account, Treasurer } from './accounts.js';

const say = (message) => process.connected && process.send(message, () => {});
const log = ({ spell }, text) => say(spell ? { spell } : { log: text });
const logger = Object.fromEntries(['trace', 'debug', 'info', 'warn', 'error', 'fatal'].map((level) => [level, log]));
const orphaned = () => process.exit(1);
process.on('disconnect', orphaned);

const system = await ActorSystem.start({ config: parseString(process.argv[2]), logger });
for (const topic of ['memberJoined', 'memberLeft', 'memberLost']) {
  system.events.subscribe(topic, ({ name }) => say({ event: `${topic} ${name}` }));
}
await Cluster.join(system, { types: [Account], singletons: [Treasurer] });
await openJournal(system, { types: [Account, Treasurer] });

const calls = {
  ask(id, method, ...args) {
    return (id === 'singleton' ? singleton(system, Treasurer) : system.entity(Account, id)).ask[method](...args);
  },
  standing: async () => (await system.stats()).cluster,
  terminate: () => system.terminate({ timeout: 120_000 }),
};

process.on('message', async ({ number, call, args }) => {
  const outcome = await calls[call](...args).then(
    (value) => ({ value }),
    (error) => ({ code: error.code ?? String(error) }),
  );
  process.send({ number, outcome }, () => {
    if (call === 'terminate') process.off('disconnect', orphaned).disconnect();
  });
});
say({ event: 'ready' });
