/**
 * Compiles and runs the examples in the manual. A code block that opens with `// name.ts` is a file, a file that starts
 * a system is a program, and its `// →` comments are the lines that it prints.
 */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { project } from '../loading-fixture.js';

const PAGES = [
  'README.md',
  'docs/actors.md',
  'docs/flow.md',
  'docs/routers.md',
  'docs/threads.md',
  'docs/loading.md',
  'docs/entities.md',
  'docs/persistence.md',
  'docs/observing.md',
];

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const TSCONFIG = JSON.stringify({
  compilerOptions: {
    strict: true,
    module: 'nodenext',
    target: 'es2022',
    allowJs: true,
    outDir: 'dist',
    types: ['node'],
    typeRoots: [inCheckout('node_modules/@types')],
  },
});

describe.each(PAGES)('%s', (page) => {
  const blocks = readFileSync(inCheckout(page), 'utf8').matchAll(/^```[jt]s\n\/\/ (\S+\.[jt]s)\n(.*?)^```$/gms);
  const files = Object.fromEntries(Array.from(blocks, ([, name, source]) => [name, source]));
  const programs = Object.keys(files).filter((name) => /(ActorSystem|TestKit)\.start\(/.test(files[name]));

  test('has examples that compile, and print what they say', async () => {
    const { directory } = project(
      { ...files, 'tsconfig.json': TSCONFIG },
      { tools: ['better-sqlite3', '@opentelemetry'] },
    );
    const node = (file) => promisify(execFile)(process.execPath, [file], { cwd: directory, timeout: 50_000 });
    const compiled = await node(inCheckout('node_modules/typescript/bin/tsc')).catch((error) => error);
    expect(compiled.stdout + compiled.stderr).toBe('');
    expect(programs).not.toEqual([]);
    for (const name of programs) {
      const promised = Array.from(files[name].matchAll(/\/\/ → (.*)/g), ([, line]) => `${line}\n`).join('');
      const { stdout } = await node(`dist/${name.replace(/\.ts$/, '.js')}`);
      expect(stdout, name).toBe(promised);
    }
  });
});
