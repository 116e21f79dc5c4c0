/** Runs until a signal comes. The arguments are the signals that the config hooks. */
import { ActorSystem } from 'corecast';
import { createBoard } from '../actors/board.js';
import { Tenant } from '../actors/threads.js';

const system = await ActorSystem.start({ config: { corecast: { shutdown: { signals: process.argv.slice(2) } } } });
system.onShutdown('service-unbind', () => console.log('unbound'));
void system.whenTerminated.then(() => console.log('terminated'));
await system.ready(system.spawn(Tenant, { args: [createBoard(), 'tenant'] }));
console.log('serving');
