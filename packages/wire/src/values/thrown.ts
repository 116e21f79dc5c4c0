/** Wraps a thrown value, which is never refused: a part of it that cannot travel is described instead. */
export class Thrown {
  readonly #value: unknown;

  constructor(value: unknown) {
    this.#value = value;
  }

  get value(): unknown {
    return this.#value;
  }

  static wrap(value: unknown): Thrown {
    return Thrown.is(value) ? value : new Thrown(value);
  }

  /** This avoids `instanceof`, which a proxy can trap. */
  static is(value: unknown): value is Thrown {
    return typeof value === 'object' && value !== null && #value in value;
  }
}

/** Stands in for a field whose getter throws, and for an object that will not even give its class. */
export const UNREADABLE = '[unreadable]';

/** What is kept of each end of a long text. A guess at a message's first lines and a stack's ten frames. */
const KEPT_CHARS = 1000;

/** Names a value without showing its contents, which may be huge or secret. Never throws. */
export function describe(value: unknown): string {
  try {
    switch (typeof value) {
      case 'function':
        return shorten(`[Function: ${value.name || 'anonymous'}]`);
      case 'object':
        return value === null ? 'null' : shorten(`[${value.constructor?.name || 'Object'}]`);
      case 'bigint':
        return BigInt.asIntN(64, value) === value ? String(value) : '[BigInt]';
      default:
        return shorten(String(value));
    }
  } catch {
    return UNREADABLE;
  }
}

function shorten(text: string): string {
  const omitted = text.length - 2 * KEPT_CHARS;
  return omitted > 0 ? `${text.slice(0, KEPT_CHARS)}[${omitted} more characters]${text.slice(-KEPT_CHARS)}` : text;
}
