/** Which actors a search finds, and in what order. An entity's id is percent-encoded in its path, and matches either way. */

import { decodeSegment } from '../../base/path.js';

const SAME_PATH = 0;
const SAME_NAME = 1;
const CONTAINS = 2;

/** Returns a function that gives an actor's rank, where lower is better, or undefined if the actor does not match. */
export function rankBy(text: string): (path: string, className: string) => number | undefined {
  const lowerCase = text.toLowerCase();
  const contains = (each: string): boolean => each.toLowerCase().includes(lowerCase);
  return (path, className) => {
    const written = decoded(path);
    if (!contains(path) && (written === path || !contains(written))) return contains(className) ? CONTAINS : undefined;
    if (path === text || written === text) return SAME_PATH;
    const name = path.slice(path.lastIndexOf('/') + 1);
    return name === text || decoded(name) === text ? SAME_NAME : CONTAINS;
  };
}

/** A name that the program has encoded by itself need not be UTF-8. */
function decoded(text: string): string {
  try {
    return decodeSegment(text);
  } catch {
    return text;
  }
}
