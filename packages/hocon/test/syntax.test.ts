// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import { describe, expect, test } from 'vitest';
import { formatPath, parsePath } from '../src/index.js';
import { jsonOf, refusal } from './fixtures.js';

type Row = [text: string, expected: unknown];

describe('keys and separators', () => {
  test.each<Row>([
    ['a\n=\n1', { a: 1 }],
    ['a\n{ b = 1 }', { a: { b: 1 } }],
    ['a = 1\n, b = 2', { a: 1, b: 2 }],
    ['# first\n{ a = 1 } // last', { a: 1 }],
    ['a."b.c".d = 1', { a: { 'b.c': { d: 1 } } }],
    ['a"b"c = 1', { abc: 1 }],
    ['foo10.0 = 1', { foo10: { 0: 1 } }],
    ['1.2.3 = x', { 1: { 2: { 3: 'x' } } }],
    ['"include" = 1, foo include = 2, a = include', { include: 1, 'foo include': 2, a: 'include' }],
  ])('%j', (text, expected) => expect(jsonOf(text)).toEqual(expected));
});

describe('scalars', () => {
  test.each<Row>([
    ['1e+3', 1000],
    ['-1.5E-2', -0.015],
    ['1.2.3', '1.2.3'],
    ['0x10', '0x10'],
    ['1e999', '1e999'],
    ['-', '-'],
    ['/usr/bin', '/usr/bin'],
    ['x// comment', 'x'],
    ['"\\ud83c\\udfad"', '🎭'],
    ['""""""', ''],
    ['"""a\tb\\"""', 'a\tb\\'],
  ])('%j', (text, a) => expect(jsonOf(`a = ${text}`)).toEqual({ a }));
});

describe('merging', () => {
  test.each<Row>([
    ['a { b { x = 1, y = 1 } }\na.b { y = 2, z = 2 }', { a: { b: { x: 1, y: 2, z: 2 } } }],
    ['a = 1\na.b = 2', { a: { b: 2 } }],
    ['a.b = 2\na = 1', { a: 1 }],
    ['a.x = 1\na {}', { a: { x: 1 } }],
    ['a.b.x = 1\na { b = null, b.y = 2 }', { a: { b: { y: 2 } } }],
    ['n = 1\na.x = 1\na = ${n}\na.y = 2', { n: 1, a: { y: 2 } }],
    ['a.x = 1\na = ${b}\nb.y = 2', { a: { x: 1, y: 2 }, b: { y: 2 } }],
  ])('%j', (text, expected) => expect(jsonOf(text)).toEqual(expected));
});

describe('concatenation', () => {
  test.each<Row>([
    ['true null 1.0', 'true null 1.0'],
    ['{ x = 1, y = 1 } { y = 2 }', { x: 1, y: 2 }],
    ['{ x.p = 1 } { x.q = 2 }', { x: { p: 1, q: 2 } }],
    ['[] [1] [] [2]', [1, 2]],
    ['[[1]\n[2]]', [[1], [2]]],
    ['{ 1 = y, 0 = x } [z]', ['x', 'y', 'z']],
  ])('%j', (text, a) => expect(jsonOf(`a = ${text}`)).toEqual({ a }));

  test.each([
    ['a = [1] { b = 2 }', 'a list and an object'],
    ['l = [1]\na = x${l}', '"x" and a list'],
    ['o {}\na = ${o} " " ${o}', 'an object and " "'],
  ])('%j is refused', (text, pair) => expect(refusal(text).message).toContain(`a: cannot join ${pair}`));
});

describe('path expressions', () => {
  test.each<[string, string[]]>([
    ['a.b-c.größe', ['a', 'b-c', 'größe']],
    ['a."b.c".""', ['a', 'b.c', '']],
    ['"/a/*"', ['/a/*']],
  ])('%s', (text, keys) => {
    expect(parsePath(text)).toEqual(keys);
    expect(formatPath(keys)).toBe(text);
  });

  test.each(['', 'a..b', '.a', 'a.', 'a*', '"a'])('%j is none', (text) => {
    expect(refusal(() => parsePath(text)).message).toContain('is not a path');
  });
});
