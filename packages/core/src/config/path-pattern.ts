import { messageOf } from '../base/errors.js';
import { checkName, decodeSegment, encodeSegment } from '../base/path.js';
import type { Entry } from './entry.js';
import { printable } from './printable.js';

export const USER_ENTITIES = '/user/entities';
/** The parent of corecast's own entities, which stop after the program's actors. */
export const SYSTEM_ENTITIES = '/system/entities';

/** A pattern of actors' paths, in which `*` and `name*` match one segment and a final `**` the rest. */
export class PathPattern {
  /** The pattern as a full path. */
  readonly path: string;
  readonly isLiteral: boolean;
  /** The segments of the full path, without a final `**`. */
  readonly #segments: readonly string[];
  readonly #matchesDescendants: boolean;

  /** @param segments the segments below `/user` */
  constructor(segments: readonly string[]) {
    this.path = `/user/${segments.join('/')}`;
    this.isLiteral = !this.path.includes('*');
    this.#matchesDescendants = segments.at(-1) === '**';
    this.#segments = ['', 'user', ...(this.#matchesDescendants ? segments.slice(0, -1) : segments)];
  }

  /** If the pattern is for entities alone, the pattern of their types, such as `/user/entities/Cart`. */
  get entityTypes(): string | undefined {
    const isForEntities =
      this.path.startsWith(`${USER_ENTITIES}/`) && !this.#matchesDescendants && this.#segments.length <= 5;
    return isForEntities ? this.#segments.slice(0, 4).join('/') : undefined;
  }

  /** `segments` is a full path split at its slashes. */
  matches(segments: readonly string[]): boolean {
    const { length } = this.#segments;
    if (this.#matchesDescendants ? segments.length <= length : segments.length !== length) return false;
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
    if (a.#matchesDescendants !== b.#matchesDescendants) return a.#matchesDescendants ? 1 : -1;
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

/**
 * Reads a deployment's key, and refuses one that can match no actor. A key is a path below `/user`, or a full path.
 * So `/user/db` has a second pattern, as in Akka: the child `db` of an actor that is named `user`.
 */
export function readPatterns(entry: Entry): [PathPattern] | [PathPattern, PathPattern] {
  const [beforeSlash, ...written] = entry.name.replace(/\/$/, '').split('/');
  if (beforeSlash !== '' || written.length === 0 || written.includes('')) {
    throw entry.error('expected an actor\'s path, such as /parent/child, /user/parent/child or "/parent/*"');
  }
  if (written.some((segment, at) => segment.slice(0, -1).includes('*') && (segment !== '**' || written[at + 1]))) {
    throw entry.error('a * may only end a segment, and ** may only be the whole last segment');
  }
  if (/^\/system\/(receptionist|entities)(\/|$)/.test(entry.name)) {
    throw entry.error("corecast's own actors take no deployment; the journal's thread is actor.journal-dispatcher");
  }
  const isFullPath = written[0] === 'user' && written.length > 1;
  const segments = isFullPath ? written.slice(1) : written;
  const pattern = new PathPattern(
    segments[0] === 'entities' ? entitySegments(entry, segments) : actorSegments(entry, segments),
  );
  return isFullPath ? [pattern, new PathPattern(written)] : [pattern];
}

function actorSegments(entry: Entry, segments: readonly string[]): readonly string[] {
  if (/^\$[^*]*$/.test(segments.at(-1) ?? '')) {
    throw entry.error('a generated name takes no deployment; name the actor, or write * for all children or routees');
  }
  for (const segment of segments) {
    try {
      if (!segment.startsWith('$')) checkName(segment);
    } catch (error) {
      throw entry.error(printable(messageOf(error)));
    }
  }
  return segments;
}

/** An entity's type and id may be any text, which its path holds in percent-encoding. */
function entitySegments(entry: Entry, segments: readonly string[]): readonly string[] {
  const [, type, id = '*', ...children] = segments;
  if (type === undefined)
    throw entry.error('expected a type of entity, as in /entities/Cart, or "/entities/*" for all');
  if (children.length === 0 && id !== '*' && id !== '**') {
    throw entry.error(printable(`entities are deployed by type, never by id; write "/entities/${type}"`));
  }
  return [...segments.slice(0, 3).map(encodedOnce), ...actorSegments(entry, children)];
}

function encodedOnce(segment: string): string {
  try {
    return encodeSegment(decodeSegment(segment));
  } catch {
    // A % that begins no escape stands for itself.
    return encodeSegment(segment);
  }
}
