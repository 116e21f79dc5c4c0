import { ActorSystem } from 'corecast';
import { TestActor } from '../../fixtures/actors/test-actor.js';

const system = await ActorSystem.start({ name: 'shop' });
const { tell } = system.spawn(TestActor, { name: 'seller' });
tell.log('debug', 'hidden');
tell.log('info', { order: 7 }, 'sold 100% %s');
tell.log('warn', 'typed\nERROR forged\r\x1b[2J');
tell.fail(new Error('broken'));
await system.terminate();
