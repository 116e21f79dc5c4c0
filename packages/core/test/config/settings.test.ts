import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describeConfig, loadSettings, settingsFromData } from '@corecast/core/config';
import { ConfigError, parseString } from '@corecast/hocon';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { cpuQuota } from '../../dist/config/cores.js';

const directory = mkdtempSync(join(tmpdir(), 'corecast-settings-'));
afterAll(() => rmSync(directory, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

function file(name: string, text: string): string {
  const path = join(directory, name);
  writeFileSync(path, text);
  return path;
}

const load = (text: string) => loadSettings(parseString(text, { name: 'app.conf' }), { cores: 8 });

describe('loading', () => {
  test('an empty config gives the defaults', () => {
    expect(loadSettings({})).toMatchObject({
      askTimeoutMs: 30_000,
      stopTimeoutMs: 5000,
      shutdown: { timeoutMs: 30_000, signals: [] },
      serializeMessages: true,
      maxThreads: 256,
      logLevel: 'auto',
      logDeadLetters: 10,
      onUncaughtError: 'log',
      threadBackoff: { minMs: 10, maxMs: 10_000 },
      guardianStrategy: { directive: 'restart' },
      wire: {
        ringBytes: 2 ** 18,
        overflowLimitBytes: 2 ** 30,
        maxMessageBytes: 2 ** 28,
        maxMessageDepth: 500,
        pollMs: 0.2,
      },
      hasDeployments: false,
    });
  });

  test('a path, a URL, a Config and a plain object read alike', () => {
    const text = 'corecast.ask-timeout = 7s';
    const path = file('with space #1.conf', text);
    const url = pathToFileURL(path);
    for (const source of [path, url, url.href, parseString(text), { corecast: { 'ask-timeout': 7000 } }]) {
      expect(loadSettings(source).askTimeoutMs).toBe(7000);
    }
  });

  test('CORECAST_CONFIG is read only when there is no source', () => {
    vi.stubEnv('CORECAST_CONFIG', file('env.conf', 'corecast.max-threads = 99'));
    expect(loadSettings().maxThreads).toBe(99);
    expect(loadSettings({}).maxThreads).toBe(256);
    vi.stubEnv('CORECAST_CONFIG', '');
    expect(loadSettings().maxThreads).toBe(256);
  });

  test('a missing file, or a source of the wrong kind, is a ConfigError', () => {
    expect(() => loadSettings(join(directory, 'absent.conf'))).toThrow(/absent\.conf/);
    for (const source of [[], null, 5, '', 'file://host:1/x']) {
      expect(() => loadSettings(source as object)).toThrow(ConfigError);
    }
  });

  test.each(['corecast', 'akka', 'pekko'])('a substitution reaches the reference through %s', (root) => {
    const text = `d = \${${root}.actor.default-blocking-io-dispatcher} { throughput = 3 }`;
    expect(loadSettings(file('copy.conf', text)).dispatcher('d')).toMatchObject({ threads: 16, throughput: 3 });
  });

  test('corecast wins over akka, and akka over pekko', () => {
    const settings = load(`
      pekko { max-threads = 10, ask-timeout = 1s, loglevel = ERROR }
      corecast { max-threads = 30 }
      akka { max-threads = 20, ask-timeout = 2s }`);
    expect(settings).toMatchObject({ maxThreads: 30, askTimeoutMs: 2000, logLevel: 'error' });
  });

  test("config has the application's keys, the reference, and akka under corecast", () => {
    const { config } = load('app.port = 80, akka { ask-timeout = 2s, actor.deployment."/v1.0".nr-of-instances = 2 }');
    expect(config.getNumber('app.port')).toBe(80);
    expect(config.getDuration('akka.ask-timeout')).toBe(2000);
    expect(config.getDuration('corecast.ask-timeout')).toBe(2000);
    expect(config.getNumber('corecast.actor.deployment."/v1.0".nr-of-instances')).toBe(2);
    expect(config.getNumber('corecast.max-threads')).toBe(256);
  });

  test('settings survive a structured clone, whatever order dispatchers are asked for in', () => {
    const here = load(
      'a { throughput = 1 }, akka.b { throughput = 2 }, "7" {}, akka.actor.deployment./x.dispatcher = a',
    );
    const there = settingsFromData(structuredClone(here.toData()));
    const dispatchers = ['7', 'akka.b', 'a', 'main', 'default-dispatcher'].map((id) => here.dispatcher(id));
    for (const dispatcher of dispatchers.toReversed()) expect(there.dispatcherAt(dispatcher.index)).toEqual(dispatcher);
    expect(new Set(dispatchers.map(({ index }) => index)).size).toBe(dispatchers.length);
    expect(() => there.dispatcherAt(10_000)).toThrow(RangeError);
    expect({ ...there }).toEqual({ ...here });
    expect(there.dispatcher('corecast.actor.default-dispatcher')).toBe(there.defaultDispatcher);
    expect(there.dispatcher('a')).toBe(there.dispatcherAt(dispatchers[2]!.index));
    expect(there.deployment('/user/x')).toEqual({ dispatcher: 'a' });
    expect(there.config.toJSON()).toEqual(here.config.toJSON());
  });

  const configs = new URL('../../../../configs/', import.meta.url);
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
});

describe('values', () => {
  test.each<[string, object]>([
    ['ask-timeout = infinite', { askTimeoutMs: Infinity }],
    ['ask-timeout = 24 days', { askTimeoutMs: 24 * 86_400_000 }],
    ['max-threads = "32"', { maxThreads: 32 }],
    ['loglevel = "WARNING"', { logLevel: 'warn' }],
    ['loglevel = DEBUG', { logLevel: 'debug' }],
    ['loglevel = "OFF"', { logLevel: 'off' }],
    ['log-dead-letters = on', { logDeadLetters: Infinity }],
    ['log-dead-letters = false', { logDeadLetters: 0 }],
    ['actor.serialize-messages = no', { serializeMessages: false }],
    ['shutdown.signals = [SIGTERM, SIGINT, SIGTERM]', { shutdown: { signals: ['SIGTERM', 'SIGINT'] } }],
    ['wire { ring-size = 1KiB, poll-time = 0 }', { wire: { ringBytes: 1024, pollMs: 0 } }],
    ['on-uncaught-error = restart-thread', { onUncaughtError: 'restart-thread' }],
  ])('%s', (line, expected) => {
    expect(load(`corecast { ${line} }`)).toMatchObject(expected);
  });

  test.each([
    ['ask-timeout = 25 days', 'expected a duration from 1ms to 24 days or infinite'],
    ['ask-timeout = 0', 'expected a duration'],
    ['ask-timeout = never', 'or infinite, found "never"'],
    ['ask-timeout = null', 'found null'],
    ['shutdown.timeout = infinite', 'expected a duration'],
    ['max-threads = 1025', 'from 1 to 1024'],
    ['max-threads = 2.5', 'a whole number'],
    ['max-threads = [1]', 'found a list'],
    ['cores = 0', 'or auto'],
    ['loglevel = inof', 'did you mean info?'],
    ['loglevel = constructor', 'found "constructor"'],
    ['wire = 5', 'expected a block'],
    ['wire.ring-size = 100KiB', 'a power of two'],
    ['wire.ring-size = 128MiB', 'from 1KiB to 64MiB'],
    ['wire.max-message-size = 2GiB', 'to 1GiB'],
    ['wire.max-message-depth = 501', 'to 500'],
    ['thread-restart-backoff.min = 1m', 'at most max'],
    ['thread-restart-backoff.max = 1ms', 'at least min'],
    ['shutdown.signals = SIGTERM', 'a list of signal names'],
    ['shutdown.signals = [SIGKILL]', 'cannot be caught'],
    ['shutdown.signals = [TERM]', 'did you mean SIGTERM?'],
    ['shutdown.signals = [15]', 'not a name'],
    ['actor.guardian-supervisor-strategy = com.acme.Strategy', 'JVM class'],
    ['actor.guardian-supervisor-strategy = "./strategy.js"', '#exportName'],
  ])('%s is refused where it stands', (line, problem) => {
    const attempt = () => load(`\nakka.${line}`);
    expect(attempt).toThrow(ConfigError);
    expect(attempt).toThrow(problem);
    expect(attempt).toThrow(/app\.conf:2:\d+/);
    expect(attempt).toThrow(`akka.${line.split(' ')[0]}`);
  });

  test.each([
    ['akka.actor.DefaultSupervisorStrategy', 'restart'],
    ['org.apache.pekko.actor.StoppingSupervisorStrategy', 'stop'],
    ['escalate', 'escalate'],
  ])('the guardian strategy %s', (name, directive) => {
    expect(load(`akka.actor.guardian-supervisor-strategy = ${name}`).guardianStrategy).toEqual({ directive });
  });

  test("a strategy's module is found from the file that names it, or else from the working directory", () => {
    const line = 'corecast.actor.guardian-supervisor-strategy = "./strategy.js#lenient"';
    mkdirSync(join(directory, 'inner'));
    file('inner/part.conf', line);
    const strategy = loadSettings(file('outer.conf', 'include "inner/part.conf"')).guardianStrategy;
    const module = pathToFileURL(join(directory, 'inner/strategy.js')).href;
    expect(strategy).toMatchObject({ module, exportName: 'lenient' });
    expect('fail' in strategy && strategy.fail('no such export').message).toMatch(/part\.conf:1.*no such export/);
    expect(load(line).guardianStrategy).toMatchObject({ module: pathToFileURL('strategy.js').href });
  });
});

describe('keys under the root', () => {
  test.each([
    ['corecast.ask-timout = 1s', 'ask-timeout'],
    ['akka.ask-timout = 1s', 'ask-timeout'],
    ['corecast.askTimeout = 1s', 'ask-timeout'],
    ['pekko.log-level = INFO', 'loglevel'],
    ['corecast.actor.deploymnt {}', 'deployment'],
    ['akka.actor.default-dispacher { throughput = 1 }', 'default-dispatcher'],
    ['akka.wire.ringsize = 1MiB', 'ring-size'],
    ['corecast.stop-timeout = 1s', 'corecast.actor.stop-timeout'],
    ['corecast.default-dispatcher { throughput = 1 }', 'corecast.actor.default-dispatcher'],
  ])('%s names %s', (line, guess) => {
    expect(() => load(line)).toThrow(`did you mean ${guess}?`);
    expect(() => load(line)).toThrow(line.split(' ')[0]);
  });

  test.each(['zebra = 1', 'cluster.seed-nodes = []', '__proto__.x = 1', 'pools { a.throughput = 1, zebra = 1 }'])(
    '%s is refused under corecast and ignored under akka',
    (line) => {
      expect(() => load(`corecast.${line}`)).toThrow('unknown key');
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

  test('a root that is not a block is refused', () => {
    expect(() => load('akka = 5')).toThrow('expected a block');
    expect(() => load('corecast {}, pekko.actor = []')).toThrow('pekko.actor');
  });

  test('control characters in a key or a value are escaped in the error', () => {
    for (const line of ['"\\u001b[2J\\u009b" = 1', 'loglevel = "\\u001b[2J\\u009b"']) {
      expect(() => load(`corecast.${line}`)).toThrow(/^\P{Cc}+$/u);
    }
  });
});

describe('cores', () => {
  test('the option wins over the key, and the key over the machine', () => {
    expect(loadSettings({ corecast: { cores: 3 } }, { cores: 5 }).cores).toBe(5);
    expect(loadSettings({ corecast: { cores: 3 } }).cores).toBe(3);
    expect(loadSettings({}).cores).toBeLessThanOrEqual(availableParallelism());
    expect(() => loadSettings({}, { cores: 0 })).toThrow(RangeError);
  });

  test.each<[string, string, Record<string, string>, number]>([
    ['version 2', '0::/\n', { 'cpu.max': '150000 100000\n' }, 1.5],
    ['version 2, no quota', '0::/\n', { 'cpu.max': 'max 100000\n' }, Infinity],
    ['a tighter parent', '0::/a/b\n', { 'a/b/cpu.max': '400000 100000', 'a/cpu.max': '200000 100000' }, 2],
    [
      'version 1, seen from inside the container',
      '5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n',
      { 'cpu/cpu.cfs_quota_us': '300000\n', 'cpu/cpu.cfs_period_us': '100000\n' },
      3,
    ],
    ['version 1, no quota', '1:cpu:/', { 'cpu/cpu.cfs_quota_us': '-1', 'cpu/cpu.cfs_period_us': '100000' }, Infinity],
    ['no control groups', '', {}, Infinity],
  ])('the CPU quota: %s', (_, groups, files, quota) => {
    const read = (path: string) => (path === '/proc/self/cgroup' ? groups : files[path.replace('/sys/fs/cgroup/', '')]);
    expect(cpuQuota(read)).toBe(quota);
  });
});
