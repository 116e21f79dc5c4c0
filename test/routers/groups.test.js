import { serviceKey } from 'corecast';
import { describe, expect } from 'vitest';
import { nameOf, outcomeOf, range } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';

const KEY = serviceKey('processors');
const NAMES = ['a', 'b', 'c'];
const BY_PATHS = 'akka.actor.deployment./by-paths.routees.paths = ["/user/a", "/user/b", "/user/c"]';

async function members({ system, spawn, places }) {
  const refs = [];
  for (const name of NAMES) refs.push(await spawn({ name, dispatcher: places.routees }));
  for (const ref of refs) await system.receptionist.register(KEY, ref);
  return refs;
}

const names = (group, count) => Promise.all(range(count).map((hashKey) => group.with({ hashKey }).ask.name()));

describe.each([
  ['refs', (system, refs, options) => system.group(refs, options)],
  ['key', (system, _, options) => system.group(KEY, options)],
  ['configured paths', (system, _, options) => system.group([], { name: 'by-paths', ...options })],
])('a group by %s', (_, make) => {
  const grouped = (title, options, body) => {
    const runBody = async (sim) => {
      const refs = await members(sim);
      await body(sim, make(sim.system, refs, options), refs);
    };
    scenario(title, runBody, BY_PATHS);
  };

  grouped('goes round by default, from any thread', {}, async ({ spawnSecond, run }, group) => {
    expect(await names(group, 6)).toEqual([...NAMES, ...NAMES]);
    expect(await run(await spawnSecond(), (_, ref) => names(ref, 3), group)).toEqual(NAMES);
  });

  grouped('broadcasts', { router: 'broadcast' }, async ({ kit, done }, group) => {
    group.tell.workWithName('all');
    await kit.settle();
    expect(done.sort()).toEqual(['all by a', 'all by b', 'all by c']);
  });

  grouped('hashes alike on all threads', { router: 'consistent-hashing' }, async ({ spawnSecond, run }, group) => {
    const here = await names(group, 40);
    expect(await run(await spawnSecond(), (_, ref) => names(ref, 40), group)).toEqual(here);
    expect(new Set(here)).toEqual(new Set(NAMES));
  });

  grouped('sends its first message as it was at the send', {}, async (_, group) => {
    const value = ['then'];
    const answer = group.ask.work(value);
    value[0] = 'later';
    expect(await answer).toEqual(['then']);
  });

  grouped('passes on what it was sent before a stop with drain', {}, async ({ kit, system, done }, group) => {
    for (const item of range(6)) group.tell.work(item);
    await system.stop(group, { drain: true });
    await kit.settle();
    expect(done.sort()).toEqual(range(6));
  });

  grouped('outlives a pinned thread that has sent to it', {}, async ({ kit, system, spawn, run }, group) => {
    const sender = await spawn({ dispatcher: 'pinned' });
    await run(sender, (_, ref) => ref.ask.name(), group);
    await system.stop(sender);
    await kit.settle();
    expect(await group.ask.name()).toBe('a');
  });

  grouped('takes no message on any thread once stopped, and its members live on', {}, async (sim, group, refs) => {
    const { system, spawnSecond, run, done, dead } = sim;
    const sender = await spawnSecond();
    await system.stop(group);
    group.tell.work('here');
    for (const _ of range(2)) await run(sender, (_, ref) => ref.tell.work('there'), group);
    expect([done, dead]).toEqual([[], ['here stopped', 'there stopped', 'there stopped']]);
    expect(await refs[0].ask.name()).toBe('a');
  });
});

describe('a group', () => {
  scenario('ends with its parent', async (sim) => {
    const { system, spawn, run } = sim;
    const parent = await spawn();
    const group = await run(parent, ({ ctx }, refs) => ctx.group(refs), await members(sim));
    await system.stop(parent);
    await expect(group.ask.name()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  threadedScenario("ends with its parent's thread", async (sim) => {
    const { kit, spawn, run } = sim;
    const parent = await spawn();
    const group = await run(parent, ({ ctx }, refs) => ctx.group(refs), await members(sim));
    await kit.killThreadOf(parent);
    await expect(group.ask.name()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  scenario('by key follows the receptionist, and a key keeps its member while others leave', async (sim) => {
    const { kit, system } = sim;
    const group = system.group(KEY, { router: 'consistent-hashing' });
    await expect(names(group, 1)).rejects.toMatchObject({ code: 'NO_ROUTEE' });
    const refs = await members(sim);
    const before = await names(group, 40);
    await system.stop(refs[1]);
    await kit.settle();
    const after = await names(group, 40);
    expect(after).not.toContain('b');
    expect(after.map((name, index) => (before[index] === 'b' ? 'b' : name))).toEqual(before);
  });

  scenario(
    'by paths does without a member that has stopped, and finds its successor',
    async (sim) => {
      const { kit, system, spawn } = sim;
      const [refs, group] = [await members(sim), system.group([], { name: 'by-paths' })];
      await names(group, 1);
      await system.stop(refs[1]);
      await kit.settle();
      expect(new Set(await names(group, 4))).toEqual(new Set(['a', 'c']));
      await kit.settle();
      await spawn({ name: 'b' });
      await names(group, 1);
      await kit.settle();
      expect(new Set(await names(group, 3))).toEqual(new Set(NAMES));
    },
    BY_PATHS,
  );

  threadedScenario(
    "takes Akka's -group spelling over the code's router",
    async (sim) => {
      await members(sim);
      sim.system.group([], { name: 'by-paths', router: 'random' }).tell.work('all');
      await sim.kit.settle();
      expect(sim.done).toEqual(['all', 'all', 'all']);
    },
    `${BY_PATHS}\nakka.actor.deployment./by-paths.router = broadcast-group`,
  );

  scenario('takes back an ask that waits for its members', async (sim) => {
    const { kit, system, done, dead } = sim;
    await members(sim);
    const controller = new AbortController();
    outcomeOf(system.group(KEY).with({ signal: controller.signal }).ask.work('late'));
    controller.abort();
    await kit.settle();
    expect([done, dead]).toEqual([[], ['late asker-gave-up']]);
  });

  scenario('refuses balancing, and what is no ref or key', async ({ system }) => {
    expect(() => system.group([], { router: 'balancing' })).toThrow(RangeError);
    for (const bad of ['processors', [{}]]) expect(() => system.group(bad)).toThrow(TypeError);
  });
});

describe('the receptionist', () => {
  scenario('maps each key to a set of refs, on every thread', async (sim) => {
    const { system, spawnSecond, run } = sim;
    const [refs, { receptionist }] = [await members(sim), system];
    await receptionist.register(KEY, refs[0]);
    await receptionist.register(serviceKey('others'), refs[1]);
    await receptionist.deregister(KEY, refs[1]);
    const found = await run(await spawnSecond(), ({ ctx }) => ctx.receptionist.find(serviceKey('processors')));
    expect(found.map(nameOf)).toEqual(['a', 'c']);
    expect(await found[1].ask.name()).toBe('c');
    expect(await receptionist.find(serviceKey('others'))).toEqual([refs[1]]);
  });

  scenario('tells a subscriber of each change, until that restarts', async (sim) => {
    const { kit, system, spawnSecond, run } = sim;
    const [subscriber, heard] = [await spawnSecond(), []];
    const listener = (refs) => heard.push(refs.map(nameOf).join(''));
    await run(subscriber, ({ ctx }) => void ctx.receptionist.subscribe(KEY, listener));
    const refs = await members(sim);
    await system.receptionist.deregister(KEY, refs[0]);
    await system.stop(refs[2]);
    await kit.restart(subscriber);
    await system.stop(refs[1]);
    await kit.settle();
    expect(heard).toEqual(['', 'a', 'ab', 'abc', 'bc', 'b']);
  });

  scenario('misses no change and repeats none for one who subscribes among changes', async (sim) => {
    const { kit, system, spawn, spawnSecond, run } = sim;
    const [subscriber, sizes, refs] = [await spawnSecond(), [], []];
    for (const _ of range(8)) refs.push(await spawn());
    void run(subscriber, ({ ctx }) => void ctx.receptionist.subscribe(KEY, ({ length }) => sizes.push(length)));
    for (const ref of refs) await system.receptionist.register(KEY, ref);
    await kit.settle();
    expect(sizes).toEqual(range(9 - sizes[0], sizes[0]));
  });

  threadedScenario('keeps an actor that restarts, and forgets one that is lost with its parent', async (sim) => {
    const { kit, system, spawn, run, Processor } = sim;
    const parent = await spawn();
    const child = await run(parent, ({ ctx }) => ctx.spawn(Processor, { dispatcher: 'right' }));
    for (const ref of [parent, child]) await system.receptionist.register(KEY, ref);
    await kit.killThreadOf(parent);
    await system.receptionist.register(KEY, child);
    await kit.settle();
    expect(await system.receptionist.find(KEY)).toEqual([parent]);
  });
});

scenario('events reach subscribers on every thread, in order', async ({ system, spawn, spawnSecond, run }) => {
  const [first, second, heard] = [await spawn(), await spawnSecond(), [[], [], []]];
  const subscribe = (events, list) => void events.subscribe('news', (value) => list.push(value));
  subscribe(system.events, heard[0]);
  await run(first, ({ ctx }) => subscribe(ctx.events, heard[1]));
  await run(second, ({ ctx }) => subscribe(ctx.events, heard[2]));
  await run(first, ({ ctx }) => void range(5).map((value) => ctx.events.publish('news', value)));
  expect(heard).toEqual([range(5), range(5), range(5)]);
});
