/**
 * The keys of a config that is written as an object. A test holds them to reference.conf. Values are checked only at
 * the start, since any of them may be given as text.
 */
import type { Config } from '@corecast/hocon';

type Value = string | number | boolean | null | readonly string[];

type Values<Names extends string> = Record<Names, Value>;

type BackoffKeys = Values<'min' | 'max'>;

type ParallelismKeys = Values<'parallelism-min' | 'parallelism-factor' | 'parallelism-max'>;

type MailboxKeys = Values<
  | 'mailbox-type'
  | 'mailbox-capacity'
  | 'overflow'
  | 'push-window'
  | 'push-window-size'
  | 'mailbox-push-timeout-time'
  | 'stash-capacity'
>;

interface DispatcherKeys
  extends MailboxKeys,
    Values<
      | 'type'
      | 'executor'
      | 'throughput'
      | 'throughput-deadline-time'
      | 'blocked-thread-warning'
      | 'max-handler-time'
      | 'idle-timeout'
      | 'isolation'
      | 'max-memory'
      | 'nice'
    > {
  'fork-join-executor': ParallelismKeys;
  'thread-pool-executor': Values<
    'fixed-pool-size' | 'core-pool-size-min' | 'core-pool-size-factor' | 'core-pool-size-max'
  >;
  'affinity-pool-executor': ParallelismKeys;
  'default-executor': Values<'fallback'>;
  'virtual-thread-executor': Values<'fallback'>;
  'resource-limits': Values<'max-old-generation-size' | 'max-young-generation-size' | 'code-range-size' | 'stack-size'>;
  recycle: Values<'after-memory' | 'after-messages'>;
}

interface DeploymentKeys extends Values<'dispatcher' | 'mailbox' | 'router' | 'nr-of-instances' | 'max-queue'> {
  routees: Values<'paths'>;
  resizer: Values<'enabled' | 'lower-bound' | 'upper-bound' | 'idle'>;
  'pool-dispatcher': DispatcherKeys;
}

interface ActorKeys
  extends Values<
    | 'guardian-supervisor-strategy'
    | 'stop-timeout'
    | 'serialize-messages'
    | 'mailbox-memory'
    | 'stream-window'
    | 'stream-window-size'
  > {
  'default-dispatcher': DispatcherKeys;
  'default-blocking-io-dispatcher': DispatcherKeys;
  'journal-dispatcher': DispatcherKeys;
  'default-mailbox': MailboxKeys;
  'routee-restart-backoff': BackoffKeys;
  deployment: { [path: string]: DeploymentKeys };
}

interface RootKeys
  extends Values<
    | 'config-root'
    | 'cores'
    | 'max-threads'
    | 'ask-timeout'
    | 'loglevel'
    | 'log-dead-letters'
    | 'context-propagation'
    | 'hop-limit'
    | 'log-messages'
    | 'on-uncaught-error'
  > {
  tracing: Values<'enabled' | 'setup'>;
  recording: Values<'actor' | 'file' | 'max-size'>;
  inspector: Values<'enabled' | 'host' | 'port' | 'token' | 'allowed-hosts'>;
  'thread-restart-backoff': BackoffKeys;
  shutdown: Values<'timeout' | 'signals' | 'exit'>;
  wire: Values<'ring-size' | 'overflow-limit' | 'max-message-size' | 'max-message-depth' | 'poll-time'>;
  entities: Values<'passivate-after' | 'max-live'>;
  persistence: Values<'journal' | 'timeout' | 'poll-interval' | 'park-after' | 'snapshot-every'> & {
    sqlite: Values<'path' | 'driver' | 'vacuum-up-to'>;
    postgres: Values<'url'>;
    'retry-backoff': BackoffKeys;
  };
  cluster: Values<'name' | 'member' | 'lease' | 'join-timeout' | 'hand-over-timeout' | 'max-message-size'> & {
    nats: Values<'servers' | 'replicas' | 'user' | 'password' | 'token' | 'credentials-file'> & {
      tls: Values<'ca-file' | 'cert-file' | 'key-file'>;
    };
  };
  actor: ActorKeys;
}

/** Each key, and each path of keys with dots between them, paired with what is there. */
type Paths<Keys, Prefix extends string = ''> = Keys extends Value
  ? never
  : string extends keyof Keys
    ? never
    : { [K in keyof Keys & string]: [`${Prefix}${K}`, Keys[K]] | Paths<Keys[K], `${Prefix}${K}.`> }[keyof Keys &
        string];

type Block<Pairs> = {
  readonly [Pair in Pairs as Pair extends [infer Path extends string, unknown] ? Path : never]?: Pair extends [
    string,
    infer Keys,
  ]
    ? Written<Keys>
    : never;
};

type Known<Keys, Prefix extends string = ''> = Block<Paths<Keys, Prefix>>;

/**
 * A block that may also have keys of the program's choice, alone or in paths. An index signature would apply to the known
 * keys too, but in a union the compiler checks each key of a literal against the members that have it.
 */
type Open<Named, Dotted, Others> = Named | (Named & Dotted) | (Named & Dotted & Others);

/** A dispatcher or a mailbox of the program's own, a block of those, or another name for one. Errors show this name. */
type OwnBlockOrMisspeltKey =
  Open<Known<DispatcherKeys>, unknown, OwnBlocks> | `${string}${'dispatcher' | 'mailbox'}` | 'main' | undefined;

interface OwnBlocks {
  readonly [name: string]: OwnBlockOrMisspeltKey;
}

/** The paths that lead into one of those blocks, or into a deployment. */
type OwnPaths<Prefix extends string> = Known<DispatcherKeys, `${Prefix}${string}.`> & {
  readonly [Path in `${Prefix}${string}deployment.${string}`]: unknown;
};

interface Deployments {
  readonly [path: string]: Known<DeploymentKeys> | null | undefined;
}

/** What may be written where these keys belong. In place of a dispatcher or a mailbox, a string names another. */
type Written<Keys> = Keys extends Value
  ? Value | undefined
  : string extends keyof Keys
    ? Open<Known<{ default: DeploymentKeys }>, Known<DeploymentKeys, `${string}.`>, Deployments> | undefined
    : Keys extends RootKeys | ActorKeys
      ? Open<Known<Keys>, OwnPaths<''>, OwnBlocks> | undefined
      : Known<Keys> | (Keys extends MailboxKeys ? string : never) | undefined;

/** The keys outside the root are the application's. */
interface TopLevel {
  readonly [path: `corecast.${string}`]: OwnBlockOrMisspeltKey;
  readonly [key: string]: unknown;
}

/** A config as a plain object. The compiler checks the keys under `corecast` where the object is written. */
export type ConfigObject = Open<object & Known<{ corecast: RootKeys }>, OwnPaths<'corecast.'>, TopLevel>;

export type ConfigOption = string | URL | Config | ConfigObject;
