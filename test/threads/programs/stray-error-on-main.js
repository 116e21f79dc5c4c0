import { ActorSystem } from 'corecast';
import { ThreadActor } from '../../fixtures/actors/threads.js';

const system = await ActorSystem.start();
system.spawn(ThreadActor, { dispatcher: 'main' }).tell.throwInTimer();
