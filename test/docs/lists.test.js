/** The manual's lists have all that the source has. */
import { readdirSync } from 'node:fs';
import { parseString } from 'corecast/hocon';
import { expect, test } from 'vitest';
import { inCheckout, read } from './manual.js';

const SOURCE = ['core', 'persistence', 'cluster', 'inspector', 'testkit']
  .flatMap((name) => {
    const folder = `packages/${name}/src`;
    const files = readdirSync(inCheckout(folder), { recursive: true }).filter((file) => file.endsWith('.ts'));
    return files.map((file) => read(`${folder}/${file}`));
  })
  .join('\n');

const found = (pattern, text = SOURCE) => Array.from(text.matchAll(pattern), ([, name]) => name);
const namesIn = (list) => found(/([a-z][\w-]+)['`:]/g, list.exec(SOURCE)[1]);

const reference = parseString(read('configs/reference.conf')).getConfig('corecast');
const sections = [
  ...reference.keys(),
  ...reference
    .getConfig('actor')
    .keys()
    .map((key) => `actor.${key}`),
];

test.for([
  ['error code', 'actors', found(/(?:Error\(\s*|super\(\s*|code(?:: string)? = )'([A-Z]+(?:_[A-Z]+)*)'[,;]/g)],
  ['topic', 'actors', namesIn(/const BUILT_IN_TOPICS: Record<keyof Topics, true> = \{(.*?)\}/s)],
  ["dead letter's reason", 'actors', found(/deadLetter\(\w+, '([a-z-]+)'/g)],
  ['shutdown phase', 'threads', namesIn(/const SHUTDOWN_PHASES = \[(.*?)\]/s)],
  ['section of reference.conf', 'configuration', sections.filter((key) => key !== 'actor')],
])('each %s is in docs/%s.md', ([, page, names]) => {
  const text = read(`docs/${page}.md`);
  expect(names.length).toBeGreaterThan(5);
  expect(names.filter((name) => !text.includes(`\`${name}\``))).toEqual([]);
});
