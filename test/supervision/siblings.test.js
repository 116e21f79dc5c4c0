import { ActorSystem, oneForOne, restForOne } from 'corecast';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { stageOf } from '../fixtures/invariant-checker.js';
import { Team } from './fixtures/siblings.js';
import { scenario } from './fixtures/simulated-tree.js';

const SIZE = 200;
const ORDERS = { oldest: (members) => members, youngest: (members) => members.toReversed() };

function spyOnSignals(system) {
  const signals = vi.spyOn(Object.getPrototypeOf(stageOf(system.expose({})).directory), 'signal');
  onTestFinished(() => signals.mockRestore());
  return signals.mockClear();
}

/** Has every member of a team fail at once, and counts the starts that follow. */
async function startsAfterFailures(system, scope, order, size) {
  const starts = new Int32Array(new SharedArrayBuffer(4));
  const members = await system.spawn(Team, { args: [scope] }).ask.grow(size, starts);
  const pingAll = () => Promise.all(members.map((member) => member.ask.ping()));
  await pingAll();
  Atomics.store(starts, 0, 0);
  for (const member of ORDERS[order](members)) member.tell.fail();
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

scenario('among many siblings, restForOne restarts from the oldest that has failed', async (scene) => {
  const parent = await scene.spawn(undefined, 'parent', { strategy: restForOne() });
  const children = [];
  for (let index = 0; index < 12; index++) children.push(await scene.spawn(parent, `c${index}`));
  scene.news();
  children[10].tell.fail('later');
  await scene.fail(children[8]);
  const restarted = scene.news().flatMap((line) => /^c(\d+) new/.exec(line)?.[1] ?? []);
  expect([...new Set(restarted)].map(Number).sort((a, b) => a - b)).toEqual([8, 9, 10, 11]);
});

scenario('siblings whose failures are escalated and resumed are signalled only a few times each', async (scene) => {
  const { spawn, run, cast, kit, system } = scene;
  const top = await spawn(undefined, 'top', { strategy: oneForOne({ decide: () => 'resume' }) });
  const parent = await spawn(top, 'parent', { strategy: oneForOne({ decide: () => 'escalate' }) });
  const children = await run(parent, ({ ctx }) => Array.from({ length: 100 }, (_, index) => cast(ctx, `c${index}`)));
  const gate = scene.gate();
  void run(parent, () => gate);
  await kit.settle();
  for (const child of children) child.tell.fail('boom');
  await kit.settle();
  const signals = spyOnSignals(system);
  await gate.open();
  expect(await Promise.all(children.map((child) => child.ask.count()))).toEqual(children.map(() => 1));
  expect(signals.mock.calls.length).toBeLessThanOrEqual(5 * children.length);
});
