/** What corecast has to recognise in the config files of Akka and Pekko. */
import { formatPath, fromObject } from '@corecast/hocon';
import { type ConfigDocument, Entry } from './entry.js';
import { isMisspelling } from './spelling.js';

/** Prefixes each class name with the top package of Akka, and with that of Pekko. */
export function akkaClasses<const T>(meanings: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(
    Object.entries(meanings).flatMap(([name, meaning]) => [
      [`akka.${name}`, meaning],
      [`org.apache.pekko.${name}`, meaning],
    ]),
  );
}

/** Keys and whole sections that have no use in corecast, by the path of the block they stand in. */
export type JvmKeys = ReadonlyMap<string, readonly string[]>;

const names = (list: string) => list.trim().split(/\s+/);

/** Any unknown key is ignored under `akka` and `pekko`. These keys are ignored under `corecast` too. */
export const JVM_ROOT_KEYS: JvmKeys = new Map([
  [
    '',
    names(`
      circuit-breaker coordinated-shutdown coordination daemonic discovery extensions fail-mixed-versions grpc home
      http io java-flight-recorder jvm-exit-on-fatal-error jvm-shutdown-hooks kafka library-extensions license-key
      log-config-on-start log-dead-letters-during-shutdown log-dead-letters-suspend-duration logger-startup-timeout
      loggers loggers-dispatcher logging-filter management remote scheduler serialization ssl-config stdout-loglevel
      stream test use-slf4j version`),
  ],
  [
    'actor',
    names(`
      allow-java-serialization creation-timeout debug dsl enable-additional-serialization-bindings internal-dispatcher
      mailbox no-serialization-verification-needed-class-prefix provider router serialization-bindings
      serialization-identifiers serialize-creators serializers testkit typed unstarted-push-timeout
      warn-about-java-serializer-usage warn-on-no-serialization-verification`),
  ],
]);

const VIRTUAL_THREAD_KEYS = names('virtualize virtual-thread-start-number');

export const JVM_DISPATCHER_KEYS: JvmKeys = new Map([
  ['', names('attempt-teamwork mailbox-requirement shutdown-timeout')],
  [
    'fork-join-executor',
    [...names('maximum-pool-size maximum-spare-threads minimum-runnable task-peeking-mode'), ...VIRTUAL_THREAD_KEYS],
  ],
  [
    'thread-pool-executor',
    [
      ...names(`
        allow-core-timeout keep-alive-time max-pool-size-factor max-pool-size-max max-pool-size-min task-queue-size
        task-queue-type`),
      ...VIRTUAL_THREAD_KEYS,
    ],
  ],
  [
    'affinity-pool-executor',
    names('fair-work-distribution idle-cpu-level queue-selector rejection-handler task-queue-size'),
  ],
  ['virtual-thread-executor', VIRTUAL_THREAD_KEYS],
]);

export const JVM_DEPLOYMENT_KEYS: JvmKeys = new Map([
  [
    '',
    names(`
      cluster metrics-selector optimal-size-exploring-resizer remote resizer tail-chopping-router target
      virtual-nodes-factor within`),
  ],
]);

/** The sections that both Akka and corecast have, with different keys. */
export const SHARED_SECTIONS = ['cluster', 'persistence'];

const JVM_PERSISTENCE_KEYS = names(`
  at-least-once-delivery cassandra dispatchers fsm internal-stash-overflow-strategy max-concurrent-recoveries query
  r2dbc snapshot-store state typed`);

/**
 * Whether a section is Akka's own `cluster` or `persistence`, which corecast ignores as a whole.
 * @param section as written directly under one name of the root
 * @param defaults the reference's root
 */
export function isJvmSection(section: Entry, defaults: Entry): boolean {
  if (!SHARED_SECTIONS.includes(section.name) || section.keys[0] === 'corecast' || !section.isBlock) return false;
  const [written, known] = [section.childNames(), defaults.child(section.name).childNames()];
  if (section.name === 'cluster') return written.some((name) => !known.includes(name));

  // `journal = postgres` is corecast's key. Ignoring it would silently select the default store.
  if (section.child('journal').exists) return section.child('journal').isBlock;
  const isKnown = (name: string): boolean => known.some((key) => name === key || isMisspelling(name, key));
  return written.some((name) => JVM_PERSISTENCE_KEYS.includes(name)) || !written.some(isKnown);
}

const mailbox = (name: string) => ({ 'mailbox-type': `akka.dispatch.${name}` });
const forkJoin = (max: number) => ({
  type: 'Dispatcher',
  executor: 'fork-join-executor',
  'fork-join-executor': { 'parallelism-min': 1, 'parallelism-factor': 1, 'parallelism-max': max },
});
const PINNED = { type: 'PinnedDispatcher' };
const BLOCKING_IO = 'akka.actor.default-blocking-io-dispatcher';

/**
 * The dispatchers and mailboxes that Akka defines, by id; a string is an alias. Files and code name them without
 * defining them. Each is a fallback for its exact path only, so an enclosing section such as `akka.io` is not an id.
 */
const AKKA_BLOCKS: Readonly<Record<string, object | string>> = {
  bounded: mailbox('BoundedMailbox'),
  'akka.actor.mailbox.unbounded-queue-based': mailbox('UnboundedMailbox'),
  'akka.actor.mailbox.bounded-queue-based': mailbox('BoundedMailbox'),
  'akka.actor.mailbox.unbounded-deque-based': mailbox('UnboundedDequeBasedMailbox'),
  'akka.actor.mailbox.bounded-deque-based': mailbox('BoundedDequeBasedMailbox'),
  'akka.actor.mailbox.unbounded-control-aware-queue-based': mailbox('UnboundedControlAwareMailbox'),
  'akka.actor.mailbox.bounded-control-aware-queue-based': mailbox('BoundedControlAwareMailbox'),
  'akka.actor.mailbox.logger-queue': mailbox('UnboundedMailbox'),
  'akka.actor.typed.default-mailbox': mailbox('SingleConsumerOnlyUnboundedMailbox'),

  'akka.actor.internal-dispatcher': forkJoin(64),
  'akka.io.pinned-dispatcher': PINNED,
  'akka.kafka.default-dispatcher': {
    type: 'Dispatcher',
    executor: 'thread-pool-executor',
    'thread-pool-executor': { 'fixed-pool-size': 16 },
  },
  'akka.persistence.dispatchers.default-plugin-dispatcher': PINNED,
  'akka.persistence.dispatchers.default-replay-dispatcher': forkJoin(8),
  'akka.persistence.dispatchers.default-stream-dispatcher': forkJoin(8),
  'akka.remote.default-remote-dispatcher': forkJoin(16),
  'akka.stream.blocking-io-dispatcher': BLOCKING_IO,
  'akka.stream.default-blocking-io-dispatcher': BLOCKING_IO,
  'akka.stream.materializer.blocking-io-dispatcher': BLOCKING_IO,
  'akka.stream.materializer.dispatcher': 'akka.actor.default-dispatcher',
  'akka.test.calling-thread-dispatcher': { type: 'CallingThreadDispatcher' },
};

/** Maps an entry's path, in which the root is spelt `corecast`, to the block's id. */
const IDS_BY_PATH = new Map(Object.keys(AKKA_BLOCKS).map((id) => [id.replace(/^akka\./, 'corecast.'), id]));

let document: ConfigDocument | undefined;

/** Akka's block or alias at exactly this path, if it has one. */
export function akkaBlockAt(path: readonly string[]): Entry | undefined {
  const id = IDS_BY_PATH.get(formatPath(path));
  if (id === undefined) return undefined;
  document ??= { config: fromObject(AKKA_BLOCKS, "Akka's defaults"), isReference: true };
  return new Entry(path, [{ document, keys: id.split('.') }]);
}

export function akkaBlocks(): Entry[] {
  return [...IDS_BY_PATH.keys()].map((path) => akkaBlockAt(path.split('.'))!);
}

/** The blocks under `akka` as lines of HOCON, so that substitutions can refer to them. */
export function akkaBlockLines(): string[] {
  const underRoot = Object.entries(AKKA_BLOCKS).filter(([id]) => id.startsWith('akka.'));
  return underRoot.map(([id, block]) => `${id} = ${JSON.stringify(block)}`);
}
