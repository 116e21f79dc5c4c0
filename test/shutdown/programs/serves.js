/** Runs until a signal comes. The arguments are the signals that the config hooks. */
import { ActorSystem } from 'corecast';
import { StopRecorder } from '../../fixtures/actors/threads.js';
import { createTimeline } from '../../fixtures/timeline.js';

const system = await ActorSystem.start({ config: { corecast: { shutdown: { signals: process.argv.slice(2) } } } });
system.onShutdown('service-unbind', () => console.log('unbound'));
void system.whenTerminated.then(() => console.log('terminated'));
await system.ready(system.spawn(StopRecorder, { args: [createTimeline(), 'tenant'] }));
console.log('serving');
