/** Where a key was written. Lines and columns count from 1; both are 0 where there is no text to point into. */
export interface Origin {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

/** A mistake in a configuration. The message reads `file:line:column: key: problem`. Unknown parts are left out. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
  readonly code = 'CONFIG';
  declare readonly file?: string;
  declare readonly line?: number;
  declare readonly column?: number;
  declare readonly key?: string;

  constructor(problem: string, { origin, key, cause }: { origin?: Origin; key?: string; cause?: unknown } = {}) {
    const position = origin?.line ? `${origin.file}:${origin.line}:${origin.column}` : origin?.file;
    super(
      [position, key && shorten(key, 200), problem].filter(Boolean).join(': '),
      cause === undefined ? {} : { cause },
    );
    if (origin) this.file = origin.file;
    if (origin?.line) {
      this.line = origin.line;
      this.column = origin.column;
    }
    if (key) this.key = key;
  }
}

/** Keeps a message readable when the text it cites is huge. */
export function shorten(text: string, length = 60): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

export function quote(text: string): string {
  return literal(shorten(text));
}

/** A quoted string that shows what is invisible, such as a zero-width space that was pasted from a web page. */
export function literal(text: string): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(text).replace(/\p{Cf}|[^\S ]/gu, (char) => char.split('').map(escaped).join(''));
}
