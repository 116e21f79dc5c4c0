// biome-ignore-all lint/suspicious/noTemplateCurlyInString: HOCON writes substitutions this way
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConfigError, formatPath, type Json, parsePath, parseString } from '../src/index.js';
import { jsonOf } from './fixtures.js';

const RUNS = { seed: 1, numRuns: 1000 };

type Tree = { [key: string]: Json };
const isTree = (value: Json | undefined): value is Tree =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

test('any JSON object reads as JSON.parse reads it', () => {
  const object = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }), { maxKeys: 4 });
  fc.assert(
    fc.property(object, fc.constantFrom('', '\t'), (value, indent) => {
      const text = JSON.stringify(value, null, indent);
      expect(JSON.stringify(parseString(text))).toBe(JSON.stringify(JSON.parse(text)));
    }),
    RUNS,
  );
});

test('any keys survive being written as a path', () => {
  const key = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.constantFrom('\u200b', '\u{e0001}', '\u00a0'));
  fc.assert(
    fc.property(fc.array(key, { minLength: 1, maxLength: 4 }), (keys) => {
      expect(parsePath(formatPath(keys))).toEqual(keys);
    }),
    RUNS,
  );
});

test('assignments, += and self-references act as if they ran from top to bottom', () => {
  const keys = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 });
  const step = fc.tuple(keys, fc.constantFrom('set', 'empty', 'append', 'extend', 'keep'));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const model: Tree = {};
      const text = steps.map(([keys, action], index) => {
        let parent = model;
        for (const key of keys.slice(0, -1)) {
          if (!isTree(parent[key])) parent[key] = {};
          parent = parent[key] as Tree;
        }
        const [path, key] = [keys.join('.'), keys.at(-1)!];
        const old = parent[key];
        if (action === 'keep') return `${path} = \${?${path}}`;
        if (action === 'empty') {
          if (!isTree(old)) parent[key] = {};
          return `${path} {}`;
        }
        if (action === 'append' && (old === undefined || Array.isArray(old))) {
          parent[key] = [...(old ?? []), index];
          return `${path} += ${index}`;
        }
        if (action === 'extend' && isTree(old)) {
          old.c = index;
          return `${path} = \${${path}} { c = ${index} }`;
        }
        parent[key] = index;
        return `${path} = ${index}`;
      });
      expect(jsonOf(text.join('\n')), text.join('\n')).toEqual(model);
    }),
    RUNS,
  );
});

test('any text is either read, or refused at a position inside it', () => {
  const token = fc.constantFrom(...'a b . = += : , { } [ ] ${ ${? " """ \\ # 1 null é'.split(' '), ' ', '\n');
  const value = fc.constantFrom(
    '1',
    '[1]',
    '{}',
    '${a}',
    '${?b}',
    '${a.b}',
    '{ b = ${?a.a} }',
    '{ a += ${b} }',
    '[${?a}]',
  );
  const field = fc
    .tuple(fc.constantFrom('a', 'b', 'a.a', 'a.b', 'b.a'), fc.array(value, { minLength: 1, maxLength: 2 }))
    .map(([path, parts]) => `${path} = ${parts.join(' ')}\n`);
  fc.assert(
    fc.property(fc.oneof(fc.array(field), fc.array(fc.oneof(field, token))), (parts) => {
      const text = parts.join('');
      let json: unknown;
      try {
        json = jsonOf(text);
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        expect(error.message).not.toContain('past the limit');
        expect(error.column).toBeLessThanOrEqual(text.split('\n')[error.line! - 1]!.length + 1);
        return;
      }
      expect(jsonOf(JSON.stringify(json))).toEqual(json);
    }),
    RUNS,
  );
});
