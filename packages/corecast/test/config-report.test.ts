import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseString } from '@corecast/hocon';
import { expect, test } from 'vitest';
import { describeConfig } from '../src/cli/config-report.ts';

const configs = new URL('../../../configs/', import.meta.url);
test.each(readdirSync(configs))('every key in configs/%s has an effect, on any machine', (name) => {
  for (const cores of [1, 512]) {
    const { ignored } = describeConfig(new URL(name, configs), { cores });
    // The reference also describes the executors, mailboxes and store that are not the default, and a deployment's keys.
    const unexplained = ignored.filter(
      (key) => name !== 'reference.conf' || !/-executor\.|\.default\.|-mailbox\.|\.postgres\./.test(key),
    );
    expect(unexplained).toEqual([]);
  }
});

test.each([
  ['', 4],
  ['thread-pool-executor.fixed-pool-size = 1', 1],
  ['fork-join-executor.parallelism-max = 6', 6],
])('a file that includes isolated.conf and adds { %s } has %i processes', (line, threads) => {
  const profile = JSON.stringify(fileURLToPath(new URL('isolated.conf', configs)));
  const config = parseString(`include required(${profile})\nisolated-dispatcher { ${line} }`);
  const { dispatchers } = describeConfig(config, { cores: 8 });
  expect(dispatchers.find(({ id }) => id === 'isolated-dispatcher')).toMatchObject({ threads });
});

test('a block with isolation = process is checked as a dispatcher, whatever else it holds', () => {
  const config = parseString('images { isolation = process, fixed-pool-size = 2 }');
  expect(() => describeConfig(config)).toThrow('did you mean images.thread-pool-executor.fixed-pool-size?');
});

test.each(['zebra = 1', 'cluster.seed-nodes = []', '__proto__.x = 1', 'pools { a.throughput = 1, zebra = 1 }'])(
  '%s is refused under corecast and ignored under akka',
  (line) => {
    expect(() => describeConfig(parseString(`corecast.${line}`))).toThrow('unknown key');
    expect(describeConfig(parseString(`akka.${line}`)).ignored).toHaveLength(1);
  },
);

test.each([
  'corecast.my-dispatcher',
  'corecast.io',
  'corecast.actor.default-db-dispatcher',
  'akka.actor.default-blocking-db-dispatcher',
  'akka.actor.default-dispatcher2',
  'corecast.actor.dispatchers.x',
  'app.db.dispatcher',
])('a dispatcher may stand at %s', (id) => {
  const { dispatchers, ignored } = describeConfig(parseString(`${id} { throughput = 9 }`));
  expect(dispatchers).toContainEqual(expect.objectContaining({ id, throughput: 9 }));
  expect(ignored).toEqual([]);
});

test.each([
  'db { type = postgres }',
  'event-dispatcher { url = x, type = kafka }',
  'limits { throughput = 10MB, burst = 2 }',
  'queue { stash-capacity = 5, name = x }',
])("the application's %s is left alone", (block) => {
  const { dispatchers, ignored, unusable } = describeConfig(parseString(block));
  expect([dispatchers.length, ignored, unusable]).toEqual([4, [], []]);
});

test("an alias is not among the ignored keys, unless it is the JVM's", () => {
  const text = 'd.throughput = 1, corecast.ui = main, akka { db = d, loggers-dispatcher = d, stream.dispatcher = d }';
  expect(describeConfig(parseString(text)).ignored).toEqual(['akka.loggers-dispatcher', 'akka.stream.dispatcher']);
});

test.each(['journal.plugin', 'snapshot-store.plugin', 'dynamodb.client.region', 'max-concurrent-recoveries'])(
  "Akka's own persistence.%s is listed as ignored",
  (key) => {
    expect(describeConfig(parseString(`pekko.persistence.${key} = x`)).ignored).toEqual([`pekko.persistence.${key}`]);
  },
);
