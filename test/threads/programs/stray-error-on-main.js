import { ActorSystem } from 'corecast';
import { Runner } from '../../fixtures/actors/threads.js';

const system = await ActorSystem.start();
system.spawn(Runner, { dispatcher: 'main' }).tell.throwInTimer();
