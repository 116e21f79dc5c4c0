import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ActorSystem } from 'corecast';

setFlagsFromString('--expose-gc');
const system = await ActorSystem.start({
  config: { corecast: { loglevel: 'off', actor: { 'serialize-messages': 'off' } } },
});
const hung = {};
const object = system.expose({ hang: () => new Promise((resolve) => Object.assign(hung, { resolve })), take() {} });
object.tell.hang();
// With this many live messages, the abandoned asks are not swept from the mailbox.
for (let i = 0; i < 1000; i++) object.tell.take();

const values = await Promise.all(Array.from({ length: 20 }, abandon));
await new Promise(setImmediate);
runInNewContext('gc')();
console.log(`${values.filter((value) => value.deref()).length} kept`);
hung.resolve();
await system.terminate();

async function abandon() {
  const value = {};
  await object
    .with({ timeout: 1 })
    .ask.take(value)
    .catch(() => {});
  return new WeakRef(value);
}
