import { AsyncLocalStorage } from 'node:async_hooks';
import { createRequire } from 'node:module';

const tenant = new AsyncLocalStorage();
const system = await tenant.run('first', () => createRequire(import.meta.url)('corecast').ActorSystem.start());
console.log(await system.expose({ read: () => tenant.getStore() ?? 'none' }).ask.read());
await system.terminate();
