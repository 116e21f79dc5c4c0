import { Actor, allForOne, oneForOne } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { scenario } from './fixtures/simulated-tree.js';

const startsOf = ({ takeHistory }, name) => takeHistory().filter((line) => line === `${name} new`).length;
const times = (count, act) => Array.from({ length: count }, (_, index) => act(index));

/** A minute has room for 7 waits that double from 100 ms, and 5 of about 10 s. The rest are free restarts. */
async function expectBackoff(sim, name, freeRestarts = 4) {
  await sim.kit.advance(60_000);
  expect(startsOf(sim, name)).toSatisfy((starts) => starts >= 11 && starts <= 14 + freeRestarts);
}

describe('by default an actor backs off', () => {
  for (const [how, preStart] of Object.entries({
    'tells itself something that throws': ({ ctx }) => ctx.self.tell.fail('down'),
    'does so twice after an await': async ({ ctx }) => {
      await undefined;
      times(2, () => ctx.self.tell.fail('down'));
    },
    'does so after a step that succeeds': ({ ctx }) => {
      ctx.self.tell.count();
      ctx.self.tell.fail('down');
    },
    'sets a timer that throws': ({ ctx }) => ctx.timers.every('poll', 1).fail('down'),
    'pipes a promise that rejects': ({ ctx }) => ctx.pipe(Promise.reject(new Error('down')), () => {}),
  })) {
    scenario(`if its start ${how}`, async (sim) => {
      await sim.spawn(undefined, 'actor', { preStart });
      await expectBackoff(sim, 'actor');
    });
  }

  scenario('if a handler tells it the same again and then throws', async ({ kit }) => {
    let attempts = 0;
    class Retrier extends Actor {
      connect() {
        if (++attempts < 1000) this.ctx.self.tell.connect();
        throw new Error('down');
      }
    }
    kit.system.spawn(Retrier).tell.connect();
    await kit.advance(60_000);
    expect(attempts).toSatisfy((count) => count >= 11 && count <= 18);
  });

  scenario('if its preRestart sends the failed message again', async ({ kit }) => {
    let attempts = 0;
    class Retrier extends Actor {
      connect() {
        if (++attempts < 1000) throw new Error('down');
      }

      preRestart(_, { method }) {
        this.ctx.self.tell[method]();
      }
    }
    kit.system.spawn(Retrier).tell.connect();
    await kit.advance(60_000);
    expect(attempts).toSatisfy((count) => count >= 11 && count <= 18);
  });

  for (const directive of ['restart', 'resume']) {
    scenario(`if it cannot start, and its parent says ${directive}`, async (sim) => {
      const parent = await sim.spawn(undefined, 'parent', { strategy: oneForOne({ decide: () => directive }) });
      await sim.spawn(parent, 'child', { preStart: () => raise('down') });
      await expectBackoff(sim, 'child');
    });
  }

  scenario('if it fails at the end of children that cannot start', async (sim) => {
    const script = { preStart: () => raise('down') };
    await sim.spawn(undefined, 'parent', {
      preStart: ({ ctx }) => times(2, (index) => ctx.watch(sim.spawnFrom(ctx, `child${index}`, script))),
      onTerminated: () => raise('a child has stopped'),
    });
    // A notice that is left over from the last instance fails the next with no wait.
    await expectBackoff(sim, 'parent', 30);
  });

  for (const [how, preStart, freeRestarts] of [
    ['start', () => raise('down'), 4],
    ['first message', ({ ctx }) => ctx.self.tell.fail('down'), 12],
  ]) {
    scenario(`if it escalates the failure of its child's ${how}`, async (sim) => {
      await sim.spawn(undefined, 'grandparent', { strategy: oneForOne({ decide: () => 'restart' }) }).then((top) =>
        sim.spawn(top, 'parent', {
          strategy: oneForOne({ decide: () => 'escalate' }),
          preStart: ({ ctx }) => void sim.spawnFrom(ctx, 'child', { preStart }),
        }),
      );
      await expectBackoff(sim, 'parent', freeRestarts);
    });
  }

  scenario('if another actor answers its start with a step that succeeds and one that throws', async (sim) => {
    class Greeter extends Actor {
      hello(sender) {
        sender.tell.count();
        sender.tell.fail('down');
      }
    }
    await sim.spawn(undefined, 'actor', { preStart: ({ ctx }) => ctx.spawn(Greeter).tell.hello(ctx.self) });
    await expectBackoff(sim, 'actor', 12);
  });

  scenario('if another actor answers its start with something that throws', async (sim) => {
    class Greeter extends Actor {
      hello(sender) {
        sender.tell.fail('down');
      }
    }
    const preStart = ({ ctx }) => ctx.spawn(Greeter).tell.hello(ctx.self);
    await sim.spawn(undefined, 'actor', { preStart });
    await expectBackoff(sim, 'actor', 12);
  });

  scenario('together with the siblings that restart with it', async (sim) => {
    const script = { preStart: ({ ctx }) => ctx.self.tell.fail('down') };
    const preStart = ({ ctx }) => times(30, (index) => sim.spawnFrom(ctx, `child${index}`, script));
    await sim.spawn(undefined, 'parent', { strategy: allForOne(), preStart });
    await expectBackoff(sim, 'child0');
  });

  scenario('as a routee', async ({ system, kit }) => {
    let starts = 0;
    class Connector extends Actor {
      preStart() {
        starts++;
        this.ctx.self.tell.connect();
      }

      connect() {
        raise('down');
      }
    }
    system.pool(Connector, { size: 3 });
    await kit.advance(60_000);
    expect(starts / 3).toSatisfy((each) => each >= 11 && each <= 18);
  });

  scenario('but only to ten starts a second while it answers its callers', async (sim) => {
    const actor = await sim.spawn(undefined, 'actor', { preStart: ({ ctx }) => ctx.self.tell.fail('down') });
    const answers = [];
    for (let ms = 0; ms < 1000; ms += 5) {
      answers.push(outcomeOf(actor.ask.count()));
      await sim.kit.advance(5);
    }
    await sim.kit.advance(250);
    expect(answers.filter(({ state }) => state !== 'resolved')).toEqual([]);
    expect(startsOf(sim, 'actor')).toBeLessThan(20);
  });
});

describe('a parent that answers the end of a child that cannot start with another', () => {
  async function respawn(sim, argsOf) {
    let spawns = 0;
    const script = { preStart: () => spawns < 40 && raise('down') };
    const spawnChild = ({ ctx }) => void ctx.watch(sim.spawnFrom(ctx, 'child', script, argsOf(spawns++)));
    return sim.spawn(undefined, 'parent', { preStart: spawnChild, onTerminated: spawnChild });
  }

  scenario('is told later each time if it is the same, and answers meanwhile', async (sim) => {
    const parent = await respawn(sim, () => [{ host: 'db' }]);
    await expectBackoff(sim, 'child');
    expect(await parent.ask.count()).toBe(1);
  });

  scenario('is told at once if it has other arguments', async (sim) => {
    await respawn(sim, (job) => [{ job }]);
    expect(startsOf(sim, 'child')).toBe(40);
  });
});

scenario('the backoff starts over once the failing method has worked for a while', async (sim) => {
  const state = { down: true, starts: 0 };
  class Poller extends Actor {
    preStart() {
      state.starts++;
      this.ctx.timers.every('poll', 50).poll();
    }

    poll() {
      if (state.down) raise('down');
    }
  }
  sim.system.spawn(Poller);
  await sim.kit.advance(30_000);
  state.down = false;
  for (const { starts } = state; state.starts === starts; ) await sim.kit.advance(100);
  await sim.kit.advance(200);
  Object.assign(state, { down: true, starts: 0 });
  await sim.kit.advance(50);
  expect(state.starts).toBe(1);
});

scenario('a limit on restarts is reached with no wait', async (sim) => {
  const parent = await sim.spawn(undefined, 'parent', { strategy: oneForOne({ maxRestarts: 20, within: 1000 }) });
  await sim.spawn(parent, 'child', { preStart: ({ ctx }) => ctx.self.tell.fail('down') });
  expect(startsOf(sim, 'child')).toBe(21);
  expect(sim.logs).toContain('warn /user/parent/child is stopped: it has used its 20 restarts');
});

// Virtual time does not advance in these tests, so a single wait would leave the last ask unanswered.
describe('bad inputs in a row cause no backoff', () => {
  class Parser extends Actor {
    preStart() {
      this.ctx.timers.every('report', 1000).parse('1');
      this.ctx.self.tell.parse('1');
      this.ctx.events.subscribe('text', (text) => this.ctx.self.tell.parse(text));
    }

    parse(text) {
      return JSON.parse(text);
    }

    forward(text) {
      this.ctx.self.tell.parse(text);
    }

    defer(text) {
      this.ctx.pipe(Promise.resolve(text), JSON.parse);
    }
  }

  class PlainParser extends Parser {
    preStart() {}
  }

  const COUNT = 40;
  const oneByOne = (send) => async (ref, sim) => {
    for (let sent = 0; sent < COUNT; sent++) await Promise.resolve(send(ref, sim)).then(() => sim.kit.settle());
  };
  const INPUTS = {
    'asks at once': (ref) => Promise.allSettled(times(COUNT, () => ref.ask.parse('{'))),
    'asks one by one': oneByOne((ref) => ref.ask.parse('{').catch(() => {})),
    'tells at once': (ref) => times(COUNT, () => ref.tell.parse('{')),
    'tells one by one': oneByOne((ref) => ref.tell.parse('{')),
    'tells that it passes on to itself': (ref) => times(COUNT, () => ref.tell.forward('{')),
    'tells that it pipes': oneByOne((ref) => ref.tell.defer('{')),
  };
  const TARGETS = {
    'an actor': (system) => system.spawn(PlainParser),
    'an actor that sets itself work': (system) => system.spawn(Parser),
    'a balancing pool': (system) => system.pool(PlainParser, { size: 2 }),
    'a round-robin pool': (system) => system.pool(Parser, { size: 2, router: 'round-robin' }),
    'an entity': (system) => system.entity(Parser, 'one'),
  };

  for (const [target, make] of Object.entries(TARGETS)) {
    scenario(`when ${target} gets them`, async (sim) => {
      const ref = make(sim.system);
      for (const [how, give] of Object.entries(INPUTS)) {
        const given = outcomeOf(Promise.resolve(give(ref, sim)).then(() => ref.ask.parse('7')));
        for (let turns = 0; given.state === 'pending' && turns < 10 * COUNT; turns++) await sim.kit.settle();
        await sim.kit.settle();
        expect([how, given.value, sim.failures.splice(0).length]).toEqual([how, 7, COUNT]);
      }
    });
  }

  scenario('when they come as events', async (sim) => {
    await sim.system.ready(sim.system.spawn(Parser));
    await oneByOne(() => sim.system.events.publish('text', '{'))(undefined, sim);
    expect(sim.failures).toHaveLength(COUNT);
  });

  scenario('when the actor has fetched them itself', async (sim) => {
    let batch = times(COUNT, () => '{');
    class Fetcher extends Parser {
      preStart() {
        this.ctx.timers.once('fetch', 10).fetch();
      }

      fetch() {
        for (const text of batch) this.forward(text);
        batch = [];
      }
    }
    sim.system.spawn(Fetcher).tell.parse('{');
    await sim.kit.advance(10);
    expect(sim.failures).toHaveLength(COUNT + 1);
  });
});

describe('an entity backs off', () => {
  const entityWith = ({ system }, state, preStart) =>
    system.entity(
      class Device extends Actor {
        preStart() {
          state.starts++;
          if (state.down) preStart(this.ctx);
        }

        connect() {
          if (state.down) raise('down');
        }

        ping() {
          return 'pong';
        }
      },
      'one',
    );

  scenario('if each activation leaves the next a message that throws', async (sim) => {
    const state = { starts: 0, down: true };
    entityWith(sim, state, (ctx) => times(2, () => ctx.self.tell.connect())).tell.ping();
    await sim.kit.advance(60_000);
    expect(state.starts).toSatisfy((starts) => starts >= 11 && starts <= 18);
  });

  scenario('if it cannot start, however often it is called, and keeps the messages meanwhile', async (sim) => {
    const state = { starts: 0, down: true };
    const entity = entityWith(sim, state, () => raise('down'));
    for (let ms = 0; ms < 2000; ms += 10) {
      entity.tell.ping();
      await sim.kit.advance(10);
    }
    expect(state.starts).toBeLessThan(9);
    state.down = false;
    const answer = outcomeOf(entity.ask.ping());
    await sim.kit.advance(2000);
    expect(answer.value).toBe('pong');
  });
});

scenario('jitter spreads the waits of a child that has reached the longest', async ({ spawn, spawnFrom, kit }) => {
  const startedAt = [];
  let now = 0;
  const preStart = () => {
    startedAt.push(now);
    raise('down');
  };
  await spawn(undefined, 'parent', {
    strategy: oneForOne({ decide: () => 'restart', backoff: { min: 1, max: 120 } }),
    preStart: ({ ctx }) => void spawnFrom(ctx, 'child', { preStart }),
  });
  for (now = 1; now < 1500; now++) await kit.advance(1);
  const moments = startedAt.slice(-9);
  const waits = moments.slice(1).map((ms, index) => ms - moments[index]);
  expect(Math.min(...waits)).toBeGreaterThanOrEqual(99);
  expect(Math.max(...waits)).toBeLessThanOrEqual(120);
  expect(new Set(waits).size).toBeGreaterThan(3);
});
