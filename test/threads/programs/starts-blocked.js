/** Blocks the main thread from the start of its one worker until an actor there has run. */
import { ActorSystem } from 'corecast';
import { blockUntil, createTimeline } from '../../fixtures/timeline.js';
import { Printer } from '../fixtures/printer.js';

const system = await ActorSystem.start({ config: { corecast: { cores: 1 } } });
const timeline = createTimeline();
system.spawn(Printer).tell.printAndEnd('hang', timeline);
blockUntil(timeline, 'printed');
await system.terminate({ timeout: 0 });
