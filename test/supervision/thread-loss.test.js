import { allForOne, oneForOne, ThreadLostError } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf } from '../fixtures/helpers.js';
import { stageOf } from '../fixtures/invariant-checker.js';
import { placedScenario, restartOf } from './fixtures/simulated-tree.js';

const always = (directive) => oneForOne({ decide: () => directive });
const rebirthOf = (name) => [`${name} new`, `${name} postRestart`, `${name} preStart`];
const watch = ({ ctx }, ref) => void ctx.watch(ref);

describe.each(['t2', 'pinned'])('an actor that is lost with a thread of %s', (on) => {
  for (const directive of ['restart', 'resume']) {
    placedScenario(`is built anew on ${directive}, and its watchers hear only of its later stop`, async (scene) => {
      const { system, spawn, run, news, kit } = scene;
      const actor = await spawn(await spawn(undefined, 'parent', { on: 't1', strategy: always(directive) }), 'actor', {
        on,
      });
      await run(await spawn(undefined, 'watcher', { on: 't3' }), watch, actor);
      await actor.ask.count();
      news();
      await kit.killThreadOf(actor);
      expect([news(), await actor.ask.count()]).toEqual([rebirthOf('actor'), 1]);
      await system.stop(actor);
      await kit.settle();
      expect(news()).toEqual(['actor postStop', 'watcher told of actor']);
    });
  }

  placedScenario('ends on stop, and each watcher is told why', async ({ spawn, run, news, kit }) => {
    const parent = await spawn(undefined, 'parent', { on: 't1', strategy: always('stop') });
    const actor = await spawn(parent, 'actor', { on });
    for (const watcher of [parent, await spawn(undefined, 'watcher', { on: 't3' })]) await run(watcher, watch, actor);
    news();
    await kit.killThreadOf(actor);
    expect(news().sort()).toEqual(['parent told of actor (THREAD_LOST)', 'watcher told of actor (THREAD_LOST)']);
    await spawn(parent, 'actor', { on });
    expect(news()).toEqual(['actor new', 'actor preStart']);
  });

  placedScenario('has later messages wait for the decision', async ({ spawn, run, gate, news, kit }) => {
    const top = await spawn(undefined, 'top', { on: 't1', strategy: always('resume') });
    const parent = await spawn(top, 'parent', { on: 't3', strategy: always('escalate') });
    const [actor, busy] = [await spawn(parent, 'actor', { on }), gate()];
    void run(parent, () => busy);
    await kit.settle();
    news();
    await kit.killThreadOf(actor);
    for (const word of ['first', 'second']) actor.tell.say(word);
    await kit.advance(1000);
    expect(news()).toEqual([]);
    await busy.open();
    expect(news()).toEqual([...rebirthOf('actor'), 'actor first', 'actor second']);
  });

  placedScenario('is charged with a restart, and waits out its backoff', async ({ spawn, news, kit }) => {
    const strategy = oneForOne({ maxRestarts: 1, backoff: { min: 100, max: 100 } });
    const actor = await spawn(await spawn(undefined, 'parent', { on: 't1', strategy }), 'actor', { on });
    news();
    await kit.killThreadOf(actor);
    await kit.advance(99);
    expect(news()).toEqual([]);
    await kit.advance(1);
    expect(news()).toEqual(rebirthOf('actor'));
    await kit.killThreadOf(actor);
    expect(await kit.probe().expectTerminated(actor)).toBeInstanceOf(ThreadLostError);
  });

  placedScenario('while it stops has stopped', async ({ system, spawn, gate, news, kit }) => {
    const slow = gate();
    const actor = await spawn(undefined, 'actor', { on, postStop: () => slow });
    const stop = outcomeOf(system.stop(actor));
    await kit.settle();
    news();
    await kit.killThreadOf(actor);
    expect([stop.state, news()]).toEqual(['resolved', []]);
  });

  placedScenario('while it stops itself is not built anew', async ({ spawn, run, gate, news, kit }) => {
    const slow = gate();
    const actor = await spawn(undefined, 'actor', { on, postStop: () => slow });
    await run(actor, ({ ctx }) => ctx.stop());
    await kit.settle();
    news();
    await kit.killThreadOf(actor);
    expect(news()).toEqual([]);
    await expect(actor.ask.count()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  placedScenario('while it stops for a third actor is not built anew', async (scene) => {
    const { spawn, run, gate, news, failures, kit } = scene;
    const [third, slow] = [await spawn(undefined, 'third', { on: 't3' }), gate()];
    const actor = await spawn(undefined, 'actor', { on, postStop: () => slow });
    const stop = outcomeOf(run(third, ({ ctx }, ref) => ctx.stop(ref, { drain: true }), actor));
    await kit.settle();
    news();
    await kit.killThreadOf(actor);
    expect([stop.state, news(), failures]).toEqual(['resolved', [], []]);
  });

  placedScenario("while its parent's restart waits for it lets the restart go on", async (scene) => {
    const { spawn, fail, gate, news, kit } = scene;
    const [parent, slow] = [await spawn(undefined, 'parent', { on: 't1' }), gate()];
    const child = await spawn(parent, 'child', { on, postStop: () => slow });
    await fail(parent);
    news();
    await kit.killThreadOf(child);
    expect(news()).toEqual(restartOf('parent').slice(1));
  });
});

describe('when a thread dies', () => {
  placedScenario('only the topmost lost actors fail, and those below them end', async (scene) => {
    const { spawn, run, news, failures, kit } = scene;
    const top = await spawn(undefined, 'top', { on: 't1' });
    const middle = await spawn(top, 'middle', { on: 't2' });
    const leaf = await spawn(middle, 'leaf', { on: 't1' });
    await run(await spawn(undefined, 'watcher', { on: 't3' }), watch, leaf);
    news();
    await kit.killThreadOf(top);
    expect(failures).toMatchObject([{ actor: top, error: expect.any(ThreadLostError) }]);
    const story = news();
    expect(story.filter((line) => !line.startsWith('watcher'))).toEqual(['middle postStop', ...rebirthOf('top')]);
    expect(story).toContain('watcher told of leaf (THREAD_LOST)');
  });

  for (const directive of ['restart', 'stop']) {
    placedScenario(`a ${directive} waits for descendants on other threads`, async ({ spawn, run, gate, news, kit }) => {
      const [parent, slow] = [await spawn(undefined, 'parent', { on: 't1', strategy: always(directive) }), gate()];
      const actor = await spawn(parent, 'actor', { on: 't2' });
      await spawn(await spawn(actor, 'child', { on: 't3' }), 'grandchild', { on: 't4', postStop: () => slow });
      await run(parent, watch, actor);
      news();
      await kit.killThreadOf(actor);
      expect(news()).toEqual(['grandchild postStop']);
      await slow.open();
      const then = directive === 'stop' ? ['parent told of actor (THREAD_LOST)'] : rebirthOf('actor');
      expect(news()).toEqual(['child postStop', ...then]);
    });
  }

  for (const [names, deaths] of [
    [['a'], 1],
    [['a', 'b'], 3],
  ]) {
    placedScenario(`during ${names.length} starts, death number ${deaths} is blamed on them`, async (scene) => {
      const { spawn, gate, failures, kit } = scene;
      const [bystander, slow] = [await spawn(undefined, 'bystander', { on: 't1' }), gate()];
      for (const name of names) await spawn(undefined, name, { on: 't1', preStart: () => slow });
      for (let death = 0; death < deaths; death++) {
        await kit.killThreadOf(bystander);
        await kit.advance(1000);
      }
      const codes = failures.filter(({ actor }) => actor.path === '/user/a').map(({ error }) => error.code);
      expect(codes).toEqual([...Array(deaths - 1).fill('THREAD_LOST'), 'ACTOR_INIT']);
      expect(await bystander.ask.count()).toBe(1);
    });
  }

  // An idle pinned thread ends. That race is a few microtasks wide, and one random tree in thousands hits it.
  placedScenario('a thread that owes an answer about its orphans is not idle', async ({ system, kit }) => {
    const { orphans, queue } = stageOf(await system.resolve('/user'));
    await kit.settle();
    const answer = new Promise((resolve) => orphans.answer({ args: ['/user/lost'], resolve }));
    expect(queue.idle).toBe(false);
    await answer;
    expect(queue.idle).toBe(true);
  });

  placedScenario("an orphan's ask to its lost parent is rejected", async ({ spawn, news, kit }) => {
    const parent = await spawn(undefined, 'parent', { on: 't1' });
    const postStop = (me) => me.ctx.parent.ask.count().catch((error) => me.say(error.code));
    await spawn(parent, 'child', { on: 't2', postStop });
    news();
    await kit.killThreadOf(parent);
    expect(news()).toEqual(['child postStop', 'child ACTOR_STOPPED', ...rebirthOf('parent')]);
  });

  placedScenario('allForOne restarts each sibling once, lost or not', async ({ spawn, news, kit }) => {
    const parent = await spawn(undefined, 'parent', { on: 't1', strategy: allForOne() });
    const lost = await spawn(parent, 'a', { on: 't2' });
    await spawn(parent, 'b', { on: 't2' });
    await spawn(parent, 'c', { on: 't3' });
    news();
    await kit.killThreadOf(lost);
    expect(news().sort()).toEqual([...rebirthOf('a'), ...rebirthOf('b'), ...restartOf('c')].sort());
  });

  placedScenario('a handler elsewhere that works for it has its messageSignal aborted', async (scene) => {
    const { spawn, run, gate, kit } = scene;
    const [asker, server] = [
      await spawn(undefined, 'asker', { on: 't1' }),
      await spawn(undefined, 'server', { on: 't2' }),
    ];
    const busy = gate();
    let signal;
    const serve = ({ ctx }) => {
      signal = ctx.messageSignal;
      return busy;
    };
    const answer = outcomeOf(run(asker, (_, ref) => run(ref, serve), server));
    await kit.settle();
    expect(signal.aborted).toBe(false);
    await kit.killThreadOf(asker);
    expect([signal.aborted, answer.code]).toEqual([true, 'THREAD_LOST']);
  });

  placedScenario(
    'again and again, the wait for its replacement doubles to max, and ends once it has lasted',
    async ({ spawn, kit }) => {
      const actor = await spawn(undefined, 'actor', { on: 't1' });
      const waits = [];
      for (const lifeMs of [0, 0, 0, 0, 0, 2000]) {
        await kit.advance(lifeMs);
        await kit.killThreadOf(actor);
        const answer = outcomeOf(actor.ask.count());
        await kit.settle();
        let waitMs = 0;
        for (; answer.state === 'pending'; waitMs += 100) await kit.advance(100);
        waits.push(waitMs);
      }
      const within = (least, most) => expect.toSatisfy((ms) => ms >= least && ms <= most);
      expect(waits).toEqual([0, within(1000, 1200), within(2000, 2400), within(4000, 4800), within(4100, 5000), 0]);
    },
    'corecast.thread-restart-backoff { min = 1s, max = 5s }',
  );

  placedScenario(
    'again and again, jitter spreads the longest waits for its replacement',
    async ({ spawn, kit }) => {
      const actor = await spawn(undefined, 'actor', { on: 't1' });
      const waits = [];
      for (let deaths = 0; deaths < 10; deaths++) {
        await kit.killThreadOf(actor);
        const answer = outcomeOf(actor.ask.count());
        await kit.settle();
        let waitMs = 0;
        for (; answer.state === 'pending'; waitMs++) await kit.advance(1);
        waits.push(waitMs);
      }
      expect(new Set(waits.slice(2)).size).toBeGreaterThan(2);
      expect(Math.max(...waits)).toBeLessThanOrEqual(60);
    },
    'corecast.thread-restart-backoff { min = 30ms, max = 60ms }',
  );
});
