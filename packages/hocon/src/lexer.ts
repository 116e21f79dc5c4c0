// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the format gives these characters a meaning
import { ConfigError, type Origin } from './config-error.js';

type Punctuation = '{' | '}' | '[' | ']' | ',' | ':' | '=' | '+=' | '${' | '${?';

export interface Token {
  /** A comment is a `newline`, since it runs to one. A `reserved` character has no use outside quotes. */
  readonly kind: Punctuation | 'unquoted' | 'quoted' | 'reserved' | 'newline' | 'end';
  /** For a quoted string, its content with the escapes decoded. */
  readonly text: string;
  /** The whitespace before the token, which a concatenation keeps. */
  readonly space: string;
  readonly origin: Origin;
}

// Runs are measured by searching for their end: a repeated group overflows the regex stack on a long one.
const SPACE_END = /[^\s\x1c-\x1f]|\n|$/g;
const LINE_END = /\n|$/g;
const UNQUOTED_END = /[\s\x1c-\x1f\0$"{}[\]:=,+#`^?!@*&\\]|\/\/|$/g;
const QUOTED_PAUSE = /["\\\0-\x1f]|$/g;
const QUOTES_END = /[^"]|$/g;

const PUNCTUATION = /[{}[\],:=]|\+=|\$\{\??/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
/** The one place where unquoted text may hold a `+`. */
const UP_TO_EXPONENT_SIGN = /-?\d[\d.]*[eE]\+(?=\d)/y;

/** Splits text whose lines end in `\n` into tokens, one ahead of its reader. */
export class Lexer {
  readonly #text: string;
  readonly #file: string;
  #offset = 0;
  #line = 1;
  #lineOffset = 0;
  #next: Token;

  constructor(text: string, file: string) {
    this.#text = text;
    this.#file = file;
    this.#next = this.#scan();
  }

  peek(): Token {
    return this.#next;
  }

  take(): Token {
    const token = this.#next;
    this.#next = this.#scan();
    return token;
  }

  takeIf(kind: Token['kind']): Token | undefined {
    return this.#next.kind === kind ? this.take() : undefined;
  }

  /** Returns whether it skipped a newline. */
  skipNewlines(): boolean {
    const found = this.#next.kind === 'newline';
    while (this.#next.kind === 'newline') this.take();
    return found;
  }

  /** The source from a token to the end of its line, to diagnose a mistake with. */
  restOfLine({ origin }: Token): string {
    return this.#text
      .split('\n', origin.line)
      .at(-1)!
      .slice(origin.column - 1);
  }

  #scan(): Token {
    const space = this.#readUntil(SPACE_END);
    const origin = this.#origin();
    const token = (kind: Token['kind'], text: string): Token => ({ kind, text, space, origin });

    if (this.#offset === this.#text.length) return token('end', '');
    if (this.#at('\n')) return token('newline', this.#readLines(1));
    if (this.#at('#') || this.#at('//')) return token('newline', this.#readUntil(LINE_END));
    if (this.#at('"""')) return token('quoted', this.#readTripleQuoted(origin));
    if (this.#at('"')) return token('quoted', this.#readQuoted(origin));

    const punctuation = this.#readMatch(PUNCTUATION);
    if (punctuation) return token(punctuation as Punctuation, punctuation);
    const unquoted = this.#readMatch(UP_TO_EXPONENT_SIGN) + this.#readUntil(UNQUOTED_END);
    return unquoted ? token('unquoted', unquoted) : token('reserved', this.#read(1));
  }

  #readQuoted(origin: Origin): string {
    const start = this.#offset++;
    for (this.#readUntil(QUOTED_PAUSE); !this.#at('"'); this.#readUntil(QUOTED_PAUSE)) {
      if (!this.#readMatch(ESCAPE)) throw this.#brokenString(origin, this.#text.slice(start, this.#offset));
    }
    return JSON.parse(this.#text.slice(start, ++this.#offset));
  }

  #brokenString(origin: Origin, soFar: string): ConfigError {
    const char = this.#text[this.#offset];
    if (char === undefined || char === '\n') {
      const hint = /[“”]/.test(soFar)
        ? '; a curly quote does not close it, only a straight one (")'
        : soFar.includes('\\"')
          ? '; \\" is a quote inside the string, so write a final backslash as \\\\'
          : '';
      return new ConfigError(`this string is not closed on its line${hint}`, { origin });
    }
    const problem =
      char === '\\'
        ? `${this.#text.slice(this.#offset, this.#offset + 2).trim()} does not start a valid escape; ` +
          'in a Windows path, write each backslash as \\\\ or as /'
        : `a quoted string cannot hold a raw control character; write it as ${JSON.stringify(char).slice(1, -1)}`;
    return new ConfigError(problem, { origin: this.#origin() });
  }

  #readTripleQuoted(origin: Origin): string {
    const close = this.#text.indexOf('"""', this.#offset + 3);
    if (close < 0) throw new ConfigError('this """ string is never closed', { origin });
    // Of a longer run of quotes, the last three close the string.
    return (this.#readLines(close - this.#offset) + this.#readUntil(QUOTES_END)).slice(3, -3);
  }

  #origin(): Origin {
    return { file: this.#file, line: this.#line, column: this.#offset - this.#lineOffset + 1 };
  }

  #at(prefix: string): boolean {
    return this.#text.startsWith(prefix, this.#offset);
  }

  #read(length: number): string {
    const start = this.#offset;
    this.#offset += length;
    return this.#text.slice(start, this.#offset);
  }

  #readLines(length: number): string {
    const start = this.#offset;
    const text = this.#read(length);
    for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) {
      this.#line++;
      this.#lineOffset = start + index + 1;
    }
    return text;
  }

  #readUntil(end: RegExp): string {
    end.lastIndex = this.#offset;
    return this.#read(end.exec(this.#text)!.index - this.#offset);
  }

  #readMatch(pattern: RegExp): string {
    pattern.lastIndex = this.#offset;
    return pattern.test(this.#text) ? this.#read(pattern.lastIndex - this.#offset) : '';
  }
}

export function isText(token: Token): boolean {
  return token.kind === 'unquoted' || token.kind === 'quoted';
}
