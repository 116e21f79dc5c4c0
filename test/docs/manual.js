/** Reads the manual, and says which check covers each of its code blocks. docs/development.md has the conventions. */
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const read = (path) => readFileSync(inCheckout(path), 'utf8');

/** Any fence: also one of tildes, one in a list or a quotation, and one that is never closed. */
const FENCE = /^([ \t>]*)(`{3,}(?!.*`)|~{3,})(.*)\n((?:.*\n)*?)(?:\1\2[ \t]*$|(?![\s\S]))/gm;
const FILE_NAME = /^(?:\/\/|#) ([\w.-]+\.(?:[jt]s|conf))\n/;

/** The page's blocks, and its prose, which has blank lines in their place. */
export function parsePage(path, markdown) {
  const blocks = [];
  const prose = markdown.replace(FENCE, (whole, indent, _fence, language, body, offset) => {
    const text = body.replaceAll(new RegExp(`^${indent}`, 'gm'), '');
    const where = `${path}:${markdown.slice(0, offset).split('\n').length}`;
    const block = { where, language, text, file: FILE_NAME.exec(text)?.[1] };
    blocks.push({ ...block, kind: kindOf(block) });
    return whole.replace(/.+/g, '');
  });
  return { path, blocks, prose };
}

/** Undefined if no check covers the block. */
function kindOf({ language, text, file }) {
  if (['hocon', 'json', 'sh'].includes(language)) return language;
  if (language === 'console' && text.startsWith('$ ')) return 'console';
  if (language === 'yaml' && text.startsWith('groups:\n')) return 'alerts';
  if (!['js', 'ts'].includes(language) || !file?.endsWith(`.${language}`)) return undefined;
  if (file.includes('.test.')) return 'test';
  return /(ActorSystem|TestKit)\.start\(|\/\/ → /.test(text) ? 'program' : 'module';
}

const inDocs = readdirSync(inCheckout('docs')).filter((name) => name.endsWith('.md'));
export const PAGES = ['README.md', 'CHANGELOG.md', ...inDocs.map((name) => `docs/${name}`)].map((path) =>
  parsePage(path, read(path)),
);

export const blocksOf = (kind) => PAGES.flatMap(({ blocks }) => blocks.filter((block) => block.kind === kind));

export const needsNats = ({ text }) => text.includes('Cluster.join(');

/** The commands of a `sh` block, each with its words, less the variables that it sets in front of them. */
export function commandsOf({ text }) {
  const lines = text.split('\n').map((line) => line.replace(/(^|\s)#.*/, '').trim());
  return lines.filter(Boolean).map((line) => ({ line, words: line.replace(/^([A-Z_]+=\S* +)+/, '').split(/ +/) }));
}
