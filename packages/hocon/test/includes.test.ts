// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { parseFile, parseString } from '../src/index.js';
import { directoryOf, type Files, jsonOf, parseMain, refusal } from './fixtures.js';

describe('an include', () => {
  test.each<[string, string, Files, unknown]>([
    ['merges objects', 'a.x = 1\ninclude "o.conf"', { 'o.conf': 'a.y = 2' }, { a: { x: 1, y: 2 } }],
    ['reads JSON', 'include "o.json"', { 'o.json': '{"a.b": [1, null]}' }, { 'a.b': [1, null] }],
    ['reads properties', 'n { include "o.properties" }', { 'o.properties': 'a.b=1' }, { n: { a: { b: '1' } } }],
    [
      'without an extension reads all three formats',
      'include "o"',
      { 'o.conf': 'a = conf', 'o.json': '{"a": "json", "b": "json"}', 'o.properties': 'a=p\nb=p\nc=p' },
      { a: 'conf', b: 'json', c: 'p' },
    ],
    ['reads a file with another extension', 'include "o.hocon"', { 'o.hocon': 'a = 1' }, { a: 1 }],
    ['skips a missing file', 'include "nope.conf"\ninclude "main.conf/nope"', {}, {}],
    ['may require an empty file', 'include required("o.conf")', { 'o.conf': '' }, {}],
    ['may be spread out', 'include\n required(\n "o.conf" )', { 'o.conf': 'a = 1' }, { a: 1 }],
    ['may be repeated', 'include "o"\ninclude "o"', { 'o.conf': 'a += 1' }, { a: [1, 1] }],
    ['may stand in a list item', 'a = [{ include "o" }]', { 'o.conf': 'b = 1' }, { a: [{ b: 1 }] }],
    [
      'looks substitutions up where it stands, then at the root',
      'x = root, y = root\nn { include "o" }\nn.x = later',
      { 'o.conf': 'x = own, a = ${x}, b = ${y}' },
      { x: 'root', y: 'root', n: { x: 'later', a: 'later', b: 'root' } },
    ],
    ['appends only where it stands', 'l = [0]\nn { include "o" }', { 'o.conf': 'l += 1' }, { l: [0], n: { l: [1] } }],
  ])('%s', (_, main, files, expected) => expect(parseMain(main, files).toJSON()).toEqual(expected));

  test('is relative to the working directory in file() and in a string', () => {
    const file = join(directoryOf({ 'o.conf': 'a = 1' }), 'o.conf');
    const name = JSON.stringify(relative('.', file));
    expect(parseMain(`include required(file(${name}))`).toJSON()).toEqual({ a: 1 });
    expect(parseMain('include file("o.conf")', { 'o.conf': 'a = 1' }).toJSON()).toEqual({});
    expect(jsonOf(`include ${name}`)).toEqual({ a: 1 });
    expect(parseMain(`include ${JSON.stringify(file)}`).toJSON()).toEqual({ a: 1 });
  });

  test('keeps the origin of each key', () => {
    const config = parseMain('a = 1\ninclude "o"', { 'o.conf': '\n  b = 2', 'o.properties': '#\n\n c=3' });
    const origins = ['a', 'b', 'c'].map((key) => config.origin(key));
    expect(origins).toEqual([
      { file: expect.stringMatching(/main\.conf$/), line: 1, column: 1 },
      { file: expect.stringMatching(/o\.conf$/), line: 2, column: 3 },
      { file: expect.stringMatching(/o\.properties$/), line: 3, column: 2 },
    ]);
  });
});

describe('a refused include', () => {
  test.each([
    ['url("https://example.invalid/a.conf")', 'URL'],
    ['required(url("file:///a.conf"))', 'URL'],
    ['"https://example.invalid/a.conf"', 'URL'],
    ['classpath("a.conf")', 'classpath'],
    ['required(classpath("a.conf"))', 'classpath'],
    ['"classpath:a.conf"', 'classpath'],
  ])('%s', (target, kind) => {
    expect(refusal(`a = 1\ninclude ${target}`).message).toBe(
      `app.conf:2:1: ${kind} includes are not supported; include a local file by its path`,
    );
  });

  test.each<[string, Files, RegExp]>([
    ['\ninclude required("o.conf")', {}, /main\.conf:2:1: the required file .*o\.conf does not exist$/],
    ['include required("o"', {}, /main\.conf:1:21: expected '\)'/],
    ['include ${name}', {}, /main\.conf:1:9: expected a file name in double quotes/],
    ['include ""', {}, /main\.conf:1:1: "" is not a file name/],
    ['include "a\\u0000"', {}, /main\.conf:1:1: "a\\u0000" is not a file name/],
    ['include "d"', { 'd/o.conf': '' }, /main\.conf:1:1: cannot include .*d: it is a directory/],
    ['include "o"', { 'o.json': '[1]' }, /o\.json:1:1: a configuration is an object/],
    ['n { include "o" }', { 'o.conf': '\nb =' }, /o\.conf:2:1: n\.b: the value is missing/],
    [
      'include "o"',
      { 'o.conf': 'include "main"' },
      /o\.conf:1:1: the includes form a cycle: .*main.* → .*o.* → .*main/,
    ],
  ])('%j with %j', (main, files, message) => expect(refusal(() => parseMain(main, files)).message).toMatch(message));

  test('with an endless name', () => {
    expect(refusal(`include "${'a'.repeat(100_000)}"`).message).toMatch(/^.{1,600}: its name is too long$/);
  });
});

describe('a properties file', () => {
  const parse = (text: string) => parseFile(join(directoryOf({ 'a.properties': text }), 'a.properties')).toJSON();

  test.each<[string, unknown]>([
    ['a=1\nb : 2\nc 3\nd', { a: '1', b: '2', c: '3', d: '' }],
    ['# a=1\n ! b=2\nc=x # y', { c: 'x # y' }],
    ['a=x\\\n   y\nb=z\\\\\nc=\\', { a: 'xy', b: 'z\\', c: '' }],
    ['a\\ b\\==\\u00e9\\t${c}"', { 'a b=': 'é\t${c}"' }],
    ['a.b=1\na=2', { a: { b: '1' } }],
    ['a.=1', { a: { '': '1' } }],
    ['\uFEFFa=é\r\nb=2\r\n', { a: 'é', b: '2' }],
  ])('%j', (text, expected) => expect(parse(text)).toEqual(expected));

  test('names the line of a broken escape', () => {
    expect(refusal(() => parse('a=1\nb=C:\\users')).message).toMatch(/:2:1: \\u needs four hex digits/);
  });
});

describe('parseFile', () => {
  test('takes a file: URL, also as a string', () => {
    const url = pathToFileURL(join(directoryOf({ 'é #1.conf': 'a = 1' }), 'é #1.conf'));
    expect([parseFile(url).toJSON(), parseFile(url.href).toJSON()]).toEqual([{ a: 1 }, { a: 1 }]);
  });

  test('says why it cannot read', () => {
    const directory = directoryOf({});
    const loop = join(directory, 'loop.conf');
    symlinkSync(loop, loop);
    const messageFor = (path: string) => refusal(() => parseFile(path)).message;
    expect(messageFor('nope.conf')).toBe(
      `nope.conf: there is no such file (looked for ${join(process.cwd(), 'nope.conf')})`,
    );
    expect(messageFor(directory)).toBe(`${directory}: cannot read this file: it is a directory`);
    expect(messageFor(loop)).toBe(`${loop}: cannot read this file: its symbolic links form a cycle`);
    expect(messageFor('https://example.invalid/a.conf')).toContain('only a local file can be read');
  });

  test('is what parseString recommends for anything but text', () => {
    expect(() => parseString(Buffer.from('a = 1') as never)).toThrow(/use parseFile/);
  });
});
