import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const packages = new URL('../../packages/', import.meta.url);
const page = readFileSync(new URL('../../docs/architecture.md', import.meta.url), 'utf8');
const quoted = (pattern) => Array.from(page.matchAll(pattern), (match) => match.slice(1));

test('the files and folders that the architecture names exist', () => {
  const paths = quoted(/`([\w-]+\/(?:[\w/-]+(?:\.ts|\/))?)`/g).flat();
  const missing = paths.filter(
    (path) => !existsSync(new URL(path.includes('/src/') ? path : `core/src/${path}`, packages)),
  );
  expect(paths.length).toBeGreaterThan(50);
  expect(missing).toEqual([]);
});

test('the methods that the architecture names exist', () => {
  const core = new URL('core/src/', packages);
  const sources = readdirSync(core, { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(new URL(file, core), 'utf8'));
  const methods = quoted(/`([A-Z]\w+)\.(\w+)`/g);
  const declares = (source, type, method) =>
    source.includes(`class ${type} `) && new RegExp(`^  (async )?${method}\\(`, 'm').test(source);
  expect(methods.length).toBeGreaterThan(20);
  expect(methods.filter(([type, method]) => !sources.some((source) => declares(source, type, method)))).toEqual([]);
});
