// Prints how many passivated entities, and how many of their messages, a collection leaves.
import { setImmediate } from 'node:timers/promises';
import { ActorSystem } from 'corecast';
import { Collectable, weakRefs } from '../fixtures/collectable.js';

const actor = { deployment: { '/entities/Collectable': { dispatcher: 'main' } } };
const system = await ActorSystem.start({ config: { corecast: { loglevel: 'off', actor } } });
const refs = Array.from({ length: 300 }, (_, number) => system.entity(Collectable, `${number}`));
const endings = ['stop', 'failure', 'cap'];
await Promise.allSettled(refs.map((ref, number) => ref.ask.visit({}, endings[number % 3])));

async function survivors() {
  await setImmediate();
  globalThis.gc();
  return weakRefs.filter((trace) => trace.deref() !== undefined).length;
}

await system.ready(refs.at(-1));
console.log(await survivors());
await Promise.all(refs.map((ref) => system.stop(ref)));
console.log(await survivors());
await system.terminate();
