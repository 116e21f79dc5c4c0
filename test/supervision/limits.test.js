import { allForOne, oneForOne, restForOne } from 'corecast';
import { describe, expect, test } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { scenario } from './fixtures/simulated-tree.js';

const isRunning = (ref) =>
  ref.ask.count().then(
    () => true,
    () => false,
  );

async function spawnParentAndChildren({ spawn }, strategy, names = ['child']) {
  const parent = await spawn(undefined, 'parent', { strategy });
  const children = [];
  for (const name of names) children.push(await spawn(parent, name));
  return children;
}

describe('maxRestarts', () => {
  for (const maxRestarts of [0, 3]) {
    scenario(`of ${maxRestarts} stops the child at one failure more, however slowly they come`, async (sim) => {
      const [child] = await spawnParentAndChildren(sim, oneForOne({ maxRestarts }));
      for (let failures = 0; failures <= maxRestarts; failures++) {
        expect(await isRunning(child)).toBe(true);
        await sim.kit.advance(86_400_000);
        await sim.fail(child);
      }
      expect(await isRunning(child)).toBe(false);
      expect(sim.logs).toContain(`warn /user/parent/child is stopped: it has used its ${maxRestarts} restarts`);
    });
  }

  scenario('counts over a sliding window', async (sim) => {
    const [child] = await spawnParentAndChildren(sim, oneForOne({ maxRestarts: 2, within: 1000 }));
    const outcomes = [];
    for (const pauseMs of [0, 600, 600, 600, 300]) {
      await sim.kit.advance(pauseMs);
      await sim.fail(child);
      outcomes.push(await isRunning(child));
    }
    expect(outcomes).toEqual([true, true, true, true, false]);
  });

  scenario('does not count a resume', async (sim) => {
    const [child] = await spawnParentAndChildren(sim, oneForOne({ maxRestarts: 1, decide: (error) => error.message }));
    for (const directive of ['resume', 'resume', 'restart', 'resume']) await sim.fail(child, directive);
    expect(await isRunning(child)).toBe(true);
  });

  scenario('bounds a start that keeps failing', async ({ spawn, takeHistory }) => {
    const strategy = oneForOne({ maxRestarts: 2, decide: () => 'restart' });
    await spawn(await spawn(undefined, 'parent', { strategy }), 'child', { preStart: () => raise('no') });
    expect(takeHistory().filter((line) => line === 'child new')).toHaveLength(3);
  });

  for (const [strategy, outcomes] of [
    [oneForOne, [true, false, true]],
    [allForOne, [false, false, false]],
    [restForOne, [true, false, false]],
  ]) {
    scenario(`once used up stops whom ${strategy.name} acts on`, async (sim) => {
      const children = await spawnParentAndChildren(sim, strategy({ maxRestarts: 1 }), ['a', 'b', 'c']);
      await sim.fail(children[1]);
      await sim.fail(children[1]);
      expect(await Promise.all(children.map(isRunning))).toEqual(outcomes);
    });
  }
});

scenario(
  'restForOne takes a name that is spawned again for the youngest',
  async ({ spawn, run, fail, takeHistory }) => {
    const parent = await spawn(undefined, 'parent', { strategy: restForOne() });
    const [a, b] = [await spawn(parent, 'a'), await spawn(parent, 'b')];
    await run(parent, ({ ctx }, ref) => ctx.stop(ref), a);
    await spawn(parent, 'a');
    await fail(b);
    expect(takeHistory()).toContain('a postRestart');
  },
);

describe('backoff', () => {
  /** Fails the child, and measures the virtual time until it answers again. */
  async function downtimeMs({ fail, kit }, child, stepMs = 10) {
    await fail(child);
    const answer = outcomeOf(child.ask.count());
    let elapsedMs = 0;
    for (; answer.state === 'pending'; elapsedMs += stepMs) await kit.advance(stepMs);
    expect(answer.value).toBe(1);
    return elapsedMs;
  }

  scenario('doubles from min to max, and starts over after a quiet period of max', async (sim) => {
    const [child] = await spawnParentAndChildren(sim, oneForOne({ backoff: { min: 10, max: 50, jitter: 0 } }));
    const waits = [];
    for (const quietMs of [0, 0, 0, 0, 49, 50, 0]) {
      await sim.kit.advance(quietMs);
      waits.push(await downtimeMs(sim, child));
    }
    expect(waits).toEqual([10, 20, 40, 50, 50, 10, 20]);
  });

  scenario('is lengthened by jitter, but never past max', async (sim) => {
    const [child] = await spawnParentAndChildren(sim, oneForOne({ backoff: { min: 10, max: 40, jitter: 1 } }));
    for (const [least, most] of [
      [11, 20],
      [21, 40],
      [21, 40],
    ]) {
      expect(await downtimeMs(sim, child, 1)).toSatisfy((ms) => ms >= least && ms <= most);
    }
  });

  scenario('retires the old instance at once, and keeps the mailbox for the new one', async (sim) => {
    const [child] = await spawnParentAndChildren(sim, oneForOne({ backoff: { min: 100, max: 100 } }));
    sim.takeHistory();
    await sim.fail(child);
    for (const word of ['first', 'second']) child.tell.say(word);
    await sim.kit.advance(99);
    expect(sim.takeHistory()).toEqual(['child preRestart', 'child postStop']);
    await sim.kit.advance(1);
    expect(sim.takeHistory()).toEqual([
      'child new',
      'child postRestart',
      'child preStart',
      'child first',
      'child second',
    ]);
  });

  scenario('is counted for each child', async (sim) => {
    const [a, b] = await spawnParentAndChildren(sim, oneForOne({ backoff: { min: 10, max: 1000, jitter: 0 } }), [
      'a',
      'b',
    ]);
    const waits = [];
    for (const child of [a, a, b]) waits.push(await downtimeMs(sim, child));
    expect(waits).toEqual([10, 20, 10]);
  });

  scenario('does not hold up a stop', async (sim) => {
    const [child] = await spawnParentAndChildren(sim, oneForOne({ backoff: { min: 100, max: 100 } }));
    await sim.fail(child);
    const queued = outcomeOf(child.ask.count());
    sim.takeHistory();
    await sim.system.stop(child);
    await sim.kit.advance(1000);
    expect([queued.code, sim.takeHistory()]).toEqual(['ACTOR_STOPPED', []]);
  });
});

test.each([
  { maxRestarts: -1 },
  { maxRestarts: 1.5 },
  { within: -1 },
  { decide: 'restart' },
  { maxRetries: 3 },
  { backoff: { min: 0, max: 10 } },
  { backoff: { min: 20, max: 10 } },
  { backoff: { min: 1, max: 10, jitter: 2 } },
])('a strategy refuses %j', (options) => {
  expect(() => oneForOne(options)).toThrow(new RegExp(`${Object.keys(options)[0]}|jitter`));
});
