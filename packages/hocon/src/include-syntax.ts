import { type Origin, quote } from './config-error.js';
import type { Lexer } from './lexer.js';
import type { Place } from './syntax.js';
import { expected } from './syntax-errors.js';

export interface Include {
  readonly name: string;
  readonly required: boolean;
  /** A bare name is relative to the including file; `file(…)` is relative to the working directory. */
  readonly adjacent: boolean;
  readonly origin: Origin;
}

const OPENING = /^(required\()?(?:(file|url|classpath)\()?$/;
const URL_SCHEME = /^(?:[a-z][a-z\d+.-]+:\/\/|(?:file|jar|classpath):)/i;

/** Reads a statement such as `include required(file("a.conf"))`. */
export function readInclude(lexer: Lexer, place: Place): Include {
  const { origin } = lexer.take();

  // Parentheses are ordinary unquoted text, so the tokens break wherever the author put spaces.
  let opening = '';
  for (lexer.skipNewlines(); lexer.peek().kind === 'unquoted'; lexer.skipNewlines()) {
    if (!OPENING.test(opening + lexer.peek().text)) break;
    opening += lexer.take().text;
  }
  const name = lexer.takeIf('quoted')?.text;
  if (name === undefined) {
    throw expected('a file name in double quotes after include (as a key, write "include")', lexer.peek(), place);
  }
  for (let closing = opening.replace(/\w+\(/g, ')'); closing; closing = closing.slice(lexer.take().text.length)) {
    lexer.skipNewlines();
    const token = lexer.peek();
    if (token.kind !== 'unquoted' || !closing.startsWith(token.text)) throw expected("')'", token, place);
  }

  const [, required, source] = OPENING.exec(opening)!;
  if (source === 'classpath' || source === 'url' || URL_SCHEME.test(name)) {
    const kind = source === 'classpath' || /^classpath:/i.test(name) ? 'classpath' : 'URL';
    throw place.error(`${kind} includes are not supported; include a local file by its path`, origin);
  }
  if (name === '' || name.includes('\0')) throw place.error(`${quote(name)} is not a file name`, origin);
  return { name, required: required !== undefined, adjacent: source === undefined, origin };
}
