import { MessageChannel } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { createDoorbells } from '../../src/index.js';
import { attach, countInOrder, type ThreadSetup } from '../fixtures/threads.js';
import { onThread } from '../fixtures/worker.js';

function setups(ringBytes: number): [ThreadSetup, ThreadSetup] {
  const doorbells = createDoorbells(2);
  const { port1, port2 } = new MessageChannel();
  return [
    { slot: 0, doorbells, ringBytes, port: port1 },
    { slot: 1, doorbells, ringBytes, port: port2 },
  ];
}

function start(name: string, setup: ThreadSetup, ...args: number[]) {
  return onThread<number>('threads.ts', name, [setup, ...args], [setup.port]);
}

test('no wake-up is lost between two threads that park after every message', async () => {
  const results = setups(64).map((setup) => start('pingPong', setup, 20_000).result);
  expect(await Promise.all(results)).toEqual([20_000, 20_000]);
});

test.each([
  { ringBytes: 128, count: 10_000, burst: 10_000 },
  { ringBytes: 128, count: 10_000, burst: 3 },
  { ringBytes: 1024, count: 50_000, burst: 100 },
  { ringBytes: 2 ** 16, count: 20_000, burst: 100 },
])('two threads flood each other through $ringBytes-byte rings in bursts of $burst', async (plan) => {
  const results = setups(plan.ringBytes).map((setup) => start('flood', setup, plan.count, plan.burst).result);
  expect(await Promise.all(results)).toEqual([plan.count, plan.count]);
});

test('what a thread sent is still there after it has ended, on the channel too', async () => {
  const [here, there] = setups(2 ** 16);
  const { poller, peer } = attach(here);
  const seen = countInOrder(peer);
  const { result, exited } = start('sendAndEnd', there, 500);
  await Promise.all([result, exited]);
  while (poller.poll()) await new Promise(setImmediate);
  expect(seen.count).toBe(500);
});

test('a sender that never yields is read, and killing it leaves only whole frames', async () => {
  const [here, there] = setups(1024);
  const { poller, peer, runUntil } = attach(here);
  const seen = countInOrder(peer);
  const { worker, result } = start('sendForEver', there);
  await Promise.race([result, runUntil(() => seen.count > 2000)]);
  void worker.terminate();
  while (worker.threadId !== -1) {
    poller.poll();
    await new Promise(setImmediate);
  }
  while (poller.poll());
  expect(poller.drained).toBe(true);
});
