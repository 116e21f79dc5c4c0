/** Actors in child processes among themselves, and with those on threads. */
import { describe, expect, test } from 'vitest';
import { Routee } from '../fixtures/actors/routee.js';
import { range } from '../fixtures/helpers.js';
import { inbox, listen, ownSystem, rejectionOf, sharedSystem } from '../fixtures/system.js';
import { blockUntil, createTimeline, notes } from '../fixtures/timeline.js';
import { Agent } from './fixtures/agent.js';
import { PROCESSES } from './fixtures/dispatchers.js';
import { createGate } from './fixtures/gate.js';

const shared = sharedSystem(`
  ${PROCESSES}
  corecast.actor.stream-window = 4
  two { mailbox-type = bounded, mailbox-capacity = 2, mailbox-push-timeout-time = 1h }
`);
const spawn = (dispatcher, options) => shared.system.spawn(Agent, { dispatcher, ...options });

describe.each([
  ['a process', 'another', 'near', 'far'],
  ['a process', 'a worker', 'near', 'left'],
  ['a worker', 'a process', 'left', 'near'],
])('from %s to %s', (_, __, from, to) => {
  test('small and large tells keep their order', async () => {
    expect(await spawn(from).ask.tellMany(spawn(to), 1000)).toEqual(range(1000));
  });

  test('a stream runs no further ahead than its window, and ends when its reader leaves', async () => {
    const produced = inbox(shared.system);
    expect(await spawn(from).ask.take(spawn(to), produced.ref, 100)).toEqual(range(100));
    expect(await produced.find()).toBeLessThanOrEqual(105);
  });

  test('a full mailbox refuses an ask, and holds a push', async () => {
    const [sender, recipient, gate] = [spawn(from), spawn(to, { mailbox: 'two' }), createGate(shared.system)];
    recipient.tell.pass(gate.ref);
    await gate.arrivals.first(1);
    const refusals = listen(shared.system, 'deadLetter', (letter) => letter.recipient.id === recipient.id);
    for (const [item, verb] of ['ask', 'ask', 'ask', 'push'].entries())
      await sender.ask.start(recipient, {}, verb, 'add', item);
    await refusals.first(1);
    gate.open();
    expect(await sender.ask.outcomes()).toEqual([1, 2, 'MAILBOX_FULL', 'done']);
    expect(await recipient.ask.items()).toEqual([0, 1, 3]);
  });

  test('a cancel reaches the handler', async () => {
    const [sender, seen] = [spawn(from), inbox(shared.system)];
    await sender.ask.start(spawn(to), {}, 'ask', 'awaitCancel', seen.ref);
    await seen.first(1);
    await sender.ask.abortStarted();
    expect(await seen.first(2)).toEqual(['began', 'cancelled']);
  });

  test('a watcher hears of a stop', async () => {
    const [watcher, watched] = [spawn(from), spawn(to)];
    await watcher.ask.viaContext('watch', watched);
    await shared.system.stop(watched);
    await expect.poll(() => watcher.ask.items(), { timeout: 30_000 }).toEqual([`${watched.path} stopped`]);
  });

  test('the first messages, and a pool that is made meanwhile, need no turn of the main thread', async () => {
    const { system } = await ownSystem(PROCESSES);
    const [sender, recipient] = [from, to].map((dispatcher) => system.spawn(Agent, { dispatcher }));
    const timeline = createTimeline();
    const noter = system.spawn(Routee, { dispatcher: 'right', args: [timeline] });
    await Promise.all([sender, recipient, noter].map((ref) => system.ready(ref)));
    sender.tell.exercise(recipient, to, noter);
    blockUntil(timeline, 'done');
    expect(notes(timeline)).toEqual(['500 told', '500 asked', 'done']);
  });
});

describe.each([
  ['the main thread', 'main'],
  ['a worker', 'left'],
  ['a pinned thread', 'pinned'],
  ['another process', 'far'],
  ['a pinned process', 'alone'],
])('a parent in a process, with its child on %s,', (_, dispatcher) => {
  test('restarts the child when it fails, and stops it with itself', async () => {
    const parent = spawn('near');
    const child = await parent.ask.create('spawn', { dispatcher, name: 'child', args: [['given']] });
    expect(await child.ask.place()).not.toBe(await parent.ask.place());
    child.tell.add('lost');
    await rejectionOf(child.ask.fail(new Error('restart')));
    expect(await child.ask.items()).toEqual(['given']);
    expect((await shared.system.resolve(`${parent.path}/child`)).id).toBe(child.id);
    await shared.system.stop(parent);
    await expect(child.ask.echo()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  });

  test('loses the child when its own process dies, and can then use the name again', async () => {
    const parent = spawn('alone');
    const child = await parent.ask.create('spawn', { dispatcher, name: 'child' });
    await child.ask.echo();
    await expect(parent.ask.exit()).rejects.toMatchObject({ code: 'THREAD_LOST' });
    const next = await parent.ask.create('spawn', { dispatcher, name: 'child' });
    await expect(child.ask.echo()).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
    expect(await next.ask.echo('new')).toBe('new');
    await shared.system.stop(parent);
  });
});

test.each(['pinned', 'alone'])(
  'a parent in a process has a child on %s built anew after a crash',
  async (dispatcher) => {
    const child = await spawn('near').ask.create('spawn', { dispatcher });
    const place = await child.ask.place();
    await expect(child.ask.exit()).rejects.toMatchObject({ code: 'THREAD_LOST' });
    expect(await child.ask.place()).not.toBe(place);
  },
);
