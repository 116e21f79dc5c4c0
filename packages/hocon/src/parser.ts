import { type Include, readInclude } from './include-syntax.js';
import { Lexer, type Token } from './lexer.js';
import { readPath } from './path.js';
import { type Block, type Definition, define, type Expression, type Place, type Space } from './syntax.js';
import * as syntaxErrors from './syntax-errors.js';
import type { Scalar } from './value.js';

/** Returns the definitions that an include statement at `place` stands for. */
export type Includer = (include: Include, place: Place) => readonly Definition[];

const NUMBER = /^(?:-?\d+(?:\.\d*)?|-\.\d+)(?:[eE][+-]?\d+)?$/;
const VALUE_ENDS = new Set<Token['kind']>([',', 'newline', '}', ']', 'end']);

/** Parses HOCON, and so JSON, as the content of the object at `place`. */
export function parseHocon(text: string, file: string, place: Place, includer: Includer): Block {
  return new Parser(new Lexer(text, file), place.path() ?? [], includer).document(place);
}

class Parser {
  readonly #lexer: Lexer;
  readonly #scope: readonly string[];
  readonly #includer: Includer;

  constructor(lexer: Lexer, scope: readonly string[], includer: Includer) {
    this.#lexer = lexer;
    this.#scope = scope;
    this.#includer = includer;
  }

  document(place: Place): Block {
    const lexer = this.#lexer;
    lexer.skipNewlines();
    if (lexer.peek().kind === '[') {
      throw place.error('a configuration is an object of keys and values, not a list', lexer.peek().origin);
    }
    const block = this.#block(place, lexer.takeIf('{'));
    lexer.skipNewlines();
    if (lexer.peek().kind !== 'end') throw syntaxErrors.expected('the end of the file', lexer.peek(), place);
    return block;
  }

  /** Reads entries up to the bracket that matches `open`, or without one to the end of the file. */
  #entries(place: Place, open: Token | undefined, readEntry: () => void): void {
    const lexer = this.#lexer;
    const close = open === undefined ? 'end' : open.kind === '{' ? '}' : ']';
    let separated = true;
    for (lexer.skipNewlines(); !lexer.takeIf(close); lexer.skipNewlines()) {
      const next = lexer.peek();
      if (next.kind === '}' || next.kind === ']' || next.kind === 'end') {
        throw open
          ? syntaxErrors.unclosed(open, lexer, place)
          : place.error(`this '${next.kind}' closes nothing`, next.origin);
      }
      if (!separated) throw syntaxErrors.missingSeparator(next, place);
      readEntry();
      separated = lexer.skipNewlines();
      if (lexer.takeIf(',')) separated = true;
    }
  }

  #block(place: Place, open: Token | undefined): Block {
    const definitions: Definition[] = [];
    this.#entries(place, open, () => {
      const next = this.#lexer.peek();
      if (next.kind === 'unquoted' && next.text === 'include') {
        for (const included of this.#includer(readInclude(this.#lexer, place), place)) definitions.push(included);
      } else {
        definitions.push(this.#field(place));
      }
    });
    return { type: 'block', definitions };
  }

  #list(place: Place, open: Token): Expression {
    const definitions: Definition[] = [];
    this.#entries(place, open, () => definitions.push(this.#item(place, definitions.length)));
    return { type: 'items', definitions };
  }

  #item(list: Place, index: number): Definition {
    const place = list.child(index, this.#lexer.peek().origin);
    return { place, expression: this.#value(place) };
  }

  #field(parent: Place): Definition {
    const lexer = this.#lexer;
    const first = lexer.peek();
    syntaxErrors.refuseCurlyQuote(first, parent);
    const keys = this.#path(parent);
    if (!keys) throw syntaxErrors.expected('a key', first, parent);

    return define(parent, keys, first.origin, (place) => {
      const afterKey = lexer.peek();
      lexer.skipNewlines();
      if (lexer.peek().kind === '{') return this.#value(place);
      const separator = lexer.takeIf('=') ?? lexer.takeIf(':') ?? lexer.takeIf('+=');
      if (!separator) throw syntaxErrors.keyWithoutValue(first, afterKey, place);
      const onNextLine = lexer.skipNewlines();
      if (VALUE_ENDS.has(lexer.peek().kind)) throw place.error(`the value is missing after '${separator.kind}'`);
      return separator.kind === '+=' ? this.#append(place) : this.#value(place, onNextLine);
    });
  }

  #path(place: Place): string[] | undefined {
    const { origin } = this.#lexer.peek();
    return readPath(this.#lexer, () => place.countParts(1, origin));
  }

  /** `a += b` is `a = ${?a} [b]`. */
  #append(place: Place): Expression {
    const keys = place.path();
    if (!keys) throw place.error("'+=' cannot be used inside a list");
    place.countParts(keys.length - 1);
    const parts: Expression[] = [
      { type: 'substitution', keys, scope: [], mode: 'append', place, origin: place.origin },
      { type: 'items', definitions: [this.#item(place, 0)] },
    ];
    return { type: 'concatenation', parts, place };
  }

  #value(place: Place, onNextLine = false): Expression {
    const lexer = this.#lexer;
    const parts: (Expression | Space)[] = [];
    const starts: Token[] = [];
    syntaxErrors.refuseCurlyQuote(lexer.peek(), place);
    for (let next = lexer.peek(); !VALUE_ENDS.has(next.kind); next = lexer.peek()) {
      syntaxErrors.refuseTextBesideBrackets(starts, next, place);
      const part = this.#part(place);
      if (!part) throw syntaxErrors.brokenValue(starts, lexer, place, onNextLine);
      if (starts.length > 0 && next.space) parts.push({ type: 'space', text: next.space });
      parts.push(part);
      starts.push(next);
      if (starts.length > 1) place.countParts(1);
    }
    const [first] = parts;
    if (!first || first.type === 'space') throw syntaxErrors.expected('a value', lexer.peek(), place);
    return parts.length === 1 ? first : { type: 'concatenation', parts, place };
  }

  #part(place: Place): Expression | undefined {
    const lexer = this.#lexer;
    switch (lexer.peek().kind) {
      case 'quoted':
        return { type: 'string', text: lexer.take().text };
      case 'unquoted':
        return unquoted(lexer.take().text);
      case '{':
        return this.#block(place, lexer.take());
      case '[':
        return this.#list(place, lexer.take());
      case '${':
      case '${?':
        return this.#substitution(place, lexer.take());
      default:
        return undefined;
    }
  }

  #substitution(place: Place, { kind, origin }: Token): Expression {
    const keys = this.#path(place);
    if (!keys) throw syntaxErrors.expected(`a path after '${kind}'`, this.#lexer.peek(), place);
    if (!this.#lexer.takeIf('}')) throw syntaxErrors.brokenSubstitution(this.#lexer.peek(), place);
    const mode = kind === '${?' ? 'optional' : 'required';
    return { type: 'substitution', keys, scope: this.#scope, mode, place, origin };
  }
}

function unquoted(text: string): Scalar {
  if (text === 'true' || text === 'false') return { type: 'boolean', text };
  if (text === 'null') return { type: 'null', text };
  return { type: NUMBER.test(text) && Number.isFinite(Number(text)) ? 'number' : 'string', text };
}
