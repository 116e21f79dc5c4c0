// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import { describe, expect, test } from 'vitest';
import { fromObject, parseString } from '../src/index.js';
import { jsonOf, parseMain, refusal } from './fixtures.js';

type Row = [text: string, position: string, cause: string];

function isRefused(...[text, position, cause]: Row): void {
  const { file, line, column, message } = refusal(text);
  expect(`${file}:${line}:${column}`).toBe(`app.conf:${position}`);
  expect(message).toContain(cause);
}

test('an error has its parts as fields and in its message', () => {
  expect(refusal('db {\n  port =\n}')).toMatchObject({
    name: 'ConfigError',
    code: 'CONFIG',
    file: 'app.conf',
    line: 2,
    column: 3,
    key: 'db.port',
    message: "app.conf:2:3: db.port: the value is missing after '='",
  });
});

describe('lost line breaks', () => {
  test.each([
    ['d { type = Dispatcher executor = "thread-pool-executor" }', '1:23'],
    ['a = 1 b { c = 2 }', '1:7'],
    ['a { b = 1 } c { d = 2 }', '1:13'],
    ['a = [1] b = 2', '1:9'],
    ['a = ${x} b += 2', '1:10'],
    ['a = one two b."c" = 2', '1:13'],
    ['a = 1 b."c" { d = 2 }', '1:7'],
    ['a = "x"b = 2', '1:8'],
    ['a = 1b = 2', '1:8'],
    ['{"a": "x""b": 2}', '1:10'],
    ['include "nope" a = 1', '1:16'],
  ])('%j', (text, position) => isRefused(text, position, 'a comma or line break is missing'));

  test('after a comment', () => isRefused('a { # why b = 1 }', '1:18', 'a line break may be missing'));
});

describe('a mistake is named', () => {
  test.each<Row>([
    ['a {\n  b {\n}', '3:2', "the '{' at line 1, column 3 is not closed"],
    ['a = [1 }', '1:8', "expected ']', found '}'"],
    ['a = [1\nb = 2', '2:3', "the list at line 1 may be missing its ']'"],
    ['a = 1\n}', '2:1', "this '}' closes nothing"],
    ['{ a = 1 }\nb = 2', '2:1', 'expected the end of the file'],
    ['a = [1,, 2]', '1:8', "expected a value, found ','"],
    ['a = [, 1]', '1:6', "expected a value, found ','"],
    ['a = 1,, b = 2', '1:7', "expected a key, found ','"],
    ['a =\nb = 2', '1:1', 'the value is missing'],
    ['a..b = 1', '1:1', 'two in a row'],
    ['a = 1,5', '1:7', 'write numbers as 1.5 or 1000'],
    ['a = https://example.invalid/x', '1:5', 'a URL must be in double quotes: "https://example.invalid/x"'],
    ['a = C:\\data', '1:5', 'a Windows path must be in double quotes'],
    ['a = "C:\\data"', '1:8', '\\d does not start a valid escape'],
    ['a = "dir\\"', '1:5', 'write a final backslash as \\\\'],
    ['a = “x”', '1:5', 'is a curly quote'],
    ['a = "x”', '1:5', 'a curly quote does not close it'],
    ['a = "x\ty"', '1:7', 'write it as \\t'],
    ['a = """x\ny', '1:5', 'never closed'],
    ['a = p@ss', '1:6', "a value that contains '@' must be in double quotes"],
    ['a = $HOME', '1:5', 'a substitution is written ${name}'],
    ['a = ${PORT:-80}', '1:11', 'for a default, set the key'],
    ['a = ${}', '1:7', 'expected a path'],
    ['a\u200b = ${b\u200b}', '1:6', '"a\\u200b": ${"b\\u200b"} is not defined'],
    ['\uFEFFa = 1\r\n\tb = *\r\n', '2:6', "contains '*'"],
  ])('%j', isRefused);

  test.each([
    ['Latin-1', Buffer.from('a = 1\nb = café', 'latin1'), ':2:8: this is not UTF-8 text'],
    ['UTF-16', Buffer.from('\uFEFFa = 1', 'utf16le'), ':1:1: this is not UTF-8 text'],
    ['UTF-16 without a BOM', Buffer.from('a = 1', 'utf16le'), 'probably not UTF-8 text'],
  ])('a file in %s', (_, bytes, cause) => expect(refusal(() => parseMain(bytes)).message).toContain(cause));
});

describe('reads like the clean file', () => {
  const clean = 'pool {\n  size = 16\n  fair = true\n  idle = false\n  note = """a\nb"""\n  wait = 5s\n}\n';

  test.each([
    ['a BOM', `\uFEFF${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['tabs', clean.replaceAll(' ', '\t')],
    ['no-break spaces', clean.replaceAll(' ', '\u00a0')],
    ['no final line break', clean.trimEnd()],
    ['non-ASCII comments', clean.replace('{', '{ # größe “語” 🎭').replace('16', '16 // \u2028 é = {')],
    ['quoted values', clean.replace(/16|true|false|5s/g, '"$&"')],
    ['on and off', clean.replace('true', 'on').replace('false', 'off')],
    ['yes and no', clean.replace('true', 'yes').replace('false', 'no')],
  ])('%s', (_, text) => {
    for (const config of [parseString(text), parseMain(text), parseMain('include "o"', { 'o.conf': text })]) {
      const pool = config.getConfig('pool');
      expect(pool.keys()).toEqual(['size', 'fair', 'idle', 'note', 'wait']);
      expect([pool.getNumber('size'), pool.getBoolean('fair'), pool.getBoolean('idle')]).toEqual([16, true, false]);
      expect([pool.getString('note'), pool.getDuration('wait'), pool.origin('wait').line]).toEqual(['a\nb', 5000, 7]);
    }
  });
});

describe.each(['__proto__', 'constructor', 'toString'])('%s is just a key', (key) => {
  const expected = `{"${key}":{"polluted":"x"}}`;

  test('in every format', () => {
    const configs = [
      parseString(`${key}.polluted = x`),
      parseMain('include "o"', { 'o.json': expected }),
      parseMain('include "o"', { 'o.properties': `${key}.polluted=x` }),
      fromObject(JSON.parse(expected), 'object'),
      parseString('').withFallback(parseString(expected)),
    ];
    for (const config of configs) {
      expect(JSON.stringify(config)).toBe(expected);
      expect(Object.getPrototypeOf(config.toJSON())).toBe(Object.prototype);
    }
    expect('polluted' in {} || 'polluted' in Object).toBe(false);
  });

  test('that exists only where it is set', () => {
    expect(parseString('').has(key)).toBe(false);
    expect(jsonOf(`a = \${?${key}}`)).toEqual({});
    expect(parseString(`${key} = 1, a = \${${key}}`).getNumber('a')).toBe(1);
  });
});
