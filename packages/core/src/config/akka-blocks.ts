// The dispatchers and mailboxes that Akka and Pekko define, and that files and code name without defining them.
// They lie beneath the user's config one by one, so the sections around them, such as `io`, are no ids.

import { formatPath, fromObject } from '@corecast/hocon';
import { type Document, Entry } from './entry.js';

const mailbox = (name: string) => ({ 'mailbox-type': `akka.dispatch.${name}` });
const forkJoin = (max: number) => ({
  type: 'Dispatcher',
  executor: 'fork-join-executor',
  'fork-join-executor': { 'parallelism-min': 1, 'parallelism-factor': 1, 'parallelism-max': max },
});
const PINNED = { type: 'PinnedDispatcher' };
const BLOCKING = 'akka.actor.default-blocking-io-dispatcher';

/** By id. A string is an alias. */
const BLOCKS: Readonly<Record<string, object | string>> = {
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
  'akka.stream.blocking-io-dispatcher': BLOCKING,
  'akka.stream.default-blocking-io-dispatcher': BLOCKING,
  'akka.stream.materializer.blocking-io-dispatcher': BLOCKING,
  'akka.stream.materializer.dispatcher': 'akka.actor.default-dispatcher',
  'akka.test.calling-thread-dispatcher': { type: 'CallingThreadDispatcher' },
};

/** By an entry's path, in which the root is spelt `corecast`. */
const IDS = new Map(Object.keys(BLOCKS).map((id) => [id.replace(/^akka\./, 'corecast.'), id]));

let document: Document | undefined;

/** Akka's block or alias at exactly this path, if it has one. */
export function akkaBlockAt(path: readonly string[]): Entry | undefined {
  const id = IDS.get(formatPath(path));
  if (id === undefined) return undefined;
  document ??= { config: fromObject(BLOCKS, "Akka's defaults"), isReference: true };
  return new Entry(path, [{ document, keys: id.split('.') }]);
}

export function akkaBlocks(): Entry[] {
  return [...IDS.keys()].map((path) => akkaBlockAt(path.split('.'))!);
}

/** Those under `akka` as HOCON, for substitutions to copy. */
export function akkaBlockLines(): string[] {
  const underRoot = Object.entries(BLOCKS).filter(([id]) => id.startsWith('akka.'));
  return underRoot.map(([id, block]) => `${id} = ${JSON.stringify(block)}`);
}
