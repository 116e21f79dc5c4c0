import { ConfigError, literal, quote } from './config-error.js';
import { isText, Lexer } from './lexer.js';
import { enforce } from './limits.js';

/** A path expression such as `a."b.c"`, or the keys it stands for. */
export type Path = string | readonly string[];

const NEEDS_QUOTES = /^$|[^\p{L}\p{N}_-]/u;

/** The path expression for `keys`, with quotes around the keys that need them. */
export function formatPath(keys: readonly string[]): string {
  return keys.map((key) => (NEEDS_QUOTES.test(key) ? literal(key) : key)).join('.');
}

/** The keys of a path expression. */
export function parsePath(text: string): string[] {
  const keys = tryParsePath(text);
  if (keys) return keys;
  throw new ConfigError(`${quote(text)} is not a path; put a key that is empty or holds punctuation in double quotes`);
}

export function tryParsePath(text: string): string[] | undefined {
  try {
    const lexer = new Lexer(text, '');
    const keys = readPath(lexer);
    return lexer.peek().kind === 'end' ? keys : undefined;
  } catch (error) {
    if (error instanceof ConfigError) return undefined;
    throw error;
  }
}

/** Reads a path expression. Returns undefined if none comes next. `onPart` is called for each token after the first. */
export function readPath(lexer: Lexer, onPart?: () => void): string[] | undefined {
  const first = lexer.peek();
  if (!isText(first)) return undefined;

  const error = (problem: string) => new ConfigError(problem, { origin: first.origin });
  const keys: string[] = [];
  // Undefined until something is read, which tells the key `""` from a stray dot.
  let key: string | undefined;
  const extendKey = (text: string) => {
    key = (key ?? '') + text;
  };
  const endKey = () => {
    if (key === undefined) throw error('a path cannot start or end with a dot, or have two in a row; quote the key');
    enforce('nesting', keys.push(key), { error });
    key = undefined;
  };

  while (isText(lexer.peek())) {
    const token = lexer.take();
    if (token !== first) {
      onPart?.();
      if (token.space) extendKey(token.space);
    }
    if (token.kind === 'quoted') {
      extendKey(token.text);
      continue;
    }
    token.text.split('.').forEach((piece, index) => {
      if (index > 0) endKey();
      if (piece) extendKey(piece);
    });
  }
  endKey();
  return keys;
}
