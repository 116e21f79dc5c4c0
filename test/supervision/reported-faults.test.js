/** Faults that users of other actor and worker libraries report. */
import { allForOne, oneForOne, restForOne } from 'corecast';
import { expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { restartOf, scenario } from './fixtures/simulated-tree.js';

scenario(
  'a throw after an await is supervised before the next message runs',
  async ({ spawn, run, gate, takeHistory, kit }) => {
    const [actor, pause] = [await spawn(undefined, 'actor'), gate()];
    const answer = outcomeOf(run(actor, () => pause.then(() => raise('late'))));
    actor.tell.say('next');
    await kit.settle();
    takeHistory();
    await pause.open();
    expect([answer.error.message, takeHistory()]).toEqual(['late', [...restartOf('actor'), 'actor next']]);
  },
);

for (const [verb, hooks] of [
  ['stop', ['actor postStop']],
  ['restart', [...restartOf('actor'), 'actor next']],
]) {
  for (const [ending, end, expected] of [
    ['answers', () => 'done', { value: 'done' }],
    ['throws', () => raise('late'), { error: { message: 'late' } }],
  ]) {
    scenario(`a ${verb} in mid-await waits for a handler that ${ending}, and happens once`, async (sim) => {
      const { system, spawn, run, gate, takeHistory, kit } = sim;
      const [actor, pause] = [await spawn(undefined, 'actor'), gate()];
      const answer = outcomeOf(run(actor, (instance) => pause.then(() => instance.say('wakes')).then(end)));
      actor.tell.say('next');
      await kit.settle();
      takeHistory();
      void (verb === 'stop' ? system.stop(actor) : kit.restart(actor));
      await kit.advance(1000);
      expect(takeHistory()).toEqual([]);
      await pause.open();
      expect(answer).toMatchObject(expected);
      expect(takeHistory()).toEqual(['actor wakes', ...hooks]);
    });
  }
}

scenario('a parent that retries an ask to its failing child reaches a new instance each time', async (sim) => {
  const { spawn, run, takeHistory } = sim;
  const parent = await spawn(undefined, 'parent');
  await spawn(parent, 'child');
  let attempts = 0;
  const attempt = (instance) => (instance.count() === 1 && ++attempts === 4 ? 'done' : raise('not yet'));
  const retry = (instance) => run(instance.ctx.children[0], attempt).catch(() => retry(instance));
  expect(await run(parent, retry)).toBe('done');
  expect(takeHistory().filter((line) => line === 'child postRestart')).toHaveLength(3);
});

scenario('a parent that retries past the limit is told that the child has stopped', async ({ spawn, run }) => {
  const parent = await spawn(undefined, 'parent', { strategy: oneForOne({ maxRestarts: 2 }) });
  await spawn(parent, 'child');
  const codes = await run(parent, async ({ ctx: { children } }) => {
    const seen = [];
    while (seen.length < 4) await children[0].ask.fail('boom').catch((error) => seen.push(error.code ?? error.message));
    return seen;
  });
  expect(codes).toEqual(['boom', 'boom', 'boom', 'ACTOR_STOPPED']);
});

scenario('a child that asks its stopping parent is rejected, and both stop', async ({ system, spawn, takeHistory }) => {
  const parent = await spawn(undefined, 'parent');
  await spawn(parent, 'child', {
    postStop: (instance) => instance.ctx.parent.ask.count().catch((error) => instance.say(error.code)),
  });
  takeHistory();
  await system.stop(parent);
  expect(takeHistory()).toEqual(['child postStop', 'child ACTOR_STOPPED', 'parent postStop']);
});

scenario('a child that asks the parent who awaits its stop holds it up until stop-timeout', async (sim) => {
  const { spawn, run, logs, kit } = sim;
  const parent = await spawn(undefined, 'parent');
  await spawn(parent, 'child', { postStop: ({ ctx }) => ctx.parent.ask.count() });
  const stop = outcomeOf(run(parent, ({ ctx }) => ctx.stop(ctx.children[0])));
  await kit.advance(5000);
  expect([stop.state, logs]).toEqual(['resolved', [expect.stringContaining('child was dropped: postStop()')]]);
});

scenario(
  "a throwing constructor frees its name by the time the parent's ready rejects",
  async ({ spawn, run, spawnFrom }) => {
    const count = run(await spawn(undefined, 'parent'), async ({ ctx }) => {
      await expect(ctx.ready(spawnFrom(ctx, 'child', { construct: () => raise('no') }))).rejects.toThrow('no');
      return spawnFrom(ctx, 'child').ask.count();
    });
    expect(await count).toBe(1);
  },
);

for (const strategy of [oneForOne, allForOne, restForOne]) {
  scenario(`five siblings that each fail once under a ${strategy.name} limit of three all live`, async (sim) => {
    const parent = await sim.spawn(undefined, 'parent', { strategy: strategy({ maxRestarts: 3, within: 60_000 }) });
    const children = [];
    for (const name of 'abcde') children.push(await sim.spawn(parent, name));
    for (const child of children) await sim.fail(child);
    expect(await Promise.all(children.map((child) => child.ask.count()))).toEqual([1, 1, 1, 1, 1]);
  });
}
