import { loadSettings, settingsFromData } from '@corecast/core/config';
import { describe, expect, test } from 'vitest';
import { file, load } from './fixtures.ts';

describe.each(['akka', 'pekko'])('a built-in id under %s', (root) => {
  test.each([
    ['actor.mailbox.unbounded-queue-based', Infinity, false],
    ['actor.mailbox.unbounded-deque-based', Infinity, false],
    ['actor.mailbox.unbounded-control-aware-queue-based', Infinity, true],
    ['actor.mailbox.bounded-queue-based', 1000, false],
    ['actor.mailbox.bounded-deque-based', 1000, false],
    ['actor.mailbox.bounded-control-aware-queue-based', 1000, true],
    ['actor.typed.default-mailbox', Infinity, false],
  ])('%s is a mailbox', (path, capacity, prioritized) => {
    const settings = load(`${root}.actor.deployment./a.mailbox = ${root}.${path}`);
    expect(settings.mailbox(settings.deployment('/user/a')!.mailbox!)).toMatchObject({ capacity, prioritized });
  });

  test.each<[string, object]>([
    ['actor.internal-dispatcher', { id: 'akka.actor.internal-dispatcher', threads: 8 }],
    ['io.pinned-dispatcher', { type: 'PinnedDispatcher' }],
    ['stream.default-blocking-io-dispatcher', { id: 'default-blocking-io-dispatcher' }],
    ['stream.materializer.blocking-io-dispatcher', { id: 'default-blocking-io-dispatcher' }],
    ['stream.materializer.dispatcher', { id: 'default-dispatcher' }],
    ['persistence.dispatchers.default-plugin-dispatcher', { type: 'PinnedDispatcher' }],
    ['test.calling-thread-dispatcher', { type: 'CallingThreadDispatcher' }],
  ])('%s is a dispatcher', (path, expected) => {
    expect(load('').dispatcher(`${root}.${path}`)).toMatchObject(expected);
  });

  test('takes what the file leaves out from Akka, on every thread', () => {
    const here = load(`${root} {
      io.pinned-dispatcher.throughput = 2, actor.mailbox.bounded-queue-based.mailbox-capacity = 5 }`);
    const there = settingsFromData(structuredClone(here.toData()));
    const dispatchers = ['io.pinned-dispatcher', 'actor.internal-dispatcher'].map((path) =>
      here.dispatcher(`${root}.${path}`),
    );
    expect(dispatchers[0]).toMatchObject({ type: 'PinnedDispatcher', throughput: 2 });
    expect(dispatchers.map(({ index }) => there.dispatcherAt(index))).toEqual(dispatchers);
    expect(there.mailbox(`${root}.actor.mailbox.bounded-queue-based`).capacity).toBe(5);
  });

  test('may be copied by a substitution', () => {
    const settings = loadSettings(
      file(
        'app.conf',
        `
      small = \${${root}.actor.mailbox.bounded-queue-based} { mailbox-capacity = 5 }
      own = \${${root}.io.pinned-dispatcher}`,
      ),
    );
    expect([settings.mailbox('small').capacity, settings.dispatcher('own').type]).toEqual([5, 'PinnedDispatcher']);
  });
});

test('the id bounded is bounded, with or without a block', () => {
  const capacities = ['', 'bounded.mailbox-capacity = 5'].map((text) => load(text).mailbox('bounded').capacity);
  expect(capacities).toEqual([1000, 5]);
});

test.each(['akka.io', 'stream', 'akka.actor.mailbox'])('the section %s around a built-in block is no id', (id) => {
  expect(() => load('').dispatcher(id)).toThrow('unknown dispatcher');
});
