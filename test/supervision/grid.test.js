import { ActorSystem } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { overSeeds, singleThreaded } from '../fixtures/simulation.js';
import { createTimeline, notes } from '../fixtures/timeline.js';
import { Member } from './fixtures/hook-recorder.js';

const options = { config: { corecast: { loglevel: 'off' }, ...singleThreaded(['left', 'right']) } };

/** Of the children a, b and c, it is b that fails. */
const NAMES = ['a', 'b', 'c'];
const AFFECTED = { oneForOne: ['b'], allForOne: ['a', 'b', 'c'], restForOne: ['b', 'c'] };
const PLACES = { "the parent's thread": 'left', 'another thread': 'right' };

const GRID = Object.keys(AFFECTED).flatMap((strategy) =>
  ['resume', 'restart', 'stop', 'escalate'].flatMap((directive) =>
    Object.keys(PLACES).flatMap((place) =>
      ['throwAtOnce', 'throwAfterAwait'].map((method) => ({ strategy, directive, place, method })),
    ),
  ),
);

const restart = (method) => [`preRestart(boom, ${method})`, 'postStop', 'new', 'postRestart(boom)', 'preStart'];
const UNTOUCHED = { hooks: [], count: 2 };
const STOPPED = { hooks: ['postStop'], count: 'ACTOR_STOPPED' };

function fateOf(name, { strategy, directive, method }) {
  // The parent is restarted for it, and stops its children.
  if (directive === 'escalate') return STOPPED;
  if (directive === 'resume' || !AFFECTED[strategy].includes(name)) return UNTOUCHED;
  return directive === 'stop' ? STOPPED : { hooks: restart(name === 'b' ? method : undefined), count: 1 };
}

let families = 0;

async function check(system, row) {
  const { strategy, directive, place, method } = row;
  const timeline = createTimeline();
  const args = [timeline, 'oneForOne', 'restart'];
  const top = system.spawn(Member, { name: `top${++families}`, dispatcher: 'main', args });
  const parent = await top.ask.spawn('parent', 'left', strategy, directive);
  const children = await Promise.all(NAMES.map((name) => parent.ask.spawn(name, PLACES[place])));
  for (const child of children) await child.ask.count();
  const before = notes(timeline).length;

  const [failed, behind] = await Promise.allSettled([children[1].ask[method](), children[1].ask.countOf(top)]);
  expect(failed.reason.message).toBe('boom');
  expect(behind.status).toBe(fateOf('b', row) === STOPPED ? 'rejected' : 'fulfilled');
  const counts = await Promise.all(children.map((child) => parent.ask.countOf(child)));
  expect(counts).toEqual(NAMES.map((name) => fateOf(name, row).count));
  await Promise.all(children.map((child, index) => counts[index] === STOPPED.count && system.stop(child)));

  const story = notes(timeline).slice(before);
  const hooksOf = (name) =>
    story.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  expect(story[0]).toBe('parent decide(boom, b)');
  for (const name of NAMES) expect(hooksOf(name), name).toEqual(fateOf(name, row).hooks);
  if (directive === 'escalate') {
    const [preRestart, ...afterChildren] = restart(undefined).map((hook) => `parent ${hook}`);
    expect(story.slice(1, 3)).toEqual([`top${families} decide(boom, parent)`, preRestart]);
    expect(story.slice(3 + NAMES.length)).toEqual(afterChildren);
  } else {
    expect([...hooksOf(`top${families}`), ...hooksOf('parent')]).toEqual(['decide(boom, b)']);
  }
  await system.stop(top);
}

const TITLE = '$strategy, $directive, $method on $place';

describe('in the simulator', () => {
  test.each(GRID)(TITLE, (row) =>
    overSeeds(async (seed) => {
      const kit = await TestKit.start({ ...options, seed });
      await check(kit.system, row).finally(() => kit[Symbol.asyncDispose]());
    }),
  );
});

describe('on real threads', () => {
  let system;
  beforeAll(async () => {
    system = await ActorSystem.start(options);
  });
  afterAll(() => system.terminate());

  test.each(GRID)(TITLE, (row) => check(system, row));
});
