import { Actor, ActorSystem, Rejection } from 'corecast';
import { expect, onTestFinished, test, vi } from 'vitest';
import { raise } from '../fixtures/helpers.js';
import { Sibling } from './fixtures/siblings.js';
import { scenario, threadedScenario } from './fixtures/simulated-tree.js';

const times = (count, act) => Array.from({ length: count }, (_, index) => act(index));

/** How many lines were written, and how many the summaries say were left out. */
function countLines(logs) {
  const counts = logs.map((line) => /left out of the log: (\d+)/.exec(line)?.[1]);
  const omitted = counts.reduce((sum, count = 0) => sum + Number(count), 0);
  return { written: counts.filter((count) => count === undefined).length, omitted };
}

scenario('equal failures are logged five times and then counted, and all are published', async (sim) => {
  const actor = await sim.spawn(undefined, 'actor');
  const line = '/user/actor failed in fail(): boom';
  for (let period = 1; period <= 2; period++) {
    times(100, () => actor.tell.fail('boom'));
    await sim.fail(actor, 'another');
    await sim.kit.advance(10_000);
    expect(sim.logs.splice(0)).toEqual([
      ...times(5, () => `error ${line}`),
      'error /user/actor failed in fail(): another',
      `error Repeats left out of the log: 95. The last was: ${line}`,
    ]);
    expect(sim.failures).toHaveLength(101 * period);
  }
});

scenario('failures that differ in their actor or their text are summarised too', async ({ system, kit, logs }) => {
  class Device extends Actor {
    read(sensor) {
      raise(`no sensor ${sensor}`);
    }
  }
  times(200, (id) => system.entity(Device, `${id}`).tell.read(id));
  await kit.advance(10_000);
  expect(countLines(logs)).toEqual({ written: 50, omitted: 150 });
});

threadedScenario('lines of ever new kinds are bounded, and counted', async ({ system, kit, logs }) => {
  const methods = times(700, (index) => `m${index}`);
  class Wide extends Actor {}
  for (const method of methods) Wide.prototype[method] = () => raise('boom');
  const actor = system.spawn(Wide);
  for (const method of methods) actor.tell[method]();
  await kit.advance(10_000);
  expect(countLines(logs)).toEqual({ written: 500, omitted: 200 });
});

scenario("the runtime's other lines are summarised, and the program's own are not", async (sim) => {
  const actor = await sim.spawn(undefined, 'actor');
  sim.system.events.subscribe('news', () => raise('boom'));
  times(20, () => sim.system.events.publish('news', 1));
  await sim.kit.advance(10_000);
  expect(countLines(sim.logs.splice(0))).toEqual({ written: 5, omitted: 15 });
  await sim.run(actor, ({ ctx }) => void times(20, () => ctx.log.error('mine')));
  await sim.kit.advance(10_000);
  expect(countLines(sim.logs)).toEqual({ written: 20, omitted: 0 });
});

scenario(
  'dead letters are summarised if all are to be logged',
  async ({ system, kit, logs }) => {
    const actor = system.expose({ refuse: () => Promise.reject(new Rejection('no')) });
    times(20, () => actor.tell.refuse());
    await kit.advance(10_000);
    expect(countLines(logs)).toEqual({ written: 5, omitted: 15 });
  },
  'corecast.log-dead-letters = on',
);

threadedScenario('a count outlives the thread whose lines it counts', async ({ spawn, fail, kit, logs }) => {
  const actor = await spawn(undefined, 'actor', { on: 't1' });
  for (let failures = 0; failures < 8; failures++) await fail(actor);
  await kit.killThreadOf(actor);
  await kit.advance(10_000);
  expect(countLines(logs).omitted).toBe(3);
});

async function failOnRealThread(logger, count) {
  const system = await ActorSystem.start({ logger });
  const sibling = system.spawn(Sibling, { args: [new Int32Array(new SharedArrayBuffer(4))] });
  await Promise.allSettled(times(count, () => sibling.ask.fail()));
  await system.terminate();
}

const loggerOf = (write) => ({ debug: write, info: write, warn: write, error: write });

test('the shutdown writes the last counts', async () => {
  const records = [];
  await failOnRealThread(
    loggerOf((fields) => records.push(fields)),
    50,
  );
  expect(records).toHaveLength(6);
  expect(records[5]).toEqual({ actor: records[0].actor, omitted: 45 });
});

test("a broken logger's warnings are summarised", async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  class Talker extends Actor {
    talk() {
      times(100, () => this.ctx.log.info('text'));
    }
  }
  const system = await ActorSystem.start({ logger: loggerOf(() => raise('disk full')) });
  await system.spawn(Talker, { dispatcher: 'main' }).ask.talk();
  await system.terminate();
  expect(countLines(warn.mock.calls.flat())).toEqual({ written: 5, omitted: 95 });
});
