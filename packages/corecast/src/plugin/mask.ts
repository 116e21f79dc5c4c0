const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//;
const STRING = /'(?:\\[\s\S]|[^'\\\n])*'|"(?:\\[\s\S]|[^"\\\n])*"/;
/** A slash starts a regular expression only where no value comes before it. */
const REGEXP = /\/(?<=(?:[(,=:[!&|?;{]|=>|\breturn)\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\[\n])+\//;
const TOKEN = new RegExp(`(${COMMENT.source})|${STRING.source}|${REGEXP.source}|[\`{}]`, 'g');
/** From a backtick or the end of a substitution, to the next of either. */
const TEMPLATE_TEXT = /.(?:\\.|[^`\\])*?(?:`|\$\{)/sy;

/**
 * Gives the code with blanks in place of its comments and the contents of its literals, so that a pattern finds only code,
 * at its true position. A parser would have to know every dialect that the bundler does, such as TypeScript and JSX.
 */
export function mask(code: string): string {
  /** For each open brace, whether it began a template's substitution. */
  const braces: boolean[] = [];
  let masked = '';
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(code); match !== null; match = TOKEN.exec(code)) {
    let [token, comment] = match;
    masked += code.slice(masked.length, match.index);
    if (token === '{') braces.push(false);
    else if (token === '`' || (token === '}' && braces.pop())) {
      TEMPLATE_TEXT.lastIndex = match.index;
      token = TEMPLATE_TEXT.exec(code)?.[0] ?? token;
      if (token.endsWith('{')) braces.push(true);
    }
    masked += comment === undefined ? blankInside(token) : ' '.repeat(token.length);
    TOKEN.lastIndex = masked.length;
  }
  return masked + code.slice(masked.length);
}

function blankInside(token: string): string {
  return token.length <= 2 ? token : token[0] + ' '.repeat(token.length - 2) + token.at(-1);
}
