/**
 * Defines every metric. Each label has a bounded number of values: core limits classes and methods, `max-threads`
 * limits threads, the cluster limits members, `PoolLabels` limits pools, and `MAX_TYPES` limits the types of shards. The
 * types of stored messages and the projections are classes of the program.
 */
import type {
  ClassStats,
  ClusterStats,
  DispatcherStats,
  Histogram,
  MemberStats,
  MethodStats,
  ProjectionStats,
  StoredMessageStats,
  SystemStats,
  ThreadStats,
} from '@corecast/core';
import { selfSustainingExchanges } from '../stats/exchanges.js';
import type { PoolLabels, PoolRow } from './pool-labels.js';

export interface Sample {
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
  /** Set only for the series of a histogram. */
  readonly suffix?: '_bucket' | '_sum' | '_count';
}

export interface Family {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  samples(stats: SystemStats, poolLabels: PoolLabels): Sample[];
}

const ofSystem = familiesOver<SystemStats>(
  (stats) => [stats],
  () => ({}),
);
const ofThreads = familiesOver<ThreadStats>(
  ({ threads }) => threads,
  ({ dispatcher, thread }) => ({ dispatcher, thread }),
);
const ofProcesses = familiesOver<ThreadStats>(
  ({ threads }) => threads.filter(({ residentBytes }) => residentBytes !== undefined),
  ({ dispatcher, thread }) => ({ dispatcher, thread }),
);
const ofDispatchers = familiesOver<DispatcherStats>(
  ({ dispatchers }) => dispatchers,
  ({ dispatcher }) => ({ dispatcher }),
);
const ofClasses = familiesOver<ClassStats>(
  ({ classes }) => classes,
  ({ className }) => ({ class: className }),
);
const ofMethods = familiesOver<MethodStats>(
  ({ methods }) => methods,
  ({ className, method }) => ({ class: className, method }),
);
const ofPools = familiesOver<PoolRow>(
  (stats, poolLabels) => poolLabels.rowsOf(stats),
  ({ pool }) => ({ pool }),
);
const ofStore = familiesOver<number>(
  ({ persistence }) => (persistence === undefined ? [] : [persistence.at]),
  () => ({}),
);
const ofStoredMessages = familiesOver<StoredMessageStats>(
  ({ persistence }) => persistence?.messages ?? [],
  ({ type }) => ({ type }),
);
const ofProjections = familiesOver<ProjectionStats>(
  ({ persistence }) => persistence?.projections ?? [],
  ({ name }) => ({ projection: name }),
);
const ofCluster = familiesOver<ClusterStats>(
  ({ cluster }) => (cluster === undefined ? [] : [cluster]),
  () => ({}),
);
const ofState = familiesOver<ClusterStats>(
  ({ cluster }) => (cluster === undefined ? [] : [cluster]),
  ({ name, member, state }) => ({ cluster: name, member, state }),
);
const ofMembers = familiesOver<MemberStats>(
  ({ cluster }) => cluster?.members ?? [],
  ({ name }) => ({ member: name }),
);
const ofOtherMembers = familiesOver<MemberStats>(
  ({ cluster }) => cluster?.members.filter(({ name }) => name !== cluster.member) ?? [],
  ({ name }) => ({ member: name }),
);
const ofShardCounts = familiesOver<ShardCount>(
  ({ cluster }) => shardCountsOf(cluster?.members ?? []),
  ({ member, type }) => ({ member, type }),
);

export const FAMILIES: readonly Family[] = [
  ofThreads('thread_busy_seconds_total', 'Time that the thread has been busy.', (each) => each.busyMs / 1000),
  ofThreads('thread_messages_total', 'Messages that the thread has handled.', (each) => each.messages),
  ofThreads('thread_actors', 'Actors on the thread.', (each) => each.actors),
  ofThreads('thread_queued_messages', 'Messages in its mailboxes, or on their way to it.', (each) => each.queued),
  ofThreads(
    'thread_overflow_bytes',
    'What is sent from the thread, and held outside the rings until the receiver takes it.',
    (each) => each.overflowBytes,
  ),
  ofThreads('thread_heap_used_bytes', 'Heap in use.', (each) => each.heapBytes),
  ofThreads('thread_heap_limit_bytes', 'The most that its heap may grow to.', (each) => each.heapLimitBytes),
  ofProcesses(
    'thread_resident_bytes',
    "The resident memory of the thread's child process.",
    (each) => each.residentBytes!,
  ),
  ofThreads('thread_blocked_seconds', 'How long one piece of code has held the thread, at least.', ({ blocked }) => {
    return (blocked?.ms ?? 0) / 1000;
  }),

  ofDispatchers('dispatcher_threads', 'Threads that are running.', (each) => each.threads),
  ofDispatchers('dispatcher_threads_lost_total', 'Threads that have died.', (each) => each.threadsLost),
  ofDispatchers('dispatcher_threads_recycled_total', 'Threads that were recycled.', (each) => each.threadsRecycled),
  ofDispatchers('dispatcher_busy_seconds_total', 'Busy time of all its threads.', (each) => each.busyMs / 1000),
  ofDispatchers('dispatcher_messages_total', 'Messages that all its threads have handled.', (each) => each.messages),

  ofClasses('actors', 'Actors that are alive.', (each) => each.actors),
  ofClasses('messages_total', 'Messages handled.', (each) => each.messages),
  ofClasses('failures_total', 'Failures of actors.', (each) => each.failures),
  ofClasses('restarts_total', 'Restarts of actors.', (each) => each.restarts),
  ofClasses('dead_letters_total', 'Messages that were not handled.', (each) => each.deadLetters),
  histogram('message_waiting_seconds', 'From the send until the handler begins, by samples.', (each) => each.waiting),
  histogram('message_handling_seconds', 'From then until it has settled, by samples.', (each) => each.handling),
  ofClasses('deepest_mailbox_messages', "The class's deepest mailbox, if among the 20 deepest.", (each, stats) => {
    return stats.mailboxes.find(({ className }) => className === each.className)?.queued ?? 0;
  }),
  ofClasses('worst_actor_failures', "The last minute's failures of the actor that fails most.", (each, stats) => {
    return stats.failing.find(({ className }) => className === each.className)?.failures ?? 0;
  }),

  ofMethods(
    'method_busy_seconds_total',
    'Time that it has kept threads busy, by samples.',
    (each) => each.busyMs / 1000,
  ),
  ofMethods('method_messages_total', 'Messages that it has handled, by samples.', (each) => each.messages),

  ofPools('pool_size', 'Routees, or threads of tasks, that the pool has now.', (each) => each.size),
  ofPools('pool_max_size', 'The most that it may have.', (each) => each.max),
  ofPools('pool_busy_routees', 'Those of them that have work.', (each) => each.busy),
  ofPools('pool_queued_messages', "Messages in its queue and its routees' mailboxes.", (each) => each.queued),
  ofPools('pool_waiting_seconds', 'The mean waiting time of its latest samples.', (each) => each.waitingMs / 1000),

  ofStore('store_read_timestamp_seconds', 'When the figures of the store were read.', (at) => at / 1000),
  ofStoredMessages('stored_waiting_messages', 'Not yet due, or behind an earlier one.', (each) => each.waiting),
  ofStoredMessages('stored_due_messages', 'Stored messages that could be handled now.', (each) => each.due),
  ofStoredMessages('stored_failing_messages', 'Waiting or due, and have failed before.', (each) => each.failing),
  ofStoredMessages('stored_parked_messages', 'Stored messages that wait for an operator.', (each) => each.parked),
  ofStoredMessages('stored_overdue_seconds', 'How long the oldest has been due.', (each) => each.overdueMs / 1000),
  ofProjections('projection_lag_events', 'Events that the projection has yet to handle.', (each) => each.lag),
  ofProjections('projection_lag_seconds', 'The age of the oldest of those events.', (each) => each.lagMs / 1000),

  ofSystem('busiest_exchange_rate', 'Messages a second between two actors that get little else.', (stats) => {
    return selfSustainingExchanges(stats.conversations)[0]?.perSecond ?? 0;
  }),
  ofSystem('longest_chain_hops', 'The longest chain of messages in the busiest conversations.', (stats) => {
    return Math.max(0, ...stats.conversations.map(({ hops = 0 }) => hops));
  }),
  ofSystem('hop_limit_timestamp_seconds', 'When the hop limit last dropped a message, or 0.', (stats) => {
    return (stats.recentDeadLetters.find(({ reason }) => reason === 'hop-limit')?.at ?? 0) / 1000;
  }),

  ofState('cluster_state', 'Always 1. Its labels say which member this is, and in what state.', () => 1),
  ofCluster('cluster_members', 'Members that this one knows of, itself included.', (each) => each.members.length),
  ofCluster('cluster_rebalancing', '1 while entities are moving, or else 0.', (each) => Number(each.rebalancing)),
  ofCluster('cluster_held_messages', 'Messages that wait here for a hand-over or the lease.', (each) => each.held),
  ofCluster('cluster_malformed_total', 'Arrivals that were dropped for making no sense.', (each) => each.malformed),
  ofMembers('member_leaving', '1 if the member is leaving, or else 0.', (each) => Number(each.leaving)),
  ofShardCounts('member_shards', 'Shards of the type that the member has.', (each) => each.count),
  ofOtherMembers('member_sent_messages_total', 'Messages sent to the member from this one.', (each) => each.sent),
  ofOtherMembers('member_received_messages_total', 'Messages received here from the member.', (each) => each.received),
  ofOtherMembers(
    'member_backlog_bytes',
    'What is sent to the member, and it has yet to confirm.',
    (each) => each.backlogBytes,
  ),
];

function familiesOver<T>(
  rowsOf: (stats: SystemStats, poolLabels: PoolLabels) => readonly T[],
  labelsOf: (row: T) => Sample['labels'],
) {
  return (name: string, help: string, measure: (row: T, stats: SystemStats) => number): Family => ({
    name: `corecast_${name}`,
    type: name.endsWith('_total') ? 'counter' : 'gauge',
    help,
    samples: (stats, poolLabels) =>
      rowsOf(stats, poolLabels).map((row) => ({ labels: labelsOf(row), value: measure(row, stats) })),
  });
}

function histogram(name: string, help: string, pick: (row: ClassStats) => Histogram): Family {
  const samplesOf = (row: ClassStats): Sample[] => {
    const { buckets, count, sumMs } = pick(row);
    const labels = { class: row.className };
    const bucket = (le: number | string, value: number): Sample => {
      return { suffix: '_bucket', labels: { ...labels, le }, value };
    };
    return [
      // Rounding keeps floating-point error out of the label.
      ...buckets.map((each) => bucket(Number((each.upToMs / 1000).toPrecision(6)), each.count)),
      bucket('+Inf', count),
      { suffix: '_sum', labels, value: sumMs / 1000 },
      { suffix: '_count', labels, value: count },
    ];
  };
  return { name: `corecast_${name}`, type: 'histogram', help, samples: ({ classes }) => classes.flatMap(samplesOf) };
}

/** Each member reports on every member, so a type costs a full cluster 4,096 series. */
const MAX_TYPES = 32;
const OTHER_TYPES = '(other)';

interface ShardCount {
  readonly member: string;
  readonly type: string;
  readonly count: number;
}

/** The first types in name order keep their own label, so that all members agree on which those are. */
function shardCountsOf(members: readonly MemberStats[]): ShardCount[] {
  const types = new Set(members.flatMap(({ shards }) => shards.map(({ type }) => type)));
  const named = new Set([...types].sort().slice(0, MAX_TYPES));
  return members.flatMap(({ name, shards }) => {
    const counts = new Map<string, number>();
    for (const { type, count } of shards) {
      const label = named.has(type) ? type : OTHER_TYPES;
      counts.set(label, count + (counts.get(label) ?? 0));
    }
    return Array.from(counts, ([type, count]) => ({ member: name, type, count }));
  });
}
