// The parser knows which token it did not expect. These functions work out what the author probably did.
import { quote, shorten } from './config-error.js';
import { isText, type Lexer, type Token } from './lexer.js';
import type { Place } from './syntax.js';

export function nameOf(token: Token): string {
  if (token.kind === 'end') return 'the end of the file';
  if (token.kind === 'newline') return 'the end of the line';
  if (token.text === '\0') return 'a NUL character, so this is probably not UTF-8 text';
  return isText(token) ? quote(token.text) : `'${token.text}'`;
}

export function expected(what: string, found: Token, place: Place): Error {
  return place.error(`expected ${what}, found ${nameOf(found)}`, found.origin);
}

/** A list that lacks its `]` swallows the following lines, and only fails at what reads like a key in them. */
function unclosedListHint(found: Token, place: Place): string {
  const list = typeof place.key === 'number' ? place.placesFromRoot().at(-2) : undefined;
  const mayBeUnclosed = list && list.origin.line < found.origin.line && found.kind !== 'reserved';
  return mayBeUnclosed ? `; or the list at line ${list.origin.line} may be missing its ']'` : '';
}

function orNeedsQuotes(found: Token, place: Place): string {
  return ` (or, if ${nameOf(found)} is part of the value, it needs double quotes)${unclosedListHint(found, place)}`;
}

export function missingSeparator(before: Token, place: Place, hint = ''): Error {
  return place.error(`a comma or line break is missing before ${nameOf(before)}${hint}`, before.origin);
}

/** The format allows curly quotes in unquoted text, but there they would silently become part of a key or value. */
export function refuseCurlyQuote(token: Token, place: Place): void {
  if (token.kind !== 'unquoted' || !/^[“”„]/.test(token.text)) return;
  throw place.error(`${token.text[0]} is a curly quote; strings take straight ones (")`, token.origin);
}

export function unclosed(open: Token, lexer: Lexer, place: Place): Error {
  const found = lexer.peek();
  const close = open.kind === '{' ? '}' : ']';
  const comment = /(?:#|\/\/).*/.exec(lexer.restOfLine(open))?.[0];
  return place.error(
    `the '${open.kind}' at line ${open.origin.line}, column ${open.origin.column} is not closed: ` +
      `expected '${close}', found ${nameOf(found)}` +
      (comment?.includes(close) ? `; a comment on that line hides a '${close}', so a line break may be missing` : ''),
    found.origin,
  );
}

export function keyWithoutValue(key: Token, found: Token, place: Place): Error {
  if (found.kind === 'reserved' && found.text !== '\0') {
    return place.error(`a key that contains ${nameOf(found)} must be in double quotes`, found.origin);
  }
  const hint = /^\d/.test(key.text) ? '; a comma ends a value, so write numbers as 1.5 or 1000' : '';
  return place.error(`expected '=', ':' or '{' after this key, found ${nameOf(found)}${hint}`);
}

export function brokenSubstitution(found: Token, place: Place): Error {
  const hint = found.kind === ':' ? `; for a default, set the key to it and then again to \${?NAME}` : '';
  return place.error(`expected '}' to end the substitution, found ${nameOf(found)}${hint}`, found.origin);
}

/** Explains the token that cut a value short. `parts` holds the first token of each part read so far. */
export function brokenValue(parts: readonly Token[], lexer: Lexer, place: Place, onNextLine: boolean): Error {
  const found = lexer.peek();
  if (found.text === '\0') return expected('a value', found, place);

  const last = parts.at(-1);
  const rest = last ? lexer.restOfLine(last) : '';
  const url = /^\w[\w+.:-]*:\/\/[^\s,}\]]*/.exec(rest)?.[0];
  if (url) return place.error(`a URL must be in double quotes: "${shorten(url)}"`, last?.origin);
  if (found.text === '\\' || /^[a-z]:[\\/]/i.test(rest)) {
    const problem = 'a Windows path must be in double quotes, with each backslash written as \\\\ or as /';
    return place.error(problem, (last ?? found).origin);
  }
  if (found.kind !== 'reserved' && parts.length === 1 && onNextLine) {
    return place.error(`the value is missing: line ${found.origin.line} starts another key`);
  }
  const key = found.kind === 'reserved' ? undefined : trailingKey(parts);
  if (key) return missingSeparator(key, place, orNeedsQuotes(found, place));
  const problem = `a value that contains ${nameOf(found)} must be in double quotes`;
  return place.error(problem + brokenValueHint(last, found, place), found.origin);
}

function brokenValueHint(last: Token | undefined, found: Token, place: Place): string {
  if (found.text === '$') return `; a substitution is written \${name}`;
  // Lines that were joined without a space fuse a value with the next key: `a = 1b = 2`.
  const fused = last && isText(last) && found.kind !== 'reserved' && typeof place.key === 'string';
  return fused ? '; or a comma or line break is missing before a key' : unclosedListHint(found, place);
}

/** Where the next key would start, if the text at the end of a value is really that. */
function trailingKey(parts: readonly Token[]): Token | undefined {
  const text = parts.slice(Math.max(parts.findLastIndex((part) => !isText(part)) + 1, 1));
  return text.findLast((part) => part.space) ?? text[0];
}

/** Text never joins an object or a list, so where one follows the other, the text is most likely the next key. */
export function refuseTextBesideBrackets(parts: readonly Token[], next: Token, place: Place): void {
  const opens = (token: Token) => token.kind === '{' || token.kind === '[';
  const last = parts.at(-1);
  if (!last) return;
  if (opens(last) && isText(next)) throw missingSeparator(next, place);
  if (!isText(last) || !opens(next)) return;
  const key = next.kind === '{' && trailingKey(parts);
  if (key) throw missingSeparator(key, place);
  throw missingSeparator(next, place, orNeedsQuotes(next, place));
}
