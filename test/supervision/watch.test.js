import { Actor, oneForOne } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { runtimeOf } from '../fixtures/internals.js';
import { restartOf, scenario, threadedScenario } from './fixtures/simulated-tree.js';

const watch = ({ ctx }, ref) => void ctx.watch(ref);
const notices = (lines) => lines.filter((line) => line.includes('told of')).sort();

async function pair({ spawn, run, takeHistory }, script) {
  const [watcher, target] = [await spawn(undefined, 'watcher', script), await spawn(undefined, 'target')];
  await run(watcher, watch, target);
  takeHistory();
  return [watcher, target];
}

describe('a watcher', () => {
  scenario('is told once of a stop, however often it watches, as is every other', async (sim) => {
    const { system, spawn, run, takeHistory, kit } = sim;
    const [watcher, target] = await pair(sim);
    await run(watcher, watch, target);
    await run(await spawn(undefined, 'other'), watch, target);
    await Promise.all([system.stop(target), system.stop(target)]);
    await kit.settle();
    expect(notices(takeHistory())).toEqual(['other told of target', 'watcher told of target']);
  });

  scenario('hears nothing of a restart, and goes on watching after its own', async (sim) => {
    const [watcher, target] = await pair(sim);
    await sim.fail(target);
    await sim.fail(watcher);
    expect(notices(sim.takeHistory())).toEqual([]);
    await sim.system.stop(target);
    await sim.kit.settle();
    expect(sim.takeHistory()).toEqual(['target postStop', 'watcher told of target']);
  });

  scenario(
    'is given the failure that stopped the actor, also if it comes late',
    async ({ spawn, run, fail, takeHistory, kit }) => {
      const parent = await spawn(undefined, 'parent', { strategy: oneForOne({ decide: () => 'stop' }) });
      const [target, late] = [await spawn(parent, 'target'), await spawn(undefined, 'late')];
      await run(parent, watch, target);
      await fail(target);
      await run(late, watch, target);
      await kit.settle();
      expect(notices(takeHistory())).toEqual(['late told of target (boom)', 'parent told of target (boom)']);
    },
  );

  scenario('is told of an actor that was dead already, though its name is in use again', async (sim) => {
    const { system, spawn, run, takeHistory, kit } = sim;
    const [watcher, target] = [await spawn(undefined, 'watcher'), await spawn(undefined, 'target')];
    await system.stop(target);
    await spawn(undefined, 'target');
    await run(watcher, watch, target);
    await kit.settle();
    expect(notices(takeHistory())).toEqual(['watcher told of target']);
  });

  scenario(
    'is not told of an actor that has yet to be created',
    async ({ system, spawn, spawnFrom, run, takeHistory, kit }) => {
      const watcher = await spawn(undefined, 'watcher');
      await run(watcher, watch, spawnFrom(system, 'target'));
      await kit.settle();
      expect(notices(takeHistory())).toEqual([]);
    },
  );

  threadedScenario('is not told of an actor whose creator is too new for its thread to know', async (sim) => {
    const { spawn, spawnFrom, run, takeHistory } = sim;
    const [watcher, host] = [
      await spawn(undefined, 'watcher', { on: 't1' }),
      await spawn(undefined, 'host', { on: 't2' }),
    ];
    // One random tree in thousands has a thread fall this far behind: it reads no topology notice until its directory notices.
    await run(host, ({ ctx }) => {
      const { peers } = runtimeOf(ctx.self);
      peers.catchUp = () => {};
      const get = () => delete peers.catchUp && delete peers.isBehind && peers.isBehind;
      Object.defineProperty(peers, 'isBehind', { configurable: true, get });
    });
    let answer;
    const greet = ({ ctx }, ref) => ctx.watch(ref).ask.count();
    const preStart = ({ ctx }) => {
      answer = outcomeOf(run(ctx.parent, greet, spawnFrom(ctx, 'target', { on: 't2' })));
    };
    await spawn(watcher, 'creator', { on: 'pinned', preStart });
    expect([answer, notices(takeHistory())]).toEqual([{ state: 'resolved', value: 1 }, []]);
  });

  scenario('is not told after unwatch, even if the notice was queued', async (sim) => {
    const [watcher, target] = await pair(sim);
    const pause = sim.gate();
    void sim.run(watcher, ({ ctx }, ref) => pause.then(() => ctx.unwatch(ref)), target);
    await sim.kit.settle();
    await sim.system.stop(target);
    await sim.kit.settle();
    await pause.open();
    expect(sim.takeHistory()).toEqual(['target postStop']);
  });

  scenario('is told once if it watches again while the notice is queued', async (sim) => {
    const [watcher, target] = await pair(sim);
    const again = async ({ ctx }, ref) => {
      await ctx.stop(ref);
      ctx.unwatch(ref);
      ctx.watch(ref);
    };
    await sim.run(watcher, again, target);
    await sim.kit.settle();
    expect(notices(sim.takeHistory())).toEqual(['watcher told of target']);
  });

  scenario(
    'is told after everything that the actor sent it, whatever the size',
    async ({ spawn, run, takeHistory, kit }) => {
      const words = Array.from({ length: 60 }, (_, index) => String(index).padEnd(index % 7 === 0 ? 4000 : 1));
      const watcher = await spawn(undefined, 'watcher');
      const target = await spawn(undefined, 'target', {
        postStop: (instance) => words.map((word) => instance.ref.tell.say(word)),
      });
      await run(watcher, watch, target);
      takeHistory();
      await run(target, (instance, ref) => Object.assign(instance, { ref }).ctx.stop(), watcher);
      await kit.settle();
      expect(takeHistory()).toEqual([
        'target postStop',
        ...words.map((word) => `watcher ${word}`),
        'watcher told of target',
      ]);
    },
    'corecast.wire.ring-size = 1KiB',
  );

  scenario(
    'is not told of the children that its own restart stops',
    async ({ spawn, spawnFrom, fail, takeHistory }) => {
      await fail(await spawn(undefined, 'parent', { preStart: ({ ctx }) => ctx.watch(spawnFrom(ctx, 'child')) }));
      expect(notices(takeHistory())).toEqual([]);
    },
  );

  scenario('is not told of the children that are stopped because its start failed', async (sim) => {
    const { spawn, spawnFrom, takeHistory } = sim;
    let attempts = 0;
    const top = await spawn(undefined, 'top', { strategy: oneForOne({ decide: () => 'restart' }) });
    await spawn(top, 'parent', {
      preStart: ({ ctx }) => ctx.watch(spawnFrom(ctx, 'child')) && ++attempts < 2 && raise('no'),
    });
    const history = takeHistory();
    expect([history.includes('child postStop'), notices(history)]).toEqual([true, []]);
  });

  scenario('that has stopped leaves no dead letter', async (sim) => {
    for (const ref of await pair(sim)) await sim.system.stop(ref);
    await sim.kit.settle();
    expect([notices(sim.takeHistory()), sim.deadLetters]).toEqual([[], []]);
  });

  scenario('fails if onTerminated throws, and is not told again', async (sim) => {
    const [, target] = await pair(sim, { onTerminated: () => raise('upset') });
    await sim.system.stop(target);
    await sim.kit.settle();
    expect(sim.takeHistory()).toEqual(['target postStop', 'watcher told of target', ...restartOf('watcher')]);
  });

  scenario(
    'with no onTerminated fails when the notice comes, and no sooner',
    async ({ system, spawn, failures, kit }) => {
      class WithoutHook extends Actor {
        watch(ref) {
          this.ctx.watch(ref);
        }
      }
      const [target, watcher] = [await spawn(undefined, 'target'), system.spawn(WithoutHook, { dispatcher: 't1' })];
      await watcher.ask.watch(target);
      await kit.settle();
      expect(failures).toEqual([]);
      await system.stop(target);
      await kit.settle();
      expect(failures).toMatchObject([{ actor: watcher, method: 'onTerminated', error: { code: 'DEATH_PACT' } }]);
    },
  );
});
