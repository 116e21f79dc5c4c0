import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';

const cli = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const cwd = mkdtempSync(join(tmpdir(), 'corecast-cli-'));
afterAll(() => rmSync(cwd, { recursive: true }));

const corecast = (...args: string[]) => spawnSync(process.execPath, [cli, ...args], { cwd, encoding: 'utf8' });

function config(text: string, ...options: string[]) {
  writeFileSync(join(cwd, 'app.conf'), text);
  return corecast('config', 'app.conf', '--cores', '4', ...options);
}

const FROM_THE_JVM = `
akka {
  loggers = ["akka.event.slf4j.Slf4jLogger"]
  loglevel = "DEBUG"
  remote.default-remote-dispatcher.fork-join-executor.parallelism-max = 2
  actor {
    provider = cluster
    default-dispatcher.fork-join-executor { parallelism-factor = 2.0, parallelism-max = 6, task-peeking-mode = FIFO }
    internal-dispatcher.throughput = 1
    dispatchers.audit { type = PinnedDispatcher, executor = thread-pool-executor }
    deployment."/importer/*" { dispatcher = app.db.dispatcher, resizer.enabled = on }
  }
}
app {
  db {
    type = postgres
    dispatcher {
      thread-pool-executor { fixed-pool-size = 12, core-pool-size-max = 3, keep-alive-time = 60s }
      throughput = 1
    }
  }
  event-dispatcher.url = "https://example.com"
  traced { executor = com.acme.TracingExecutor, throughput = 1 }
}`;

test('--json has each dispatcher and every key without effect', () => {
  const { status, stdout, stderr } = config(FROM_THE_JVM, '--json');
  expect([status, stderr]).toEqual([0, '']);
  expect(JSON.parse(stdout)).toEqual({
    dispatchers: {
      'default-dispatcher': { type: 'Dispatcher', threads: 6, throughput: 5 },
      'default-blocking-io-dispatcher': { type: 'Dispatcher', threads: 16, throughput: 1 },
      'akka.actor.dispatchers.audit': { type: 'PinnedDispatcher', threads: 1, throughput: 5 },
      'app.db.dispatcher': { type: 'Dispatcher', threads: 12, throughput: 1 },
      'journal-dispatcher': { type: 'Dispatcher', threads: 1, throughput: 100 },
      main: { type: 'Dispatcher', threads: 1, throughput: 5 },
    },
    ignored: [
      'akka.loggers',
      'akka.remote.default-remote-dispatcher.fork-join-executor.parallelism-max',
      'akka.actor.provider',
      'akka.actor.default-dispatcher.fork-join-executor.task-peeking-mode',
      'akka.actor.internal-dispatcher.throughput',
      'akka.actor.dispatchers.audit.executor',
      'akka.actor.deployment."/importer/*".resizer.enabled',
      'app.db.dispatcher.thread-pool-executor.core-pool-size-max',
      'app.db.dispatcher.thread-pool-executor.keep-alive-time',
      'app.traced.executor',
      'app.traced.throughput',
    ],
  });
});

test('the text shows how each size was worked out, the deployments and what cannot be used', () => {
  const { stdout } = config(FROM_THE_JVM);
  expect(stdout).toContain('default-dispatcher: 6 threads');
  expect(stdout).toContain('ceil(4 cores × 2) = 8, lowered to parallelism-max = 6');
  expect(stdout).toContain('/user/importer/*: dispatcher = app.db.dispatcher');
  expect(stdout).toMatch(/app\.traced\.executor.*JVM class/);
  expect(stdout).toContain('akka.loggers');
});

test('a key that another hides is listed, and one copied from the reference is not', () => {
  const text = `corecast.max-threads = 50, akka.max-threads = 60, default-dispatcher.throughput = 1
    d = \${akka.actor.default-dispatcher} { throughput = 2 }`;
  expect(JSON.parse(config(text, '--json').stdout).ignored).toEqual([
    'akka.max-threads',
    'default-dispatcher.throughput',
  ]);
});

test('a deployment that is written with /user shows that path', () => {
  expect(config('akka.actor.deployment./user/a.dispatcher = main').stdout).toContain('  /user/a: dispatcher = main');
});

test('a wrapped root is named, and its keys are listed as they were written', () => {
  const text = 'shop { akka { loggers = [], actor.deployment./a.dispatcher = db }, db.throughput = 1 }';
  expect(config(text).stdout).toMatch(/those in shop,.*\/user\/a: dispatcher = db\n/s);
  const { dispatchers, ignored } = JSON.parse(config(text, '--json').stdout);
  expect(Object.keys(dispatchers).filter((id) => id.endsWith('db'))).toEqual(['db']);
  expect(ignored).toEqual(['shop.akka.loggers']);
});

test("another system's root is named, and its keys are listed as ignored", () => {
  const text = 'akka.actor.default-dispatcher.throughput = 1, shop.akka.actor.default-dispatcher.throughput = 2';
  expect(config(text).stdout).toMatch(/other systems.*\n {2}shop\.akka\n/);
  expect(JSON.parse(config(text, '--json').stdout).ignored).toEqual(['shop.akka.actor.default-dispatcher.throughput']);
});

test.each([
  ['d {\n  fork-join-executor { paralelism-max = 2 }\n}', /app\.conf:2:24.*paralelism-max.*parallelism-max/],
  ['my-dispatcher { througput = 1 }', /did you mean throughput/],
  ['d { type = Dispatcher executor = "thread-pool-executor" }', /app\.conf:1:\d+.*comma/],
  ['d.executor = com.acme.Executor\nakka.actor.deployment./a.dispatcher = d', /JVM class/],
])('a mistake exits with 1 and one line on stderr: %j', (text, message) => {
  const { status, stdout, stderr } = config(text, '--json');
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^corecast: .*\n$/);
});

test.each(['absent.conf', '.'])('the unreadable file %s exits with 1', (path) => {
  const { status, stderr } = corecast('config', path);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^corecast: .*\n$/);
});

test("the user's text cannot steer the terminal or forge a line", () => {
  const name = '"\\u001b[2J\\u009b\\u202e\\nmain"';
  const text = `${name} { type = Dispatcher }, akka.${name} = 1`;
  const json = config(text, '--json').stdout;
  const refusal = config('akka.actor.deployment."/\\u001b\\u009b\\nmain" {}').stderr;
  for (const output of [config(text).stdout, json, refusal, corecast('\u001b[2J').stderr]) {
    expect(output.replaceAll('\n', '')).toMatch(/^[^\p{Cc}\u202e]+$/u);
    expect(output).not.toMatch(/^main/m);
  }
  expect(Object.keys(JSON.parse(json).dispatchers)).toHaveLength(5);
});

test.each([
  [[], 'expected a command'],
  [['confgi'], 'unknown command'],
  [['config'], 'expected a file'],
  [['config', 'a', 'b'], 'expected one file'],
  [['config', 'a', '--cores', '0'], '--cores expects'],
  [['config', 'a', '--cores', '1.5'], '--cores expects'],
  [['config', 'a', '--cores'], '--cores'],
  [['config', 'a', '--jsno'], '--jsno'],
])('the command line %j exits with 2', (args, message) => {
  const { status, stdout, stderr } = corecast(...args);
  expect([status, stdout]).toEqual([2, '']);
  expect(stderr).toContain(message);
});

test('--help prints the usage', () => {
  const { status, stdout } = corecast('config', '--help');
  expect(status).toBe(0);
  expect(stdout).toContain('Usage: corecast config FILE');
});

test("a deployment's queue limit and paths are shown", () => {
  const { stdout } = config('akka.actor.deployment { /p.max-queue = 9, /g.routees.paths = ["/user/a"] }');
  expect(stdout).toContain('/user/p: max-queue = 9');
  expect(stdout).toContain('/user/g: routees.paths = ["/user/a"]');
});

test("a dispatcher's isolation and limits are shown", () => {
  const text = `images {
    fork-join-executor { parallelism-min = 2, parallelism-max = 2 }
    isolation = process, max-memory = 1GiB, recycle.after-messages = 500, nice = 10
  }`;
  expect(config(text).stdout).toMatch(
    /images: 2 processes.*\n.*\n +max-memory = 1GiB, recycle\.after-messages = 500, nice = 10\n/,
  );
  expect(JSON.parse(config(text, '--json').stdout).dispatchers.images.isolation).toBe('process');
});
