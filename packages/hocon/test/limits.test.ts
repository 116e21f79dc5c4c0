// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import { describe, expect, test } from 'vitest';
import { fromObject, parseString } from '../src/index.js';
import { lines, parseMain, refusal } from './fixtures.js';

const MIB = 1024 * 1024;
const nested = (depth: number, content = '') => 'a {'.repeat(depth) + content + '}'.repeat(depth);
/** Each key `a1`, `a2`, … is made from the one before. */
const series = (count: number, first: string, next: (previous: string) => string) =>
  `a0 = ${first}\n${lines(count, (index) => `a${index + 1} = ${next(`\${a${index}}`)}`)}`;
const includeChain = (depth: number) =>
  Object.fromEntries(
    Array.from({ length: depth }, (_, i) => [`${i}.conf`, i + 1 < depth ? `include "${i + 1}"` : 'a = 1']),
  );

function expectLimit(action: string | (() => unknown), limit: string): void {
  const { message, file } = refusal(action);
  expect(message).toContain(`past the limit of ${limit}`);
  expect(message.length).toBeLessThan(500);
  expect(file).toBeDefined();
}

describe('past a limit', () => {
  test.each<[string, string, () => string]>([
    ['text', '16,777,216 bytes', () => '#'.repeat(16 * MIB + 1)],
    ['objects', '256 levels', () => nested(257)],
    ['lists', '256 levels', () => `a = ${'['.repeat(100_000)}`],
    ['a dotted key', '256 levels', () => `${'a.'.repeat(100_000)}a = 1`],
    ["a substitution's path", '256 levels', () => `a = \${?${'a.'.repeat(100_000)}a}`],
    ['nesting by substitution', '256 levels', () => series(300, '1', (a) => `{ x = ${a} }`)],
    ['items', '1,000,000 values', () => `a = [${'1,'.repeat(1_000_000)}]`],
    ['parts of a value', '1,000,000 values', () => `a = ${'x '.repeat(1_000_001)}`],
    ['parts of a key', '1,000,000 values', () => `${'x '.repeat(1_000_002)}= 1`],
    [
      'the paths that += implies',
      '1,000,000 values',
      () =>
        nested(
          250,
          lines(5000, (i) => `k${i} += 1`),
        ),
    ],
    ['a chain', '100,000 substitutions', () => lines(100_001, (i) => `a${i} = \${a${i + 1}}`)],
    ['doubling text', '67,108,864 characters', () => series(60, 'xx', (a) => a + a)],
    ['doubling lists', '1,000,000 values once', () => series(60, '1', (a) => `[${a}, ${a}]`)],
    ['doubling objects', '1,000,000 values once', () => series(60, '1', (a) => `{ x = ${a}, y = ${a} }`)],
    ['doubling an empty list', '5,000,000 steps', () => `a = []\n${lines(60, () => 'a = ${a} ${a}')}`],
    [
      'deep lookups',
      '5,000,000 steps',
      () =>
        nested(
          250,
          lines(20_000, (i) => `k${i} = \${?nope}`),
        ),
    ],
  ])('%s: %s', (_, limit, text) => expectLimit(text(), limit));

  test('text counts across files', () => {
    expectLimit(() => parseMain('include "o"\ninclude "o"', { 'o.conf': '#'.repeat(9 * MIB) }), '16,777,216 bytes');
  });

  test('includes within one another', () => {
    expectLimit(() => parseMain('include "0"', includeChain(51)), '50 includes within');
  });

  test('includes in all', () =>
    expectLimit(() => parseMain(lines(10_001, () => 'include "o.conf"')), '10,000 includes'));

  test('nesting in a properties file and in an object', () => {
    expectLimit(() => parseMain('include "o"', { 'o.properties': `${'a.'.repeat(300)}a=1` }), '256 levels');
    const object = Array.from({ length: 100_000 }).reduce<object>((a) => ({ a }), {});
    expectLimit(() => fromObject(object, 'object'), '256 levels');
  });
});

describe('within the limits', () => {
  test('the deepest nesting', () => {
    expect(parseString(nested(255, 'a = 1')).getNumber(`${'a.'.repeat(255)}a`)).toBe(1);
  });

  test('the deepest includes', () => expect(parseMain('include "0"', includeChain(50)).toJSON()).toEqual({ a: 1 }));

  test('the longest text', () => {
    expect(parseString(`a="${'x'.repeat(16 * MIB - 4)}"`).getString('a').length).toBe(16 * MIB - 4);
  });

  test('more += than the call stack would hold', () => {
    const list = parseString(lines(20_000, (i) => `a += ${i}`)).getList('a');
    expect(list).toEqual(Array.from({ length: 20_000 }, (_, i) => i));
  });

  test('an object merged with itself again and again', () => {
    expect(parseString(`a.x.y = 1\n${lines(200, () => 'a = ${a} ${a}')}`).toJSON()).toEqual({ a: { x: { y: 1 } } });
  });

  test('a huge value of the wrong kind gets a short message', () => {
    const config = parseString(`a = 1${'語'.repeat(5_000_000)}`);
    expect(refusal(() => config.getDuration('a')).message).toMatch(/expected a duration.{1,100}$/);
  });
});
