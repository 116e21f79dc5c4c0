import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Observed } from '../fixtures/actors/observed.js';
import { scratchFile } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { rejectionOf } from '../fixtures/system.js';
import { PROPAGATION } from './fixtures/stats.js';

const CLI = fileURLToPath(new URL('../../packages/corecast/dist/cli.js', import.meta.url));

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

test('`corecast config` finds a misspelt key', () => {
  expect(report('corecast.hop-limt = 5')).toContain('did you mean hop-limit?');
});
