// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fromData, fromObject, parseFileOver, parseString, toData } from '../src/index.js';
import { directoryOf, refusal } from './fixtures.js';

const parse = (text: string) => parseString(text, { name: 'app.conf' });

describe('getters', () => {
  const config = parse('db {\n  port = 5432, host = null, tags = [a, { b = 1 }]\n  "x.y" = on\n}');

  test('take a path expression or its keys', () => {
    expect([config.getBoolean('db."x.y"'), config.getBoolean(['db', 'x.y'])]).toEqual([true, true]);
    expect(config.getConfig('db').getList('tags')).toEqual(['a', { b: 1 }]);
  });

  test('has, typeOf and keys tell null from missing', () => {
    const paths = ['db', 'db.port', 'db.host', 'db.nope', 'db.port.deeper'];
    expect(paths.map((path) => config.has(path))).toEqual([true, true, false, false, false]);
    expect(paths.map((path) => config.typeOf(path))).toEqual(['object', 'number', 'null', undefined, undefined]);
    expect(config.getConfig('db').keys()).toEqual(['port', 'host', 'tags', 'x.y']);
  });

  test('hand out copies', () => {
    config.getList('db.tags').length = 0;
    config.toJSON().db = 1;
    expect(config.getList('db.tags')).toHaveLength(2);
  });

  test('read an object with indices as a list', () => {
    expect(parse('l { 10 = c, 2 = b, 0 = a, other = x }').getList('l')).toEqual(['a', 'b', 'c']);
  });

  test.each<[string, () => unknown]>([
    ['1:1: db.user: expected a string, but the key is missing', () => config.getString('db.user')],
    ['2:16: db.host: expected a string, found null', () => config.getString('db.host')],
    ['2:29: db.tags: expected a number, found a list', () => config.getConfig('db').getNumber('tags')],
    ['2:3: db.port: expected an object, found 5432', () => config.getString('db.port.x')],
    ['2:3: db.port: expected an object, found 5432', () => config.getConfig('db.port')],
    ['1:1: db: expected a list, found an object', () => config.getList('db')],
  ])('%s', (message, read) => expect(refusal(read).message).toBe(`app.conf:${message}`));
});

describe('durations', () => {
  test.each([
    ['ns nano nanos nanosecond nanoseconds', 0.000002],
    ['us µs micro micros microsecond microseconds', 0.002],
    ['ms milli millis millisecond milliseconds', 2],
    ['s second seconds sec Seconds', 2000],
    ['m minute minutes min', 120_000],
    ['h hour hours', 7_200_000],
    ['d day days', 172_800_000],
    ['w week weeks', 1_209_600_000],
  ])('%s', (units, expected) => {
    for (const unit of units.split(' ')) expect(parse(`v = 2 ${unit}`).getDuration('v'), unit).toBe(expected);
  });

  test('a fraction is exact', () => expect(parse('v = 1.1s').getDuration('v')).toBe(1100));

  test.each([
    ['1M', 'M could be minutes or months'],
    ['1 year', 'the units are ns, us, ms, s, m, h, d and w'],
    ['1h 30m', 'expected a duration such as 500ms or 30s, found "1h 30m"'],
    ['1e308d', 'that is too long'],
  ])('%s is refused', (text, cause) => {
    expect(refusal(() => parse(`v = ${text}`).getDuration('v')).message).toContain(cause);
  });
});

describe('sizes', () => {
  test.each([
    ['B b byte bytes', 2],
    ['kB kilobyte kilobytes', 2e3],
    ['MB megabytes', 2e6],
    ['GB gigabytes', 2e9],
    ['TB terabytes', 2e12],
    ['PB petabytes', 2e15],
    ['K k Ki KiB kibibyte kibibytes', 2 ** 11],
    ['M m Mi MiB mebibytes', 2 ** 21],
    ['G g Gi GiB gibibytes', 2 ** 31],
    ['T t Ti TiB tebibytes', 2 ** 41],
    ['P p Pi PiB pebibytes', 2 ** 51],
  ])('%s', (units, expected) => {
    for (const unit of units.split(' ')) expect(parse(`v = 2${unit}`).getBytes('v'), unit).toBe(expected);
  });

  test('a fraction of a byte is dropped', () => expect(parse('v = 1.1K').getBytes('v')).toBe(1126));

  test.each([
    ['1KB', 'KB is ambiguous: write kB for powers of 1000 or KiB for powers of 1024'],
    ['1mb', 'mb is ambiguous: write MB for powers of 1000 or MiB for powers of 1024'],
    ['1 bit', 'the units are B, kB'],
    ['-1K', 'a size cannot be negative'],
    ['8PiB', 'a size must be under 8PiB'],
  ])('%s is refused', (text, cause) => {
    expect(refusal(() => parse(`v = ${text}`).getBytes('v')).message).toContain(cause);
  });
});

describe('the origin of a key', () => {
  const config = parse(
    ['a { x = 1, y = 2 }', 'a.y = 3', 's = """', '""", t = 4', 't = ${?nope}', 'c = ${a}', 'l += 1', 'l += 2'].join(
      '\n',
    ),
  );

  test.each([
    ['is where the key starts', 'a.x', 1, 5],
    ['is where it was last set', 'a.y', 2, 1],
    ['is where an object was begun', 'a', 1, 1],
    ['counts the lines of a string, and passes over an unset override', 't', 4, 6],
    ['is the substitution for a copy', 'c', 6, 1],
    ['is the original inside a copy', 'c.x', 1, 5],
    ['is the last += for a list', 'l', 8, 1],
  ])('%s', (_, path, line, column) => expect(config.origin(path)).toEqual({ file: 'app.conf', line, column }));
});

describe('layers', () => {
  const defaults = parseString('a { x = 0, y = 0 }\nb.x = 0\nl = [0]', { name: 'defaults.conf' });

  test('withFallback merges as repeated keys do, and keeps origins', () => {
    const config = parse('a.x = 1\nb = null\nb.y = 1').withFallback(defaults);
    expect(config.toJSON()).toEqual({ a: { x: 1, y: 0 }, b: { y: 1 }, l: [0] });
    expect([config.origin('a.x').file, config.origin('a.y').file]).toEqual(['app.conf', 'defaults.conf']);
  });

  test('an error names the key as it is in its own file', () => {
    const config = defaults.getConfig('b').withFallback(defaults.getConfig('a'));
    expect(['x', 'y'].map((key) => refusal(() => config.getList(key)).key)).toEqual(['b.x', 'a.y']);
  });

  test('parseFileOver sees the fallback but leaves it out', () => {
    const file = join(directoryOf({ 'app.conf': 'a.x = 1\nc = ${a}\nl += 1' }), 'app.conf');
    expect(parseFileOver(file, defaults).toJSON()).toEqual({ a: { x: 1 }, c: { x: 1, y: 0 }, l: [0, 1] });
  });

  test('a config survives a structured clone', () => {
    const copy = fromData(structuredClone(toData(defaults.getConfig('a'))));
    expect(copy.toJSON()).toEqual({ x: 0, y: 0 });
    expect(refusal(() => copy.getList('y')).message).toBe('defaults.conf:1:12: a.y: expected a list, found 0');
  });
});

describe('fromObject', () => {
  test('reads keys as paths, except actor paths and what is no path', () => {
    const object = { 'a.b': 1, a: { c: [null, '${x}'] }, '/v1.0': true, 'x*': 2, skipped: undefined };
    expect(fromObject(object, 'object').toJSON()).toEqual({ a: { b: 1, c: [null, '${x}'] }, '/v1.0': true, 'x*': 2 });
  });

  test.each([
    [Number.NaN, 'NaN'],
    [new Date(0), 'an instance of Date'],
    [() => {}, 'a function'],
  ])('refuses %s', (value, name) => {
    const { message } = refusal(() => fromObject({ a: [value] }, 'object'));
    expect(message).toMatch(new RegExp(`^object: a\\[0]: expected .*, found ${name}$`));
  });

  test('refuses a cycle', () => {
    const object: Record<string, unknown> = {};
    object.self = object;
    expect(refusal(() => fromObject(object, 'object')).message).toBe('object: self: this value contains itself');
  });
});
