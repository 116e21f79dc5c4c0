/** The way from a message's list of values to one part of it. */
export type FieldPath = readonly (string | number)[];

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
    // Not `instanceof`, which a thrown proxy can trap.
    if (typeof thrown === 'object' && thrown !== null && #brand in thrown) {
      return new Unsendable(thrown.reason, path, 'cause' in thrown ? { cause: thrown.cause } : undefined);
    }
    return new Unsendable(`${doing} threw ${summarize(thrown)}`, path, { cause: thrown });
  }
}

function summarize(thrown: unknown): string {
  try {
    return String(thrown);
  } catch {
    return 'a value that cannot be shown';
  }
}

const IDENTIFIER = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;

/** Spells a path as code would: `['user', 'tags', 2]` is `.user.tags[2]`. */
export function formatFieldPath(path: FieldPath): string {
  return path
    .map((key) => {
      if (typeof key === 'number') return `[${key}]`;
      return IDENTIFIER.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
    })
    .join('');
}
