import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { Observed } from '../fixtures/actors/observed.js';
import { scratchFile } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { rejectionOf } from '../fixtures/system.js';
import { dispatcherOf, PROPAGATION, settledStats } from './fixtures/stats.js';

const CLI = fileURLToPath(new URL('../../packages/corecast/dist/cli.js', import.meta.url));
const LATER_KEYS = ['context-propagation', 'hop-limit', 'log-messages', 'tracing', 'recording', 'inspector'];

function report(config) {
  const file = scratchFile('app.conf');
  writeFileSync(file, config);
  const { stdout, stderr } = spawnSync(process.execPath, [CLI, 'config', file, '--json'], { encoding: 'utf8' });
  return stderr || JSON.parse(stdout);
}

test.each([
  ['corecast.hop-limit = 5', 'corecast.hop-limit', 'needs corecast.context-propagation = on'],
  ['corecast.tracing.enabled = on', 'corecast.tracing.enabled', 'needs corecast.context-propagation = on'],
  ['corecast.tracing.setup = "./sdk.js"', 'corecast.tracing.setup', 'needs corecast.context-propagation = on'],
  ['akka.tracing.setup = "./sdk.js"', 'akka.tracing.setup', 'needs corecast.context-propagation = on'],
  [`${PROPAGATION} corecast.hop-limit = 0`, 'corecast.hop-limit', 'found "0"'],
  [`${PROPAGATION} corecast.tracing.setup = "./none.js"`, 'corecast.tracing.setup', 'cannot load the module'],
  ['corecast.context-propagation = maybe', 'corecast.context-propagation', 'maybe'],
  ['corecast.log-messages = 3', 'corecast.log-messages', '3'],
  ['corecast.tracing.enabled = perhaps', 'corecast.tracing.enabled', 'auto'],
  ['corecast.tracing = on', 'corecast.tracing', 'a block'],
  ['corecast.recording.actor = importer', 'corecast.recording.actor', '"/user/importer"'],
  ['corecast.recording.actor = "/system/receptionist"', 'corecast.recording.actor', '"/user/importer"'],
  ['corecast.recording { actor = "/user/a", file = "" }', 'corecast.recording.file', "a file's path"],
  ['corecast.recording.max-size = 1', 'corecast.recording.max-size', 'found "1"'],
  ['corecast.hop-limt = 5', 'corecast.hop-limt', 'did you mean hop-limit?'],
  ['corecast.context-propogation = on', 'corecast.context-propogation', 'did you mean context-propagation?'],
  ['corecast.recordng.actor = "/user/a"', 'corecast.recordng', 'did you mean recording?'],
  ['corecast.recording.actr = "/user/a"', 'corecast.recording.actr', 'did you mean actor?'],
  ['corecast.tracing.enabeld = on', 'corecast.tracing.enabeld', 'did you mean enabled?'],
])('%j is refused', async (config, key, problem) => {
  expect(await rejectionOf(ownKit(config))).toMatchObject({
    name: 'ConfigError',
    key,
    message: expect.stringContaining(problem),
  });
});

test('the keys work under akka too', async () => {
  const config = 'akka { context-propagation = on, hop-limit = 1, log-messages = on, tracing.enabled = on }';
  const { system, logs } = await ownKit(config);
  expect((await rejectionOf(system.spawn(Observed).ask.relay([system.spawn(Observed)]))).code).toBe('HOP_LIMIT');
  expect(await logs.find(({ id }) => id)).toMatchObject({ method: 'relay', hops: 1 });
  expect(report(config).ignored).toEqual([]);
});

describe('a config that is older than these keys', () => {
  const PLACES = ['', 'corecast.', 'akka.', 'corecast.actor.'];
  const BLOCK = '{ thread-pool-executor.fixed-pool-size = 3 }';

  async function threadsOf(config, dispatcher) {
    const { kit, system } = await ownKit(config);
    system.pool(Observed, { dispatcher });
    return (await settledStats(kit)).threads.length - 1;
  }

  describe.each(LATER_KEYS)('with something called %s', (name) => {
    test.each(PLACES)('keeps a dispatcher under %j', async (place) => {
      expect(await threadsOf(`${place}${name} ${BLOCK}`, name)).toBe(3);
    });

    test.each(PLACES)('keeps a block of dispatchers under %j', async (place) => {
      expect(await threadsOf(`${place}${name}.writers ${BLOCK}`, `${name}.writers`)).toBe(3);
    });

    test.each(PLACES)('keeps an alias under %j', async (place) => {
      expect(await threadsOf(`three ${BLOCK}, ${place}${name} = three`, name)).toBe(3);
    });

    test.each(PLACES)('keeps a mailbox under %j', async (place) => {
      const { kit, system } = await ownKit(`${place}${name} { mailbox-type = bounded, mailbox-capacity = 7 }`);
      const observed = system.spawn(Observed, { mailbox: name });
      observed.tell.stashEchoes(true);
      observed.tell.echo();
      expect((await settledStats(kit)).mailboxes).toMatchObject([{ capacity: 7 }]);
    });
  });

  test('keeps a dispatcher whose name is near a new key', async () => {
    expect(await threadsOf(`corecast.recordings ${BLOCK}`, 'recordings')).toBe(3);
  });

  test.each([
    ['akka.tracing { enabled = true, host = zipkin }', ['akka.tracing.enabled', 'akka.tracing.host']],
    ['akka.tracing.enabled = true', ['akka.tracing.enabled']],
    ['pekko.tracing = on', ['pekko.tracing']],
    ['akka.recording { actor = x, rate = 2 }', ['akka.recording.actor', 'akka.recording.rate']],
    ['akka.hop-limit { max = 3 }', ['akka.hop-limit.max']],
  ])("ignores a library's %j, and `corecast config` says so", async (config, ignored) => {
    const { kit, system } = await ownKit(config);
    await system.spawn(Observed).ask.echo();
    expect(dispatcherOf(await settledStats(kit), 'default-dispatcher').messages).toBe(1);
    expect(report(config).ignored).toEqual(ignored);
  });

  test.each([
    [`corecast.recording ${BLOCK}`, 'corecast.recording', { threads: 3 }],
    ['corecast.recording.throughput = 9', 'corecast.recording', { throughput: 9 }],
    [`akka.tracing ${BLOCK}`, 'akka.tracing', { threads: 3 }],
    [`corecast.recording.writers ${BLOCK}`, 'corecast.recording.writers', { threads: 3 }],
  ])('`corecast config` lists the dispatcher in %j', (config, id, figures) => {
    expect(report(config)).toMatchObject({ dispatchers: { [id]: figures }, ignored: [] });
  });

  test('`corecast config` still finds a misspelt key', () => {
    expect(report('corecast.hop-limt = 5')).toContain('did you mean hop-limit?');
  });
});
