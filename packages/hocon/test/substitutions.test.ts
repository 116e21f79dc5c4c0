// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import { EOL, homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { parseString } from '../src/index.js';
import { jsonOf, refusal } from './fixtures.js';

type Row = [text: string, expected: unknown];
const resolves = (text: string, expected: unknown) => expect(jsonOf(text)).toEqual(expected);

describe('a substitution', () => {
  test.each<Row>([
    ['n = null, t = true, a = ${n}, b = ${t}, c = ${n}${t}', { n: null, t: true, a: null, b: true, c: 'nulltrue' }],
    ['"x.y" = 1, a = ${"x.y"}', { 'x.y': 1, a: 1 }],
    ['a { x = 1, y = ${a.x} }\na.x = 2', { a: { x: 2, y: 2 } }],
    ['a { p = ${b.q}, q = 1 }\nb { p = ${a.q}, q = 2 }', { a: { p: 2, q: 1 }, b: { p: 1, q: 2 } }],
    ['a = ${b}\nb { x = ${a.y}, y = 1 }', { a: { x: 1, y: 1 }, b: { x: 1, y: 1 } }],
    ['x = 1, a = [{ b = ${x} }]', { x: 1, a: [{ b: 1 }] }],
    ['a.x.y = 1\nb = ${a} { x.z = ${a} }', { a: { x: { y: 1 } }, b: { x: { y: 1, z: { x: { y: 1 } } } } }],
    ['a = ${a}\na = 1', { a: 1 }],
  ])('%j', resolves);
});

describe('an optional substitution', () => {
  test.each<Row>([
    ['a = 1\na = ${?nope}', { a: 1 }],
    ['a = 1\na = ${?nope}${?nada}', { a: 1 }],
    ['a = 1\na = ${?b}\nb = 2', { a: 2, b: 2 }],
    ['a = 1\na = ${?b}\nb = null', { a: null, b: null }],
    ['a.x = 1\na = ${?nope}\na.y = 2', { a: { x: 1, y: 2 } }],
    ['a.b = ${?nope}', { a: {} }],
    ['a = ${?a}', {}],
    ['a = ${?a}x', { a: 'x' }],
    ['a = ${?b}\nb = ${?a}', {}],
  ])('%j', resolves);
});

describe('a self-reference looks back', () => {
  test.each<Row>([
    ['a = x\na = ${a}${a}\na = ${a}${a}', { a: 'xxxx' }],
    ['a.b = [1]\na { b = [0] ${a.b} }', { a: { b: [0, 1] } }],
    ['a.x = 1\na = ${a} { x = ${a.x}2 }', { a: { x: '12' } }],
    ['b = ${a}\na = 1\na = ${a}2', { a: '12', b: '12' }],
    ['a.x = 1\nb = ${a}\na = ${b} { y = 2 }', { a: { x: 1, y: 2 }, b: { x: 1 } }],
  ])('%j', resolves);

  test('two keys that swap their values end up equal', () => {
    const config = parseString('a = 1\nb = 2\na = ${b}\nb = ${a}');
    expect(config.getNumber('a')).toBe(config.getNumber('b'));
  });
});

describe('+=', () => {
  test.each<Row>([
    ['a { b += 1 }\na.b += 2', { a: { b: [1, 2] } }],
    ['a += [1]', { a: [[1]] }],
    ['a += 1\na = [2]\na += 3', { a: [2, 3] }],
    ['a += ${?nope}', { a: [] }],
    ['b.l += 1\nd = ${b}\nd.l += 2', { b: { l: [1] }, d: { l: [1, 2] } }],
    ['b.l = [1]\nd = ${b} { l += 2 }', { b: { l: [1] }, d: { l: [1, 2] } }],
    ['a.l += 1\na = ${a} {}\na = ${a} {}', { a: { l: [1] } }],
  ])('%j', resolves);
});

describe('the environment', () => {
  beforeEach(() => vi.stubEnv('SIZE', '8').stubEnv('EMPTY', '').stubEnv('dotted.name', '${SIZE}'));
  afterEach(() => vi.unstubAllEnvs());

  test.each<Row>([
    ['a = ${SIZE}', { a: '8' }],
    ['a = 4\na = ${?SIZE}', { a: '8' }],
    ['a = 4\na = ${?EMPTY}', { a: '' }],
    ['a = ${dotted.name}', { a: '${SIZE}' }],
    ['SIZE = 1\na = ${SIZE}', { SIZE: 1, a: 1 }],
    ['SIZE = null\na = ${SIZE}', { SIZE: null, a: null }],
    ['SIZE = ${SIZE}0', { SIZE: '80' }],
    ['SIZE += 1', { SIZE: [1] }],
  ])('%j', resolves);

  test('a getter converts what a variable holds', () => {
    const config = parseString('threads = ${SIZE}, timeout = ${SIZE}s');
    expect([config.getNumber('threads'), config.getDuration('timeout')]).toEqual([8, 8000]);
  });
});

describe("the JVM's system properties", () => {
  afterEach(() => vi.unstubAllEnvs());

  test.each<Row>([
    ['a = ${user.dir}"/keys"', { a: `${process.cwd()}/keys` }],
    ['a = ${user.home}${file.separator}x', { a: join(homedir(), 'x') }],
    ['a = fallback\na = ${?java.io.tmpdir}', { a: tmpdir() }],
    ['a = [${path.separator}, ${line.separator}]', { a: [delimiter, EOL] }],
    ['user.dir = here\na = ${user.dir}', { user: { dir: 'here' }, a: 'here' }],
    ['user.id = 1\na = ${user.dir}', { user: { id: 1 }, a: process.cwd() }],
    ['a = ${?java.home}', {}],
  ])('%j', resolves);

  test('the environment overrides one, and supplies one that Node lacks', () => {
    vi.stubEnv('user.dir', '/srv').stubEnv('java.home', '/jre');
    expect(parseString('a = ${user.dir}${java.home}').getString('a')).toBe('/srv/jre');
  });

  test('one that Node lacks is named as such', () => {
    expect(refusal('\na = ${java.home}').message).toMatch(/^app\.conf:2:5: .*JVM system property.*set it in/);
  });
});

test.each([
  ['a = 1\nb = x${nope}', '2:6: b: ${nope} is not defined in the configuration or the environment'],
  ['a = [1]\nb = ${a.0}', '2:5: b: ${a.0} is not defined in the configuration or the environment'],
  ['a = ${a}\na { b = 1 }', '1:5: a: ${a} refers to the key it defines, which has no earlier value there'],
  ['a = [${a}]', '1:6: a[0]: ${a} refers to a value that contains it'],
  ['a = ${b}\nb = ${a}', '2:5: b: ${a} is part of a cycle: ${b} → ${a}'],
  ['a.x = ${b}\nb.y = ${a}', '2:1: b.y: a cycle of substitutions makes this value contain itself'],
  ['b.y = 1\na.x = ${b}\nb.y = ${a.x}', '3:1: b.y: a cycle of substitutions makes this value contain itself'],
  ['a = [{ b += 1 }]', "1:8: a[0].b: '+=' cannot be used inside a list"],
])('%j is refused', (text, message) => expect(refusal(text).message).toBe(`app.conf:${message}`));
