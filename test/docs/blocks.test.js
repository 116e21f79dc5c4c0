/** Checks that every code block is covered, and checks the blocks that need no project. */
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { loadSettings } from '@corecast/core/config';
import { ActorSystem } from 'corecast';
import { registerMetrics } from 'corecast/inspector';
import { Registry } from 'prom-client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { describeConfig } from '../../packages/corecast/src/cli/config-report.ts';
import { hasExamples, isForProject, run } from './examples.js';
import { blocksOf, commandsOf, inCheckout, PAGES, parsePage, read } from './manual.js';

const manifest = JSON.parse(read('package.json'));
const each = (kind) => test.for(blocksOf(kind).map((block) => [block.where, block]));
const uncovered = ({ blocks }) => blocks.filter(({ kind }) => kind === undefined).map(({ where }) => where);

describe('a block that no check covers', () => {
  test('is nowhere in the manual', () => {
    expect(PAGES.flatMap(uncovered), 'docs/development.md says how to write a block').toEqual([]);
  });

  test.for([
    ['no language', '```\noutput\n```\n'],
    ['an unknown language', '```python\npass\n```\n'],
    ['no file name', '```ts\nconst a = 1;\n```\n'],
    ['output and no command', '```console\noutput\n```\n'],
    ['tildes', '~~~\noutput\n~~~\n'],
    ['an indent', '   ```ts\n   const a = 1;\n   ```\n'],
    ['a quotation around it', '> ```\n> output\n> ```\n'],
    ['no end', '```\noutput\n'],
  ])('is found if it has %s', ([, block]) => {
    expect(uncovered(parsePage('page.md', `\`\`\`json\n1\n\`\`\`\n\n${block}`))).toEqual(['page.md:5']);
  });
});

each('json')('the JSON at %s parses', ([, { text }]) => {
  expect(() => JSON.parse(text)).not.toThrow();
});

each('hocon')('the config at %s loads, and has no idle key', ([where, { text, file }]) => {
  const folder = mkdtempSync(join(tmpdir(), 'corecast-docs-'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  vi.stubEnv('DATABASE_URL', 'postgres://localhost/shop');
  vi.stubEnv('NATS_PASSWORD', 'secret');
  const path = join(folder, 'app.conf');
  writeFileSync(path, text);

  // A file may be wrong or have idle keys on purpose, if the page shows what the command says of it.
  const page = PAGES.find((each) => where.startsWith(`${each.path}:`));
  const shown = page.blocks.find((each) => each.kind === 'console' && each.text.includes(`corecast config ${file}`));
  if (shown?.text.includes(`\ncorecast: ${file}:`)) return expect(() => describeConfig(path)).toThrow(/conf:\d+/);
  loadSettings(path);
  const { ignored, unusable } = describeConfig(path);
  expect([...unusable, ...ignored.filter((key) => !shown?.text.includes(`  ${key}\n`))]).toEqual([]);
});

each('alerts')('the alerts at %s are rules over metrics that exist', async ([, { text }]) => {
  const rule = / {6}- alert: \w+\n {8}expr: [^:#\n]+\n( {8}for: \d+[smh]\n)?/.source;
  expect(text).toMatch(new RegExp(`^groups:\n( {2}- name: \\w+\n {4}rules:\n(${rule})+)+$`));

  const system = await ActorSystem.start();
  onTestFinished(() => system.terminate());
  const registry = new Registry();
  await registerMetrics(system, { registry });
  const metrics = await registry.metrics();
  for (const name of text.match(/corecast_\w+/g)) expect(metrics).toContain(`# TYPE ${name} `);
});

/** For the commands that are slow, or need the network or a server: what can be checked without running them. */
const COMMANDS = [
  [/^npm start\b(.*)/, checkScannerArguments],
  [/^npm test\b(?: -- (\S+))?$/, checkTestFilter],
  [/^npm run ([\w:-]+)/, (script) => expect(manifest.scripts).toHaveProperty([script])],
  [/^npm install git\+file:\S+\/([\w-]+)$/, (name) => expect(name).toBe(manifest.name)],
  [/^npm install \S+\/(\S+\.tgz)$/, (name) => expect(name).toBe(`${manifest.name}-${manifest.version}.tgz`)],
  [/^npm install --save-dev (.+)/, (packages) => checkPackages(packages, manifest.devDependencies)],
  [/^npm install (.+)/, (packages) => checkPackages(packages, manifest.peerDependencies)],
  // test/services/nats.js starts the same server.
  [/^(nats-server) -js$/, (program) => expect(read('.ci/run')).toContain(`missing+=(${program})`)],
];

async function checkScannerArguments(text) {
  const scanner = manifest.scripts.start.split(' ').at(-1);
  const { stdout: usage } = await run([process.execPath, scanner, '--help'], inCheckout(''));
  expect(usage).toContain('npm start');
  for (const word of text.split(' ').filter(Boolean)) {
    if (word.includes('/')) expect(existsSync(inCheckout(word)), word).toBe(true);
    else expect(usage.split(/[\s[\]]+/)).toContain(word);
  }
}

function checkTestFilter(filter = 'test/docs') {
  const siblings = readdirSync(inCheckout(posix.dirname(filter)));
  expect(manifest.scripts.test).toContain('vitest run');
  expect(siblings.filter((name) => name.startsWith(posix.basename(filter)))).not.toEqual([]);
}

/** A peer's range is `*`, so a version must be the one that the tests use. */
function checkPackages(text, declared) {
  for (const word of text.split(' ')) {
    const [, name, major = ''] = /^(.+?)(?:@(\d+))?$/.exec(word);
    expect(declared, word).toHaveProperty([name]);
    expect(manifest.devDependencies[name], word).toMatch(new RegExp(`^\\^${major}`));
  }
}

each('sh')('the commands at %s are run with the examples, or name what exists', async ([where, block]) => {
  expect(commandsOf(block)).not.toEqual([]);
  for (const command of commandsOf(block)) {
    if (isForProject(command)) {
      expect(hasExamples(PAGES.find(({ path }) => where.startsWith(`${path}:`))), command.line).toBe(true);
      continue;
    }
    const text = command.words.join(' ');
    const [pattern, check] = COMMANDS.find(([pattern]) => pattern.test(text)) ?? [];
    expect(check, `No check covers: ${command.line}`).toBeDefined();
    await check(...pattern.exec(text).slice(1));
  }
});

test('each npm script that the prose names exists', () => {
  const named = PAGES.flatMap(({ prose }) => Array.from(prose.matchAll(/`npm run ([\w:-]+)/g), ([, script]) => script));
  expect(named).toContain('lint');
  expect(named.filter((script) => !Object.hasOwn(manifest.scripts, script))).toEqual([]);
});
