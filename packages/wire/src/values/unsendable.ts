/** The keys that lead from a message's list of values to one part of it. */
export type FieldPath = readonly (string | number)[];

/** How much of a path, a key and a thrown value an error's message shows. Guesses at what a reader can take in. */
const END_KEYS = 6;
const KEY_CHARS = 40;
const THROWN_CHARS = 200;

/** A value that would not arrive equal. */
export class Unsendable extends Error {
  override readonly name = 'Unsendable';
  readonly reason: string;
  /** Starts with the index among the message's values. */
  readonly path: FieldPath;
  readonly #brand = true;

  constructor(reason: string, path: FieldPath = [], options?: ErrorOptions) {
    super(path.length > 0 ? `values${formatFieldPath(path)}: ${reason}` : reason, options);
    this.reason = reason;
    this.path = path;
  }

  /** The refusal for whatever was thrown at `path`, be it by the codec, the host or the program's own code. */
  static at(path: FieldPath, thrown: unknown, doing = 'reading it'): Unsendable {
    // This avoids `instanceof`, which a thrown proxy can trap.
    if (typeof thrown === 'object' && thrown !== null && #brand in thrown) {
      return new Unsendable(thrown.reason, path, 'cause' in thrown ? { cause: thrown.cause } : undefined);
    }
    return new Unsendable(`${doing} threw ${summarize(thrown)}`, path, { cause: thrown });
  }
}

function summarize(thrown: unknown): string {
  try {
    return clip(String(thrown), THROWN_CHARS);
  } catch {
    return 'a value that cannot be shown';
  }
}

const IDENTIFIER = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;

/** Formats a path as code would: `['user', 'tags', 2]` is `.user.tags[2]`. A long path shows only its two ends. */
export function formatFieldPath(path: FieldPath): string {
  const format = (keys: FieldPath) => keys.map(formatKey).join('');
  const omitted = path.length - 2 * END_KEYS;
  if (omitted <= 1) return format(path);
  return `${format(path.slice(0, END_KEYS))}[…${omitted} more…]${format(path.slice(-END_KEYS))}`;
}

function formatKey(key: string | number): string {
  if (typeof key === 'number') return `[${key}]`;
  const shown = clip(key);
  return IDENTIFIER.test(shown) ? `.${shown}` : `[${JSON.stringify(shown)}]`;
}

/** The start of a text that came from the program's data, and so may be of any length. */
export function clip(text: string, maxChars = KEY_CHARS): string {
  return text.length > maxChars ? `${text.slice(0, maxChars)}…` : text;
}
