import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseFile } from 'corecast/hocon';
import { expect, test } from 'vitest';
import { CASES, errorsIn, tsc } from './tsc.js';

// The .ts files here are compiled against the built declarations, and never run.
test.each([
  ['the strictest options', []],
  ['plain strict', ['--exactOptionalPropertyTypes', 'false', '--noUncheckedIndexedAccess', 'false']],
])('the public API has the expected types, under %s', (_, options) => {
  const { status, stdout, stderr } = tsc(CASES, ['--listFiles', ...options]);
  expect(stdout.split('\n').filter((line) => line.includes('error TS'))).toEqual([]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  for (const file of readdirSync(CASES).filter((name) => name.endsWith('.ts'))) {
    expect(stdout).toContain(`/test/types/${file}`);
  }
});

test("the compiler's errors say what to do", () => {
  const sources = ['actors.ts', 'accepted.ts', 'config.ts', 'refusals.ts'].map((file) => [
    file,
    readFileSync(join(CASES, file), 'utf8'),
  ]);
  const errors = errorsIn(
    Object.fromEntries(sources.map(([file, text]) => [file, text.replaceAll('@ts-expect-error', '')])),
  );
  const quotes = sources.flatMap(([file, text]) =>
    text.split('\n').flatMap((line, index) => {
      const quote = /@ts-expect-error "(.*)"/.exec(line)?.[1];
      return quote === undefined ? [] : [{ file, line: index + 2, text: expect.stringContaining(quote) }];
    }),
  );
  expect(quotes).not.toEqual([]);
  expect(errors.filter((error) => quotes.some(({ file, line }) => error.file === file && error.line === line))).toEqual(
    quotes,
  );
});

test("the config object's type has exactly the keys of reference.conf", () => {
  const reference = parseFile(new URL('../../configs/reference.conf', import.meta.url));
  const pathsIn = (keys) =>
    reference.typeOf(keys) === 'object'
      ? [
          keys.join('.'),
          ...reference
            .getConfig(keys)
            .keys()
            .flatMap((key) => pathsIn([...keys, key])),
        ]
      : [keys.join('.')];
  const union = (paths) => paths.map((path) => `'${path}'`).join(' | ');
  const paths = pathsIn(['corecast']);
  const source = `
    import type { ConfigObject } from 'corecast';
    type KeysOf<T> = T extends unknown ? keyof { [K in keyof T as {} extends Record<K, 0> ? never : K]: 0 } : never;
    type Typed = KeysOf<ConfigObject>;
    type Reference = ${union(paths)};
    // A dispatcher takes the keys of the default one, and those of a mailbox.
    type Inherited =
      | \`corecast.actor.\${'default-blocking-io' | 'journal'}-dispatcher.\${string}\`
      | ${union(paths.filter((path) => path.includes('.default-mailbox.')).map((path) => path.replace('default-mailbox', 'default-dispatcher')))};
    declare const missing: Exclude<Reference, Typed | \`corecast.actor.deployment.\${string}\`>;
    declare const unknown: Exclude<Typed, Reference | Inherited>;
    missing satisfies never;
    unknown satisfies never;
    export const whole: ConfigObject = ${JSON.stringify(reference)};
  `;
  expect(errorsIn({ 'keys.ts': source })).toEqual([]);
});
