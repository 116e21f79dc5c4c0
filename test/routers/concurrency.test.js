import { Actor } from 'corecast';
import { describe, expect, test } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { overSeeds, startSimulation } from '../fixtures/simulation.js';
import { rejectionOf } from '../fixtures/system.js';

/** Runs the body for each seed, with a class whose calls wait at the gate of their name. */
function scenario(title, body, config = '') {
  test(title, () =>
    overSeeds(async (seed) => {
      const sim = await startSimulation(seed, `corecast.actor.stream-window = 2\n${config}`);
      const [running, hooks] = [new Map(), []];
      let instances = 0;
      const methods = {
        async wait(name, error) {
          running.set(name, this.ctx?.self.path);
          await sim.whenOpen(name);
          running.delete(name);
          if (error) throw new Error(error);
          return this.ctx?.messageSignal.aborted ? hooks.push(`${name} aborted`) : name;
        },
        fail() {
          throw new Error('bad input');
        },
        instance() {
          return this.number;
        },
        async *gates(names) {
          for (const name of names) yield await this.wait(name);
        },
        async *numbers(count) {
          try {
            for (const n of range(count)) yield n;
          } finally {
            hooks.push('finally');
          }
        },
      };
      class Gated extends Actor {
        number = ++instances;

        postStop() {
          hooks.push(`stop ${this.number}`);
        }
      }
      Object.assign(Gated.prototype, methods);
      const pool = (options) => sim.system.pool(Gated, { size: 1, dispatcher: 'trio', ...options });
      const expose = (options) => sim.system.expose({ ...methods }, options);
      const begin = (ref, names) => sim.settled(names.map((name) => outcomeOf(ref.ask.wait(name))));
      await body({ ...sim, pool, expose, begin, running, hooks }).finally(sim.close);
    }),
  );
}

async function rest(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

describe.each(['pool', 'expose'])('%s', (kind) => {
  scenario('has as many calls in progress as its concurrency', async ({ [kind]: create, begin, open, running }) => {
    const calls = await begin(create({ concurrency: 3 }), range(5));
    expect([...running.keys()]).toEqual([0, 1, 2]);
    await open(1);
    expect([...running.keys()]).toEqual([0, 2, 3]);
    await open(0, 2, 3, 4);
    expect(calls.map(({ value }) => value)).toEqual(range(5));
  });

  scenario('has one by default, and any number with Infinity', async ({ [kind]: create, begin, running }) => {
    await begin(create(), ['a', 'b']);
    await begin(create({ concurrency: Infinity }), range(3000));
    expect(running.size).toBe(3001);
  });

  scenario('with a concurrency only rejects a call that throws', async ({ [kind]: create, begin, open, logs }) => {
    const ref = create({ concurrency: 2 });
    const [call] = await begin(ref, ['good']);
    expect((await rejectionOf(ref.ask.fail())).message).toBe('bad input');
    await open('good');
    expect([call.value, logs]).toEqual(['good', []]);
  });

  scenario('is drained only when every call has ended', async ({ [kind]: create, system, begin, open, settled }) => {
    const ref = create({ concurrency: 4 });
    const calls = await begin(ref, ['a', 'b']);
    const stop = await settled(outcomeOf(system.stop(ref, { drain: true })));
    await open('b');
    expect(stop.state).toBe('pending');
    await open('a');
    expect(states([...calls, stop])).toEqual(['resolved', 'resolved', 'resolved']);
  });

  scenario('rejects each call that overruns stop-timeout', async ({ [kind]: create, kit, system, begin }) => {
    const ref = create({ concurrency: 4 });
    const calls = await begin(ref.with({ timeout: Infinity }), ['a', 'b', 'c']);
    const stop = outcomeOf(system.stop(ref));
    await kit.advance(60_000);
    expect(states([...calls, stop])).toEqual(['ACTOR_STOPPED', 'ACTOR_STOPPED', 'ACTOR_STOPPED', 'resolved']);
  });

  scenario('answers calls while streams are left unread', async ({ [kind]: create }) => {
    const ref = create();
    const streams = range(3).map(() => ref.stream.numbers(20));
    for (const stream of streams) await stream.next();
    expect(await rest(ref.stream.numbers(20))).toEqual(range(20));
    for (const stream of streams) expect(await rest(stream)).toEqual(range(19, 1));
  });

  scenario("finishes its streams after a neighbour's throw", async ({ [kind]: create }) => {
    const ref = create();
    const streams = [];
    for (const _ of range(3)) {
      streams.push(ref.stream.numbers(20), ref.stream.numbers(20));
      for (const stream of streams) await stream.next();
      await rejectionOf(ref.ask.fail());
    }
    expect((await Promise.all(streams.map(rest))).map((items) => items.length)).toEqual([17, 17, 18, 18, 19, 19]);
  });

  scenario('lets no stream hold up another after a restart', async ({ [kind]: create, settled, running }) => {
    const ref = create({ concurrency: 3, onError: 'restart' });
    const [stalled, stream] = [ref.stream.gates(['never']), ref.stream.numbers(20)];
    outcomeOf(stalled.next());
    await settled(await stream.next());
    await rejectionOf(ref.ask.fail());
    expect(await rest(stream)).toEqual(range(19, 1));
    expect([...running.keys()]).toEqual(['never']);
  });

  scenario('refuses a wrong concurrency or onError', async ({ [kind]: create }) => {
    for (const concurrency of [0, 1.5, '2']) expect(() => create({ concurrency })).toThrow('concurrency must be');
    expect(() => create({ onError: 'ignore' })).toThrow('onError must be restart or reject');
  });
});

scenario('an exposed object still takes one call at a time after a restart with a stream open', async (sim) => {
  const ref = sim.expose();
  await sim.open('a', 'b');
  const stream = ref.stream.gates(['a', 'b', 'b', 'b', 'c']);
  await sim.settled(await stream.next());
  await rejectionOf(ref.ask.fail());
  const items = rest(stream);
  await sim.kit.advance(1000);
  await sim.begin(ref, ['d']);
  expect([...sim.running.keys()]).toEqual(['c']);
  await sim.open('c', 'd');
  expect(await items).toEqual(['b', 'b', 'b', 'c']);
});

describe('a routee with a concurrency', () => {
  scenario('shares a burst with the others', async ({ system, pool, begin, kit, running }) => {
    const ref = pool({ size: 3, concurrency: Infinity });
    await system.ready(ref);
    await begin(ref, range(60));
    await kit.advance(2);
    const shares = range(3, 1).map((n) => [...running.values()].filter((path) => path.endsWith(`$${n}`)).length);
    expect(running.size).toBe(60);
    expect(Math.max(...shares)).toBeLessThanOrEqual(32);
  });

  scenario('is kept busy by a map', async ({ pool, settled, running }) => {
    await settled(outcomeOf(rest(pool({ concurrency: 20 }).map.wait(range(100)))));
    expect(running.size).toBe(20);
  });

  scenario('counts towards maxQueue only what waits beyond its calls', async ({ system, pool, begin, open }) => {
    const ref = pool({ size: 2, concurrency: 3, maxQueue: 2 });
    await system.ready(ref);
    expect(states(await begin(ref, range(9)))).toEqual([...range(8).fill('pending'), 'MAILBOX_FULL']);
    await open(0);
    expect(states(await begin(ref, ['a', 'b']))).toEqual(['pending', 'MAILBOX_FULL']);
  });

  scenario('gives each call its own messageSignal', async ({ pool, begin, open, hooks, settled }) => {
    const [ref, controller] = [pool({ concurrency: 3 }), new AbortController()];
    await begin(ref.with({ signal: controller.signal }), ['a']);
    await begin(ref, ['b']);
    await settled(controller.abort());
    await open('a', 'b');
    expect(hooks).toEqual(['a aborted']);
  });

  scenario('and onError restart finishes its other calls before it restarts', async ({ pool, begin, open, hooks }) => {
    const ref = pool({ concurrency: 3, onError: 'restart' });
    const [call] = await begin(ref, ['good']);
    await rejectionOf(ref.ask.fail());
    const next = outcomeOf(ref.ask.instance());
    await open('nothing');
    expect([next.state, hooks]).toEqual(['pending', []]);
    await open('good');
    expect([call.value, next.value, hooks]).toEqual(['good', 2, ['stop 1']]);
  });
});

describe('a routee that is restarted with a stream open', () => {
  async function restartedInStream({ pool }) {
    const ref = pool();
    const stream = ref.stream.numbers(20);
    await stream.next();
    await rejectionOf(ref.ask.fail());
    expect(await ref.ask.instance()).toBe(2);
    return { ref, stream };
  }

  scenario('ends its old instance when the stream has been read', async (sim) => {
    const { stream } = await restartedInStream(sim);
    expect(sim.hooks).toEqual([]);
    expect(await sim.settled(await rest(stream))).toEqual(range(19, 1));
    expect(sim.hooks).toEqual(['finally', 'stop 1']);
  });

  scenario('ends its old instance when the reader leaves', async (sim) => {
    const { stream } = await restartedInStream(sim);
    await sim.settled(await stream.return());
    expect(sim.hooks).toEqual(['finally', 'stop 1']);
  });

  scenario('ends both instances and the stream when it is stopped', async (sim) => {
    const { ref, stream } = await restartedInStream(sim);
    await sim.system.stop(ref);
    expect(sim.hooks).toEqual(['finally', 'stop 1', 'stop 2']);
    expect((await rejectionOf(rest(stream))).code).toBe('ACTOR_STOPPED');
  });
});
