import { ConfigError } from '@corecast/hocon';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { load } from './fixtures.ts';

const dispatcher = (body: string, cores?: number) => load(`d { ${body} }`, cores).dispatcher('d');

describe('threads', () => {
  test.each([
    ['', 8],
    ['fork-join-executor.parallelism-factor = 0.3', 3],
    ['fork-join-executor { parallelism-min = 12 }', 12],
    ['fork-join-executor { parallelism-min = 8, parallelism-max = 2 }', 2],
    ['affinity-pool-executor.parallelism-factor = 2', 16],
    ['executor = thread-pool-executor', 24],
    ['thread-pool-executor.fixed-pool-size = 5', 5],
    ['thread-pool-executor { fixed-pool-size = off, core-pool-size-factor = 0.5 }', 4],
    ['thread-pool-executor.fixed-pool-size = 5, fork-join-executor.parallelism-max = 2', 2],
    ['executor = fork-join-executor, thread-pool-executor.fixed-pool-size = 5', 8],
    ['executor = default-executor, fork-join-executor.parallelism-max = 3', 3],
    ['executor = virtual-thread-executor, virtual-thread-executor.fallback = thread-pool-executor', 24],
    ['executor = akka.dispatch.ThreadPoolExecutorConfigurator', 24],
  ])('{ %s } on 8 cores has %i', (body, threads) => {
    expect(dispatcher(body).threads).toBe(threads);
  });

  test('the formula holds in exact arithmetic', () => {
    const size = fc.integer({ min: 1, max: 256 });
    const property = fc.property(size, fc.nat(400), size, size, (cores, percent, min, max) => {
      const keys = `parallelism-factor = ${percent / 100}, parallelism-min = ${min}, parallelism-max = ${max}`;
      const expected = Math.min(Math.max(Math.ceil((cores * percent) / 100), min), max);
      expect(dispatcher(`fork-join-executor { ${keys} }`, cores).threads).toBe(expected);
    });
    fc.assert(property, { examples: [[50, 110, 1, 256]] });
  });

  test('a size of your own above max-threads is refused, and a default one is lowered', () => {
    const settings = load('corecast.max-threads = 4, d.thread-pool-executor.fixed-pool-size = 5');
    expect(settings.defaultDispatcher.threads).toBe(4);
    expect(settings.dispatcher('default-blocking-io-dispatcher').threads).toBe(4);
    expect(() => settings.dispatcher('d')).toThrow(/fixed-pool-size.*5 threads.*max-threads is 4/);
  });
});

describe('inheritance', () => {
  test('a block takes what it leaves out from default-dispatcher, key by key', () => {
    const settings = load(`
      akka.actor.default-dispatcher { throughput = 7, max-handler-time = 1m, fork-join-executor.parallelism-max = 6 }
      d.fork-join-executor.parallelism-factor = 2`);
    expect(settings.dispatcher('d')).toMatchObject({ threads: 6, throughput: 7, maxHandlerTimeMs: 60_000 });
  });

  test('idle-timeout is a minute, and a block can change it or turn it off', () => {
    const settings = load('brief.idle-timeout = 2s, never.idle-timeout = off');
    const timeouts = ['default-dispatcher', 'brief', 'never'].map((id) => settings.dispatcher(id).idleTimeoutMs);
    expect(timeouts).toEqual([60_000, 2000, Infinity]);
    expect(() => load('d.idle-timeout = 0').dispatcher('d')).toThrow(
      /idle-timeout.*a duration from 1ms to 24 days or off/,
    );
  });

  test('a lone executor section chooses the executor of a built-in dispatcher too', () => {
    const settings = load(`corecast.actor {
      default-dispatcher.thread-pool-executor.fixed-pool-size = 3
      default-blocking-io-dispatcher.fork-join-executor.parallelism-max = 2
    }
    d {}`);
    const ids = ['default-dispatcher', 'default-blocking-io-dispatcher', 'd'];
    expect(ids.map((id) => settings.dispatcher(id).threads)).toEqual([3, 2, 3]);
  });

  test.each([
    ['', 1000],
    ['executor = thread-pool-executor', Infinity],
    ['type = PinnedDispatcher', Infinity],
    ['type = PinnedDispatcher, blocked-thread-warning = 3s', 3000],
    ['blocked-thread-warning = off', Infinity],
  ])('the blocked-thread warning of { %s } is %d', (body, ms) => {
    const settings = load(`corecast.actor.default-dispatcher.blocked-thread-warning = 1s, d { ${body} }`);
    expect(settings.dispatcher('d').blockedThreadWarningMs).toBe(ms);
  });

  test('main takes turns as the default dispatcher does, but is never limited or killed', () => {
    const settings = load(`corecast.actor.default-dispatcher {
      throughput = 9, max-handler-time = 1s, resource-limits.stack-size = 8MiB }`);
    const main = settings.dispatcher('main');
    expect(main).toMatchObject({ index: 0, isMain: true, throughput: 9, maxHandlerTimeMs: Infinity });
    expect(main.resourceLimits).toEqual({});
    expect(settings.dispatcherAt(0)).toBe(main);
  });
});

describe('keys', () => {
  test.each<[string, object]>([
    ['throughput = 0', { throughput: 1 }],
    ['throughput = -3', { throughput: 1 }],
    ['throughput-deadline-time = 0ms', { throughputDeadlineMs: Infinity }],
    ['throughput-deadline-time = -1s', { throughputDeadlineMs: Infinity }],
    ['throughput-deadline-time = 500us', { throughputDeadlineMs: 0.5 }],
    ['resource-limits.max-old-generation-size = 1GiB', { resourceLimits: { maxOldGenerationSizeMb: 1024 } }],
    ['resource-limits.stack-size = 512KiB', { resourceLimits: { stackSizeMb: 0.5 } }],
    ['type = akka.testkit.CallingThreadDispatcherConfigurator', { type: 'CallingThreadDispatcher' }],
    ['type = PinnedDispatcher, thread-pool-executor.allow-core-timeout = off', { type: 'PinnedDispatcher' }],
    ['mailbox-type = org.apache.pekko.dispatch.UnboundedMailbox', { mailbox: { capacity: Infinity } }],
    ['mailbox-type = bounded, mailbox-capacity = 7', { mailbox: { capacity: 7, pushLimit: 7 } }],
    ['mailbox-requirement = akka.dispatch.BoundedMessageQueueSemantics', { mailbox: { capacity: 1000 } }],
  ])('%s', (body, expected) => {
    expect(dispatcher(body)).toMatchObject(expected);
  });

  test.each([
    ['fork-join-executor.paralelism-max = 2', 'did you mean parallelism-max?'],
    ['thread-pool-executor.keep-alive-tme = 2s', 'did you mean keep-alive-time?'],
    ['fixed-pool-size = 2', 'did you mean d.thread-pool-executor.fixed-pool-size?'],
    ['fork-join-executor.throughput = 2', 'did you mean d.throughput?'],
    ['zebra = 1', 'expected one of type, executor'],
    ['fork-join-executor = 4', 'expected a block'],
    ['type = PinedDispatcher', 'did you mean PinnedDispatcher?'],
    ['type = com.acme.Configurator, acme-key = 1', 'JVM class'],
    ['executor = com.acme.Executor', 'JVM class'],
    ['thread-pool-executor.fixed-pool-size = 0', 'at least 1 or off'],
    ['fork-join-executor { parallelism-min = 0, parallelism-factor = 0 }', 'at least 1'],
    ['fork-join-executor.parallelism-factor = -1', '0 or more'],
    ['resource-limits.max-old-generation-size = 512', 'at least 16MiB'],
    ['mailbox-type = bounded, mailbox-capacity = 0', 'at least 1'],
    ['mailbox-requirement = com.acme.Semantics', 'JVM class'],
  ])('%s is refused once the dispatcher is used', (body, problem) => {
    const settings = load(`d { ${body} }`);
    expect(() => settings.dispatcher('d')).toThrow(ConfigError);
    expect(() => settings.dispatcher('d')).toThrow(problem);
    expect(() => settings.dispatcher('d')).toThrow(/app\.conf:1:\d+/);
  });

  test.each(['default-dispatcher', 'default-blocking-io-dispatcher', 'default-mailbox'])(
    '%s is checked at once',
    (id) => {
      expect(() => load(`pekko.actor.${id}.zebra = 1`)).toThrow(`pekko.actor.${id}.zebra`);
    },
  );
});

describe('ids', () => {
  test('every spelling and alias of a block is one dispatcher', () => {
    const settings = load('akka.actor.db { throughput = 1 }, corecast.alias = akka.actor.db, second = alias');
    const db = settings.dispatcher('akka.actor.db');
    expect(db.id).toBe('akka.actor.db');
    for (const id of ['corecast.actor.db', 'pekko."actor".db', 'actor.db', 'db', 'corecast.alias', 'second']) {
      expect(settings.dispatcher(id)).toBe(db);
    }
    expect(settings.dispatcher('akka.actor.default-dispatcher')).toBe(settings.defaultDispatcher);
    expect(settings.defaultDispatcher.id).toBe('default-dispatcher');
  });

  test("the built-in ids keep their meaning beside the application's keys", () => {
    const settings = load('main.class = App, default-dispatcher = 3, ui = main');
    expect(settings.dispatcher('ui').isMain).toBe(true);
    expect(settings.dispatcher('default-dispatcher').threads).toBe(8);
  });

  test('the blocking dispatcher may be an alias, but not the one that others inherit from', () => {
    const settings = load('akka.actor.default-blocking-io-dispatcher = io, io.throughput = 2');
    expect(settings.dispatcher('default-blocking-io-dispatcher').id).toBe('io');
    expect(() => load('akka.actor.default-dispatcher = io, io {}')).toThrow('expected a block');
  });

  test('__proto__ is an id like any other', () => {
    expect(load('__proto__.throughput = 2').dispatcher('__proto__').throughput).toBe(2);
    expect(() => load('').dispatcher('constructor')).toThrow('unknown dispatcher');
  });

  test.each([
    ['app.db-dispacher', 'did you mean app.db-dispatcher?'],
    ['db-dispatcher', 'did you mean app.db-dispatcher?'],
    ['defualt-dispatcher', 'did you mean default-dispatcher?'],
    ['isolated-dispatcher', 'expected one of default-dispatcher'],
    ['mian', 'did you mean main?'],
    ['', 'expected one of default-dispatcher'],
    ['a..b', 'unknown dispatcher'],
    ['a', 'circle: a -> b -> a'],
    ['dangling', /dangling.*unknown dispatcher "nowhere"/],
    ['count', "expected a dispatcher's block"],
  ])('the id "%s" is refused', (id, problem) => {
    const settings = load('app.db-dispatcher.throughput = 1, a = b, b = a, dangling = nowhere, count = 3');
    expect(() => settings.dispatcher(id)).toThrow(ConfigError);
    expect(() => settings.dispatcher(id)).toThrow(problem);
  });
});

describe('isolation, recycling and priority', () => {
  const MiB = 2 ** 20;
  const never = { afterMemoryBytes: Infinity, afterMessages: Infinity };
  const plain = { isolation: 'thread', maxMemoryBytes: Infinity, recycle: never };
  const everything =
    'isolation = process, max-memory = 512MiB, nice = 10, recycle { after-memory = 256MiB, after-messages = 9 }';
  const isolated = {
    isolation: 'process',
    maxMemoryBytes: 512 * MiB,
    nice: 10,
    recycle: { afterMemoryBytes: 256 * MiB, afterMessages: 9 },
  };

  test('are off by default', () => {
    expect(dispatcher('')).toMatchObject({ ...plain, nice: undefined });
  });

  test.each(['Dispatcher', 'PinnedDispatcher'])('are read for a %s', (type) => {
    expect(dispatcher(`type = ${type}, ${everything}`)).toMatchObject(isolated);
  });

  test('are inherited, except by main, the journal and calling-thread dispatchers', () => {
    const settings = load(`
      corecast.actor.default-dispatcher { ${everything} }
      heir.throughput = 1, threads.isolation = thread, calling.type = CallingThreadDispatcher`);
    expect(settings.dispatcher('heir')).toMatchObject(isolated);
    expect(settings.dispatcher('threads')).toMatchObject({
      ...isolated,
      isolation: 'thread',
      maxMemoryBytes: Infinity,
    });
    for (const id of ['main', 'calling']) expect(settings.dispatcher(id)).toMatchObject({ ...plain, nice: undefined });
    expect(settings.dispatcher('journal-dispatcher')).toMatchObject(plain);
  });

  test.each([
    ['isolation = proces', 'did you mean process?'],
    ['max-memory = 512MiB', 'd.max-memory: this needs isolation = process; for threads set it to off'],
    ['isolation = process, max-memory = 512', 'expected a size of at least 96MiB or off, found "512"'],
    ['isolation = process, recycle.after-memory = 32MiB', 'at least 96MiB'],
    ['recycle.after-memory = 256', 'at least 16MiB'],
    ['isolation = process, max-memory = 1GiB, recycle.after-memory = 1GiB', 'less than d.max-memory, 1GiB'],
    ['recycle.after-messages = 0', 'at least 1 or off'],
    ['recycle.after-message = 5', 'did you mean after-messages?'],
    ['after-memory = 1GiB', 'did you mean d.recycle.after-memory?'],
    ['recycle = on', 'expected a block'],
    ['nice = 20', 'from -20 to 19 or off'],
    ['nice = -21', 'from -20 to 19 or off'],
    ['type = CallingThreadDispatcher, isolation = process', 'cannot run in a child process'],
    ['type = CallingThreadDispatcher, max-memory = 1GiB', 'has no process to limit'],
    ['type = CallingThreadDispatcher, recycle.after-messages = 5', 'cannot be recycled'],
  ])('%s is refused', (body, problem) => {
    expect(() => dispatcher(body)).toThrow(ConfigError);
    expect(() => dispatcher(body)).toThrow(problem);
  });

  test.each([
    ['isolation = process', "the journal's thread cannot run in a child process"],
    ['recycle.after-memory = 1GiB', "the journal's thread cannot be recycled"],
  ])("%s is refused in the journal's block", (body, problem) => {
    const settings = load(`corecast.actor.journal-dispatcher { ${body} }`);
    expect(() => settings.dispatcher('journal-dispatcher')).toThrow(problem);
  });
});
