export const ODD_IDS = [
  ...['', '.', '..', '...', '/', 'a/b', '../a', 'a/', '\\', '$', '$1', 'a/$', '*', ' ', '\n', 'a\0b', '\0'],
  ...['"', "'; DROP TABLE orders; --", '__proto__', 'constructor', 'A', 'a', '\u00e9', 'e\u0301', '👩‍👩‍👧'],
  ...['%', '%25', '%2E', '%2F', '%uD800', '%zz', '\ud800', '\udc00', '\udc00\ud800', '\ud800/😀%', '\ufffd', '\ufeff'],
  '語'.repeat(65_536),
];

/** What the encoding gives a meaning to, and halves of a surrogate pair that may or may not meet. */
const PIECES = ['%', 'u', 'D800', '2E', '25', '.', '/', '$', '\0', 'a', 'é', '\ud83d', '\ude00', '\ud800'];

/** Park and Miller's generator. Each call gives a whole number below `limit`. */
export function diceFor(seed) {
  let state = (Math.imul(seed, 0x9e3779b1) >>> 1) % 0x7ffffffe || 1;
  return (limit) => {
    state = (state * 48_271) % 0x7fffffff;
    return Math.floor((state / 0x7fffffff) * limit);
  };
}

export function randomIds(seed, count) {
  const below = diceFor(seed);
  const ids = new Set();
  while (ids.size < count) ids.add(Array.from({ length: below(7) }, () => PIECES[below(PIECES.length)]).join(''));
  return [...ids];
}
