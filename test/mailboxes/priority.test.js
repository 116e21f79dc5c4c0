import { AskTimeoutError, SerializationError } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range, scenario, threadedScenario } from '../fixtures/simulated-workers.js';

const RANKED = 'ranked.mailbox-type = priority';

describe('a priority mailbox', () => {
  scenario(
    'serves the lower first, and equals in order',
    async ({ kit, spawnBusy, open, done }) => {
      const clerk = await spawnBusy({ mailbox: 'ranked' });
      const messages = range(200).map((index) => [(((index * 37) % 11) - 5) / 2, index]);
      for (const message of messages) clerk.with({ priority: message[0] }).tell.work(message);
      clerk.tell.work([0, 'plain']);
      await kit.settle();
      await open('busy');
      expect(done).toEqual([...messages, [0, 'plain']].sort((a, b) => a[0] - b[0]));
    },
    RANKED,
  );

  scenario(
    'lends no priority to the message after a refused one, or to one that a getter sends',
    async ({ kit, spawnBusy, open, done }) => {
      const clerk = await spawnBusy({ mailbox: 'ranked' });
      const urgent = clerk.with({ priority: -1 });
      clerk.tell.work('first');
      expect(() => urgent.tell.work(() => {})).toThrow(SerializationError);
      clerk.tell.work('after the refusal');
      urgent.tell.work({
        get item() {
          clerk.tell.work('from the getter');
          return 'urgent';
        },
      });
      await kit.settle();
      await open('busy');
      expect(done).toEqual([{ item: 'urgent' }, 'first', 'after the refusal', 'from the getter']);
    },
    RANKED,
  );

  scenario(
    'keeps a stop with drain behind the least urgent message',
    async ({ kit, system, spawnBusy, open, done }) => {
      const clerk = await spawnBusy({ mailbox: 'ranked' });
      clerk.with({ priority: 9 }).tell.work('last');
      const stop = outcomeOf(system.stop(clerk, { drain: true }));
      await kit.settle();
      await open('busy');
      expect([stop.state, done]).toEqual(['resolved', ['last']]);
    },
    RANKED,
  );

  scenario(
    'with drop-oldest evicts the oldest of the least urgent',
    async ({ kit, spawnBusy, open, done, dead }) => {
      const clerk = await spawnBusy({ mailbox: 'ranked' });
      for (const [item, priority] of [0, 5, 5, 1].entries()) clerk.with({ priority }).tell.work(item);
      await kit.settle();
      await open('busy');
      expect([done, dead]).toEqual([[0, 3, 2], ['1 mailbox-full']]);
    },
    'ranked { mailbox-type = priority, mailbox-capacity = 3, overflow = drop-oldest }',
  );

  scenario(
    'gives each step of a stream the priority of its request',
    async ({ kit, spawnBusy, open, done }) => {
      const clerk = await spawnBusy({ mailbox: 'ranked' });
      clerk.tell.work('plain');
      const first = outcomeOf(clerk.with({ priority: -1 }).stream.count(2).next());
      await kit.settle();
      await open('busy');
      expect([first.state, done]).toEqual(['resolved', [0, 1, 'finally', 'plain']]);
    },
    RANKED,
  );
});

describe('a mailbox', () => {
  /** Four messages, of which the third is urgent. */
  async function served({ kit, spawnBusy, open, done }, options) {
    const clerk = await spawnBusy(options);
    for (const item of range(4)) clerk.with({ priority: item === 2 ? -1 : 0 }).tell.work(item);
    await kit.settle();
    await open('busy');
    return done;
  }

  for (const [type, order] of [
    ['akka.dispatch.UnboundedMailbox', [0, 1, 2, 3]],
    ['akka.dispatch.BoundedMailbox', [0, 1, 2, 3]],
    ['org.apache.pekko.dispatch.NonBlockingBoundedMailbox', [0, 1, 2]],
    ['akka.dispatch.UnboundedControlAwareMailbox', [2, 0, 1, 3]],
    ['akka.dispatch.BoundedControlAwareMailbox', [2, 0, 1, 3]],
    ['akka.dispatch.UnboundedStablePriorityMailbox', [2, 0, 1, 3]],
  ]) {
    scenario(
      `of type ${type} serves ${order}`,
      async (office) => expect(await served(office, { mailbox: 'named' })).toEqual(order),
      `named { mailbox-type = "${type}", mailbox-capacity = 3 }`,
    );
  }

  for (const [how, config, options] of [
    ['its dispatcher', 'left { mailbox-type = bounded, mailbox-capacity = 3 }', {}],
    ['the default', 'corecast.actor.default-mailbox { mailbox-type = bounded, mailbox-capacity = 3 }', {}],
    ['a deployment, over the code', 'akka.actor.deployment./a.mailbox = three', { name: 'a', mailbox: 'ranked' }],
  ]) {
    threadedScenario(
      `is chosen by ${how}`,
      async (office) => expect(await served(office, options)).toEqual([0, 1, 2]),
      `${RANKED}\n${config}`,
    );
  }
});

describe('a message past its ttl is a dead letter', () => {
  const places = {
    'a mailbox': ({ spawnBusy }) => spawnBusy(),
    "a pool's queue": ({ busyPool }) => busyPool({ size: 1 }),
    'the stash': async ({ spawn, run, passed }) => {
      const clerk = await spawn();
      await run(clerk, ({ ctx }) => {
        ctx.become({ work: 'stash' });
        ctx.pipe(passed('busy'), () => ctx.become({}));
      });
      return clerk;
    },
  };

  for (const [place, make] of Object.entries(places)) {
    scenario(`in ${place}`, async (office) => {
      const { kit, open, done, dead } = office;
      const ref = await make(office);
      ref.with({ ttl: 99 }).tell.work('stale');
      const ask = outcomeOf(ref.with({ ttl: 99 }).ask.work('asked'));
      ref.with({ ttl: 100 }).tell.work('fresh');
      await kit.advance(100);
      await open('busy', 'busy 0');
      expect([done, dead]).toEqual([['fresh'], ['stale expired', 'asked expired']]);
      expect(ask.error).toBeInstanceOf(AskTimeoutError);
    });
  }
});

scenario('with refuses options that make no sense', async ({ spawn }) => {
  const clerk = await spawn();
  for (const bad of [{ priority: Number.NaN }, { ttl: -1 }]) expect(() => clerk.with(bad)).toThrow(RangeError);
  for (const bad of [{ hashKey: {} }, { signal: true }, { priorty: 1 }])
    expect(() => clerk.with(bad)).toThrow(TypeError);
});
