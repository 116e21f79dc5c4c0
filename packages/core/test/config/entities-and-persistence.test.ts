import { resolve } from 'node:path';
import { settingsFromData } from '@corecast/core/config';
import { ConfigError } from '@corecast/hocon';
import { describe, expect, test } from 'vitest';
import { load } from './fixtures.ts';

const DEFAULTS = {
  entities: { idleMs: 120_000, maxLive: 100_000 },
  persistence: {
    store: { kind: 'sqlite', path: resolve('corecast.db'), driver: 'auto', vacuumUpToBytes: Infinity },
    parkAfter: Infinity,
    timeoutMs: 10_000,
    pollMs: 1000,
    retryBackoff: { min: 100, max: 5000 },
    snapshotEvery: 100,
  },
};

test('the defaults', () => {
  expect(load('')).toMatchObject(DEFAULTS);
});

test.each<[string, object]>([
  ['entities { passivate-after = 5s, max-live = 7 }', { entities: { idleMs: 5000, maxLive: 7 } }],
  ['entities { passivate-after = off, max-live = off }', { entities: { idleMs: Infinity, maxLive: Infinity } }],
  ['persistence.sqlite.path = "data/a.db"', { persistence: { store: { path: resolve('data/a.db') } } }],
  ['persistence.sqlite.path = ":memory:"', { persistence: { store: { path: ':memory:' } } }],
  [
    'persistence { journal = postgresql, postgres.url = "postgresql://localhost/a" }',
    { persistence: { store: { kind: 'postgres', url: 'postgresql://localhost/a' } } },
  ],
  ['persistence { timeout = 2s, poll-interval = 5ms }', { persistence: { timeoutMs: 2000, pollMs: 5 } }],
  ['persistence.retry-backoff.max = 1m', { persistence: { retryBackoff: { min: 100, max: 60_000 } } }],
  ['persistence.snapshot-every = off', { persistence: { snapshotEvery: Infinity } }],
])('%s holds under each root, and on every thread', (line, expected) => {
  for (const root of ['corecast', 'akka', 'pekko']) {
    expect(settingsFromData(structuredClone(load(`${root}.${line}`).toData()))).toMatchObject(expected);
  }
});

test.each([
  ['entities.passivate-after = never', 'or off, found "never"'],
  ['entities.max-live = 0', 'a whole number'],
  ['entities.maxLive = 5', 'did you mean max-live?'],
  ['persistence = sqlite', 'expected a block'],
  ['persistence.journal = postgress', 'did you mean postgres?'],
  ['persistence.jornal = postgres', 'did you mean journal?'],
  ['persistence.postgres.url = "postgres:///a"', 'add persistence.journal = postgres'],
  ['persistence.journal = postgres', 'needs persistence.postgres.url'],
  ['persistence.sqlite.path = ""', "a file's path"],
  ['persistence.sqlite.file = a', 'unknown key'],
  ['persistence.timeout = 0', 'expected a duration'],
  ['persistence.poll-interval = off', 'expected a duration'],
  ['persistence.retry-backoff.min = 1m', 'at most max'],
  ['persistence.snapshot-every = 0', 'or off'],
])('%s is refused where it stands', (line, problem) => {
  for (const root of ['corecast', 'akka']) {
    const attempt = () => load(`\n${root}.${line}`);
    expect(attempt).toThrow(ConfigError);
    expect(attempt).toThrow(problem);
    expect(attempt).toThrow(new RegExp(`app\\.conf:2:\\d+: ${root}\\.${line.split(' ')[0]}`));
  }
});

test.each(['"mysql://ann:secret@localhost/a"', '["postgres://ann:secret@localhost/a"]'])(
  'the error for the URL %s does not show its password',
  (url) => {
    const attempt = () => load(`corecast.persistence { journal = postgres, postgres.url = ${url} }`);
    expect(attempt).toThrow(/postgres\.url: expected a URL(?!.*secret)/s);
  },
);

describe("Akka's own persistence block", () => {
  test.each([
    'journal.plugin = "jdbc-journal"',
    'snapshot-store.plugin = "jdbc-snapshot-store"',
    'dynamodb.client.region = "eu-west-1"',
    'max-concurrent-recoveries = 5',
  ])('with %s is ignored, and refused under corecast', (line) => {
    expect(load(`akka.persistence.${line}`)).toMatchObject(DEFAULTS);
    expect(() => load(`corecast.persistence.${line}`)).toThrow(ConfigError);
  });

  test("does not get in the way of corecast's", () => {
    const { persistence } = load('akka.persistence.journal.plugin = x, corecast.persistence.snapshot-every = 3');
    expect(persistence).toEqual({ ...DEFAULTS.persistence, snapshotEvery: 3 });
  });

  test('is not ignored once it names a store', () => {
    const text = 'akka.persistence { journal = postgres, postgres.url = "postgres:///a", snapshot-store.plugin = x }';
    expect(() => load(text)).toThrow('akka.persistence.snapshot-store: unknown key');
  });
});

test('the journal has one thread that is never killed, whatever the default dispatcher says', () => {
  const settings = load('corecast.actor.default-dispatcher { type = PinnedDispatcher, max-handler-time = 1s }');
  expect(settings.dispatcher('journal-dispatcher')).toMatchObject({
    type: 'Dispatcher',
    threads: 1,
    maxHandlerTimeMs: Infinity,
  });
});
