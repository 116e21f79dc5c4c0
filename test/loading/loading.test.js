import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { actor, attempts, CJS_HEAD, ESM_HEAD, project, TSX, VITEST } from '../fixtures/project.js';

const NATIVE_TYPESCRIPT = Boolean(process.features.typescript);

/** Each way to export a class, in `import` syntax. In TypeScript it has an enum, which Node cannot strip. */
function esmModules(extension, module = 'import.meta.url') {
  return {
    [`word.${extension}`]:
      extension === 'ts' ? `export enum Word { named = 'named' }` : `export const Word = { named: 'named' };`,
    [`named.${extension}`]: `${ESM_HEAD} import { Word } from './word.js';
      export ${actor('Named', 'Word.named', module)}
      ${actor('Inner', `'renamed'`, module)} export { Inner as Renamed };
      export class Money { static module = ${module}; cents = 5; }
      export class Bank extends Actor {
        static module = ${module};
        echo(money) { return [money instanceof Money, new Money()]; }
        hello() { return this.ctx.spawn(Named).ask.hello(); }
      }`,
    [`standard.${extension}`]: `${ESM_HEAD} export default ${actor('Standard', `'default'`, module)}`,
    [`nameless.${extension}`]: `${ESM_HEAD} export default ${actor('', `'nameless'`, module)}`,
  };
}

const CJS_MODULES = {
  'named.js': `${CJS_HEAD} ${actor('Named', `'named'`, '__filename')} ${actor('Inner', `'renamed'`, '__filename')}
    class Money { static module = __filename; cents = 5; }
    class Bank extends Actor {
      static module = __filename;
      echo(money) { return [money instanceof Money, new Money()]; }
      hello() { return this.ctx.spawn(Named).ask.hello(); }
    }
    Object.assign(module.exports, { Named, Renamed: Inner, Money, Bank });`,
  'standard.js': `${CJS_HEAD} module.exports = ${actor('Standard', `'default'`, '__filename')}`,
  'nameless.js': `${CJS_HEAD} module.exports = ${actor('', `'nameless'`, '__filename')}`,
};

const IMPORTS = `${ESM_HEAD} import { Named, Renamed, Money, Bank } from './named.js';
  import Standard from './standard.js'; import Nameless from './nameless.js';`;
const REQUIRES = `${CJS_HEAD} const { Named, Renamed, Money, Bank } = require('./named.js');
  const Standard = require('./standard.js'); const Nameless = require('./nameless.js');`;

const EVERY_EXPORT = attempts({
  named: 'hello(Named)',
  renamed: 'hello(Renamed)',
  standard: 'hello(Standard)',
  nameless: 'hello(Nameless)',
  child: 'hello(Bank)',
  at: `hello(actorAt(Named.module, 'Renamed'))`,
  atDefault: `hello(actorAt(Standard.module, 'default'))`,
  atOnMain: `hello(actorAt(Named.module, 'Named'), { dispatcher: 'main' }).then((text) => text.split(' ')[0])`,
  value: 'system.spawn(Bank).ask.echo(new Money()).then(([there, back]) => there && back instanceof Money)',
});
const ALL_LOADED = {
  named: 'named on a worker',
  renamed: 'renamed on a worker',
  standard: 'default on a worker',
  nameless: 'nameless on a worker',
  child: 'named on a worker',
  at: 'renamed on a worker',
  atDefault: 'default on a worker',
  atOnMain: 'named',
  value: true,
};

const PROJECTS = {
  'JavaScript, ESM': { type: 'module', extension: 'js', head: IMPORTS, files: esmModules('js') },
  'JavaScript, CommonJS': { type: 'commonjs', extension: 'js', head: REQUIRES, files: CJS_MODULES },
  'TypeScript, ESM': { type: 'module', extension: 'ts', head: IMPORTS, files: esmModules('ts') },
  'TypeScript, CommonJS': { type: 'commonjs', extension: 'ts', head: IMPORTS, files: esmModules('ts', '__filename') },
};
const ODD_NAME = 'C# 100% naïve';

describe.each(Object.entries(PROJECTS))('%s', (_, { type, extension, head, files }) => {
  const main = `main.${extension}`;
  const program = `${head} ${EVERY_EXPORT}`;
  const make = (options) => project({ ...files, [main]: program }, { type, ...options });

  test('under tsx', async () => {
    expect(await make().node([TSX, main])).toEqual(ALL_LOADED);
  });

  test('under node --import tsx, in a directory with an odd name', async () => {
    expect(await make({ name: ODD_NAME }).node(['--import', 'tsx', main])).toEqual(ALL_LOADED);
  });

  test('under a tsx that is not installed in the project', async () => {
    expect(await make({ tools: [] }).node([TSX, main])).toEqual(ALL_LOADED);
  });

  test.each(['forks', 'threads'])('under vitest with %s', async (pool) => {
    const source = `import { test } from 'vitest'; ${head} test('loads', () => ${EVERY_EXPORT}, 50_000);`;
    const { node } = project({ ...files, [`main.test.${extension}`]: source }, { type });
    expect(await node([VITEST, 'run', `--pool=${pool}`])).toEqual(ALL_LOADED);
  });

  if (extension === 'js') {
    test('under node, in a directory with an odd name', async () => {
      expect(await make({ name: ODD_NAME, tools: [] }).node([main])).toEqual(ALL_LOADED);
    });

    test('under node --eval, with an actor module as its argument', async () => {
      const { node, directory } = make();
      expect(await node([`--input-type=${type}`, '-e', program, join(directory, 'named.js')])).toEqual(ALL_LOADED);
    });

    test('from standard input', async () => {
      expect(await make().node([`--input-type=${type}`], { input: program })).toEqual(ALL_LOADED);
    });
  } else {
    test('by actorAt from JavaScript under node', async () => {
      const at = `hello(actorAt(new URL('./named.ts', import.meta.url), 'Named'))`;
      const { node } = project({ ...files, 'main.mjs': `${ESM_HEAD} ${attempts({ at })}` }, { type });
      expect(await node(['main.mjs'])).toEqual({ at: 'named on a worker' });
    });
  }
});

describe('mixed projects', () => {
  const helloNamed = attempts({ named: 'hello(Named)' });
  const loaded = { named: 'named on a worker' };
  const typed = `${ESM_HEAD} const word: string = 'named'; export ${actor('Named', 'word')}`;

  test('CommonJS actors in an ESM program, and the reverse', async () => {
    const { node } = project({
      'named.cjs': `${CJS_HEAD} exports.Named = ${actor('Named', `'named'`, '__filename')}`,
      'main.mjs': `${ESM_HEAD} import { Named } from './named.cjs'; ${helloNamed}`,
      'named.mjs': `${ESM_HEAD} export ${actor('Named', `'named'`)}`,
      'main.cjs': `${CJS_HEAD} import('./named.mjs').then(({ Named }) => ${helloNamed})`,
    });
    expect([await node(['main.mjs']), await node(['main.cjs'])]).toEqual([loaded, loaded]);
  });

  test('under tsx, actorAt reaches an actor in the other module format', async () => {
    const main = `${ESM_HEAD} ${attempts({ named: `hello(actorAt(process.argv[2], 'Named'))` })}`;
    const files = {
      'named.cts': `${ESM_HEAD} export ${actor('Named', `'named'`, '__filename')}`,
      'named.mts': typed,
      'main.mts': main,
      // Not main.cts: under tsx on Node 20, such an entry cannot require any ES package that imports another.
      'main.ts': main,
    };
    const { node, directory } = project(files, { type: 'commonjs' });
    expect(await node([TSX, 'main.mts', join(directory, 'named.cts')])).toEqual(loaded);
    expect(await node([TSX, 'main.ts', join(directory, 'named.mts')])).toEqual(loaded);
  });

  test('a JavaScript actor imports TypeScript, with tsx in NODE_OPTIONS', async () => {
    const head = `${ESM_HEAD} import { Named } from './actor.js';`;
    const { node } = project({
      'word.ts': `export enum Word { named = 'named' }`,
      'actor.js': `${ESM_HEAD} import { Word } from './word.ts'; export ${actor('Named', 'Word.named')}`,
      'main.js': `${head} ${helloNamed}`,
    });
    expect(await node(['main.js'], { env: { NODE_OPTIONS: '--import tsx' } })).toEqual(loaded);
  });

  test.runIf(NATIVE_TYPESCRIPT).each([[[]], [['tsx']]])('Node strips types itself, with %j', async (tools) => {
    const main = `${ESM_HEAD} import { Named } from './named.ts'; ${helloNamed}`;
    expect(await project({ 'named.ts': typed, 'main.ts': main }, { tools }).node(['main.ts'])).toEqual(loaded);
  });

  test('a missing tsx names the install command', async () => {
    const at = (file) => `hello(actorAt(new URL('./${file}', import.meta.url), 'Named'))`;
    const files = { ...esmModules('ts'), 'enum.ts': `${typed} enum Word { named }` };
    const main = `${ESM_HEAD} ${attempts({ enum: at('enum.ts'), extension: at('named.ts') })}`;
    const outcomes = await project({ ...files, 'main.js': main }, { tools: [] }).node(['main.js']);
    expect(outcomes.enum).toContain('npm install tsx');
    expect(outcomes.extension).toContain('npm install tsx');
  });

  test('a class is told from a class of the same name that its module re-exports', async () => {
    const { node } = project({
      'old.js': `${ESM_HEAD} export ${actor('Named', `'old'`)}`,
      'named.js': `${ESM_HEAD} export { Named as Old } from './old.js'; export ${actor('Named', `'named'`)}`,
      'main.js': `${ESM_HEAD} import { Named } from './named.js'; ${helloNamed}`,
    });
    expect(await node(['main.js'])).toEqual(loaded);
  });
});

describe('errors', () => {
  test.each([
    ['node', 'js', []],
    ['tsx', 'ts', [TSX]],
  ])('say what to change, under %s', async (_, extension, runner) => {
    const at = (file, name = 'Any') => `hello(actorAt(new URL('./${file}.${extension}', import.meta.url), '${name}'))`;
    const files = {
      actors: `${ESM_HEAD} export ${actor('Base', `''`)} export class Heir extends Base {}
        export class Bare extends Actor {} export ${actor('Relative', `''`, `'./actors.js'`)}
        export class Plain {} ${actor('Hidden', `''`)} export const hidden = () => Hidden;
        export const twins = [1, 2].map(() => ${actor('Twin', `''`)}); export const [First, Second] = twins;`,
      throws: `throw new Error('no database');`,
      needy: `import 'no-such-package';`,
      garbled: 'export class {{',
      circular: `import './main.js';`,
      main: `${ESM_HEAD} import { Base, Bare, Heir, Relative, First, hidden } from './actors.js';
        await ${attempts({
          bare: 'hello(Bare)',
          heir: 'hello(Heir)',
          relative: 'hello(Relative)',
          hidden: 'hello(hidden())',
          twins: 'hello(First)',
          misnamed: at('actors', 'Basis'),
          plain: at('actors', 'Plain'),
          absent: at('absent'),
          throws: at('throws'),
          needy: at('needy'),
          garbled: at('garbled'),
          circular: at('circular'),
          afterwards: 'hello(Base)',
        })}`,
    };
    const named = Object.entries(files).map(([name, text]) => [`${name}.${extension}`, text]);
    const said = (pattern) => expect.stringMatching(pattern);
    expect(await project(Object.fromEntries(named)).node([...runner, `main.${extension}`])).toEqual({
      bare: said(/Bare has no `module` of its own.*static module = import\.meta\.url/),
      heir: said(/Heir has no `module` of its own/),
      relative: said(/must be a URL or an absolute path/),
      hidden: said(/Hidden is not exported from .*actors\.[jt]s\. Export it/),
      twins: said(/exports 2 classes named "Twin"/),
      misnamed: said(/has no export named Basis; it exports .*Base/),
      plain: said(/does not extend Actor/),
      absent: said(/Cannot find module .*absent/),
      throws: said(/no database/),
      needy: said(/Cannot find package 'no-such-package'/),
      garbled: said(/garbled\.[jt]s/),
      circular: said(/imports the file that starts the system/),
      afterwards: ' on a worker',
    });
  });

  const helloLocal = attempts({ local: 'hello(Local)' });
  const inEntry = { local: expect.stringMatching(/Local is in the entry file.*Move it to a file of its own/) };
  const esm = `${ESM_HEAD} export ${actor('Local', `''`)} ${helloLocal}`;
  const cjs = `${CJS_HEAD} ${actor('Local', `''`, '__filename')} exports.Local = Local; ${helloLocal}`;

  test.each([
    ['ESM', ['main.js']],
    ['CommonJS', ['main.cjs']],
    ['named without its extension', ['main']],
    ['TypeScript', [TSX, 'typed.ts']],
    ['a link', ['link.js']],
    ['a link that Node keeps', ['--preserve-symlinks-main', 'link.js']],
    ['--eval, ESM', ['--input-type=module', '-e', esm]],
    ['--eval, CommonJS', ['-e', cjs]],
  ])('refuse a class in the entry file: %s', async (_, args) => {
    const { node, directory } = project({ 'main.js': esm, 'main.cjs': cjs, 'typed.ts': esm }, { name: ODD_NAME });
    symlinkSync('main.js', join(directory, 'link.js'));
    expect(await node(args)).toEqual(inEntry);
  });

  test('refuse a class in a test file', async () => {
    const source = `import { test } from 'vitest'; ${ESM_HEAD} export ${actor('Local', `''`)}
      test('refuses', () => ${helloLocal}, 50_000);`;
    expect(await project({ 'main.test.ts': source }).node([VITEST, 'run'])).toEqual({
      local: expect.stringMatching(/Local is in a test file, main\.test\.ts.*Move it/),
    });
  });
});

describe('tasks', () => {
  const jobs = `import { transfer } from 'corecast';
    export function bytes() { const bytes = new Uint8Array([7]); return transfer(bytes, [bytes.buffer]); }`;
  const head = `${ESM_HEAD} import fs from 'node:fs'; let jobs;
    const bytes = (system) => (jobs ??= system.tasks(new URL('./jobs.js', import.meta.url))).ask.bytes().then(String);`;

  test('run from TypeScript under tsx', async () => {
    const main = `${head.replace('jobs.js', 'jobs.ts')} ${attempts({ bytes: 'bytes(system)' })}`;
    const { node } = project({ 'jobs.ts': `${jobs} export enum Kind { any }`, 'main.ts': main });
    expect(await node([TSX, 'main.ts'])).toEqual({ bytes: '7' });
  });

  test.each([[['--preserve-symlinks']], [['--preserve-symlinks', '--preserve-symlinks-main']]])(
    'run with a linked piscina under %j',
    async (options) => {
      const { node } = project({ 'jobs.js': jobs, 'main.js': `${head} ${attempts({ bytes: 'bytes(system)' })}` });
      expect(await node([...options, 'main.js'])).toEqual({ bytes: '7' });
    },
  );

  test.each([
    [`throw new Error('no licence')`, 'could not start: no licence'],
    ['process.exit(3)', 'could not start: it exited'],
  ])('reject while their thread starts with %s, and run once it does not', async (fault, said) => {
    const after = `(fs.writeFileSync('mended', ''), bytes(system))`;
    const { node } = project({
      'jobs.js': jobs,
      'preload.cjs': `if (!require('worker_threads').isMainThread && !require('fs').existsSync('mended')) ${fault};`,
      'main.js': `${head} ${attempts({ before: 'bytes(system)', after })}`,
    });
    const outcomes = await node(['--require', './preload.cjs', 'main.js']);
    expect(outcomes).toEqual({ before: expect.stringContaining(said), after: '7' });
  });
});

test("actors and tasks see the program's arguments", async () => {
  const { node } = project({
    'named.js': `${ESM_HEAD} export const args = () => process.argv.slice(2); export ${actor('Named', 'args()')}`,
    'main.js': `${ESM_HEAD} import { Named } from './named.js';
      ${attempts({ actor: 'hello(Named)', task: 'system.tasks(Named.module).ask.args()' })}`,
  });
  expect(await node(['main.js', '--port', '1'])).toEqual({ actor: '--port,1 on a worker', task: ['--port', '1'] });
});
