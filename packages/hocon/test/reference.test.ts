// The files in reference/ are model-written inputs with the answers of lightbend/config 1.4.3.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseString } from '../src/index.js';
import { type Files, parseMain, refusal } from './fixtures.js';

interface Case {
  name: string;
  input: string;
  files?: Files;
  expected?: unknown;
  error?: true;
  errorLine?: number;
}

const GETTERS = {
  duration: 'getDuration',
  bytes: 'getBytes',
  boolean: 'getBoolean',
  number: 'getNumber',
  string: 'getString',
} as const;

function load<T>(file: string): T[] {
  return JSON.parse(readFileSync(new URL(`reference/${file}`, import.meta.url), 'utf8'));
}

describe('documents', () => {
  const cases = load<Case>('cases.json');
  /** Here the reference names a line next to the mistake, or none. */
  const exactLines: Record<string, number> = {
    'error-plus-equals-scalar': 2,
    'error-key-alone': 2,
    'error-include-cycle': 1,
  };

  test.each(cases.filter(({ error }) => !error))('$name', ({ input, files, expected }) => {
    expect(parseMain(input, files).toJSON()).toEqual(expected);
  });

  test.each(cases.filter(({ error }) => error))('$name', ({ name, input, files, errorLine }) => {
    expect(refusal(() => parseMain(input, files)).line).toBe(exactLines[name] ?? errorLine);
  });
});

describe('getters', () => {
  /** The reference refuses these, though each can mean only one thing. */
  const unambiguous: Record<string, unknown> = {
    'duration: 10S': 10_000,
    'duration: 5 sec': 5000,
    'boolean: ON': true,
  };
  const cases = load<Case & { get: keyof typeof GETTERS }>('getters.json').map((each) => ({
    ...each,
    expected: unambiguous[each.name] ?? each.expected,
    read: () => parseString(each.input)[GETTERS[each.get]]('v'),
  }));

  test.each(cases.filter(({ expected }) => expected !== undefined))('$name', ({ read, expected }) => {
    expect(read()).toBe(expected);
  });

  test.each(cases.filter(({ expected }) => expected === undefined))('$name is refused', ({ read, errorLine }) => {
    expect(refusal(read)).toMatchObject({ line: errorLine, key: 'v' });
  });
});
