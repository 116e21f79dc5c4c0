import { expect, onTestFinished, test } from 'vitest';
import { ownSystem, rejectionOf, watchWorkers } from '../fixtures/system.js';
import { Crasher } from './fixtures/crasher.js';
import { ISOLATED } from './fixtures/os-processes.js';
import { Surveyor } from './fixtures/surveyor.js';

/** Starts one child process. */
async function startChild(config = '') {
  const workers = watchWorkers();
  const { system, logs } = await ownSystem(`${ISOLATED}\n${config}`);
  const actor = system.spawn(Crasher, { dispatcher: 'isolated' });
  const pid = await actor.ask.pid();
  const [_defaultWorker, relay, spare] = await workers.first(3);
  return { system, logs, workers, actor, pid, relay, spare };
}

test('after a crash the spare relay serves the next process, and another is kept ready', async () => {
  const { workers, actor, relay, spare } = await startChild();
  await rejectionOf(actor.ask.kill());
  await Promise.all([relay.exited, actor.ask.pid()]);
  expect(workers.items).toHaveLength(4);

  await rejectionOf(actor.ask.kill());
  await spare.exited;
});

test('if the spare has died, the next process gets a new relay, and nothing is logged', async () => {
  const { system, logs, pid, spare } = await startChild(`other = \${isolated}`);
  await spare.worker.terminate();
  expect(await system.spawn(Crasher, { dispatcher: 'other' }).ask.pid()).not.toBe(pid);
  expect(logs.items).toEqual([]);
});

test('a child of the spare gets the arguments as they are at its start', async () => {
  const { system } = await startChild(`other = \${isolated}`);
  process.argv.push('--late');
  onTestFinished(() => void process.argv.pop());
  expect((await system.spawn(Surveyor, { dispatcher: 'other' }).ask.survey()).args.at(-1)).toBe('--late');
});

test('a system that ends while its first child starts leaves no worker', async () => {
  const workers = watchWorkers();
  const { system } = await ownSystem(ISOLATED);
  system.spawn(Crasher, { dispatcher: 'isolated' });
  await system.terminate();
  await Promise.all(workers.items.map(({ exited }) => exited));
  expect(workers.items).toHaveLength(3);
});

test('the spare ends when the last process has been gone for idle-timeout', async () => {
  const { system, actor, relay, spare } = await startChild('isolated.idle-timeout = 50ms');
  await system.stop(actor);
  await relay.exited;
  expect(spare.worker.threadId).toBe(spare.threadId);
  await spare.exited;
});

test('the spare ends with its system', async () => {
  const { system, spare } = await startChild();
  expect(spare.worker.threadId).toBe(spare.threadId);
  await system.terminate();
  await spare.exited;
});
