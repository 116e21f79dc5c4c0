// What Akka's and Pekko's configs hold that corecast has to recognise.

/** Spells each of Akka's classes, given without the top package, the ways that Akka and Pekko do. */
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

/** Under `akka` and `pekko` any foreign key is ignored; these are also ignored under `corecast`. */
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
