import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import MagicString from 'magic-string';
import { afterAll, describe, expect, test } from 'vitest';
import { pinClassNames } from '../src/plugin/class-names.js';
import { mask } from '../src/plugin/mask.js';
import { findReferences } from '../src/plugin/references.js';

describe('mask', () => {
  // biome-ignore-start lint/suspicious/noTemplateCurlyInString: these are source texts
  test.for([
    ["a // it's\nb", 'a        \nb'],
    ['a /* ` */ b', 'a         b'],
    [String.raw`f('a\'b', "//")`, `f('    ', "  ")`],
    ['`a${f({ b: `c` })}d` + e', '`  {f({ b: ` ` })} ` + e'],
    ["x = /[/'`]/.test(y)", 'x = /     /.test(y)'],
    ['a / b / c', 'a / b / c'],
    ["<p>it's {a}</p>\n<b c={d} />", "<p>it's {a}</p>\n<b c={d} />"],
  ])('%j', ([code, masked]) => {
    expect(mask(code!)).toBe(masked);
  });
  // biome-ignore-end lint/suspicious/noTemplateCurlyInString: these are source texts
});

describe('references', () => {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-plugin-'));
  for (const file of ['jobs.js', 'typed.ts', 'app.conf']) writeFileSync(join(directory, file), '');
  afterAll(() => rmSync(directory, { recursive: true }));

  const find = (code: string, file = 'own.js') =>
    findReferences(join(directory, file), code, mask(code)).map((found) => `${basename(found.file)} ${found.type}`);

  test.for([
    ['class A { static module = import.meta.url }', 'own.js href'],
    ['class A { static override readonly module: string = import.meta.url }', 'own.js href'],
    ['class A { static get module() { return import.meta.url } }', 'own.js href'],
    ['A.module = __filename', 'own.js path'],
    ['__publicField(A, "module", import.meta.url)', 'own.js href'],
    ['Object.defineProperty(A, "module", { writable: true, value: __filename })', 'own.js path'],
    ['const here = import.meta.url; class A { static module = here }', 'own.js href'],
    ['const __filename = fileURLToPath(import.meta.url); class A { static module = __filename }', 'own.js path'],
    ['resource<Map<string, () => void>>(\n  import.meta.url, "db", {})', 'own.js href'],
    ['(0, corecast_1.resource)(__filename, "db", {})', 'own.js path'],
    ['import { resource as r } from "corecast"; r(import.meta.url, "db", {})', 'own.js href'],
    ['system.pool<typeof import("./jobs.js")>(new URL("./jobs.js", import.meta.url))', 'jobs.js URL'],
    ['actorAt(new URL(`typed.js`, import.meta.url), "A")', 'typed.ts URL'],
    ['export const JOBS = new URL("./jobs.js", import.meta.url).href', 'jobs.js URL'],
    ['system.tasks(new URL("./jobs.js", pathToFileURL(__filename)))', 'jobs.js URL'],
    ['system.tasks(import.meta.resolve("./jobs.js"))', 'jobs.js href'],
    ['system.tasks(require.resolve("./jobs"))', 'jobs.js path'],
    ['const file = path.join(__dirname, "jobs.js"); system.pool(pathToFileURL(file))', 'jobs.js path'],
    ['system.pool((0, node_path_1.join)(__dirname, "typed.js"))', 'typed.ts path'],
  ])('finds %j', ([code, expected]) => {
    expect(find(code!)).toEqual([expected]);
  });

  test.for([
    'createRequire(import.meta.url)',
    'const __filename = fileURLToPath(import.meta.url); dirname(__filename)',
    'if (process.argv[1] === fileURLToPath(import.meta.url)) main()',
    'new Worker(new URL("./jobs.js", import.meta.url))',
    'const url = new URL("./jobs.js", import.meta.url); await fs.readFile(url)',
    'new Piscina({ filename: new URL("./jobs.js", import.meta.url).href })',
    'serve(join(__dirname, "jobs.js"))',
    'start({ config: new URL("./app.conf", import.meta.url) })',
    'system.pool(new URL("./missing.js", import.meta.url))',
    'throw new Error("Add static module = import.meta.url") // static module = __filename',
  ])('leaves %j', (code) => {
    expect(find(code)).toEqual([]);
  });

  test('reports a name that is given to corecast and is no path of a script', () => {
    const code = `pool(import.meta.resolve('@/jobs')); tasks(require.resolve('marked'));
      pool(import.meta.resolve('./jobs.js')); serve(require.resolve('other'), new URL('./app.conf', import.meta.url))`;
    const missing: string[] = [];
    findReferences(join(directory, 'own.js'), code, mask(code), (name) => missing.push(name));
    expect(missing).toEqual(['@/jobs', 'marked']);
  });

  test('in a package that does not use corecast, finds only classes that travel', () => {
    const code = 'class A { static module = __filename }; start(new URL("../../jobs.js", import.meta.url))';
    expect(find(code, 'node_modules/other/index.js')).toEqual(['index.js path']);
  });
});

describe('class names', () => {
  /** Shows each pinned name in its place. */
  function pin(code: string): string {
    const output = new MagicString(code);
    pinClassNames(mask(code), output);
    return output.toString().replace(/ static \{ Object[^;]*value: '(.*?)' \}\); \}/g, '«$1»');
  }

  test.for([
    'export default class A {«A»}',
    'class Größe extends B {«Größe» m() { return class C {«C»} } }',
    'const A = class extends B {«A»}',
    'const A = class B {«B»}',
    '@injectable() export abstract class A<T extends { a: 1 }> extends B<() => { b: 2 }> implements C {«A»}',
    'class A extends mixin(B, { less: 1 < 2 }) {«A»}',
    'class A { static name = "other" }',
    'export default class extends B {}',
    'declare class A {}; declare global { class B {} }',
    'const text = "class A {}", page = <p>The class A {b}</p>',
  ])('%j', (expected) => {
    expect(pin(expected.replace(/«.*?»/g, ''))).toBe(expected);
  });
});
