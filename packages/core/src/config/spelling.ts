/** The candidate that `word` most resembles, unless they differ in more than half their letters. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewest = Infinity;
  for (const candidate of candidates) {
    const limit = Math.min(Math.max(word.length, candidate.length) / 2, fewest - 1);
    const count = editDistance(word.toLowerCase(), candidate.toLowerCase(), limit);
    if (count <= limit) [best, fewest] = [candidate, count];
  }
  return best;
}

/**
 * Whether `key` can only be a typo for `known`, in a block where users may also put names of their own. It compares
 * word by word, so that `default-db-dispatcher` and `default-dispatcher2` remain free.
 */
export function isMisspelling(key: string, known: string): boolean {
  if (key === known) return false;
  if (key.toLowerCase().replace(/[-_]/g, '') === known.replaceAll('-', '')) return true;
  const words = key.split('-');
  const knownWords = known.split('-');
  if (words.length !== knownWords.length || /\d/.test(key)) return false;
  return knownWords.every((knownWord, position) => {
    const limit = knownWord.length <= 2 ? 0 : knownWord.length <= 6 ? 1 : 2;
    return editDistance(words[position]!, knownWord, limit) <= limit;
  });
}

/** How many insertions, deletions, replacements and swaps of neighbours turn `a` into `b`. Exact up to `limit`. */
function editDistance(a: string, b: string, limit: number): number {
  if (Math.abs(a.length - b.length) > limit) return Infinity;
  let twoAbove: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const replaced = above[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row.push(Math.min(replaced, above[j]! + 1, row[j - 1]! + 1, swapped ? twoAbove[j - 2]! + 1 : Infinity));
    }
    [twoAbove, above] = [above, row];
  }
  return above[b.length]!;
}
