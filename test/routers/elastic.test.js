import { Actor } from 'corecast';
import { describe, expect, test } from 'vitest';
import { nameOf, needsChannel, outcomeOf, range, states } from '../fixtures/helpers.js';
import { overSeeds, startSimulation } from '../fixtures/simulation.js';
import { rejectionOf } from '../fixtures/system.js';

const IDLE = 1000;
const THREAD_IDLE = 60_000;

/** Runs the body for each seed, with a class whose calls and hooks can wait at gates. */
function scenario(title, body, config = '') {
  test(title, () =>
    overSeeds(async (seed) => {
      const sim = await startSimulation(seed, config);
      const [live, running, hooks] = [new Set(), new Set(), []];
      const script = { startGate: undefined, stopGate: undefined, isBroken: false };
      class Worker extends sim.ScriptedActor {
        async preStart() {
          if (script.isBroken) throw new Error('no licence');
          hooks.push(`start ${this.name()}`);
          live.add(this.name());
          if (script.startGate) await sim.whenOpen(script.startGate);
        }

        async postStop() {
          hooks.push(`stop ${this.name()}`);
          if (script.stopGate) await sim.whenOpen(script.stopGate);
          live.delete(this.name());
        }

        name() {
          return nameOf(this.ctx.self);
        }

        async wait(gate) {
          running.add(gate);
          await sim.whenOpen(gate);
          running.delete(gate);
          return gate;
        }

        later(gate) {
          return this.ctx.detach(sim.whenOpen(gate));
        }

        async *numbers() {
          yield* range(1000);
        }
      }
      const pool = (size, options) =>
        sim.system.pool(Worker, { dispatcher: 'trio', size: { max: 3, idle: IDLE, ...size }, ...options });
      const begin = (ref, gates, extra = () => 0) =>
        sim.settled(gates.map((gate) => outcomeOf(ref.ask.wait(gate, extra()))));
      const threads = async () =>
        (await sim.system.stats()).threads.filter(({ dispatcher }) => dispatcher === 'trio').length;
      await body({ ...sim, Worker, pool, begin, threads, live, running, hooks, script }).finally(sim.close);
    }),
  );
}

describe.each([
  ['queued', () => 0],
  ['assigned', needsChannel],
])('with %s messages an elastic pool', (_, extra) => {
  scenario('grows for a burst, gives its threads back, and answers again', async (sim) => {
    const { kit, pool, begin, open, live, running, hooks, threads } = sim;
    const ref = pool();
    await sim.system.ready(ref);
    expect([hooks, await threads()]).toEqual([[], 0]);
    const calls = await begin(ref, range(5), extra);
    expect([live.size, running.size, await threads()]).toEqual([3, 3, 3]);
    await open(...range(5));
    expect(calls.map(({ value }) => value)).toEqual(range(5));
    await kit.advance(IDLE - 1);
    expect(live.size).toBe(3);
    await kit.advance(1);
    expect(live.size).toBe(0);
    await kit.advance(THREAD_IDLE);
    expect(await threads()).toBe(0);
    expect(await ref.ask.name(extra())).toBe('$1');
    expect([hooks.length, await threads(), sim.logs, sim.dead]).toEqual([7, 1, [], []]);
  });

  for (const [title, options] of [
    ['', {}],
    [', with maxQueue', { maxQueue: 5 }],
    [', on one thread', { dispatcher: 'main' }],
  ]) {
    scenario(`does not grow for calls that come one at a time${title}`, async ({ pool, open, hooks }) => {
      const ref = pool({}, options);
      await open('open');
      for (const round of range(40)) await (round % 2 ? ref.ask.name(extra()) : ref.ask.wait('open', extra()));
      for (const _ of range(3)) await rejectionOf(ref.ask.fail('boom', extra()));
      expect(new Set(hooks.map((hook) => hook.split(' ')[1]))).toEqual(new Set(['$1']));
    });
  }

  scenario('answers what arrives while its only routee ends', async ({ kit, pool, begin, open, script, ...sim }) => {
    const ref = pool({ max: 1 });
    await ref.ask.name();
    script.stopGate = 'stop';
    await kit.advance(IDLE);
    const controller = new AbortController();
    const [given] = await begin(ref.with({ signal: controller.signal }), ['given up'], extra);
    const calls = await begin(ref, ['a', 'b'], extra);
    controller.abort();
    await kit.settle();
    await open('stop', 'a', 'b');
    expect([given.state, ...states(calls)]).toEqual(['rejected', 'resolved', 'resolved']);
    expect([sim.hooks, sim.dead]).toEqual([['start $1', 'stop $1', 'start $1'], ['given up asker-gave-up']]);
  });

  scenario('refuses what arrives while a routee ends, if it then stops', async ({ kit, pool, script, ...sim }) => {
    const ref = pool({ max: 1 });
    await ref.ask.name();
    script.stopGate = 'stop';
    await kit.advance(IDLE);
    const [call] = await sim.begin(ref, ['a'], extra);
    const stop = await sim.settled(outcomeOf(sim.system.stop(ref)));
    await sim.open('stop');
    expect([call.code, stop.state, sim.live.size]).toEqual(['ACTOR_STOPPED', 'resolved', 0]);
  });

  scenario('counts routees that have yet to start as room for maxQueue', async ({ pool, begin, open, script }) => {
    script.startGate = 'start';
    const ref = pool({}, { maxQueue: 2, concurrency: 2 });
    const calls = await begin(ref, range(10), extra);
    await open('start', ...range(10));
    expect(calls.map(({ code }) => code)).toEqual([...Array(8).fill(undefined), 'MAILBOX_FULL', 'MAILBOX_FULL']);
  });

  scenario('drains a burst that no routee has started for', async ({ system, pool, open, settled, dead }) => {
    const ref = pool();
    const calls = range(5).map((gate) => outcomeOf(ref.ask.wait(gate, extra())));
    const stop = await settled(outcomeOf(system.stop(ref, { drain: true })));
    expect(stop.state).toBe('pending');
    await open(...range(5));
    expect([states([...calls, stop]), dead]).toEqual([Array(6).fill('resolved'), []]);
  });

  scenario('drains what arrives while a routee ends', async ({ kit, system, pool, script, ...sim }) => {
    // Their serials lie on both sides of the routee's, so its thread could take it for gone.
    const neighbour = () => system.spawn(sim.ScriptedActor, { dispatcher: 'left' });
    const [, ref] = [neighbour(), pool({ min: 1, max: 2 }, { dispatcher: 'left' }), neighbour()];
    await sim.begin(ref, ['first', 'second']);
    await sim.open('second');
    script.stopGate = 'stop';
    await kit.advance(IDLE);
    const calls = await sim.begin(ref, ['a', 'second', 'b', 'second'], extra);
    const stop = await sim.settled(outcomeOf(system.stop(ref, { drain: true })));
    await sim.open('first');
    await sim.open('stop');
    await sim.open('a', 'b');
    expect(states([...calls, stop])).toEqual(Array(5).fill('resolved'));
  });

  scenario('starts routees for a sender on another thread', async ({ system, pool, run, ScriptedActor, ...sim }) => {
    const sender = system.spawn(ScriptedActor, { dispatcher: 'left' });
    await run(sender, (_, ref) => range(2).forEach((gate) => void ref.tell.wait(gate, extra())), pool());
    expect([sim.running.size, sim.live.size]).toEqual([2, 2]);
  });
});

describe('an elastic pool', () => {
  scenario('is ready once min routees have started, and keeps them', async ({ kit, system, pool, ...sim }) => {
    sim.script.startGate = 'start';
    const ref = pool({ min: 2, max: 5 });
    const ready = await sim.settled(outcomeOf(system.ready(system.group([ref]))));
    expect(ready.state).toBe('pending');
    await sim.open('start');
    expect([ready.state, sim.live.size]).toEqual(['resolved', 2]);
    await sim.begin(ref, range(9));
    expect(sim.live.size).toBe(5);
    await sim.open(...range(9));
    await kit.advance(10 * IDLE);
    expect([...sim.live].sort()).toEqual(['$1', '$2']);
  });

  scenario('has by default from 0 routees to one for each thread, for a minute', async ({ kit, system, ...sim }) => {
    await sim.begin(system.pool(sim.Worker, { dispatcher: 'trio', size: {} }), range(9));
    await sim.open(...range(9));
    await kit.advance(59_999);
    expect(sim.live.size).toBe(3);
    await kit.advance(1);
    expect(sim.live.size).toBe(0);
  });

  scenario('shrinks under a trickle of calls', async ({ kit, pool, begin, open, live }) => {
    const ref = pool({ max: 4 }, { dispatcher: 'left' });
    await begin(ref, range(4));
    await open(...range(4));
    for (const _ of range(20)) await Promise.all([ref.ask.name(), kit.advance(IDLE / 10)]);
    expect([...live]).toEqual(['$1']);
  });

  scenario('keeps a routee that has a call, detached work or a stream', async ({ kit, pool, begin, open, hooks }) => {
    await begin(pool({}, { concurrency: 2 }), ['call']);
    const detached = pool().with({ timeout: Infinity }).ask.later('detached');
    const stream = pool().stream.numbers()[Symbol.asyncIterator]();
    await stream.next();
    await kit.advance(3 * IDLE);
    expect(hooks).toEqual(Array(3).fill('start $1'));
    await Promise.all([open('call', 'detached'), detached, stream.return()]);
    await kit.advance(2 * IDLE);
    expect(hooks.slice(3)).toEqual(Array(3).fill('stop $1'));
  });

  scenario('ends a routee that has only its own timers', async ({ kit, pool, run, live }) => {
    await run(pool(), ({ ctx }) => void ctx.timers.every('tick', IDLE / 4).name());
    await kit.advance(IDLE + 1);
    expect(live.size).toBe(0);
  });

  scenario('starts a routee again for a message to its own ref', async ({ kit, pool, run, hooks }) => {
    const routee = await run(pool(), ({ ctx }) => ctx.self);
    await kit.advance(IDLE + THREAD_IDLE);
    expect(await routee.ask.name()).toBe('$1');
    expect(hooks).toEqual(['start $1', 'stop $1', 'start $1']);
  });

  scenario('fills the concurrency of its routees before it starts another', async ({ pool, begin, live, running }) => {
    const ref = pool({}, { concurrency: 4 });
    await begin(ref, range(4));
    expect(live.size).toBe(1);
    await begin(ref, ['more']);
    expect([live.size, running.size]).toEqual([2, 5]);
  });

  scenario('starts another routee for a call that waits for one with room', async ({ kit, pool, script, ...sim }) => {
    const ref = pool();
    await ref.ask.name();
    script.stopGate = 'stop';
    await rejectionOf(ref.ask.fail());
    const call = await sim.settled(outcomeOf(ref.ask.name()));
    await kit.advance(100);
    expect(call.value).toBe('$2');
  });

  scenario('gives a map, and pushes, all of its routees', async ({ pool, open, settled, running }) => {
    const mapped = (async () => {
      const replies = [];
      for await (const reply of pool({ max: 6 }).map.wait(range(20))) replies.push(reply);
      return replies;
    })();
    await settled();
    expect(running.size).toBe(6);
    await open(...range(20));
    expect(await mapped).toEqual(range(20));

    const ref = pool({}, { maxQueue: 1 });
    const pushes = await settled([...'abcde'].map((gate) => outcomeOf(ref.push.wait(gate))));
    expect([running.size, states(pushes)]).toEqual([3, [...Array(4).fill('resolved'), 'pending']]);
    await open('a');
    expect(pushes[4].state).toBe('resolved');
    await open(...'bcde');
  });

  scenario('begins with the most urgent call', async ({ pool, settled, open, running }) => {
    const ref = pool({ max: 1 });
    await settled([5, 1, 3].map((priority) => ref.with({ priority }).tell.wait(priority)));
    expect([...running]).toEqual([1]);
    await open(1, 3, 5);
  });

  scenario('stops without starting a routee', async ({ system, pool, hooks }) => {
    await system.stop(pool(), { drain: true });
    const ref = pool();
    await system.stop(ref);
    expect([(await rejectionOf(ref.ask.name())).code, hooks]).toEqual(['ACTOR_STOPPED', []]);
  });

  scenario('handles what waits at a shutdown', async ({ system, pool, hooks, dead }) => {
    pool().tell.name();
    await system.terminate();
    expect([hooks, dead]).toEqual([['start $1', 'stop $1'], []]);
  });

  scenario('tells a caller why its routees cannot start, and recovers', async ({ kit, pool, script }) => {
    script.isBroken = true;
    const ref = pool();
    expect((await rejectionOf(ref.ask.name())).message).toContain('no licence');
    script.isBroken = false;
    expect(await ref.ask.name()).toMatch(/^\$/);
    await kit.advance(IDLE);
  });

  scenario('replaces a routee that stops or is lost, and ends that one too', async ({ kit, pool, run, ...sim }) => {
    const ref = pool({ max: 1 });
    await run(ref, (routee) => routee.quit());
    const call = outcomeOf(ref.ask.name());
    await kit.advance(IDLE / 2);
    expect(call.value).toBe('$1');
    await kit.killThreadOf(await sim.system.resolve(`${ref.path}/$1`));
    expect(await ref.ask.name()).toBe('$1');
    await kit.advance(IDLE + THREAD_IDLE);
    expect([sim.live.size, await sim.threads()]).toEqual([0, 0]);
  });

  scenario(
    'shows what waits beyond max, and times that out',
    async ({ kit, system, pool, begin, open }) => {
      const calls = await begin(pool({ max: 2 }), range(3));
      const { classes, mailboxes } = await system.stats();
      const of = (list, name) => list.find(({ className }) => className === name);
      expect([of(classes, 'Worker').actors, of(mailboxes, 'Pool').queued]).toEqual([2, 1]);
      await kit.advance(5100);
      expect(states(calls)).toEqual(Array(3).fill('ASK_TIMEOUT'));
      await open(...range(3));
    },
    'corecast.ask-timeout = 5s',
  );

  scenario('refuses calls once the thread that made it has died', async ({ kit, system, run, Worker, ...sim }) => {
    const owner = system.spawn(sim.ScriptedActor, { dispatcher: 'left' });
    const ref = await run(owner, ({ ctx }) => ctx.pool(Worker, { dispatcher: 'trio', size: {} }));
    const call = outcomeOf(ref.ask.name());
    await kit.killThreadOf(owner);
    expect([call.code, (await rejectionOf(ref.ask.name())).code]).toEqual(['THREAD_LOST', 'ACTOR_STOPPED']);
  });

  scenario('refuses a size that it cannot have', async ({ pool }) => {
    expect(() => pool({ min: 4 })).toThrow('size.min must be a whole number from 0 to 3, not 4');
    expect(() => pool({ max: 0 })).toThrow('size.max must be a whole number from 1');
    expect(() => pool({ idle: -1 })).toThrow('size.idle must be a number of milliseconds');
    expect(() => pool({ most: 1 })).toThrow('has no option "most"');
    expect(() => pool({}, { router: 'random' })).toThrow('with the router random cannot be elastic');
    expect(() => pool({}, { dispatcher: 'pinned' })).toThrow('with a pinned dispatcher cannot be elastic');
  });

  scenario(
    'follows its deployment, whose resizer other routers and actors ignore',
    async ({ kit, system, pool, begin, open, live, Worker }) => {
      await begin(system.pool(Worker, { name: 'elastic', size: 2 }), range(9));
      expect(live.size).toBe(4);
      await open(...range(9));
      await kit.advance(2000);
      expect(live.size).toBe(1);

      await system.ready(system.spawn(class extends Actor {}, { name: 'plain' }));
      await system.ready(pool({}, { name: 'akka' }));
      await kit.advance(10 * IDLE);
      expect(live.size).toBe(2);
    },
    `akka.actor.deployment {
      /elastic.resizer { lower-bound = 1, upper-bound = 4, idle = 2s, messages-per-resize = 10 }
      /akka { router = round-robin-pool, nr-of-instances = 2, resizer { lower-bound = 1, upper-bound = 9 } }
      /plain.resizer.upper-bound = 2
    }`,
  );
});
