import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadSettings, settingsFromData } from '@corecast/core/config';
import { ConfigError, parseString } from '@corecast/hocon';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { directory, file, load } from './fixtures.ts';

afterEach(() => vi.unstubAllEnvs());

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
      threadBackoff: { min: 10, max: 10_000 },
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
});
