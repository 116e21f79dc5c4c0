import { AskTimeoutError, SerializationError } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';

const PRIORITY_CONFIG = 'ranked.mailbox-type = priority';

describe('a priority mailbox', () => {
  scenario(
    'serves the lower first, and equals in order',
    async ({ kit, spawnBusy, open, done }) => {
      const processor = await spawnBusy({ mailbox: 'ranked' });
      const messages = range(200).map((index) => [(((index * 37) % 11) - 5) / 2, index]);
      for (const message of messages) processor.with({ priority: message[0] }).tell.work(message);
      processor.tell.work([0, 'plain']);
      await kit.settle();
      await open('busy');
      expect(done).toEqual([...messages, [0, 'plain']].sort((a, b) => a[0] - b[0]));
    },
    PRIORITY_CONFIG,
  );

  scenario(
    'lends no priority to the message after a refused one, or to one that a getter sends',
    async ({ kit, spawnBusy, open, done }) => {
      const processor = await spawnBusy({ mailbox: 'ranked' });
      const urgent = processor.with({ priority: -1 });
      processor.tell.work('first');
      expect(() => urgent.tell.work(() => {})).toThrow(SerializationError);
      processor.tell.work('after the refusal');
      urgent.tell.work({
        get item() {
          processor.tell.work('from the getter');
          return 'urgent';
        },
      });
      await kit.settle();
      await open('busy');
      expect(done).toEqual([{ item: 'urgent' }, 'first', 'after the refusal', 'from the getter']);
    },
    PRIORITY_CONFIG,
  );

  scenario(
    'keeps a stop with drain behind the least urgent message',
    async ({ kit, system, spawnBusy, open, done }) => {
      const processor = await spawnBusy({ mailbox: 'ranked' });
      processor.with({ priority: 9 }).tell.work('last');
      const stop = outcomeOf(system.stop(processor, { drain: true }));
      await kit.settle();
      await open('busy');
      expect([stop.state, done]).toEqual(['resolved', ['last']]);
    },
    PRIORITY_CONFIG,
  );

  scenario(
    'with drop-oldest evicts the oldest of the least urgent',
    async ({ kit, spawnBusy, open, done, dead }) => {
      const processor = await spawnBusy({ mailbox: 'ranked' });
      for (const [item, priority] of [0, 5, 5, 1].entries()) processor.with({ priority }).tell.work(item);
      await kit.settle();
      await open('busy');
      expect([done, dead]).toEqual([[0, 3, 2], ['1 mailbox-full']]);
    },
    'ranked { mailbox-type = priority, mailbox-capacity = 3, overflow = drop-oldest }',
  );

  scenario(
    'gives each step of a stream the priority of its request',
    async ({ kit, spawnBusy, open, done }) => {
      const processor = await spawnBusy({ mailbox: 'ranked' });
      processor.tell.work('plain');
      const first = outcomeOf(processor.with({ priority: -1 }).stream.count(2).next());
      await kit.settle();
      await open('busy');
      expect([first.state, done]).toEqual(['resolved', [0, 1, 'finally', 'plain']]);
    },
    PRIORITY_CONFIG,
  );
});

describe('a mailbox', () => {
  /** Four messages, of which the third is urgent. */
  async function served({ kit, spawnBusy, open, done }, options) {
    const processor = await spawnBusy(options);
    for (const item of range(4)) processor.with({ priority: item === 2 ? -1 : 0 }).tell.work(item);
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
      async (sim) => expect(await served(sim, { mailbox: 'named' })).toEqual(order),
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
      async (sim) => expect(await served(sim, options)).toEqual([0, 1, 2]),
      `${PRIORITY_CONFIG}\n${config}`,
    );
  }
});

describe('a message past its ttl is a dead letter', () => {
  const places = {
    'a mailbox': ({ spawnBusy }) => spawnBusy(),
    "a pool's queue": ({ busyPool }) => busyPool({ size: 1 }),
    'the stash': async ({ spawn, run, whenOpen }) => {
      const processor = await spawn();
      await run(processor, ({ ctx }) => {
        ctx.become({ work: 'stash' });
        ctx.pipe(whenOpen('busy'), () => ctx.become({}));
      });
      return processor;
    },
  };

  for (const [place, make] of Object.entries(places)) {
    scenario(`in ${place}`, async (sim) => {
      const { kit, open, done, dead } = sim;
      const ref = await make(sim);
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
  const processor = await spawn();
  for (const bad of [{ priority: Number.NaN }, { ttl: -1 }]) expect(() => processor.with(bad)).toThrow(RangeError);
  for (const bad of [{ hashKey: {} }, { signal: true }, { priorty: 1 }])
    expect(() => processor.with(bad)).toThrow(TypeError);
});
