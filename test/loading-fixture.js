/** Makes projects in temporary directories, with corecast laid out as npm installs it, and runs programs in them. */
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = createRequire(import.meta.url)('../package.json');

export const TSX = join(root, 'node_modules/tsx/dist/cli.mjs');
export const VITEST = join(root, 'node_modules/vitest/vitest.mjs');

/** A copy of corecast, since through a link it would find this checkout's tsx. */
export function project(files, { type = 'module', name = 'my project', tools = ['tsx', 'vitest'] } = {}) {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), 'corecast-loading-')));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  const directory = join(parent, name);
  const modules = join(directory, 'node_modules');
  const copy = (from, to) => {
    for (const part of ['package.json', 'dist']) cpSync(join(root, from, part), join(to, part), { recursive: true });
  };
  copy('packages/corecast', join(modules, 'corecast/packages/corecast'));
  cpSync(join(root, 'package.json'), join(modules, 'corecast/package.json'));
  for (const each of [...Object.keys(manifest.dependencies), ...tools]) {
    if (manifest.bundleDependencies.includes(each))
      copy(`node_modules/${each}`, join(modules, 'corecast/node_modules', each));
    else symlinkSync(join(root, 'node_modules', each), join(modules, each), 'junction');
  }
  for (const [path, text] of Object.entries({ 'package.json': JSON.stringify({ type }), ...files })) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
  }
  return { directory, node: (args, options) => node(directory, args, options) };
}

/** Resolves with what the program passed to `report`, and rejects with all its output if it failed. */
function node(cwd, args, { input = '', env } = {}) {
  const inherited = Object.entries(process.env).filter(([key]) => !/^(VITEST|NODE_OPTIONS|NODE_PATH)/.test(key));
  const options = { cwd, env: { ...Object.fromEntries(inherited), NO_COLOR: '1', ...env }, timeout: 50_000 };
  return new Promise((resolve, reject) => {
    const child = execFile(process.execPath, args, options, (error, stdout, stderr) => {
      const report = /^REPORT (.*)$/m.exec(stdout);
      if (error || report === null) reject(new Error(`The program failed:\n${stdout}\n${stderr}`));
      else resolve(JSON.parse(report[1]));
    });
    child.stdin.end(input);
  });
}

/**
 * A statement that starts a system and reports the outcome of each attempt: its value, or its error's message.
 * An attempt is an expression that may use `system`, and `hello(type)`, which spawns an actor and asks it.
 */
export function attempts(expressions) {
  const entries = Object.entries(expressions).map(([key, code]) => `[${JSON.stringify(key)}, async () => ${code}]`);
  return `(async () => {
    const system = await ActorSystem.start({ config: { corecast: { cores: 1, loglevel: 'off' } } });
    const hello = (type, options) => system.spawn(type, options).ask.hello();
    const outcomes = {};
    for (const [key, attempt] of [${entries}]) outcomes[key] = await attempt().catch((error) => error.message);
    await system.terminate();
    console.log('REPORT', JSON.stringify(outcomes));
  })()`;
}

export const ESM_HEAD = `import { Actor, ActorSystem, actorAt } from 'corecast';
  import { isMainThread } from 'node:worker_threads';`;
export const CJS_HEAD = `const { Actor, ActorSystem, actorAt } = require('corecast');
  const { isMainThread } = require('node:worker_threads');`;

/** The source of an actor class that answers `hello` with a word and where it runs. */
export function actor(name, word, module = 'import.meta.url') {
  return `class ${name} extends Actor {
    static module = ${module};
    hello() { return ${word} + (isMainThread ? ' on main' : ' on a worker'); }
  }`;
}
