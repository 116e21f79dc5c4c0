import { once } from 'node:events';
import { Actor, Rejection } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range } from '../fixtures/helpers.js';
import { scenario, threadedScenario } from '../fixtures/simulated-processors.js';
import { rejectionOf } from '../fixtures/system.js';

const WINDOW = 'corecast.actor.stream-window = 4';

/** Reads to the end in the background. */
function read(stream) {
  const items = [];
  const reading = async () => {
    for await (const item of stream) items.push(item);
  };
  return Object.assign(outcomeOf(reading()), { items });
}

const sourceOf = (generate) =>
  class Source extends Actor {
    items() {
      return generate(this.ctx);
    }
  };

const sources = {
  'an actor': ({ spawn }) => spawn(),
  'a balancing pool': ({ pool }) => pool(),
  'a round-robin pool with maxQueue': ({ pool }) => pool({ router: 'round-robin', maxQueue: 2 }),
  'a group of a pool': async ({ system, pool }) => system.group([await pool()]),
};

describe.each(Object.entries(sources))('a stream from %s', (_, make) => {
  const windowed = (title, body) => scenario(title, async (sim) => body(sim, await make(sim)), WINDOW);

  windowed('gives every item, in order', async ({ kit }, source) => {
    const reader = read(source.stream.count(100));
    await kit.settle();
    expect([reader.state, reader.items]).toEqual(['resolved', range(100)]);
  });

  windowed('runs only a window ahead, and runs its finally when the reader leaves', async ({ kit, done }, source) => {
    for await (const item of source.stream.count()) {
      await kit.settle();
      expect(done.length).toBeLessThanOrEqual(item + 1 + 4);
      if (item === 10) break;
    }
    await kit.settle();
    expect(done.at(-1)).toBe('finally');
  });

  windowed("ends with its signal's reason", async ({ kit, done }, source) => {
    const controller = new AbortController();
    const stream = source.with({ signal: controller.signal }).stream.count();
    await stream.next();
    controller.abort('enough');
    await kit.settle();
    expect(done.at(-1)).toBe('finally');
    await expect(stream.next()).rejects.toBe('enough');
  });

  threadedScenario("runs its finally when the reader's thread is lost", async (sim) => {
    const { kit, spawnSecond, run, done } = sim;
    const reader = await spawnSecond();
    await run(reader, (_, source) => source.stream.count().next(), await make(sim));
    expect(done).not.toContain('finally');
    await kit.killThreadOf(reader);
    expect(done.at(-1)).toBe('finally');
  });
});

describe('a stream', () => {
  scenario('ends at once if its reader leaves during a read', async ({ kit, system }) => {
    let aborted = false;
    const Source = sourceOf(async function* ({ messageSignal }) {
      await once(messageSignal, 'abort');
      aborted = true;
      yield 'late';
    });
    const stream = system.spawn(Source).stream.items();
    const pending = rejectionOf(stream.next());
    await kit.advance(0);
    expect(await Promise.all([pending, stream.return()])).toMatchObject([{ name: 'AbortError' }, { done: true }]);
    await kit.settle();
    expect(aborted).toBe(true);
  });

  scenario('lets other messages run between its steps', async ({ kit, spawnBusy, open, done }) => {
    const processor = await spawnBusy();
    const readers = [read(processor.stream.count(3)), read(processor.stream.count(3))];
    processor.tell.work('between');
    await kit.settle();
    await open('busy');
    expect(done).toEqual(['between', 0, 0, 1, 1, 2, 2, 'finally', 'finally']);
    expect(readers.map(({ items }) => items)).toEqual([range(3), range(3)]);
  });

  scenario('has a timeout for each item, not for the whole', async ({ kit, spawn, whenOpen, open }) => {
    const Source = sourceOf(async function* () {
      for (const item of range(4)) yield await whenOpen(item).then(() => item);
    });
    const reader = read((await spawn({}, Source)).with({ timeout: 100 }).stream.items());
    for (const item of range(3)) {
      await kit.advance(99);
      await open(item);
    }
    expect([reader.state, reader.items]).toEqual(['pending', range(3)]);
    await kit.advance(100);
    expect(reader.code).toBe('ASK_TIMEOUT');
  });

  scenario('does not time out a slow reader', async ({ kit, spawn }) => {
    const stream = (await spawn()).with({ timeout: 100 }).stream.count();
    await stream.next();
    await kit.advance(3_600_000);
    expect(await stream.next()).toEqual({ value: 1, done: false });
  });

  for (const [kind, error, failures] of [
    ['an error', new RangeError('broken'), 1],
    ['a Rejection', new Rejection('broken'), 0],
  ]) {
    scenario(`brings ${kind} to the reader, after the items before it`, async ({ kit, spawn, logs }) => {
      const Source = sourceOf(async function* () {
        yield* [0, 1];
        throw error;
      });
      const reader = read((await spawn({}, Source)).stream.items());
      await kit.settle();
      expect(reader.items).toEqual([0, 1]);
      expect(reader.error).toBeInstanceOf(error.constructor);
      expect(logs).toHaveLength(failures);
    });
  }

  for (const [ending, end] of [
    ['a stop', ({ system }, processor) => system.stop(processor)],
    ['a restart', ({ kit }, processor) => kit.restart(processor)],
  ]) {
    scenario(`brings ${ending} to the reader, and runs its finally`, async (sim) => {
      const processor = await sim.spawn();
      const stream = processor.stream.count();
      await stream.next();
      await end(sim, processor);
      const reader = read(stream);
      await sim.kit.settle();
      expect([reader.code, sim.done.at(-1)]).toEqual(['ACTOR_STOPPED', 'finally']);
    });
  }

  threadedScenario("brings the loss of the source's thread to the reader", async ({ kit, spawn }) => {
    const processor = await spawn();
    const stream = processor.stream.count();
    await stream.next();
    await kit.killThreadOf(processor);
    const reader = read(stream);
    await kit.settle();
    expect(reader.code).toBe('THREAD_LOST');
  });

  threadedScenario("runs its finally when the reader's pinned thread ends", async (sim) => {
    const { kit, system, spawn, run, done } = sim;
    const reader = await spawn({ dispatcher: 'pinned' });
    await run(reader, (_, source) => source.stream.count().next(), await spawn());
    await system.stop(reader);
    await kit.settle();
    expect(done.at(-1)).toBe('finally');
  });

  for (const ending of ['the reader leaves', 'the actor stops']) {
    scenario(`aborts the messageSignal of an earlier step when ${ending}`, async ({ kit, system, spawn, done }) => {
      const Source = sourceOf(async function* ({ messageSignal }) {
        yield 'first';
        await new Promise((resolve) => messageSignal.addEventListener('abort', resolve));
        done.push('aborted');
      });
      const source = await spawn({}, Source);
      const stream = source.stream.items();
      await stream.next();
      await kit.settle();
      void (ending === 'the actor stops' ? system.stop(source) : stream.return());
      await kit.settle();
      expect(done).toEqual(['aborted']);
    });
  }

  scenario('ends at an item that cannot be sent', async ({ kit, spawn, done }) => {
    const Source = sourceOf(async function* () {
      try {
        yield* [0, () => {}, 2];
      } finally {
        done.push('finally');
      }
    });
    const reader = read((await spawn({}, Source)).stream.items());
    await kit.settle();
    expect([reader.items, reader.code, done]).toEqual([[0], 'SERIALIZATION', ['finally']]);
  });

  const iterable = (open) => () => ({ [Symbol.asyncIterator]: open });
  for (const [what, generate, message] of [
    ['is no iterable', () => 7, /not an async generator/],
    ['cannot be opened', iterable(() => JSON.parse('{')), /JSON/],
    ['has no next', iterable(() => ({})), /next/],
    ['gives no result', iterable(() => ({ next: async () => {} })), /not an object/],
  ]) {
    scenario(`of something that ${what} rejects`, async ({ kit, spawn }) => {
      const reader = read((await spawn({}, sourceOf(generate))).stream.items());
      await kit.settle();
      expect(reader.error?.message).toMatch(message);
    });
  }

  scenario('from the actor itself, or from a broadcast, is refused', async ({ kit, spawn, pool, run }) => {
    const own = outcomeOf(run(await spawn(), ({ ctx }) => ctx.self.stream.count()));
    const broadcast = read((await pool({ router: 'broadcast' })).stream.count());
    await kit.settle();
    expect([own.code, broadcast.code]).toEqual(['SELF_ASK', 'NO_ROUTEE']);
  });
});
