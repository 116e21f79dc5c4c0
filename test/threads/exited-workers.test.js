import { once } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { ownSystem } from '../fixtures/system.js';
import { createTimeline, note, until } from '../fixtures/timeline.js';
import { Exiter } from './fixtures/exiter.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

test('a worker that exits with a request for its stats unanswered leaves nothing in memory', async () => {
  const { system } = await ownSystem();
  const workers = new Map();
  const add = (worker) => void workers.set(worker.threadId, new WeakRef(worker));
  process.on('worker', add);
  onTestFinished(() => void process.off('worker', add));
  const timeline = createTimeline();
  const actor = system.spawn(Exiter, { dispatcher: 'pinned' });
  const thread = await actor.ask.thread();
  const worker = workers.get(thread);
  actor.tell.exitAfterBlock(timeline);
  await until(timeline, 'blocking');
  await system.stats();
  note(timeline, 'exit');
  await once(worker.deref(), 'exit');

  await expect
    .poll(
      () => {
        collectGarbage();
        return worker.deref() === undefined;
      },
      { timeout: 5000 },
    )
    .toBe(true);
});
