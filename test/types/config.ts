import { ActorSystem, type ConfigObject } from 'corecast';
import { TestKit } from 'corecast/testkit';

interface Shop {
  shop: { rate: number };
}

export function accepted(shop: Shop, parsed: object, record: Record<string, unknown>) {
  ActorSystem.start({ config: shop });
  ActorSystem.start({ config: parsed });
  ActorSystem.start({ config: record });
  ActorSystem.start({ config: { corecast: record } });
  ActorSystem.start({ config: { corecast: { ...parsed, persistence: record, actor: { deployment: record } } } });
  ActorSystem.start({ config: { corecast: { 'db.throughput': 1, 'actor.deployment./a.router': 'random' } } });
  ActorSystem.start({
    config: {
      shop: { anything: [1] },
      akka: { loggers: [] },
      db: { 'thread-pool-executor': { 'fixed-pool-size': 4 } },
      'corecast.wire.ring-size': '64KiB',
      'corecast.files': { throughput: 1 },
      'corecast.cache.throughput': 1,
      'corecast.actor.deployment': { '/a': { router: 'random' } },
      corecast: {
        cores: process.env.CORES,
        'shutdown.signals': ['SIGTERM'],
        images: { isolation: 'process', recycle: { 'after-messages': 10 } },
        pools: { small: { 'mailbox-capacity': 10 } },
        reports: 'db-dispatcher',
        'video.fork-join-executor.parallelism-max': 2,
        actor: {
          'stop-timeout': 100,
          own: { type: 'PinnedDispatcher' },
          'default-blocking-io-dispatcher': 'db',
          deployment: {
            '/a/*': { resizer: { 'upper-bound': 4 }, 'routees.paths': [] },
            '/b': null,
            'default.mailbox': 'bounded',
          },
        },
      },
    },
  });
}

export const misspelt: ConfigObject[] = [
  // @ts-expect-error beside a right key
  { shop: 1, corecast: { cores: 2, askTimeout: 5000 } },
  // @ts-expect-error "ring-sise"
  { corecast: { cores: 2, wire: { 'ring-sise': 1024 } } },
  // @ts-expect-error a section
  { corecast: { cores: 2, persistance: { journal: 'postgres' } } },
  // @ts-expect-error in a path
  { 'corecast.ask-timeot': '5s' },
  // @ts-expect-error in a path under the root
  { corecast: { cores: 2, 'actor.stop-timout': '5s' } },
  // @ts-expect-error "Did you mean to write 'throughput'?"
  { corecast: { actor: { 'default-dispatcher': { type: 'Dispatcher', througput: 1 } } } },
  // @ts-expect-error "paralelism-max"
  { corecast: { cores: 2, db: { throughput: 1, 'fork-join-executor': { 'paralelism-max': 1 } } } },
  // @ts-expect-error "Did you mean to write 'dispatcher'?"
  { corecast: { actor: { deployment: { '/a': { router: 'random', dispacher: 'db' } } } } },
];

export function misspeltInACall() {
  // @ts-expect-error "MisspeltKey"
  ActorSystem.start({ config: { corecast: { 'ask-timeot': '5s' } } });
  // @ts-expect-error in the test kit
  TestKit.start({ config: { corecast: { loglevl: 'off' } } });
}
