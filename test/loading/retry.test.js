import { describe, expect, test } from 'vitest';
import { actor, attempts, CJS_HEAD, ESM_HEAD, project, TSX } from '../fixtures/project.js';

const NEEDS_FILE = `import fs from 'node:fs'; fs.readFileSync('settings.txt');`;
const MISSING = expect.stringContaining('ENOENT');
const HEAD = `${ESM_HEAD} import { writeFileSync } from 'node:fs'; import { pathToFileURL } from 'node:url';
  const url = (file) => pathToFileURL(file).href;
  const at = (file, name = 'Named') => actorAt(url(file), name);
  const write = async (file = 'settings.txt', text = '') => writeFileSync(file, text);`;
const NAMED = `${ESM_HEAD} export ${actor('Named', `'named'`)}`;
const ran = (name) => `(globalThis.ran ??= []).push('${name}');`;

function run(files, expressions, { options, args = [] } = {}) {
  return project({ ...files, 'main.mjs': `${HEAD} ${attempts(expressions)}` }, options).node([...args, 'main.mjs']);
}

describe('a module that failed to load works once the cause has gone', () => {
  const named = (file, fix = 'write()') => ({
    before: `hello(at('${file}'))`,
    still: `hello(at('${file}'))`,
    after: `${fix}.then(() => hello(at('${file}')))`,
  });
  const fixed = (failure = MISSING) => ({ before: failure, still: failure, after: 'named on a worker' });
  const typed = (module) => ({
    'named.ts': `import './settings.js'; ${ESM_HEAD} export ${actor('Named', `'named' as string`, module)}`,
    'settings.ts': `${NEEDS_FILE} export enum Kind { any }`,
  });

  test.each([
    ['it threw', { 'named.js': `${NEEDS_FILE} ${NAMED}` }],
    [
      'it awaited a rejection',
      { 'named.js': `import fs from 'node:fs/promises'; await fs.readFile('settings.txt'); ${NAMED}` },
    ],
    [
      'an import of an import threw',
      { 'named.js': `import './a.js'; ${NAMED}`, 'a.js': `import './b.js';`, 'b.js': NEEDS_FILE },
    ],
    ['an import() threw', { 'named.js': `await import('./a.js'); ${NAMED}`, 'a.js': NEEDS_FILE }],
    [
      'a CommonJS import threw',
      { 'named.js': `import './a.cjs'; ${NAMED}`, 'a.cjs': `require('fs').readFileSync('settings.txt');` },
    ],
  ])('if %s', async (_, files) => {
    expect(await run(files, named('named.js'))).toEqual(fixed());
  });

  test('if it is CommonJS', async () => {
    const source = `${CJS_HEAD} require('fs').readFileSync('settings.txt'); exports.Named = ${actor('Named', `'named'`, '__filename')}`;
    expect(await run({ 'named.cjs': source }, named('named.cjs'))).toEqual(fixed());
  });

  test.each([
    ['module', 'import.meta.url', []],
    ['module', 'import.meta.url', [TSX]],
    ['commonjs', '__filename', []],
  ])('if it is TypeScript in a package of type %s (%s, %j)', async (type, module, args) => {
    expect(await run(typed(module), named('named.ts'), { options: { type }, args })).toEqual(fixed());
  });

  test.each([
    ['was missing', {}, /Cannot find module/],
    ['was half written', { 'word.js': 'export const word =' }, /Unexpected end/],
  ])('if an import %s', async (_, files, failure) => {
    const source = `import { word } from './word.js'; ${ESM_HEAD} export ${actor('Named', 'word')}`;
    const fix = `write('word.js', 'export const word = "named"')`;
    const outcomes = await run({ ...files, 'named.js': source }, named('named.js', fix));
    expect(outcomes).toEqual(fixed(expect.stringMatching(failure)));
  });

  test('and every other module runs once, in the order of the imports', async () => {
    const files = {
      'named.js': `import './first.js'; import data from './data.json' with { type: 'json' }; import './a.js';
        import './last.js'; ${ESM_HEAD} export ${actor('Named', 'globalThis.ran + data')}`,
      'other.js': `import './b.js'; ${ESM_HEAD} export ${actor('Named', 'globalThis.ran')}`,
      'data.json': '"!"',
      'first.js': ran('first'),
      'a.js': `import './cycle.js'; import './b.js'; ${ran('a')}`,
      'cycle.js': `import './a.js'; import './b.js'; ${ran('cycle')}`,
      'b.js': `${NEEDS_FILE} ${ran('b')}`,
      'last.js': `import './b.js'; ${ran('last')}`,
    };
    expect(await run(files, { ...named('named.js'), other: `hello(at('other.js'))` })).toEqual({
      ...fixed(),
      after: 'first,b,cycle,a,last! on a worker',
      other: 'first,b,cycle,a,last on a worker',
    });
  });

  test('and so do others that share its failed import, with one instance of that', async () => {
    const user = `import './shared.js'; ${ESM_HEAD} export ${actor('Named', 'globalThis.ran')}`;
    const files = { 'a.js': user, 'b.js': user, 'c.js': user, 'shared.js': `${NEEDS_FILE} ${ran('shared')}` };
    const after = `write().then(() => Promise.all(['b.js', 'c.js', 'a.js'].map((file) => hello(at(file)))))`;
    expect(await run(files, { before: `hello(at('a.js'))`, after })).toEqual({
      before: MISSING,
      after: Array(3).fill('shared on a worker'),
    });
  });

  test('for pools, entities, tasks, resources and classes in messages', async () => {
    const needingFile = (body) => `import { Actor, resource } from 'corecast'; import fs from 'node:fs';
      import { isMainThread } from 'node:worker_threads'; if (!isMainThread) fs.readFileSync('settings.txt'); ${body}`;
    const files = {
      'routee.js': needingFile(`export ${actor('Named', `'routee'`)}`),
      'entity.js': needingFile(`export ${actor('Named', `'entity'`)}`),
      'jobs.js': needingFile(`export const hello = () => 'task';`),
      'money.js': needingFile('export class Money { static module = import.meta.url; }'),
      'fake.js': needingFile(`export const fake = resource(import.meta.url, 'fake', { create: () => 'fake' });`),
      'user.js': `import { Actor, resource } from 'corecast';
        export const real = resource(import.meta.url, 'real', { create: () => 'real' });
        export class User extends Actor {
          static module = import.meta.url;
          echo(value) { return value; }
          use() { return this.ctx.use(real); }
        }`,
      'main.js': `${HEAD} import { Named } from './entity.js'; import { Money } from './money.js';
        import { fake } from './fake.js'; import { real, User } from './user.js';
        const config = { corecast: { cores: 1, loglevel: 'off' } };
        const system = await ActorSystem.start({ config, provide: [[real, fake]] });
        const [pool, tasks, user] = [system.pool(at('routee.js')), system.tasks(url('jobs.js')), system.spawn(User)];
        const uses = [
          () => pool.ask.hello(),
          () => system.entity(Named, 'a').ask.hello(),
          () => tasks.ask.hello(),
          () => user.ask.echo(new Money()).then((money) => money instanceof Money),
          () => user.ask.use(),
        ];
        const before = await Promise.all(uses.map((use) => use().catch((error) => error.message)));
        await write();
        // Routees and entities are started again after a wait, and until then their asks are refused.
        const pause = () => new Promise((resolve) => setTimeout(resolve, 10));
        const untilAnswered = (use) => use().catch(() => pause().then(() => untilAnswered(use)));
        console.log('REPORT', JSON.stringify({ before, after: await Promise.all(uses.map(untilAnswered)) }));
        await system.terminate();`,
    };
    expect(await project(files).node(['main.js'])).toEqual({
      before: Array(5).fill(MISSING),
      after: ['routee on a worker', 'entity on a worker', 'task', true, 'fake'],
    });
  });
});

test('a module that keeps failing is not run again for every call, since Node never frees one', async () => {
  const files = {
    'jobs.js': `globalThis.runs = (globalThis.runs ?? 0) + 1; throw new Error(String(globalThis.runs));`,
  };
  const runs = `(async (jobs) => {
    for (let call = 0; call < 1000; call++) await jobs.ask.any().catch(() => {});
    return jobs.ask.any();
  })(system.tasks(url('jobs.js')))`;
  const count = Number((await run(files, { runs })).runs);
  expect(count).toBeGreaterThan(20);
  expect(count).toBeLessThan(200);
});
