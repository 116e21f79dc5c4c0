import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadSettings } from '@corecast/core/config';
import { ConfigError } from '@corecast/hocon';
import { describe, expect, test } from 'vitest';
import { directory, file, load } from './fixtures.ts';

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
