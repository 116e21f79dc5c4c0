/** Tests the rules on hand-made readings. The browser tests cause the same problems in a real system. */
import { describe, expect, test } from 'vitest';
import { FindingTracker } from '../../packages/inspector/dist/findings/tracker.js';
import { composeUpdate } from '../../packages/inspector/dist/view/compose.js';
import { times } from '../fixtures/helpers.js';
import { cluster, member } from './fixtures/cluster-stats.js';

const LISTS = [
  'threads',
  'dispatchers',
  'methods',
  'pools',
  'traffic',
  'classes',
  'mailboxes',
  'conversations',
  'failing',
  'recentFailures',
  'recentDeadLetters',
];
const reading = (second, parts) => ({
  at: 1000 * second,
  ...Object.fromEntries(LISTS.map((list) => [list, []])),
  ...parts,
});

/** The findings after each of `count` readings, a second apart. */
function findingsOverTime(count, partsAt) {
  const tracker = new FindingTracker((dispatcher) => (dispatcher === 'io' ? Infinity : 2000), 20_000);
  const readings = Array.from({ length: count }, (_, second) => reading(second, partsAt(second)));
  return readings.slice(1).map((_, index) => tracker.update(readings.slice(0, index + 2).slice(-10)));
}

/** Every headline that was ever shown. */
function headlines(count, partsAt) {
  const findings = findingsOverTime(count, partsAt).flat();
  return [...new Set(findings.map(({ actorPaths, summary }) => [...actorPaths, summary].join(' ')))];
}

describe('a mailbox', () => {
  const rising = (count) => Array.from({ length: count }, (_, index) => 100 + 10 * index);
  test.each([
    ['that rises', 'SampleActor', 10, rising(4), ['/a is falling behind']],
    ['that rises in bursts', 'SampleActor', 10, [40, 30, 70, 60, 50, 90, 80, 120, 110, 100], ['/a is falling behind']],
    ['that rises for long, in a class that is quick', 'SampleActor', 9000, rising(10), ['/a is falling behind']],
    ['of a pool that rises', 'Pool', 10, rising(4), ['/a is falling behind']],
    ['that does not move', 'SampleActor', 0, Array(6).fill(50), ['/a takes no messages']],
    ['that rises by chance, and is soon emptied', 'SampleActor', 9000, rising(5), []],
    ['of a pool that rises by chance', 'Pool', 9000, rising(5), []],
    ['that drains after a burst', 'SampleActor', 1000, [0, 0, 0, 0, 0, 9000, 8000, 7000, 6000, 5000, 4000], []],
    ['that its callers keep level', 'SampleActor', 10, Array(12).fill(500), []],
    ['of a pool that its callers keep level', 'Pool', 0, Array(12).fill(500), []],
    ['that is short', 'SampleActor', 0, [1, 2, 3, 4, 5, 6, 7], []],
  ])('%s', (_, className, perSecond, depths, expected) => {
    const found = headlines(depths.length, (second) => ({
      mailboxes: [{ actor: '/a', className, thread: 't', queued: depths[second] }],
      classes: [{ className: 'SampleActor', messages: perSecond * second }],
      pools: className === 'Pool' ? [{ pool: '/a', className: 'SampleActor', busy: 1, awaitingMs: 0 }] : [],
    }));
    expect(found).toEqual(expected);
  });

  test.each([
    ['awaits for long', { queued: 500, awaitingMs: 5000 }, 2, ['/a takes no messages']],
    ['awaits for very long', { queued: 1, awaitingMs: 30_000 }, 2, ['/a takes no messages']],
    ['awaits for a while', { queued: 1, awaitingMs: 9000 }, 6, []],
    ['hangs in its start', { queued: 20, awaitingMs: 5000, state: 'starting' }, 2, ['/a does not finish starting']],
    ['waits for a restart', { queued: 1, state: 'restarting' }, 6, ['/a takes no messages']],
    ['stashes all', { queued: 20, state: 'idle' }, 6, ['/a takes no messages']],
  ])('whose actor %s, while others of its class work', (_, mailbox, count, expected) => {
    const found = headlines(count, (second) => ({
      mailboxes: [{ actor: '/a', className: 'A', thread: 't', state: 'busy', ...mailbox }],
      classes: [{ className: 'A', messages: 1000 * second }],
    }));
    expect(found).toEqual(expected);
  });

  test.each([
    ['all hang', { busy: 2, awaitingMs: 5000 }, ['/a takes no messages']],
    ['are all gone', { busy: 0, awaitingMs: 0 }, ['/a takes no messages']],
    ['work', { busy: 2, awaitingMs: 0 }, []],
  ])('of a pool whose routees %s', (_, pool, expected) => {
    const mailboxes = [{ actor: '/a', className: 'Pool', thread: 't', queued: 50, awaitingMs: 60_000 }];
    expect(headlines(6, () => ({ mailboxes, pools: [{ pool: '/a', ...pool }] }))).toEqual(expected);
  });

  test.each(['cpu', 'io'])(
    'behind handlers that each block %s for 3 s is found soon, and without a gap',
    (dispatcher) => {
      const after = findingsOverTime(60, (second) => {
        const blocked = { ms: 1000 * (second % 3), handlers: [{ actor: '/a', method: 'm' }] };
        const messages = Math.floor(second / 3);
        return {
          threads: [{ thread: 't', dispatcher, actors: 1, queued: 10 * second, messages, ageMs: 200, blocked }],
          mailboxes: messages === 0 ? [] : [{ actor: '/a', className: 'A', thread: 't', queued: 29 * messages }],
          classes: [{ className: 'A', messages }],
        };
      });
      const open = after.map((findings) => findings.filter(({ until }) => until === undefined));
      expect(open.slice(2).filter((findings) => findings.length === 0)).toEqual([]);
      const namesActor = (findings) =>
        findings.some(({ kind, actorPaths }) => kind === 'mailbox' && actorPaths[0] === '/a');
      expect(open.slice(5).every(namesActor)).toBe(true);
    },
  );

  test.each([
    [10, ['t is falling behind']],
    [9000, []],
  ])('of each of many actors, on a thread that handles %i a second', (rate, expected) => {
    const threadsAt = (second) => [{ thread: 't', queued: 100 * second, messages: rate * second }];
    expect(headlines(10, (second) => ({ threads: threadsAt(second) }))).toEqual(expected);
  });

  test('of a busy pool is not held against the thread that spawned it', () => {
    const found = headlines(4, (second) => ({
      threads: [{ thread: 't', queued: 96 + second, messages: 0 }],
      mailboxes: [{ actor: '/a', className: 'Pool', thread: 't', queued: 96 + second }],
      classes: [{ className: 'SampleActor', messages: 9000 * second }],
      pools: [{ pool: '/a', className: 'SampleActor', busy: 1, awaitingMs: 0 }],
    }));
    expect(found).toEqual([]);
  });

  test('that is full', () => {
    const recentDeadLetters = [{ at: 0, actor: '/a', method: 'm', reason: 'mailbox-full', count: 3 }];
    expect(headlines(2, () => ({ recentDeadLetters }))).toEqual(['/a drops messages']);
  });
});

test.each([
  ['cpu', 1500, ['/a'], []],
  ['cpu', 2000, ['/a'], ['/a blocks t']],
  ['io', 4000, ['/a'], []],
  ['io', 5000, ['/a'], ['/a blocks t']],
  ['cpu', 2000, ['/a', '/b'], ['/a /b may be blocking t']],
  ['cpu', 2000, [], ['t is blocked']],
])('a thread of %s that is held for %i ms by %j', (dispatcher, ms, actors, expected) => {
  const blocked = { ms, handlers: actors.map((actor) => ({ actor, method: 'm' })) };
  expect(headlines(2, () => ({ threads: [{ thread: 't', dispatcher, actors: 2, queued: 0, blocked }] }))).toEqual(
    expected,
  );
});

test('a thread that dies is reported with the cause, and one that died long ago is not', () => {
  const error = 'ThreadLostError: Thread images-2 was ended by SIGSEGV';
  const findings = findingsOverTime(3, (second) => ({
    dispatchers: [
      { dispatcher: 'old', threadsLost: 7 },
      { dispatcher: 'images', threadsLost: second < 2 ? 0 : 1 },
    ],
    recentFailures: [{ error: 'Error: unrelated' }, { error }],
  }));
  expect(findings).toMatchObject([
    [],
    [{ summary: 'A thread or process of images has died', detail: `${error}\n(It has lost 1 since the start.)` }],
  ]);
});

test('a block of the main thread is reported afterwards', () => {
  const findingsAt = (second) =>
    new FindingTracker().update([reading(second - 1), reading(second)], [{ endedAt: 0, ms: 22_000 }]);
  expect(findingsAt(2)).toMatchObject([{ summary: 'main was blocked', detail: expect.stringContaining('22 s') }]);
  expect(findingsAt(50)).toEqual([]);
});

test.each([
  ['now and then', { failures: 4, restarts: 4 }, []],
  ['and is restarted', { failures: 5, restarts: 5 }, ['/a keeps restarting']],
  ['and is resumed', { failures: 5, restarts: 0 }, ['/a keeps failing']],
  ['and is stopped', { failures: 6, restarts: 5, stopped: true }, ['/a has failed and stopped']],
  ['as an entity', { actor: '/user/entities/T/1', failures: 5, stopped: true }, ['/user/entities/T/1 keeps failing']],
  ['no more', { failures: 500, restarts: 500, at: -30_000 }, []],
  ['at its start, with a long backoff', { failures: 2, failedToStart: true, at: -30_000 }, ['/a cannot start']],
])('an actor that fails %s, while others of its class restart', (_, parts, expected) => {
  const failing = [{ actor: '/a', className: 'A', at: 0, error: 'Error', ...parts }];
  expect(headlines(2, () => ({ failing, classes: [{ className: 'A', restarts: 99 }] }))).toEqual(expected);
});

test.each([
  ['keep coming', (second) => 1 + second, ['/a has stopped, and still gets messages']],
  ['came once', () => 500, []],
])('dead letters to a stopped actor that %s', (_, countAt, expected) => {
  const lettersAt = (second) => [{ at: 0, actor: '/a', method: 'm', reason: 'stopped', count: countAt(second) }];
  expect(headlines(6, (second) => ({ recentDeadLetters: lettersAt(second) }))).toEqual(expected);
});

describe('in the store', () => {
  const found = (partsAt) =>
    headlines(8, (second) => ({
      persistence: { at: 1000 * second, messages: [], projections: [], ...partsAt(second) },
    }));

  test.each([
    ['are parked', () => ({ parked: 1 }), ['Stored messages to T are parked']],
    ['keep failing', () => ({ failing: 1 }), ['Stored messages to T keep failing']],
    ['fail once', (second) => ({ failing: Number(second === 6) }), []],
    ['stay due', (second) => ({ due: 5, overdueMs: 9000 + 1000 * second }), ['Stored messages to T are overdue']],
    ['are being worked off', (second) => ({ due: 900 - second, overdueMs: 60_000 + 1000 * second }), []],
  ])('messages that %s', (_, rowAt, expected) => {
    const none = { type: 'T', waiting: 9, due: 0, parked: 0, failing: 0, overdueMs: 0 };
    expect(found((second) => ({ messages: [{ ...none, ...rowAt(second) }] }))).toEqual(expected);
  });

  test.each([
    ['stands still', (second) => ({ lag: 5, lagMs: 9000 + 1000 * second }), ['The projection P is falling behind']],
    ['catches up', (second) => ({ lag: 900 - second, lagMs: 60_000 + 1000 * second }), []],
    ['is a moment behind', (second) => ({ lag: 5 + second, lagMs: 100 + second }), []],
  ])('a projection that %s', (_, rowAt, expected) => {
    expect(found((second) => ({ projections: [{ name: 'P', ...rowAt(second) }] }))).toEqual(expected);
  });

  test('figures that are old', () => {
    expect(found(() => ({ at: -60_000 }))).toEqual(['The store does not answer']);
  });
});

test.each([
  [1500, 0.5, 0.25],
  [500, 0.25, 0],
])(
  "with %i ms of busy time in 2 s, a method's 1000 ms are %d of a core, and %d is left",
  (busyMs, cores, otherCores) => {
    const at = (second, share) =>
      reading(second, {
        dispatchers: [{ busyMs: 9000 + share * busyMs }],
        methods: [{ className: 'A', method: 'm', busyMs: 7000 + share * 1000, messages: 5 + share * 10 }],
      });
    const { cpu } = composeUpdate({}, [at(0, 0), at(2, 1)], []);
    expect(cpu).toEqual({ methods: [{ className: 'A', method: 'm', cores, perSecond: 5, meanMs: 100 }], otherCores });
  },
);

describe('conversations', () => {
  const talk = (sender, actor, hops) => ({ sender, actor, method: 'm', perSecond: 100, hops });
  const pair = (hops) => [talk('/a', '/b', hops), talk('/b', '/a', hops)];
  const requests = (index) => [talk(`/c${index}`, `/s${index}`), talk(`/s${index}`, `/c${index}`)];
  const trickle = (index) => ({ ...talk(undefined, `/t${index}`), perSecond: 10 });
  const circle = (hops) => [talk('/a', '/b', hops), talk('/c', '/a', hops), talk('/b', '/c', hops)];
  test.each([
    ['both ways', () => pair(), ['/a /b keep answering each other']],
    ['both ways, in a growing chain', (second) => pair(100 * second), ['/a /b keep answering each other']],
    ['in a circle', (second) => circle(100 * second), ['/a /b /c send in a circle']],
    ['one way', () => [talk('/a', '/b')], []],
    ['both ways, for a moment', (second) => (second < 3 ? pair() : []), []],
    ['both ways, on behalf of the program', () => [...pair(), talk(undefined, '/a')], []],
    ['both ways, on a timer', () => [...pair(), talk('/a', '/a')], []],
    ['both ways, where the list is too full to show why', () => times(10, requests).flat(), []],
    [
      'both ways, far above the rest of a full list',
      () => [...pair(), ...times(18, trickle)],
      ['/a /b keep answering each other'],
    ],
    ['both ways, in short chains', () => pair(2), []],
  ])('%s', (_, conversationsAt, expected) => {
    expect(headlines(6, (second) => ({ conversations: conversationsAt(second) }))).toEqual(expected);
  });
});

test('a finding that has passed is marked so, and later goes', () => {
  const threads = [{ thread: 't', dispatcher: 'cpu', actors: 1, queued: 0, blocked: { ms: 9000, handlers: [] } }];
  const after = findingsOverTime(30, (second) => (second <= 2 ? { threads } : {}));
  expect(after[1]).toMatchObject([{ since: 1000, until: undefined }]);
  expect(after[4]).toMatchObject([{ since: 1000, until: undefined }]);
  expect(after[5]).toMatchObject([{ since: 1000, until: 2000 }]);
  expect(after.at(-1)).toEqual([]);
});

test('an update shows current rates, however long the system has run', () => {
  const histogram = (quick, slow) => {
    const buckets = [1, 100, 200].map((upToMs) => ({ upToMs, count: upToMs === 200 ? quick + slow : quick }));
    return { count: quick + slow, p50Ms: 0.5, p99Ms: 0.99, buckets };
  };
  const at = (second, busyMs, messages, slow) =>
    reading(second, {
      threads: [
        { thread: 'old', busyMs: 9000 + busyMs, messages },
        { thread: 'replaced', busyMs: second === 0 ? 9000 : busyMs, messages: second === 0 ? 9000 : 10 },
      ],
      classes: [{ className: 'A', messages, waiting: histogram(1e6, 0), handling: histogram(1e6, slow) }],
    });
  expect(composeUpdate({}, [at(0, 0, 1e6, 0), at(2, 500, 1e6 + 100, 100)], [])).toMatchObject({
    threads: [
      { utilization: 0.25, perSecond: 50 },
      { utilization: 0.25, perSecond: 5 },
    ],
    classes: [{ waiting: { p50Ms: 0.5, recent: false }, handling: { p50Ms: 150, p99Ms: 199, recent: true } }],
  });
});

describe('in a cluster', () => {
  const NO_LEASE = ['This member, a, has no lease'];
  test.each([
    ['a lease that has run out', ['up', 'no-lease'], NO_LEASE],
    ['a join', ['joining', 'joining', 'joining', 'up'], []],
    ['a join that does not end', Array(6).fill('joining'), NO_LEASE],
    ['a member that leaves', ['up', 'leaving', 'left'], []],
  ])('%s', (_, states, expected) => {
    expect(headlines(states.length, (second) => ({ cluster: cluster({ state: states[second] }) }))).toEqual(expected);
  });

  test.each([
    ['a hand-over that does not end', () => true, ['A hand-over does not end']],
    ['one hand-over after another', (second) => second % 15 > 0, []],
  ])('%s', (_, isMoving, expected) => {
    expect(headlines(40, (second) => ({ cluster: cluster({ rebalancing: isMoving(second) }) }))).toEqual(expected);
  });

  const STUCK = ['The backlog to b does not drain'];
  test.each([
    ['that stands still', () => ({ sent: 1, backlogBytes: 80 }), STUCK],
    ['that grows with each message', (second) => ({ sent: second, backlogBytes: 80 * second }), STUCK],
    ['that stays deep', (second) => ({ sent: 1e5 * second, backlogBytes: 9e6 + 1e5 * (second % 2) }), STUCK],
    ['that drains', (second) => ({ sent: 1e5, backlogBytes: 9e7 - 1e6 * second }), []],
    ['of one message after another', (second) => ({ sent: 500 * second, backlogBytes: 80 }), []],
    ['of one member after another', (second) => ({ id: `b${second >> 2}`, sent: 1, backlogBytes: 80 }), []],
  ])('a backlog %s', (_, linkAt, expected) => {
    const partsAt = (second) => ({ cluster: cluster({ members: [member('a'), member('b', linkAt(second))] }) });
    expect(headlines(12, partsAt)).toEqual(expected);
  });

  test('a lost lease hides the problems that follow from it', () => {
    const members = [member('a'), member('b', { backlogBytes: 80 })];
    expect(headlines(30, () => ({ cluster: cluster({ state: 'no-lease', rebalancing: true, members }) }))).toEqual(
      NO_LEASE,
    );
  });
});
