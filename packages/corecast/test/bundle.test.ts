import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';

const root = fileURLToPath(new URL('../../..', import.meta.url));
const DIST = 'packages/corecast/dist';

// A copy of the package with no TypeScript source and no node_modules.
const copy = mkdtempSync(join(tmpdir(), 'corecast-bundle-'));
afterAll(() => rmSync(copy, { recursive: true }));
for (const path of ['package.json', DIST]) cpSync(join(root, path), join(copy, path), { recursive: true });

writeFileSync(
  join(copy, 'probe.js'),
  `import { Actor } from 'corecast';
  import { parseString } from 'corecast/hocon';
  export class Probe extends Actor {
    static module = import.meta.url;
    echo(value) { return value; }
    stackOfParseError() { Error.stackTraceLimit = Infinity; try { parseString('a = ['); } catch (error) { return error.stack; } }
  }`,
);

/** Runs a program that asks a `Probe` on a worker thread, and returns the answer. */
function askProbe(call: string, ...nodeOptions: string[]): string {
  writeFileSync(
    join(copy, 'main.js'),
    `import { ActorSystem } from 'corecast';
    import { Probe } from './probe.js';
    const system = await ActorSystem.start();
    console.log(await system.spawn(Probe).ask.${call});
    await system.terminate();`,
  );
  return execFileSync(process.execPath, [...nodeOptions, 'main.js'], { cwd: copy, encoding: 'utf8' });
}

test('a plain program loads no other package, such as msgpackr or piscina, on any thread', () => {
  expect(askProbe('echo(7)')).toBe('7\n');
});

test("with --enable-source-maps, a worker's stack frame names the line of the TypeScript source", () => {
  const stack = askProbe('stackOfParseError()', '--enable-source-maps');
  const [, file, line] = /at parseString \(.*(packages.hocon.src.parse\.ts):(\d+):\d+\)/.exec(stack) ?? [];
  expect(file, stack).toBeDefined();
  const linesUpToFrame = readFileSync(join(root, file!), 'utf8').split('\n').slice(0, Number(line));
  expect(linesUpToFrame.findLast((text) => /^\S/.test(text))).toMatch(/^export function parseString\(/);
  expect(linesUpToFrame.at(-1)).toMatch(/^ +return /);
});

test('each source map embeds its sources, which the package does not ship', () => {
  const maps = readdirSync(join(root, DIST)).filter((name) => name.endsWith('.js.map'));
  expect(maps).toContain('runtime.js.map');
  for (const name of maps) {
    const { sources, sourcesContent } = JSON.parse(readFileSync(join(root, DIST, name), 'utf8'));
    expect(sourcesContent).toEqual(sources.map((source: string) => readFileSync(join(root, DIST, source), 'utf8')));
  }
});

test('each subpath of the package can be imported', () => {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const subpaths = Object.keys(exports).filter((subpath) => !subpath.endsWith('.json'));
  expect(subpaths).toContain('./plugin');
  const program = subpaths.map((subpath) => `import 'corecast${subpath.slice(1)}';`).join('');
  execFileSync(process.execPath, ['--input-type=module', '--eval', program], { cwd: root });
});

test('the kernel is not among the files that an import of corecast loads', () => {
  const loaded = new Set(['index.js']);
  for (const name of loaded) {
    const source = readFileSync(join(root, DIST, name), 'utf8');
    for (const [, file] of source.matchAll(/^import .*"\.\/(.+)";$/gm)) loaded.add(file!);
  }
  expect([...loaded].sort()).toEqual(['api.js', 'index.js', 'rolldown-runtime.js']);
});

test('fake timers that are installed between the import and the start do not affect the system', () => {
  const program = `import timers from 'node:timers';
    import { ActorSystem } from 'corecast';
    import { Probe } from './probe.js';
    for (const name of ['setTimeout', 'setInterval', 'setImmediate']) timers[name] = globalThis[name] = () => {};
    process.hrtime.bigint = () => 0n;
    const system = await ActorSystem.start();
    console.log(await system.spawn(Probe).with({ timeout: 50_000 }).ask.echo(7));
    await system.terminate();`;
  writeFileSync(join(copy, 'fake-timers.js'), program);
  expect(execFileSync(process.execPath, ['fake-timers.js'], { cwd: copy, encoding: 'utf8' })).toBe('7\n');
});
