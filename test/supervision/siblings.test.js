import { ActorSystem, oneForOne, restForOne } from 'corecast';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runtimeOf } from '../fixtures/internals.js';
import { SiblingParent } from './fixtures/siblings.js';
import { scenario } from './fixtures/simulated-tree.js';

const SIZE = 200;
const ORDERS = { oldest: (siblings) => siblings, youngest: (siblings) => siblings.toReversed() };

function spyOnSignals(system) {
  const signals = vi.spyOn(Object.getPrototypeOf(runtimeOf(system.expose({})).directory), 'signal');
  onTestFinished(() => signals.mockRestore());
  return signals.mockClear();
}

/** Has all siblings fail at once, and counts the starts that follow. */
async function startsAfterFailures(system, scope, order, size) {
  const starts = new Int32Array(new SharedArrayBuffer(4));
  const siblings = await system.spawn(SiblingParent, { args: [scope] }).ask.spawnSiblings(size, starts);
  const pingAll = () => Promise.all(siblings.map((sibling) => sibling.ask.ping()));
  await pingAll();
  Atomics.store(starts, 0, 0);
  for (const sibling of ORDERS[order](siblings)) sibling.tell.fail();
  await pingAll();
  return Atomics.load(starts, 0);
}

describe.each([
  ['allForOne', 'oldest'],
  ['restForOne', 'oldest'],
  ['restForOne', 'youngest'],
])('%s, with all failing from the %s on,', (scope, order) => {
  scenario('starts and signals each sibling only a few times', async ({ system }) => {
    const signals = spyOnSignals(system);
    expect(await startsAfterFailures(system, scope, order, SIZE)).toSatisfy((n) => n >= SIZE && n <= 4 * SIZE);
    expect(signals.mock.calls.length).toBeLessThanOrEqual(4 * SIZE);
  });

  test('does so on real threads', async () => {
    const system = await ActorSystem.start({ config: { corecast: { loglevel: 'off' } } });
    onTestFinished(() => system.terminate());
    expect(await startsAfterFailures(system, scope, order, 1000)).toSatisfy((n) => n >= 1000 && n <= 10_000);
  });
});

scenario('among many siblings, restForOne restarts from the oldest that has failed', async (sim) => {
  const parent = await sim.spawn(undefined, 'parent', { strategy: restForOne() });
  const children = [];
  for (let index = 0; index < 12; index++) children.push(await sim.spawn(parent, `c${index}`));
  sim.takeHistory();
  children[10].tell.fail('later');
  await sim.fail(children[8]);
  const restarted = sim.takeHistory().flatMap((line) => /^c(\d+) new/.exec(line)?.[1] ?? []);
  expect([...new Set(restarted)].map(Number).sort((a, b) => a - b)).toEqual([8, 9, 10, 11]);
});

scenario('siblings whose failures are escalated and resumed are signalled only a few times each', async (sim) => {
  const { spawn, run, spawnFrom, kit, system } = sim;
  const top = await spawn(undefined, 'top', { strategy: oneForOne({ decide: () => 'resume' }) });
  const parent = await spawn(top, 'parent', { strategy: oneForOne({ decide: () => 'escalate' }) });
  const children = await run(parent, ({ ctx }) =>
    Array.from({ length: 100 }, (_, index) => spawnFrom(ctx, `c${index}`)),
  );
  const gate = sim.gate();
  void run(parent, () => gate);
  await kit.settle();
  for (const child of children) child.tell.fail('boom');
  await kit.settle();
  const signals = spyOnSignals(system);
  await gate.open();
  expect(await Promise.all(children.map((child) => child.ask.count()))).toEqual(children.map(() => 1));
  expect(signals.mock.calls.length).toBeLessThanOrEqual(5 * children.length);
});
