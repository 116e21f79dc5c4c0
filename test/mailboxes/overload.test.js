import { setTimeout as sleep } from 'node:timers/promises';
import { Actor, oneForOne } from 'corecast';
import { describe, expect, test } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario as plainScenario } from '../fixtures/simulated-processors.js';
import { ownSystem, rejectionOf, threadsOnly } from '../fixtures/system.js';
import { createTimeline, note, until } from '../fixtures/timeline.js';
import { BusyActor } from './fixtures/busy-actor.js';

const ONE_SECOND = 'corecast.ask-timeout = 1s\ncorecast.loglevel = off';

/** A scenario that lets its jobs finish at the end. The kit would otherwise wait for them in real time. */
function scenario(title, body, config) {
  plainScenario(title, (sim) => body(sim).then(() => sim.kit.advance(100_000)), config);
}

const distinct = (items) => [...new Set(items)];

/** Each job takes its `ms` of virtual time. */
function timedProcessor(kit, begun = []) {
  const jobs = new Set();
  class Timer extends Actor {
    set(ms, key) {
      this.ctx.timers.once(key, ms).fire(key);
    }

    fire(key) {
      for (const job of jobs) if (job.key === key && jobs.delete(job)) job.resolve();
    }
  }
  const timer = kit.system.spawn(Timer, { dispatcher: 'main' });
  let keys = 0;
  const pass = (ms) =>
    new Promise((resolve) => {
      jobs.add({ key: ++keys, resolve });
      timer.tell.set(ms, keys);
    });
  return class TimedProcessor extends Actor {
    async work(ms, item) {
      begun.push(item);
      await pass(ms);
      if (item === 'bad') throw new Error('boom');
      return item;
    }

    detached(ms) {
      return this.ctx.detach(pass(ms));
    }

    stash() {
      this.ctx.become({ detached: 'stash' });
    }

    async *items(count) {
      yield* range(count);
    }
  };
}

const TARGETS = {
  'an actor': ({ spawn }, TimedProcessor) => spawn({}, TimedProcessor),
  'a balancing pool': ({ pool }, TimedProcessor) => pool({ size: 2 }, TimedProcessor),
  'a round-robin pool': ({ pool }, TimedProcessor) => pool({ size: 2, router: 'round-robin' }, TimedProcessor),
  'a group': async ({ system, spawn }, TimedProcessor) =>
    system.group([await spawn({}, TimedProcessor), await spawn({}, TimedProcessor)]),
  'a broadcast': ({ pool }, TimedProcessor) => pool({ size: 2, router: 'broadcast' }, TimedProcessor),
};

threadsOnly.describe.each(Object.entries(TARGETS))('ask-timeout, for %s,', (_, make) => {
  scenario(
    'lets a batch take far longer, with jobs that each nearly use it up',
    async (sim) => {
      const ref = await make(sim, timedProcessor(sim.kit));
      const asks = range(12).map((item) => outcomeOf(ref.ask.work(item % 2 ? 950 : 400, item)));
      await sim.kit.advance(12_000);
      expect(asks.map(({ value }) => value)).toEqual(range(12));
    },
    ONE_SECOND,
  );

  scenario(
    'does not count the wait behind tells, even ones that fail',
    async (sim) => {
      const ref = await make(sim, timedProcessor(sim.kit));
      for (const _ of range(20)) ref.tell.work(250, 'bad');
      const last = outcomeOf(ref.ask.work(10, 'last'));
      await sim.kit.advance(6000);
      expect(last.value).toBe('last');
    },
    ONE_SECOND,
  );

  scenario(
    'rejects all that wait, exactly one timeout after the work has come to a halt',
    async (sim) => {
      const { kit } = sim;
      const ref = await make(sim, timedProcessor(kit));
      const asks = range(6).map(() => outcomeOf(ref.ask.work(5000)));
      await kit.advance(999);
      expect(distinct(states(asks))).toEqual(['pending']);
      await kit.advance(1);
      expect(distinct(states(asks))).toEqual(['ASK_TIMEOUT']);
    },
    ONE_SECOND,
  );

  scenario(
    'is not what a timeout of the ref is: that counts from the send',
    async (sim) => {
      const ref = await make(sim, timedProcessor(sim.kit));
      const asks = range(30).map(() => outcomeOf(ref.with({ timeout: 1000 }).ask.work(300)));
      await sim.kit.advance(1000);
      expect(distinct(states(asks))).toEqual(['resolved', 'ASK_TIMEOUT']);
    },
    ONE_SECOND,
  );
});

threadsOnly.describe('ask-timeout', () => {
  scenario(
    'counts from the start of a handler that hangs after a long wait',
    async ({ kit, pool }) => {
      const ref = await pool({ size: 2 }, timedProcessor(kit));
      for (const _ of range(6)) ref.tell.work(500);
      const hung = outcomeOf(ref.ask.work(9000));
      for (const _ of range(10)) ref.tell.work(500);
      await kit.advance(2499);
      expect(hung.state).toBe('pending');
      await kit.advance(1);
      expect(hung.code).toBe('ASK_TIMEOUT');
    },
    ONE_SECOND,
  );

  scenario(
    'ends a detached ask and a stashed one, though their actor handles other messages',
    async ({ kit, spawn }) => {
      const ref = await spawn({}, timedProcessor(kit));
      const asks = [outcomeOf(ref.ask.detached(9000))];
      ref.tell.stash();
      asks.push(outcomeOf(ref.ask.detached(1)));
      for (const _ of range(30)) ref.tell.work(100);
      await kit.advance(1000);
      expect(states(asks)).toEqual(['ASK_TIMEOUT', 'ASK_TIMEOUT']);
    },
    ONE_SECOND,
  );

  scenario(
    'ends an ask to an actor that keeps restarting before it takes a message',
    async ({ kit, spawn, run, Processor, places }) => {
      class Broken extends timedProcessor(kit) {
        async preStart() {
          await this.work(300);
          throw new Error('boom');
        }
      }
      class Parent extends Processor {
        supervisorStrategy = oneForOne({ decide: () => 'restart', backoff: { min: 100, max: 100 } });
      }
      const broken = await run(await spawn({}, Parent), ({ ctx }) => ctx.spawn(Broken, { dispatcher: places.first }));
      const ask = outcomeOf(broken.ask.work());
      await kit.advance(2000);
      expect(ask.code).toBe('ASK_TIMEOUT');
      void kit.system.stop(broken);
    },
    ONE_SECOND,
  );

  scenario(
    "does not count the wait for a stream's items behind other messages",
    async ({ kit, spawn }) => {
      const ref = await spawn({}, timedProcessor(kit));
      for (const _ of range(10)) ref.tell.work(300);
      const items = ref.stream.items(2);
      const first = outcomeOf(items.next());
      await kit.settle();
      for (const _ of range(10)) ref.tell.work(300);
      await kit.advance(7000);
      expect(first.value).toEqual({ value: 0, done: false });
    },
    ONE_SECOND,
  );
});

describe('on real threads, ask-timeout', () => {
  const config = 'corecast.ask-timeout = 1500ms';

  test('lets a batch of computations take longer: on a pool, on an actor, and on many actors of one thread', async () => {
    const { system } = await ownSystem(config);
    const [pool, actor] = [system.pool(BusyActor), system.spawn(BusyActor, { dispatcher: 'left' })];
    const many = range(40).map(() => system.spawn(BusyActor, { dispatcher: 'right' }));
    await Promise.all([pool, actor, ...many].map((ref) => system.ready(ref)));
    const refs = [...Array(80).fill(pool), ...Array(40).fill(actor), ...many];
    expect(distinct(await Promise.all(refs.map((ref) => ref.ask.compute(60))))).toEqual([60]);
  });

  test("lets a batch take longer on the asker's own thread, where computations are followed by a wait", async () => {
    const { system } = await ownSystem(config);
    const { compute } = BusyActor.prototype;
    const object = system.expose({ compute, echo: () => 0, wait: () => sleep(60, 60) });
    await Promise.all(range(1000).map(() => object.ask.echo()));
    const asks = [...range(28).map(() => object.ask.compute(60)), object.ask.wait(), object.ask.compute(60)];
    expect(distinct(await Promise.all(asks))).toEqual([60]);
  });

  test('ends the asks to a thread that is blocked for good', async () => {
    const [{ system }, timeline] = [await ownSystem('corecast.ask-timeout = 100ms'), createTimeline()];
    const options = { args: [timeline], dispatcher: 'left' };
    const [actor, pool] = [system.spawn(BusyActor, options), system.pool(BusyActor, options)];
    await Promise.all([system.ready(actor), system.ready(pool)]);
    const blocked = rejectionOf(actor.ask.block());
    // Otherwise the pool's message could overtake the other.
    await until(timeline, 'blocked');
    const errors = await Promise.all([blocked, ...[actor.ask.echo(), pool.ask.echo()].map(rejectionOf)]);
    note(timeline, 'release');
    expect(distinct(errors.map(({ code }) => code))).toEqual(['ASK_TIMEOUT']);
  });

  test("takes an answer that came while the asker's own thread was held", async () => {
    const { system } = await ownSystem('corecast.ask-timeout = 500ms');
    const actor = system.spawn(BusyActor, { dispatcher: 'left' });
    await system.ready(actor);
    const answer = actor.ask.compute(20);
    await new Promise(setImmediate);
    BusyActor.prototype.compute(700);
    expect(await answer).toBe(20);
  });
});

threadsOnly.describe('with deadlines', () => {
  /** Offers jobs of 50 ms on average for four seconds. Returns the items that were answered in the last two. */
  async function offer({ kit }, ref, perSecond, timeout, sizes) {
    const answered = [];
    for (const item of range(4 * perSecond)) {
      const ask = ref.with({ timeout }).ask.work(sizes[(item * 7) % sizes.length], item);
      ask.then(
        () => answered.push(item),
        () => {},
      );
      await kit.advance(1000 / perSecond);
      if (item === 2 * perSecond) answered.length = 0;
    }
    return [...answered];
  }

  for (const [name, routees] of [
    ['an actor', 1],
    ['a balancing pool', 2],
    ['a round-robin pool', 2],
    ['a broadcast', 1],
  ]) {
    for (const [load, timeout, sizes] of [
      [2, 500, [50]],
      [5, 800, [5, 10, 20, 35, 60, 170]],
      [5, 100, [50]],
    ]) {
      scenario(
        `${name} at ${load} times its capacity answers 80% of it within ${timeout} ms, in order`,
        async (sim) => {
          const begun = [];
          const ref = await TARGETS[name](sim, timedProcessor(sim.kit, begun));
          const answered = await offer(sim, ref, 20 * routees * load, timeout, sizes);
          const workMs = answered.reduce((sum, item) => sum + sizes[(item * 7) % sizes.length], 0);
          expect(workMs).toBeGreaterThanOrEqual(0.8 * 2000 * routees);
          const ofOneRoutee = name === 'a round-robin pool' ? begun.filter((item) => item % 2 === 0) : begun;
          if (name === 'an actor' || name === 'a round-robin pool')
            expect(ofOneRoutee).toEqual(ofOneRoutee.toSorted((a, b) => a - b));
        },
        ONE_SECOND,
      );
    }
  }

  scenario("a slow actor does not have the asks of its class's other actors skipped", async ({ kit, spawn }) => {
    const TimedProcessor = timedProcessor(kit);
    const [slow, healthy] = [await spawn({}, TimedProcessor), await spawn({}, TimedProcessor)];
    const asks = [];
    for (const _ of range(10)) {
      for (const _ of range(2)) outcomeOf(slow.with({ timeout: 1000 }).ask.work(800));
      asks.push(...range(10).map(() => outcomeOf(healthy.with({ timeout: 1000 }).ask.work(40))));
      await kit.advance(500);
    }
    expect(distinct(states(asks))).toEqual(['resolved']);
  });

  scenario('no ask is skipped before one has missed, or once the overload is over', async (sim) => {
    const { kit, spawn, dead } = sim;
    const ref = await spawn({}, timedProcessor(kit));
    const burst = async (count) => {
      const asks = range(count).map(() => outcomeOf(ref.with({ timeout: 1000 }).ask.work(33)));
      await kit.advance(2500);
      return asks.filter(({ state }) => state === 'resolved').length;
    };
    expect([await burst(30), dead]).toEqual([30, []]);
    expect([await burst(60), await burst(30)]).toEqual([30, 30]);
  });

  scenario('an ask that is skipped is a dead letter, and rejects at its deadline', async ({ kit, spawn, dead }) => {
    const ref = await spawn({}, timedProcessor(kit));
    const send = (ms) => outcomeOf(ref.with({ timeout: 1000 }).ask.work(ms));
    const [, missed] = [send(600), send(600)];
    await kit.advance(300);
    const skipped = send(599);
    await kit.advance(800);
    const fresh = send(600);
    await kit.advance(199);
    expect([states([missed, skipped]), dead]).toEqual([['ASK_TIMEOUT', 'pending'], ['599 expired']]);
    await kit.advance(501);
    expect(states([skipped, fresh])).toEqual(['ASK_TIMEOUT', 'resolved']);
  });
});
