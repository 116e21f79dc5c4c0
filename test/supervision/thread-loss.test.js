import { allForOne, oneForOne, ThreadLostError } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf } from '../fixtures/helpers.js';
import { runtimeOf } from '../fixtures/internals.js';
import { restartOf, threadedScenario } from './fixtures/simulated-tree.js';

const always = (directive) => oneForOne({ decide: () => directive });
const recreationOf = (name) => [`${name} new`, `${name} postRestart`, `${name} preStart`];
const watch = ({ ctx }, ref) => void ctx.watch(ref);

describe.each(['t2', 'pinned'])('an actor that is lost with a thread of %s', (on) => {
  for (const directive of ['restart', 'resume']) {
    threadedScenario(`is built anew on ${directive}, and its watchers hear only of its later stop`, async (sim) => {
      const { system, spawn, run, takeHistory, kit } = sim;
      const actor = await spawn(await spawn(undefined, 'parent', { on: 't1', strategy: always(directive) }), 'actor', {
        on,
      });
      await run(await spawn(undefined, 'watcher', { on: 't3' }), watch, actor);
      await actor.ask.count();
      takeHistory();
      await kit.killThreadOf(actor);
      expect([takeHistory(), await actor.ask.count()]).toEqual([recreationOf('actor'), 1]);
      await system.stop(actor);
      await kit.settle();
      expect(takeHistory()).toEqual(['actor postStop', 'watcher told of actor']);
    });
  }

  threadedScenario('ends on stop, and each watcher is told why', async ({ spawn, run, takeHistory, kit }) => {
    const parent = await spawn(undefined, 'parent', { on: 't1', strategy: always('stop') });
    const actor = await spawn(parent, 'actor', { on });
    for (const watcher of [parent, await spawn(undefined, 'watcher', { on: 't3' })]) await run(watcher, watch, actor);
    takeHistory();
    await kit.killThreadOf(actor);
    expect(takeHistory().sort()).toEqual(['parent told of actor (THREAD_LOST)', 'watcher told of actor (THREAD_LOST)']);
    await spawn(parent, 'actor', { on });
    expect(takeHistory()).toEqual(['actor new', 'actor preStart']);
  });

  threadedScenario('has later messages wait for the decision', async ({ spawn, run, gate, takeHistory, kit }) => {
    const top = await spawn(undefined, 'top', { on: 't1', strategy: always('resume') });
    const parent = await spawn(top, 'parent', { on: 't3', strategy: always('escalate') });
    const [actor, busy] = [await spawn(parent, 'actor', { on }), gate()];
    void run(parent, () => busy);
    await kit.settle();
    takeHistory();
    await kit.killThreadOf(actor);
    for (const word of ['first', 'second']) actor.tell.say(word);
    await kit.advance(1000);
    expect(takeHistory()).toEqual([]);
    await busy.open();
    expect(takeHistory()).toEqual([...recreationOf('actor'), 'actor first', 'actor second']);
  });

  threadedScenario('is charged with a restart, and waits out its backoff', async ({ spawn, takeHistory, kit }) => {
    const strategy = oneForOne({ maxRestarts: 1, backoff: { min: 100, max: 100 } });
    const actor = await spawn(await spawn(undefined, 'parent', { on: 't1', strategy }), 'actor', { on });
    takeHistory();
    await kit.killThreadOf(actor);
    await kit.advance(99);
    expect(takeHistory()).toEqual([]);
    await kit.advance(1);
    expect(takeHistory()).toEqual(recreationOf('actor'));
    await kit.killThreadOf(actor);
    expect(await kit.probe().expectTerminated(actor)).toBeInstanceOf(ThreadLostError);
  });

  threadedScenario('while it stops has stopped', async ({ system, spawn, gate, takeHistory, kit }) => {
    const slow = gate();
    const actor = await spawn(undefined, 'actor', { on, postStop: () => slow });
    const stop = outcomeOf(system.stop(actor));
    await kit.settle();
    takeHistory();
    await kit.killThreadOf(actor);
    expect([stop.state, takeHistory()]).toEqual(['resolved', []]);
  });

  threadedScenario('while it stops itself is not built anew', async ({ spawn, run, gate, takeHistory, kit }) => {
    const slow = gate();
    const actor = await spawn(undefined, 'actor', { on, postStop: () => slow });
    await run(actor, ({ ctx }) => ctx.stop());
    await kit.settle();
    takeHistory();
    await kit.killThreadOf(actor);
    expect(takeHistory()).toEqual([]);
    await expect(actor.ask.count()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  threadedScenario('while it stops for a third actor is not built anew', async (sim) => {
    const { spawn, run, gate, takeHistory, failures, kit } = sim;
    const [third, slow] = [await spawn(undefined, 'third', { on: 't3' }), gate()];
    const actor = await spawn(undefined, 'actor', { on, postStop: () => slow });
    const stop = outcomeOf(run(third, ({ ctx }, ref) => ctx.stop(ref, { drain: true }), actor));
    await kit.settle();
    takeHistory();
    await kit.killThreadOf(actor);
    expect([stop.state, takeHistory(), failures]).toEqual(['resolved', [], []]);
  });

  threadedScenario("while its parent's restart waits for it lets the restart go on", async (sim) => {
    const { spawn, fail, gate, takeHistory, kit } = sim;
    const [parent, slow] = [await spawn(undefined, 'parent', { on: 't1' }), gate()];
    const child = await spawn(parent, 'child', { on, postStop: () => slow });
    await fail(parent);
    takeHistory();
    await kit.killThreadOf(child);
    expect(takeHistory()).toEqual(restartOf('parent').slice(1));
  });
});

describe('when a thread dies', () => {
  threadedScenario('only the topmost lost actors fail, and those below them end', async (sim) => {
    const { spawn, run, takeHistory, failures, kit } = sim;
    const top = await spawn(undefined, 'top', { on: 't1' });
    const middle = await spawn(top, 'middle', { on: 't2' });
    const leaf = await spawn(middle, 'leaf', { on: 't1' });
    await run(await spawn(undefined, 'watcher', { on: 't3' }), watch, leaf);
    takeHistory();
    await kit.killThreadOf(top);
    expect(failures).toMatchObject([{ actor: top, error: expect.any(ThreadLostError) }]);
    const history = takeHistory();
    expect(history.filter((line) => !line.startsWith('watcher'))).toEqual(['middle postStop', ...recreationOf('top')]);
    expect(history).toContain('watcher told of leaf (THREAD_LOST)');
  });

  for (const directive of ['restart', 'stop']) {
    threadedScenario(
      `a ${directive} waits for descendants on other threads`,
      async ({ spawn, run, gate, takeHistory, kit }) => {
        const [parent, slow] = [await spawn(undefined, 'parent', { on: 't1', strategy: always(directive) }), gate()];
        const actor = await spawn(parent, 'actor', { on: 't2' });
        await spawn(await spawn(actor, 'child', { on: 't3' }), 'grandchild', { on: 't4', postStop: () => slow });
        await run(parent, watch, actor);
        takeHistory();
        await kit.killThreadOf(actor);
        expect(takeHistory()).toEqual(['grandchild postStop']);
        await slow.open();
        const then = directive === 'stop' ? ['parent told of actor (THREAD_LOST)'] : recreationOf('actor');
        expect(takeHistory()).toEqual(['child postStop', ...then]);
      },
    );
  }

  for (const [names, deaths] of [
    [['a'], 1],
    [['a', 'b'], 3],
  ]) {
    threadedScenario(`during ${names.length} starts, death number ${deaths} is blamed on them`, async (sim) => {
      const { spawn, gate, failures, kit } = sim;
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
  threadedScenario('a thread that has yet to confirm that its orphans stopped is not idle', async ({ system, kit }) => {
    const { orphans, queue } = runtimeOf(await system.resolve('/user'));
    await kit.settle();
    const answer = new Promise((resolve) => orphans.answer({ args: ['/user/lost'], resolve }));
    expect(queue.idle).toBe(false);
    await answer;
    expect(queue.idle).toBe(true);
  });

  threadedScenario("an orphan's ask to its lost parent is rejected", async ({ spawn, takeHistory, kit }) => {
    const parent = await spawn(undefined, 'parent', { on: 't1' });
    const postStop = (instance) => instance.ctx.parent.ask.count().catch((error) => instance.say(error.code));
    await spawn(parent, 'child', { on: 't2', postStop });
    takeHistory();
    await kit.killThreadOf(parent);
    expect(takeHistory()).toEqual(['child postStop', 'child ACTOR_STOPPED', ...recreationOf('parent')]);
  });

  threadedScenario('allForOne restarts each sibling once, lost or not', async ({ spawn, takeHistory, kit }) => {
    const parent = await spawn(undefined, 'parent', { on: 't1', strategy: allForOne() });
    const lost = await spawn(parent, 'a', { on: 't2' });
    await spawn(parent, 'b', { on: 't2' });
    await spawn(parent, 'c', { on: 't3' });
    takeHistory();
    await kit.killThreadOf(lost);
    expect(takeHistory().sort()).toEqual([...recreationOf('a'), ...recreationOf('b'), ...restartOf('c')].sort());
  });

  threadedScenario('a handler elsewhere that works for it has its messageSignal aborted', async (sim) => {
    const { spawn, run, gate, kit } = sim;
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

  threadedScenario(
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

  threadedScenario(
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
