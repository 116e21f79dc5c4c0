/** The syntax of actors' paths. */
import { CorecastError } from './errors.js';

const MAX_NAME_LENGTH = 1024;

/** Akka's rule, widened to the letters and digits of every script. A leading `$` is kept for generated names. */
const NAME = /^(?!\$|\.\.?$)(?:[\p{L}\p{M}\p{N}\-_.*$+:@&=,!~';]|%[0-9a-fA-F]{2})+$/u;

export function childPath(parentPath: string, name: string): string {
  return parentPath === '/' ? `/${name}` : `${parentPath}/${name}`;
}

export function depthOf(path: string): number {
  let depth = 0;
  for (let index = 0; index >= 0; index = path.indexOf('/', index + 1)) depth++;
  return depth;
}

/** Whether `path` is `ancestorPath` or lies below it. */
export function isWithin(path: string, ancestorPath: string): boolean {
  if (ancestorPath === '/') return true;
  return path.startsWith(ancestorPath) && (path.length === ancestorPath.length || path[ancestorPath.length] === '/');
}

/** `/user/a/b` gives `/user` and `/user/a`. */
export function* ancestorPaths(path: string): Generator<string> {
  for (let end = path.indexOf('/', 1); end > 0; end = path.indexOf('/', end + 1)) yield path.slice(0, end);
}

export function checkName(name: string): void {
  if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH) {
    throw new CorecastError('INVALID_NAME', `An actor's name is a string of at most ${MAX_NAME_LENGTH} characters`);
  }
  if (!NAME.test(name)) {
    throw new CorecastError(
      'INVALID_NAME',
      `${JSON.stringify(name)} cannot name an actor. Use letters, digits and -_.*$+:@&=,!~'; with no $ in front, ` +
        'and percent-encode anything else',
    );
  }
}

/** With the `u` flag, a surrogate pair is one character, which is not in this range. */
const LONE_SURROGATE = /([\ud800-\udfff])/u;
/** The strings that `encodeURIComponent` leaves unchanged although they cannot be segments. */
const SPECIAL = new Map([
  ['', '%'],
  ['.', '%2E'],
  ['..', '%2E%2E'],
]);

/** Makes one segment of a path from any string. A lone surrogate, which has no UTF-8, is `%uD800`. */
export function encodeSegment(text: string): string {
  if (text.isWellFormed()) return SPECIAL.get(text) ?? encodeURIComponent(text);
  const parts = text.split(LONE_SURROGATE);
  const escapeUnit = (unit: string): string => `%u${unit.charCodeAt(0).toString(16).toUpperCase()}`;
  return parts.map((part, index) => (index % 2 === 0 ? encodeURIComponent(part) : escapeUnit(part))).join('');
}

export function decodeSegment(segment: string): string {
  if (!segment.includes('%')) return segment;
  if (segment === '%') return '';
  const parts = segment.split(/%u([0-9A-F]{4})/);
  const unitOf = (hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return parts.map((part, index) => (index % 2 === 0 ? decodeURIComponent(part) : unitOf(part))).join('');
}
