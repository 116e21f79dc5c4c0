import { ConfigError, type Origin } from './config-error.js';
import { type Block, type Definition, define, type Place } from './syntax.js';

const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f' };

/** Parses a Java properties file as the content of the object at `place`. Every value is a string. */
export function parseProperties(text: string, file: string, place: Place): Block {
  const properties: { name: string; definition: Definition }[] = [];
  const parents = new Set<string>();
  for (const { line, origin } of logicalLines(text, file)) {
    const end = endOfName(line);
    const name = decode(line.slice(0, end), origin);
    const value = decode(line.slice(end).replace(/^[ \t\f]*[=:]?[ \t\f]*/, ''), origin);
    const definition = define(place, name.split('.'), origin, () => ({ type: 'string', text: value }));
    properties.push({ name, definition });
    for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) parents.add(name.slice(0, dot));
  }
  // Given both `a` and `a.b`, the object wins whatever their order.
  const definitions = properties.filter(({ name }) => !parents.has(name)).map(({ definition }) => definition);
  return { type: 'block', definitions };
}

/** Skips comments and blank lines, and joins a line that ends in a backslash to the next. */
function* logicalLines(text: string, file: string): Generator<{ line: string; origin: Origin }> {
  let line = '';
  let origin: Origin | undefined;
  for (const [index, raw] of `${text}\n`.split('\n').entries()) {
    const content = raw.replace(/^[ \t\f]+/, '');
    if (!origin && /^(?:[#!]|$)/.test(content)) continue;
    origin ??= { file, line: index + 1, column: raw.length - content.length + 1 };
    const continues = content.replaceAll('\\\\', '').endsWith('\\');
    line += continues ? content.slice(0, -1) : content;
    if (continues) continue;
    yield { line, origin };
    line = '';
    origin = undefined;
  }
}

function endOfName(line: string): number {
  let end = 0;
  while (end < line.length && !' \t\f=:'.includes(line[end]!)) end += line[end] === '\\' ? 2 : 1;
  return end;
}

function decode(text: string, origin: Origin): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, hex: string | undefined, char: string) => {
    if (hex) return String.fromCharCode(Number.parseInt(hex, 16));
    if (char === 'u') throw new ConfigError('\\u needs four hex digits; write a backslash as \\\\', { origin });
    return ESCAPES[char] ?? char;
  });
}
