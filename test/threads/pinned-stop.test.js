import { expect } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { threadedScenario } from '../fixtures/simulated-processors.js';

threadedScenario('a pinned sender and a pinned recipient that end together lose no message', async (sim) => {
  const { system, spawn, done, dead } = sim;
  for (const item of range(40)) {
    const [sender, recipient] = [await spawn({ dispatcher: 'pinned' }), await spawn({ dispatcher: 'pinned' })];
    const tellAndQuit = (processor, ref) => {
      ref.tell.work(item);
      processor.quit();
    };
    const stopped = system.stop(recipient);
    await (item % 2 === 0 ? stopped : undefined);
    await sim.run(sender, tellAndQuit, recipient);
  }
  expect(done.length + dead.length).toBe(40);
  expect((await system.stats()).threads.map(({ dispatcher }) => dispatcher)).not.toContain('pinned');
});
