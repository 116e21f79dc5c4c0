import { Actor, oneForOne } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { stageOf } from '../fixtures/invariant-checker.js';
import { placedScenario, restartOf, scenario } from './fixtures/simulated-tree.js';

const watch = ({ ctx }, ref) => void ctx.watch(ref);
const notices = (lines) => lines.filter((line) => line.includes('told of')).sort();

async function pair({ spawn, run, news }, part) {
  const [watcher, target] = [await spawn(undefined, 'watcher', part), await spawn(undefined, 'target')];
  await run(watcher, watch, target);
  news();
  return [watcher, target];
}

describe('a watcher', () => {
  scenario('is told once of a stop, however often it watches, as is every other', async (scene) => {
    const { system, spawn, run, news, kit } = scene;
    const [watcher, target] = await pair(scene);
    await run(watcher, watch, target);
    await run(await spawn(undefined, 'other'), watch, target);
    await Promise.all([system.stop(target), system.stop(target)]);
    await kit.settle();
    expect(notices(news())).toEqual(['other told of target', 'watcher told of target']);
  });

  scenario('hears nothing of a restart, and goes on watching after its own', async (scene) => {
    const [watcher, target] = await pair(scene);
    await scene.fail(target);
    await scene.fail(watcher);
    expect(notices(scene.news())).toEqual([]);
    await scene.system.stop(target);
    await scene.kit.settle();
    expect(scene.news()).toEqual(['target postStop', 'watcher told of target']);
  });

  scenario(
    'is given the failure that stopped the actor, also if it comes late',
    async ({ spawn, run, fail, news, kit }) => {
      const parent = await spawn(undefined, 'parent', { strategy: oneForOne({ decide: () => 'stop' }) });
      const [target, late] = [await spawn(parent, 'target'), await spawn(undefined, 'late')];
      await run(parent, watch, target);
      await fail(target);
      await run(late, watch, target);
      await kit.settle();
      expect(notices(news())).toEqual(['late told of target (boom)', 'parent told of target (boom)']);
    },
  );

  scenario('is told of an actor that was dead already, though its name lives again', async (scene) => {
    const { system, spawn, run, news, kit } = scene;
    const [watcher, target] = [await spawn(undefined, 'watcher'), await spawn(undefined, 'target')];
    await system.stop(target);
    await spawn(undefined, 'target');
    await run(watcher, watch, target);
    await kit.settle();
    expect(notices(news())).toEqual(['watcher told of target']);
  });

  scenario('is not told of an actor that has yet to be created', async ({ system, spawn, cast, run, news, kit }) => {
    const watcher = await spawn(undefined, 'watcher');
    await run(watcher, watch, cast(system, 'target'));
    await kit.settle();
    expect(notices(news())).toEqual([]);
  });

  placedScenario('is not told of an actor whose creator is too new for its thread to know', async (scene) => {
    const { spawn, cast, run, news } = scene;
    const [watcher, host] = [
      await spawn(undefined, 'watcher', { on: 't1' }),
      await spawn(undefined, 'host', { on: 't2' }),
    ];
    // One random tree in thousands has a thread fall this far behind: it reads no bulletin until it looks for itself.
    await run(host, ({ ctx }) => {
      const stage = stageOf(ctx.self);
      stage.peers.catchUp = () => {};
      stage.catchUp = () => delete stage.peers.catchUp && stage.peers.catchUp();
    });
    let answer;
    const greet = ({ ctx }, ref) => ctx.watch(ref).ask.count();
    const preStart = ({ ctx }) => {
      answer = outcomeOf(run(ctx.parent, greet, cast(ctx, 'target', { on: 't2' })));
    };
    await spawn(watcher, 'creator', { on: 'pinned', preStart });
    expect([answer, notices(news())]).toEqual([{ state: 'resolved', value: 1 }, []]);
  });

  scenario('is not told after unwatch, even if the notice was queued', async (scene) => {
    const [watcher, target] = await pair(scene);
    const pause = scene.gate();
    void scene.run(watcher, ({ ctx }, ref) => pause.then(() => ctx.unwatch(ref)), target);
    await scene.kit.settle();
    await scene.system.stop(target);
    await scene.kit.settle();
    await pause.open();
    expect(scene.news()).toEqual(['target postStop']);
  });

  scenario('is told once if it watches again while the notice is queued', async (scene) => {
    const [watcher, target] = await pair(scene);
    const again = async ({ ctx }, ref) => {
      await ctx.stop(ref);
      ctx.unwatch(ref);
      ctx.watch(ref);
    };
    await scene.run(watcher, again, target);
    await scene.kit.settle();
    expect(notices(scene.news())).toEqual(['watcher told of target']);
  });

  scenario(
    'is told after everything that the actor sent it, whatever the size',
    async ({ spawn, run, news, kit }) => {
      const words = Array.from({ length: 60 }, (_, index) => String(index).padEnd(index % 7 === 0 ? 4000 : 1));
      const watcher = await spawn(undefined, 'watcher');
      const target = await spawn(undefined, 'target', {
        postStop: (me) => words.map((word) => me.ref.tell.say(word)),
      });
      await run(watcher, watch, target);
      news();
      await run(target, (me, ref) => Object.assign(me, { ref }).ctx.stop(), watcher);
      await kit.settle();
      expect(news()).toEqual(['target postStop', ...words.map((word) => `watcher ${word}`), 'watcher told of target']);
    },
    'corecast.wire.ring-size = 1KiB',
  );

  scenario('is not told of the children that its own restart stops', async ({ spawn, cast, fail, news }) => {
    await fail(await spawn(undefined, 'parent', { preStart: ({ ctx }) => ctx.watch(cast(ctx, 'child')) }));
    expect(notices(news())).toEqual([]);
  });

  scenario('is not told of the children that are stopped because its start failed', async (scene) => {
    const { spawn, cast, news } = scene;
    let attempts = 0;
    const top = await spawn(undefined, 'top', { strategy: oneForOne({ decide: () => 'restart' }) });
    await spawn(top, 'parent', {
      preStart: ({ ctx }) => ctx.watch(cast(ctx, 'child')) && ++attempts < 2 && raise('no'),
    });
    const story = news();
    expect([story.includes('child postStop'), notices(story)]).toEqual([true, []]);
  });

  scenario('that has stopped leaves no dead letter', async (scene) => {
    for (const ref of await pair(scene)) await scene.system.stop(ref);
    await scene.kit.settle();
    expect([notices(scene.news()), scene.deadLetters]).toEqual([[], []]);
  });

  scenario('fails if onTerminated throws, and is not told again', async (scene) => {
    const [, target] = await pair(scene, { onTerminated: () => raise('upset') });
    await scene.system.stop(target);
    await scene.kit.settle();
    expect(scene.news()).toEqual(['target postStop', 'watcher told of target', ...restartOf('watcher')]);
  });

  scenario(
    'with no onTerminated fails when the notice comes, and no sooner',
    async ({ system, spawn, failures, kit }) => {
      class Careless extends Actor {
        watch(ref) {
          this.ctx.watch(ref);
        }
      }
      const [target, watcher] = [await spawn(undefined, 'target'), system.spawn(Careless, { dispatcher: 't1' })];
      await watcher.ask.watch(target);
      await kit.settle();
      expect(failures).toEqual([]);
      await system.stop(target);
      await kit.settle();
      expect(failures).toMatchObject([{ actor: watcher, method: 'onTerminated', error: { code: 'DEATH_PACT' } }]);
    },
  );
});
