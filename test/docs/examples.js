/** Makes a project of a page's files, compiles it against the built package, and does what the page tells its reader to. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { project, TSX, VITEST } from '../fixtures/project.js';
import { commandsOf, inCheckout } from './manual.js';

const TOOLS = ['@nats-io', '@opentelemetry', 'better-sqlite3', 'prom-client', 'tsx', 'vitest'];

const TSCONFIG = JSON.stringify({
  compilerOptions: {
    strict: true,
    module: 'nodenext',
    target: 'es2022',
    allowJs: true,
    skipLibCheck: true,
    rootDir: '.',
    outDir: 'dist',
    types: ['node'],
    typeRoots: [inCheckout('node_modules/@types')],
  },
});

/** What `npx` would find in the reader's project. It is never called itself, since it may download. */
const BINARIES = {
  corecast: [process.execPath, inCheckout('packages/corecast/dist/cli.js')],
  esbuild: [inCheckout('node_modules/.bin/esbuild')],
  tsx: [process.execPath, TSX],
  vitest: [process.execPath, VITEST],
};

/** Whether a command is one for the page's project, and so is run there. */
export const isForProject = ({ words }) => words[0] === 'npx' && Object.hasOwn(BINARIES, words[1]);

export const hasExamples = ({ blocks }) => blocks.some(({ file, kind }) => file !== undefined || kind === 'console');

/** Resolves with the exit status and the output. */
export function run([program, ...args], cwd, env = {}) {
  const inherited = Object.entries(process.env).filter(([key]) => !/^(VITEST|NODE_|CORECAST_|NATS_)/.test(key));
  const options = { cwd, env: { ...Object.fromEntries(inherited), NO_COLOR: '1', ...env }, timeout: 50_000 };
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    });
  });
}

/** A page may give a file again. That begins a step, which has a folder of its own with all the files so far. */
function stepsOf(blocks) {
  const steps = [{ files: {}, blocks: [] }];
  for (const block of blocks) {
    const last = steps.at(-1);
    const repeats = block.file !== undefined && last.blocks.some(({ file }) => file === block.file);
    if (repeats) steps.push({ files: { ...last.files }, blocks: [] });
    const step = steps.at(-1);
    step.blocks.push(block);
    if (block.file !== undefined) step.files[block.file] = block.text;
  }
  return steps.map((step, index) => ({ ...step, folder: `step-${index + 1}` }));
}

/** Compiles all of a page's files, and then tries the blocks that are `chosen`, in the page's order. */
export async function tryExamples({ blocks }, chosen, env) {
  const steps = stepsOf(blocks);
  const files = steps.flatMap(({ folder, files }) =>
    Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]),
  );
  const { directory } = project({ ...Object.fromEntries(files), 'tsconfig.json': TSCONFIG }, { tools: TOOLS });
  if (files.some(([name]) => /\.[jt]s$/.test(name))) {
    const compiled = await run([process.execPath, inCheckout('node_modules/typescript/bin/tsc')], directory);
    expect(compiled).toEqual({ status: 0, stdout: '', stderr: '' });
  }

  for (const { folder, blocks } of steps) {
    const cwd = join(directory, folder);
    const npx = ([, name, ...args]) => run([...BINARIES[name], ...args], cwd, env);
    const succeeded = (what, { status, stdout, stderr }) => {
      expect(status, `${what}\n${stdout}${stderr}`).toBe(0);
      return stripVTControlCharacters(stdout);
    };

    for (const block of blocks.filter(chosen)) {
      const { kind, file, text, where } = block;
      if (kind === 'program') {
        const compiled = join(directory, 'dist', folder, file.replace(/\.ts$/, '.js'));
        const promised = Array.from(text.matchAll(/\/\/ → (.*)/g), ([, line]) => `${line}\n`).join('');
        expect(succeeded(where, await run([process.execPath, compiled], cwd, env)), where).toBe(promised);
      } else if (kind === 'test') {
        expect(succeeded(where, await npx(['npx', 'vitest', 'run', file])), where).toMatch(/Tests +\d+ passed \(/);
      } else if (kind === 'sh') {
        for (const { line, words } of commandsOf(block).filter(isForProject)) succeeded(line, await npx(words));
      } else if (kind === 'console') {
        const [, line, shown] = /^\$ ([^\n]*)\n(.*)$/s.exec(text);
        const words = line.split(' ');
        expect(isForProject({ words }), `${where} has a command that cannot be run`).toBe(true);
        const { stdout, stderr } = await npx(words);
        expect(stdout + stderr, where).toBe(shown);
      }
    }
  }
}
