import { ActorSystem } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ISOLATION } from '../fixtures/isolation.js';
import { overSeeds, singleThreaded } from '../fixtures/simulation.js';
import { threadsOnly } from '../fixtures/system.js';
import { createTimeline, notes } from '../fixtures/timeline.js';
import { HookRecorder } from './fixtures/hook-recorder.js';

const options = { config: { corecast: { loglevel: 'off', ...ISOLATION }, ...singleThreaded(['left', 'right']) } };

/** The parent has the children a, b and c. The child b fails. */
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

function expectedFor(name, { strategy, directive, method }) {
  // The parent is restarted for the escalated failure, and stops its children.
  if (directive === 'escalate') return STOPPED;
  if (directive === 'resume' || !AFFECTED[strategy].includes(name)) return UNTOUCHED;
  return directive === 'stop' ? STOPPED : { hooks: restart(name === 'b' ? method : undefined), count: 1 };
}

let parentCount = 0;

async function check(system, row) {
  const { strategy, directive, place, method } = row;
  const timeline = createTimeline();
  const args = [timeline, 'oneForOne', 'restart'];
  const top = system.spawn(HookRecorder, { name: `top${++parentCount}`, dispatcher: 'main', args });
  const parent = await top.ask.spawn('parent', 'left', strategy, directive);
  const children = await Promise.all(NAMES.map((name) => parent.ask.spawn(name, PLACES[place])));
  for (const child of children) await child.ask.count();
  const before = notes(timeline).length;

  const [failed, behind] = await Promise.allSettled([children[1].ask[method](), children[1].ask.countOf(top)]);
  expect(failed.reason.message).toBe('boom');
  expect(behind.status).toBe(expectedFor('b', row) === STOPPED ? 'rejected' : 'fulfilled');
  const counts = await Promise.all(children.map((child) => parent.ask.countOf(child)));
  expect(counts).toEqual(NAMES.map((name) => expectedFor(name, row).count));
  await Promise.all(children.map((child, index) => counts[index] === STOPPED.count && system.stop(child)));

  const history = notes(timeline).slice(before);
  const hooksOf = (name) =>
    history.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  expect(history[0]).toBe('parent decide(boom, b)');
  for (const name of NAMES) expect(hooksOf(name), name).toEqual(expectedFor(name, row).hooks);
  if (directive === 'escalate') {
    const [preRestart, ...afterChildren] = restart(undefined).map((hook) => `parent ${hook}`);
    expect(history.slice(1, 3)).toEqual([`top${parentCount} decide(boom, parent)`, preRestart]);
    expect(history.slice(3 + NAMES.length)).toEqual(afterChildren);
  } else {
    expect([...hooksOf(`top${parentCount}`), ...hooksOf('parent')]).toEqual(['decide(boom, b)']);
  }
  await system.stop(top);
}

const TITLE = '$strategy, $directive, $method on $place';

threadsOnly.describe('in the simulator', () => {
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
