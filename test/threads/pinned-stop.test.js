import { expect } from 'vitest';
import { range, threadedScenario } from '../fixtures/simulated-workers.js';

threadedScenario('a pinned sender and a pinned recipient that end together lose no message', async (office) => {
  const { system, spawn, done, dead } = office;
  for (const item of range(40)) {
    const [sender, recipient] = [await spawn({ dispatcher: 'pinned' }), await spawn({ dispatcher: 'pinned' })];
    const tellAndQuit = (clerk, ref) => {
      ref.tell.work(item);
      clerk.quit();
    };
    const stopped = system.stop(recipient);
    await (item % 2 === 0 ? stopped : undefined);
    await office.run(sender, tellAndQuit, recipient);
  }
  expect(done.length + dead.length).toBe(40);
  expect((await system.stats()).threads.map(({ dispatcher }) => dispatcher)).not.toContain('pinned');
});
