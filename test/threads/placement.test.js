import { setTimeout as sleep } from 'node:timers/promises';
import { Actor } from 'corecast';
import { describe, expect, test } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { range, times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem } from '../fixtures/system.js';
import { createTimeline, note, until } from '../fixtures/timeline.js';

class Worker extends Actor {
  work() {}
}

class Idler extends Actor {}

/** Passes a token round a ring. */
class Relay extends Actor {
  link(next) {
    this.next = next;
  }

  pass(left) {
    if (left > 0) this.next.tell.pass(left - 1);
  }

  async passLater(left) {
    await null;
    if (left > 0) this.next.tell.passLater(left - 1);
  }

  answer() {
    return 1;
  }
}

class Reporter extends Actor {
  preStart() {
    this.ctx.parent.tell.report();
    this.ctx.stop();
  }
}

class Parent extends Actor {
  spawnWorkers(count) {
    return times(count, () => this.ctx.spawn(Worker));
  }

  spawnReporters(count) {
    return times(count, () => this.ctx.spawn(Reporter));
  }

  report() {}

  spawnRelays(count) {
    const relays = times(count, () => this.ctx.spawn(Relay));
    for (const [index, relay] of relays.entries()) relay.tell.link(relays[(index + 1) % count]);
    return relays;
  }

  /** Spawns while another actor waits for this thread. */
  spawnRelaysAfterTelling(neighbour, count) {
    neighbour.tell.work();
    return this.spawnRelays(count);
  }
}

const slotOf = (ref) => ref.address.slot;

/** How many of the actors each thread has, the most first. */
function shares(refs) {
  const slots = refs.map(slotOf);
  return [...new Set(slots)].map((slot) => slots.filter((each) => each === slot).length).sort((a, b) => b - a);
}

describe.each([2, 4])('on %i threads, eight actors of one class spread evenly', (cores) => {
  const even = Array(cores).fill(8 / cores);
  const start = () => ownKit(`corecast.cores = ${cores}`);

  test('beside idle entities of that class', async () => {
    const { system } = await start();
    await Promise.all(range(501).map((id) => system.entity(Worker, `e${id}`).ask.work()));
    expect(shares(times(8, () => system.spawn(Worker)))).toEqual(even);
  });

  test('beside idle actors of that class that are all on one thread', async () => {
    const { system, kit } = await start();
    const first = system.spawn(Worker);
    times(500, () => system.spawn(Worker, { near: first }));
    await kit.advance(1000);
    expect(shares(times(8, () => system.spawn(Worker)))).toEqual(even);
  });

  test.each([1, 2, 3, 7])('with %i idle actors of another class spawned after each', async (idle) => {
    const { system } = await start();
    const workers = times(8, () => [system.spawn(Worker), ...times(idle, () => system.spawn(Idler))][0]);
    expect(shares(workers)).toEqual(even);
  });

  test('when they are spawned far apart in time', async () => {
    const { system, kit } = await start();
    const workers = [];
    for (const _ of range(8)) {
      workers.push(system.spawn(Worker));
      await kit.advance(5000);
    }
    expect(shares(workers)).toEqual(even);
  });

  test('with a short-lived one of that class after each', async () => {
    const { system } = await start();
    const workers = [];
    for (const _ of range(8)) {
      workers.push(system.spawn(Worker));
      await system.stop(system.spawn(Worker));
    }
    expect(shares(workers)).toEqual(even);
  });

  test('and so do eight actors of eight classes', async () => {
    const { system } = await start();
    expect(shares(times(8, () => system.spawn(class extends Actor {})))).toEqual(even);
  });
});

test.each([0, 5000])('every second actor of one class is spread too, with %i ms between the pairs', async (ms) => {
  const { system, kit } = await ownKit('corecast.cores = 2');
  const workers = [];
  for (const _ of range(8)) {
    workers.push(times(2, () => system.spawn(Worker))[0]);
    await kit.advance(ms);
  }
  expect(shares(workers)).toEqual([4, 4]);
});

test('actors that live one at a time start one thread', async () => {
  const { system } = await ownKit();
  for (const _ of range(5)) await system.stop(system.spawn(Worker, { dispatcher: 'default-blocking-io-dispatcher' }));
  expect((await system.stats()).threads).toHaveLength(2);
});

describe('children', () => {
  /** Has a first generation of relays get to work, and returns their parent. */
  async function afterFirstGeneration(work) {
    const { system, kit } = await ownKit('corecast.cores = 2');
    const parent = system.spawn(Parent);
    const relays = await parent.ask.spawnRelays(8);
    expect(shares(relays)).toEqual([4, 4]);
    await kit.settle();
    await work(relays);
    await kit.settle();
    return { system, kit, parent };
  }
  const passTokens = ([first]) => first.tell.pass(10_000);

  test('that only pass messages stay with their parent', async () => {
    const { parent } = await afterFirstGeneration(passTokens);
    expect((await parent.ask.spawnRelays(8)).map(slotOf)).toEqual(Array(8).fill(slotOf(parent)));
  });

  test('that only pass messages take the threads in long runs when there are very many', async () => {
    const { parent } = await afterFirstGeneration(passTokens);
    const relays = await parent.ask.spawnRelays(1024);
    const crossings = relays.filter((relay, index) => index > 0 && slotOf(relay) !== slotOf(relays[index - 1]));
    expect(crossings.length).toBeLessThan(8);
    expect(shares(relays)[1]).toBeGreaterThanOrEqual(384);
  });

  test("that only pass messages spread when actors wait for their parent's thread while another idles", async () => {
    const { system, kit, parent } = await afterFirstGeneration(passTokens);
    const neighbour = system.spawn(Worker, { near: parent });
    await kit.settle();
    expect(shares(await parent.ask.spawnRelaysAfterTelling(neighbour, 8))).toEqual([4, 4]);
  });

  test.each([
    ['answer', (relays) => Promise.all(times(10_000, (index) => relays[index % 8].ask.answer()))],
    ['await, and so may compute unseen', ([first]) => first.tell.passLater(10_000)],
  ])('that %s spread', async (_, work) => {
    const { parent } = await afterFirstGeneration(work);
    expect(shares(await parent.ask.spawnRelays(8))).toEqual([4, 4]);
  });

  test('spread after very many of their class have only started', async () => {
    const { system, kit } = await ownKit('corecast.cores = 2');
    const parent = system.spawn(Parent);
    await parent.ask.spawnWorkers(4000);
    await kit.settle();
    expect(shares(await parent.ask.spawnWorkers(8))).toEqual([4, 4]);
  });

  test('that live only to send one message stay with their parent', async () => {
    const { system, kit } = await ownKit('corecast.cores = 2');
    const parent = system.spawn(Parent);
    await parent.ask.spawnReporters(4000);
    await kit.settle();
    expect(shares(await parent.ask.spawnReporters(8))).toEqual([8]);
  });

  test('spread when their parent spawns them late in a long handler', async () => {
    const { system } = await ownSystem();
    // A thread that does not start an actor for 100 ms counts as stuck.
    expect(shares(await system.spawn(TestActor).ask.spawnAfterComputing(110, 8))).toEqual([4, 4]);
  });
});

test('a thread that has not started an earlier actor, since a handler blocks it, gets no more', async () => {
  const { system } = await ownSystem();
  const timeline = createTimeline();
  const [blocker, other] = times(2, () => system.spawn(TestActor));
  await system.ready(other);
  blocker.tell.block(timeline);
  await until(timeline, 'blocking');
  const waiting = times(2, () => system.spawn(TestActor));
  await system.ready(waiting.find((ref) => slotOf(ref) === slotOf(other)));
  // A thread counts as stuck once this much time has passed.
  await sleep(110);
  await other.ask.echo(1);

  expect(times(4, () => slotOf(system.spawn(TestActor)))).toEqual(Array(4).fill(slotOf(other)));
  note(timeline, 'unblock');
});
