import { describe, expect, test } from 'vitest';
import { load, parse } from './fixtures.ts';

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

test.each(['actor.deployment', 'akka.deployment', 'akka.actor', 'pekko', 'akka.akka.actor.deployment'])(
  'a deployment in %s is refused',
  (place) => {
    expect(() => load(`${place} {\n/db.dispatcher = main }`)).toThrow(/app\.conf:2:1: .*move it to \w+\.actor\.deploy/);
  },
);

test.each([
  ['corcast.ask-timeout = 1s', 'did you mean corecast?'],
  ['CoreCast.persistence.journal = postgres', 'did you mean corecast?'],
  ['peko.loglevel = DEBUG', 'did you mean pekko?'],
  ['"corecast.ask-timeout": "1s"', 'write corecast.ask-timeout without them'],
  ['akka."actor.deployment" { /db.dispatcher = main }', 'write actor.deployment without them'],
  ['akka.actor."default-dispatcher.throughput" = 1', 'in quotes this is one key'],
])('%s, which nothing would read, is refused', (line, problem) => {
  expect(() => load(`\n${line}`)).toThrow(problem);
  expect(() => load(`\n${line}`)).toThrow('app.conf:2:1');
});

test.each(['forecast.url = x', 'akka2.loglevel = DEBUG', '"akka.http.port" = 1', 'deployment."/api".port = 1'])(
  "%s is the application's own",
  (line) => expect(load(line).config.toJSON()).toMatchObject(parse(line).toJSON()),
);

describe.each(['context-propagation', 'hop-limit', 'log-messages', 'tracing', 'recording', 'inspector', 'entities'])(
  'the name %s',
  (name) => {
    const DISPATCHER = '{ thread-pool-executor.fixed-pool-size = 3 }';

    test.each(['corecast', 'akka'])('is reserved directly under %s', (root) => {
      const problem = `${root}.${name}: this name is reserved for a setting of corecast; give the`;
      expect(() => load(`${root}.${name} ${DISPATCHER}`)).toThrow(`${problem} dispatcher another name`);
      expect(() => load(`${root}.${name}.mailbox-type = bounded`)).toThrow(`${problem} mailbox another name`);
      expect(() => load(`${root}.${name}.writers ${DISPATCHER}`)).toThrow(`${root}.${name}`);
    });

    test.each(['', 'corecast.actor.'])('is free under %j', (prefix) => {
      expect(load(`${prefix}${name} ${DISPATCHER}`).dispatcher(name).threads).toBe(3);
    });
  },
);
