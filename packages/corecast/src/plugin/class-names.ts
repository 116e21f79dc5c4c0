/**
 * A class's name is in keys between threads, in stats, in errors and in stored data. A minifier changes it, and so does a
 * bundler where two collide. So each class is made to set its own.
 */
import type MagicString from 'magic-string';

const NAME = String.raw`[\p{ID_Start}$_][\p{ID_Continue}$]*`;
/** What may come before a class, as opposed to the word in JSX text or after `declare`. */
const BEFORE = String.raw`(?:^|[;{}()=,>]|@[\w.]+|\b(?:export|default|return))\s*(?:abstract\s+)?`;
const NAMED = String.raw`\bclass(?<=${BEFORE}class)\s+(?!extends\b)(${NAME})(?=\s*[{<]|\s+(?:extends|implements)\b)`;
/** An anonymous class has the name of its variable. */
const ASSIGNED = String.raw`\b(?:const|let|var)\s+(${NAME})\s*=\s*class(?=\s*\{|\s+extends\b)`;
const CLASS = new RegExp(`${NAMED}|${ASSIGNED}`, 'gmu');
const OWN_NAME = /\bstatic\s+(?:(?:get|async|override|readonly)\s+)*name\b/;
/** TypeScript's classes that only describe another, and may hold no code. */
const AMBIENT = /\bdeclare\s+(?:global|module|namespace)\b[^{;]*(?=\{)/g;

export function pinClassNames(masked: string, output: MagicString): void {
  const ambient = Array.from(masked.matchAll(AMBIENT), ({ 0: text, index }) => blockAfter(masked, index + text.length));
  for (const { 0: text, 1: declared, 2: assigned, index } of masked.matchAll(CLASS)) {
    const body = blockAfter(masked, index + text.length);
    if (body === undefined || OWN_NAME.test(masked.slice(body.start, body.end))) continue;
    if (ambient.some((block) => block !== undefined && block.start < index && index < block.end)) continue;
    // Before ES2022, tsc makes `this` undefined in the static block of a decorated class.
    const pin = `Object.defineProperty(${declared ?? 'this'}, 'name', { value: '${declared ?? assigned}' });`;
    output.appendLeft(body.start, ` static { ${pin} }`);
  }
}

/** The inside of the first braces from here on that are in no other brackets, such as those of type arguments. */
function blockAfter(masked: string, from: number): { start: number; end: number } | undefined {
  const brackets = /=>|[<>(){}[\]]/g;
  let [depth, angles] = [0, 0];
  let start: number | undefined;
  brackets.lastIndex = from;
  for (let match = brackets.exec(masked); match !== null; match = brackets.exec(masked)) {
    const [bracket] = match;
    if (bracket === '{' && depth === 0 && angles === 0) start = brackets.lastIndex;
    if ('({['.includes(bracket)) depth++;
    else if (')}]'.includes(bracket)) depth--;
    else if (depth === 0 && bracket !== '=>') angles += bracket === '<' ? 1 : -1;
    if (start !== undefined && depth === 0) return { start, end: match.index };
  }
  return undefined;
}
