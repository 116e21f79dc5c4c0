import { ActorInitError, ActorStoppedError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { FailsToStart, Spawner, Traced } from '../fixtures/actors/lifecycle.js';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { rejectionOf, sharedSystem } from '../fixtures/system.js';
import { blockUntil, createTimeline, note, notes, until } from '../fixtures/timeline.js';

const shared = sharedSystem('corecast.actor.deployment./deployed { router = round-robin-pool, nr-of-instances = 3 }');

const repeat = (count, ask) => Promise.all(Array.from({ length: count }, (_, index) => ask(index)));
const routees = (paths) => paths.map((path) => path.split('/').at(-1));

describe.each(['main', 'default-dispatcher'])('a round-robin pool on %s', (dispatcher) => {
  const pool = (type, options) => shared.system.pool(type, { dispatcher, router: 'round-robin', size: 3, ...options });

  test('takes its routees, which are its children, in turn', async () => {
    const ref = pool(TestActor);
    const paths = await repeat(7, () => ref.ask.path());
    expect(routees(paths)).toEqual(['$1', '$2', '$3', '$1', '$2', '$3', '$1']);
    expect(paths[0]).toBe(`${ref.path}/$1`);
  });

  test('gives each routee its own copy of the arguments', async () => {
    const ref = pool(TestActor, { args: [['given']] });
    expect(await repeat(6, (index) => ref.ask.add(index))).toEqual([2, 2, 2, 3, 3, 3]);
  });

  test('goes round for a worker that gets its ref in each message', async () => {
    const [ref, sender] = [pool(TestActor), shared.system.spawn(TestActor, { dispatcher: 'left' })];
    expect(routees(await repeat(4, () => sender.ask.relay(ref, 'ask', 'path')))).toEqual(['$1', '$2', '$3', '$1']);
  });

  test('restarts only the routee that fails', async () => {
    const ref = pool(TestActor);
    await repeat(3, () => ref.ask.add('state'));
    await rejectionOf(ref.ask.fail(new Error('first routee')));
    expect(await repeat(3, () => ref.ask.items())).toEqual([['state'], ['state'], []]);
  });

  test('is ready once every routee has started', async () => {
    const timeline = createTimeline();
    await shared.system.ready(pool(Traced, { args: [timeline] }));
    expect(notes(timeline).filter((text) => text.endsWith('started'))).toHaveLength(3);
    await expect(shared.system.ready(pool(FailsToStart, { args: ['preStart'] }))).rejects.toThrow(ActorInitError);
  });

  test('stops with its routees, after their messages with drain', async () => {
    const timeline = createTimeline();
    const ref = pool(Traced, { args: [timeline] });
    const answers = repeat(9, (index) => ref.ask.echo(index));
    await shared.system.stop(ref, { drain: true });
    expect(await answers).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
    expect(notes(timeline).filter((text) => text.endsWith('stopped'))).toHaveLength(3);
    await expect(ref.ask.echo()).rejects.toThrow(ActorStoppedError);
  });

  test('is found by resolve, and still routes', async () => {
    const found = await shared.system.resolve(pool(TestActor).path);
    expect(new Set(await repeat(3, () => found.ask.path())).size).toBe(3);
  });
});

describe('a pool', () => {
  const options = { router: 'round-robin' };

  test("has one routee on each of its dispatcher's threads by default", async () => {
    const ref = shared.system.pool(TestActor, options);
    expect(new Set(await repeat(6, () => ref.ask.path())).size).toBe(2);
    expect(new Set(await repeat(6, () => ref.ask.thread())).size).toBe(2);
  });

  test('runs its routees at the same time', async () => {
    const [ref, timeline] = [shared.system.pool(TestActor, options), createTimeline()];
    const first = ref.ask.block(timeline, 'second routee ran');
    await until(timeline, 'blocking');
    ref.tell.note(timeline, 'second routee ran');
    expect(await first).toBe('blocked');
  });

  test('takes its size from a deployment', async () => {
    const ref = shared.system.pool(TestActor, { name: 'deployed', size: 1 });
    expect(new Set(await repeat(6, () => ref.ask.path())).size).toBe(3);
  });

  test("is reached without its spawner's thread", async () => {
    const [spawner, timeline] = [shared.system.spawn(Spawner, { dispatcher: 'left' }), createTimeline()];
    const ref = await spawner.ask.pool(options);
    await shared.system.ready(ref);
    spawner.tell.block(timeline);
    blockUntil(timeline, 'blocking');
    expect(await repeat(2, (index) => ref.ask.echo(index))).toEqual([0, 1]);
    note(timeline, 'unblock');
  });

  test.each([{ size: 0 }, { size: 1.5 }, { router: 'fastest' }])('refuses %o', (bad) => {
    expect(() => shared.system.pool(TestActor, bad)).toThrow(RangeError);
  });
});
