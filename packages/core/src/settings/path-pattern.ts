import type { Entry } from './entry.js';

/** A deployment's key: a path below `/user`, in which `*` and `name*` match one segment and a final `**` the rest. */
export class PathPattern {
  /** The pattern as a full path. */
  readonly path: string;
  readonly isLiteral: boolean;
  /** Without the final `**`. */
  readonly #segments: readonly string[];
  readonly #takesRest: boolean;

  constructor(entry: Entry) {
    const [beforeSlash, ...segments] = entry.name.replace(/\/$/, '').split('/');
    if (beforeSlash !== '' || segments.length === 0 || segments.includes('')) {
      throw entry.error('expected an actor\'s path below /user, such as /parent/child or "/parent/*"');
    }
    this.path = `/user/${segments.join('/')}`;
    this.isLiteral = !this.path.includes('*');
    this.#takesRest = segments.at(-1) === '**';
    this.#segments = ['', 'user', ...(this.#takesRest ? segments.slice(0, -1) : segments)];
    if (this.#segments.some((segment) => segment.slice(0, -1).includes('*'))) {
      throw entry.error('a * may only end a segment, and ** may only be the whole last segment');
    }
  }

  /** `segments` is a full path split at its slashes. */
  matches(segments: readonly string[]): boolean {
    const { length } = this.#segments;
    if (this.#takesRest ? segments.length <= length : segments.length !== length) return false;
    return this.#segments.every((pattern, position) => {
      const segment = segments[position]!;
      return pattern.endsWith('*') ? segment.startsWith(pattern.slice(0, -1)) : segment === pattern;
    });
  }

  /**
   * Orders the more specific pattern first. As in Akka, one with `**` comes after all without. Otherwise the leftmost
   * difference decides: a name, then the longer `name*`, then `*`, then `**`.
   */
  static compare(a: PathPattern, b: PathPattern): number {
    if (a.#takesRest !== b.#takesRest) return a.#takesRest ? 1 : -1;
    for (let position = 0; position < Math.max(a.#segments.length, b.#segments.length); position++) {
      const difference = specificity(b.#segments[position]) - specificity(a.#segments[position]);
      if (difference !== 0) return difference;
    }
    return 0;
  }
}

function specificity(segment: string | undefined): number {
  if (segment === undefined) return 0;
  return segment.endsWith('*') ? segment.length : Number.MAX_SAFE_INTEGER;
}
