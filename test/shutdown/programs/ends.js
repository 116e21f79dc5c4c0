/** Starts everything that could keep a process alive, terminates, and never calls `process.exit`. */
import { ActorSystem } from 'corecast';
import { ThreadActor } from '../../fixtures/actors/threads.js';
import { createTimeline, until } from '../../fixtures/timeline.js';

const system = await ActorSystem.start({ config: { pinned: { type: 'PinnedDispatcher' } } });
const refs = ['main', 'default-dispatcher', 'pinned'].map((dispatcher) => system.spawn(ThreadActor, { dispatcher }));
await Promise.all(refs.map((ref) => ref.ask.echo()));
await refs[0].with({ timeout: 3_600_000 }).ask.echo();
refs[1].tell.keepTicking();
refs[1].tell.print(100);

if (process.argv[2] === 'with-a-spinning-thread') {
  const timeline = createTimeline();
  await refs[1].ask.echo();
  refs[2].tell.loopForEver(timeline);
  await until(timeline, 'looping');
  await system.terminate({ timeout: 1000 });
} else {
  await system.terminate();
}
console.log('terminated');
